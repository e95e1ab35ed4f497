"""The steps from specimens to a model. `train` feeds them simulated steel, and `teach` a plant's own."""

from collections.abc import Callable, Sequence

import numpy as np

from billetscan.arrays import Floats
from billetscan.errors import InputError
from billetscan.inspection.model import Model, Pipeline
from billetscan.inspection.network import Inputs
from billetscan.inspection.settings import Recipe
from billetscan_tools.parallel import each
from billetscan_tools.specimen import Specimen
from billetscan_tools.training.harvest import Regions, harvest_regions
from billetscan_tools.training.pair import Sizes, fit_apart, fit_together
from billetscan_tools.training.segment_harvest import harvest_windows

Source = Callable[[int], Specimen]

_MOST_WINDOWS = 12_000  # of each class: a few hundred parameters gain nothing from more
_FEWEST_WINDOWS = 100


def fit_detector(
    source: Source, seeds: Sequence[int], pipeline: Pipeline, sizes: Sizes, recipe: Recipe
) -> Model:
    """A model of the two CHMMs alone, in which the greater likelihood decides."""
    quota = -(-_MOST_WINDOWS // len(seeds))

    def sample(seed: int) -> list[Floats]:
        rng = np.random.default_rng(seed)
        classes = harvest_windows(source(seed), pipeline, recipe, sizes.chains)
        return [own.features[rng.permutation(len(own.features))[:quota]] for own in classes]

    flawed, intact = map(np.concatenate, zip(*each(sample, seeds, "gathering windows"), strict=True))
    if min(len(flawed), len(intact)) < _FEWEST_WINDOWS:
        raise InputError(
            f"too little steel to train on: {len(flawed)} windows with a flaw and {len(intact)} without, "
            f"and each needs {_FEWEST_WINDOWS}"
        )
    fit = fit_together if pipeline.agreed_depth else fit_apart
    return Model(
        pipeline,
        *fit(flawed, intact, sizes, 0),
        window_threshold=0.0,
        segment_threshold=0.0,
        second_stage=None,
    )


def gather_regions(
    source: Source, seeds: Sequence[int], model: Model, recipe: Recipe, label: str, inputs: Inputs = "traits"
) -> Regions:
    harvests = list(each(lambda seed: harvest_regions(source(seed), model, recipe, inputs), seeds, label))
    return Regions.joined(harvests)
