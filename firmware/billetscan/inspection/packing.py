"""Lays models and windows out in lanes, as the CHMM kernels want them. Several models take turns."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from billetscan.arrays import Doubles, Floats
from billetscan.inspection.chmm import Chmm
from billetscan.kernels.chmm import SPARE_SLABS, Trellis
from billetscan.kernels.emissions import Mixtures
from billetscan.kernels.lanes import LANES


def lane_zeros(*shape: int) -> Floats:
    """Zeros with a further axis of lanes, placed so that no vector straddles two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES, np.float32)
    skip = -(memory.ctypes.data // memory.itemsize) % LANES
    return memory[skip : skip + size].reshape(*shape, LANES)


def pack_mixtures(models: Sequence[Chmm]) -> Mixtures:
    return Mixtures(
        means=_in_turn([model.means for model in models]),
        sharpness=_in_turn([0.5 / model.variances for model in models]),
        log_heights=_in_turn(
            [_log(model.weights) - 0.5 * np.log(2 * np.pi * model.variances).sum(axis=-1) for model in models]
        ),
    )


def pack_trellis(models: Sequence[Chmm], steps: int, *, in_logs: bool) -> Trellis:
    log_start = _in_turn([functools.reduce(np.add.outer, _log(model.start)).ravel() for model in models])
    tables = _in_turn([_log(_stage_tables(model)) if in_logs else _stage_tables(model) for model in models])
    return Trellis(log_start, tables, slabs=lane_zeros(steps + SPARE_SLABS, len(log_start)))


def pack_windows(windows: ArrayLike) -> Floats:
    """[window, step, chain, feature] as [group, step, chain, feature, lane]. Lanes left over are absent."""
    windows = np.asarray(windows)
    full, rest = divmod(len(windows), LANES)
    packed = lane_zeros(full + (rest > 0), *windows.shape[1:])
    by_window = np.moveaxis(packed, -1, 1)
    by_window[:full] = windows[: full * LANES].reshape(full, LANES, *windows.shape[1:])
    by_window[full:, :rest] = windows[full * LANES :]
    by_window[full:, rest:] = np.nan
    return packed


def unpack_windows(packed: Floats, count: int) -> Floats:
    """[group, ..., lane] as [window, ...]."""
    return np.moveaxis(packed, -1, 1).reshape(-1, *packed.shape[1:-1])[:count]


def _stage_tables(model: Chmm) -> Doubles:
    """The tables of `kernels.elimination`. The first chain's factor is multiplied into the second's."""
    states = model.states
    first, *later = (table.reshape(states, -1, states) for table in model.transitions)
    if later:
        second = later[0].reshape(states, states, -1, states)
        branches = [first[:, :, new, None, None] * second for new in range(states)]
    else:
        branches = [first]
    tables = np.zeros((len(branches) + 2, states, states * states, states))
    for target, table in zip(
        tables, [*branches, model.inner_transitions, model.last_transitions], strict=True
    ):
        neighbourhoods = table.size // states**2
        target[:, :neighbourhoods] = table.reshape(states, neighbourhoods, states)
    return tables


def _in_turn(arrays: Sequence[Doubles]) -> Floats:
    packed = lane_zeros(*arrays[0].shape)
    for turn, array in enumerate(arrays):
        packed[..., turn :: len(arrays)] = array[..., None]
    return packed


def _log(probabilities: Doubles) -> Doubles:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
