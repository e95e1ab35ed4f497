"""Loops a recording through the real processes at full speed, and watches what they hold on to."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from billetscan.errors import InputError
from billetscan.heads.recorder import Recorder
from billetscan.plc.client import UNREACHABLE
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan_tools.faults.auditor import Auditor
from billetscan_tools.faults.box import Box
from billetscan_tools.faults.matrix import PROCESSES
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.serial_head import empty_conveyor

_BILLETS_RECORDED = 3
_FLAWS = 20
_GAP_MM = 700
_PATIENCE_S = 60
_WARM_BILLETS = 100  # at this speed excerpts outrun the journal, and fill the memory allowed for them
_MOST_GROWTH_MB = 10
_PASSING_DESCRIPTORS = 2


@dataclass(frozen=True)
class Reading:
    billets: int
    memory_mb: dict[str, float]
    descriptors: dict[str, int]
    journal_mb: float
    pids: dict[str, int | None]


def record_billets(path: Path, head: HeadGeometry, length_mm: float) -> None:
    billets = (draw_billet(seed, head, length_mm, _FLAWS).batches(64) for seed in range(_BILLETS_RECORDED))
    record(path, head, (batch for steel in billets for batch in (*empty_conveyor(head, _GAP_MM), *steel)))


def record(path: Path, head: HeadGeometry, batches: Iterable[ProfileBatch]) -> None:
    """End to end, whatever their own positions."""
    rows = 0
    with closing(Recorder(path, [head])) as recorder:
        for batch in batches:
            position_mm = batch.position_mm - batch.position_mm[0] + rows * head.dy_mm
            recorder.write(replace(batch, position_mm=position_mm))
            rows += len(position_mm)


def readings(box: Box, plc: Auditor, billets: int, count: int = 10) -> Iterator[Reading]:
    """At even steps. The journal's size is the largest since the reading before."""
    for step in range(1, count + 1):
        journal_bytes, judged, deadline_s = 0, -1, 0.0
        # A verdict may overtake its billet's alarms.
        while len(plc.judgements) < billets * step / count or _is_ahead(plc):
            if len(plc.judgements) > judged:
                judged, deadline_s = len(plc.judgements), time.monotonic() + _PATIENCE_S
            if time.monotonic() > deadline_s:
                raise InputError(f"no verdict for {_PATIENCE_S} s. The box's log ends: {box.log[-500:]}")
            with suppress(*UNREACHABLE, FileNotFoundError):
                journal_bytes = max(
                    journal_bytes, sum(f.stat().st_size for f in box.folder.glob("journal.*"))
                )
                if plc.cycle().alarms_waiting:
                    continue
            time.sleep(0.005)
        pids = {name: box.pid(name) for name in PROCESSES}
        memory_mb = {name: _own_mb(pid) for name, pid in pids.items()}
        descriptors = {name: len(list(Path(f"/proc/{pid}/fd").iterdir())) for name, pid in pids.items()}
        yield Reading(len(plc.judgements), memory_mb, descriptors, journal_bytes / 1e6, pids)


def breaches(taken: Sequence[Reading], max_mb: float) -> Iterator[str]:
    warm, last = next(each for each in taken if each.billets >= _WARM_BILLETS), taken[-1]
    for name in PROCESSES:
        if last.pids[name] != taken[0].pids[name]:
            yield f"the {name} was replaced"
        if (growth_mb := last.memory_mb[name] - warm.memory_mb[name]) > _MOST_GROWTH_MB:
            yield f"the {name} grew by {growth_mb:.0f} MB"
        if (more := last.descriptors[name] - warm.descriptors[name]) > _PASSING_DESCRIPTORS:
            yield f"the {name} opened {more} more descriptors"
    if (largest_mb := max(each.journal_mb for each in taken)) > max_mb:
        yield f"the journal took {largest_mb:.1f} MB of the {max_mb:g} allowed"


def _is_ahead(plc: Auditor) -> bool:
    return not plc.marks or plc.marks[-1].billet < plc.judgements[-1].billet


def _own_mb(pid: int | None) -> float:
    """Without the pages of libraries, which the kernel brings in and takes away as it likes."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024 / 1e6
