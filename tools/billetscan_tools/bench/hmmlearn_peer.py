"""The flattened coupled HMM, for hmmlearn to check and to race."""

import numpy as np
from hmmlearn.base import BaseHMM

from billetscan.arrays import Doubles, Floats
from billetscan.inspection.chmm import Chmm
from billetscan_tools.bench.flattening import flatten, joint_states


def as_sequences(windows: Floats) -> tuple[Doubles, list[int]]:
    """hmmlearn's `X, lengths`."""
    count, steps = windows.shape[:2]
    return windows.reshape(count * steps, -1).astype(np.float64), [steps] * count


class FlatHmm(BaseHMM):  # type: ignore[misc]
    """Exactly the coupled model. `fit` makes one EM iteration, over start and transitions alone.

    Emissions are found for each chain and then added, which is far cheaper than hmmlearn's own mixtures would
    be: they would need M^C components in each joint state.
    """

    def __init__(self, model: Chmm, implementation: str = "scaling") -> None:
        super().__init__(
            model.states**model.chains, n_iter=1, params="st", init_params="", implementation=implementation
        )
        self.model = model
        self.startprob_, self.transmat_ = flatten(model)

    def _compute_log_likelihood(self, X: Doubles) -> Doubles:
        model = self.model
        segments = X.reshape(len(X), model.chains, 1, 1, model.features)
        terms = (segments - model.means) ** 2 / model.variances + np.log(2 * np.pi * model.variances)
        emissions = np.logaddexp.reduce(np.log(model.weights) - 0.5 * terms.sum(axis=-1), axis=-1)
        joint: Doubles = emissions[:, np.arange(model.chains), joint_states(model)].sum(axis=-1)
        return joint

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        return {"s": 0, "t": 0}  # only feeds a warning about too little data
