"""The E-step's kernel: exact state and transition posteriors, by running the chain elimination backwards.

Going back a step, posterior(before) = forward(before) * sum over after of transition * posterior(after) /
predicted(after). That needs no backward probabilities, and each stage's terms are its table's counts.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64, int64, types, void

from billetscan.arrays import Doubles, Floats
from billetscan.kernels.chmm import TRELLIS, Trellis, sweep, to_probabilities
from billetscan.kernels.elimination import SUM_OF_PRODUCTS, Stage, branch_count, stage_count, stage_of, trade
from billetscan.kernels.emissions import MIXTURES, Mixtures, emit
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import get, greater, lane_numbers, put, splat, total, where

_RATIO_SCALE = 1e22  # keeps posterior / predicted, and its products, clear of the denormals
_LEAST_POSTERIOR = 1e-12


class Posteriors(NamedTuple):
    log_likelihoods: Floats  # [group, lane]
    occupancy: Floats  # [group, step, chain, state, lane]
    counts: Doubles  # expected transitions over all windows, laid out like one lane of the tables


_POSTERIORS = types.NamedTuple([float32[:, ::1], float32[:, :, :, :, ::1], float64[:, :, :, ::1]], Posteriors)


def extra_slabs(chains: int) -> int:
    return 2 * chains + 3


@subroutine
def _clear(slabs: Floats, slab: int) -> None:
    for joint in range(slabs.shape[1]):
        put(slabs, (slab, joint), 0)


@subroutine
def _marginalise(slabs: Floats, posterior: int, occupancy: Floats, step: int) -> None:
    """Make the slab sum to 1, and sum it to each chain's states."""
    _, chains, states, _ = occupancy.shape
    mass = splat(0)
    for joint in range(slabs.shape[1]):
        mass += get(slabs, (posterior, joint))
    scale, least = 1 / mass, mass * _LEAST_POSTERIOR
    for joint in range(slabs.shape[1]):
        put(slabs, (posterior, joint), greater(get(slabs, (posterior, joint)), least) * scale)
    span = slabs.shape[1]
    for chain in range(chains):
        run = span // states
        for state in range(states):
            share = splat(0)
            for first in range(state * run, slabs.shape[1], span):
                for joint in range(first, first + run):
                    share += get(slabs, (posterior, joint))
            put(occupancy, (step, chain, state), share)
        span = run


@subroutine
def _untrade(trellis: Trellis, stage: Stage, forward: int, backward: int, counts: Floats) -> None:
    """Carry the ratios from a stage's output (slab `backward + 1`) back to its input, and count its terms."""
    _, tables, slabs = trellis
    table, neighbourhoods, run, first_output, output_stride = stage
    states = tables.shape[1]
    for neighbours in range(neighbourhoods):
        for old in range(states):
            first_input = (old * neighbourhoods + neighbours) * run
            for new in range(states):
                at = (table, old, neighbours, new)
                factor, count = get(tables, at), splat(0)
                output = first_output + neighbours * output_stride + new
                for other in range(run):
                    term = factor * get(slabs, (backward + 1, output + other * states))
                    count += term * get(slabs, (forward, first_input + other))
                    carried = (backward, first_input + other)
                    put(slabs, carried, get(slabs, carried) + term)
                put(counts, at, get(counts, at) + count)


@subroutine
def _step_back(trellis: Trellis, chains: int, step: int, posterior: int, counts: Floats) -> None:
    """Replace this step's posterior with (a multiple of) that of the step before."""
    _, tables, slabs = trellis
    stages = stage_count(chains)
    forward, backward = posterior + 1, posterior + stages + 2  # each: the stages' inputs, then the output
    share = slabs.shape[1] // branch_count(tables)
    to_probabilities(slabs, step - 1, forward)
    _clear(slabs, backward)
    for branch in range(branch_count(tables)):
        for number in range(stages):
            stage = stage_of(tables, chains, branch, number)
            trade(SUM_OF_PRODUCTS, tables, stage, slabs, forward + number, forward + number + 1)
        for joint in range(branch * share, (branch + 1) * share):
            ratio = _RATIO_SCALE * get(slabs, (posterior, joint)) / get(slabs, (forward + stages, joint))
            put(slabs, (backward + stages, joint), ratio)
        for number in range(stages - 1, -1, -1):
            if number > 0:
                _clear(slabs, backward + number)
            stage = stage_of(tables, chains, branch, number)
            _untrade(trellis, stage, forward + number, backward + number, counts)
    for joint in range(slabs.shape[1]):
        put(slabs, (posterior, joint), get(slabs, (forward, joint)) * get(slabs, (backward, joint)))


@kernel(void(MIXTURES, TRELLIS, float32[:, :, :, :, ::1], int64, _POSTERIORS), allocates=True)
def smooth(mixtures: Mixtures, trellis: Trellis, features: Floats, windows: int, found: Posteriors) -> None:
    """The trellis needs `extra_slabs`, and no joint transition below `LEAST_TRANSITION`."""
    groups, steps, chains, _, lanes = features.shape
    emissions = np.empty((steps, chains, trellis.tables.shape[1] + 1, lanes), np.float32)
    counts = np.empty_like(trellis.tables)
    posterior = steps  # the first slab that no step has
    for group in range(groups):
        emit(mixtures, features[group], emissions, 0)
        put(found.log_likelihoods, group, sweep(SUM_OF_PRODUCTS, trellis, emissions))
        to_probabilities(trellis.slabs, steps - 1, posterior)
        counts.fill(0)
        for step in range(steps - 1, -1, -1):
            _marginalise(trellis.slabs, posterior, found.occupancy[group], step)
            if step > 0:
                _step_back(trellis, chains, step, posterior, counts)
        in_use = lane_numbers() < windows - group * lanes
        for at in np.ndindex(found.counts.shape):
            found.counts[at] += total(where(in_use, get(counts, at), 0)) / _RATIO_SCALE
