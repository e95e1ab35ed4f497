"""Scores a network's structure by the cases that it gets wrong in cross-validation.

A step of the search changes the parents of one node. So each node's term of the log joint probability is
kept for every case and class, and a trial computes one term anew. The terms are whole numbers, in the last
decimal of a stored table, so that taking one out of the sum leaves no rounding behind.
"""

import math

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Ints
from billetscan.kernels.jit import allocating_subroutine, kernel
from billetscan.kernels.network import table_row
from billetscan_tools.training.network import LEAST_PROBABILITY, LOG_DECIMALS, Cases, Structure

Terms = NDArray[np.int64]  # [case, class]

_UNIT = 10.0**LOG_DECIMALS


@allocating_subroutine
def _count(data: Ints, levels: Ints, folds: Ints, node: int, parents: Ints) -> Ints:
    """[fold, row, level], from the cases outside each fold. A last level holds the row's sum."""
    most_rows = 1
    for fold in range(len(data)):
        most_rows = max(most_rows, table_row(parents, levels[fold], data[fold, 0])[1])
    counts = np.zeros((len(data), most_rows, levels[:, node].max() + 1), np.int32)
    for fold in range(len(data)):
        own_levels = levels[fold]
        for case in range(len(folds)):
            if folds[case] != fold:
                row = table_row(parents, own_levels, data[fold, case])[0]
                counts[fold, row, data[fold, case, node]] += 1
                counts[fold, row, -1] += 1
    return counts


@kernel(
    "i8(i4[:, :, ::1], i4[:, ::1], i4[::1], i8, i4[::1], i8[:, ::1], i8[:, ::1], i8[::1], i8, i8[:, ::1])",
    allocates=True,
)
def _errors_with(
    data: Ints,
    levels: Ints,
    folds: Ints,
    node: int,
    parents: Ints,
    joint: Terms,
    old: Terms,
    order: NDArray[np.intp],
    limit: int,
    new: Terms,
) -> int:
    """Write the node's `new` term, and count the errors of `joint - old + new`, but only up to `limit`.

    `data[fold, case, node]` is every case as cut for that fold, and `levels[fold, node]` goes with it.
    """
    counts, errors = _count(data, levels, folds, node, parents), 0
    for case in order:
        fold = folds[case]
        level = data[fold, case]
        truth, likeliest, highest = level[0], 0, 0
        for label in range(levels[fold, 0]):
            level[0] = label
            row = table_row(parents, levels[fold], level)[0]
            count, total = counts[fold, row, level[node]], counts[fold, row, -1]
            share = count / total if count else LEAST_PROBABILITY if total else 1 / levels[fold, node]
            new[case, label] = np.rint(np.log(share) * _UNIT)
            own = joint[case, label] - old[case, label] + new[case, label]
            if label == 0 or own > highest:
                likeliest, highest = label, own
        level[0] = truth
        errors += likeliest != truth
        if errors >= limit:
            break
    return errors


class CrossValidation:
    """Holds one structure, its `errors`, and how many `evaluations` were made. Each fold has its own cuts."""

    def __init__(self, cases: Cases, structure: Structure) -> None:
        self._labels, self._folds = cases.labels, cases.folds.astype(np.int32)
        cuts = [cases.where(cases.folds != fold).cuts() for fold in range(cases.folds.max() + 1)]
        self._data = np.array([cases.as_levels(own) for own in cuts])
        self._levels = np.ascontiguousarray(self._data.max(axis=1) + 1)
        self.most_levels: list[int] = self._levels.max(axis=0).tolist()
        self._terms = np.zeros((len(structure), len(cases.labels), self.most_levels[0]), np.int64)
        self._joint, self._trial = np.zeros((2, *self._terms.shape[1:]), np.int64)
        self._order = np.arange(len(cases.labels))
        self.structure, self.evaluations = structure, 1
        for node, parents in enumerate(structure):
            self.adopt(node, parents)

    def table_size(self, node: int, parents: tuple[int, ...]) -> int:
        return math.prod(self.most_levels[member] for member in (node, *parents))

    def errors_with(self, node: int, parents: tuple[int, ...], limit: int) -> int:
        """Were these the node's parents. The count stops at `limit`."""
        self.evaluations += 1
        return self._try(node, parents, limit)

    def adopt(self, node: int, parents: tuple[int, ...]) -> None:
        self.errors = self._try(node, parents, len(self._labels) + 1)
        self.structure = (*self.structure[:node], parents, *self.structure[node + 1 :])
        self._joint += self._trial - self._terms[node]
        self._terms[node] = self._trial
        # With the known mistakes first, a trial that is no better soon reaches its limit.
        self._order = np.argsort(self._joint.argmax(axis=1) == self._labels, kind="stable")

    def _try(self, node: int, parents: tuple[int, ...], limit: int) -> int:
        return _errors_with(
            self._data,
            self._levels,
            self._folds,
            node,
            np.array(parents, np.int32),
            self._joint,
            self._terms[node],
            self._order,
            limit,
            self._trial,
        )
