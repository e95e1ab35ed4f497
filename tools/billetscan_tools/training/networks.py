"""The steps from specimens to a network: as the segment classifier, or as the second stage."""

from collections.abc import Sequence

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.model import Model, Pipeline
from billetscan.inspection.network import Inputs, Network
from billetscan.inspection.settings import Recipe
from billetscan_tools.parallel import each
from billetscan_tools.training import search
from billetscan_tools.training.network import FOLDS, Cases, chow_liu, fit_network
from billetscan_tools.training.segment_harvest import FLAW, harvest_segments
from billetscan_tools.training.stages import Source, gather_regions

FAMILIES = {
    "nb": search.NAIVE,
    "snb": search.SELECTIVE_NAIVE,
    "tan": search.TREE_AUGMENTED,
    "sun": search.UNRESTRICTED,
}

_MOST_SEARCHED = 20_000  # cases. The tables are then fitted to all
_FLAWED_SEGMENTS_MISSED = 0.01  # a flaw lies in four segments or more, and one is enough


def learn_network(cases: Cases, structure: str, floating: bool) -> Network:
    """`structure` is one of FAMILIES, or `chow-liu`."""
    if structure == "chow-liu":
        return fit_network(cases, chow_liu(cases))
    searched = cases.where(np.random.default_rng(0).permutation(len(cases.labels)) < _MOST_SEARCHED)
    return fit_network(cases, search.search(searched, FAMILIES[structure], floating=floating).structure)


def segment_cases(source: Source, seeds: Sequence[int], pipeline: Pipeline, recipe: Recipe) -> Cases:
    harvests = each(lambda seed: harvest_segments(source(seed), pipeline, recipe, seed), seeds, "gathering")
    return joined(list(harvests), "features")


def region_cases(source: Source, seeds: Sequence[int], model: Model, recipe: Recipe, inputs: Inputs) -> Cases:
    """Two classes: what the first stage has left is a flaw or a pseudo error."""
    folds = [
        gather_regions(source, seeds[at::FOLDS], model, recipe, "gathering", inputs) for at in range(FOLDS)
    ]
    return joined(
        [
            (np.concatenate((own.flaws, own.others)), np.repeat((0, 1), (len(own.flaws), len(own.others))))
            for own in folds
        ],
        inputs,
    )


def stacked(parts: Sequence[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    return np.concatenate([values for values, _ in parts]), np.concatenate([labels for _, labels in parts])


def joined(parts: Sequence[tuple[Floats, Ints]], inputs: Inputs, folds: int = FOLDS) -> Cases:
    """Each part's values and labels go whole into one fold, in turn."""
    values, labels = stacked(parts)
    numbers = np.repeat(np.arange(len(parts)) % folds, [len(own) for _, own in parts])
    return Cases(values, labels.astype(np.int32), numbers.astype(np.int32), inputs)


def made_lenient(classifier: Network, cases: Cases) -> Network:
    """Before a second stage, a segment classifier should let nearly every flaw through."""
    scores = classifier.scores(cases.values[cases.labels == FLAW])
    # Many segments share each score, and those at the quantile must pass too.
    least = float(np.quantile(scores, _FLAWED_SEGMENTS_MISSED, method="lower")) - 0.01
    return classifier.with_threshold(round(min(0.0, least), 3))
