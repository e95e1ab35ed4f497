"""An intact, shaking billet as one head sees it."""

import math
from statistics import NormalDist

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Doubles, Floats
from billetscan.kernels.lanes import padded
from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator.envelope import Conditions, Surface, log_uniform
from billetscan_tools.simulator.motion import vibration, wander
from billetscan_tools.simulator.patch import Indices
from billetscan_tools.simulator.render import CENTRE, CURVATURE, LEFT_FLANK, RIGHT_FLANK, TILT, render

_TABLE_LENGTH = 1 << 16
_RELIEF_ROWS = 509  # the layers have unlike grains, so their sum does not repeat with them


class Steel:
    def __init__(self, rng: Generator, head: HeadGeometry, conditions: Conditions, profiles: int) -> None:
        self._head = head
        section, shake, surface = conditions.section, conditions.shake, conditions.surface
        along_mm = np.arange(profiles, dtype=np.float64) * head.dy_mm
        self.sway_mm = vibration(rng, along_mm, shake.sway_mm, shake.max_step_mm)
        self.centre_mm = head.points * head.dx_mm / 2 + section.off_centre_mm
        roll = vibration(rng, along_mm, shake.roll_rad, shake.max_step_mm / 100)
        is_corner = section.curvature_per_mm > 1 / 50

        def drift() -> Doubles:
            return section.drift * wander(rng, along_mm, 1500, 20_000)

        self._poses = np.column_stack(
            (
                self.centre_mm + self.sway_mm,
                rng.uniform(105, 130) + vibration(rng, along_mm, shake.bounce_mm, shake.max_step_mm),
                section.curvature_per_mm * (1 + drift()),
                section.left_flank_rad + drift() / 3 + roll,
                section.right_flank_rad + drift() / 3 - roll,
                section.tilt + roll * (not is_corner),
                self.sway_mm,
                along_mm,
            )
        ).astype(np.float32)

        margin = math.ceil(shake.sway_mm / head.dx_mm) + 1
        grains_mm = _grains_mm(rng, surface)
        self._grain_mm = np.array([along for along, _ in grains_mm], np.float32)
        columns = padded(head.points) + 2 * margin
        self._relief = np.stack([_smooth_rows(rng, columns, across / head.dx_mm) for _, across in grains_mm])
        self._normals = np.stack(
            [
                _normals(rng, head, surface.noise_grain_points),
                _normals(rng, head, int(rng.choice([1, 1, 1, 2]))),
            ]
        )
        self._picks = rng.integers(0, _TABLE_LENGTH, (profiles, 4), np.int32)
        self._look = np.array(
            (
                head.dx_mm,
                section.width_mm / 2,
                surface.noise_mm,
                surface.height_step_mm,
                surface.waviness_mm,
                surface.scale_mm,
                NormalDist(0, 0.77).inv_cdf(1 - surface.scale_share),
                NormalDist().inv_cdf(1 - max(surface.missing_share, 1e-15)),
                margin,
            ),
            np.float32,
        )

    def profiles(self, rows: slice) -> Floats:
        poses = self._poses[rows]
        height_mm = np.empty((len(poses), padded(self._head.points)), np.float32)
        render(poses, self._look, self._relief, self._grain_mm, self._normals, self._picks[rows], height_mm)
        return np.ascontiguousarray(height_mm[:, : self._head.points])

    def slope(self, rows: Indices, columns: Indices) -> Doubles:
        pose = self._poses[rows].T[:, :, None].astype(np.float64)
        sine = (columns * self._head.dx_mm - pose[CENTRE]) * pose[CURVATURE]
        sine = np.clip(sine, -np.sin(pose[LEFT_FLANK]), np.sin(pose[RIGHT_FLANK]))
        return np.asarray(pose[TILT] - sine / np.sqrt(1 - sine * sine))


def _grains_mm(rng: Generator, surface: Surface) -> list[tuple[float, float]]:
    along_mm, across_mm = surface.scale_grain_mm
    finer = log_uniform(rng, 2.3, 5.7)
    waves = log_uniform(rng, 3, 300), log_uniform(rng, 1, 12)
    return [(along_mm, across_mm), (along_mm / finer, across_mm / finer), waves]


def _smooth_rows(rng: Generator, columns: int, grain_points: float) -> Floats:
    position = np.arange(columns, dtype=np.float32) / np.float32(grain_points)
    between, node = np.modf(position)
    between = between * between * (3 - 2 * between)
    nodes = rng.standard_normal((_RELIEF_ROWS, int(node[-1]) + 2), np.float32)
    before = node.astype(np.intp)
    return np.ascontiguousarray(nodes[:, before] * (1 - between) + nodes[:, before + 1] * between)


def _normals(rng: Generator, head: HeadGeometry, grain_points: int) -> Floats:
    white = rng.standard_normal(_TABLE_LENGTH + padded(head.points), np.float32)
    return np.convolve(white, np.full(grain_points, grain_points**-0.5, np.float32), "same")
