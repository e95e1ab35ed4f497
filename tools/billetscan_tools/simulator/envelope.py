"""The conditions that one simulated billet is made and scanned under, drawn from the operating envelope."""

import dataclasses
import math
from dataclasses import dataclass

from numpy.random import Generator

from billetscan.profiles import HeadGeometry

LINE_SPEED_MM_S = 1850.0


@dataclass(frozen=True)
class Section:
    """A rounded corner between two flanks. A flat or curved face is a corner of little curvature."""

    curvature_per_mm: float  # positive bulges toward the head
    left_flank_rad: float
    right_flank_rad: float
    tilt: float
    off_centre_mm: float
    width_mm: float  # beyond this the head looks past the billet
    drift: float  # relative change of curvature and flanks along the billet


@dataclass(frozen=True)
class Shake:
    bounce_mm: float
    sway_mm: float
    roll_rad: float
    max_step_mm: float  # from one profile to the next


@dataclass(frozen=True)
class Surface:
    noise_mm: float
    noise_grain_points: int  # speckle makes neighbouring points err together
    height_step_mm: float  # the head's resolution
    waviness_mm: float
    scale_mm: float
    scale_share: float
    scale_grain_mm: tuple[float, float]  # along, across
    missing_share: float
    spikes_per_m: float
    glare_per_m: float
    scuffs_per_m: float  # marks too shallow to be flaws


@dataclass(frozen=True)
class Conditions:
    section: Section
    shake: Shake
    surface: Surface


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_head(rng: Generator, is_coarse: bool = False) -> HeadGeometry:
    """Unless it `is_coarse`, it resolves the minimum flaw: 3 points across it and 2 profiles along."""
    dx_mm = rng.uniform(0.166, 0.32) if is_coarse else log_uniform(rng, 0.05, 0.166)
    points = round(log_uniform(rng, max(200, 20 / dx_mm), min(1400, 150 / dx_mm)))
    dy_mm = log_uniform(rng, 0.1, 1.0) if rng.random() < 0.4 else rng.uniform(0.4, 1.0)
    return HeadGeometry("head", points, round(dx_mm, 4), round(dy_mm, 3))


def draw_conditions(rng: Generator, head: HeadGeometry, stretch: float = 1.0) -> Conditions:
    """`stretch` above 1 widens the ranges past the envelope, so that a model sees worse than it will meet."""
    view_mm = head.points * head.dx_mm
    shake = Shake(
        bounce_mm=rng.uniform(0.2, 4 * stretch),
        sway_mm=min(rng.uniform(0.2, 4 * stretch), view_mm / 8),
        roll_rad=math.radians(rng.uniform(0.1, 1.5 * stretch)),
        max_step_mm=rng.uniform(0.1, 0.3 * stretch**2),
    )
    return Conditions(_draw_section(rng, view_mm, stretch), shake, _draw_surface(rng, stretch))


def with_roughness(conditions: Conditions, roughness: float) -> Conditions:
    """Noise, height steps, waviness and scale at this multiple of the middle of their ranges."""
    surface = dataclasses.replace(
        conditions.surface,
        noise_mm=0.05 * roughness,
        height_step_mm=0.05 * roughness,
        waviness_mm=0.025 * roughness,
        scale_mm=0.225 * roughness,
    )
    return dataclasses.replace(conditions, surface=surface)


def _draw_section(rng: Generator, view_mm: float, stretch: float) -> Section:
    is_corner = rng.random() < 0.8
    if is_corner:
        curvature = 1 / rng.uniform(8 / stretch, 25 * stretch)
    else:
        curvature = rng.choice([0.0, 1 / log_uniform(rng, 80, 2000), -1 / log_uniform(rng, 300, 2000)])
    left, right = (math.radians(45 + rng.uniform(-5, 5) * stretch**2) for _ in range(2))
    edges_in_view = view_mm > 45 and rng.random() < 0.08
    return Section(
        curvature_per_mm=float(curvature),
        left_flank_rad=left,
        right_flank_rad=right,
        tilt=0.0 if is_corner else rng.uniform(-0.15, 0.15),
        off_centre_mm=0.0 if edges_in_view else rng.uniform(-0.08, 0.08) * min(view_mm, 50),
        width_mm=min(190.0, rng.uniform(0.7, 0.8) * view_mm if edges_in_view else math.inf),
        drift=rng.uniform(0, 0.15 * stretch),
    )


def _draw_surface(rng: Generator, stretch: float) -> Surface:
    grain_across_mm = log_uniform(rng, 1.5, 15)
    return Surface(
        noise_mm=rng.uniform(0.02 / stretch**2, 0.08 * stretch),
        noise_grain_points=int(rng.choice([1, 1, 2, 3])),
        height_step_mm=float(rng.choice([0.002, 0.01, rng.uniform(0.02, 0.1), 0.1])),
        waviness_mm=rng.uniform(0, 0.05 * stretch),
        scale_mm=min(rng.uniform(0.05, 0.5), 0.4) * math.sqrt(stretch),
        scale_share=rng.uniform(0.02, 0.8),
        scale_grain_mm=(grain_across_mm * log_uniform(rng, 1, 8), grain_across_mm),
        missing_share=log_uniform(rng, 1e-4, 0.03 * stretch**4),
        spikes_per_m=log_uniform(rng, 1, 200 * stretch**4),
        glare_per_m=rng.uniform(1, 8 * stretch),
        scuffs_per_m=rng.uniform(0, 40 * (stretch - 1)),
    )
