"""Cuts a continuous attribute into intervals by Fayyad and Irani's rule of minimum description length."""

import math

import numpy as np
from scipy.special import xlogy

from billetscan.arrays import Doubles, Floats, Ints


def cuts_for(values: Floats, labels: Ints) -> list[float]:
    """In rising order. A value belongs to the interval numbered by the cuts below it."""
    distinct, rank = np.unique(values, return_inverse=True)
    counts = np.zeros((len(distinct), labels.max() + 1))
    np.add.at(counts, (rank, labels), 1)
    cuts, pending = [], [(0, len(distinct))]
    while pending:
        start, stop = pending.pop()
        if split := _worthwhile_split(counts[start:stop]):
            below, above = distinct[start + split - 1 : start + split + 1]
            # Between neighbouring floats the middle rounds to one of them, and it must not be the upper.
            cuts.append(float(middle if (middle := below / 2 + above / 2) < above else below))
            pending += [(start, start + split), (start + split, stop)]
    return sorted(cuts)


def _bits(counts: Doubles) -> Doubles:
    """The entropy of each row of class counts."""
    total = counts.sum(axis=-1, keepdims=True)
    return np.asarray(-xlogy(counts / total, counts / total).sum(axis=-1) / math.log(2))


def _worthwhile_split(counts: Doubles) -> int:
    """How many of the distinct values go below the best cut, or 0 if it does not pay for its description."""
    if len(counts) < 2:
        return 0
    whole = counts.sum(axis=0)
    lower = np.cumsum(counts[:-1], axis=0)
    upper, cases = whole - lower, whole.sum()
    left_over = (lower.sum(axis=1) * _bits(lower) + upper.sum(axis=1) * _bits(upper)) / cases
    best = int(left_over.argmin())
    parts = np.array([whole, lower[best], upper[best]])
    classes, bits = np.count_nonzero(parts, axis=1), _bits(parts)
    cost = math.log2(cases - 1) + math.log2(3 ** classes[0] - 2) - (classes * bits) @ (1, -1, -1)
    return best + 1 if bits[0] - left_over[best] > cost / cases else 0
