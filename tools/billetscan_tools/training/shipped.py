"""Trains a model on simulated steel, as the shipped ones are."""

import dataclasses
from dataclasses import dataclass

from billetscan.inspection.model import Model, Pipeline
from billetscan.inspection.network import Inputs, Network
from billetscan.inspection.second_stage import SecondStage
from billetscan.inspection.settings import Recipe
from billetscan_tools.training import networks
from billetscan_tools.training.boosting import fit_trees
from billetscan_tools.training.curriculum import good_steel, lesson
from billetscan_tools.training.pair import Sizes
from billetscan_tools.training.stages import fit_detector, gather_regions
from billetscan_tools.training.threshold import calibrate

_DETECTOR_LESSONS = 600
_LESSONS_PER_GOOD_BILLET = 8


@dataclass(frozen=True)
class Stages:
    """What each stage is. A network is named by its structure, as `learn_network` takes it."""

    first: str  # or `chmm`
    second: str  # or `trees` or `none`
    inputs: Inputs  # of a network as the second stage
    floating: bool
    marks_per_billet: float  # false ones, which the second stage's threshold is set for


def train_on_simulation(pipeline: Pipeline, sizes: Sizes, stages: Stages, lessons: int) -> Model:
    recipe = Recipe()
    model = _first_stage(pipeline, sizes, stages, range(min(lessons, _DETECTOR_LESSONS)), recipe)
    origin: dict[str, str | int | float] = {"data": "simulated", "lessons": lessons}
    if stages.second == "none":
        return dataclasses.replace(model, origin=origin)

    stage = _second_stage(model, stages, range(lessons), recipe)
    good = gather_regions(
        good_steel, range(lessons // _LESSONS_PER_GOOD_BILLET), model, recipe, "calibrating", stages.inputs
    )
    calibration = calibrate(stage.scores(good.others), good.length_mm, stages.marks_per_billet)
    origin |= {"good_billets": round(calibration.billets), "false_marks_per_billet": stages.marks_per_billet}
    # A network gives many regions one and the same score, and rounding down would let them all pass.
    margin = 0.001 if isinstance(stage, Network) else 0.0
    stage = stage.with_threshold(round(max(0.0, calibration.threshold) + margin, 3))
    return dataclasses.replace(model, second_stage=stage, origin=origin)


def _first_stage(pipeline: Pipeline, sizes: Sizes, stages: Stages, seeds: range, recipe: Recipe) -> Model:
    if stages.first == "chmm":
        return fit_detector(lesson, seeds, pipeline, sizes, recipe)
    cases = networks.segment_cases(lesson, seeds, pipeline, recipe)
    classifier = networks.learn_network(cases, stages.first, stages.floating)
    if stages.second != "none":
        classifier = networks.made_lenient(classifier, cases)
    return Model(pipeline, None, None, 0.0, 0.0, second_stage=None, segment_classifier=classifier)


def _second_stage(model: Model, stages: Stages, seeds: range, recipe: Recipe) -> SecondStage:
    if stages.second == "trees":
        taught = gather_regions(lesson, seeds, model, recipe, "gathering regions")
        return fit_trees(taught.flaws, taught.others)
    cases = networks.region_cases(lesson, seeds, model, recipe, stages.inputs)
    return networks.learn_network(cases, stages.second, stages.floating)
