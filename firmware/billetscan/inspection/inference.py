"""Exact scores of one model on `windows[window, step, chain, feature]`. A segment with a NaN is absent."""

import math

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.chmm import Chmm
from billetscan.inspection.packing import (
    lane_zeros,
    pack_mixtures,
    pack_trellis,
    pack_windows,
    unpack_windows,
)
from billetscan.kernels.batch import forward_groups, forward_groups_in_logs, viterbi_groups
from billetscan.kernels.chmm import LEAST_TRANSITION, Trellis
from billetscan.kernels.emissions import Mixtures


def viterbi(model: Chmm, windows: Floats) -> tuple[Floats, Ints]:
    """Each window's log probability along its best path, and that path's states: [window, step, chain]."""
    mixtures, trellis, features, emissions, scores = _arguments(model, windows, in_logs=True)
    paths = lane_zeros(*features.shape[:3])
    viterbi_groups(mixtures, trellis, features, emissions, scores, paths)
    return unpack_windows(scores, len(windows)), unpack_windows(paths, len(windows)).astype(np.int32)


def viterbi_scores(model: Chmm, windows: Floats) -> Floats:
    """`viterbi` without the paths."""
    mixtures, trellis, features, emissions, scores = _arguments(model, windows, in_logs=True)
    viterbi_groups(mixtures, trellis, features, emissions, scores, lane_zeros(0, 0, 0))
    return unpack_windows(scores, len(windows))


def forward(model: Chmm, windows: Floats) -> Floats:
    """Each window's log likelihood."""
    in_logs = math.prod(float(table.min()) for table in model.transitions) < LEAST_TRANSITION
    mixtures, trellis, features, emissions, scores = _arguments(model, windows, in_logs=in_logs)
    (forward_groups_in_logs if in_logs else forward_groups)(mixtures, trellis, features, emissions, scores)
    return unpack_windows(scores, len(windows))


def _arguments(
    model: Chmm, windows: Floats, *, in_logs: bool
) -> tuple[Mixtures, Trellis, Floats, Floats, Floats]:
    if windows.shape[2:] != (model.chains, model.features) or windows.shape[1] < 1:
        raise ValueError(
            f"windows have shape {windows.shape}, not (windows, steps, {model.chains}, {model.features})"
        )
    steps = windows.shape[1]
    features = pack_windows(windows)
    return (
        pack_mixtures([model]),
        pack_trellis([model], steps, in_logs=in_logs),
        features,
        lane_zeros(steps, model.chains, model.states + 1),
        lane_zeros(len(features)),
    )
