"""The billets that an evaluation runs: simulated, labelled, or a plant's own with injected flaws."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from billetscan.inspection.acceptance import EXACT, exceeds_limits
from billetscan.inspection.model import Model
from billetscan.inspection.scans import inspect_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.results import Verdict
from billetscan_tools.evaluation.figures import Trial
from billetscan_tools.evaluation.matching import match
from billetscan_tools.injection import inject
from billetscan_tools.parallel import each
from billetscan_tools.simulator import flaws, glare
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.envelope import draw_head
from billetscan_tools.simulator.placement import FlawMix
from billetscan_tools.specimen import Specimen
from billetscan_tools.training.threshold import BILLET_MM

_ALL_SHAPES = flaws.TRAINING_SHAPES + flaws.HELD_OUT_SHAPES
_SWEEP_DEPTH = 0.3, 1.3  # of the recipe's least
_FLAW_SPACING_MM, _SEAM_SPACING_MM = 250.0, 2500.0
# Flaws on one billet share its surface and are missed together, so the bounds need many short pieces.
_FLAWS_PER_PIECE = 3
_INJECTION_PART_MM = 2500.0
_SHORTEST_SEAM_SCAN_MM = 400.0


@dataclass(frozen=True)
class Case:
    make: Callable[[], Specimen]
    is_sweep: bool = False
    known: int | None = None  # how many of its first flaws were there before; set where others are injected


@dataclass(frozen=True)
class Simulation:
    good_billets: int
    flaws_per_kind: int
    seed: int
    any_head: bool = False
    held_out_only: bool = False
    roughness: float | None = None


def simulated_cases(plan: Simulation, recipe: Recipe) -> list[Case]:
    """Every fourth seam runs the whole length. The shapes include those that no model is trained on."""
    glare_shapes = glare.HELD_OUT_SHAPES + (() if plan.held_out_only else glare.TRAINING_SHAPES)
    wanted = [(FlawMix(), 0)] * plan.good_billets
    for mix in _mixes(flaws.HELD_OUT_SHAPES if plan.held_out_only else _ALL_SHAPES, recipe):
        left = plan.flaws_per_kind
        if mix.kinds == ("seam",) and not mix.depth_mm:
            wanted += [(dataclasses.replace(mix, seams_run_through=True), 1)] * (left // 4)
            left -= left // 4
        most = 1 if mix.kinds == ("seam",) else _FLAWS_PER_PIECE
        wanted += [(mix, min(most, left - done)) for done in range(0, left, most)]

    def make(seed: int, mix: FlawMix, count: int) -> Specimen:
        head = draw_head(np.random.default_rng(seed)) if plan.any_head else PAPERS_HEAD
        length_mm = count * _spacing_mm(mix) if count and not mix.seams_run_through else BILLET_MM
        billet = draw_billet(
            seed, head, length_mm, count, mix=mix, glare_shapes=glare_shapes, roughness=plan.roughness
        )
        return Specimen.simulated(billet)

    return [
        Case(functools.partial(make, plan.seed + number, mix, count), is_sweep=bool(mix.depth_mm))
        for number, (mix, count) in enumerate(wanted)
    ]


def plain_cases(specimens: Sequence[Specimen]) -> list[Case]:
    return [Case(functools.partial(specimens.__getitem__, number)) for number in range(len(specimens))]


def injected_cases(
    specimens: Sequence[Specimen], flaws_per_kind: int, seed: int, recipe: Recipe
) -> list[Case]:
    """About `flaws_per_kind` of each kind that fits, spread over all the steel in turn."""
    parts = [part for specimen in specimens for part in specimen.parts(_INJECTION_PART_MM)]
    rng = np.random.default_rng(seed)
    cases: list[Case] = []

    def make(part: Specimen, count: int, mix: FlawMix, number: int) -> Specimen:
        return inject(np.random.default_rng((seed, number)), part, count, mix)

    for mix in _mixes(_ALL_SHAPES, recipe):
        fitting = [
            part for part in parts if mix.kinds != ("seam",) or part.length_mm >= _SHORTEST_SEAM_SCAN_MM
        ]
        order, left = rng.permutation(len(fitting)), flaws_per_kind
        while fitting and left > 0:
            part = fitting[order[len(cases) % len(fitting)]]
            count = min(left, math.ceil(part.length_mm / _spacing_mm(mix)))
            cases.append(
                Case(
                    functools.partial(make, part, count, mix, len(cases)), bool(mix.depth_mm), len(part.flaws)
                )
            )
            left -= count
    return cases


def run_trials(
    cases: Sequence[Case], models: Mapping[str, Model], recipe: Recipe, tracking: Tracking
) -> dict[str, list[Trial]]:
    """Every model sees the very same billets."""

    def run(number: int) -> list[Trial]:
        specimen = cases[number].make()
        return [_trial(cases[number], specimen, model, recipe, tracking) for model in models.values()]

    by_case = list(each(run, range(len(cases)), "inspecting"))
    return {name: [trials[place] for trials in by_case] for place, name in enumerate(models)}


def _trial(case: Case, specimen: Specimen, model: Model, recipe: Recipe, tracking: Tracking) -> Trial:
    results = inspect_batches(specimen.head, specimen.batches(), model, recipe, tracking)
    outcomes, false_marks = match(specimen.flaws, [flaw for result in results for flaw in result.flaws])
    due = [each for each in outcomes[case.known :] if _is_due(each.truth, recipe, case.is_sweep)]
    return Trial(
        length_mm=specimen.length_mm,
        outcomes=tuple(due),
        false_marks=len(false_marks),
        judged_good=all(result.verdict is Verdict.GOOD for result in results),
        is_sweep=case.is_sweep,
        is_repeat=case.known is not None,
        has_lesser_flaws=len(due) < len(outcomes[case.known :]),
    )


def _is_due(flaw: flaws.TrueFlaw, recipe: Recipe, is_sweep: bool) -> bool:
    """What a lenient recipe lets pass on purpose is no miss.

    A flaw counts as at least `min_depth_mm` deep in a depth sweep, and if its label has no depth.
    """
    size_mm = max(flaw.end_mm - flaw.start_mm, flaw.width_mm)
    depth_mm = max(flaw.depth_mm, recipe.min_depth_mm) if is_sweep or not flaw.depth_mm else flaw.depth_mm
    return exceeds_limits(recipe, size_mm, depth_mm, flaw.floor_visible, EXACT)


def _mixes(shapes: Sequence[str], recipe: Recipe) -> list[FlawMix]:
    """One for each kind as the envelope has it, and one that sweeps its depth down to the harmless."""
    rated = [FlawMix((kind,), shapes, depth_gain=recipe.min_depth_mm) for kind in flaws.KINDS]
    swept = [dataclasses.replace(mix, depth_mm=_SWEEP_DEPTH, hidden_share=0) for mix in rated]
    return rated + [mix for mix in swept if mix.kinds != ("hidden",)]


def _spacing_mm(mix: FlawMix) -> float:
    return _SEAM_SPACING_MM if mix.kinds == ("seam",) else _FLAW_SPACING_MM
