"""Takes the 40 features, or only those that a network asks for, from segments of a sheet."""

from collections.abc import Collection

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.features import FEATURES, OF_HEIGHTS
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Pipeline
from billetscan.inspection.sheet import Sheet
from billetscan.kernels.features import describe_segments

_ALL = range(len(FEATURES))


class Describer:
    def __init__(self, grid: Grid, pipeline: Pipeline, asked: Collection[int] = _ALL) -> None:
        assert pipeline.features, "a model that asks for features is checked to have their thresholds"
        self._thresholds = pipeline.features.detail_mm, pipeline.features.depth_mm
        self._agreed, self._pitch_mm = pipeline.agreed_depth, (grid.head.dx_mm, grid.head.dy_mm)
        self._wanted = np.isin(_ALL, list(asked))
        self._needs_heights = self._wanted[: len(OF_HEIGHTS)].any()
        self._size = 2 * grid.cell_rows, min(2 * grid.cell_points, grid.head.points)
        # The sheet's first and last rows lack the neighbours that agreed depth reads.
        self._corner_bounds = (1, 0), np.subtract((grid.sheet_rows - 1, grid.head.points), self._size)
        lefts = np.arange(grid.segments_across) * grid.cell_points
        lefts[-1] = grid.head.points  # flush with the edge, so that no point is left out
        tops = grid.core.start + np.arange(grid.hop) * grid.cell_rows
        self.fresh_corners: Ints = np.dstack(np.meshgrid(tops, lefts, indexing="ij")).astype(np.int32)

    def at(self, sheet: Sheet, corners: Ints) -> Floats:
        """For each first row and column, which is moved onto the sheet if need be.

        `fresh_corners[step, segment across]` are those of the segments that `Segments.advance` gives.
        """
        corners = np.clip(corners.reshape(-1, 2), *self._corner_bounds).astype(np.int32, order="C")
        height_mm = sheet.raw_mm(slice(None)) if self._needs_heights else sheet.depth[:0]
        features = np.empty((len(corners), len(FEATURES)), np.float32)
        describe_segments(
            height_mm,
            sheet.depth,
            corners,
            self._size,
            self._pitch_mm,
            (sheet.gain, *self._thresholds),
            self._agreed,
            self._wanted,
            features,
        )
        return features

    def around(self, sheet: Sheet, middles: Ints) -> Floats:
        return self.at(sheet, middles - np.array(self._size, np.int32) // 2)
