"""A simulated billet with its ground truth. The seed fixes every point, however the stream is cut."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from billetscan.arrays import Bytes, Floats
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan_tools.simulator.envelope import Conditions, draw_conditions, log_uniform, with_roughness
from billetscan_tools.simulator.flaws import TrueFlaw, carve
from billetscan_tools.simulator.glare import TRAINING_SHAPES, glare, lone_spikes
from billetscan_tools.simulator.patch import Patch
from billetscan_tools.simulator.placement import ENVELOPE_MIX, FlawMix, place_flaws
from billetscan_tools.simulator.steel import Steel

PAPERS_HEAD = HeadGeometry("head", points=512, dx_mm=0.1, dy_mm=0.7)

_POINTS_PER_RENDER = 1 << 19
_LEAST_IN_VIEW_MM = 0.8  # of a flaw that the edge cuts
_SCUFFS = FlawMix(("crack", "pit", "transverse", "seam"), depth_mm=(0.1, 0.3), hidden_share=0)


@dataclass(frozen=True)
class SimulatedBillet:
    head: HeadGeometry
    conditions: Conditions
    flaws: tuple[TrueFlaw, ...]
    steel: Steel
    patches: tuple[Patch, ...]  # the flaws' come first, in their order
    has_reflectance: bool

    @property
    def profiles(self) -> int:
        return len(self.steel.sway_mm)

    @property
    def length_mm(self) -> float:
        return self.profiles * self.head.dy_mm

    def scan(self) -> Floats:
        return self._render(0, self.profiles)[0]

    def batches(self, rows: int) -> Iterator[ProfileBatch]:
        """Positions run from 0 at the head end."""
        rows_per_render = rows * max(1, _POINTS_PER_RENDER // (rows * self.head.points))
        for first in range(0, self.profiles, rows_per_render):
            height_mm, reflectance = self._render(first, first + rows_per_render)
            position_mm = (first + np.arange(len(height_mm), dtype=np.float64)) * self.head.dy_mm
            for at in range(0, len(height_mm), rows):
                part = slice(at, at + rows)
                shine = None if reflectance is None else reflectance[part]
                yield ProfileBatch(self.head.name, position_mm[part], height_mm[part], shine)

    def _render(self, first: int, last: int) -> tuple[Floats, Bytes | None]:
        height_mm = self.steel.profiles(slice(first, last))
        reflectance = np.full(height_mm.shape, 90, np.uint8) if self.has_reflectance else None
        for patch in self.patches:
            patch.apply(height_mm, first, reflectance)
        return height_mm, reflectance


def draw_billet(
    seed: int,
    head: HeadGeometry = PAPERS_HEAD,
    length_mm: float = 10_000,
    flaws: int | Sequence[TrueFlaw] = 0,
    *,
    mix: FlawMix = ENVELOPE_MIX,
    glare_shapes: Sequence[str] = TRAINING_SHAPES,
    conditions: Conditions | None = None,
    roughness: float | None = None,
    reflectance: bool = False,
) -> SimulatedBillet:
    """`flaws` is how many to draw from `mix`, or the flaws themselves."""
    rng = np.random.default_rng(seed)
    conditions = conditions or draw_conditions(rng, head)
    if roughness:
        conditions = with_roughness(conditions, roughness)
    profiles = max(2, round(length_mm / head.dy_mm))
    steel = Steel(rng, head, conditions, profiles)
    half_width_mm = conditions.section.width_mm / 2
    left_mm = max(conditions.shake.sway_mm, steel.centre_mm - half_width_mm)
    right_mm = min(head.points * head.dx_mm - conditions.shake.sway_mm, steel.centre_mm + half_width_mm)

    def edges_mm(along_mm: float) -> tuple[float, float]:
        """Of the steel in view, from the first column."""
        centre_mm = steel.centre_mm + steel.sway_mm[int(along_mm / head.dy_mm)]
        return max(0, centre_mm - half_width_mm), min(head.points * head.dx_mm, centre_mm + half_width_mm)

    if isinstance(flaws, int):
        placed = place_flaws(rng, flaws, mix, head, length_mm, (left_mm + 2.5, right_mm - 2.5))
        flaws = [_as_the_head_sees(flaw, steel, head) for flaw in placed]
        if mix.at_edges:
            flaws = [
                flaw if flaw.is_long else _moved_to_edge(rng, flaw, edges_mm(flaw.start_mm)) for flaw in flaws
            ]
    cuts = [carve(rng, flaw, head, steel.sway_mm, steel.slope) for flaw in flaws]
    flaws, patches = [flaw for flaw, _ in cuts], [patch for _, patch in cuts]

    surface = conditions.surface
    scuffs = rng.poisson(surface.scuffs_per_m * length_mm / 1000)
    for scuff in place_flaws(rng, scuffs, _SCUFFS, head, length_mm, (left_mm, right_mm)):
        patches.append(carve(rng, scuff, head, steel.sway_mm, steel.slope)[1])
    for _ in range(rng.poisson(surface.glare_per_m * length_mm / 1000)):
        start_mm = rng.uniform(0, (profiles - 1) * head.dy_mm)
        seen_at_mm = rng.uniform(*edges_mm(start_mm))
        if mix.at_edges and rng.random() < 0.5:
            seen_at_mm = rng.choice(edges_mm(start_mm)) + rng.uniform(-2.5, 2.5)
        across_mm = seen_at_mm - steel.sway_mm[int(start_mm / head.dy_mm)]
        if not any(_could_bury(flaw, start_mm, seen_at_mm) for flaw in flaws):
            patches.append(
                glare(rng, str(rng.choice(glare_shapes)), start_mm, across_mm, head, steel.sway_mm)
            )
    patches.append(lone_spikes(rng, rng.poisson(surface.spikes_per_m * length_mm / 1000), profiles, head))
    if length_mm > 100:
        patches += [_cut_end(rng, head, profiles, at_tail) for at_tail in (False, True)]
    return SimulatedBillet(head, conditions, tuple(flaws), steel, tuple(patches), reflectance)


def _as_the_head_sees(flaw: TrueFlaw, steel: Steel, head: HeadGeometry) -> TrueFlaw:
    sway_mm = steel.sway_mm[int(flaw.start_mm / head.dy_mm) : int(flaw.end_mm / head.dy_mm) + 1]
    return dataclasses.replace(flaw, across_mm=flaw.across_mm + float(sway_mm.mean()))


def _moved_to_edge(rng: Generator, flaw: TrueFlaw, edges_mm: tuple[float, float]) -> TrueFlaw:
    """It may be half out of view. A narrow one keeps a rim, or it would be a frayed edge."""
    spare_mm = min(flaw.width_mm / 2, flaw.width_mm - _LEAST_IN_VIEW_MM)
    is_cut = spare_mm > 0 and rng.random() < 0.6
    rim_mm = -rng.uniform(0, spare_mm) if is_cut else log_uniform(rng, 0.15, 2.5)
    inward_mm = rim_mm + flaw.width_mm / 2
    return dataclasses.replace(flaw, across_mm=rng.choice([edges_mm[0] + inward_mm, edges_mm[1] - inward_mm]))


def _could_bury(flaw: TrueFlaw, glare_start_mm: float, glare_across_mm: float) -> bool:
    """A short flaw under glare is invisible to any method, so glare may come close but not cover it."""
    return (
        flaw.end_mm - flaw.start_mm < 40
        and flaw.start_mm - 30 < glare_start_mm < flaw.end_mm
        and abs(glare_across_mm - flaw.across_mm) < 3.5
    )


def _cut_end(rng: Generator, head: HeadGeometry, profiles: int, at_tail: bool) -> Patch:
    """A slanted, ragged cut whose edge droops or has a burr."""
    across = np.linspace(-1, 1, head.points)
    edge_mm = rng.uniform(-2.5, 2.5) * across + rng.uniform(0, 0.7) * np.sin(rng.uniform(2, 12) * across)
    rows = np.arange(round(14 / head.dy_mm))
    inward_mm = rows[:, None] * head.dy_mm - (edge_mm - np.quantile(edge_mm, 0.2))
    lip = np.clip(1 - inward_mm / rng.uniform(1, 6), 0, 1) ** 2
    lip_mm = rng.uniform(-3, 1) * (1 + rng.uniform(-0.8, 0.8) * across)
    change_mm = np.where(inward_mm < 0, np.nan, lip_mm * lip)
    if at_tail:
        rows, change_mm = profiles - 1 - rows[::-1], change_mm[::-1]
    return Patch.of_grid(rows, np.arange(head.points), change_mm, head.points)
