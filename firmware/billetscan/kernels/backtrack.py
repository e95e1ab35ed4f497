"""The Viterbi path, recovered from the scores of a finished sweep.

Back-pointers would slow every window for the sake of the few that alarm. Once a step's states are known,
finding their best predecessor again costs a fraction of that step.
"""

import numpy as np

from billetscan.arrays import Floats
from billetscan.kernels.chmm import Trellis
from billetscan.kernels.elimination import branch_count, stage_count, stage_of
from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import floor, get, greater, put, splat, where


@subroutine
def _choose(trellis: Trellis, slab: int, paths: Floats, step: int) -> None:
    """Make the slab's best joint state the path's states at this step."""
    slabs, states = trellis.slabs, trellis.tables.shape[1]
    best, choice = splat(-np.inf), splat(0)
    for joint in range(slabs.shape[1]):
        score = get(slabs, (slab, joint))
        choice = where(score > best, joint, choice)
        best = greater(score, best)
    for chain in range(paths.shape[1] - 1, -1, -1):
        leading = floor((choice + 0.5) / states)
        put(paths, (step, chain), choice - leading * states)
        choice = leading


@subroutine
def _add_transitions(trellis: Trellis, paths: Floats, step: int, target: int) -> None:
    """Score each joint state of the step before as the predecessor of the path's states at this step."""
    _, tables, slabs = trellis
    chains, states = paths.shape[1], tables.shape[1]
    first_state = get(paths, (step, 0))
    source, leading = step - 1, 1
    for number in range(stage_count(chains)):
        new_state = get(paths, (step, min(number + 1, chains - 1)))
        neighbourhoods = stage_of(tables, chains, 0, number).neighbourhoods
        span = slabs.shape[1] // leading
        run = span // (states * neighbourhoods)
        for old in range(states):
            for neighbours in range(neighbourhoods):
                factor = splat(0)
                for branch in range(branch_count(tables) if number == 0 else 1):
                    table = stage_of(tables, chains, branch, number).table
                    for new in range(states):
                        reached = (first_state >= branch) & (new_state >= new)  # the last such is the path's
                        factor = where(reached, get(tables, (table, old, neighbours, new)), factor)
                for lead in range(leading):
                    first = lead * span + (old * neighbourhoods + neighbours) * run
                    for joint in range(first, first + run):
                        put(slabs, (target, joint), get(slabs, (source, joint)) + factor)
        source, leading = target, leading * states


@subroutine
def backtrack(trellis: Trellis, paths: Floats) -> None:
    """After a sweep with `MAX_OF_LOGS`, write the best states to `paths[step, chain, lane]`."""
    scratch = len(trellis.slabs) - 1
    slab = len(paths) - 1
    for step in range(len(paths) - 1, -1, -1):
        _choose(trellis, slab, paths, step)
        if step > 0:
            _add_transitions(trellis, paths, step, scratch)
            slab = scratch
