"""Finds connected hollows of the depth map around the segments that the CHMM suspects."""

import numpy as np

from billetscan.arrays import Flags, Floats, Ints
from billetscan.kernels.depth_map import points_in
from billetscan.kernels.hollows import GAP_ACROSS_MM, LEFT, NEXT, PARENT, RIGHT, ROW, list_runs, mark_hollows
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES

# Columns of `regions`: the rows from TOP up to BOTTOM, and LEFT and RIGHT as in `runs`.
TOP, BOTTOM, FIRST_RUN, POINTS = 0, 3, 4, 5
REGION_COLUMNS = 6

_GAP_ALONG_MM = 0.5
_SEARCH_MM = 3.0
_OBLIQUE = 0.6  # how far across a crack may step for each mm along


@subroutine
def _root(runs: Ints, run: int) -> int:
    while runs[run, PARENT] != run:
        runs[run, PARENT] = runs[runs[run, PARENT], PARENT]
        run = runs[run, PARENT]
    return run


@subroutine
def _join_runs(runs: Ints, count: int, gap: int, rows_back: int) -> None:
    """Afterwards the root of each region is its first run."""
    for back in range(1, rows_back + 1):
        earlier = 0
        for run in range(count):
            row, left = runs[run, ROW] - back, runs[run, LEFT] - gap
            while runs[earlier, ROW] < row or (runs[earlier, ROW] == row and runs[earlier, RIGHT] < left):
                earlier += 1
            other = earlier
            while runs[other, ROW] == row and runs[other, LEFT] <= runs[run, RIGHT] + gap:
                one, two = _root(runs, run), _root(runs, other)
                runs[max(one, two), PARENT] = min(one, two)
                other += 1


@subroutine
def _is_suspect(suspects: Flags, runs: Ints, run: int, cell_rows: int, cell_points: int) -> bool:
    while run >= 0:
        for cell in range(runs[run, LEFT] // cell_points, (runs[run, RIGHT] - 1) // cell_points + 1):
            if suspects[runs[run, ROW] // cell_rows, min(cell, suspects.shape[1] - 1)]:
                return True
        run = runs[run, NEXT]
    return False


@kernel("b1(f4[:, ::1], f8, i8, i8, f8, b1[:, ::1], b1[:, ::1])", brief=True)
def mark_suspects(
    evidence: Floats,
    least: float,
    last_cell: int,
    cell_points: int,
    dx_mm: float,
    suspects: Flags,
    wanted: Flags,
) -> bool:
    """Flag the cells of segments with more than the `least` evidence, and the strips near them.

    The last row of `evidence` is for the segments that end with the cells of row `last_cell`.
    """
    suspects[:], wanted[:] = False, False
    reach, found = points_in(_SEARCH_MM, dx_mm), False
    for step in range(max(0, len(evidence) - last_cell - 1), len(evidence)):
        cell_row = last_cell - (len(evidence) - 1 - step)
        for segment in range(evidence.shape[1]):
            if evidence[step, segment] > least:
                suspects[max(0, cell_row - 1) : cell_row + 1, segment : segment + 2] = found = True
                left, right = max(0, segment * cell_points - reach), (segment + 2) * cell_points + reach
                wanted[max(0, cell_row - 2) : cell_row + 2, left // LANES : right // LANES + 1] = True
    return found


@kernel(
    "i8(f4[:, ::1], b1[:, ::1], b1[:, ::1], UniTuple(i8, 4), UniTuple(f8, 2), f8, "
    "f4[:, ::1], i4[:, ::1], i4[:, ::1], i4[:, ::1])"
)
def find_regions(
    depth: Floats,
    suspects: Flags,
    wanted: Flags,
    layout: tuple[int, int, int, int],
    pitch_mm: tuple[float, float],
    side_weight: float,
    agreed: Floats,
    marks: Ints,
    runs: Ints,
    regions: Ints,
) -> int:
    """List the hollows that touch a suspect cell and belong to the core rows. Returns how many.

    `layout` is a cell's rows and points, and the core's first row and stop. The rows around the core are
    the core of another call, so a hollow belongs where its middle is, unless it is too long to be seen whole.
    """
    cell_rows, cell_points, core_start, core_stop = layout
    dx_mm, dy_mm = pitch_mm
    mark_hollows(depth, wanted, dx_mm, dy_mm, side_weight, agreed, marks)
    count = list_runs(marks, dx_mm, runs)
    gap = points_in(max(GAP_ACROSS_MM, _OBLIQUE * dy_mm), dx_mm)
    _join_runs(runs, count, gap, max(2, points_in(_GAP_ALONG_MM, dy_mm)))
    runs[:count, NEXT] = -1
    for run in range(count - 1, -1, -1):
        root = _root(runs, run)
        if root != run:
            runs[run, NEXT], runs[root, NEXT] = runs[root, NEXT], run

    found = 0
    for root in range(count):
        if runs[root, PARENT] != root:
            continue
        top, bottom, left, right, points = runs[root, ROW], 0, depth.shape[1], 0, 0
        run = root
        while run >= 0:
            bottom, points = runs[run, ROW] + 1, points + runs[run, RIGHT] - runs[run, LEFT]
            left, right = min(left, runs[run, LEFT]), max(right, runs[run, RIGHT])
            run = runs[run, NEXT]
        is_speck = (bottom - top) * dy_mm < 1 and (right - left) * dx_mm < 1.5
        is_long = bottom - top >= core_start - 1 and top < core_stop and bottom > core_start
        is_here = is_long or core_start <= (top + bottom) // 2 < core_stop
        if (
            is_here
            and points > 1
            and not is_speck
            and _is_suspect(suspects, runs, root, cell_rows, cell_points)
        ):
            region = regions[found]
            region[TOP], region[BOTTOM], region[LEFT], region[RIGHT] = top, bottom, left, right
            region[FIRST_RUN], region[POINTS] = root, points
            found += 1
    return found


@subroutine
def trace_outline(runs: Ints, region: Ints, outline: Ints) -> None:
    """Write each row's outermost LEFT and RIGHT. A row that the region skips repeats the one before."""
    run, row = region[FIRST_RUN], -1
    while run >= 0:
        if runs[run, ROW] != row:
            for skipped in range(row + 1, runs[run, ROW] if row >= 0 else 0):
                outline[skipped, LEFT], outline[skipped, RIGHT] = outline[row, LEFT], outline[row, RIGHT]
            row = runs[run, ROW]
            outline[row, LEFT] = runs[run, LEFT]
        outline[row, RIGHT] = runs[run, RIGHT]
        run = runs[run, NEXT]


@subroutine
def row_floor(depth: Floats, agreed: Floats, row: int, outline: Ints) -> float:
    """The deepest agreed depth that the head really saw in this row of the outline, as a positive number."""
    floor = 0.0
    for column in range(outline[row, LEFT], outline[row, RIGHT]):
        if -agreed[row, column] > floor and not np.isnan(depth[row, column]):
            floor = -agreed[row, column]
    return floor
