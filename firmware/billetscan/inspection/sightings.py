"""What one head has to say about the steel passing it. Positions along are in mm of conveyor travel."""

from dataclasses import dataclass, field

from billetscan.plc.states import Reason
from billetscan.results import Excerpt


@dataclass(frozen=True, slots=True)
class Piece:
    """A flaw, or as much of it as one sheet holds."""

    start_mm: float
    end_mm: float
    left_mm: float
    right_mm: float
    across_mm: float
    width_mm: float
    depth_mm: float
    floor_seen: bool
    continues: bool  # runs off the end of the sheet
    deepest_at_mm: float
    confirmed_depth_mm: float  # less than `depth_mm` if glare may have added to that
    glare_spans_mm: tuple[tuple[float, float], ...] = ()  # start and end of each part under glare


@dataclass(frozen=True, slots=True)
class Blind:
    start_mm: float
    end_mm: float
    continues: bool = False
    cause: Reason = Reason.UNREADABLE_SURFACE


@dataclass(frozen=True, slots=True)
class Smear:
    """Where dirt on the window has lain over the steel."""

    start_mm: float
    end_mm: float
    left_mm: float
    right_mm: float

    def covers(self, start_mm: float, left_mm: float, right_mm: float) -> bool:
        return self.start_mm <= start_mm and self.left_mm <= left_mm and right_mm <= self.right_mm


@dataclass(frozen=True, slots=True)
class Entered:
    start_mm: float
    end_seen: bool  # false if the head began to send less than a billet spacing before


@dataclass(frozen=True, slots=True)
class Judged:
    """A core has been judged. Sent when it holds anything, and once more after the last such."""

    pieces: tuple[Piece, ...]
    blind: tuple[Blind, ...]
    smears: tuple[Smear, ...] = ()
    clips: dict[Piece, Excerpt] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Left:
    end_mm: float
    end_seen: bool
    judged_mm: float  # the length of wholly judged steel that would amount to the same


Sighting = Entered | Judged | Left
