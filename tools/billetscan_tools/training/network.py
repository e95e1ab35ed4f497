"""Fits a Bayesian network classifier of a given structure, by maximum likelihood."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import xlogy

from billetscan.arrays import Doubles, Flags, Floats, Ints
from billetscan.inspection.network import Inputs, Network
from billetscan_tools.training.discretisation import cuts_for

# Each node's parents. Node 0 is the class, and node n is column n - 1 of the cases.
Structure = tuple[tuple[int, ...], ...]

FOLDS = 5
LEAST_PROBABILITY = 1e-5  # the paper's stand-in for zero
LOG_DECIMALS = 5


@dataclass(frozen=True)
class Cases:
    values: Floats  # [case, attribute]
    labels: Ints  # 0 is the flaw
    folds: Ints
    inputs: Inputs = "features"

    def where(self, chosen: Flags) -> "Cases":
        return Cases(self.values[chosen], self.labels[chosen], self.folds[chosen], self.inputs)

    def cuts(self) -> list[list[float]]:
        return [cuts_for(column, self.labels) for column in self.values.T]

    def as_levels(self, cuts: Sequence[Sequence[float]]) -> Ints:
        """[case, node]"""
        columns = [
            np.searchsorted(np.array(own, np.float32), column)
            for own, column in zip(cuts, self.values.T, strict=True)
        ]
        return np.column_stack((self.labels, *columns)).astype(np.int32)


def naive(attributes: int) -> Structure:
    return ((), *[(0,)] * attributes)


def markov_blanket(structure: Structure) -> set[int]:
    """The class, its parents, its children and theirs. No other node has a say in the class."""
    families = [(node, *parents) for node, parents in enumerate(structure)]
    return {member for family in families if 0 in family for member in family}


def fit_network(cases: Cases, structure: Structure) -> Network:
    """It leaves out the attributes that have no say, and those that no cut divides."""
    cuts = [[0.0], *cases.cuts()]
    data = cases.as_levels(cuts[1:])
    nodes = [node for node in sorted(markov_blanket(structure)) if cuts[node]]
    families = [[parent for parent in structure[node] if parent in nodes] for node in nodes]
    most_cuts, most_parents = max(len(cuts[node]) for node in nodes), max(map(len, families))
    return Network(
        asks=np.array(nodes) - 1,
        cuts=np.array([np.pad(cuts[node], (0, most_cuts - len(cuts[node])), "edge") for node in nodes]),
        levels=data[:, nodes].max(axis=0) + 1,
        parents=np.array([[*map(nodes.index, own), *[-1] * (most_parents - len(own))] for own in families]),
        tables=np.concatenate(
            [_log_table(data, [*family, node]) for node, family in zip(nodes, families, strict=True)]
        ),
        threshold=0.0,
        inputs=cases.inputs,
    )


def chow_liu(cases: Cases) -> Structure:
    """Tree-augmented naive Bayes with no search: the tree of the most mutual information, given the class."""
    data = cases.as_levels(cases.cuts())
    attributes = cases.values.shape[1]
    weights = np.zeros((attributes, attributes))
    for one, other in itertools.combinations(range(attributes), 2):
        joint = _counts(data, (0, one + 1, other + 1)) / len(data)
        parts = joint, joint.sum(axis=(1, 2)), joint.sum(axis=1), joint.sum(axis=2)
        information = np.dot([xlogy(part, part).sum() for part in parts], (1, 1, -1, -1))
        weights[one, other] = -1 - information  # never 0, which would mean no edge
    root = int(data[:, 1:].max(axis=0).argmax())  # an undivided root would fall away, and part the tree
    mates = breadth_first_order(minimum_spanning_tree(weights), root, directed=False)[1].tolist()
    return ((), *((0,) if mate < 0 else (0, mate + 1) for mate in mates))


def _counts(data: Ints, nodes: Sequence[int]) -> Doubles:
    shape = [data[:, node].max() + 1 for node in nodes]
    cells = np.ravel_multi_index(tuple(data[:, node] for node in nodes), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.float64)


def _log_table(data: Ints, family: Sequence[int]) -> Doubles:
    counts = _counts(data, family)
    counts[counts.sum(axis=-1) == 0] = 1  # parents that never came together say nothing
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return np.asarray(np.log(np.where(shares > 0, shares, LEAST_PROBABILITY)).round(LOG_DECIMALS).ravel())
