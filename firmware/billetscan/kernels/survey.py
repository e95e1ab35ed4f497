"""A first look at arriving profiles: how far each has advanced, and how much of it returned light."""

import numpy as np
from numba import types

from billetscan.arrays import Doubles, Flags, Floats, Ints
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, load, splat, total, where

# Columns of `spans`, one row per profile: the seen columns run from FIRST up to STOP.
FIRST, STOP, SHOWS = range(3)
SPAN_COLUMNS = 3
CONVEYOR, STEEL, FROZEN = range(3)  # what a profile SHOWS
REPEAT = -1

POSITIONS = types.Array(types.float64, 1, "C", readonly=True)
PROFILES = types.Array(types.float32, 2, "C", readonly=True)

_FARTHEST_MM = 1e6  # beyond this a height is a fault, like NaN and infinity
_SOLID_POINTS = 3  # a stray return beside the billet is not its edge
_MOST_SKIPPED = 1 << 30


@subroutine
def _solid_edge(profile: Floats, start: int, stop: int, step: int) -> int:
    solid = 0
    for column in range(start, stop, step):
        solid = solid + 1 if abs(profile[column]) < _FARTHEST_MM else 0
        if solid == _SOLID_POINTS:
            return column - step * (_SOLID_POINTS - 1)
    return stop


@kernel(types.void(PROFILES, types.f8, types.int32[:, ::1]))
def survey(height_mm: Floats, steel_points: float, spans: Ints) -> None:
    """A profile shows STEEL if it has a solid stretch, and at least `steel_points` in all."""
    points = height_mm.shape[1]
    whole = points - points % LANES
    for row in range(len(height_mm)):
        seen = splat(0)
        for column in range(0, whole, LANES):
            seen += where(abs(load(height_mm, (row, column))) < _FARTHEST_MM, 1, 0)
        count = int(total(seen))
        for column in range(whole, points):
            count += abs(height_mm[row, column]) < _FARTHEST_MM
        first = _solid_edge(height_mm[row], 0, points, 1) if count else points
        last = _solid_edge(height_mm[row], points - 1, -1, -1) if first < points else -1
        spans[row, FIRST], spans[row, STOP] = min(first, last + 1), last + 1
        spans[row, SHOWS] = STEEL if count >= steel_points and last >= 0 else CONVEYOR


@kernel(types.Tuple((types.f8, types.i8))(POSITIONS, types.f8, types.f8, types.int32[::1]), brief=True)
def pace(position_mm: Doubles, reached_mm: float, dy_mm: float, skipped: Ints) -> tuple[float, int]:
    """For each profile, how many are absent just before it, or REPEAT if it shows no new steel.

    `reached_mm` is the position of the last profile kept. Returns its new value, or NaN if a position is not
    finite, and the number kept.
    """
    kept = 0
    for row in range(len(position_mm)):
        if not np.isfinite(position_mm[row]):
            return np.nan, 0
        pitches = (position_mm[row] - reached_mm) / dy_mm
        if pitches >= 0.7:
            skipped[row] = int(min(pitches - 0.6, _MOST_SKIPPED))
            reached_mm, kept = position_mm[row], kept + 1
        else:
            skipped[row] = REPEAT
    return reached_mm, kept


@kernel("i8(i4[:, ::1], i4[::1], i4[::1])", brief=True)
def find_edges(spans: Ints, skipped: Ints, edges: Ints) -> int:
    """List the first row of each unbroken run that shows one thing, and then the end. Returns the runs."""
    runs = 0
    for row in range(len(spans)):
        if row == 0 or skipped[row] or spans[row, SHOWS] != spans[row - 1, SHOWS]:
            edges[runs], runs = row, runs + 1
    edges[runs] = len(spans)
    return runs


@kernel("Tuple((i8, i8, i8, b1))(i4[:, ::1], b1[::1], i8, i8)", brief=True)
def measure_view(steel: Ints, is_cut: Flags, points: int, margin: int) -> tuple[int, int, int, bool]:
    """Of rows' FIRST and STOP: how many show steel; and, of those clear of a cut end, the least and the mean
    width, and whether most show `margin` columns of nothing on both sides."""
    rows = whole = widths = bounded = 0
    narrowest = points
    for row in range(len(steel)):
        width = steel[row, STOP] - steel[row, FIRST]
        rows += width > 0
        if width and not is_cut[row]:
            whole, widths, narrowest = whole + 1, widths + width, min(narrowest, width)
            bounded += steel[row, FIRST] >= margin and steel[row, STOP] <= points - margin
    return rows, narrowest, round(widths / max(whole, 1)), 2 * bounded > whole
