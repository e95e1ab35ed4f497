"""Evaluates a sum of decision trees."""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.jit import kernel

# Columns of `nodes`. VALUE holds the bits of a float32, so that a node is one quarter of a cache line.
ASK, VALUE, IF_AT_MOST, IF_ABOVE = range(4)

_ABREAST = 64


@kernel("void(f4[:, ::1], i4[::1], i4[:, ::1], f4[::1])", allocates=True)
def sum_trees(traits: Floats, roots: Ints, nodes: Ints, scores: Floats) -> None:
    """A node compares the trait that it asks for with its value. A leaf leads to itself, and adds its value.

    Many trees are walked abreast and without a branch, because the processor can guess no turn.
    """
    places = np.empty(_ABREAST, np.uint32)
    steps, values = nodes.reshape(-1).view(np.uint32), nodes.reshape(-1).view(np.float32)
    scores[:] = 0
    for first in range(0, len(roots), _ABREAST):
        trees = np.uint64(min(_ABREAST, len(roots) - first))
        for case in range(len(traits)):
            own = traits[case]
            for tree in range(trees):
                places[tree] = roots[first + np.int64(tree)]
            moved = np.uint32(1)
            while moved:
                moved = np.uint32(0)
                for tree in range(trees):
                    node = places[tree]
                    at = np.uint64(4) * node
                    is_above = not own[steps[at + np.uint64(ASK)]] <= values[at + np.uint64(VALUE)]
                    places[tree] = steps[at + np.uint64(IF_AT_MOST + is_above)]
                    moved |= places[tree] ^ node
            score = scores[case]
            for tree in range(trees):
                score += values[4 * places[tree] + VALUE]
            scores[case] = score
