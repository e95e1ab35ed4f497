"""Finds the points of the depth map that lie in a hollow, as runs along each row."""

from numba.cpython.unsafe.numbers import trailing_zeros

from billetscan.arrays import Flags, Floats, Ints
from billetscan.kernels.agreement import agreed_between, trio
from billetscan.kernels.depth_map import OUTSIDE, points_in
from billetscan.kernels.jit import index, subroutine
from billetscan.kernels.lanes import LANES, Lanes, Mask, bits, lesser, load, store

# Columns of `runs`: points of one row, from LEFT up to RIGHT. NEXT links a region's runs in row order.
ROW, LEFT, RIGHT, NEXT, PARENT = range(5)
RUN_COLUMNS = 5

GAP_ACROSS_MM = 0.25  # a jolt shifts a crack sideways from one profile to the next

_HOLLOW_MM = 0.5
_VALLEY_ACROSS_MM = 0.8
_VALLEY_ALONG_MM = 2.5
_VALLEY_ALONG_DEPTH = 0.42  # two profiles may straddle the floor of a crack across the billet


@subroutine
def _is_hollow(own: Lanes, depth: Floats, row: int, column: int, across: int, along: int) -> Mask:
    """Below the surface, or below both banks: a crack in thick scale barely reaches the surface."""
    banks = lesser(load(depth, (row, column - across)), load(depth, (row, column + across)))
    valley = (banks - own > _HOLLOW_MM) & (banks < OUTSIDE)
    if along <= row < len(depth) - along:
        banks = lesser(load(depth, (row - along, column)), load(depth, (row + along, column)))
        valley |= (banks - own > _VALLEY_ALONG_DEPTH) & (banks < OUTSIDE)
    return (own < -_HOLLOW_MM) | (valley & (own < -0.1))


@subroutine
def mark_hollows(
    depth: Floats, wanted: Flags, dx_mm: float, dy_mm: float, side_weight: float, agreed: Floats, marks: Ints
) -> None:
    """Set a bit of `marks[row, strip]` for each hollow point of the `wanted[cell row, strip]`.

    Fills `agreed` there too.
    """
    across, along = min(LANES, points_in(_VALLEY_ACROSS_MM, dx_mm)), points_in(_VALLEY_ALONG_MM, dy_mm)
    cell_rows = len(depth) // len(wanted)
    marks[:] = 0
    for cell_row in range(len(wanted)):
        first, stop = max(1, cell_row * cell_rows), min((cell_row + 1) * cell_rows, len(depth) - 1)
        for strip in range(wanted.shape[1]):
            if wanted[cell_row, strip]:
                column = strip * LANES
                before, middle = trio(depth, first - 1, column), trio(depth, first, column)
                for row in range(first, stop):
                    after = trio(depth, row + 1, column)
                    own = agreed_between(before, middle, after, side_weight)
                    store(agreed, (row, column), own)
                    marks[row, strip] = bits(_is_hollow(own, depth, row, column, across, along))
                    before, middle = middle, after


@subroutine
def list_runs(marks: Ints, dx_mm: float, runs: Ints) -> int:
    """In the order of rows, then columns. Returns how many."""
    gap, count = points_in(GAP_ACROSS_MM, dx_mm), 0
    for row in range(len(marks)):
        strips, anything = marks[row], 0
        for strip in range(len(strips)):
            anything |= strips[strip]
        for strip in range(len(strips) if anything else 0):
            found = index(strips[strip])
            while found:
                beyond = found + (found & -found)  # the carry clears the lowest run of bits
                left = strip * LANES + trailing_zeros(found)
                if not count or runs[count - 1, ROW] != row or left > runs[count - 1, RIGHT] + gap:
                    runs[count, ROW], runs[count, LEFT], runs[count, PARENT] = row, left, count
                    count += 1
                runs[count - 1, RIGHT] = strip * LANES + trailing_zeros(beyond)
                found &= beyond
    return count
