"""Records whole billets from the tap while the box runs: a file for each head, as `teach` wants them."""

import math
import shutil
import time
from collections import deque
from contextlib import ExitStack, closing, suppress

import numpy as np

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.heads.recorder import Recorder
from billetscan.panel.library import Library, RecordedBillet
from billetscan.plc.ledger import Passing
from billetscan.plc.requests import View
from billetscan.profiles import ProfileBatch

_SPARE_DISK_MB = 500  # the journal comes first
_SLACK_MM = 10.0
NOTICE_MM = 1000.0  # how far a billet may have come before the link tells of it
_MOST_HELD_BYTES = 256 << 20  # for each head, should the line creep
_PROFILES_PER_BLOCK = 64


class _Take:
    """One billet's files, while they grow."""

    def __init__(self, config: Config, library: Library, passing: Passing) -> None:
        self.run, self.billet = passing.record.run, passing.record.billet
        self.name = f"{time.strftime('%Y%m%d-%H%M%S')}-{self.billet}"
        self.folder, self.files = library.billets.create_directory(self.name), ExitStack()
        self.recorders = [
            self.files.enter_context(closing(Recorder(library.scan_path(self.name, at), [head.geometry])))
            for at, head in enumerate(config.heads)
        ]
        self.written_mm = [passing.head_end_mm - _margin_mm(config) + head.offset_mm for head in config.heads]

    @property
    def size_mb(self) -> float:
        return sum(path.stat().st_size for path in self.folder.iterdir()) / 1e6

    def write(self, head_place: int, batches: deque[ProfileBatch], until_mm: float) -> None:
        for batch in batches:
            rows = np.flatnonzero(
                (batch.position_mm > self.written_mm[head_place]) & (batch.position_mm <= until_mm)
            )
            for at in range(0, len(rows), _PROFILES_PER_BLOCK):
                part = rows[at : at + _PROFILES_PER_BLOCK]
                shine = None if batch.reflectance is None else batch.reflectance[part]
                block = ProfileBatch(batch.head, batch.position_mm[part], batch.height_mm[part], shine)
                self.recorders[head_place].write(block)
                self.written_mm[head_place] = float(block.position_mm.max())


class Recording:
    """Any thread may set `wanted`. One thread at a time calls `follow`."""

    def __init__(self, config: Config, library: Library) -> None:
        self.wanted = 0  # billets still to record
        self.note = ""  # why one was left out, or why it stopped
        self._config, self._library = config, library
        self._held: dict[str, deque[ProfileBatch]] = {head.name: deque() for head in config.heads}
        self._take: _Take | None = None
        self._last_billet = 0

    @property
    def is_on(self) -> bool:
        return bool(self.wanted or self._take or any(self._held.values()))

    def follow(self, batches: list[ProfileBatch], view: View) -> None:
        for batch in batches:
            if batch.lost:
                self._held[batch.head].clear()
                self._give_up("A billet was left out, as the panel fell behind.")
            if not _stands(batch, held := self._held[batch.head]):
                held.append(batch)
        try:
            if self.wanted:
                self._advance(view)
        except (InputError, OSError) as error:
            self.wanted, self.note = 0, f"Recording stopped: {error}."
        if not self.wanted:
            self._give_up(self.note)
        self._forget()

    def _advance(self, view: View) -> None:
        config = self._config
        for passing in view.billets:
            if not self._take and passing.record.billet > self._last_billet:
                self._last_billet = passing.record.billet
                if self._holds_start_of(passing):
                    self._take = _Take(config, self._library, passing)
                elif silent := [name for name, held in self._held.items() if not held]:
                    self.note = f"Waiting for profiles from {', '.join(silent)}."
        if not (take := self._take):
            return
        own = [
            each for each in view.billets if (each.record.run, each.record.billet) == (take.run, take.billet)
        ]
        if not own:
            self._give_up("A billet was left out, as the inspector was restarted.")
            return
        record = own[0].record
        # Until the verdict, the last head has not looked past the gap: what lies behind it is of this billet.
        reach_mm = _travel_mm(view) - max(head.offset_mm for head in config.heads)
        end_mm = own[0].head_end_mm + record.length_mm + _margin_mm(config) if record.verdict else reach_mm
        for at, head in enumerate(config.heads):
            take.write(at, self._held[head.name], end_mm + head.offset_mm)
        self._check_room(take)
        behind_mm = max(
            end_mm + head.offset_mm - at_mm for head, at_mm in zip(config.heads, take.written_mm, strict=True)
        )
        if record.verdict and behind_mm < _SLACK_MM:
            take.files.close()
            heads = [head.name for head in config.heads]
            self._library.billets.put(RecordedBillet(record, heads, take.size_mb, name=take.name))
            self._take, self.wanted, self.note = None, max(0, self.wanted - 1), ""
        elif record.verdict and reach_mm > end_mm + NOTICE_MM:
            self._give_up("A billet was left out, as a head did not deliver all of it.")

    def _holds_start_of(self, passing: Passing) -> bool:
        start_mm = passing.head_end_mm - _margin_mm(self._config)
        return all(
            (held := self._held[head.name]) and held[0].position_mm[0] <= start_mm + head.offset_mm
            for head in self._config.heads
        )

    def _check_room(self, take: _Take) -> None:
        most_mb = self._config.panel.recordings_mb
        if take.size_mb + sum(billet.size_mb for billet in self._library.billets) > most_mb:
            raise InputError(f"the recordings fill panel.recordings_mb, {most_mb:g} MB; delete some")
        if shutil.disk_usage(take.folder).free < _SPARE_DISK_MB * 1e6:
            raise InputError(f"less than {_SPARE_DISK_MB} MB of the disk is free")

    def _give_up(self, why: str) -> None:
        if take := self._take:
            self._take, self.note = None, why
            with suppress(InputError):
                take.files.close()
            self._library.billets.delete_files(take.name)

    def _forget(self) -> None:
        kept_mm = _margin_mm(self._config) + NOTICE_MM + max(head.offset_mm for head in self._config.heads)
        for at, held in enumerate(self._held.values()):
            written_mm = self._take.written_mm[at] if self._take else math.inf
            if not self.wanted:
                held.clear()
            while held and abs(held[-1].position_mm[-1] - held[0].position_mm[-1]) > kept_mm:
                if held[0].position_mm[-1] > written_mm:
                    break
                held.popleft()
            while sum(batch.height_mm.nbytes for batch in held) > _MOST_HELD_BYTES:
                if held.popleft().position_mm[-1] > written_mm:
                    self._give_up("A billet was left out, as the line crept too slowly to keep all of it.")


def _stands(batch: ProfileBatch, held: deque[ProfileBatch]) -> bool:
    """A head that runs freely shows the same steel for as long as the line stands."""
    return bool(held and 0 <= held[-1].position_mm.max() - batch.position_mm.max() < _SLACK_MM)


def _travel_mm(view: View) -> float:
    """The condition may count from another billet than the latest that the link has heard of."""
    origins_mm = {each.record.billet: each.head_end_mm for each in view.billets}
    return origins_mm.get(view.condition.billet, view.billets[-1].head_end_mm) + view.condition.position_mm


def _margin_mm(config: Config) -> float:
    """Of empty conveyor at each end, by which a replay knows that it has the whole billet."""
    return config.tracking.min_spacing_mm + _SLACK_MM
