"""Fits the second stage as gradient-boosted trees."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from billetscan.arrays import Doubles, Floats
from billetscan.inspection.second_stage import Trees


def fit_trees(flaws: Floats, others: Floats, seed: int = 0, trees: int = 400) -> Trees:
    """The result's threshold is 0: even odds on the training mix."""
    forest = HistGradientBoostingClassifier(
        learning_rate=0.12,
        max_iter=trees,
        max_leaf_nodes=40,
        max_depth=7,
        min_samples_leaf=25,
        l2_regularization=3.0,
        max_features=0.15,
        early_stopping=False,
        random_state=seed,
    )
    forest.fit(np.concatenate((flaws, others)), np.arange(len(flaws) + len(others)) < len(flaws))
    return export_trees(forest)


def export_trees(forest: HistGradientBoostingClassifier) -> Trees:
    # scikit-learn has no public view of these trees. It stores them depth first, as the kernel wants them.
    tables = [predictor.nodes for (predictor,) in forest._predictors]
    roots = np.cumsum([0, *map(len, tables)])[:-1]
    nodes = np.concatenate(tables)
    is_leaf = nodes["is_leaf"].astype(np.bool_)
    leaves = nodes["value"] + forest._baseline_prediction.item() / len(tables)
    return Trees(
        roots=roots,
        asks=np.where(is_leaf, -1, nodes["feature_idx"]),
        values=np.where(is_leaf, leaves.round(5), rounded_down(nodes["num_threshold"])),
        right=np.where(is_leaf, 0, nodes["right"] + np.repeat(roots, [len(table) for table in tables])),
        threshold=0.0,
    )


def rounded_down(bounds: Doubles) -> Floats:
    """Rounded down, a float32 bound sends every float32 trait the same way as the float64 one."""
    nearest = bounds.astype(np.float32)
    return np.where(nearest > bounds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
