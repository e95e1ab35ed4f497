"""The E-step: how often a model uses each of its parameters on the training windows."""

from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Doubles, Floats, Ints
from billetscan.inspection.chmm import Chmm
from billetscan.inspection.packing import (
    lane_zeros,
    pack_mixtures,
    pack_trellis,
    pack_windows,
    unpack_windows,
)
from billetscan_tools.training.moments import add_moments
from billetscan_tools.training.smoothing import Posteriors, extra_slabs, smooth


@dataclass(frozen=True)
class Counts:
    start: Doubles
    transitions: dict[str, Doubles]  # by the model's name for the table; only those that it has
    moments: Doubles  # [chain, state, component, feature, power 0 to 2], about the model's means


class Counter:
    """Holds the training windows in lanes, for all iterations."""

    def __init__(self, windows: Floats) -> None:
        self._count = len(windows)
        self._features = pack_windows(windows)

    def over_all_paths(self, model: Chmm) -> tuple[Counts, float]:
        """Expected counts and the mean log likelihood. The transitions must respect `probability_floor`."""
        groups, steps, chains = self._features.shape[:3]
        trellis = pack_trellis([model], steps + extra_slabs(chains), in_logs=False)
        found = Posteriors(
            log_likelihoods=lane_zeros(groups),
            occupancy=lane_zeros(groups, steps, chains, model.states),
            counts=np.zeros(trellis.tables.shape[:-1]),
        )
        smooth(pack_mixtures([model]), trellis, self._features, self._count, found)
        counts = Counts(
            start=unpack_windows(found.occupancy[:, 0], self._count).sum(axis=0, dtype=np.float64),
            transitions=_by_table(found.counts, chains),
            moments=self._moments(model, found.occupancy, winner_takes_all=False),
        )
        return counts, float(unpack_windows(found.log_likelihoods, self._count).mean(dtype=np.float64))

    def along(self, model: Chmm, paths: Ints) -> Counts:
        """Counts along `paths[window, step, chain]`, each segment going to its state's best component."""
        occupancy = np.eye(model.states, dtype=np.float32)[paths]
        transitions: dict[str, Doubles] = {}
        for chain, table in enumerate(model.transitions):
            parents = np.moveaxis(paths[:, :-1, max(chain - 1, 0) : chain + 2], -1, 0)
            entries = np.ravel_multi_index((*parents, paths[:, 1:, chain]), table.shape)
            used = np.bincount(entries.ravel(), minlength=table.size).reshape(table.shape)
            name = _table_name(chain, model.chains)
            transitions[name] = transitions.get(name, np.zeros(table.shape)) + used
        return Counts(
            start=occupancy[:, 0].sum(axis=0, dtype=np.float64),
            transitions=transitions,
            moments=self._moments(model, pack_windows(occupancy), winner_takes_all=True),
        )

    def _moments(self, model: Chmm, occupancy: Floats, *, winner_takes_all: bool) -> Doubles:
        moments = np.zeros((*model.means.shape, 3))
        add_moments(pack_mixtures([model]), self._features, occupancy, winner_takes_all, moments)
        return moments


def _table_name(chain: int, chains: int) -> str:
    return f"{'first' if chain == 0 else 'inner' if chain < chains - 1 else 'last'}_transitions"


def _by_table(staged: Doubles, chains: int) -> dict[str, Doubles]:
    """Undo the kernels' layout, where the first two chains share a table for each new state of the first."""
    states = staged.shape[1]
    branches, inner, last = staged[:-2], staged[-2], staged[-1, :, :states]
    if chains == 1:
        return {"first_transitions": branches[0, :, 0]}
    if chains == 2:
        both = branches[:, :, :states]
        return {"first_transitions": np.einsum("iabj->abi", both), "last_transitions": both.sum(axis=0)}
    both = branches.reshape((states,) * 5)
    return {
        "first_transitions": np.einsum("iabcj->abi", both),
        "inner_transitions": inner.reshape((states,) * 4) + both.sum(axis=0),
        "last_transitions": last,
    }
