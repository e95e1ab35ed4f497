"""Where on a billet the flaws go, and what size each is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator.envelope import log_uniform
from billetscan_tools.simulator.flaws import KINDS, TRAINING_SHAPES, TrueFlaw, draw_size

_CLEARANCE_MM = 20.0  # at each end of a flaw's slot, so that a mark belongs to one flaw only


@dataclass(frozen=True)
class FlawMix:
    kinds: Sequence[str] = KINDS
    shapes: Sequence[str] = TRAINING_SHAPES
    depth_mm: tuple[float, float] | None = None  # replaces the envelope's depths
    depth_gain: float = 1.0
    seams_run_through: bool = False
    in_clusters: bool = False  # small flaws have up to three like them close by
    at_edges: bool = False  # short flaws, and half of the glare, lie where the steel in view ends
    hidden_share: float = 0.1  # of the kinds other than `minimum` and `hidden`, how many hide their floor


ENVELOPE_MIX = FlawMix()


def place_flaws(
    rng: Generator,
    count: int,
    mix: FlawMix,
    head: HeadGeometry,
    length_mm: float,
    across_mm: tuple[float, float],
) -> list[TrueFlaw]:
    """One flaw in each of `count` equal slots, wholly between the two bounds of `across_mm`."""
    flaws = []
    for slot in range(count):
        slot_mm = length_mm / count
        room_mm = max(slot_mm - 2 * _CLEARANCE_MM, slot_mm / 2)
        kind = str(rng.choice([kind for kind in mix.kinds if kind != "seam" or room_mm >= 300] or ["crack"]))
        flaw_mm, width_mm, depth_mm = draw_size(rng, kind, head, room_mm)
        width_mm = min(width_mm, across_mm[1] - across_mm[0])
        start_mm = (slot + 0.5) * slot_mm - room_mm / 2 + rng.uniform(0, room_mm - flaw_mm)
        if kind == "seam" and mix.seams_run_through:
            start_mm, flaw_mm = 0.0, length_mm
        flaws.append(
            TrueFlaw(
                kind=kind,
                shape=str(rng.choice(mix.shapes)),
                start_mm=start_mm,
                end_mm=start_mm + flaw_mm,
                across_mm=across_mm[0]
                + width_mm / 2
                + rng.random() * (across_mm[1] - across_mm[0] - width_mm),
                width_mm=width_mm,
                depth_mm=mix.depth_gain * (log_uniform(rng, *mix.depth_mm) if mix.depth_mm else depth_mm),
                floor_visible=kind == "minimum" or (kind != "hidden" and rng.random() >= mix.hidden_share),
            )
        )
    if mix.in_clusters:
        flaws += [twin for flaw in flaws for twin in _twins(rng, flaw)]
    return flaws


def _twins(rng: Generator, flaw: TrueFlaw) -> list[TrueFlaw]:
    length_mm, twins = flaw.end_mm - flaw.start_mm, []
    sides = rng.permutation([(-1, 0), (1, 0), (0, -1), (0, 1)])[: rng.integers(1, 4)]
    for along, across in sides if length_mm < _CLEARANCE_MM / 2 else ():
        ahead_mm = along * (length_mm + rng.uniform(1.5, 8)) + rng.uniform(-1, 1)
        aside_mm = across * (flaw.width_mm + rng.uniform(1, 7)) + rng.uniform(-0.5, 0.5)
        start_mm, end_mm = flaw.start_mm + ahead_mm, flaw.end_mm + ahead_mm
        twins.append(replace(flaw, start_mm=start_mm, end_mm=end_mm, across_mm=flaw.across_mm + aside_mm))
    return twins
