import dataclasses
import itertools

import numpy as np
import pyagrum
import pytest
from scipy.special import softmax

from billetscan.inspection.model import load_model, save_model
from billetscan.inspection.network import Network
from billetscan.inspection.second_stage import TRAITS
from billetscan_tools.training.discretisation import cuts_for
from billetscan_tools.training.network import Cases, chow_liu, fit_network, naive

# Trait 4 is a parent of the class, and both are parents of trait 1.
ROOT, CLASS = np.array([0.3, 0.7]), np.array([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])
CHILD = np.random.default_rng(0).dirichlet(np.ones(3), (3, 2))
PARTS = {
    "asks": [-1, 4, 1],
    "cuts": [[0, 0], [0.5, 0.5], [-1, 2]],
    "levels": [3, 2, 3],
    "parents": [[1, -1], [-1, -1], [0, 1]],
    "tables": np.log(np.concatenate([CLASS.ravel(), ROOT, CHILD.ravel()])),
    "threshold": 0.0,
}


def test_the_score_is_the_log_odds_that_the_tables_give():
    for (root, root_value), (child, child_value) in itertools.product(
        enumerate((0.5, 0.6)), enumerate((-3, 2, 2.1))
    ):
        traits = np.zeros((1, len(TRAITS)), np.float32)
        traits[0, [4, 1]] = root_value, child_value
        joint = ROOT[root] * CLASS[root] * CHILD[:, root, child]
        assert Network(**PARTS).scores(traits)[0] == pytest.approx(
            np.log(joint[0] / joint[1:].sum()), abs=1e-5
        )


@pytest.mark.parametrize(
    "change",
    [
        {"parents": [[1, -1], [2, -1], [0, 1]]},
        {"asks": [-1, 4, 999]},
        {"levels": [3, 2, 4]},
        {"tables": [0.0]},
        {"cuts": 0},
        {"asks": [-1, 4, 40], "inputs": "features"},
    ],
)
def test_a_network_that_does_not_add_up_is_refused(change):
    with pytest.raises(ValueError, match=r"cycle|must"):
        Network(**PARTS | change)


def test_cuts_fall_between_the_classes_and_nowhere_in_noise():
    values = np.arange(300, dtype=np.float32)
    assert cuts_for(values, np.repeat([0, 1, 0], 100)) == [99.5, 199.5]
    assert cuts_for(values, np.random.default_rng(0).integers(0, 2, 300)) == []
    assert cuts_for(np.zeros(300, np.float32), np.repeat([0, 1, 0], 100)) == []


def test_a_copied_trait_is_not_counted_twice_and_the_model_file_keeps_it(tmp_path):
    rng = np.random.default_rng(0)
    flaws, others = np.zeros((2, 5000, len(TRAITS)), np.float32)
    flaws[:, 2] = flaws[:, 5] = rng.random(5000) < 0.8
    others[:, 2] = others[:, 5] = rng.random(5000) < 0.2
    cases = Cases(np.concatenate((flaws, others)), np.repeat([0, 1], 5000), np.zeros(10_000), "traits")
    model = dataclasses.replace(load_model("default"), second_stage=fit_network(cases, chow_liu(cases)))
    save_model(model, tmp_path / "model")

    scores = load_model(str(tmp_path / "model")).second_stage.scores(flaws)

    np.testing.assert_allclose(scores, np.where(flaws[:, 2], 1, -1) * np.log(4), atol=0.1)


def drawn_cases(count=3000):
    """Five attributes of three values, which depend on the class and on each other."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, count)
    columns = [labels]
    for _ in range(5):
        copied = np.where(rng.random(count) < 0.5, labels, columns[-1])
        columns.append(np.where(rng.random(count) < 0.45, copied, rng.integers(0, 3, count)))
    return Cases(np.column_stack(columns[1:]).astype(np.float32), labels, np.zeros(count))


@pytest.mark.parametrize(
    "structure",
    [
        naive(5),
        ((), (0,), (), (0,), (), ()),
        ((), (0,), (0, 1), (0, 2), (0, 2), (0, 4)),
        ((1, 2), (), (1,), (0, 2, 4), (), (3,)),
    ],
    ids=["naive", "selective", "tree-augmented", "unrestricted"],
)
def test_posteriors_are_those_of_the_network_that_pyagrum_fits(structure, tmp_path):
    cases = drawn_cases()
    network = fit_network(cases, structure)
    peer = pyagrum.BayesNet()
    for node in range(len(structure)):
        peer.add(pyagrum.RangeVariable(f"n{node}", "", 0, 2))
    for node, parents in enumerate(structure):
        for parent in parents:
            peer.addArc(parent, node)
    table = np.column_stack((cases.labels, cases.values))
    np.savetxt(tmp_path / "cases.csv", table, "%d", ",", header="n0,n1,n2,n3,n4,n5", comments="")
    peer = pyagrum.BNLearner(str(tmp_path / "cases.csv"), peer).learnParameters(peer.dag())
    inference = pyagrum.LazyPropagation(peer)

    posteriors = softmax(network.log_joint(cases.values[:60]), axis=1)

    for values, posterior in zip(cases.values, posteriors, strict=False):
        inference.setEvidence({f"n{node}": int(value) for node, value in enumerate(values, 1)})
        np.testing.assert_allclose(posterior, inference.posterior("n0").tolist(), atol=1e-4)


def test_a_network_asks_only_for_its_markov_blanket_and_counts_independent_probabilities():
    network = fit_network(drawn_cases(), ((1,), (), (), (0, 4), (), (3,)))
    assert network.features == [0, 2, 3]
    assert network.parameter_count == 2 * 3 + 2 + 2 * 9 + 2


def test_what_was_never_seen_has_the_papers_small_probability():
    labels = np.repeat([0, 1], 50)
    network = fit_network(Cases(np.float32(labels[:, None]), labels, labels), naive(1))
    assert network.scores(np.zeros((1, 1), np.float32))[0] == pytest.approx(-np.log(1e-5))
