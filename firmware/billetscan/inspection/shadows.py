"""Tells a shadow at the side of a head's view from the billet's own edge. Neither returns light beyond it.

An edge moves with the billet. A boundary that keeps its column is a shadow if there must be steel beyond it:
an earlier billet showed steel there, the billet sways under it, or it cuts one flank of a corner short.
"""

import math
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Ints
from billetscan.inspection.grid import Grid
from billetscan.inspection.sheet import Sheet
from billetscan.kernels.survey import FIRST, STOP

_MIN_STEEL_FRACTION = 0.9  # of a block's rows, for the block to be sampled
_MAX_JITTER_MM = 0.15  # of a boundary that keeps its column
_MIN_SWAY_MM = 2.0  # roll and scale can be mistaken for less
_OBSERVATION_LENGTH_MM = 1000.0  # an edge moves within this length; the slowest sway has this period
_MIN_FLANK_SLOPE = 0.2  # from a corner's apex to the boundary
_MIN_FLANK_RATIO = 0.75  # of the widths of a square's or a round's two flanks, as a head sees them


@dataclass(slots=True)
class _Range:
    low: float = math.inf
    high: float = -math.inf

    def add(self, value: float) -> None:
        self.low, self.high = min(self.low, value), max(self.high, value)

    @property
    def extent(self) -> float:
        return max(0.0, self.high - self.low)


class ShadowDetector:
    """For one head and recipe. A margin is the width in mm with no return at one side of the view.

    A margin of up to `min_margin_mm` is a frayed edge. One of up to `patch_width_mm` is a shadow only if an
    earlier billet showed steel there.
    """

    def __init__(self, grid: Grid, min_margin_mm: float, patch_width_mm: float) -> None:
        self._grid, self._min_margin_mm, self._patch_width_mm = grid, min_margin_mm, patch_width_mm
        self._max_jitter_mm = max(_MAX_JITTER_MM, 1.5 * grid.head.dx_mm)
        self._earlier_margins_mm = [math.inf, math.inf]  # the min of all earlier billets, left and right
        self._margins_mm = _Range(), _Range()
        self.has_shadow = False
        self.reset()

    def reset(self) -> None:
        """Before each billet."""
        for side, margin_mm in enumerate(self._margins_mm):
            self._earlier_margins_mm[side] = min(self._earlier_margins_mm[side], margin_mm.low)
        self._margins_mm = _Range(), _Range()
        self._sway_mm, self.steel_mm = _Range(), _Range()  # `steel_mm` is in conveyor travel
        self._block_count, self._short_flank_counts = 0, [0, 0]
        self._had_shadow, self.has_shadow = self.has_shadow, False

    @property
    def is_view_obstructed(self) -> bool:
        """Like `has_shadow`, but the previous billet's result stands while this one is still undecided."""
        return self.has_shadow or (self._had_shadow and any(map(self._is_fixed_boundary, range(2))))

    @property
    def may_have_shadow(self) -> bool:
        """Also where steel runs out of the view on one side, and ends at a fixed column on the other."""
        runs_out_of_view = min(side.low for side in self._margins_mm) <= self._min_margin_mm
        return self.has_shadow or (runs_out_of_view and any(map(self._is_fixed_boundary, range(2))))

    def review(self, sheet: Sheet) -> None:
        if max(side.low for side in self._margins_mm) <= self._min_margin_mm and not self.has_shadow:
            return  # this billet has filled the view
        rows = sheet.fresh.start + np.flatnonzero(sheet.steel[sheet.fresh, STOP])
        if len(rows):
            self.steel_mm.add(sheet.position_mm.item(rows[0]))
            self.steel_mm.add(sheet.position_mm.item(rows[-1]) + self._grid.head.dy_mm)
            if not self._block_count or len(rows) >= _MIN_STEEL_FRACTION * self._grid.block_rows:
                self._sample_block(sheet, sheet.steel[rows])
        if self._block_count and (not len(rows) or self.steel_mm.extent >= _OBSERVATION_LENGTH_MM):
            self.has_shadow |= self._is_shadow(0) or self._is_shadow(1)

    def _sample_block(self, sheet: Sheet, steel: Ints) -> None:
        head = self._grid.head
        # The outer quartile, because missing points and dropouts move a boundary only inwards.
        quartile = len(steel) // 4
        first, stop = int(np.sort(steel[:, FIRST])[quartile]), int(np.sort(steel[:, STOP])[-1 - quartile])
        self._margins_mm[0].add(first * head.dx_mm)
        self._margins_mm[1].add((head.points - stop) * head.dx_mm)
        self._block_count += 1
        if (side := _find_short_flank(sheet, first * head.dx_mm, stop * head.dx_mm)) is not None:
            self._short_flank_counts[side] += 1
        if len(steel) == self._grid.block_rows and (sway_mm := sheet.sway_mm()) is not None:
            self._sway_mm.add(float(np.median(sway_mm)))

    def _is_fixed_boundary(self, side: int) -> bool:
        margin_mm = self._margins_mm[side]
        return self._min_margin_mm < margin_mm.low < math.inf and margin_mm.extent <= self._max_jitter_mm

    def _is_shadow(self, side: int) -> bool:
        margin_mm = self._margins_mm[side]
        showed_steel_earlier = margin_mm.low > self._earlier_margins_mm[side] + self._min_margin_mm
        has_swayed = self._sway_mm.extent >= _MIN_SWAY_MM
        is_asymmetric = 2 * self._short_flank_counts[side] > self._block_count
        is_wide = margin_mm.low > self._patch_width_mm
        return self._is_fixed_boundary(side) and (
            showed_steel_earlier or (is_wide and (has_swayed or is_asymmetric))
        )


def _find_short_flank(sheet: Sheet, left_mm: float, right_mm: float) -> int | None:
    """The side, 0 or 1, on which a corner's flank between these bounds is much shorter than the other."""
    height_mm, spacing_mm = sheet.section()
    height_mm = height_mm[math.ceil(left_mm / spacing_mm) : int(right_mm / spacing_mm)]
    if not len(height_mm):
        return None
    apex = int(height_mm.argmax())
    widths_mm = spacing_mm * np.array([apex, len(height_mm) - 1 - apex])
    is_corner = (height_mm[apex] - height_mm[[0, -1]] > _MIN_FLANK_SLOPE * widths_mm).all()
    return (
        int(widths_mm.argmin())
        if is_corner and widths_mm.min() < _MIN_FLANK_RATIO * widths_mm.max()
        else None
    )
