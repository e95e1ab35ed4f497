import numpy as np
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier

from billetscan.inspection.second_stage import TRAITS
from billetscan_tools.training.boosting import export_trees


def test_exported_trees_score_as_scikit_learn_does():
    random = np.random.default_rng(0)
    traits = random.normal(size=(600, len(TRAITS))).astype(np.float32)
    is_flaw = traits[:, 0] * traits[:, -1] + traits[:, 7] > 0.5
    forest = HistGradientBoostingClassifier(max_iter=12, random_state=0).fit(traits, is_flaw)
    trees = export_trees(forest)

    # The last float32 that goes left at each fork, and the first that goes right.
    forks = np.flatnonzero(trees.asks >= 0)
    on_bounds = traits[: len(forks)].copy()
    on_bounds[np.arange(len(forks)), trees.asks[forks]] = trees.values[forks]
    cases = np.r_[traits, on_bounds, np.nextafter(on_bounds, np.float32(np.inf))]
    assert_allclose(trees.scores(cases), forest.decision_function(cases), atol=1e-4)
    assert trees.scores(cases[:0]).shape == (0,)
