import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

from billetscan.inspection.inference import forward
from billetscan_tools.training.chmm import fit_chmm
from tests.reference.chmm import random_model, sample


@pytest.fixture
def random():
    return np.random.default_rng(10)


def check_never_falls(history):
    assert np.diff(history).min() > -1e-6 * abs(history[0])


@pytest.mark.parametrize(("chains", "states", "count"), [(1, 3, 200), (2, 2, 100), (5, 3, 150), (5, 3, 4)])
def test_the_likelihood_never_falls(random, chains, states, count):
    windows = sample(random, random_model(random, chains, states, 3, 3), count, 10)
    windows[random.random(windows.shape[:3]) < 0.1] = np.nan
    model, history = fit_chmm(windows, states=states, seed=0, em_iterations=25, tolerance=-np.inf)
    assert len(history) == 26
    check_never_falls(history)
    assert history[-1] > history[0] + 0.01
    assert history[-1] == pytest.approx(forward(model, windows).mean(), rel=1e-6)


def test_a_planted_model_is_recovered(random):
    planted = random_model(random, 4, 2, features=3)
    centres = np.array([[[0, 0, -1], [0, 0, 1]], [[4, 4, -1], [4, 4, 1]]])
    planted = dataclasses.replace(
        planted,
        weights=(planted.weights + 0.5) / 2,
        means=centres + random.uniform(-0.2, 0.2, planted.means.shape),
        variances=random.uniform(0.2, 0.5, planted.means.shape),
    )
    fitted = fit_chmm(sample(random, planted, 4000, 10), states=2, mixtures=2, seed=0).model

    states = np.argsort(fitted.means[0, :, 0, 0])
    for found, true in zip(fitted.transitions, planted.transitions, strict=True):
        assert_allclose(found[np.ix_(*[states] * found.ndim)], true, atol=0.03)
    assert_allclose(fitted.start[:, states], planted.start, atol=0.03)
    components = np.argsort(fitted.means[..., -1][:, states], axis=-1)
    order = (np.arange(4)[:, None, None], states[:, None], components)
    assert_allclose(fitted.weights[order], planted.weights, atol=0.03)
    assert_allclose(fitted.means[order], planted.means, atol=0.06)
    assert_allclose(fitted.variances[order], planted.variances, rtol=0.1)


def test_a_seed_fixes_the_result(random):
    windows = sample(random, random_model(random, 3, 3), 100, 5)
    first, again, other = (fit_chmm(windows, seed=seed, em_iterations=2) for seed in (1, 1, 2))
    np.testing.assert_equal(dataclasses.asdict(first.model), dataclasses.asdict(again.model))
    assert first.log_likelihoods != other.log_likelihoods


def test_em_stops_when_it_gains_too_little(random):
    windows = sample(random, random_model(random, 2, 2), 100, 5)
    gains = np.diff(fit_chmm(windows, seed=0, em_iterations=500, tolerance=1e-3).log_likelihoods) / 10
    assert gains[-1] < 1e-3 <= gains[:-1].min()


def test_constant_features_rest_on_their_floor(random):
    windows = sample(random, random_model(random, 3, 2, features=3), 60, 5)
    windows[..., 1:] = 7
    model, history = fit_chmm(windows, seed=0, least_variance=[1e-6, 1e-6, 0.25])
    check_never_falls(history)
    assert_allclose(model.means[..., 1:], 7)
    assert_allclose(model.variances[..., 1:] / [1e-6, 0.25], 1)


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (1, 1, 5, 2), (20, 10, 5, 5)])
def test_more_states_than_distinct_segments(shape):
    model, history = fit_chmm(np.ones(shape, np.float32), seed=0)
    assert_allclose(model.means, 1)
    assert history[-1] == pytest.approx(-0.5 * np.log(2 * np.pi * 1e-6) * np.prod(shape[1:]), rel=1e-4)


def test_a_chain_that_is_always_absent(random):
    windows = sample(random, random_model(random, 3, 2), 60, 5)
    windows[:, :, 2] = np.nan
    check_never_falls(fit_chmm(windows, seed=0).log_likelihoods)


@pytest.mark.parametrize("outlier", [1e6, np.inf])
def test_an_outlier_in_training_spoils_little(random, outlier):
    planted = random_model(random, 3, 2)
    windows, unseen = sample(random, planted, 400, 10), sample(random, planted, 200, 10)
    clean = fit_chmm(windows, states=2, seed=0).model
    windows[0, 3, 1, 0] = outlier
    model, history = fit_chmm(windows, states=2, seed=0)
    check_never_falls(history)
    assert forward(model, unseen).mean() == pytest.approx(forward(clean, unseen).mean(), rel=0.02)


@pytest.mark.parametrize(
    ("windows", "message"),
    [
        (np.zeros((0, 10, 5, 5)), "no segment"),
        (np.full((3, 10, 5, 5), np.nan), "no segment"),
        (np.zeros((10, 5, 5)), "windows have shape"),
        (np.zeros((3, 10, 8, 5)), "joint states"),
    ],
)
def test_unusable_windows_are_refused(windows, message):
    with pytest.raises(ValueError, match=message):
        fit_chmm(windows, seed=0)
