"""The segment features of a passing billet, which are what the CHMM observes."""

import numpy as np

from billetscan.arrays import Floats
from billetscan.inspection.buffers import aligned
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Pipeline
from billetscan.inspection.sheet import Sheet
from billetscan.kernels.lanes import LANES, padded
from billetscan.kernels.segments import FEATURES, SUMS, segment_features


def last_cell(grid: Grid) -> int:
    """The sheet's last row of cells waits for the next block: its points' neighbours are still to come."""
    return grid.sheet_rows // grid.cell_rows - 2


class Segments:
    def __init__(self, grid: Grid, pipeline: Pipeline) -> None:
        self._grid, self._pipeline = grid, pipeline
        self.first_row = (last_cell(grid) + 1 - grid.hop) * grid.cell_rows
        self._columns = aligned(SUMS, grid.columns, 0)
        self._cells = aligned(2 * SUMS, padded(grid.cells_across) + LANES, 0).reshape(2, SUMS, -1)
        self._features = np.zeros((grid.hop, grid.segments_across, FEATURES), np.float32)

    def reset(self) -> None:
        self._cells.fill(0)

    def advance(self, sheet: Sheet) -> Floats:
        """The segments that end with each row of cells from `first_row` on. Overwritten by the next call."""
        grid = self._grid
        segment_features(
            sheet.depth,
            self.first_row,
            grid.cell_rows,
            grid.cell_points,
            self._pipeline.agreed_depth,
            self._pipeline.side_weight,
            self._columns,
            self._cells,
            self._features,
        )
        return self._features
