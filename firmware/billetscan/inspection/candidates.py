"""From the segments that are suspect to regions of the depth map, their traits and their sizes."""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.buffers import aligned
from billetscan.inspection.grid import Grid
from billetscan.inspection.second_stage import TRAITS
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.inspection.view import stretches_of
from billetscan.kernels.floor_trace import IS_GLARE, TRACE_ROWS
from billetscan.kernels.hollows import LEFT, RIGHT, RUN_COLUMNS
from billetscan.kernels.lanes import LANES
from billetscan.kernels.measure import measure
from billetscan.kernels.middles import find_middles
from billetscan.kernels.regions import BOTTOM, REGION_COLUMNS, TOP, find_regions, mark_suspects
from billetscan.kernels.surroundings import ZONES
from billetscan.kernels.traits import describe
from billetscan.kernels.zones import STATISTICS

_SHEET_END_MM = 3.0


class Candidates:
    """A region is valid until the next `find`."""

    def __init__(self, grid: Grid, side_weight: float) -> None:
        self._grid, self._side_weight = grid, side_weight
        self._pitch_mm = grid.head.dx_mm, grid.head.dy_mm
        self._layout = grid.cell_rows, grid.cell_points, grid.core.start, grid.core.stop
        self._suspects = np.zeros((grid.sheet_rows // grid.cell_rows, grid.cells_across), np.bool_)
        self._wanted = np.zeros((len(self._suspects), grid.columns // LANES - 1), np.bool_)
        self._agreed = aligned(grid.sheet_rows, grid.columns, 0)
        self._marks = np.zeros((grid.sheet_rows, self._wanted.shape[1]), np.int32)
        # Sized for a chequered sheet. Pages that are never written take no memory.
        most_runs = grid.sheet_rows * grid.columns // 2
        self._runs = np.empty((most_runs, RUN_COLUMNS), np.int32)
        self._regions = np.empty((most_runs, REGION_COLUMNS), np.int32)
        self._outline = np.zeros((grid.sheet_rows, 3), np.int32)
        self._zones = np.zeros((ZONES, STATISTICS))
        self._surface = np.zeros((3, max(grid.sheet_rows, grid.columns)), np.float32)
        self._trace = np.zeros((TRACE_ROWS, self._surface.shape[1]), np.float32)

    def find(self, sheet: Sheet, evidence: Floats, least: float, last_cell: int) -> Ints:
        suspects, wanted = self._suspects, self._wanted
        if not mark_suspects(
            evidence, least, last_cell, self._grid.cell_points, self._pitch_mm[0], suspects, wanted
        ):
            return self._regions[:0]
        found = find_regions(
            sheet.depth,
            suspects,
            wanted,
            self._layout,
            self._pitch_mm,
            self._side_weight,
            self._agreed,
            self._marks,
            self._runs,
            self._regions,
        )
        return self._regions[:found]

    def describe(self, sheet: Sheet, regions: Ints) -> Floats:
        traits = np.empty((len(regions), len(TRAITS)), np.float32)
        describe(
            sheet.depth,
            self._agreed,
            sheet.reflectance,
            sheet.refits,
            self._runs,
            regions,
            self._pitch_mm,
            self._outline,
            self._zones,
            traits,
        )
        return traits

    def middles(self, regions: Ints) -> Ints:
        """A row and a column on each."""
        middles = np.empty((len(regions), 2), np.int32)
        find_middles(self._runs, regions, middles)
        return middles

    def measure(self, sheet: Sheet, region: Ints) -> Piece:
        dx_mm, dy_mm = self._pitch_mm
        first, last, across_mm, width_mm, floor = measure(
            sheet.depth,
            self._agreed,
            self._runs,
            region,
            self._pitch_mm,
            self._outline,
            self._zones,
            self._surface,
            self._trace,
        )
        depth, confirmed_depth, deepest_row, floor_seen, has_glare_rows = floor
        top, bottom = region[TOP], region[BOTTOM]
        glare_rows = stretches_of(self._trace[IS_GLARE, top:bottom] > 0) if has_glare_rows else []
        position_mm = sheet.position_mm[top:bottom]
        return Piece(
            start_mm=float(sheet.position_mm[first]),
            end_mm=float(sheet.position_mm[last]) + dy_mm,
            left_mm=int(region[LEFT]) * dx_mm,
            right_mm=int(region[RIGHT]) * dx_mm,
            across_mm=across_mm,
            width_mm=width_mm,
            depth_mm=depth / sheet.gain,
            floor_seen=floor_seen,
            continues=last >= len(sheet.depth) - 2 - self._grid.rows_in(_SHEET_END_MM),
            deepest_at_mm=float(sheet.position_mm[deepest_row]),
            confirmed_depth_mm=confirmed_depth / sheet.gain,
            glare_spans_mm=tuple(
                (position_mm.item(start), position_mm.item(stop - 1) + dy_mm) for start, stop in glare_rows
            ),
        )
