"""The kernel that draws intact steel: section, scale, waviness, noise and scattered missing points."""

import math

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import (
    LANES,
    Lanes,
    floor,
    greater,
    lane_numbers,
    lesser,
    load,
    sqrt,
    store,
    where,
)

# Columns of `poses`, one row per profile.
CENTRE, LIFT, CURVATURE, LEFT_FLANK, RIGHT_FLANK, TILT, SWAY, ALONG = range(8)
# Entries of `look`.
DX, HALF_WIDTH, NOISE, HEIGHT_STEP, WAVINESS, SCALE, SCALE_LEVEL, MISSING_LEVEL, MARGIN = range(9)
# Layers of `relief`: smooth random fields that are fixed to the billet, with a row per grain along.
SCALE_PATCHES, SCALE_EDGES, WAVES = range(3)


@subroutine
def _field(relief: Floats, layer: int, grain: float, column: int) -> Lanes:
    row = int(grain)
    between = np.float32(grain - row)
    before = load(relief, (layer, row % relief.shape[1], column))
    after = load(relief, (layer, (row + 1) % relief.shape[1], column))
    return before + (after - before) * (between * between * (3 - 2 * between))


@subroutine
def _gaussian(normals: Floats, picks: Ints, row: int, pick: int, column: int) -> Lanes:
    # Two stretches of one table, added, give far more distinct values than the table holds.
    first, second = picks[row, pick] + column, picks[row, pick + 1] + column
    return (load(normals, (pick // 2, first)) + load(normals, (pick // 2, second))) * math.sqrt(0.5)


@kernel("void(f4[:, ::1], f4[::1], f4[:, :, ::1], f4[::1], f4[:, ::1], i4[:, ::1], f4[:, ::1])")
def render(
    poses: Floats,
    look: Floats,
    relief: Floats,
    grain_mm: Floats,
    normals: Floats,
    picks: Ints,
    height_mm: Floats,
) -> None:
    """`normals` has a table for noise and one for missing points; `picks` has two offsets into each."""
    for row in range(len(poses)):
        pose = poses[row]
        curvature = pose[CURVATURE] if pose[CURVATURE] != 0 else np.float32(1e-9)
        arc_left = -math.sin(pose[LEFT_FLANK]) / abs(curvature)
        arc_right = math.sin(pose[RIGHT_FLANK]) / abs(curvature)
        fall_left, fall_right = math.tan(pose[LEFT_FLANK]), math.tan(pose[RIGHT_FLANK])
        relief_column = int(look[MARGIN] - round(pose[SWAY] / look[DX]))
        grains = pose[ALONG] / grain_mm[0], pose[ALONG] / grain_mm[1], pose[ALONG] / grain_mm[2]
        for column in range(0, height_mm.shape[1], LANES):
            across = (lane_numbers() + column) * look[DX] - pose[CENTRE]
            on_arc = lesser(greater(across, arc_left), arc_right)
            bend = on_arc * curvature
            height = pose[LIFT] + pose[TILT] * across - bend * on_arc / (1 + sqrt(1 - bend * bend))
            height -= (across - on_arc) * where(across < 0, -fall_left, fall_right)

            at = relief_column + column
            waves = _field(relief, WAVES, grains[WAVES], at)
            crust = _field(relief, SCALE_PATCHES, grains[SCALE_PATCHES], at)
            crust += 0.25 * _field(relief, SCALE_EDGES, grains[SCALE_EDGES], at)
            thickness = look[SCALE] * lesser(1.0, 0.95 + 0.15 * waves)
            height += where(crust > look[SCALE_LEVEL], thickness, 0.0) + look[WAVINESS] * waves

            height += look[NOISE] * _gaussian(normals, picks, row, 0, column)
            height = floor(height / look[HEIGHT_STEP] + 0.5) * look[HEIGHT_STEP]
            missing = _gaussian(normals, picks, row, 2, column) > look[MISSING_LEVEL]
            store(height_mm, (row, column), where(missing | (abs(across) > look[HALF_WIDTH]), np.nan, height))
