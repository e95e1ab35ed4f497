"""The classifier that tells a flaw from glare and scale, on the few regions that the CHMM leaves."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from billetscan.arrays import Floats, Ints

# What `kernels.traits.describe` says of a region. Depths are in units of the least flaw depth.
TRAITS = (
    "length_mm",
    "width_mm",
    "extent_across_mm",
    "elongation",
    "area_mm2",
    "points",
    "profiles",
    "fill",
    "outline_jitter_mm",
    "floor",
    "typical_floor",
    "floor_flicker",
    "floor_below_banks",
    "floor_below_ends",
    "contrast",
    "contrast_to_noise",
    "mean_depth",
    "missing_inside",
    "raised_inside",
    "sunken_inside",
    "roughness_across",
    "roughness_along",
    "spikeless_share",
    "spikeless_run_mm",
    "raised_on_quiet_bank",
    "raised_on_busy_bank",
    "missing_on_quiet_bank",
    "missing_on_busy_bank",
    "roughness_of_quiet_bank",
    "roughness_of_busy_bank",
    "higher_bank",
    "raised_at_ends",
    "missing_at_ends",
    "sunken_beside",
    "raised_around",
    "sunken_around",
    "missing_around",
    "roughness_around",
    "missing_afar",
    "noise_afar",
    "room_to_edge_mm",
    "saturation",
    "even_floor_share",
    "even_floor_mm2",
    "wall_depth",
    "tip_depth",
    "unbroken_length_mm",
    "unbroken_share",
    "spikes_around",
    "rim_depth",
    "rim_depth_at_tips",
    "widest_row_mm",
    "evenness_of_width",
    "holes_around",
    "holes_afar",
    "holes_on_banks",
    "holes_at_ends",
    "steel_at_ends",
    "floor_below_around",
    "slant",
    "crookedness_mm",
    "flicker_of_width",
    "end_width_share",
    "lowered_mm",
    "unrest_mm",
    "narrowest_hole_mm",
    "widest_hole_mm",
    "evenness_of_hole",
)

_LEAST_OF_A_DROPOUT = {"missing_inside": 0.98, "width_mm": 3.0, "length_mm": 15.0}


def is_dropout(traits: Floats) -> bool:
    """No wall shows, and it is too wide for a slit and too long for a pit. The coverage accounts for it.

    The models have met none larger than a patch of glare, and would take one for a gouge.
    """
    return all(traits[TRAITS.index(name)] > least for name, least in _LEAST_OF_A_DROPOUT.items())


class SecondStage(ABC):
    """A region whose score is above `threshold` is a flaw."""

    threshold: float

    @abstractmethod
    def scores(self, traits: Floats) -> Floats:
        """Log odds that each region is a flaw."""

    @property
    def features(self) -> list[int] | None:
        """Those of `FEATURES` that it asks for, if it reads these in place of the traits."""
        return None

    def with_threshold(self, threshold: float) -> Self:
        changed = copy.copy(self)
        object.__setattr__(changed, "threshold", threshold)
        return changed

    def _store_as(self, kind: type[np.number], *names: str) -> None:
        for name in names:
            given = np.asarray(getattr(self, name), np.float64)
            stored = np.array(given, kind, order="C")
            if not (np.isfinite(stored).all() and np.allclose(stored, given) and np.isfinite(self.threshold)):
                raise ValueError(f"{name} and threshold must be finite and in range")
            object.__setattr__(self, name, stored)


@dataclass(frozen=True, eq=False)
class Trees(SecondStage):
    """Boosted decision trees, node by node.

    A node `asks` for a trait, and leads to the next node if that is at most its value, else to `right`.
    A leaf asks for -1, and adds its value to the score.
    """

    roots: Ints
    asks: Ints
    values: Floats
    right: Ints
    threshold: float
    kind: str = "trees"

    def __post_init__(self) -> None:
        self._store_as(np.int32, "roots", "asks", "right")
        self._store_as(np.float32, "values")
        nodes = len(self.asks)
        if (
            any(array.shape != (nodes,) for array in (self.asks, self.values, self.right))
            or self.roots.ndim != 1
        ):
            raise ValueError("asks, values and right must be lists of one length")
        if not len(self.roots) or self.roots.min() < 0 or self.roots.max() >= nodes:
            raise ValueError("roots must name at least one node, and none that is not there")
        if self.asks.min() < -1 or self.asks.max() >= len(TRAITS):
            raise ValueError(f"asks must be -1 or one of the {len(TRAITS)} traits")
        # Steps lead only forward, so every walk ends at a leaf.
        forks = np.flatnonzero(self.asks >= 0)
        if ((self.right[forks] <= forks) | (self.right[forks] >= nodes)).any():
            raise ValueError("right must lead to a later node")

    @cached_property
    def _nodes(self) -> Ints:
        """As `kernels.trees` reads them."""
        own, is_leaf = np.arange(len(self.asks)), self.asks < 0
        turns = np.where(is_leaf, own, own + 1), np.where(is_leaf, own, self.right)
        return np.column_stack((self.asks.clip(0), self.values.view(np.int32), *turns)).astype(np.int32)

    def scores(self, traits: Floats) -> Floats:
        from billetscan.kernels.trees import sum_trees  # loading a model must not load numba

        scores = np.empty(len(traits), np.float32)
        sum_trees(traits, self.roots, self._nodes, scores)
        return scores
