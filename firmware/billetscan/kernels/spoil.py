"""Counts the points that could not be judged, and finds patches of them that are too large to pass."""

import numpy as np

from billetscan.arrays import Flags, Floats, Ints
from billetscan.kernels.depth_map import OUTSIDE, cell_stop
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, lane_numbers, load, splat, store, total, where

_FALSE_MM = 0.9  # relief beyond this that is no flaw is glare, or something lying on the steel
_SPOILED_SHARE = 0.25  # of a cell; less is scatter, which cannot hide a flaw
_MOST_MEDIAN_STEP = 0.145  # noise of 0.15 times the least flaw depth, twice the envelope's worst
_NOISE_ROWS, _FEWEST_PAIRS = 12, 800
_SOLID_SHARE = 0.85


@subroutine
def _is_too_noisy(depth: Floats) -> bool:
    """Whether most points differ so much from one nearby that the least flaw would often be missed."""
    pairs = noisy = splat(0)
    for row in range(0, len(depth), max(1, len(depth) // _NOISE_ROWS)):
        for column in range(0, depth.shape[1] - LANES, LANES):
            step = abs(load(depth, (row, column)) - load(depth, (row, column + 2)))
            pairs += where(step < OUTSIDE, 1, 0)
            noisy += where((step > _MOST_MEDIAN_STEP) & (step < OUTSIDE), 1, 0)
    return bool(total(pairs) > _FEWEST_PAIRS and 2 * total(noisy) > total(pairs))


@kernel("Tuple((i8, b1))(f4[:, ::1], i8, i8, f4[::1], f4[:, ::1])")
def count_spoiled(
    depth: Floats, cell_rows: int, cell_points: int, columns: Floats, shares: Floats
) -> tuple[int, bool]:
    """Shift `shares[cell row, cell]` up, and append the spoiled share of each cell of `depth`.

    Returns the number of points of steel, spoiled or not, and whether noise spoils them all.
    `columns` is scratch, as wide as `depth`.
    """
    added = len(depth) // cell_rows
    for cell_row in range(len(shares) - added):
        for cell in range(shares.shape[1]):
            shares[cell_row, cell] = shares[cell_row + added, cell]
    steel = 0
    for cell_row in range(added):
        inside = splat(0)
        for column in range(0, depth.shape[1] - LANES, LANES):
            spoiled = splat(0)
            for row in range(cell_row * cell_rows, (cell_row + 1) * cell_rows):
                size = abs(load(depth, (row, column)))
                is_steel = ~(size >= OUTSIDE)
                spoiled += where(is_steel & ~(size < _FALSE_MM), 1, 0)
                inside += where(is_steel, 1, 0)
            store(columns, column, spoiled)
        steel += int(total(inside))
        for cell in range(shares.shape[1]):
            spoiled = splat(0)
            stop = cell_stop(cell, shares.shape[1], cell_points, depth.shape[1])
            for column in range(cell * cell_points, stop, LANES):
                spoiled += where(lane_numbers() < stop - column, load(columns, column), 0)
            shares[len(shares) - added + cell_row, cell] = total(spoiled) / (cell_rows * cell_points)
    return steel, _is_too_noisy(depth)


@subroutine
def _fill_patch(shares: Floats, visited: Flags, queue: Ints, start: int) -> tuple[float, int, int, int]:
    """The summed shares, first row, last row and width of the patch around a cell."""
    rows, cells = shares.shape
    queue[0], done, queued = start, 0, 1
    visited[start] = True
    area, top, bottom, left, right = 0.0, rows, 0, cells, 0
    while done < queued:
        row, cell = divmod(queue[done], cells)
        done += 1
        area, top, bottom = area + shares[row, cell], min(top, row), max(bottom, row)
        left, right = min(left, cell), max(right, cell)
        for near_row, near in ((row - 1, cell), (row + 1, cell), (row, cell - 1), (row, cell + 1)):
            if 0 <= near_row < rows and 0 <= near < cells:
                place = near_row * cells + near
                if shares[near_row, near] > _SPOILED_SHARE and not visited[place]:
                    visited[place], queue[queued] = True, place
                    queued += 1
    return area, top, bottom, right - left + 1


@subroutine
def _solid_length(shares: Floats, row: int, cell: int) -> float:
    """In cells, of the solid run that ends here, with the partly spoiled cell before it."""
    length = 0.0
    while row >= 0 and shares[row, cell] > _SOLID_SHARE:
        length, row = length + 1, row - 1
    return length + (shares[row, cell] if row >= 0 and length else 0)


@kernel("Tuple((f8, b1))(f4[:, ::1], i8, UniTuple(f8, 2), b1[::1], i4[::1], b1[::1])", brief=True)
def find_blind_rows(
    shares: Floats,
    added: int,
    patch_cells: tuple[float, float],
    visited: Flags,
    queue: Ints,
    blind: Flags,
) -> tuple[float, bool]:
    """Flag in `blind` the rows of cells of each oversized patch that reaches into the last `added` rows.

    `patch_cells` is the greatest length and width that may pass. The scratch has an entry per cell.
    Returns the summed shares of those rows, and whether any row is blind.
    """
    rows, cells = shares.shape
    longest_cells, widest_cells = patch_cells
    visited[:], blind[:] = False, False
    spoiled = 0.0
    for row in range(rows - added, rows):
        for cell in range(cells):
            spoiled += shares[row, cell]
            if shares[row, cell] <= _SPOILED_SHARE:
                continue
            solid = _solid_length(shares, row, cell)
            if solid > longest_cells:
                blind[max(0, row + 1 - int(np.ceil(solid))) : row + 1] = True
            if not visited[row * cells + cell]:
                area, top, bottom, width = _fill_patch(shares, visited, queue, row * cells + cell)
                # Glare may run into more glare, so only a solid dropout is held to the exact length.
                is_spread = bottom - top > 2 * longest_cells or width > 2 * widest_cells
                if is_spread or area > longest_cells * widest_cells:
                    blind[top : bottom + 1] = True
    return spoiled, bool(blind.any())
