"""The papers' treatment of missing points: a straight line between their neighbours in the profile."""

import numpy as np
from numba import float32, int64, void

from billetscan.arrays import Floats
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, bits, load


@subroutine
def _fill_gap(heights: Floats, row: int, first: int, points: int) -> None:
    end = first
    while end < points and not np.isfinite(heights[row, end]):
        end += 1
    if first == 0:
        left = right = heights[row, end] if end < points else np.float32(0)
    else:
        left = heights[row, first - 1]
        right = heights[row, end] if end < points else left
    slope = (right - left) / np.float32(end - first + 1)
    for point in range(first, end):
        heights[row, point] = left + slope * np.float32(point - first + 1)


@kernel(void(float32[:, ::1], int64))
def fill_missing(heights: Floats, points: int) -> None:
    """Fill the first `points` columns in place. A gap at the edge repeats the nearest height.

    A profile with no point at all becomes zeros, which have no say in a singular value decomposition.
    """
    for row in range(len(heights)):
        for first in range(0, points, LANES):
            missing = bits(~(abs(load(heights, (row, first))) < np.inf))
            point = first
            while missing and point < points:
                if missing & 1:
                    _fill_gap(heights, row, point, points)  # nothing to do where an earlier gap reached
                missing >>= 1
                point += 1
