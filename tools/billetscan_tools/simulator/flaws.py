"""Flaws of every kind and many shapes, and how they are cut into a surface."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Doubles, Flags
from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator.envelope import log_uniform
from billetscan_tools.simulator.motion import wander
from billetscan_tools.simulator.patch import Indices, Patch, footprint

# `minimum` is the smallest crack that must be found; `hidden` is a crack whose floor the head cannot see.
KINDS = ("minimum", "crack", "pit", "transverse", "seam", "hidden")
GOUGE = "gouge"  # wider and deeper than the envelope's flaws
NOTCH = "notch"  # machined, as on a reference bar: straight, and as deep at its ends as between
SLANT = "slant"  # a crack that runs neither along nor across

# Depth from wall (-1) to wall (1), as a share of the full depth.
CROSS_SECTIONS: dict[str, Callable[[Doubles], Doubles]] = {
    "box": lambda t: np.ones_like(t),
    "round": lambda t: np.sqrt(1 - t * t),
    "bowl": lambda t: 1 - t * t,
    "vee": lambda t: 1 - np.abs(t),
    "bell": lambda t: np.exp(-2.5 * t * t),
    "trough": lambda t: np.minimum(1, 2 * (1 - np.abs(t))),
    "lap": lambda t: np.minimum(1, 0.7 * (1 + t)),
    "ledge": lambda t: np.where(t < 0.3, 1.0, 0.45),
    "twin": lambda t: (1 - t**8) * (1 - 0.35 * np.exp(-12 * t * t)),
    "terraces": lambda t: np.ceil(3 * (1 - t * t)) / 3,
    "keel": lambda t: np.where(np.abs(t) < 0.45, 1.0, 0.5 * (1 - t * t)),
    "hook": lambda t: np.sin(np.pi * ((1 + t) / 2) ** 2).clip(0) ** 0.7,
}
TRAINING_SHAPES = ("box", "round", "bowl", "vee", "bell", "trough", "lap", "ledge", "twin")
HELD_OUT_SHAPES = ("terraces", "keel", "hook")  # for evaluation only: never train or tune on them


@dataclass(frozen=True)
class TrueFlaw:
    kind: str
    shape: str
    start_mm: float
    end_mm: float
    across_mm: float
    width_mm: float
    depth_mm: float
    floor_visible: bool = True
    sampled_mm: float | None = None  # the depth that the head's points reach: they may straddle a sharp floor

    @property
    def is_long(self) -> bool:
        return self.end_mm - self.start_mm > 100

    @property
    def wander_mm(self) -> float:
        """How far from `across_mm` it may lie in places, as the billet sways."""
        return 5.0 if self.is_long else 0.0


def draw_size(rng: Generator, kind: str, head: HeadGeometry, room_mm: float) -> tuple[float, float, float]:
    """Length, width and depth of a flaw of the envelope that this head resolves and that fits the room."""
    narrowest_mm = max(0.5, 3 * head.dx_mm)
    depth_mm = 1.0 if rng.random() < 0.3 else log_uniform(rng, 1, 4)
    match kind:
        case "minimum":
            size = 3.0, narrowest_mm, 1.0
        case "crack" | "hidden":
            size = log_uniform(rng, 3, 60), narrowest_mm * log_uniform(rng, 1, 3), depth_mm
        case "notch":
            size = log_uniform(rng, 3, 30), narrowest_mm * log_uniform(rng, 1, 5), depth_mm
        case "slant":
            size = log_uniform(rng, 3, 35), narrowest_mm * log_uniform(rng, 1, 3), depth_mm
        case "pit":
            width_mm = rng.uniform(2.5, 8)
            size = width_mm * rng.uniform(1.2, 1.7), width_mm, depth_mm
        case "transverse":
            across_mm = log_uniform(rng, 4, min(45.0, 0.9 * head.points * head.dx_mm))
            size = max(log_uniform(rng, 1.5, 3.5), 2 * head.dy_mm), across_mm, depth_mm
        case "seam":
            size = log_uniform(rng, 300, 3000), narrowest_mm * log_uniform(rng, 1, 4), depth_mm
        case "gouge":
            widest_mm = min(12.0, head.points * head.dx_mm / 4)
            size = log_uniform(rng, 10, 400), rng.uniform(2, widest_mm), log_uniform(rng, 1, 15)
        case _:
            raise ValueError(f"no flaw is of kind {kind!r}")
    return min(size[0], room_mm), size[1], size[2]


def carve(
    rng: Generator,
    flaw: TrueFlaw,
    head: HeadGeometry,
    sway_mm: Doubles,
    slope: Callable[[Indices, Indices], Doubles],
) -> tuple[TrueFlaw, Patch]:
    """`sway_mm` moves the billet sideways at each profile. `slope(rows, columns)` is the intact surface's."""
    rows = np.arange(
        math.ceil(flaw.start_mm / head.dy_mm), min(len(sway_mm), math.ceil(flaw.end_mm / head.dy_mm))
    )
    length_mm = flaw.end_mm - flaw.start_mm
    along_mm = rows * head.dy_mm - (flaw.start_mm + flaw.end_mm) / 2
    centre_mm = flaw.across_mm + sway_mm[rows] - sway_mm[rows].mean()
    width_mm = flaw.width_mm  # as a profile cuts it
    if flaw.kind == SLANT:
        skew = log_uniform(rng, 0.4, min(6.0, 40 / length_mm))
        centre_mm += rng.choice([-skew, skew]) * along_mm
        width_mm = max(width_mm * math.hypot(1, skew), 1.5 * skew * head.dy_mm)
    elif flaw.kind not in ("pit", "transverse", NOTCH):
        centre_mm += _meander_mm(rng, along_mm, length_mm)
    columns, across_mm = footprint(centre_mm, width_mm / 2, head.dx_mm)
    along, across = np.broadcast_arrays(2 * along_mm[:, None] / length_mm, 2 * across_mm / width_mm)

    if flaw.kind == "pit":
        power = rng.choice([2, 2, 4])
        radius = (np.abs(along) ** power + np.abs(across) ** power) ** (1 / power)
        share = _wall_to_wall(flaw.shape, radius * np.sign(across + 1e-9))
    elif flaw.kind == "transverse":
        share = _wall_to_wall(flaw.shape, along) * _end_to_end(rng, across, flaw.width_mm)
    elif flaw.kind == NOTCH:
        share = _wall_to_wall("box", across)
    else:
        share = _wall_to_wall(flaw.shape, across) * _end_to_end(rng, along, length_mm)
    if length_mm > 15 and flaw.kind != NOTCH:
        share *= 1 - rng.uniform(0, 0.2) * (1 + wander(rng, along_mm, 5, length_mm))[:, None]
        share /= share.max()

    torn = 1 + rng.choice([0.0, 0.02, 0.06]) / flaw.depth_mm**0.5 * rng.standard_normal(share.shape)
    change_mm = -flaw.depth_mm * share * torn * np.hypot(1, slope(rows, columns))
    if not flaw.floor_visible:
        change_mm[_shadow(rng, flaw, share, across)] = np.nan
    patch = Patch.of_grid(rows, columns, change_mm, head.points, 255 if rng.random() < 0.03 else 40)
    return replace(flaw, sampled_mm=flaw.depth_mm * float(share.max(initial=0))), patch


