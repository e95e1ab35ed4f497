"""What a head delivers, whatever its make or its wire."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # the supervisor, the link and `--help` do without NumPy
    from billetscan.arrays import Bytes, Doubles, Flags, Floats

_STEEL_FRACTION, _STEEL_WIDTH_MM = 0.1, 8.0


class TravelSample(NamedTuple):
    monotonic_s: float
    travel_mm: float


@dataclass(frozen=True, slots=True)
class HeadGeometry:
    """How a head samples the steel, and where it stands."""

    name: str
    points: int
    dx_mm: float
    dy_mm: float
    offset_mm: float = 0.0  # how far downstream of the line's reference point

    @property
    def min_steel_points(self) -> float:
        """A profile with fewer returns shows an empty conveyor."""
        return min(_STEEL_FRACTION * self.points, _STEEL_WIDTH_MM / self.dx_mm)


@dataclass(frozen=True, slots=True)
class ProfileBatch:
    """Consecutive profiles of one head. The receiver copies what it keeps, so a head may reuse the arrays."""

    head: str
    position_mm: Doubles  # conveyor travel at each profile, on a scale that all heads share
    height_mm: Floats  # a row per profile; larger is nearer the head, NaN is no return
    reflectance: Bytes | None = None  # same shape; 255 is saturated
    lost: int = 0  # profiles that were taken since the previous batch and never arrived
    has_background: Flags | None = None  # for each profile: returns from below `min_height_mm` were removed
    monotonic_s: float | None = None  # when the last profile was taken; None in a stored scan
    verified_mm: float = math.inf  # positions beyond this may still turn out to be an encoder fault
    follows_estimate: bool = False  # the travel since the previous batch was estimated, not measured

    @property
    def missing(self) -> Flags:
        is_nan: Flags = self.height_mm != self.height_mm
        return is_nan
