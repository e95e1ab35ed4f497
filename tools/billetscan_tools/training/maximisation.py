"""The M-step: the best parameters for given counts, among those that respect the floors.

Maximising under the floors, and not clipping afterwards, is what keeps the likelihood from ever falling.
"""

import dataclasses

import numpy as np

from billetscan.arrays import Doubles
from billetscan.inspection.chmm import LARGEST_MEAN, Chmm
from billetscan.kernels.chmm import LEAST_TRANSITION
from billetscan_tools.training.expectation import Counts

_LEAST_PROBABILITY = 1e-5
_LEAST_COUNT = 1e-6  # a component with fewer segments than this stays where it is


def probability_floor(chains: int) -> float:
    """What training never saw stays possible, and likely enough for the fast forward kernel."""
    return max(_LEAST_PROBABILITY, float((10 * LEAST_TRANSITION) ** (1 / chains)))


def maximise(model: Chmm, counts: Counts, least_variances: Doubles, fixed_states: int = 0) -> Chmm:
    floor = probability_floor(model.chains)
    segments, deviations, squares = np.moveaxis(counts.moments, -1, 0)
    used = segments > _LEAST_COUNT
    segments_or_one = np.where(used, segments, 1)
    shift = np.where(used, deviations / segments_or_one, 0)
    variances = np.where(used, squares / segments_or_one - shift**2, model.variances)
    emissions = {
        "weights": floored_distributions(segments[..., 0], floor),
        "means": np.clip(model.means + shift, -LARGEST_MEAN, LARGEST_MEAN),
        "variances": np.maximum(variances, least_variances),
    }
    for name, values in emissions.items():
        values[:, :fixed_states] = getattr(model, name)[:, :fixed_states]
    return dataclasses.replace(
        model,
        start=floored_distributions(counts.start, floor),
        **{name: floored_distributions(table, floor) for name, table in counts.transitions.items()},
        **emissions,
    )


def floored_distributions(counts: Doubles, floor: float) -> Doubles:
    """Over the last axis: outcomes too rare for the floor get it, and the others share what is left."""
    counts = np.where(counts.sum(axis=-1, keepdims=True) > 0, counts, 1)
    raised = np.zeros(counts.shape, bool)
    while True:
        left = 1 - floor * raised.sum(axis=-1, keepdims=True)
        shares = counts / counts.sum(axis=-1, keepdims=True, where=~raised)
        probabilities = np.where(raised, floor, left * shares)
        if not (too_rare := probabilities < floor).any():
            return probabilities
        raised |= too_rare
