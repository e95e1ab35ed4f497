import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from billetscan.inspection.inference import viterbi
from billetscan.inspection.windows import WindowJudge, window_starts
from tests.reference.chmm import log_emissions, random_model

STEPS = 6


def two_models(chains=5, states=3):
    random = np.random.default_rng(2)
    return random_model(random, chains, states), random_model(random, chains, states)


def segment_rows(count, across, seed=3):
    random = np.random.default_rng(seed)
    rows = random.normal(0, 2, (count, across, 2)).astype(np.float32)
    rows[random.random((count, across)) < 0.1] = np.nan
    return rows


def judged_one_by_one(flaw, intact, rows, threshold):
    steps, across, _ = rows.shape
    rows = np.pad(rows, ((0, 0), (0, flaw.chains), (0, 0)), constant_values=np.nan)
    margins, evidence = [], np.full(rows.shape[:2], -np.inf)
    for start in window_starts(across, flaw.chains):
        chains = slice(start, start + flaw.chains)
        scores, emissions = [], []
        for model in (flaw, intact):
            (score,), (path,) = viterbi(model, rows[None, :, chains])
            scores.append(score)
            emissions.append(np.take_along_axis(log_emissions(model, rows[:, chains]), path[..., None], -1))
        margins.append(scores[0] - scores[1])
        if margins[-1] > threshold:
            evidence[:, chains] = np.maximum(evidence[:, chains], (emissions[0] - emissions[1])[..., 0])
    return np.array(margins), evidence[:steps, :across]


@pytest.mark.parametrize(
    ("across", "chains", "starts"),
    [
        (33, 5, [0, 4, 8, 12, 16, 20, 24, 28]),
        (11, 5, [0, 4, 6]),
        (5, 5, [0]),
        (2, 5, [0]),
        (3, 1, [0, 1, 2]),
        (4, 2, [0, 1, 2]),
    ],
)
def test_window_starts(across, chains, starts):
    assert window_starts(across, chains).tolist() == starts


@pytest.mark.parametrize(("across", "chains", "states"), [(33, 5, 3), (43, 5, 2), (3, 5, 3), (18, 1, 3)])
def test_each_hop_equals_the_batch_functions(across, chains, states):
    flaw, intact = two_models(chains, states)
    rows = np.concatenate([np.full((STEPS, across, 2), np.nan, np.float32), segment_rows(16, across)])
    threshold = np.median(judged_one_by_one(flaw, intact, rows[-STEPS:], np.inf)[0]) - 0.01
    judge, end = WindowJudge(flaw, intact, STEPS, across, threshold), STEPS
    for hop in (1, 4, 0, STEPS, 3, 2):
        alarm = judge.judge(rows[end : (end := end + hop)])
        margins, evidence = judged_one_by_one(flaw, intact, rows[end - STEPS : end], threshold)
        assert_array_equal(judge.margins, margins)
        assert_allclose(judge.evidence, evidence, rtol=1e-6, atol=1e-5)
        assert alarm == (margins > threshold).any()
    assert alarm


def test_without_an_alarm_there_is_no_evidence():
    judge = WindowJudge(*two_models(), STEPS, 33, threshold=-np.inf)
    assert judge.judge(segment_rows(4, 33))
    judge.threshold = float(judge.margins.max())
    assert not judge.judge(segment_rows(0, 33))
    assert np.isneginf(judge.evidence).all()


@pytest.mark.parametrize(
    "forget", [WindowJudge.reset, lambda judge: judge.judge(segment_rows(STEPS, 33) * np.nan)]
)
def test_an_earlier_billet_leaves_no_trace(forget):
    fresh, used = (WindowJudge(*two_models(), STEPS, 33, threshold=0) for _ in range(2))
    used.judge(segment_rows(STEPS, 33, seed=4) * 1e30)
    assert np.isfinite(used.margins).all()
    forget(used)
    for judge in (fresh, used):
        judge.judge(segment_rows(2, 33))
    assert_array_equal(used.margins, fresh.margins)
    assert_array_equal(used.evidence, fresh.evidence)


@pytest.mark.parametrize("shape", [(STEPS + 1, 33, 2), (2, 32, 2), (2, 33, 3), (33, 2)])
def test_rows_of_the_wrong_shape_are_refused(shape):
    with pytest.raises(ValueError, match="features have shape"):
        WindowJudge(*two_models(), STEPS, 33, 0).judge(np.zeros(shape, np.float32))


def test_unlike_models_are_refused():
    with pytest.raises(ValueError, match="models differ"):
        WindowJudge(two_models(5, 3)[0], two_models(5, 2)[0], STEPS, 33, 0)
