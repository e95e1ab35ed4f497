"""What inspector and PLC link tell each other, and how any message travels: one datagram at a time."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Struct

from billetscan.plc.states import Reason
from billetscan.results import Alarm, BilletStarted, Excerpt, Flaw, PositionUncertain, Stretch, Verdict

_MAX_BYTES = 1 << 17


class BilletJudged(Struct, frozen=True, tag=True):
    """A `BilletResult` without its lists, which no datagram could be sure to hold."""

    billet: int
    verdict: Verdict
    length_mm: float
    coverage: float
    flaws: int


Notice = BilletStarted | Alarm | PositionUncertain | BilletJudged


class Details(Struct, frozen=True, tag=True):
    """A part of the lists that `BilletJudged` leaves out."""

    billet: int
    flaws: tuple[Flaw, ...] = ()
    uninspected: tuple[Stretch, ...] = ()


class DroppedEvidence(Struct, frozen=True, tag=True):
    """The inspector's buffer overflowed. The journal stores `text` as an event."""

    text: str


Evidence = Details | Excerpt | DroppedEvidence


class Parcel(Struct, frozen=True):
    """Evidence for the journal. It travels only while no notice waits, and the link does not unpack it."""

    number: int  # from 1 in each run
    evidence: list[bytes]  # each one an `Evidence` in MessagePack


class Condition(Struct, frozen=True):
    """How inspection is doing. Each one replaces the one before."""

    monotonic_s: float
    reason: Reason
    inspecting: bool = False  # some head's profiles are being judged
    billet: int = 0
    position_mm: float = 0.0  # at `monotonic_s`
    lost_profiles: int = 0
    head: str = ""  # the one that `reason` is about, if any
    head_reasons: dict[str, tuple[Reason, ...]] = {}  # all reasons by head; under "" those of the whole line
    speed_mm_s: float = 0.0  # at which `position_mm` is changing
    is_position_estimated: bool = False  # no head measures the travel
    recipe: str = ""  # in force for the next billet
    models: dict[str, str | None] = {}  # by recipe: the taught model that it has, or None if that is unusable


class PresenceEdge(Struct, frozen=True):
    """Billet present has changed between "no" and "yes"."""

    is_present: bool
    monotonic_s: float  # when the new value was written
    uncertainty_s: float  # how much earlier a PLC that wrote continuously might have written it


class Commands(Struct, frozen=True):
    """What the line tells inspection. None is unknown: the PLC does not say, or its heartbeat has stopped."""

    billet_present: bool | None = None  # at the line's reference point
    piece_id: str | None = None  # for the next billet to arrive
    recipe: str | None = None  # the PLC's latest selection, however old; always a configured name
    line_speed_mm_s: float | None = None
    models: dict[str, str] | None = None  # from the panel: by recipe, a taught model in place of its own
    presence_edges: tuple[PresenceEdge, ...] = ()  # the latest ones, oldest first
    written_monotonic_s: float | None = None  # when the PLC last wrote


class Report(Struct, frozen=True):
    """From the inspector: its condition, and the oldest notices that the link has not confirmed."""

    run: int  # differs for each start of the inspector
    condition: Condition
    preceding: int  # how many notices of this run came before these
    notices: list[Notice]
    parcel: Parcel | None = None


class Receipt(Struct, frozen=True):
    """From the link, for each report."""

    run: int
    confirmed: int  # how many notices of this run are in the queue file
    next_billet: int
    filed: int = 0  # the latest parcel of this run that is in the journal
    commands: Commands = Commands()


Message = TypeVar("Message", bound=Struct)


def send(channel: socket.socket, message: Struct) -> None:
    """Never waits for the other side. What does not fit is dropped, and a later message repeats it."""
    with suppress(BlockingIOError):
        channel.send(msgspec.msgpack.encode(message), socket.MSG_DONTWAIT)


def received(channel: socket.socket, kind: type[Message]) -> Iterator[Message]:
    with suppress(BlockingIOError):
        while True:
            yield msgspec.msgpack.decode(channel.recv(_MAX_BYTES, socket.MSG_DONTWAIT), type=kind)
