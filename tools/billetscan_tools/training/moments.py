"""The kernel that gathers what the M-step needs to know about each mixture component."""

import numpy as np
from numba import boolean, float32, float64, void

from billetscan.arrays import Doubles, Floats
from billetscan.kernels.emissions import MIXTURES, Mixtures, clipped, is_absent, log_component
from billetscan.kernels.exponential import exp
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import Lanes, get, greater, put, splat, total, where

# A smaller share is rounding error, which an outlier's squared distance would blow up.
_LEAST_SHARE = 1e-8


@subroutine
def _apportion(shares: Floats, occupancy: Lanes, winner_takes_all: bool) -> None:
    """Turn the components' log densities into their shares of the state's occupancy."""
    best, mass = splat(-np.inf), splat(0)
    for component in range(len(shares)):
        best = greater(best, get(shares, component))
    for component in range(len(shares)):
        gap = get(shares, component) - best
        share = where((gap >= 0) & (mass <= 0), 1, 0) if winner_takes_all else exp(gap)
        put(shares, component, where(share > _LEAST_SHARE, share, 0))
        mass += share
    for component in range(len(shares)):
        put(shares, component, get(shares, component) * (occupancy / mass))


@subroutine
def _add_segment(
    mixtures: Mixtures, features: Floats, step: int, which: tuple[int, int, int], share: Lanes, sums: Floats
) -> None:
    chain, state, component = which
    for feature in range(features.shape[2]):
        mean = get(mixtures.means, (chain, state, component, feature))
        deviation = clipped(features, step, chain, feature) - mean
        term = share
        for power in range(3):
            put(sums, (component, feature, power), get(sums, (component, feature, power)) + term)
            term *= deviation


@kernel(
    void(MIXTURES, float32[:, :, :, :, ::1], float32[:, :, :, :, ::1], boolean, float64[:, :, :, :, ::1]),
    allocates=True,
)
def add_moments(
    mixtures: Mixtures, features: Floats, occupancy: Floats, winner_takes_all: bool, moments: Doubles
) -> None:
    """Add to `moments[chain, state, component, feature, power]`, for powers 0 to 2.

    They are taken about the present means, so that a large mean does not cancel a small variance.
    """
    groups, steps, chains, feature_count, lanes = features.shape
    _, states, components, _ = mixtures.log_heights.shape
    shares = np.empty((components, lanes), np.float32)
    sums = np.empty((components, feature_count, 3, lanes), np.float32)
    for group in range(groups):
        segments = features[group]
        for chain, state in np.ndindex(chains, states):
            sums.fill(0)
            for step in range(steps):
                for component in range(components):
                    put(shares, component, log_component(mixtures, segments, step, (chain, state, component)))
                occupied = get(occupancy, (group, step, chain, state))
                counts = (occupied > _LEAST_SHARE) & ~is_absent(segments, step, chain)
                _apportion(shares, where(counts, occupied, 0), winner_takes_all)
                for component in range(components):
                    which = (chain, state, component)
                    _add_segment(mixtures, segments, step, which, get(shares, component), sums)
            for component, feature, power in np.ndindex(components, feature_count, 3):
                moments[chain, state, component, feature, power] += total(
                    get(sums, (component, feature, power))
                )
