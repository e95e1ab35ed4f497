import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from billetscan_tools.evaluation.bounds import fit_curve, least_share, most_events
from billetscan_tools.training.threshold import calibrate


def test_29_of_29_is_the_classic_proof_of_90_percent():
    assert least_share(28, 28) < 0.9 < least_share(29, 29)
    assert least_share(45, 46) == pytest.approx(0.901, abs=1e-3)
    assert least_share(0, 10) == 0


def test_poisson_bounds_match_the_tables():
    assert [most_events(count) for count in (0, 1, 5)] == pytest.approx([2.996, 4.744, 10.513], abs=1e-3)


def trials(seed, count, a90=0.8, slope=8):
    rng = np.random.default_rng(seed)
    sizes = np.exp(rng.uniform(np.log(0.3), np.log(1.5), count))
    return sizes, rng.random(count) < special.expit(np.log(9) + slope * np.log(sizes / a90))


def test_the_curve_is_the_logistic_regression_on_log_size():
    sizes, found = trials(0, 500)
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(np.log(sizes)[:, None], found)
    expected = peer.predict_proba(np.log(sizes)[:, None])[:, 1]
    np.testing.assert_allclose(fit_curve(sizes, found).probability(sizes), expected, atol=1e-4)


def test_a90_95_covers_the_true_a90_in_19_of_20_experiments():
    bounds = [fit_curve(*trials(seed, 200)).a90_95 for seed in range(120)]
    assert 0.88 <= np.mean([bound >= 0.8 for bound in bounds]) < 1


def test_there_is_no_curve_without_misses_or_where_detection_stays_low():
    sizes, found = trials(0, 200, a90=10, slope=1)
    assert fit_curve(sizes, found) is None
    assert fit_curve(sizes, np.ones(200, bool)) is None


def test_a_threshold_is_counted_where_there_is_steel_enough():
    calibration = calibrate(np.arange(1000, dtype=np.float32), 500 * 10_000, 0.01)
    assert (calibration.threshold, calibration.is_extrapolated) == (994, False)


def test_a_threshold_is_extrapolated_from_few_billets():
    # 1,000 exponential scores a billet exceed ln(1000 / 0.01) once in 100 billets.
    samples = np.random.default_rng(0).exponential(size=(40, 10_000)).astype(np.float32)
    calibrations = [calibrate(scores, 10 * 10_000, 0.01) for scores in samples]
    assert all(each.is_extrapolated for each in calibrations)
    assert np.median([each.threshold for each in calibrations]) == pytest.approx(np.log(1e5), abs=0.6)
