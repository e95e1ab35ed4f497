"""The default detrending of one block: follow the section, subtract it, and undo what cracks did to it."""

from billetscan.arrays import Flags, Floats, Ints
from billetscan.kernels.depth_map import change_pose, subtract_section, take_samples
from billetscan.kernels.dips import refit_dip, rows_ahead
from billetscan.kernels.jit import kernel
from billetscan.kernels.poses import FIT, LIFT, SHIFT, pose_at
from billetscan.kernels.rows import move_up
from billetscan.kernels.section import SCRATCH, Scratch, follow
from billetscan.kernels.survey import STOP

# Columns of `refits`, in mm: how far a row was lowered, and how restless the billet was there.
LOWERED, UNREST = range(2)


@kernel(
    "i8(f4[:, ::1], b1, UniTuple(i8, 2), UniTuple(f8, 2), f4[:, ::1], f4[::1], f4[:, ::1], f4[:, ::1], "
    f"{SCRATCH}, f4[:, ::1])"
)
def detrend_block(
    height_mm: Floats,
    is_new: bool,
    sampling: tuple[int, int],
    scales: tuple[float, float],
    samples: Floats,
    section: Floats,
    poses: Floats,
    fine: Floats,
    scratch: Scratch,
    depth: Floats,
) -> int:
    """Append the block to `samples`, `poses` and `depth`. Returns the section's move in nodes.

    `sampling` is the points of a profile and those from sample to sample; `scales` their pitch and the gain.
    """
    (points, stride), (dx_mm, gain), fresh = sampling, scales, len(poses) - len(height_mm)
    moved = round(poses[-1, SHIFT])
    move_up(samples, len(height_mm))
    move_up(poses, len(height_mm))
    move_up(depth, len(height_mm))
    take_samples(height_mm, points, stride, samples[fresh:])
    follow(samples, section, poses, fresh, stride * dx_mm, is_new, scratch)
    relief = depth[-len(height_mm) :]
    subtract_section(height_mm, section, poses[fresh:], samples.shape[1], stride, dx_mm, gain, fine, relief)
    return int(moved)


@kernel(
    "void(f4[:, ::1], f4[::1], f4[:, ::1], f4[:, ::1], i8, UniTuple(f8, 3), f4[:, ::1], "
    "i4[:, ::1], b1[::1], i8, f4[:, ::1], f4[:, ::1])",
    brief=True,
)
def restore_dips(
    samples: Floats,
    section: Floats,
    poses: Floats,
    fine: Floats,
    stride: int,
    scales: tuple[float, float, float],
    bare: Floats,
    steel: Ints,
    is_cut: Flags,
    fresh: int,
    depth: Floats,
    refits: Floats,
) -> None:
    """Every array has a row for each of the sheet's. Those from `fresh` on are new."""
    for row in range(len(poses)):
        if is_cut[row] or not steel[row, STOP]:
            poses[row, FIT] = 0
    for row in range(1, len(poses) - 1):  # a lost profile must not leave a crack near it sunken
        if not steel[row, STOP] and min(poses[row - 1, FIT], poses[row + 1, FIT]) > 0:
            for column in range(poses.shape[1]):
                poses[row, column] = (poses[row - 1, column] + poses[row + 1, column]) / 2
    ahead = rows_ahead(scales[1])
    for row in range(max(fresh - ahead, ahead), len(poses) - ahead):
        pose, unrest_mm = refit_dip(samples, row, section, poses, scales, bare)
        if unrest_mm >= 0:
            change_pose(fine, len(section), samples.shape[1], stride, pose_at(poses, row), pose, depth[row])
            refits[row, LOWERED], refits[row, UNREST] = pose[LIFT] - poses[row, LIFT], unrest_mm
            for column in range(len(pose)):
                poses[row, column] = pose[column]
