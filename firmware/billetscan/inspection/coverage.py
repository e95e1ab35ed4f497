"""Keeps account of how much of the steel in view was judged, and reports the stretches that were not."""

import math

import numpy as np

from billetscan.inspection.acceptance import exceeds_limits
from billetscan.inspection.grid import Grid
from billetscan.inspection.section_check import SectionCheck
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Blind, Piece
from billetscan.inspection.view import View, stretches_of
from billetscan.kernels.spoil import count_spoiled, find_blind_rows
from billetscan.plc.states import Reason

_PATCH_SLACK = 1.15  # a patch of just the allowed size takes in the points that its edge cuts through
_MIN_PITCH_RATIO, _MAX_PITCH_RATIO = 0.7, 1.6  # outside these, profiles are dropped or count as lost


class Coverage:
    def __init__(self, grid: Grid, tracking: Tracking, recipe: Recipe) -> None:
        self._grid, self._recipe = grid, recipe
        self.view = View(grid, tracking, recipe.section.least_width_mm)
        self.section_check = SectionCheck(recipe)
        cell_length_mm = grid.cell_rows * grid.head.dy_mm
        self._cell_width_mm = grid.cell_points * grid.head.dx_mm
        longest_cells = _PATCH_SLACK * tracking.patch_length_mm / cell_length_mm
        self._patch_cells = longest_cells, tracking.patch_width_mm / self._cell_width_mm
        # The rows of cells that are kept reach back far enough to see that a patch is too long.
        rows = grid.hop + math.ceil(2 * longest_cells) + 2
        self._shares = np.zeros((rows, grid.cells_across), np.float32)
        self._edges_mm = np.zeros(rows + 1)
        self._blind = np.zeros(rows, np.bool_)
        self._columns = np.zeros(grid.columns, np.float32)
        self._scratch = np.zeros(self._shares.size, np.bool_), np.zeros(self._shares.size, np.int32)
        self.reset()

    def reset(self) -> None:
        self.view.reset()
        self.section_check.reset()
        self._shares.fill(0)
        self._judged_points = 0.0

    @property
    def judged_share(self) -> float:
        """The inspected fraction of the surface that the head should see, in the profiles with steel.

        Masked cut ends, the edges of the view, and missing or false points are not inspected. The caller
        deducts the intervals that `review` reports.
        """
        inspected_count = self._judged_points - self.view.edge_point_count
        return min(1.0, max(0.0, inspected_count) / max(1, self.view.points_faced))

    def review(self, sheet: Sheet, pieces: list[Piece]) -> list[Blind]:
        grid, core = self._grid, self._grid.core
        steel, is_too_noisy = count_spoiled(
            sheet.depth[core], grid.cell_rows, grid.cell_points, self._columns, self._shares
        )
        if sheet.has_gap:  # a bridged gap was not seen
            steel = min(steel, int(np.diff(sheet.steel[core]).sum()))
        self._edges_mm[: -grid.hop - 1] = self._edges_mm[grid.hop : -1]
        self._edges_mm[-grid.hop - 1 :] = sheet.position_mm[core.start : core.stop + 1 : grid.cell_rows]
        for piece in pieces:
            self._excuse(piece)
        spoiled_cells, is_blind = find_blind_rows(
            self._shares, grid.hop, self._get_patch_cells(), *self._scratch, self._blind
        )
        self._judged_points += steel - spoiled_cells * grid.cell_rows * grid.cell_points
        blind = self.view.review(sheet) + self.section_check.review(sheet)
        if is_too_noisy:
            start_mm, end_mm = self._edges_mm[[-grid.hop - 1, -1]].tolist()
            blind.append(Blind(start_mm, end_mm, continues=True, cause=Reason.UNREADABLE_SURFACE))
        if is_blind:
            blind += [
                Blind(
                    float(self._edges_mm[start]),
                    float(self._edges_mm[stop]),
                    stop == len(self._blind),
                    Reason.UNREADABLE_SURFACE,
                )
                for start, stop in stretches_of(self._blind)
            ]
        return blind

    def _get_patch_cells(self) -> tuple[float, float]:
        """Along and across. Below full speed the profiles that are kept may be closer than `dy_mm`."""
        nominal_mm = self._grid.cell_rows * self._grid.head.dy_mm
        pitch_ratio = round((self._edges_mm.item(-1) - self._edges_mm.item(-2)) / nominal_mm, 2)
        return self._patch_cells[0] / min(
            max(pitch_ratio, _MIN_PITCH_RATIO), _MAX_PITCH_RATIO
        ), self._patch_cells[1]

    def _excuse(self, piece: Piece) -> None:
        """A flaw is far from the surface, or missing, and has been inspected all the same.

        Glare on a flaw that the recipe tolerates may hide a deeper one, so it stays spoiled.
        """
        edges_mm = self._edges_mm[-self._grid.hop - 1 :]
        is_excused = (edges_mm[1:] > piece.start_mm) & (edges_mm[:-1] <= piece.end_mm)
        length_mm = piece.end_mm - piece.start_mm
        if not exceeds_limits(self._recipe, length_mm, piece.confirmed_depth_mm, piece.floor_seen):
            for start_mm, end_mm in piece.glare_spans_mm:
                is_excused &= (edges_mm[1:] <= start_mm) | (edges_mm[:-1] >= end_mm)
        left, right = int(piece.left_mm / self._cell_width_mm), int(piece.right_mm / self._cell_width_mm)
        self._shares[-self._grid.hop :][is_excused, min(left, self._grid.cells_across - 1) : right + 1] = 0
