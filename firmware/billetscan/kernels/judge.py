"""One hop of the line's inspection: both models on every window across, and the evidence where one alarms.

Even lanes run the flaw model and odd lanes the intact model, so a group of lanes holds eight windows.
"""

from typing import NamedTuple

import numpy as np
from numba import boolean, float32, int32, types

from billetscan.arrays import Floats, Ints
from billetscan.kernels.backtrack import backtrack
from billetscan.kernels.chmm import TRELLIS, Trellis, sweep
from billetscan.kernels.elimination import MAX_OF_LOGS
from billetscan.kernels.emissions import MIXTURES, Mixtures, emit
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, get, put

WINDOWS_PER_GROUP = LANES // 2


class Windows(NamedTuple):
    starts: Ints  # [window]: its first segment across
    emissions: Floats  # [group, step, chain, state + 1, lane]; all that is kept from hop to hop
    margins: Floats  # [window]
    evidence: Floats  # [step, segment across]
    features: Floats  # scratch: [step, chain, feature, lane]
    scores: Floats  # scratch: [1, lane]
    paths: Floats  # scratch: [step, chain, lane]


_WINDOWS = types.NamedTuple(
    [int32[::1], *(types.Array(float32, axes, "C") for axes in (5, 1, 2, 4, 2, 3))], Windows
)


@subroutine
def _deal(rows: Floats, starts: Ints, features: Floats) -> None:
    """Copy the new rows' segments to the lanes of their windows, as the last steps of `features`."""
    hop, across, feature_count = rows.shape
    steps, chains, _, _ = features.shape
    for row in range(hop):
        for chain in range(chains):
            for window in range(len(starts)):
                segment = starts[window] + chain
                for feature in range(feature_count):
                    value = rows[row, segment, feature] if segment < across else np.float32(np.nan)
                    features[steps - hop + row, chain, feature, 2 * window] = value
                    features[steps - hop + row, chain, feature, 2 * window + 1] = value


@subroutine
def _age(emissions: Floats, hop: int) -> None:
    steps, chains, entries, _ = emissions.shape
    for step in range(steps - hop):
        for chain in range(chains):
            for entry in range(entries):
                put(emissions, (step, chain, entry), get(emissions, (step + hop, chain, entry)))


@subroutine
def _on_path(emissions: Floats, paths: Floats, step: int, chain: int, lane: int) -> float:
    state = int(paths[step, chain, lane])
    return emissions[step, chain, state, lane] + emissions[step, chain, -1, lane]  # type: ignore[no-any-return]


@subroutine
def _add_evidence(emissions: Floats, paths: Floats, flaw_lane: int, start: int, evidence: Floats) -> None:
    steps, across = evidence.shape
    for step in range(steps):
        for chain in range(min(paths.shape[1], across - start)):
            as_flaw = _on_path(emissions, paths, step, chain, flaw_lane)
            as_intact = _on_path(emissions, paths, step, chain, flaw_lane + 1)
            evidence[step, start + chain] = max(evidence[step, start + chain], as_flaw - as_intact)


@kernel(boolean(MIXTURES, TRELLIS, _WINDOWS, float32[:, :, ::1], float32))
def judge_hop(mixtures: Mixtures, trellis: Trellis, windows: Windows, rows: Floats, threshold: float) -> bool:
    """Append `rows[row, segment across, feature]`, renew margins and evidence, and say if a window alarms."""
    windows.evidence[:] = -np.inf
    alarm = False
    for group in range(len(windows.emissions)):
        first = group * WINDOWS_PER_GROUP
        starts, emissions = windows.starts[first : first + WINDOWS_PER_GROUP], windows.emissions[group]
        _age(emissions, len(rows))
        _deal(rows, starts, windows.features)
        emit(mixtures, windows.features, emissions, len(emissions) - len(rows))
        put(windows.scores, 0, sweep(MAX_OF_LOGS, trellis, emissions))
        backtracked = False
        for window in range(len(starts)):
            margin = windows.scores[0, 2 * window] - windows.scores[0, 2 * window + 1]
            windows.margins[first + window] = margin
            if margin > threshold:
                if not backtracked:
                    backtrack(trellis, windows.paths)
                alarm = backtracked = True
                _add_evidence(emissions, windows.paths, 2 * window, starts[window], windows.evidence)
    return alarm
