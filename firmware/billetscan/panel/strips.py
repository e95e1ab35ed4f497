"""A coarse picture of a billet's relief as it passes, one strip for each head."""

import math

import numpy as np

from billetscan.panel.relief import relief_mm, shows_steel
from billetscan.profiles import HeadGeometry, ProfileBatch

CELL_MM = 10.0
LANES = 40
# A cell is a byte: one of these, or LEVEL plus the relief in steps.
UNWATCHED, NO_RETURN, LEVEL = 0, 1, 128
STEP_MM = 0.02

_MOST_CELLS = 3000
_PROFILES_PER_CELL = 3
_POINTS_PER_LANE = 3
_CELLS_PER_FIT = 20


class Strip:
    def __init__(self, head: HeadGeometry, head_end_mm: float) -> None:
        self._head, self._origin_mm = head, head_end_mm + head.offset_mm
        self._cells = np.zeros((_MOST_CELLS, LANES), np.uint8)
        self._length = 0
        self._columns = np.linspace(0, head.points - 1, LANES * _POINTS_PER_LANE).round().astype(int)

    @property
    def cells(self) -> bytes:
        return self._cells[: self._length].tobytes()

    def add(self, batch: ProfileBatch, length_mm: float = math.inf) -> None:
        cell_of = np.floor((batch.position_mm - self._origin_mm) / CELL_MM)
        cells, firsts, counts = np.unique(cell_of, return_index=True, return_counts=True)
        wanted = np.flatnonzero((cells >= 0) & (cells < min(_MOST_CELLS, length_mm / CELL_MM)))
        rows = firsts[:, None] + counts[:, None] * np.arange(_PROFILES_PER_CELL) // _PROFILES_PER_CELL
        dx_mm = (self._head.points - 1) * self._head.dx_mm / (len(self._columns) - 1)
        for at in range(0, len(wanted), _CELLS_PER_FIT):
            part = wanted[at : at + _CELLS_PER_FIT]
            height_mm = batch.height_mm[np.ix_(rows[part].ravel(), self._columns)]
            height_mm[~shows_steel(height_mm)] = np.nan
            relief = relief_mm(height_mm, dx_mm).reshape(len(part), _PROFILES_PER_CELL, LANES, -1)
            returns = np.isfinite(relief).sum(axis=(1, 3))
            steps = np.nansum(relief, axis=(1, 3)) / np.maximum(returns, 1) / STEP_MM
            shades = (LEVEL + steps).round().clip(NO_RETURN + 1, 255)
            self._cells[cells[part].astype(int)] = np.where(returns, shades, NO_RETURN)
            self._length = max(self._length, int(cells[part[-1]]) + 1)
