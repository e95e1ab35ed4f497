"""The depth that neighbouring points agree on: lone spikes vanish, clusters of missing points are deep."""

import numpy as np

from billetscan.arrays import Floats
from billetscan.kernels.depth_map import OUTSIDE
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import Lanes, greater, is_nan, lesser, load, where

# Sixteen points; the lowest, the highest and the missing of their two side neighbours; and of all three.
Trio = tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]

_ALONG = 2.0  # cracks run along the billet, so a missing point before or after counts double
_CLUSTER = 2.9  # less than this many missing neighbours is chance
_DEPTH_PER_NEIGHBOUR_MM = 0.17
_DEEPEST_HOLE_MM = 1.2


@subroutine
def trio(depth: Floats, row: int, column: int) -> Trio:
    """A loop down the rows reads each once, and uses it three times."""
    left, own, right = (
        load(depth, (row, column - 1)),
        load(depth, (row, column)),
        load(depth, (row, column + 1)),
    )
    low, high = lesser(right, lesser(left, np.inf)), greater(right, greater(left, -np.inf))
    missing = where(is_nan(left), 1, 0)
    missing = where(is_nan(right), missing + 1, missing)
    return (
        own,
        low,
        high,
        missing,
        lesser(own, low),
        greater(own, high),
        where(is_nan(own), missing + _ALONG, missing),
    )


@subroutine
def agreed_between(before: Trio, middle: Trio, after: Trio, side_weight: float) -> Lanes:
    """Sixteen points, each no more extreme than its eight neighbours. NaN where there is nothing to judge.

    A missing point to the left or right counts `side_weight` times.
    """
    own = middle[0]
    lowest, highest = (
        lesser(lesser(before[4], middle[1]), after[4]),
        greater(greater(before[5], middle[2]), after[5]),
    )
    missing = before[6] + side_weight * middle[3] + after[6]
    in_hole = missing > _CLUSTER
    seen = where(in_hole, own, lesser(highest, greater(lowest, own)))
    hole = greater(missing * -_DEPTH_PER_NEIGHBOUR_MM, -_DEEPEST_HOLE_MM)
    return where(own < OUTSIDE, seen, where(is_nan(own) & in_hole, hole, np.nan))


@subroutine
def agreed_depth(depth: Floats, row: int, column: int) -> Lanes:
    before, after = trio(depth, row - 1, column), trio(depth, row + 1, column)
    return agreed_between(before, trio(depth, row, column), after, 1.0)
