"""Quantiles of a few values, in sixteen places at once."""

import numpy as np

from billetscan.arrays import Floats
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import Lanes, get, is_nan, lesser, splat, where

MOST_VALUES = 31


@subroutine
def present(stack: Floats, count: int) -> Lanes:
    found = splat(0)
    for row in range(count):
        found += where(is_nan(get(stack, row)), 0, 1)
    return found


@subroutine
def quantiles(stack: Floats, count: int, low_share: float, high_share: float) -> tuple[Lanes, Lanes]:
    """Per lane of the first `count` rows, the least value with at least each share of them at or below it.

    NaN is left out, and a lane of nothing else gives NaN. Counting ranks needs no branch, unlike sorting.
    """
    found = present(stack, count)
    low = high = splat(np.inf)
    for row in range(count):
        value = get(stack, row)
        rank = splat(0)
        for other in range(count):
            rank += where(get(stack, other) <= value, 1, 0)
        low = where(rank >= found * low_share, lesser(value, low), low)
        high = where(rank >= found * high_share, lesser(value, high), high)
    return where(found > 0, low, np.nan), where(found > 0, high, np.nan)
