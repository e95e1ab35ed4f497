import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from billetscan.inspection.chmm import Chmm
from billetscan.inspection.inference import forward, viterbi, viterbi_scores
from billetscan_tools.bench.hmmlearn_peer import FlatHmm, as_sequences, joint_states
from tests.reference.chmm import all_paths, path_scores, random_model, random_windows

# chains, states, steps
SIZES = [(1, 1, 3), (1, 3, 5), (1, 8, 3), (2, 2, 4), (2, 3, 3), (2, 5, 2), (3, 1, 2), (3, 2, 4), (3, 3, 1)]
SIZES += [(3, 3, 3), (3, 4, 2), (4, 2, 3), (4, 3, 2), (6, 2, 2)]


@pytest.fixture
def random():
    return np.random.default_rng(1)


def check_against_every_path(model, windows):
    paths = all_paths(model, windows.shape[1])
    expected = np.array([path_scores(model, window, paths) for window in windows])
    scores, best_paths = viterbi(model, windows)
    assert_allclose(scores, expected.max(axis=1), rtol=1e-6, atol=1e-5)
    assert_array_equal(best_paths, paths[expected.argmax(axis=1)])
    assert_array_equal(viterbi_scores(model, windows), scores)
    assert_allclose(forward(model, windows), logsumexp(expected, axis=1), rtol=1e-6, atol=1e-5)


def with_rare_transitions(random, model, probability):
    """Each row of each table keeps one likely outcome."""

    def sharpened(table):
        likely = np.eye(model.states)[random.integers(model.states, size=table.shape[:-1])]
        return likely * (1 - model.states * probability) + probability

    names = [field.name for field in dataclasses.fields(model) if field.name.endswith("transitions")]
    tables = {name: sharpened(getattr(model, name)) for name in names if getattr(model, name).size}
    return dataclasses.replace(model, **tables)


@pytest.mark.parametrize(("chains", "states", "steps"), SIZES)
def test_matches_brute_force_with_some_segments_absent(random, chains, states, steps):
    model = random_model(random, chains, states)
    check_against_every_path(model, random_windows(random, model, 4, steps, absent_share=0.15))


@pytest.mark.parametrize(("mixtures", "features"), [(1, 1), (5, 25)])
def test_other_mixture_sizes(random, mixtures, features):
    model = random_model(random, 2, 2, mixtures, features)
    check_against_every_path(model, random_windows(random, model, 18, 2))


def test_the_papers_size_matches_hmmlearn(random):
    model = random_model(random, 5, 3, 3, 5)
    windows = random_windows(random, model, 35, 10)
    peer, sequences = FlatHmm(model, "log"), [as_sequences(window[None]) for window in windows]
    expected_scores, expected_paths = zip(*(peer.decode(*each) for each in sequences), strict=True)
    scores, paths = viterbi(model, windows)
    assert_allclose(scores, expected_scores, rtol=1e-6)
    assert_array_equal(paths, joint_states(model)[np.array(expected_paths)])
    assert_allclose(forward(model, windows), [peer.score(*each) for each in sequences], rtol=1e-6)


def test_the_textbook_doctor():
    """Healthy or fever, seen as normal, cold, dizzy. Narrow Gaussians stand in for the three symbols."""
    model = Chmm(
        start=np.array([[0.6, 0.4]]),
        first_transitions=np.array([[0.7, 0.3], [0.4, 0.6]]),
        inner_transitions=np.empty(0),
        last_transitions=np.empty(0),
        weights=np.array([[[0.5, 0.4, 0.1], [0.1, 0.3, 0.6]]]),
        means=np.broadcast_to([[0], [10], [20]], (1, 2, 3, 1)),
        variances=np.full((1, 2, 3, 1), 1 / (2 * np.pi)),
    )
    days = np.float32([0, 10, 20]).reshape(1, 3, 1, 1)
    scores, paths = viterbi(model, days)
    assert paths.ravel().tolist() == [0, 0, 1]
    assert np.exp(scores[0]) == pytest.approx(0.01512, rel=1e-5)
    assert np.exp(forward(model, days)[0]) == pytest.approx(0.03628, rel=1e-5)


@pytest.mark.parametrize("probability", [0, 1e-30, 1e-12, 1.1e-8])  # the last: just fit for plain products
@pytest.mark.parametrize(("chains", "states", "steps"), [(1, 3, 6), (3, 2, 4), (3, 3, 3)])
def test_evidence_far_beyond_underflow_meets_impossible_transitions(
    random, probability, chains, states, steps
):
    model = with_rare_transitions(random, random_model(random, chains, states), probability)
    model = dataclasses.replace(model, variances=model.variances / 100)
    check_against_every_path(model, random_windows(random, model, 6, steps))


def test_zero_start_probabilities_and_weights(random):
    model = random_model(random, 3, 3, mixtures=3)
    weights = np.broadcast_to([0, 0, 1], model.weights.shape)
    model = dataclasses.replace(model, start=np.eye(3), weights=weights)
    check_against_every_path(model, 5 * random_windows(random, model, 4, 2))


def test_an_outlier_does_not_blur_the_rest_of_the_path(random):
    model = random_model(random, 3, 3)
    windows = random_windows(random, model, 8, 3)
    windows[:, 0, 1, 0] = 1e5
    check_against_every_path(model, windows)


@pytest.mark.parametrize("outlier", [1e12, -3e38, np.inf, -np.inf])
def test_any_outlier_gives_a_finite_score_and_spares_the_other_windows(random, outlier):
    model = random_model(random, 5, 3, 3, 5)
    model = dataclasses.replace(model, variances=np.where(model.means > 0, 1e-12, model.variances))
    windows = random_windows(random, model, 3, 10)
    spoilt = windows.copy()
    spoilt[1] = outlier
    for score in (forward, viterbi_scores):
        assert -np.inf < score(model, spoilt)[1] < -1e17
        assert_array_equal(score(model, spoilt)[::2], score(model, windows)[::2])


def test_absent_segments_are_marginalised(random):
    model = random_model(random, 5, 3)
    windows = random_windows(random, model, 4, 10)
    windows[:, 6:, :, 1] = np.nan  # one missing feature is enough
    assert_allclose(forward(model, windows), forward(model, windows[:, :6]), rtol=1e-6)
    assert_allclose(forward(model, windows[:, 6:]), 0, atol=2e-5)


def test_no_windows(random):
    model = random_model(random, 2, 2)
    scores, paths = viterbi(model, random_windows(random, model, 0, 4))
    assert (scores.shape, paths.shape) == ((0,), (0, 4, 2))


@pytest.mark.parametrize("shape", [(1, 4, 3, 2), (1, 4, 2, 1), (1, 0, 2, 2), (4, 2, 2), (4,)])
def test_windows_of_the_wrong_shape_are_refused(random, shape):
    with pytest.raises(ValueError, match="windows have shape"):
        forward(random_model(random, 2, 2), np.zeros(shape, np.float32))