def _meander_mm(rng: Generator, along_mm: Doubles, length_mm: float) -> Doubles:
    steepest = rng.choice([0.0, 0.12, 0.12, 0.8 if length_mm > 6 else 0.2])
    skew = rng.uniform(-1, 1) * min(steepest, 4.5 / length_mm)
    return skew * along_mm + rng.uniform(0, min(0.8, length_mm / 50)) * wander(rng, along_mm, 20, 400)


def _wall_to_wall(shape: str, position: Doubles) -> Doubles:
    return np.where(np.abs(position) <= 1, CROSS_SECTIONS[shape](np.clip(position, -1, 1)), 0.0)


def _end_to_end(rng: Generator, position: Doubles, length_mm: float) -> Doubles:
    """A flaw starts abruptly, or deepens over up to 30 mm."""
    taper = min(1.0, rng.choice([1e-6, rng.uniform(0.1, 0.5), 1.0]), 60 / length_mm)
    inward = np.clip((1 - np.abs(position)) / taper, 0, 1)
    return np.asarray((inward * (2 - inward)) ** rng.choice([0.25, 0.5, 0.5, 0.75]))


def _shadow(rng: Generator, flaw: TrueFlaw, share: Doubles, across: Doubles) -> Flags:
    """Only a slit is narrow enough to swallow the laser line from rim to rim."""
    is_slit = flaw.width_mm <= 1.3 or (flaw.kind == "transverse" and flaw.width_mm > 8)
    seen_to = rng.choice([0.0, rng.uniform(0.1, 0.7)]) if is_slit else rng.uniform(0.5, 0.8)
    shadow = (share > seen_to) & (rng.random(share.shape) < rng.choice([1.0, 1.0, rng.uniform(0.6, 1)]))
    if rng.random() < 0.15 or (not is_slit and flaw.shape == "box"):
        shadow &= across * rng.choice([-1, 1]) > -0.4
    return np.asarray(shadow)
