"""Gathers what a second stage learns from: the regions that a model's first stage points to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Flags, Floats, Ints
from billetscan.inspection.describer import Describer
from billetscan.inspection.detector import Detector
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Model
from billetscan.inspection.network import NAMES, Inputs
from billetscan.inspection.settings import Recipe
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.regions import BOTTOM, POINTS, TOP
from billetscan_tools.specimen import Specimen
from billetscan_tools.training.truth import flaw_maps, stream, under

_NEAR_ALONG_MM, _NEAR_ACROSS_MM = 8.0, 2.0
_MAIN_SHARE = 0.25
_PLAIN_LENGTH_MM = 25.0


@dataclass(frozen=True)
class Regions:
    flaws: Floats  # [region, trait or feature]
    others: Floats
    length_mm: float

    @classmethod
    def joined(cls, parts: Sequence["Regions"]) -> "Regions":
        flaws, others = (
            np.concatenate([part.flaws for part in parts]),
            np.concatenate([part.others for part in parts]),
        )
        return cls(flaws, others, sum(part.length_mm for part in parts))


def harvest_regions(specimen: Specimen, model: Model, recipe: Recipe, inputs: Inputs = "traits") -> Regions:
    """Mere crumbs of a flaw are left out."""
    gatherer = stream(
        specimen, model.pipeline, recipe, lambda grid: _RegionGatherer(grid, model, specimen, recipe, inputs)
    )
    flaws, others = (
        np.array(rows, np.float32).reshape(-1, len(NAMES[inputs]))
        for rows in (gatherer.flaws, gatherer.others)
    )
    return Regions(flaws, others, specimen.length_mm)


class _RegionGatherer:
    def __init__(self, grid: Grid, model: Model, specimen: Specimen, recipe: Recipe, inputs: Inputs) -> None:
        self.grid, self._detector = grid, Detector(grid, model)
        self._describer = Describer(grid, model.pipeline) if inputs == "features" else None
        self._maps = flaw_maps(specimen, recipe)
        self.flaws: list[Floats] = []
        self.others: list[Floats] = []

    def reset(self) -> None:
        self._detector.reset()

    def examine(self, sheet: Sheet) -> list[Piece]:
        regions = self._detector.suspected(sheet)
        if len(regions):
            flawed, touched = (under(each, sheet) for each in self._maps)
            described = self._detector.describe(sheet, regions, self._describer)
            for region, traits in zip(regions, described, strict=True):
                self._sort(flawed, touched, region, traits)
        return []

    def _sort(self, flawed: Flags, touched: Flags, region: Ints, traits: Floats) -> None:
        top, bottom, left, right, points = region[[TOP, BOTTOM, LEFT, RIGHT, POINTS]].tolist()
        along, across = self.grid.rows_in(_NEAR_ALONG_MM), self.grid.points_in(_NEAR_ACROSS_MM)
        nearby = flawed[max(0, top - along) : bottom + along, max(0, left - across) : right + across].sum()
        inside = flawed[top:bottom, left:right]
        if not nearby:
            if not touched[top:bottom, left:right].any():  # a faint flaw is no example of sound steel
                self.others.append(traits)
        elif inside.sum() >= _MAIN_SHARE * nearby and (
            inside.sum() >= _MAIN_SHARE * points
            or inside.any(axis=1).sum() >= self.grid.rows_in(_PLAIN_LENGTH_MM)
        ):
            self.flaws.append(traits)
