"""Turns a head's counts into heights in mm, with NaN for no return and -inf for one below LOWEST."""

import math

from numba import types

from billetscan.arrays import Bytes, Floats
from billetscan.kernels.jit import kernel, single, subroutine

# Entries of `scale`. A height is Z_OFFSET + Z_STEP * count, and X is in columns from the first.
Z_STEP, Z_OFFSET, INVALID, LOWEST, HIGHEST, X_STEP, X_OFFSET = range(7)

_WIDEST_BRIDGE = 4.0  # columns; neighbours farther apart lie on both sides of a shadow

_ROWS = types.Array(types.uint8, 2, "C", readonly=True)
_HEIGHTS = types.void(_ROWS, types.float32[::1], types.float32[:, ::1])


@subroutine
def _word(line: Bytes, at: int) -> int:
    return int(line[at]) | int(line[at + 1]) << 8


@subroutine
def _height(count: int, scale: tuple[float, float, float, float, float]) -> float:
    height_mm = scale[Z_OFFSET] + scale[Z_STEP] * single(count)
    is_seen = (single(count) != scale[INVALID]) & (height_mm <= scale[HIGHEST])
    height_mm = height_mm if height_mm >= scale[LOWEST] else single(-math.inf)
    return height_mm if is_seen else single(math.nan)


@subroutine
def _in_registers(scale: Floats) -> tuple[float, float, float, float, float]:
    return scale[Z_STEP], scale[Z_OFFSET], scale[INVALID], scale[LOWEST], scale[HIGHEST]


@kernel(_HEIGHTS)
def decode_16(lines: Bytes, scale: Floats, height_mm: Floats) -> None:
    """Little-endian words. A line may end in padding."""
    z_scale = _in_registers(scale)
    for row in range(len(height_mm)):
        line, profile = lines[row], height_mm[row]
        for column in range(len(profile)):
            profile[column] = _height(_word(line, 2 * column), z_scale)


@kernel(_HEIGHTS)
def decode_12p(lines: Bytes, scale: Floats, height_mm: Floats) -> None:
    """Two counts in three bytes, lowest bit first. The number of points is even."""
    z_scale = _in_registers(scale)
    for row in range(len(height_mm)):
        line, profile = lines[row], height_mm[row]
        for pair in range(len(profile) // 2):
            profile[2 * pair] = _height(_word(line, 3 * pair) & 0xFFF, z_scale)
            profile[2 * pair + 1] = _height(_word(line, 3 * pair + 1) >> 4, z_scale)


@kernel(types.void(_ROWS, types.i8, types.float32[::1], types.float32[:, ::1], _ROWS, types.uint8[:, ::1]))
def decode_xz(
    lines: Bytes, pairs: int, scale: Floats, height_mm: Floats, shine: Bytes, reflectance: Bytes
) -> None:
    """Pairs of words, interpolated onto even columns. `shine`, unless it has no rows, moves with them."""
    z_scale, x_step, x_offset = _in_registers(scale), scale[X_STEP], scale[X_OFFSET]
    for row in range(len(height_mm)):
        line, profile = lines[row], height_mm[row]
        profile[:] = math.nan
        if len(shine):
            reflectance[row] = 0
        last_x, last_mm = single(0), single(math.nan)
        for pair in range(pairs):
            x = x_offset + x_step * single(_word(line, 4 * pair))
            z_mm = _height(_word(line, 4 * pair + 2), z_scale)
            if z_mm == -math.inf:
                column, z_mm = math.floor(x + 0.5), single(math.nan)
                if 0 <= column < len(profile) and math.isnan(profile[column]):
                    profile[column] = -math.inf
            elif not math.isnan(z_mm):
                first = last = math.floor(x + 0.5)  # a point on its own, or the first of a run
                slope = single(0)
                is_joined = not math.isnan(last_mm) and 0 < abs(x - last_x) <= _WIDEST_BRIDGE
                if is_joined:
                    first, last = math.ceil(min(x, last_x) - 0.01), math.floor(max(x, last_x) + 0.01)
                    slope = (z_mm - last_mm) / (x - last_x)
                for column in range(max(first, 0), min(last + 1, len(profile))):
                    profile[column] = z_mm + slope * (single(column) - x)
                    if len(shine):
                        is_nearer_last = is_joined and abs(column - last_x) < abs(column - x)
                        reflectance[row, column] = shine[row, pair - is_nearer_last]
            last_x, last_mm = x, z_mm
