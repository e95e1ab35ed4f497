"""What befalls whole profiles beyond the envelope: they rattle, break off, fray at the edge, or are lost."""

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Floats
from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator.envelope import log_uniform

_LARGEST_STEP_MM = 0.3


def rattle(rng: Generator, height_mm: Floats) -> None:
    """Jolts on every profile, which no neighbour foretells."""
    kicks = rng.standard_normal(len(height_mm))
    motion = np.convolve(kicks, rng.uniform(0, 0.95) ** np.arange(60))[: len(kicks)]
    motion *= rng.uniform(0.4, 1.2) * _LARGEST_STEP_MM / np.abs(np.diff(motion)).max()
    height_mm += motion.astype(np.float32)[:, None]


def break_profiles(rng: Generator, height_mm: Floats, head: HeadGeometry) -> None:
    """A stretch of one profile returns nothing. A crack would show on two."""
    for row in rng.integers(0, len(height_mm), rng.integers(3, 30)):
        points = round(log_uniform(rng, 0.5, 25) / head.dx_mm)
        first = rng.integers(0, head.points)
        height_mm[row, first : first + points] = np.nan


def fray_edges(rng: Generator, height_mm: Floats, head: HeadGeometry) -> None:
    """Where the steel turns away or the view ends, the last points fall off, scatter or come and go."""
    for side in (height_mm, height_mm[:, ::-1]):
        inward_mm = (np.arange(head.points) - np.isfinite(side).argmax(axis=1)[:, None]) * head.dx_mm
        for first in rng.integers(0, len(side), rng.integers(1, 12)):
            rows = slice(first, first + round(log_uniform(rng, 2, 200) / head.dy_mm))
            raggedness = rng.choice([0, 0.5, 1]) * rng.random((len(side[rows]), 1))
            share = np.clip(1 - inward_mm[rows] / (rng.uniform(0.1, 0.5) * (1 - 0.9 * raggedness)), 0, 1)
            fall_mm = rng.uniform(0.3, 3) * share[share > 0] ** rng.choice([0, 1])
            fall_mm += rng.choice([0, 0.5]) * rng.standard_normal(len(fall_mm))
            fall_mm[rng.random(len(fall_mm)) < rng.choice([0, 0.3, 1])] = np.nan
            side[rows][share > 0] -= fall_mm


def lose_profiles(rng: Generator, height_mm: Floats) -> None:
    height_mm[rng.random(len(height_mm)) < log_uniform(rng, 0.002, 0.03)] = np.nan
