"""Finds the flaws in a sheet: the first stage points to segments, and the second confirms their hollows."""

from typing import Protocol

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.candidates import Candidates
from billetscan.inspection.describer import Describer
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Model
from billetscan.inspection.second_stage import is_dropout
from billetscan.inspection.segments import last_cell
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.inspection.suspicion import first_stage
from billetscan.kernels import network, trees  # noqa: F401 - or the first hollow would load them in mid-billet


class Examiner(Protocol):
    """Is shown each sheet of a billet in turn. Training and plotting look on through this."""

    def reset(self) -> None: ...

    def examine(self, sheet: Sheet) -> list[Piece]: ...


class Detector:
    def __init__(self, grid: Grid, model: Model) -> None:
        self._model, self._last_cell = model, last_cell(grid)
        self._first_stage = first_stage(grid, model)
        self.candidates = Candidates(grid, model.pipeline.side_weight)
        features = model.second_stage.features if model.second_stage else None
        self._describer = None if features is None else Describer(grid, model.pipeline, features)

    def reset(self) -> None:
        self._first_stage.reset()

    def suspected(self, sheet: Sheet) -> Ints:
        """The regions that the first stage points to."""
        if (evidence := self._first_stage.evidence(sheet)) is None:
            return np.empty((0, 0), np.int32)
        return self.candidates.find(sheet, evidence, self._model.segment_threshold, self._last_cell)

    def examine(self, sheet: Sheet) -> list[Piece]:
        regions, stage = self.suspected(sheet), self._model.second_stage
        if len(regions) and stage:
            described = self.describe(sheet, regions, self._describer)
            confirmed = np.flatnonzero(stage.scores(described) > stage.threshold).tolist()
            regions = regions[[at for at in confirmed if self._describer or not is_dropout(described[at])]]
        return [self.candidates.measure(sheet, region) for region in regions]

    def describe(self, sheet: Sheet, regions: Ints, describer: Describer | None) -> Floats:
        """Their traits or, with a describer, the features of a segment around the middle of each."""
        if describer:
            return describer.around(sheet, self.candidates.middles(regions))
        return self.candidates.describe(sheet, regions)
