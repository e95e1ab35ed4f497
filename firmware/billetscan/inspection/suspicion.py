"""The first stage, which says which segments are suspect: the CHMMs, or a network in their place."""

from typing import Protocol

import numpy as np

from billetscan.arrays import Floats
from billetscan.inspection.describer import Describer
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Model, Pipeline
from billetscan.inspection.network import Network
from billetscan.inspection.segments import Segments, last_cell
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.windows import WindowJudge


class FirstStage(Protocol):
    def reset(self) -> None: ...

    def evidence(self, sheet: Sheet) -> Floats | None:
        """For a flaw, by [step, segment across], up to `last_cell`. None if there is none."""


class ByWindows:
    def __init__(self, grid: Grid, model: Model) -> None:
        self._segments = Segments(grid, model.pipeline)
        self._judge = WindowJudge(
            *model.chmms(), model.pipeline.steps, grid.segments_across, model.window_threshold
        )

    def reset(self) -> None:
        self._segments.reset()
        self._judge.reset()

    def evidence(self, sheet: Sheet) -> Floats | None:
        return self._judge.evidence if self._judge.judge(self._segments.advance(sheet)) else None


class BySegments:
    """The second paper's method: a segment's evidence is its own log odds, less the network's threshold."""

    def __init__(self, grid: Grid, pipeline: Pipeline, network: Network) -> None:
        self._network, self._hop = network, grid.hop
        self._describer = Describer(grid, pipeline, network.features or ())
        self._evidence = np.empty((last_cell(grid) + 1, grid.segments_across), np.float32)
        self.reset()

    def reset(self) -> None:
        self._evidence.fill(-np.inf)

    def evidence(self, sheet: Sheet) -> Floats:
        scores = self._network.scores(self._describer.at(sheet, self._describer.fresh_corners))
        self._evidence[: -self._hop] = self._evidence[self._hop :]
        self._evidence[-self._hop :] = scores.reshape(self._hop, -1) - self._network.threshold
        return self._evidence


def first_stage(grid: Grid, model: Model) -> FirstStage:
    if model.segment_classifier:
        return BySegments(grid, model.pipeline, model.segment_classifier)
    return ByWindows(grid, model)
