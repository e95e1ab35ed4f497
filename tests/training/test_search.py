import graphlib
import itertools

import numpy as np
import pytest

from billetscan_tools.training.network import FOLDS, Cases, fit_network, naive
from billetscan_tools.training.scoring import CrossValidation
from billetscan_tools.training.search import NAIVE, SELECTIVE_NAIVE, TREE_AUGMENTED, UNRESTRICTED, search


def in_every_fold(rows):
    """Each row is a class, the attributes and a count. With the same in every fold, no score is luck."""
    table = np.tile(np.repeat(np.array(rows)[:, :-1], np.array(rows)[:, -1], axis=0), (FOLDS, 1))
    folds = np.arange(FOLDS).repeat(len(table) // FOLDS)
    return Cases(table[:, 1:].astype(np.float32), table[:, 0], folds)


def continuous(seed, count=450, attributes=8):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, count)
    values = rng.normal(size=(count, attributes)) + rng.normal(size=(3, attributes))[labels]
    values[:, 1:] += values[:, :-1]
    return Cases(values.astype(np.float32), labels, np.arange(count) % FOLDS)


def errors_of(cases, structure):
    errors = 0
    for fold in range(FOLDS):
        network, held = (
            fit_network(cases.where(cases.folds != fold), structure),
            cases.where(cases.folds == fold),
        )
        errors += (network.log_joint(held.values).argmax(axis=1) != held.labels).sum()
    return errors


@pytest.mark.parametrize("family", [NAIVE, SELECTIVE_NAIVE, TREE_AUGMENTED, UNRESTRICTED])
@pytest.mark.parametrize("seed", range(3))
def test_the_score_is_that_of_networks_cut_and_fitted_inside_each_fold(seed, family):
    cases = continuous(seed)
    learned = search(cases, family, floating=True)
    assert learned.errors == errors_of(cases, learned.structure)
    graphlib.TopologicalSorter(dict(enumerate(learned.structure))).prepare()


def test_each_family_keeps_to_its_structures():
    cases = continuous(0)
    plain, selective, tree = (
        search(cases, family, floating=True).structure for family in (NAIVE, SELECTIVE_NAIVE, TREE_AUGMENTED)
    )
    assert plain == naive(8)
    assert set(selective) == {(), (0,)}
    assert {(parents[0], len(parents)) for parents in tree[1:]} == {(0, 1), (0, 2)}


def test_a_trial_stops_at_its_limit_and_changes_nothing():
    cases = continuous(0)
    scores = CrossValidation(cases, naive(8))
    whole = errors_of(cases, (*naive(7), (0, 1)))
    assert [scores.errors_with(8, (0, 1), limit) for limit in (3, whole, 999)] == [3, whole, whole]
    assert scores.errors_with(8, (0,), 999) == scores.errors == errors_of(cases, naive(8))


def planted(structure, chances):
    """Cases in the very proportions that a network gives. `chances` are of 1, by node and parents' values."""
    rows = []
    for values in itertools.product((0, 1), repeat=len(structure)):
        ones = [
            np.array(own)[tuple(values[at] for at in parents)]
            for parents, own in zip(structure, chances, strict=True)
        ]
        rows.append((*values, round(4000 * np.where(values, ones, np.subtract(1, ones)).prod())))
    return in_every_fold(rows)


@pytest.mark.parametrize("floating", [False, True])
def test_search_recovers_a_planted_network_and_leaves_out_echo_and_noise(floating):
    """Node 3 says little of the class, but much of how to read node 2. Node 4 echoes 1, and 5 is noise."""
    structure = (), (0,), (0, 3), (0,), (1,), ()
    cases = planted(structure, [0.5, [0.3, 0.72], [[0.03, 0.7], [0.97, 0.45]], [0.15, 0.35], [0.1, 0.9], 0.5])
    assert search(cases, UNRESTRICTED, floating=floating).structure == (*structure[:4], (), ())


@pytest.mark.parametrize("floating", [False, True])
def test_search_recovers_a_planted_tree(floating):
    structure = (), (0,), (0, 1), (0,)
    cases = planted(structure, [0.5, [0.25, 0.7], [[0.1, 0.9], [0.9, 0.2]], [0.15, 0.8]])
    # Data cannot tell which way the arc points.
    assert search(cases, TREE_AUGMENTED, floating=floating).structure in (structure, ((), (0, 2), (0,), (0,)))


def test_floating_search_takes_back_a_step_that_hill_climbing_keeps():
    """Attribute 1 is the best alone, but 2 and 3 together do better without it."""
    first = [(0, 0, 1, 0, 50), (0, 1, 0, 1, 90), (0, 1, 1, 0, 90), (0, 1, 1, 1, 50)]
    second = [(1, 0, 0, 0, 50), (1, 0, 1, 1, 30), (1, 1, 0, 0, 70), (1, 1, 1, 0, 20)]
    cases = in_every_fold(first + second)
    climbed, floated = (search(cases, SELECTIVE_NAIVE, floating=each) for each in (False, True))
    assert (climbed.structure, climbed.arcs_taken_back) == (((), (0,), (0,), (0,)), 0)
    assert (floated.structure, floated.arcs_taken_back) == (((), (), (0,), (0,)), 1)
    assert (climbed.errors, floated.errors) == (500, 250)


def test_arcs_outside_the_markov_blanket_cost_no_evaluation():
    cases = in_every_fold([(label, label, label, label, 20) for label in (0, 1)] + [(0, 1, 1, 1, 1)])
    # The empty network, then an arc to or from the class for each attribute. After that the class has one
    # child, and each of the other two may be joined to the class either way, or be that child's parent.
    assert search(cases, UNRESTRICTED, floating=False).evaluations == 1 + 6 + 6
