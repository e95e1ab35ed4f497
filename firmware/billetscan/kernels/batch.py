"""Viterbi and forward on many separate windows: `features[group, step, chain, feature, lane]`."""

from numba import float32, void

from billetscan.arrays import Floats
from billetscan.kernels.backtrack import backtrack
from billetscan.kernels.chmm import TRELLIS, Trellis, sweep
from billetscan.kernels.elimination import MAX_OF_LOGS, SUM_OF_LOGS, SUM_OF_PRODUCTS
from billetscan.kernels.emissions import MIXTURES, Mixtures, emit
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import put

_SHARED = (MIXTURES, TRELLIS, float32[:, :, :, :, ::1], float32[:, :, :, ::1], float32[:, ::1])


@subroutine
def _score_groups(
    semiring: int, mixtures: Mixtures, trellis: Trellis, features: Floats, emissions: Floats, scores: Floats
) -> None:
    for group in range(len(features)):
        emit(mixtures, features[group], emissions, 0)
        put(scores, group, sweep(semiring, trellis, emissions))


@kernel(void(*_SHARED, float32[:, :, :, ::1]))
def viterbi_groups(
    mixtures: Mixtures, trellis: Trellis, features: Floats, emissions: Floats, scores: Floats, paths: Floats
) -> None:
    """Write `scores[group, lane]` and, unless it is empty, `paths[group, step, chain, lane]`."""
    for group in range(len(features)):
        emit(mixtures, features[group], emissions, 0)
        put(scores, group, sweep(MAX_OF_LOGS, trellis, emissions))
        if len(paths):
            backtrack(trellis, paths[group])


@kernel(void(*_SHARED))
def forward_groups(
    mixtures: Mixtures, trellis: Trellis, features: Floats, emissions: Floats, scores: Floats
) -> None:
    """Write `scores[group, lane]`. No joint transition may be below `LEAST_TRANSITION`."""
    _score_groups(SUM_OF_PRODUCTS, mixtures, trellis, features, emissions, scores)


@kernel(void(*_SHARED))
def forward_groups_in_logs(
    mixtures: Mixtures, trellis: Trellis, features: Floats, emissions: Floats, scores: Floats
) -> None:
    """Slower than `forward_groups`, and right however rare a transition is."""
    _score_groups(SUM_OF_LOGS, mixtures, trellis, features, emissions, scores)
