"""Makes a model from a plant's own billets, and tests it on steel that it did not learn from."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from billetscan.arrays import Floats
from billetscan.errors import InputError
from billetscan.inspection.acceptance import remove_size_limits
from billetscan.inspection.model import Model
from billetscan.inspection.second_stage import Trees
from billetscan.inspection.settings import Recipe, Tracking
from billetscan_tools.evaluation.figures import KindFigures, Trial, by_kind
from billetscan_tools.evaluation.trials import injected_cases, run_trials
from billetscan_tools.injection import inject
from billetscan_tools.parallel import each
from billetscan_tools.plant import PlantBillet
from billetscan_tools.specimen import Specimen
from billetscan_tools.training.curriculum import lesson, lesson_flaws, lesson_length_mm
from billetscan_tools.training.harvest import Regions, harvest_regions
from billetscan_tools.training.pair import Sizes
from billetscan_tools.training.screening import screened, unlisted_flaw
from billetscan_tools.training.stages import Source, fit_detector, gather_regions
from billetscan_tools.training.threshold import Calibration, calibrate
from billetscan_tools.training.tuning import tuned

FOLDS = 3

_DETECTOR_LESSONS = 400
_LESSONS_PER_FOLD = 250
_TEST_FLAWS_PER_FOLD = 100  # of each kind
_TEST_SEED, _GLARE_SEED = 1 << 32, 1 << 33
_WORST_GLARE, _FAINTEST_IN = 30, 30  # so many regions of glare, and one flaw in so many
_SMALL_LIFT = 1.0  # in log odds
_LEAST_FOUND = 0.8


@dataclass(frozen=True)
class Taught:
    model: Model
    calibration: Calibration
    held_out: dict[str, KindFigures]  # flaws injected into steel that the second stage had not seen


def teach(
    billets: Sequence[PlantBillet],
    base: Model,
    recipe: Recipe,
    tracking: Tracking,
    marks_per_billet: float,
    announce: Callable[[str], None],
) -> Taught:
    if not (base.flaw and isinstance(base.second_stage, Trees)):
        raise InputError(f"{recipe.model}: teaching starts from a model of CHMMs whose second stage is trees")
    announce("Looking for flaws that the billets already have")
    specimens = screened(billets, base, recipe, tracking)
    # Whole billets are held out where there are enough; else stretches of them.
    pieces = [
        (piece, billet.is_labelled)
        for billet, specimen in zip(billets, specimens, strict=True)
        for piece in (specimen.parts(specimen.length_mm / FOLDS + 1) if len(billets) < FOLDS else [specimen])
    ]
    folds = [[piece for piece, _ in pieces[fold::FOLDS]] for fold in range(FOLDS)]

    announce("Learning the normal surface")
    sizes = Sizes(base.flaw.chains, base.flaw.states, base.flaw.mixtures)
    detector = fit_detector(
        _lessons(specimens, recipe), range(_DETECTOR_LESSONS), base.pipeline, sizes, recipe
    )

    announce("Learning flaws that are injected into it")
    plain = list(
        each(lambda at: harvest_regions(pieces[at][0], detector, recipe), range(len(pieces)), "gathering")
    )
    injected = [
        gather_regions(_lessons(fold, recipe), range(_LESSONS_PER_FOLD), detector, recipe, "injecting")
        for fold in folds
    ]

    # Or the new trees, which see many flaws and little glare, would lift glare along with the flaws.
    seeds = range(_GLARE_SEED, _GLARE_SEED + FOLDS * _LESSONS_PER_FOLD)
    glare = [
        gather_regions(lesson, seeds[fold::FOLDS], detector, recipe, "glare").others for fold in range(FOLDS)
    ]

    def stage_without(held_out: int | None, base: Trees = base.second_stage) -> Trees:
        flaws = [regions.flaws for fold, regions in enumerate(injected) if fold != held_out]
        others = [regions.others for at, regions in enumerate(plain) if at % FOLDS != held_out]
        others += [regions for fold, regions in enumerate(glare) if fold != held_out]
        return tuned(base, np.concatenate(flaws), np.concatenate(others))

    announce("Setting the threshold on steel that was held out")
    stages = [stage_without(fold) for fold in range(FOLDS)]
    calibration = _calibrate(stages, plain, [is_labelled for _, is_labelled in pieces], marks_per_billet)
    # Tuning lifts flaws more than glare. A small gain goes to fewer false marks, and half of any more.
    glare_lift = _lift(base.second_stage, stages, glare, slice(-_WORST_GLARE, None))
    flaws = [regions.flaws for regions in injected]
    flaw_lift = _lift(base.second_stage, stages, flaws, slice(1 + sum(map(len, flaws)) // _FAINTEST_IN))
    least = base.second_stage.threshold + max(0.0, glare_lift, min(flaw_lift, (flaw_lift + _SMALL_LIFT) / 2))
    threshold = round(max(calibration.threshold, least), 3)

    def model_of(stage: Trees) -> Model:
        return dataclasses.replace(detector, second_stage=stage.with_threshold(threshold))

    announce("Testing on steel that was held out")
    trials: list[Trial] = []
    # Injected flaws have the recipe's depth, and any length.
    any_length = replace(remove_size_limits(recipe), min_depth_mm=recipe.min_depth_mm)
    for number, (fold, stage) in enumerate(zip(folds, stages, strict=True)):
        cases = injected_cases(fold, _TEST_FLAWS_PER_FOLD, _TEST_SEED + number, recipe)
        trials += run_trials(cases, {"": model_of(stage)}, any_length, tracking)[""]
    held_out = by_kind(trials)
    if not (found := held_out["all"].found) or found.share < _LEAST_FOUND:
        cause = unlisted_flaw(billets, base, recipe, tracking) or "it is too rough or too noisy for that"
        raise InputError(
            f"at {marks_per_billet:g} false marks a billet, a model would find only "
            f"{found.share if found else 0:.0%} "
            f"of flaws from {recipe.min_depth_mm:g} mm deep on this steel; {cause}"
        )
    origin: dict[str, str | int | float] = {
        "data": "a plant's scans, with simulated flaws",
        "base": recipe.model,
        "good_billets": round(calibration.billets, 1),
        "false_marks_per_billet": marks_per_billet,
        "min_depth_mm": recipe.min_depth_mm,
    }
    return Taught(dataclasses.replace(model_of(stage_without(None)), origin=origin), calibration, held_out)


def _lessons(specimens: Sequence[Specimen], recipe: Recipe) -> Source:
    parts = [part for specimen in specimens for part in specimen.parts(lesson_length_mm(specimen.head))]

    def injected(seed: int) -> Specimen:
        rng = np.random.default_rng(seed)
        part = parts[rng.integers(len(parts))]
        count, mix = lesson_flaws(rng, part.length_mm)
        return inject(
            rng, part, count, dataclasses.replace(mix, depth_gain=mix.depth_gain / recipe.depth_gain)
        )

    return injected


def _lift(base: Trees, stages: list[Trees], folds: list[Floats], ranks: slice) -> float:
    """How much higher these ranks score after tuning, each fold by the stage that held it out."""
    before = np.concatenate([base.scores(regions) for regions in folds])
    after = np.concatenate([stage.scores(regions) for stage, regions in zip(stages, folds, strict=True)])
    return float(np.sort(after)[ranks].mean() - np.sort(before)[ranks].mean())


def _calibrate(
    stages: list[Trees], plain: list[Regions], is_labelled: list[bool], marks_per_billet: float
) -> Calibration:
    scores = []
    for at, regions in enumerate(plain):
        stage = stages[at % FOLDS]
        own = stage.scores(regions.others)
        # What still looks like a flaw on an unlabelled billet is taken for one, or one real flaw
        # would lift the threshold above all of its kind.
        scores.append(own if is_labelled[at] else own[own <= stage.threshold])
    return calibrate(np.concatenate(scores), sum(regions.length_mm for regions in plain), marks_per_billet)
