"""Tells dirt on a head's window from a seam: dirt keeps its columns, however the billet sways or changes.

What cannot be told apart stays a flaw. What is dirt may hide one, so its steel is uninspected.
"""

import math
from dataclasses import dataclass

import numpy as np

from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece, Smear
from billetscan.kernels.health import trace_line

_BESIDE_MM = 0.6  # how far from a line its columns are searched, and its pieces may reach
_STEADY_MM = 0.15
_STEADY_SHARE = 0.7
_SWAY_MM = 2.0  # a line that stays put through this much is not on the steel. Roll and scale can feign less
_FEWEST_BLOCKS = 5
_WHOLE_BILLET_BLOCKS = 20  # a steady line of this length that goes on at the next head end is dirt as well
_CLEAN_BLOCKS = 3
_MOST_LINES = 16


@dataclass(slots=True)
class _Line:
    left_mm: float
    right_mm: float
    start_mm: float | None  # on this billet
    middle: float | None = None  # a column
    steady_blocks: int = 0
    absent_blocks: int = 0
    least_sway_mm: float = math.inf
    most_sway_mm: float = -math.inf
    is_dirt: bool = False


class Dirt:
    """One head's, from billet to billet."""

    def __init__(self) -> None:
        self._lines: list[_Line] = []

    @property
    def is_known(self) -> bool:
        return any(line.is_dirt for line in self._lines)

    def next_billet(self) -> None:
        self._lines = [
            line for line in self._lines if line.is_dirt or line.steady_blocks >= _WHOLE_BILLET_BLOCKS
        ]
        for line in self._lines:
            line.start_mm, line.least_sway_mm, line.most_sway_mm = None, math.inf, -math.inf

    def review(self, sheet: Sheet, pieces: list[Piece]) -> list[Smear]:
        """The dirt on the sheet's core, each from where it began on this billet."""
        if not (pieces or self._lines):
            return []
        for piece in pieces:
            is_new = not any(line.left_mm <= piece.across_mm <= line.right_mm for line in self._lines)
            if piece.continues and is_new and len(self._lines) < _MOST_LINES:
                self._lines.append(
                    _Line(piece.left_mm - _BESIDE_MM, piece.right_mm + _BESIDE_MM, piece.start_mm)
                )
        self._lines = [line for line in self._lines if _follow(line, sheet)]
        end_mm = float(sheet.position_mm[sheet.grid.core.stop])
        return [
            Smear(line.start_mm, end_mm, line.left_mm, line.right_mm)
            for line in self._lines
            if line.is_dirt and line.start_mm is not None
        ]


def _follow(line: _Line, sheet: Sheet) -> bool:
    """Through the sheet's newest block. Returns whether the line may still be dirt."""
    fresh, dx_mm = sheet.fresh, sheet.grid.head.dx_mm
    middles = np.empty(sheet.grid.block_rows, np.float32)
    left, right = int(line.left_mm / dx_mm), math.ceil(line.right_mm / dx_mm)
    rows = trace_line(sheet.depth[fresh], sheet.steel[fresh], sheet.is_cut[fresh], left, right, middles)
    if 3 * rows < len(middles):
        if rows and line.is_dirt and line.start_mm is None and not np.isnan(middles).all():
            line.start_mm = float(sheet.position_mm[0])
        return True
    shown = np.sort(middles[middles >= 0])
    if 2 * len(shown) < rows:
        line.absent_blocks += 1
        return line.is_dirt and line.absent_blocks < _CLEAN_BLOCKS
    if line.middle is None:
        line.middle = float(shown[len(shown) // 2])
    is_steady = np.abs(middles - line.middle) <= max(1, _STEADY_MM / dx_mm)
    if not line.is_dirt and np.count_nonzero(is_steady) < _STEADY_SHARE * rows:
        return False
    line.absent_blocks = 0
    line.steady_blocks += 1
    if line.start_mm is None:  # it has outlasted a billet
        line.start_mm, line.is_dirt = float(sheet.position_mm[0]), True
    if not line.is_dirt and (sway_mm := sheet.sway_mm()) is not None:
        sway_mm = np.sort(sway_mm[is_steady])
        stray = len(sway_mm) // 4
        line.least_sway_mm = min(line.least_sway_mm, float(sway_mm[stray]))
        line.most_sway_mm = max(line.most_sway_mm, float(sway_mm[-1 - stray]))
        has_swayed = line.most_sway_mm - line.least_sway_mm >= _SWAY_MM
        line.is_dirt = has_swayed and line.steady_blocks >= _FEWEST_BLOCKS
    return True
