"""A Bayesian network classifier of any structure, over a region's traits or a segment's 40 features."""

import graphlib
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.features import FEATURES
from billetscan.inspection.second_stage import TRAITS, SecondStage

Inputs = Literal["traits", "features"]
NAMES: dict[Inputs, tuple[str, ...]] = {"traits": TRAITS, "features": FEATURES}


@dataclass(frozen=True, eq=False)
class Network(SecondStage):
    """As `kernels.network.log_joint` reads it. Class 0 is the flaw."""

    asks: Ints
    cuts: Floats
    levels: Ints
    parents: Ints
    tables: Floats
    threshold: float
    kind: Literal["network"] = "network"
    inputs: Inputs = "traits"

    def __post_init__(self) -> None:
        self._store_as(np.int32, "asks", "levels", "parents")
        self._store_as(np.float32, "cuts", "tables")
        axes = [array.ndim for array in (self.asks, self.levels, self.tables, self.cuts, self.parents)]
        if axes != [1, 1, 1, 2, 2]:
            raise ValueError("cuts and parents must be tables, and the others lists")
        nodes, names = len(self.asks), NAMES[self.inputs]
        if not nodes or [array.shape[0] for array in (self.cuts, self.levels, self.parents)] != [nodes] * 3:
            raise ValueError("asks, cuts, levels and parents must have an entry for each node")
        if not set(self.asks[1:]) <= set(range(len(names))):
            raise ValueError(f"asks must name one of the {len(names)} {self.inputs}")
        if (
            self.levels[0] < 2
            or self.levels.min() < 1
            or self.levels[1:].max(initial=1) > self.cuts.shape[1] + 1
        ):
            raise ValueError("there must be two classes or more, and a cut between each two levels")
        if (np.diff(self.cuts) < 0).any():
            raise ValueError("cuts must not fall")
        if self.parents.size and not -1 <= self.parents.min() <= self.parents.max() < nodes:
            raise ValueError("parents must be nodes or -1")
        families = dict(enumerate(self.families))
        graphlib.TopologicalSorter(families).prepare()  # a cycle is a ValueError
        entries = sum(math.prod(self.levels[[node, *family]].tolist()) for node, family in families.items())
        if len(self.tables) != entries:
            raise ValueError(f"tables must have {entries} entries, not {len(self.tables)}")

    @property
    def families(self) -> list[list[int]]:
        """Each node's parents."""
        return [[parent for parent in row if parent >= 0] for row in self.parents.tolist()]

    @property
    def features(self) -> list[int] | None:
        return self.asks[1:].tolist() if self.inputs == "features" else None

    @property
    def parameter_count(self) -> int:
        """Independent probabilities, as the paper counts them."""
        levels = self.levels.tolist()
        return sum(
            (own - 1) * math.prod(levels[parent] for parent in family)
            for own, family in zip(levels, self.families, strict=True)
        )

    def log_joint(self, traits: Floats) -> Floats:
        from billetscan.kernels.network import log_joint  # loading a model must not load numba

        joint = np.empty((len(traits), self.levels[0]), np.float32)
        log_joint(traits, self.asks, self.cuts, self.levels, self.parents, self.tables, joint)
        return joint

    def scores(self, traits: Floats) -> Floats:
        joint = self.log_joint(traits)
        return np.asarray(joint[:, 0] - np.logaddexp.reduce(joint[:, 1:], axis=1))
