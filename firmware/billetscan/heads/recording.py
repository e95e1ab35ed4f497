"""Reads a recording: what the heads delivered, in the order in which it was inspected."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from billetscan.errors import InputError
from billetscan.heads import recording_format as layout
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.encoder_monitor import EncoderMonitor
from billetscan.heads.head import Delivery, HeadError, HeadFailure
from billetscan.heads.reversal import Reversal
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.results import Event

if TYPE_CHECKING:
    from billetscan.inspection.line import Line

SUFFIX = ".bsrec"

_ARRIVAL_ERROR_S = 0.05  # a recording has the times of arrival, not those of the head

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """Iterating streams the file from its start, one batch in memory at a time."""

    path: Path
    heads: tuple[HeadGeometry, ...]
    is_cut: bool  # the recorder never closed it, as after a power loss

    def __iter__(self) -> Iterator[Delivery]:
        return (delivery for _, delivery in self.timed())

    def timed(self) -> Iterator[tuple[float, Delivery]]:
        """Each with the seconds from the start of the recording to its arrival."""
        points = {head.name: head.points for head in self.heads}
        try:
            with self.path.open("rb") as file:
                layout.read_start(file)
                while True:
                    at_byte = file.tell()
                    try:
                        entry = layout.read_entry(file, points)
                    except ValueError as error:
                        if not self.is_cut:
                            raise InputError(f"{self.path}: damaged at byte {at_byte}: {error}") from error
                        log.warning("%s was cut off, and is read up to byte %d", self.path, at_byte)
                        return
                    if entry is None:
                        return
                    yield entry
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from error

    def skim(self, stride: int) -> Iterator[Delivery]:
        """Every `stride`th delivery, as far as the file is readable."""
        points = {head.name: head.points for head in self.heads}
        with suppress(OSError, ValueError), self.path.open("rb") as file:
            layout.read_start(file)
            while entry := layout.read_entry(file, points):
                yield entry[1]
                layout.skip_entries(file, stride - 1)


def read_recording(path: Path) -> Recording:
    try:
        with path.open("rb") as file:
            return Recording(path, layout.read_start(file), not layout.is_closed(file))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def deliver(delivery: Delivery, line: "Line") -> list[Event]:
    if isinstance(delivery, ProfileBatch):
        return line.feed(delivery)
    return line.head_failed(delivery.head, delivery.reason, delivery.last_valid)


class RecordedTravelCheck:
    """Applies a live head's checks of the travel to recorded batches, which may never have passed them."""

    def __init__(self, heads: Sequence[HeadGeometry], conveyor: Conveyor | None = None) -> None:
        self._heads, self._conveyor = {head.name: head for head in heads}, conveyor
        self._checks: dict[str, tuple[EncoderMonitor, Reversal]] = {}

    def check_delivery(self, delivery: Delivery, time_s: float) -> Delivery:
        """The delivery, or the failure that replaces it."""
        if isinstance(delivery, HeadFailure):
            self._checks.pop(delivery.head, None)
            return delivery
        if (head := self._heads[delivery.head]).name not in self._checks:
            self._checks[head.name] = EncoderMonitor(head, self._conveyor), Reversal(head)
        monitor, reversal = self._checks[head.name]
        try:
            monitor.check_batch(delivery, time_s, _ARRIVAL_ERROR_S)
            reversal.check(delivery)
        except HeadError as error:
            return error.to_failure(head.name)
        return replace(delivery, verified_mm=monitor.verified_mm) if self._conveyor else delivery


def replay(recording: Recording, line: "Line") -> Iterator[Event]:
    """The events of the live run, given a new line of `recording.heads` with the same model and settings."""
    travel_check = RecordedTravelCheck(recording.heads)
    for time_s, delivery in recording.timed():
        yield from deliver(travel_check.check_delivery(delivery, time_s), line)
    yield from line.finish()
