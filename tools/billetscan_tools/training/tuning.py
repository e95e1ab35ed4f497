"""Adapts a second stage to a plant by adding a few trees to it.

A few billets hold too little glare to learn from afresh, so what the base knows is kept, and the new trees
correct only what it gets wrong on this steel.
"""

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

from billetscan.arrays import Floats
from billetscan.inspection.second_stage import Trees
from billetscan_tools.training.boosting import rounded_down

_ROUNDS = 40
_RATE = 0.3
_CAUTION = 5.0  # pulls toward no correction where the base is rarely in doubt
_IN_DOUBT = 1e-3
_PLAIN_SCORE = 5.0


def tuned(base: Trees, flaws: Floats, others: Floats) -> Trees:
    traits = np.concatenate((flaws, others))
    is_flaw = np.arange(len(traits)) < len(flaws)
    scores = base.scores(traits).astype(np.float64)
    # A plain flaw must hold its lead, or a correction meant for something else would use it up unopposed.
    scores[is_flaw] = np.minimum(scores[is_flaw], _PLAIN_SCORE)
    tables = [(base.roots, base.asks, base.values, base.right)]
    nodes = len(base.asks)
    for seed in range(_ROUNDS):
        belief = expit(scores)
        error, doubt = is_flaw - belief, belief * (1 - belief)
        open_cases = np.abs(error) > _IN_DOUBT
        if not open_cases.any():
            break
        tree = DecisionTreeRegressor(
            max_depth=4, min_samples_leaf=10, max_features=0.4, random_state=seed
        ).fit(traits[open_cases], error[open_cases])
        leaves, shape = tree.apply(traits), tree.tree_
        step = np.bincount(leaves, error, shape.node_count) / (
            np.bincount(leaves, doubt, shape.node_count) + _CAUTION
        )
        step = np.round(_RATE * np.clip(step, -2, 2), 5)
        scores += step[leaves]
        is_leaf = shape.feature < 0
        tables.append(
            (
                np.array([nodes], np.int32),
                np.where(is_leaf, -1, shape.feature),
                np.where(is_leaf, step, rounded_down(shape.threshold)),
                np.where(is_leaf, 0, shape.children_right + nodes),
            )
        )
        nodes += shape.node_count
    roots, asks, values, right = (np.concatenate(column) for column in zip(*tables, strict=True))
    return Trees(roots, asks, values, right, base.threshold)
