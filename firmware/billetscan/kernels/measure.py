"""Measures a region that was judged a flaw: its ends, its place across, its width and its depth."""

import numpy as np

from billetscan.arrays import Doubles, Floats, Ints
from billetscan.kernels.depth_map import points_in
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.regions import BOTTOM, TOP, trace_outline
from billetscan.kernels.sounding import mean_level, measure_floor
from billetscan.kernels.surroundings import LEFT_BANK, RIGHT_BANK, tally_zones
from billetscan.kernels.zones import MISSING, ROUGHNESS_ACROSS

_NARROW_MM = 2.5
_FAINTEST_MM = 0.2
_PATIENCE_MM2 = 0.35  # how much missing depth times length ends the trail


@subroutine
def _follow_crack(depth: Floats, row: int, step: int, outline: Ints, dx_mm: float, dy_mm: float) -> int:
    """The last row of the faint trail that a crack leaves beyond `row` as it runs out."""
    centre = (outline[row, LEFT] + outline[row, RIGHT]) // 2
    stray, half_width = points_in(0.25, dx_mm), points_in(0.9, dx_mm)
    last, credit = row, 0.0
    while 0 <= row + step < len(depth) and credit > -_PATIENCE_MM2:
        row += step
        deepest, place = 0.0, centre
        for column in range(max(centre - stray, 0), min(centre + stray + 1, depth.shape[1])):
            left = mean_level(depth, row, row + 1, column - half_width - 1, column - half_width + 2)
            right = mean_level(depth, row, row + 1, column + half_width - 1, column + half_width + 2)
            valley = np.minimum(left, right) - depth[row, column]
            if valley > deepest:
                deepest, place = valley, column
        credit += (min(deepest, 0.5) - _FAINTEST_MM) * dy_mm
        if deepest > _FAINTEST_MM:
            centre = place
        if credit > 0:
            last, credit = row, 0.0
    return last


@kernel(
    "Tuple((i8, i8, f8, f8, Tuple((f8, f8, i8, b1, b1))))"
    "(f4[:, ::1], f4[:, ::1], i4[:, ::1], i4[::1], UniTuple(f8, 2), i4[:, ::1], f8[:, ::1], f4[:, ::1], "
    "f4[:, ::1])"
)
def measure(
    depth: Floats,
    agreed: Floats,
    runs: Ints,
    region: Ints,
    pitch_mm: tuple[float, float],
    outline: Ints,
    zones: Doubles,
    surface: Floats,
    trace: Floats,
) -> tuple[int, int, float, float, tuple[float, float, int, bool, bool]]:
    """First and last row, centre and width in mm, and the result of `measure_floor`.

    `surface` and `trace` are scratch: 3 and TRACE_ROWS rows, as long as the longer side of `depth`.
    """
    dx_mm, dy_mm = pitch_mm
    trace_outline(runs, region, outline)
    tally_zones(depth, region, outline, dx_mm, dy_mm, zones)
    area = moment = squares = 0.0
    for row in range(region[TOP], region[BOTTOM]):
        width = outline[row, RIGHT] - outline[row, LEFT]
        area, squares = area + width, squares + width * width
        moment += width * (outline[row, LEFT] + outline[row, RIGHT] - 1) / 2
    width_mm = squares / area * dx_mm
    first, last = region[TOP], region[BOTTOM] - 1
    if width_mm < _NARROW_MM:
        first = _follow_crack(depth, first, -1, outline, dx_mm, dy_mm)
        last = _follow_crack(depth, last, 1, outline, dx_mm, dy_mm)

    banks = zones[LEFT_BANK], zones[RIGHT_BANK]
    noise = min(banks[0][ROUGHNESS_ACROSS], banks[1][ROUGHNESS_ACROSS])
    bank_statistics = noise, min(banks[0][MISSING], banks[1][MISSING])
    floor = measure_floor(depth, agreed, region, outline, width_mm, pitch_mm, bank_statistics, surface, trace)
    return first, last, moment / area * dx_mm, width_mm, floor
