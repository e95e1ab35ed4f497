import numpy as np
import pytest
from numba import float32, void

from billetscan.kernels import lanes
from billetscan.kernels.exponential import exp, log, log_add
from billetscan.kernels.jit import kernel
from billetscan.kernels.lanes import LANES, get, load, padded, put, store, where


@kernel(void(float32[::1], float32[::1], float32[:, ::1]))
def operate(first, second, results):
    a, b = load(first, 0), load(second, 0)
    each = (
        a + b,
        a - b,
        a * b,
        a / b,
        2 - a,
        a * 0.5,
        -a,
        abs(a),
        lanes.fused_add(a, b),
        lanes.sqrt(abs(a)),
        lanes.floor(a),
        lanes.lesser(a, b),
        lanes.greater(a, b),
        where(a < b, 1, 0),
        where(a <= b, 1, 0),
        where(a > b, 1, 0),
        where(a >= b, 1, 0),
        where((a > 0) & (b > 0), a, b),
        where((a > 0) | ~(b > 0), a, b),
        where(lanes.is_nan(a), 1, 0),
        lanes.lane_numbers(),
        lanes.splat(lanes.bits(a > b)),
        lanes.splat(lanes.total(lanes.lesser(b, 9))),
        lanes.splat(lanes.least(lanes.lesser(b, 9))),
        lanes.splat(lanes.greatest(lanes.lesser(b, 9))),
        lanes.to_pattern(a),
        lanes.from_pattern((lanes.lane_numbers() + 120) * 2**23),
    )
    for row, result in enumerate(each):
        put(results, row, result)


@kernel(void(float32[:, ::1], float32[:, :, ::1]))
def move(wide, stacked):
    put(stacked, (1, 2), load(wide, (1, 3)))
    store(wide, (0, 5), get(stacked, (0, 1)))


@kernel(void(float32[:, ::1], float32[:, ::1], float32[:, :, ::1]))
def transcend(a, b, results):
    for row in range(len(a)):
        put(results, (0, row), exp(get(a, row)))
        put(results, (1, row), log(get(b, row)))
        put(results, (2, row), log_add(get(a, row), get(b, row)))


def exp_log_and_log_add(a, b):
    a, b = (np.resize(np.float32(values), (256, LANES)) for values in (a, b))
    results = np.empty((3, *a.shape), np.float32)
    transcend(a, b, results)
    return a.astype(float), b.astype(float), results


def test_every_operation_matches_numpy_nan_and_ties_included():
    a, b = np.random.default_rng(0).normal(0, 3, (2, LANES)).astype(np.float32)
    a[3], b[7], a[9] = np.nan, np.nan, b[9]
    capped = np.fmin(b, 9)
    expected = [
        *(a + b, a - b, a * b, a / b, 2 - a, a * 0.5, -a, abs(a), a + b, np.sqrt(abs(a)), np.floor(a)),
        *(np.where(a < b, a, b), np.where(a > b, a, b), a < b, a <= b, a > b, a >= b),
        *(np.where((a > 0) & (b > 0), a, b), np.where((a > 0) | ~(b > 0), a, b), np.isnan(a)),
        *(np.arange(LANES), (1 << np.flatnonzero(a > b)).sum(), capped.sum(), capped.min(), capped.max()),
        *(a.view(np.int32), 2.0 ** (np.arange(LANES) - 7)),
    ]
    results = np.empty((len(expected), LANES), np.float32)
    operate(a, b, results)
    for row, wanted in enumerate(expected):
        np.testing.assert_allclose(results[row], np.float32(wanted), rtol=3e-7, err_msg=f"operation {row}")


def test_loads_and_stores_touch_exactly_sixteen_values():
    random = np.random.default_rng(0)
    wide, stacked = random.random((2, 40), np.float32), random.random((2, 3, LANES), np.float32)
    expected_wide, expected_stacked = wide.copy(), stacked.copy()
    expected_stacked[1, 2], expected_wide[0, 5:21] = wide[1, 3:19], stacked[0, 1]
    move(wide, stacked)
    np.testing.assert_array_equal(wide, expected_wide)
    np.testing.assert_array_equal(stacked, expected_stacked)


@pytest.mark.parametrize(("length", "expected"), [(0, 0), (1, 16), (16, 16), (17, 32)])
def test_padded(length, expected):
    assert padded(length) == expected


def test_exp_and_log_over_their_whole_ranges():
    a, b, (exps, logs, _) = exp_log_and_log_add(np.linspace(-80, 87, 4096), np.logspace(-37, 37, 4096))
    np.testing.assert_allclose(exps, np.exp(a), rtol=4e-7)
    np.testing.assert_allclose(logs, np.log(b), rtol=3e-7)


def test_exp_never_underflows():
    _, _, (exps, _, _) = exp_log_and_log_add([-81, -1e30, -np.inf, np.nan], [1])
    np.testing.assert_allclose(exps, np.exp(-80.0), rtol=4e-7)


def test_log_add_takes_impossible_and_distant_terms():
    terms = [-np.inf, -1e30, -200, -17, -3.3, -0.1, 0, 0.4, 50]
    a, b, (_, _, sums) = exp_log_and_log_add(*np.meshgrid(terms, terms))
    np.testing.assert_allclose(sums, np.logaddexp(a, b), rtol=2e-7, atol=2e-7)
