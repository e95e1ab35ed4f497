"""Trains a coupled HMM as the paper does: k-means, then Viterbi training, then forward-backward EM."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from billetscan.arrays import Floats
from billetscan.inspection.chmm import Chmm, check_sizes
from billetscan.inspection.inference import viterbi
from billetscan_tools.training.clustering import cluster
from billetscan_tools.training.expectation import Counter
from billetscan_tools.training.maximisation import maximise


class Fit(NamedTuple):
    model: Chmm
    log_likelihoods: list[float]  # mean per window: before EM, then after each iteration


def fit_chmm(
    windows: Floats,
    *,
    states: int = 3,
    mixtures: int = 3,
    seed: int,
    viterbi_iterations: int = 8,
    em_iterations: int = 30,
    tolerance: float = 1e-4,
    variance_floor: float = 1e-4,
    least_variance: ArrayLike = 1e-6,
    start: Chmm | None = None,
    fixed_states: int = 0,
) -> Fit:
    """Fit `windows[window, step, chain, feature]`, where a segment with a NaN is absent.

    Each phase ends after its iterations, or when one gains less than `tolerance` in log likelihood per
    segment. No variance falls below `variance_floor` times its feature's overall variance, nor below
    `least_variance`, which is in the features' own units: one number, or one for each.

    Given a `start`, training goes on from it in place of k-means, and the emissions of its first
    `fixed_states` states stay as they are.
    """
    if windows.ndim != 4:
        raise ValueError(f"windows have shape {windows.shape}, not (windows, steps, chains, features)")
    _, steps, chains, features = windows.shape
    check_sizes(chains, states, mixtures, features)
    if np.isnan(windows).any(axis=-1).all():
        raise ValueError("there is no segment to train on")
    least_gain = tolerance * steps * chains

    counter = Counter(windows)
    model, paths = cluster(windows, states, mixtures, seed)
    overall = model.variances[0, 0, 0]
    least_variances = np.maximum(variance_floor * overall, np.asarray(least_variance, np.float64))
    if start:
        model, paths = start, viterbi(start, windows)[1]
    improve = functools.partial(maximise, least_variances=least_variances, fixed_states=fixed_states)
    model = improve(model, counter.along(model, paths))

    previous = -np.inf
    for _ in range(viterbi_iterations):
        scores, paths = viterbi(model, windows)
        if (score := float(scores.mean(dtype=np.float64))) - previous < least_gain:
            break
        model, previous = improve(model, counter.along(model, paths)), score

    counts, likelihood = counter.over_all_paths(model)
    history = [likelihood]
    for _ in range(em_iterations):
        model = improve(model, counts)
        counts, likelihood = counter.over_all_paths(model)
        history.append(likelihood)
        if history[-1] - history[-2] < least_gain:
            break
    return Fit(model, history)
