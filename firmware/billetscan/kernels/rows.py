"""Moves rows within and into the sheet's arrays."""

from typing import Any

from numba import types
from numpy.typing import NDArray

from billetscan.arrays import Bytes, Doubles, Flags, Floats, Ints
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, load, store
from billetscan.kernels.survey import FIRST, POSITIONS, PROFILES, STOP


@subroutine
def move_up(array: NDArray[Any], by: int) -> None:
    """Drop the first rows. What the last ones then hold is for the caller to overwrite."""
    flat = array.reshape(-1)
    dropped = by * (len(flat) // len(array))
    kept, source = flat[: len(flat) - dropped], flat[dropped:]
    for at in range(len(kept)):
        kept[at] = source[at]


@kernel("void(i8, f8[::1], i4[:, ::1], b1[::1], f4[:, ::1], u1[:, ::1])", brief=True)
def move_sheet(
    by: int, position_mm: Doubles, steel: Ints, is_cut: Flags, refits: Floats, shine: Bytes
) -> None:
    """All but its depth, which the detrending moves."""
    move_up(position_mm, by)
    move_up(steel, by)
    move_up(is_cut, by)
    move_up(refits, by)
    if len(shine):
        move_up(shine, by)
    is_cut[-by:], refits[-by:] = False, 0


@kernel(
    types.int64(
        POSITIONS,
        PROFILES,
        types.i4[:, ::1],
        types.i8,
        types.i8,
        types.f8[::1],
        types.f4[:, ::1],
        types.i4[:, ::1],
    )
)
def copy_profiles(
    position_mm: Doubles,
    height_mm: Floats,
    spans: Ints,
    first: int,
    room: int,
    sheet_position_mm: Doubles,
    block_mm: Floats,
    block_spans: Ints,
) -> int:
    """Copy rows from `first` on into the last `room` rows of each target. Returns how many."""
    rows, points = min(room, len(height_mm) - first), height_mm.shape[1]
    for row in range(rows):
        source, target = first + row, len(block_mm) - room + row
        sheet_position_mm[row - room] = position_mm[source]
        block_spans[target, FIRST], block_spans[target, STOP] = spans[source, FIRST], spans[source, STOP]
        for column in range(0, points - LANES + 1, LANES):
            store(block_mm, (target, column), load(height_mm, (source, column)))
        for column in range(points - points % LANES, points):
            block_mm[target, column] = height_mm[source, column]
    return rows
