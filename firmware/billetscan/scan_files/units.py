"""Infers the unit of heights whose file states none. Read as mm, flaws in a larger unit are too shallow."""

import math
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.scan_files.scan import ScanError, UnitAmbiguity

CM_MM, INCH_MM = 10.0, 25.4
UNIT_NAMES = {INCH_MM: "inches", CM_MM: "cm"}
UNIT_HINT = "give --dz: 1000 for metres, 25.4 for inches, 10 for cm, or 1 if they are mm"

_SAMPLE_ROW_COUNT = 200
_LAG_MM = 0.5  # heads smooth their profiles, so adjacent points understate the noise
# The least noise measured from a head with 0.003 mm, by the largest quantisation step. Rounding hides some.
_MIN_NOISE_BY_STEP_MM = {0.006: 0.0027, 0.0125: 0.0015}
_MAX_NOISE_MM = 0.15  # a head has up to 0.08, and the edges of scale add to it
_MAX_SLOPE = 1.5  # a corner's flanks have 1
_MAX_LIFT_MM = 15.0
_MAX_RELIEF_MM, _RELIEF_LAG_MM, _RELIEF_PERCENTILE = 0.8, 3.0, 90
_MAX_RADIUS_MM = 160.0  # the largest round has 125
_MIN_ROUND_ANGLE_DEG = 40.0  # a shorter arc does not differ measurably from a parabola
_CORNER_TOLERANCE_DEG = 15.0
_SECTION_PART_COUNT = 12
_DECISIVE_RESIDUAL_RATIO = 2.0


@dataclass(frozen=True)
class _Statistics:
    """Lengths are in the stored unit, and slopes in that unit per mm."""

    step: float  # of the quantisation
    noise: float
    relief: float  # height of the texture that covers much of the surface, such as scale
    lift: float  # range of the profiles' median heights
    slopes: Doubles  # of the section, in `_SECTION_PART_COUNT` parts from left to right
    width_mm: float

    def has_billet_shape(self, unit_mm: float) -> bool:
        return bool(np.median(np.abs(self.slopes)) * unit_mm <= _MAX_SLOPE)

    def has_billet_noise(self, unit_mm: float) -> bool:
        rounding = self.step / 2 if self.step <= max(_MIN_NOISE_BY_STEP_MM) else 0.0
        return self.noise <= max(_MAX_NOISE_MM / unit_mm, rounding)

    def is_too_smooth_for_mm(self) -> bool:
        return any(self.step <= step and self.noise < noise for step, noise in _MIN_NOISE_BY_STEP_MM.items())

    def get_section_angle_deg(self, unit_mm: float) -> float:
        """Between the section's two ends. Positive if it is convex."""
        left, right = self.slopes[:2].mean() * unit_mm, self.slopes[-2:].mean() * unit_mm
        return math.degrees(math.atan(left) - math.atan(right))

    def is_corner(self, unit_mm: float) -> bool:
        """A right angle with a straight flank in view. A curved face changes its slope at both ends."""
        changes = -np.diff(self.slopes)
        is_straight = min(changes[0], changes[-1]) < changes.mean() / 3
        return bool(is_straight and abs(self.get_section_angle_deg(unit_mm) - 90) < _CORNER_TOLERANCE_DEG)

    def get_roundness(self, unit_mm: float) -> float:
        """The residual of a parabola over that of a circle. A circle scaled by another unit is an ellipse."""
        slopes = self.slopes * unit_mm
        sines = np.sin(np.arctan(slopes))  # linear in x for a circle, as the slopes are for a parabola
        return _get_nonlinearity(slopes) / _get_nonlinearity(sines)

    def is_convex(self, unit_mm: float) -> bool:
        span_mm = self.width_mm * (1 - 2 / _SECTION_PART_COUNT)  # between the centres of the two ends
        return math.radians(self.get_section_angle_deg(unit_mm)) >= span_mm / _MAX_RADIUS_MM

    def is_round(self, unit_mm: float) -> bool:
        is_long_arc = self.get_section_angle_deg(unit_mm) >= _MIN_ROUND_ANGLE_DEG
        return is_long_arc and self.get_roundness(unit_mm) > _DECISIVE_RESIDUAL_RATIO

    def may_be_billet(self, unit_mm: float) -> bool:
        if self.lift * unit_mm > _MAX_LIFT_MM or self.relief * unit_mm > _MAX_RELIEF_MM:
            return False
        # Every face under a low-noise head could be a rougher one in cm, so cm needs a convex section.
        return unit_mm != CM_MM or (
            self.is_convex(unit_mm) and self.get_roundness(unit_mm) > 1 / _DECISIVE_RESIDUAL_RATIO
        )


