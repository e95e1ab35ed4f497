"""What tells a sick head from sound steel: profiles that repeat, lines that never move, columns gone dark."""

import numpy as np
from numba import types

from billetscan.arrays import Bytes, Flags, Floats, Ints
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.survey import FIRST, PROFILES, SHOWS, STEEL, STOP

# Rows of `tally`: how often each column faced steel, how often it returned light, and the sum of that light.
FACED, RETURNED, LIGHT = range(3)

_LONGEST_LOOP = 128  # profiles
_HOLLOW = -0.5  # of the least flaw's depth


@subroutine
def _differs(one: float, other: float) -> bool:
    return bool(one != other and not (np.isnan(one) and np.isnan(other)))


@subroutine
def _is_same(profile: Floats, other: Floats, column: int, stop: int) -> bool:
    while column < stop and not _differs(profile[column], other[column]):
        column += 1
    return 0 < stop == column


@kernel(
    types.int64(PROFILES, types.int32[:, ::1], types.float32[::1], types.int64, types.int32[::1]), brief=True
)
def count_repeats(height_mm: Floats, spans: Ints, last_mm: Floats, run: int, repeats: Ints) -> int:
    """For each profile with any steel, how many just before it are the same. Returns the most.

    `last_mm` is the profile before these, and `run` its count. `last_mm` becomes the last of these.
    """
    most = 0
    for row in range(len(height_mm)):
        first, stop = spans[row, FIRST], spans[row, STOP]
        if row:
            is_same = _is_same(height_mm[row], height_mm[row - 1], first, stop)
        else:
            is_same = _is_same(height_mm[row], last_mm, first, stop)
        run = run + 1 if is_same else 0
        repeats[row], most = run, max(most, run)
    for column in range(len(last_mm) if len(height_mm) else 0):
        last_mm[column] = height_mm[len(height_mm) - 1, column]
    return most


@kernel(
    types.boolean(PROFILES, types.int32[:, ::1], types.float32[::1], types.int32[::1], types.int32[::1]),
    brief=True,
)
def find_loops(height_mm: Floats, spans: Ints, kept_mm: Floats, state: Ints, looped: Ints) -> bool:
    """For each profile of a loop, how many before it may be in the loop too; else 0. Returns if any is.

    One profile is kept at a time, and it is a loop once that has come back twice at the same interval.
    `state` carries over, and starts as zeros: profiles left to wait for it, its interval, and the count.
    """
    left, interval, count = state[0], state[1], state[2]
    is_any = False
    for row in range(len(height_mm)):
        left -= 1
        if spans[row, SHOWS] != STEEL:
            left = interval = count = 0
        elif left >= 0 and _is_same(height_mm[row], kept_mm, spans[row, FIRST], spans[row, STOP]):
            since = (interval or _LONGEST_LOOP) - left
            count = _LONGEST_LOOP + 2 * since if 1 < since == interval else 0
            left = interval = since
        elif left <= 0:
            for column in range(len(kept_mm)):
                kept_mm[column] = height_mm[row, column]
            left, interval, count = _LONGEST_LOOP, 0, 0
        looped[row], is_any = count, is_any or count > 0
    state[0], state[1], state[2] = left, interval, count
    return is_any


@kernel("i8(f4[:, ::1], i4[:, ::1], b1[::1], i8, i8, f4[::1])", brief=True)
def trace_line(depth: Floats, steel: Ints, is_cut: Flags, left: int, right: int, middles: Floats) -> int:
    """Each row's middle of what is hollow or missing in these columns, or NaN. Returns the rows of steel."""
    rows = 0
    for row in range(len(depth)):
        count = moment = 0
        if steel[row, STOP] and not is_cut[row]:
            rows += 1
            for column in range(max(left, steel[row, FIRST]), min(right, steel[row, STOP])):
                if not depth[row, column] > _HOLLOW:
                    count, moment = count + 1, moment + column
        middles[row] = moment / count if count else np.nan
    return rows


@kernel("b1(f4[:, ::1], i4[:, ::1], u1[:, ::1], i8, i4[:, ::1])", brief=True)
def tally_columns(depth: Floats, steel: Ints, reflectance: Bytes, row: int, tally: Ints) -> bool:
    """Add one row, if it shows steel. `reflectance` may have no rows."""
    first, stop = steel[row, FIRST], min(steel[row, STOP], tally.shape[1])
    relief, faced, returned = depth[row, first:stop], tally[FACED, first:stop], tally[RETURNED, first:stop]
    for column in range(len(relief)):
        faced[column] += 1
        returned[column] += not np.isnan(relief[column])
    if len(reflectance):
        shine, light = reflectance[row, first:stop], tally[LIGHT, first:stop]
        for column in range(len(shine)):
            light[column] += shine[column]
    return bool(stop > first)
