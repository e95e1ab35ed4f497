"""The second paper's 40 features of a segment, in the order of `inspection.features.FEATURES`."""

import numpy as np

from billetscan.arrays import Doubles, Flags, Floats, Ints
from billetscan.kernels.agreement import agreed_depth
from billetscan.kernels.depth_map import OUTSIDE
from billetscan.kernels.fill import fill_missing
from billetscan.kernels.jit import allocating_subroutine, kernel
from billetscan.kernels.lanes import LANES, load, store, where
from billetscan.kernels.shapes import error_likelihood, measure_shape, past
from billetscan.kernels.singular import lesser_singular_values
from billetscan.kernels.transforms import lowest_cosines, wavelet_details

# Where each group of features starts. A group shares its work, so it is computed whole or not at all.
_SINGULAR, _DETAILS, _HIGH_DETAILS, _LOW_DETAILS, _COSINES = 0, 3, 5, 7, 9
_STATISTICS, _LIKELIHOOD, _RAISED, _SUNKEN, _END = 16, 21, 22, 31, 40

_PAPERS_POINTS = 900
_LEVEL_MM = 1e-6  # with less deviation, skewness and kurtosis would be those of rounding


@allocating_subroutine
def _cut_heights(
    height_mm: Floats, depth: Floats, top: int, left: int, lanes: Floats, block: Doubles
) -> None:
    """Heights above the segment's lowest, because a head's zero is arbitrary. Holes are filled."""
    rows, points = block.shape
    shown = np.zeros(rows, np.bool_)
    for row in range(rows):
        for point in range(points):
            is_steel = abs(depth[top + row, left + point]) < OUTSIDE
            lanes[row, point] = height_mm[top + row, left + point] if is_steel else np.nan
            shown[row] |= np.isfinite(lanes[row, point])
    fill_missing(lanes, points)
    source, lowest = int(np.argmax(shown)), np.inf
    for row in range(rows):
        source = row if shown[row] else source  # a profile with no point repeats the one before
        for point in range(points):
            block[row, point] = lanes[source, point]
            lowest = min(lowest, block[row, point])
    block -= lowest


@allocating_subroutine
def _cut_depths(depth: Floats, top: int, left: int, agree: bool, lanes: Floats, block: Doubles) -> None:
    """NaN where there is nothing to judge."""
    rows, points = block.shape
    for row in range(rows):
        for at in range(0, points, LANES):
            own = agreed_depth(depth, top + row, left + at) if agree else load(depth, (top + row, left + at))
            store(lanes, (row, at), where(own < OUTSIDE, own, np.nan))
        for point in range(points):
            block[row, point] = lanes[row, point]


@allocating_subroutine
def _statistics(block: Doubles, found: Doubles) -> None:
    count, total, highest, lowest = 0, 0.0, -np.inf, np.inf
    for value in block.ravel():
        if not np.isnan(value):
            count, total, highest, lowest = count + 1, total + value, max(highest, value), min(lowest, value)
    if not count:
        return
    mean, second, third, fourth = total / count, 0.0, 0.0, 0.0
    for value in block.ravel():
        if not np.isnan(value):
            off = value - mean
            second, third, fourth = second + off**2, third + off**3, fourth + off**4
    deviation = np.sqrt(second / count)
    found[0], found[3], found[4] = deviation, highest, lowest
    if deviation > _LEVEL_MM:
        found[1], found[2] = third / count / deviation**3, fourth / count / deviation**4


@kernel("void(f8[:, ::1], UniTuple(f8, 2), f8, b1[::1], f8[::1])", allocates=True)
def _of_heights(
    block: Doubles, pitch_mm: tuple[float, float], threshold: float, wanted: Flags, found: Doubles
) -> None:
    dx_mm, dy_mm = pitch_mm
    to_papers = np.sqrt(_PAPERS_POINTS / block.size)  # or a finer head would give greater values
    if wanted[_SINGULAR:_DETAILS].any():
        lesser_singular_values(block, found[_SINGULAR:_DETAILS])
        found[_SINGULAR:_DETAILS] *= to_papers
    if wanted[_DETAILS:_COSINES].any():
        details = wavelet_details(block)
        found[_DETAILS], found[_DETAILS + 1] = details.max(), details.min()
        for first, sign in ((_HIGH_DETAILS, 1), (_LOW_DETAILS, -1)):
            if wanted[first : first + 2].any():
                measure_shape(past(details, sign * threshold), 2 * dx_mm, dy_mm, found[first : first + 2])
    if wanted[_COSINES:_STATISTICS].any():
        lowest_cosines(block, found[_COSINES:_STATISTICS])
        found[_COSINES:_STATISTICS] *= to_papers


@kernel("void(f8[:, ::1], UniTuple(f8, 2), f8, b1[::1], f8[::1])", allocates=True)
def _of_depths(
    block: Doubles, pitch_mm: tuple[float, float], threshold: float, wanted: Flags, found: Doubles
) -> None:
    dx_mm, dy_mm = pitch_mm
    if wanted[_STATISTICS:_LIKELIHOOD].any():
        _statistics(block, found[_STATISTICS:_LIKELIHOOD])
    if wanted[_LIKELIHOOD]:
        found[_LIKELIHOOD] = error_likelihood(past(block, -threshold), dx_mm, dy_mm)
    for first, stop, sign in ((_RAISED, _SUNKEN, 1), (_SUNKEN, _END, -1)):
        if wanted[first:stop].any():
            measure_shape(past(block, sign * threshold), dx_mm, dy_mm, found[first:stop])


@kernel(
    "void(f4[:, ::1], f4[:, ::1], i4[:, ::1], UniTuple(i8, 2), UniTuple(f8, 2), UniTuple(f8, 3), "
    "b1, b1[::1], f4[:, ::1])",
    allocates=True,
)
def describe_segments(
    height_mm: Floats,
    depth: Floats,
    corners: Ints,
    size: tuple[int, int],
    pitch_mm: tuple[float, float],
    levels: tuple[float, float, float],
    agree: bool,
    wanted: Flags,
    features: Floats,
) -> None:
    """Fill a row of `features` for each first row and column in `corners`. Those not `wanted` are 0.

    `size` is a segment's rows and points. `levels` is the gain that `depth` has and the heights get, and
    the thresholds of the details and of the depth. With `agree`, the depth is `agreed_depth`.
    """
    gain, detail_threshold, depth_threshold = levels
    lanes = np.zeros((size[0], -(-size[1] // LANES) * LANES), np.float32)
    block, found = np.empty(size), np.empty(_END)
    for segment in range(len(corners)):
        top, left = corners[segment, 0], corners[segment, 1]
        found[:] = 0
        if wanted[:_STATISTICS].any():
            _cut_heights(height_mm, depth, top, left, lanes, block)
            block *= gain
            _of_heights(block, pitch_mm, detail_threshold, wanted, found)
        if wanted[_STATISTICS:].any():
            _cut_depths(depth, top, left, agree, lanes, block)
            _of_depths(block, pitch_mm, depth_threshold, wanted, found)
        for feature in range(_END):
            features[segment, feature] = found[feature] if wanted[feature] else 0.0
