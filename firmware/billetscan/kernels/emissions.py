"""How likely each state makes a segment's features: mixtures of Gaussians with diagonal covariance."""

from typing import NamedTuple

from numba import float32, types

from billetscan.arrays import Floats
from billetscan.kernels.exponential import exp, log
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import Lanes, Mask, get, greater, is_nan, lesser, put, splat, where

LARGEST_FEATURE = 1e9  # features are clipped here, so that no sum of squared distances overflows


class Mixtures(NamedTuple):
    """Each lane has its own parameters, so lanes may belong to different models."""

    means: Floats  # [chain, state, component, feature, lane]
    sharpness: Floats  # 1 / (2 variance), same axes
    log_heights: Floats  # [chain, state, component, lane]: weight times density, at the mean


MIXTURES = types.NamedTuple([float32[:, :, :, :, ::1]] * 2 + [float32[:, :, :, ::1]], Mixtures)


@subroutine
def is_absent(features: Floats, step: int, chain: int) -> Mask:
    absent = is_nan(get(features, (step, chain, 0)))
    for feature in range(1, features.shape[2]):
        absent |= is_nan(get(features, (step, chain, feature)))
    return absent


@subroutine
def clipped(features: Floats, step: int, chain: int, feature: int) -> Lanes:
    """Finite even for an absent segment."""
    return greater(lesser(get(features, (step, chain, feature)), LARGEST_FEATURE), -LARGEST_FEATURE)


@subroutine
def log_component(mixtures: Mixtures, features: Floats, step: int, which: tuple[int, int, int]) -> Lanes:
    """The log of weight times density."""
    chain, state, component = which
    result = get(mixtures.log_heights, (chain, state, component))
    for feature in range(features.shape[2]):
        at = (chain, state, component, feature)
        deviation = clipped(features, step, chain, feature) - get(mixtures.means, at)
        result -= deviation * get(mixtures.sharpness, at) * deviation
    return result


@subroutine
def _log_mixture(mixtures: Mixtures, features: Floats, step: int, chain: int, state: int) -> Lanes:
    # The sum is kept in units of its largest term, which no outlier can make underflow.
    largest = log_component(mixtures, features, step, (chain, state, 0))
    terms = splat(1)
    for component in range(1, mixtures.means.shape[2]):
        term = log_component(mixtures, features, step, (chain, state, component))
        ratio = exp(-abs(term - largest))
        terms = where(term > largest, terms * ratio + 1, terms + ratio)
        largest = greater(term, largest)
    return largest + log(terms)


@subroutine
def emit(mixtures: Mixtures, features: Floats, emissions: Floats, first_step: int) -> None:
    """Turn `features[step, chain, feature, lane]` into `emissions[step, chain, state + 1, lane]`.

    The last entry is the best state's log emission, and the states' entries are relative to it: an outlier's
    huge common term would otherwise round away the rest of the window. An absent segment has 0 throughout.
    """
    steps, chains, _, _ = features.shape
    states = mixtures.means.shape[1]
    for chain in range(chains):
        for step in range(first_step, steps):
            absent = is_absent(features, step, chain)
            for state in range(states):
                emission = where(absent, 0, _log_mixture(mixtures, features, step, chain, state))
                put(emissions, (step, chain, state), emission)
            best = get(emissions, (step, chain, 0))
            for state in range(1, states):
                best = greater(best, get(emissions, (step, chain, state)))
            for state in range(states):
                put(emissions, (step, chain, state), get(emissions, (step, chain, state)) - best)
            put(emissions, (step, chain, states), best)
