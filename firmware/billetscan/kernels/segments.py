"""The five features of overlapping segments: deviation, skewness, kurtosis, maximum and minimum.

A segment is two cells by two, so that each point is summed once although four segments hold it.
"""

import numpy as np

from billetscan.arrays import Floats
from billetscan.kernels.agreement import agreed_between, trio
from billetscan.kernels.depth_map import OUTSIDE, cell_stop
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import (
    LANES,
    Lanes,
    greater,
    greatest,
    lane_numbers,
    least,
    lesser,
    load,
    splat,
    sqrt,
    store,
    total,
    where,
)

FEATURES = 5
# Middle axis of `cells`: the count, the sums of four powers, and the extremes.
_COUNT, _HIGHEST, _LOWEST = 0, 5, 6
SUMS = 7

_CLIP_MM = 3.0  # deeper is no more of a flaw, and would leave what the models were trained on
_FEWEST_POINTS = 4


@subroutine
def _sum_columns(
    depth: Floats, first_row: int, rows: int, agree: bool, side_weight: float, columns: Floats
) -> None:
    for column in range(0, depth.shape[1] - LANES, LANES):
        count = first = second = third = fourth = splat(0)
        highest, lowest = splat(-np.inf), splat(np.inf)
        before, middle = trio(depth, first_row - 1, column), trio(depth, first_row, column)
        for row in range(first_row, first_row + rows):
            if agree:
                after = trio(depth, row + 1, column)
                value = lesser(
                    _CLIP_MM, greater(-_CLIP_MM, agreed_between(before, middle, after, side_weight))
                )
                before, middle = middle, after
            else:
                value = load(depth, (row, column))
                value = where(value < OUTSIDE, value, np.nan)
            highest, lowest = greater(value, highest), lesser(value, lowest)
            counts = value < OUTSIDE
            value = where(counts, value, 0)
            square = value * value
            count, first, second = count + where(counts, 1, 0), first + value, second + square
            third, fourth = third + square * value, fourth + square * square
        for which, sums in enumerate((count, first, second, third, fourth, highest, lowest)):
            store(columns, (which, column), sums)


@subroutine
def _sum_cells(columns: Floats, cell_points: int, across: int, cells: Floats) -> None:
    for cell in range(across):
        count = first = second = third = fourth = splat(0)
        highest, lowest = splat(-np.inf), splat(np.inf)
        stop = cell_stop(cell, across, cell_points, columns.shape[1])
        for column in range(cell * cell_points, stop, LANES):
            inside = lane_numbers() < stop - column
            count += where(inside, load(columns, (0, column)), 0)
            first += where(inside, load(columns, (1, column)), 0)
            second += where(inside, load(columns, (2, column)), 0)
            third += where(inside, load(columns, (3, column)), 0)
            fourth += where(inside, load(columns, (4, column)), 0)
            highest = greater(where(inside, load(columns, (_HIGHEST, column)), -np.inf), highest)
            lowest = lesser(where(inside, load(columns, (_LOWEST, column)), np.inf), lowest)
        for which, sums in enumerate((count, first, second, third, fourth)):
            cells[which, cell] = total(sums)
        cells[_HIGHEST, cell], cells[_LOWEST, cell] = greatest(highest), least(lowest)


@subroutine
def _corners(cells: Floats, which: int, cell: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return (
        load(cells, (0, which, cell)),
        load(cells, (0, which, cell + 1)),
        load(cells, (1, which, cell)),
        load(cells, (1, which, cell + 1)),
    )


@subroutine
def _summed(cells: Floats, which: int, cell: int) -> Lanes:
    a, b, c, d = _corners(cells, which, cell)
    return (a + b) + (c + d)


@subroutine
def _features(cells: Floats, cell: int, agree: bool) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    count = _summed(cells, _COUNT, cell)
    share = where(count >= _FEWEST_POINTS, 1 / count, np.nan)
    mean, second = _summed(cells, 1, cell) * share, _summed(cells, 2, cell) * share
    third, fourth = _summed(cells, 3, cell) * share, _summed(cells, 4, cell) * share
    a, b, c, d = _corners(cells, _HIGHEST, cell)
    highest = greater(greater(a, b), greater(c, d)) + 0 * share
    a, b, c, d = _corners(cells, _LOWEST, cell)
    lowest = lesser(lesser(a, b), lesser(c, d)) + 0 * share

    square = mean * mean
    # The floor keeps rounding from making a level segment look peaked.
    variance = greater(1e-4 + 2e-3 * square, second - square)
    deviation = sqrt(variance)
    skewness = (third - mean * (3 * second - 2 * square)) / (variance * deviation)
    kurtosis = greater(
        0, (fourth - mean * (4 * third - mean * (6 * second - 3 * square))) / (variance * variance)
    )
    if not agree:
        return deviation, skewness, kurtosis, highest, lowest
    # Roots tame the tails for the Gaussians. A flaw in scale is as deep as it lies below the scale.
    return (
        sqrt(deviation),
        skewness / sqrt(1 + abs(skewness)),
        sqrt(sqrt(kurtosis)),
        sqrt(greater(0, highest - mean)),
        -sqrt(greater(0, greater(0, mean) - lowest)),
    )


@kernel("void(f4[:, ::1], i8, i8, i8, b1, f8, f4[:, ::1], f4[:, :, ::1], f4[:, :, ::1])")
def segment_features(
    depth: Floats,
    first_row: int,
    cell_rows: int,
    cell_points: int,
    agree: bool,
    side_weight: float,
    columns: Floats,
    cells: Floats,
    features: Floats,
) -> None:
    """Fill `features[step, segment across]` from the rows of cells that start at `first_row`.

    `cells[0]` carries the previous row of cells from call to call: zero it for a new billet. With `agree`
    the features are those of agreed depth, compressed; without, the papers'. A segment of no steel is NaN.
    Scratch: `columns` is [SUMS, depth's width] and `cells` is [2, SUMS, segments + 1 + LANES].
    """
    steps, segments, _ = features.shape
    for step in range(steps):
        if agree:  # two calls, so that each loop is compiled without the other's branch
            _sum_columns(depth, first_row + step * cell_rows, cell_rows, True, side_weight, columns)
        else:
            _sum_columns(depth, first_row + step * cell_rows, cell_rows, False, side_weight, columns)
        _sum_cells(columns, cell_points, segments + 1, cells[1])
        for segment in range(0, segments, LANES):
            for which, values in enumerate(_features(cells, segment, agree)):
                store(columns, (which, segment), values)
        for segment in range(segments):
            for which in range(FEATURES):
                features[step, segment, which] = columns[which, segment]
        for which in range(SUMS):
            for cell in range(0, segments + 1, LANES):
                store(cells, (0, which, cell), load(cells, (1, which, cell)))
