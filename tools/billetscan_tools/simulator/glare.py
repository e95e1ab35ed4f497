"""What a head reports that is not in the steel: glare, dropouts and lone spikes."""

import math

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Doubles
from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator.envelope import log_uniform
from billetscan_tools.simulator.patch import Patch, footprint

TRAINING_SHAPES = ("spikes", "spikes", "scatter", "clumps", "streaks", "bloom", "ripple", "bump", "dropout")
HELD_OUT_SHAPES = ("ghost", "comet")  # for evaluation only: no model may be trained or tuned on them


def glare(
    rng: Generator, shape: str, start_mm: float, across_mm: float, head: HeadGeometry, sway_mm: Doubles
) -> Patch:
    """A shiny spot of up to 5 x 30 mm."""
    width_mm = rng.uniform(2 if shape == "dropout" else 1, 5)
    length_mm = rng.uniform(3, 30) if rng.random() < 0.8 else rng.uniform(3, 8)
    first = int(start_mm / head.dy_mm)
    rows = np.arange(first, min(len(sway_mm), first + math.ceil(length_mm / head.dy_mm)))
    columns, beside_mm = footprint(across_mm + sway_mm[rows], width_mm / 2, head.dx_mm)
    along = (2 * (rows - first + 0.5) * head.dy_mm / length_mm - 1)[:, None]
    power = rng.choice([2, 2, 4, 30])
    radius = (np.abs(along) ** power + np.abs(2 * beside_mm / width_mm) ** power) ** (1 / power)
    radius *= 1 + rng.choice([0.0, 0.0, 0.3]) * rng.random((len(rows), 1))  # a ragged edge
    dome = np.clip(1 - radius**2, 0, None) ** rng.choice([0.5, 1, 2])

    if shape == "dropout":
        change_mm = np.where(rng.random(dome.shape) < rng.choice([1, 1, rng.uniform(0.5, 1)]), np.nan, 0.0)
    elif shape == "bump":
        change_mm = rng.uniform(0.3, 3) * dome
    else:
        change_mm = _false_heights(rng, shape, dome, head)
    change_mm[radius >= 1] = 0
    saturation = int(rng.choice([255, 255, int(rng.integers(120, 255))]))
    return Patch.of_grid(rows, columns, change_mm, head.points, saturation)


def _false_heights(rng: Generator, shape: str, dome: Doubles, head: HeadGeometry) -> Doubles:
    size_mm = rng.uniform(1, 6)
    grain = (1, 1)
    if shape == "clumps":
        grain = (_points(rng.uniform(0.1, 1.2), head.dy_mm), _points(rng.uniform(0.1, 0.4), head.dx_mm))
    elif shape == "streaks":
        grain = (1, _points(rng.uniform(0.5, 1.2), head.dx_mm))

    def draws() -> Doubles:
        coarse = rng.random((dome.shape[0] // grain[0] + 1, dome.shape[1] // grain[1] + 1))
        return coarse.repeat(grain[0], axis=0).repeat(grain[1], axis=1)[: dome.shape[0], : dome.shape[1]]

    if shape == "scatter":
        change_mm = rng.standard_normal(dome.shape) * size_mm / 2.5 * dome ** rng.choice([0, 1])
    elif shape == "bloom":  # a blinded core in a ring of spikes
        change_mm = rng.uniform(-size_mm, size_mm, dome.shape) * (draws() < rng.uniform(0.4, 1))
        change_mm[dome > rng.uniform(0.5, 0.9)] = np.nan
    elif shape == "ripple":
        wavelength_mm = rng.uniform(0.3, 0.8)
        phase = np.arange(dome.shape[1]) * head.dx_mm / wavelength_mm + rng.random((len(dome), 1))
        change_mm = size_mm / 2 * np.sin(2 * math.pi * phase)
    elif shape == "ghost":  # the head flickers between the steel and a reflection on either side of it
        change_mm = size_mm * np.select([draws() < rng.uniform(0.2, 0.7), draws() < 0.3], [1.0, -0.6], 0.0)
    elif shape == "comet":  # wild at its head, and fading into missing points
        fading = np.linspace(1, 0, len(dome))[:, None]
        change_mm = rng.uniform(-size_mm, size_mm, dome.shape) * fading * (draws() < fading + 0.2)
        change_mm[draws() < 0.5 * (1 - fading)] = np.nan
    else:
        spiking = draws() < log_uniform(rng, 0.05, 0.9)
        sign = np.where(draws() < rng.choice([0.5, rng.uniform(0.2, 0.95)]), 1, -1)
        lowest = rng.choice([0.0, 0.3])
        change_mm = spiking * sign * size_mm * (lowest + (1 - lowest) * draws())

    # A false hollow with few spikes in it is a pit to any observer, so hollows come with plenty.
    bulge_mm = dome * rng.choice([0.0, rng.uniform(0.3, 2.5), rng.uniform(-1.5, 0)])
    if bulge_mm.max() > 0 or np.mean((change_mm + bulge_mm)[dome >= 0.3 * dome.max()] > 1) > 0.08:
        change_mm += bulge_mm
    change_mm += rng.standard_normal(dome.shape) * rng.choice([0.0, rng.uniform(0.05, 0.3)])
    change_mm[draws() < rng.choice([0.0, rng.uniform(0, 0.3), rng.uniform(0, 0.6)])] = np.nan
    return np.asarray(change_mm)


def lone_spikes(rng: Generator, count: int, profiles: int, head: HeadGeometry) -> Patch:
    """Single false points, and specks of up to 0.4 mm, up and down."""
    tall = np.where(rng.random(count) < 0.3, _points(0.4, head.dy_mm), 1)
    wide = np.where(rng.random(count) < 0.3, rng.integers(1, _points(0.35, head.dx_mm) + 1, count), 1)
    speck = np.repeat(np.arange(count), tall * wide)
    place = np.arange(len(speck)) - np.repeat(np.cumsum(tall * wide) - tall * wide, tall * wide)
    rows = rng.integers(0, profiles, count)[speck] + place // wide[speck]
    columns = rng.integers(0, head.points - wide + 1)[speck] + place % wide[speck]
    change_mm = (rng.uniform(0.4, 4, count) * rng.choice([-1, 1], count))[speck] * rng.uniform(
        0.6, 1, len(speck)
    )
    order = np.argsort(rows, kind="stable")
    return Patch(rows[order], columns[order], change_mm[order].astype(np.float32))


def _points(size_mm: float, pitch_mm: float) -> int:
    return max(1, round(size_mm / pitch_mm))
