"""What the panel asks of the PLC link, and what it is shown in return."""

from typing import Annotated

from msgspec import Meta, Struct

from billetscan.config.values import Name
from billetscan.journal.entries import HeadReading, Review
from billetscan.plc.ledger import Passing
from billetscan.plc.messages import Commands, Condition
from billetscan.plc.registers import ReadBlock, WriteBlock
from billetscan.plc.states import Fault
from billetscan.results import Alarm


class MarkNext(Struct, frozen=True, tag="MarkNext", forbid_unknown_fields=True):
    """A test mark on the next billet to arrive."""

    head: Name
    start_mm: Annotated[int, Meta(ge=0, le=100_000)] = 1000
    length_mm: Annotated[int, Meta(ge=1, le=2000)] = 100


class Unmark(Struct, frozen=True, tag=True):
    pass


class Activate(Struct, frozen=True, tag=True):
    recipe: str
    model: str  # a taught model's name


class RollBack(Struct, frozen=True, tag=True):
    recipe: str


class FileReview(Struct, frozen=True, tag=True):
    review: Review


class Deferrable(Struct, frozen=True, tag=True):
    """A deed on the way to making room. On a full disk it is allowed, and waits in memory for the journal."""


Change = MarkNext | Unmark | Activate | RollBack | FileReview | Deferrable


class Request(Struct, frozen=True):
    """It must fit a datagram, so every text that a user gives has a limit."""

    number: int
    expires_monotonic_s: float  # a link that was away must not act on what the panel has reported as failed
    deed: str = ""  # for the journal: what is done, and from where
    change: Change | None = None
    readings: list[HeadReading] = []


class View(Struct, frozen=True):
    """The box as the link sees it."""

    read: ReadBlock
    written: WriteBlock
    faults: list[Fault]  # gravest first
    condition: Condition
    commands: Commands
    billets: list[Passing]  # the latest few of this inspector, oldest first
    alarms: list[Alarm]  # the latest, also in shadow mode
    test_mark: MarkNext | None
    activated: dict[str, tuple[str, ...]]  # by recipe; the last is in use
    verdicts: dict[str, int]  # counted since the link started
    is_saving: bool  # something is not yet on the disk


class Reply(Struct, frozen=True):
    number: int
    view: View
    refusal: str = ""
