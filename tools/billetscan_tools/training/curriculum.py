"""The simulated steel that the shipped models learn from. No evaluation uses these seeds."""

import dataclasses

import numpy as np
from numpy.random import Generator

from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator import mishaps
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.envelope import draw_conditions, draw_head
from billetscan_tools.simulator.flaws import GOUGE, KINDS, NOTCH, SLANT
from billetscan_tools.simulator.placement import FlawMix
from billetscan_tools.specimen import Specimen

FIRST_TRAINING_SEED = 1 << 40  # `simulate` and `evaluate` take only smaller seeds

_POINTS = 1_000_000
_FLAW_SPACING_MM, _LONG_FLAW_SPACING_MM = 110.0, 380.0
_MISHAP_SHARE = 0.12  # of the lessons, for each
_EDGE_SHARE, _CLUSTER_SHARE, _COARSE_SHARE = 0.12, 0.06, 0.07
_KINDS = (*KINDS, "minimum", "minimum", "hidden", "hidden", "pit", "transverse", SLANT, NOTCH)


def lesson(seed: int) -> Specimen:
    """A short piece, thick with flaws and glare, often under worse conditions than the envelope's."""
    rng = np.random.default_rng((FIRST_TRAINING_SEED, seed))
    head = draw_head(rng, is_coarse=True) if rng.random() < _COARSE_SHARE else _any_head(rng)
    conditions = draw_conditions(rng, head, stretch=rng.choice([1.0, rng.uniform(1, 1.3)]))
    surface = dataclasses.replace(conditions.surface, glare_per_m=5 * conditions.surface.glare_per_m)
    length_mm = lesson_length_mm(head)
    count, mix = lesson_flaws(rng, length_mm)
    if rng.random() < _EDGE_SHARE:
        mix = dataclasses.replace(mix, kinds=(*mix.kinds, GOUGE, "crack"), at_edges=True)
    elif rng.random() < _CLUSTER_SHARE:
        mix = dataclasses.replace(mix, in_clusters=True)
    billet = draw_billet(
        FIRST_TRAINING_SEED + seed,
        head,
        length_mm,
        count,
        mix=mix,
        conditions=dataclasses.replace(conditions, surface=surface),
        reflectance=rng.random() < 0.2,
    )
    specimen = Specimen.simulated(billet)
    if rng.random() < _MISHAP_SHARE:
        mishaps.rattle(rng, specimen.height_mm)
    if rng.random() < _MISHAP_SHARE:
        mishaps.break_profiles(rng, specimen.height_mm, head)
    if rng.random() < _MISHAP_SHARE:
        mishaps.fray_edges(rng, specimen.height_mm, head)
    if rng.random() < _MISHAP_SHARE:
        mishaps.lose_profiles(rng, specimen.height_mm)
    return specimen


def lesson_length_mm(head: HeadGeometry) -> float:
    return float(np.clip(_POINTS / head.points * head.dy_mm, 400, 1500))


def lesson_flaws(rng: Generator, length_mm: float) -> tuple[int, FlawMix]:
    """Half the lessons have flaws a little shallower than they need to be found."""
    is_long = rng.random() < 0.12
    mix = FlawMix(
        ("seam", "seam", GOUGE) if is_long else _KINDS,
        depth_gain=rng.choice([1.0, rng.uniform(0.8, 1)]),
        hidden_share=0.2,
    )
    return max(1, int(length_mm / (_LONG_FLAW_SPACING_MM if is_long else _FLAW_SPACING_MM))), mix


def good_steel(seed: int) -> Specimen:
    """A flawless billet of the envelope, to set the threshold by."""
    rng = np.random.default_rng((FIRST_TRAINING_SEED, seed, 1))
    head = _any_head(rng)
    length_mm = min(10_000.0, 8 * _POINTS / head.points * head.dy_mm)
    return Specimen.simulated(draw_billet(2 * FIRST_TRAINING_SEED + seed, head, length_mm))


def _any_head(rng: Generator) -> HeadGeometry:
    return PAPERS_HEAD if rng.random() < 0.45 else draw_head(rng)
