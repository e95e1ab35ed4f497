"""What a region's outline shows, row by row: its course, its floor and its spikes."""

import numpy as np

from billetscan.arrays import Bytes, Floats, Ints
from billetscan.kernels.depth_map import OUTSIDE, points_in
from billetscan.kernels.hollows import LEFT, NEXT, RIGHT, ROW
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import LANES, bits, lane_numbers, load
from billetscan.kernels.regions import BOTTOM, FIRST_RUN, TOP, row_floor
from billetscan.kernels.zones import (
    SPIKE_MM,
)

_SATURATED = 250


@subroutine
def _has_spike(depth: Floats, row: int, left: int, right: int) -> bool:
    stop = min(right, depth.shape[1] - LANES)
    for column in range(max(left, 0), stop, LANES):
        value = load(depth, (row, column))
        if bits((value > SPIKE_MM) & (value < OUTSIDE) & (lane_numbers() < stop - column)):
            return True
    return False


@subroutine
def saturation(reflectance: Bytes, region: Ints, outline: Ints) -> float:
    if not len(reflectance):
        return -1.0
    saturated = points = 0
    for row in range(region[TOP], region[BOTTOM]):
        for column in range(outline[row, LEFT], outline[row, RIGHT]):
            saturated, points = saturated + (reflectance[row, column] >= _SATURATED), points + 1
    return saturated / points


@subroutine
def widest_row(region: Ints, outline: Ints) -> int:
    widest = 1
    for row in range(region[TOP], region[BOTTOM]):
        widest = max(widest, outline[row, RIGHT] - outline[row, LEFT])
    return widest


@subroutine
def course(region: Ints, outline: Ints) -> tuple[float, float, float, float]:
    """In points: how far the middle moves a row, how far it turns, how the width changes, and at the ends."""
    top, last = region[TOP], region[BOTTOM] - 1
    turns = changes = 0
    for row in range(top + 1, last + 1):
        left, right = (
            outline[row, LEFT] - outline[row - 1, LEFT],
            outline[row, RIGHT] - outline[row - 1, RIGHT],
        )
        changes += abs(right - left)
        if row < last:
            after = (
                outline[row + 1, LEFT] + outline[row + 1, RIGHT] - outline[row, LEFT] - outline[row, RIGHT]
            )
            turns += abs(after - left - right)
    left, right = outline[last, LEFT] - outline[top, LEFT], outline[last, RIGHT] - outline[top, RIGHT]
    ends = min(outline[top, RIGHT] - outline[top, LEFT], outline[last, RIGHT] - outline[last, LEFT])
    steps = max(last - top, 1)
    return abs(left + right) / (2 * steps), turns / (2 * steps), changes / steps, float(ends)


@subroutine
def solid_holes(depth: Floats, region: Ints, outline: Ints) -> tuple[int, int, float]:
    """Of each row's longest run of missing points: the least, the most and the mean. Strays do not count."""
    least, most, summed = depth.shape[1], 0, 0
    for row in range(region[TOP], region[BOTTOM]):
        run = longest = 0
        for column in range(outline[row, LEFT], outline[row, RIGHT]):
            run = run + 1 if np.isnan(depth[row, column]) else 0
            longest = max(longest, run)
        least, most, summed = min(least, longest), max(most, longest), summed + longest
    return least, most, summed / (region[BOTTOM] - region[TOP])


@subroutine
def unbroken_rows(runs: Ints, region: Ints) -> int:
    """The most rows in succession that hold points of the region."""
    run, row, rows, most = region[FIRST_RUN], -2, 0, 0
    while run >= 0:
        if runs[run, ROW] != row:
            rows = rows + 1 if runs[run, ROW] == row + 1 else 1
            row, most = runs[run, ROW], max(most, rows)
        run = runs[run, NEXT]
    return most


@subroutine
def by_rows(
    depth: Floats, agreed: Floats, region: Ints, outline: Ints, dx_mm: float
) -> tuple[float, float, float, float, float, int, int]:
    floor = floors = flicker = jitter = width = previous = 0.0
    seen_rows = clean_rows = clean_run = longest_clean_run = 0
    bank, narrow = points_in(1.2, dx_mm), points_in(2.6, dx_mm)
    for row in range(region[TOP], region[BOTTOM]):
        left, right = outline[row, LEFT], outline[row, RIGHT]
        width += right - left
        if row > region[TOP]:
            jitter += abs(left - outline[row - 1, LEFT]) + abs(right - outline[row - 1, RIGHT])
        own = row_floor(depth, agreed, row, outline)
        if own > 0:
            flicker += abs(own - previous) if seen_rows else 0
            floor, floors, previous, seen_rows = max(floor, own), floors + own, own, seen_rows + 1
        is_clean = not _has_spike(depth, row, left - bank, right + bank)
        clean_rows += is_clean
        clean_run = clean_run + 1 if is_clean and right - left <= narrow else 0
        longest_clean_run = max(longest_clean_run, clean_run)
    rows = region[BOTTOM] - region[TOP]
    typical_floor = floors / max(seen_rows, 1)
    flicker /= max(seen_rows - 1, 1) * max(typical_floor, 0.1)
    return (
        floor,
        typical_floor,
        flicker,
        width / rows,
        jitter / max(rows - 1, 1),
        clean_rows,
        longest_clean_run,
    )
