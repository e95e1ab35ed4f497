"""Evaluates a Bayesian network classifier whose attributes are all observed."""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.jit import kernel, subroutine


@subroutine
def table_row(parents: Ints, levels: Ints, level: Ints) -> tuple[int, int]:
    """The row of a node's table that its parents' `level` picks, and how many rows the table has."""
    row, rows = 0, 1
    for parent in parents:
        if parent >= 0:
            row, rows = row * levels[parent] + level[parent], rows * levels[parent]
    return row, rows


@kernel("void(f4[:, ::1], i4[::1], f4[:, ::1], i4[::1], i4[:, ::1], f4[::1], f4[:, ::1])", allocates=True)
def log_joint(
    cases: Floats, asks: Ints, cuts: Floats, levels: Ints, parents: Ints, tables: Floats, joint: Floats
) -> None:
    """`joint[case, class]`: the log probability of the class together with the case's attributes.

    Node 0 is the class. Any other node `asks` for a column of `cases`, and takes as its level the number
    of its `cuts` below that. `parents` is padded with -1. `tables` holds each node's log probabilities in
    turn, indexed by its parents' levels and last by its own.
    """
    level = np.empty(len(asks), np.int32)
    for case in range(len(cases)):
        for node in range(1, len(asks)):
            level[node] = np.searchsorted(cuts[node, : levels[node] - 1], cases[case, asks[node]])
        for label in range(levels[0]):
            level[0], table, total = label, 0, 0.0
            for node in range(len(asks)):
                row, rows = table_row(parents[node], levels, level)
                total += tables[table + row * levels[node] + level[node]]
                table += rows * levels[node]
            joint[case, label] = total
