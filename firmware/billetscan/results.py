"""What inspection reports. Positions along are in mm from the billet's head end."""

from enum import StrEnum
from typing import ClassVar

from msgspec import Struct


class Verdict(StrEnum):
    GOOD = "good"
    DEFECTIVE = "defective"
    UNINSPECTED = "uninspected"


class Kind(StrEnum):
    CRACK = "crack"
    SEAM = "seam"
    PIT = "pit"
    TRANSVERSE = "transverse"
    UNINSPECTED = "uninspected"  # alarms only: steel that was not seen or not judged
    TEST = "test"  # marks only: asked for at the panel, to try the gun


class Flaw(Struct, frozen=True):
    id: int  # unique within its billet
    head: str
    kind: Kind
    start_mm: float
    end_mm: float
    across_mm: float  # from the head's first column to the flaw's centre
    width_mm: float
    depth_mm: float  # along the surface normal
    floor_seen: bool  # if not, the flaw is at least `depth_mm` deep
    deepest_at_mm: float | None = None  # where along it `depth_mm` was measured; None in old journal rows


class Stretch(Struct, frozen=True):
    """A length of billet that one head did not see or could not judge."""

    head: str
    start_mm: float
    end_mm: float
    cause: str = ""  # a `Reason.key`; empty in old journal rows


class BilletStarted(Struct, frozen=True, tag=True):
    billet: int
    head_end_mm: float  # conveyor travel when the head end passed the line's reference point
    piece_id: str = ""  # the PLC's name for it, as it stood at that moment
    recipe: str = ""  # the name of the recipe that judges it; empty for the configuration's active one
    model: str = ""  # the fingerprint of the model that judges it


class Alarm(Struct, frozen=True, tag="Alarm"):
    """A length to paint. A long flaw or stretch raises several, while it is still passing."""

    billet: int
    flaw: int  # `Flaw.id`, or 0 for an uninspected stretch
    head: str
    kind: Kind
    start_mm: float
    end_mm: float
    depth_mm: float


class BilletResult(Struct, frozen=True, tag="BilletResult"):
    billet: int
    verdict: Verdict
    length_mm: float
    coverage: float  # the share of the surface facing the heads that was seen and judged
    flaws: tuple[Flaw, ...]
    uninspected: tuple[Stretch, ...]


class PositionUncertain(Struct, frozen=True, tag=True):
    """The billet's marks may be misplaced: those raised so far, and those to come."""

    billet: int


class Excerpt(Struct, frozen=True, tag=True):
    """The raw heights around one flaw, for the journal. A later one for the same flaw replaces it."""

    MAX_POINTS: ClassVar[int] = 8192  # thin out or crop what is larger

    billet: int
    flaw: int
    start_mm: float  # of the first row
    across_mm: float  # of the first column, from the head's first column
    dx_mm: float
    dy_mm: float
    columns: int
    heights_mm: bytes  # little-endian float32, row after row; NaN is no return

    def __post_init__(self) -> None:
        points = len(self.heights_mm) / 4
        if not 0 < self.columns <= points <= self.MAX_POINTS or points % self.columns:
            raise ValueError(f"an excerpt is whole rows of at most {self.MAX_POINTS} points in all")


Event = BilletStarted | Alarm | PositionUncertain | BilletResult
