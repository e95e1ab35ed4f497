"""A race means something only if the peers compute the same thing."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

from billetscan.inspection.inference import forward
from billetscan.inspection.windows import window_starts
from billetscan_tools.bench.blas_forward import BlasForward
from billetscan_tools.bench.chmm import race_chmm
from billetscan_tools.bench.numpy_pipeline import papers_pipeline
from tests.reference.chmm import random_model, random_windows
from tests.reference.papers import filled, five_features, rank2_residual, shaken_corner


def test_the_blas_forward_matches_ours():
    random = np.random.default_rng(6)
    model = random_model(random, 5, 3, 3, 5)
    windows = random_windows(random, model, 300, 10)
    assert_allclose(BlasForward(model)(windows), forward(model, windows), rtol=2e-6)


@pytest.mark.parametrize("plain_svd", [False, True])
def test_the_numpy_pipeline_matches_the_obvious_one(plain_svd):
    random = np.random.default_rng(7)
    flaw, intact = (random_model(random, 3, 2, 2, 5) for _ in range(2))
    flaw = dataclasses.replace(flaw, means=flaw.means / 3)
    heights = shaken_corner(random, 320, 110)
    heights[100:130, 40:45] -= 1
    heights[random.random(heights.shape) < 0.05] = heights[7] = heights[8, :9] = heights[9, -9:] = np.nan

    depth = np.concatenate([rank2_residual(filled(heights[row : row + 60])) for row in range(0, 320, 60)])
    segments = np.lib.stride_tricks.sliding_window_view(depth, (30, 30))[::15, ::15]
    features = np.float32([[five_features(segment) for segment in row] for row in segments])
    starts = window_starts(features.shape[1], 3)
    windows = [[features[row : row + 4, start : start + 3] for start in starts] for row in range(0, 17, 4)]
    expected = [forward(flaw, np.array(row)) - forward(intact, np.array(row)) for row in windows]

    assert_allclose(papers_pipeline(heights, flaw, intact, 4, plain_svd=plain_svd), expected, rtol=1e-3)


def test_every_race_is_run():
    races = race_chmm(random_model(np.random.default_rng(8), 3, 2), steps=3, windows=20, repeats=1)
    assert [(race.work, race.peer) for race in races] == [
        ("Viterbi", "hmmlearn"),
        ("forward", "hmmlearn"),
        ("forward", "BLAS"),
        ("EM iteration", "hmmlearn"),
    ]
