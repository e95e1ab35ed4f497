"""The forward algorithm as NumPy does it best: the flattened model, and a float32 matrix product a step."""

import numpy as np

from billetscan.arrays import Floats
from billetscan.inspection.chmm import Chmm
from billetscan_tools.bench.flattening import flatten

_BATCH = 256  # windows whose joint states stay in cache
_LEAST_LOG = -60.0  # keeps float32 clear of the denormals, which would slow the peer


class BlasForward:
    """Windows are the last axis throughout, so that NumPy's inner loops are long."""

    def __init__(self, model: Chmm) -> None:
        start, transitions = flatten(model)
        self._start = start.astype(np.float32)[:, None]
        self._transitions = np.ascontiguousarray(transitions.T, np.float32)
        # A log density is linear in (x^2, x, 1), so all of a chain's are one matrix product.
        precisions = 1 / model.variances
        constant = np.log(2 * np.pi * model.variances) + model.means**2 * precisions
        constant = np.log(model.weights)[..., None] - 0.5 * constant.sum(axis=-1, keepdims=True)
        terms = np.concatenate([-0.5 * precisions, model.means * precisions, constant], axis=-1)
        self._terms = terms.reshape(model.chains, -1, terms.shape[-1]).astype(np.float32)
        self._shape = model.weights.shape

    def __call__(self, windows: Floats) -> Floats:
        """Log likelihoods of `windows[window, step, chain, feature]`."""
        batches = (windows[first : first + _BATCH] for first in range(0, len(windows), _BATCH))
        return np.concatenate(
            [self.likelihoods(self.log_emissions(b.transpose(1, 2, 3, 0))) for b in batches]
        )

    def log_emissions(self, features: Floats) -> Floats:
        """[step, chain, feature, window] to [step, chain, state, window]."""
        features = np.ascontiguousarray(features)
        powers = np.concatenate([features * features, features, np.ones_like(features[:, :, :1])], axis=2)
        components = (self._terms @ powers).reshape(len(features), *self._shape, -1)
        best = components.max(axis=3)
        relative = np.maximum(components - best[:, :, :, None], _LEAST_LOG)
        result: Floats = best + np.log(np.exp(relative).sum(axis=3))
        return result

    def likelihoods(self, log_emissions: Floats) -> Floats:
        best = log_emissions.max(axis=2, keepdims=True)
        emissions = np.exp(np.maximum(log_emissions - best, _LEAST_LOG))
        result: Floats = best.sum(axis=(0, 1, 2))
        predicted = self._start
        for step, by_chain in enumerate(emissions):
            joint = by_chain[0]
            for chain in by_chain[1:]:
                joint = (joint[:, None] * chain).reshape(-1, len(result))
            joint *= predicted
            mass = joint.sum(axis=0)
            result += np.log(mass)
            if step < len(emissions) - 1:
                joint *= 1 / mass
                predicted = self._transitions @ np.maximum(joint, 1e-15, out=joint)
        return result
