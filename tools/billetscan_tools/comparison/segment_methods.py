"""The second paper's Table 2: Bayesian network classifiers on the 40 features."""

import time
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Flags
from billetscan.inspection.network import NAMES, Network
from billetscan_tools.comparison.rates import Rate
from billetscan_tools.comparison.samples import HOLD_OUT
from billetscan_tools.training import search
from billetscan_tools.training.network import FOLDS, Cases, fit_network

CLASS_NODE = "class"
# The family, and whether the search floats.
METHODS = {
    "NB": (search.NAIVE, False),
    "CFS-SNB": (search.SELECTIVE_NAIVE, True),
    "HCS-TAN": (search.TREE_AUGMENTED, False),
    "CFS-TAN": (search.TREE_AUGMENTED, True),
    "CFS-SUN": (search.UNRESTRICTED, True),
}


@dataclass(frozen=True)
class SegmentResult:
    folds: Rate  # flattering, because the search chose the structure by it
    hold_out_percent: float
    arcs: list[tuple[str, str]]  # from parent to child
    features: int
    evaluations: int
    parameters: int
    search_s: float


def learn_and_test(method: str, data: Cases) -> SegmentResult:
    family, floating = METHODS[method]
    known = data.where(data.folds != HOLD_OUT)
    began_s = time.process_time()
    learned = search.search(known, family, floating=floating)
    search_s = time.process_time() - began_s
    by_fold = [
        _right(
            fit_network(known.where(known.folds != fold), learned.structure), known.where(known.folds == fold)
        )
        for fold in range(FOLDS)
    ]
    network = fit_network(known, learned.structure)
    names = [CLASS_NODE, *(NAMES[network.inputs][asked] for asked in network.asks[1:])]
    return SegmentResult(
        folds=Rate.over(by_fold),
        hold_out_percent=100 * float(_right(network, data.where(data.folds == HOLD_OUT)).mean()),
        arcs=[(names[parent], names[node]) for node, own in enumerate(network.families) for parent in own],
        features=len(names) - 1,
        evaluations=learned.evaluations,
        parameters=network.parameter_count,
        search_s=search_s,
    )


def _right(network: Network, cases: Cases) -> Flags:
    return np.asarray(network.log_joint(cases.values).argmax(axis=1) == cases.labels)
