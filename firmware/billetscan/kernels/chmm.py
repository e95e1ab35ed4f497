"""The Viterbi and forward recursions of a coupled HMM, on one window per lane."""

from typing import NamedTuple

import numpy as np
from numba import float32, types

from billetscan.arrays import Floats
from billetscan.kernels.elimination import MAX_OF_LOGS, SUM_OF_PRODUCTS, advance
from billetscan.kernels.exponential import exp, log
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import Lanes, get, greater, put, splat

SPARE_SLABS = 3

# Sums of products need plain probabilities. These are scaled to at most e^57 (6e24) and raised to at least
# e^-78 (1e-34) of that. So long as no joint transition is less likely than `LEAST_TRANSITION`, the raising
# changes no result by more than a rounding error, and no product is a denormal.
LEAST_TRANSITION = 1e-24
_LOG_SCALE = 57.0
_LOG_RANGE = 78.0


class Trellis(NamedTuple):
    """The hidden part of each lane's model, and the memory that the recursions work in."""

    log_start: Floats  # [joint state, lane]
    tables: Floats  # see `elimination`; probabilities for `SUM_OF_PRODUCTS`, otherwise their logs
    slabs: Floats  # [step + SPARE_SLABS, joint state, lane]: log scores, less the best states' emissions


TRELLIS = types.NamedTuple([float32[:, ::1], float32[:, :, :, :, ::1], float32[:, :, ::1]], Trellis)


@subroutine
def _add_emissions(emissions: Floats, step: int, slabs: Floats) -> None:
    chains, states = emissions.shape[1], emissions.shape[2] - 1
    sums = len(slabs) - 1  # over the joint states of all chains but the first, built from the last chain up
    put(slabs, (sums, 0), 0)
    others = 1
    for chain in range(chains - 1, 0, -1):
        for state in range(states - 1, -1, -1):
            emission = get(emissions, (step, chain, state))
            for other in range(others):
                put(slabs, (sums, state * others + other), emission + get(slabs, (sums, other)))
        others *= states
    for state in range(states):
        emission = get(emissions, (step, 0, state))
        for other in range(others):
            at = (step, state * others + other)
            put(slabs, at, get(slabs, at) + (emission + get(slabs, (sums, other))))


@subroutine
def _best(slabs: Floats, slab: int) -> Lanes:
    best = splat(-np.inf)
    for joint in range(slabs.shape[1]):
        best = greater(best, get(slabs, (slab, joint)))
    return best


@subroutine
def to_probabilities(slabs: Floats, source: int, target: int) -> Lanes:
    """Exponentiate a slab, scaled into float32's range. Returns the log of the scale."""
    best = _best(slabs, source)
    for joint in range(slabs.shape[1]):
        relative = greater(get(slabs, (source, joint)) - best, -_LOG_RANGE)
        put(slabs, (target, joint), exp(relative + _LOG_SCALE))
    return _LOG_SCALE - best


@subroutine
def _step(semiring: int, trellis: Trellis, chains: int, step: int) -> None:
    slabs = trellis.slabs
    if semiring == SUM_OF_PRODUCTS:
        probabilities = len(slabs) - SPARE_SLABS
        log_scale = to_probabilities(slabs, step - 1, probabilities)
        advance(semiring, trellis.tables, chains, slabs, probabilities, step)
        for joint in range(slabs.shape[1]):
            put(slabs, (step, joint), log(get(slabs, (step, joint))) - log_scale)
    else:
        advance(semiring, trellis.tables, chains, slabs, step - 1, step)


@subroutine
def _total(semiring: int, slabs: Floats, slab: int) -> Lanes:
    best = _best(slabs, slab)
    if semiring == MAX_OF_LOGS:
        return best
    total = splat(0)
    for joint in range(slabs.shape[1]):
        total += exp(get(slabs, (slab, joint)) - best)
    return best + log(total)


@subroutine
def sweep(semiring: int, trellis: Trellis, emissions: Floats) -> Lanes:
    """Fill a slab for each step. Returns the log probability of the best path, or that of all paths."""
    steps, chains, entries, _ = emissions.shape
    slabs = trellis.slabs
    for joint in range(slabs.shape[1]):
        put(slabs, (0, joint), get(trellis.log_start, joint))
    common = splat(0)
    for step in range(steps):
        if step > 0:
            _step(semiring, trellis, chains, step)
        _add_emissions(emissions, step, slabs)
        for chain in range(chains):
            common += get(emissions, (step, chain, entries - 1))
    return common + _total(semiring, slabs, steps - 1)
