import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from billetscan.inspection.inference import viterbi
from billetscan_tools.bench.hmmlearn_peer import FlatHmm, as_sequences, joint_states
from billetscan_tools.training.expectation import Counter
from billetscan_tools.training.maximisation import floored_distributions, maximise, probability_floor
from tests.reference.chmm import all_paths, path_counts, path_scores, random_model, random_windows

# chains, states, steps
SIZES = [(1, 3, 4), (2, 2, 3), (2, 3, 3), (3, 1, 2), (3, 3, 1), (3, 3, 2), (3, 2, 3), (4, 2, 3), (5, 2, 2)]


@pytest.fixture
def random():
    return np.random.default_rng(9)


def check_counts(counts, start, by_chain, moments):
    tied = {"first_transitions": by_chain[0]}
    if len(by_chain) > 1:
        tied["last_transitions"] = by_chain[-1]
    if len(by_chain) > 2:
        tied["inner_transitions"] = sum(by_chain[1:-1])
    assert counts.transitions.keys() == tied.keys()
    for name, table in tied.items():
        assert_allclose(counts.transitions[name], table, rtol=1e-4, atol=1e-6)
    assert_allclose(counts.start, start, rtol=1e-4, atol=1e-6)
    assert_allclose(counts.moments, moments, rtol=1e-4, atol=1e-4)


def check_against_every_path(model, windows):
    paths = all_paths(model, windows.shape[1])
    scores = np.array([path_scores(model, window, paths) for window in windows])
    counts, likelihood = Counter(windows).over_all_paths(model)
    assert likelihood == pytest.approx(logsumexp(scores, axis=1).mean(), rel=1e-6)
    check_counts(counts, *path_counts(model, windows, [paths] * len(windows), softmax(scores, axis=1)))


@pytest.mark.parametrize(("chains", "states", "steps"), SIZES)
def test_expected_counts_match_brute_force(random, chains, states, steps):
    model = random_model(random, chains, states)
    check_against_every_path(model, random_windows(random, model, 19, steps, absent_share=0.15))


def test_expected_counts_with_transitions_at_the_floor_and_sharp_evidence(random):
    model = random_model(random, 5, 2)
    sharp = {
        name: floored_distributions(getattr(model, name) ** 200, probability_floor(5))
        for name in ("first_transitions", "inner_transitions", "last_transitions")
    }
    model = dataclasses.replace(model, **sharp, variances=model.variances / 20)
    windows = random_windows(random, model, 8, 3)
    windows[0, 1, 2, 0] = 1e4
    check_against_every_path(model, windows)


def test_the_papers_size_matches_hmmlearns_posteriors(random):
    model = random_model(random, 5, 3, 3, 5)
    windows = random_windows(random, model, 5, 10)
    posteriors = FlatHmm(model, "log").predict_proba(*as_sequences(windows))
    in_state = np.eye(3)[joint_states(model)]
    counts, _ = Counter(windows).over_all_paths(model)
    assert_allclose(
        counts.moments[..., 0, 0].sum(-1), np.tensordot(posteriors.sum(0), in_state, 1), rtol=1e-5
    )
    assert_allclose(counts.start, np.tensordot(posteriors[::10].sum(0), in_state, 1), rtol=1e-4)


@pytest.mark.parametrize(("chains", "states", "steps"), SIZES)
def test_counts_along_the_viterbi_paths(random, chains, states, steps):
    model = random_model(random, chains, states)
    windows = random_windows(random, model, 19, steps, absent_share=0.15)
    _, paths = viterbi(model, windows)
    expected = path_counts(model, windows, paths[:, None], np.ones((19, 1)), winner_takes_all=True)
    check_counts(Counter(windows).along(model, paths), *expected)


def test_one_component_gets_the_sample_mean_and_variance_despite_an_offset(random):
    model = random_model(random, 2, 1, mixtures=1)
    model = dataclasses.replace(model, means=model.means + 1e4)
    windows = random_windows(random, model, 50, 4) + 1e4
    fitted = maximise(model, Counter(windows).over_all_paths(model)[0], np.array([0, 9]))
    assert_allclose(fitted.means[:, 0, 0], windows.mean(axis=(0, 1), dtype=float), rtol=1e-7)
    assert_allclose(fitted.variances[:, 0, 0, 0], windows[..., 0].var(axis=(0, 1), dtype=float), rtol=1e-5)
    assert (fitted.variances[..., 1] == 9).all()


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([2, 3, 5], [0.2, 0.3, 0.5]),
        ([0, 1, 2], [0.1, 0.3, 0.6]),
        ([0, 10.5, 89.5], [0.1, 0.1, 0.8]),  # raising the first pushes the second under the floor
        ([0, 0, 0], [1 / 3, 1 / 3, 1 / 3]),
    ],
)
def test_floored_distributions(counts, expected):
    assert_allclose(floored_distributions(np.array(counts, float), 0.1), expected)