def infer_unit(height_mm: Floats, dx_mm: float) -> UnitAmbiguity:
    """Raises `ScanError` if the heights cannot be mm."""
    if (statistics := _measure_statistics(height_mm, dx_mm)) is None:
        return UnitAmbiguity(is_noiseless=True)
    units_mm = [unit_mm for unit_mm in (CM_MM, INCH_MM) if statistics.has_billet_shape(unit_mm)]
    if units_mm and statistics.is_too_smooth_for_mm():
        raise ScanError(f"has noise of {statistics.noise:.2g}, and a head has 0.003 mm or more; {UNIT_HINT}")
    units_mm = list(filter(statistics.has_billet_noise, units_mm))
    for unit_mm in units_mm:
        if statistics.is_corner(unit_mm) or statistics.is_round(unit_mm):
            raise ScanError(f"has a billet's section if its heights are {UNIT_NAMES[unit_mm]}; {UNIT_HINT}")
    return UnitAmbiguity(tuple(filter(statistics.may_be_billet, units_mm)))


def _get_nonlinearity(values: Doubles) -> float:
    """The RMS residual of a straight line, as a fraction of the values' range."""
    x = np.arange(len(values))
    residuals = values - np.polyval(np.polyfit(x, values, 1), x)
    return max(float(residuals.std() / np.ptp(values)), 1e-9)


def _measure_statistics(height_mm: Floats, dx_mm: float) -> _Statistics | None:
    """None if too few points are present, or if the profiles are exactly straight."""
    rows = np.flatnonzero(~np.isnan(np.fmax.reduce(height_mm, axis=1)))
    sample = height_mm[rows[:: len(rows) // _SAMPLE_ROW_COUNT + 1]].astype(np.float64)
    lag = max(1, min(round(_LAG_MM / dx_mm), sample.shape[1] // 8))
    curvature = _get_magnitudes(_subtract_columns(_subtract_columns(sample, lag), lag))
    if not len(curvature):
        return None
    float32_error = 4 * np.finfo(np.float32).eps * np.nanmedian(np.abs(sample))
    nonzero = curvature[curvature > float32_error]
    if not len(nonzero):
        return None
    # A mean, because most differences of coarsely rounded heights are 0. Clipping removes flaws and spikes.
    mean_curvature = np.minimum(curvature, 4 * np.median(nonzero)).mean()
    relief_lag = min(round(_RELIEF_LAG_MM / dx_mm), sample.shape[1] // 4)
    # The difference between rows cancels the section's shape, and that between columns the vibration.
    relief = _get_magnitudes(np.diff(_subtract_columns(sample, relief_lag), axis=0))
    return _Statistics(
        step=float(nonzero.min()),
        noise=float(mean_curvature / math.sqrt(12 / math.pi)),  # as for Gaussian noise
        relief=float(np.percentile(relief, _RELIEF_PERCENTILE)) if len(relief) else 0.0,
        lift=float(np.ptp(np.percentile(np.nanmedian(sample, axis=1), (10, 90)))),
        slopes=_get_section_slopes(_subtract_columns(sample, lag) / (lag * dx_mm)),
        width_mm=float(np.median(np.isfinite(sample).sum(axis=1))) * dx_mm,
    )


def _subtract_columns(grid: Doubles, lag: int) -> Doubles:
    return grid[:, lag:] - grid[:, :-lag]


def _get_magnitudes(values: Doubles) -> Doubles:
    return np.abs(values[np.isfinite(values)])


def _get_section_slopes(slopes: Doubles) -> Doubles:
    """The winsorised mean of each part. A median would be biased for coarsely rounded heights."""
    counts = np.isfinite(slopes).sum(axis=0)
    columns = np.flatnonzero(counts >= counts.max() / 2)
    if len(columns) < _SECTION_PART_COUNT:
        return np.zeros(_SECTION_PART_COUNT)
    parts = (slopes[:, part] for part in np.array_split(columns, _SECTION_PART_COUNT))
    return np.array([np.nanmean(np.clip(part, *np.nanpercentile(part, (10, 90)))) for part in parts])
