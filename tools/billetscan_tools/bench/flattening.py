"""A coupled HMM as one ordinary HMM over its joint states, which is how the peers take it."""

import numpy as np

from billetscan.arrays import Doubles, Ints
from billetscan.inspection.chmm import Chmm


def joint_states(model: Chmm) -> Ints:
    """[joint state, chain]: the state of each chain."""
    return np.indices((model.states,) * model.chains, np.int32).reshape(model.chains, -1).T


def flatten(model: Chmm) -> tuple[Doubles, Doubles]:
    """The joint states' start probabilities and transition matrix."""
    states = joint_states(model)
    start, transitions = np.ones(len(states)), np.ones((len(states), len(states)))
    for chain, table in enumerate(model.transitions):
        start *= model.start[chain, states[:, chain]]
        transitions *= table[tuple(states[:, max(chain - 1, 0) : chain + 2].T)][:, states[:, chain]]
    return start, transitions
