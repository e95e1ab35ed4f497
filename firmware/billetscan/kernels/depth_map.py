"""Turns heights into a depth map: relief along the surface normal, negative into the steel.

In a depth map NaN is a point of steel that returned no light, and OUTSIDE is a place with no steel to judge.
Each row ends in at least LANES columns of OUTSIDE, so a kernel may read one vector past either edge.
"""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.jit import kernel, single, subroutine
from billetscan.kernels.lanes import LANES, Lanes, lane_numbers, load, sqrt, store, where
from billetscan.kernels.poses import TILT, Pose, pose_at
from billetscan.kernels.survey import FIRST, STOP

OUTSIDE = np.inf

# A posed section: its first fine column, the shares of that and the next, and its plane's rise and start.
_Placing = tuple[int, float, float, float, Lanes]

_DEEPEST_MM = 60.0  # farther from the surface than this is not the billet
_NOTCH_LENGTH_MM = 4.0
_NOTCH_WIDTH_MM = 3.0


@subroutine
def points_in(length_mm: float, pitch_mm: float) -> int:
    return max(1, round(length_mm / pitch_mm))


@subroutine
def cell_stop(cell: int, cells: int, cell_points: int, columns: int) -> int:
    """The last cell of a row reaches to the row's end."""
    return min((cell + 1) * cell_points, columns - LANES) if cell + 1 < cells else columns - LANES


@kernel("void(f4[:, ::1], i8, i8, f4[:, ::1])")
def take_samples(height_mm: Floats, points: int, stride: int, samples: Floats) -> None:
    for row in range(len(height_mm)):
        for sample in range(-(-points // stride)):
            samples[row, sample] = height_mm[row, np.uint64(sample * stride)]


@subroutine
def _placing(nodes: int, samples: int, stride: int, pose: Pose) -> _Placing:
    lift, tilt, shift, bend = pose
    start = ((nodes - samples) // 2 + shift) * stride
    after_share = single((start - int(start)) * (1 + bend))
    rise = single(2 * tilt / (samples * stride))
    return (
        int(start),
        single(1 + bend) - after_share,
        after_share,
        rise,
        lane_numbers() * rise + (lift - tilt),
    )


@subroutine
def _surface(fine: Floats, placing: _Placing, column: int) -> tuple[Lanes, Lanes]:
    """Its height in sixteen columns, and the depth that 1 mm of height comes to there."""
    first, before_share, after_share, rise, plane = placing
    at = first + column
    section = load(fine, (0, at)) * before_share + load(fine, (0, at + 1)) * after_share
    return plane + rise * single(column) + section, load(fine, (1, at))


@kernel("void(f4[:, ::1], f4[::1], f4[:, ::1], i8, i8, f8, f8, f4[:, ::1], f4[:, ::1])")
def subtract_section(
    height_mm: Floats,
    section: Floats,
    poses: Floats,
    samples: int,
    stride: int,
    dx_mm: float,
    gain: float,
    fine: Floats,
    depth: Floats,
) -> None:
    """`fine` is scratch, [2, nodes * stride + 4 LANES]. `gain` multiplies the result."""
    for node in range(len(section) - 1):
        rise = (section[node + 1] - section[node]) / np.float32(stride)
        for column in range(0, stride, LANES):
            store(fine, (0, node * stride + column), section[node] + rise * (lane_numbers() + column))
    lean = poses[len(poses) // 2, TILT] * 2 / (samples * stride)
    for column in range(0, (len(section) - 1) * stride, LANES):
        slope = (load(fine, (0, column + 1)) - load(fine, (0, column)) + lean) / dx_mm
        store(fine, (1, column), gain / sqrt(1 + slope * slope))

    for row in range(len(height_mm)):
        placing = _placing(len(section), samples, stride, pose_at(poses, row))
        for column in range(0, height_mm.shape[1] - LANES, LANES):
            surface, normal = _surface(fine, placing, column)
            relief = load(height_mm, (row, column)) - surface
            store(depth, (row, column), where(abs(relief) < _DEEPEST_MM, relief * normal, np.nan))


@subroutine
def change_pose(
    fine: Floats, nodes: int, samples: int, stride: int, old: Pose, new: Pose, depth: Floats
) -> None:
    """Make a row of `depth` what `subtract_section`, which filled `fine`, would have made at another pose."""
    old_placing, new_placing = _placing(nodes, samples, stride, old), _placing(nodes, samples, stride, new)
    for column in range(0, len(depth) - LANES, LANES):
        old_surface, old_normal = _surface(fine, old_placing, column)
        surface, normal = _surface(fine, new_placing, column)
        store(depth, column, (load(depth, column) / old_normal + old_surface - surface) * normal)


@subroutine
def _margin(own: int, earlier: int, later: int, notch: int) -> int:
    around = max(earlier, later)
    return around if 0 <= around < own - notch else own


@kernel("void(i4[:, ::1], f8, f8, f4[:, ::1], i4[:, ::1])", brief=True)
def mark_outside(spans: Ints, dx_mm: float, dy_mm: float, depth: Floats, steel: Ints) -> None:
    """Mark what lies beside the billet, and write to `steel` the columns that remain.

    A short, deep notch in the edge stays missing steel, because it may be a transverse crack.
    """
    rows, columns = depth.shape
    lag, notch = points_in(_NOTCH_LENGTH_MM, dy_mm), points_in(_NOTCH_WIDTH_MM, dx_mm)
    for row in range(rows):
        first, stop = spans[row, FIRST], spans[row, STOP]
        earlier = row - lag if row >= lag else min(row + lag, rows - 1)
        later = row + lag if row + lag < rows else earlier
        if stop > first and spans[earlier, STOP] > 0 and spans[later, STOP] > 0:
            first = _margin(first, spans[earlier, FIRST], spans[later, FIRST], notch)
            stop = columns - _margin(
                columns - stop, columns - spans[earlier, STOP], columns - spans[later, STOP], notch
            )
        depth[row, :first] = OUTSIDE
        depth[row, stop:] = OUTSIDE
        steel[row, FIRST], steel[row, STOP] = first, stop
