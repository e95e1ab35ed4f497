"""What the user says about a scan file. Whatever is given here overrides the file."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Reading:
    dx_mm: float | None = None
    dy_mm: float | None = None
    dz_mm: float | None = None  # the height of one stored unit
    missing: tuple[float, ...] = ()  # stored values that mean no return, beside the usual ones
    z_away: bool = False  # stored values grow away from the head
    # What a text grid's lines of bare separators are. "skip outer" settles only those above and below it.
    empty_rows: Literal["skip", "blind", "skip outer"] | None = None
