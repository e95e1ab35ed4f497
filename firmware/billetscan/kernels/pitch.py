"""How far apart profiles usually are just now.

The lesser of the median step and the mean: lost profiles widen only the mean, and jitter only the median.
"""

import math

from numba import types

from billetscan.arrays import Doubles
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.survey import POSITIONS

STEPS = 9


@subroutine
def _wider(trail_mm: Doubles, step_mm: float) -> int:
    count = 0
    for at in range(STEPS):
        count += trail_mm[at + 1] - trail_mm[at] > step_mm
    return count


@subroutine
def _median_step(trail_mm: Doubles) -> float:
    median_mm = math.inf
    for at in range(STEPS):
        step_mm = trail_mm[at + 1] - trail_mm[at]
        if step_mm < median_mm and _wider(trail_mm, step_mm) <= STEPS // 2:
            median_mm = step_mm
    return median_mm


@subroutine
def _usual_step(trail_mm: Doubles, least_mm: float) -> float:
    median_mm, mean_mm = _median_step(trail_mm), (trail_mm[STEPS] - trail_mm[0]) / STEPS
    step_mm = mean_mm if mean_mm < median_mm else median_mm  # the mean is NaN until the trail is full
    return step_mm if step_mm > least_mm else 0.0


@kernel(types.f8(POSITIONS, types.f8, types.f8[::1], types.f8[::1]), brief=True)
def usual_pitches(position_mm: Doubles, least_mm: float, trail_mm: Doubles, pitch_mm: Doubles) -> float:
    """For each profile, the usual of the STEPS up to it, or 0 unless above `least_mm`. Returns the widest.

    `trail_mm` carries the last STEPS + 1 positions over, and starts as NaN. An unknown step counts as short.
    """
    widest_mm, wide = 0.0, _wider(trail_mm, least_mm)
    for row in range(len(position_mm)):
        wide += position_mm[row] - trail_mm[STEPS] > least_mm
        wide -= trail_mm[1] - trail_mm[0] > least_mm
        for at in range(STEPS):
            trail_mm[at] = trail_mm[at + 1]
        trail_mm[STEPS] = position_mm[row]
        pitch_mm[row] = _usual_step(trail_mm, least_mm) if wide > STEPS // 2 else 0.0
        widest_mm = max(widest_mm, pitch_mm[row])
    return widest_mm
