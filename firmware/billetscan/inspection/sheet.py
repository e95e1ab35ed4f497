"""The depth map of the steel now passing one head. It has a fixed size and moves on a block at a time."""

from collections import deque

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.inspection.buffers import aligned
from billetscan.inspection.detrending import DETRENDERS
from billetscan.inspection.grid import Grid
from billetscan.inspection.runs import Profiles
from billetscan.kernels.cut_ends import mask_cut_end
from billetscan.kernels.depth_map import OUTSIDE, mark_outside
from billetscan.kernels.rows import copy_profiles, move_sheet
from billetscan.kernels.survey import STOP

SHORTEST_BLIND_MM = 1.2  # the shortest flaw, a transverse crack of 1.5 mm, shows beside a shorter gap

_END_GAP_MM = 5.0  # this much with no steel is an end, or else is reported as uninspected


class Sheet:
    """`depth` is in mm times `gain`, so the least flaw is 1 deep. `steel` is each row's FIRST and STOP."""

    def __init__(
        self, grid: Grid, detrending: str, gain: float, cut_end_mm: float, keeps_raw: bool = False
    ) -> None:
        self.grid, self.gain = grid, gain
        rows, self.fresh = grid.sheet_rows, slice(grid.sheet_rows - grid.block_rows, None)
        # The left neighbour of a row's first point is the end of the row before, so row 0 needs one too.
        self.depth = aligned(rows + 1, grid.columns, OUTSIDE)[1:]
        self.position_mm = np.zeros(rows)
        self.steel = np.zeros((rows, 2), np.int32)
        self._fresh_views = self.depth[self.fresh], self.steel[self.fresh]
        self.is_cut = np.zeros(rows, np.bool_)
        self.reflectance = np.zeros((0, grid.head.points), np.uint8)
        self.refits = np.zeros((rows, 2), np.float32)
        self._detrender = DETRENDERS[detrending](grid, gain)
        self._cut_rows = grid.rows_in(cut_end_mm) if cut_end_mm else 0
        blocks = -(-rows // grid.block_rows) if keeps_raw else 1
        self._blocks = deque(aligned(grid.block_rows, grid.columns, np.nan) for _ in range(blocks))
        self._height_mm = self._blocks[-1]
        self._spans = np.zeros((grid.block_rows, 2), np.int32)
        self.reset(0.0)

    def reset(self, position_mm: float) -> None:
        self.depth.fill(OUTSIDE)
        self.position_mm.fill(position_mm)
        self.steel.fill(0)
        self.is_cut.fill(False)
        self.refits.fill(0)
        self.room = self.grid.block_rows  # rows to add before the next `develop`
        self._steel_rows, self._is_new = 0, True
        self._rows_since_gap = 0

    @property
    def has_gap(self) -> bool:
        return self._rows_since_gap < self.grid.sheet_rows

    def add_steel(self, profiles: Profiles, first: int) -> int:
        """As many as there is room for, from the `first` on. Returns how many."""
        position_mm, height_mm, spans, reflectance = profiles
        if reflectance is not None and not len(self.reflectance):
            self.reflectance = np.zeros((self.grid.sheet_rows, self.grid.head.points), np.uint8)
        self._move_if_developed()
        room = self.room
        rows = copy_profiles(
            position_mm, height_mm, spans, first, room, self.position_mm, self._height_mm, self._spans
        )
        if len(self.reflectance):
            self.reflectance[-room:][:rows] = 0 if reflectance is None else reflectance[first : first + rows]
        self.room -= rows
        self._steel_rows += rows
        self._rows_since_gap += rows
        return rows

    def add_gap(self, position_mm: Doubles) -> None:
        self._move_if_developed()
        room, rows = self.room, len(position_mm)
        self.position_mm[-room:][:rows] = position_mm
        self._height_mm[-room:][:rows] = np.nan
        self._spans[-room:][:rows] = 0
        self.room -= rows
        self._rows_since_gap = 0

    def section(self) -> tuple[Floats, float]:
        return self._detrender.section()

    def sag_mm(self) -> float:
        return self._detrender.sag_mm(self.steel[self.fresh])

    def sway_mm(self) -> Floats | None:
        """Of the `fresh` rows."""
        return self._detrender.sway_mm()

    def raw_mm(self, columns: slice) -> Floats:
        """The heights of a developed sheet that `keeps_raw`."""
        height_mm = np.concatenate([block[:, columns] for block in self._blocks])[-len(self.depth) :]
        height_mm[self.steel[:, STOP] == 0] = np.nan  # or else they may be of the billet before
        return height_mm

    def develop(self) -> None:
        """Turn the full block of heights into the sheet's last rows."""
        grid, (depth, steel) = self.grid, self._fresh_views
        self._detrender.detrend(self._height_mm, self._is_new, self.depth)
        mark_outside(self._spans, grid.head.dx_mm, grid.head.dy_mm, depth, steel)
        if self.has_gap:
            self._mask_cut_ends()
            self._bridge_short_gaps()
        self._detrender.restore_dips(self.steel, self.is_cut, self.depth, self.refits)
        self._is_new = self._steel_rows < grid.block_rows // 3
        self.room, self._steel_rows = grid.block_rows, 0

    def _move_if_developed(self) -> None:
        if self.room == self.grid.block_rows:
            move_sheet(self.room, self.position_mm, self.steel, self.is_cut, self.refits, self.reflectance)
            self._blocks.rotate(-1)
            self._height_mm = self._blocks[-1]

    def _bridge_short_gaps(self) -> None:
        """Such a gap is not reported, so it must not cut a small flaw into halves that would each pass."""
        rows = np.flatnonzero(self.steel[:, STOP])
        gaps_mm = (np.diff(rows) - 1) * self.grid.head.dy_mm
        for at in np.flatnonzero((gaps_mm > 0) & (gaps_mm < SHORTEST_BLIND_MM)):
            before, after = rows[at], rows[at + 1]
            self.depth[before + 1 : after] = (self.depth[before] + self.depth[after]) / 2

    def _mask_cut_ends(self) -> None:
        head, gap = self.grid.head, self.grid.rows_in(_END_GAP_MM)
        for inward in (slice(None), slice(None, None, -1)):
            rows = np.flatnonzero(self.steel[inward, STOP])
            for end in rows[np.diff(rows, prepend=-1) > gap]:
                stop = end + self._cut_rows
                if rows[-1] + gap < len(self.depth):  # half of a short piece belongs to its other end
                    stop = min(stop, (end + rows[-1] + 1) // 2)
                if stop > end:
                    reach = mask_cut_end(self.depth[inward][end:stop, : head.points], head.dx_mm, head.dy_mm)
                    self.is_cut[inward][end : end + reach] = True
