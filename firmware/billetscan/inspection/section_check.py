"""Notices when the billet's corner is not the one that the recipe expects, or its section is hollow."""

import math
from collections import deque
from statistics import median

import numpy as np

from billetscan.arrays import Floats
from billetscan.inspection.settings import FINEST_DEPTH_MM, Recipe
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Blind
from billetscan.kernels.survey import STOP
from billetscan.plc.states import Reason

_CROWN_SINE = 0.5  # within 30 degrees of facing the head, a corner has not yet become its flanks
_BLOCKS = 9  # scale distorts one block's radius, so the median of several decides


def corner_radius_mm(height_mm: Floats, spacing_mm: float) -> float:
    """Infinite for a flat or hollow face. Along a circle, the sine of the slope falls by 1 / radius a mm."""
    slopes = np.diff(height_mm) / spacing_mm
    sines = slopes / np.hypot(1, slopes)
    crown = np.flatnonzero(np.abs(sines) < _CROWN_SINE)
    if len(crown) < 3:
        return math.inf
    across_mm = (crown - crown.mean()) * spacing_mm
    curvature = -float(across_mm @ sines[crown] / (across_mm @ across_mm))
    return 1 / curvature if curvature > 0 else math.inf


class SectionCheck:
    """Steel of another section was judged by the wrong recipe, so it counts as uninspected.

    So does a hollow section: the fit has taken a wide groove for the billet's shape, and hides it.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._expected = recipe.section
        self._deepest_sag_mm = max(FINEST_DEPTH_MM, recipe.min_depth_mm)
        self._radii_mm: deque[float] = deque(maxlen=_BLOCKS)
        self.reset()

    def reset(self) -> None:
        self._radii_mm.clear()
        self._undecided_from_mm: float | None = None
        self._is_hollow = self._has_wrong_radius = False

    @property
    def is_wrong(self) -> bool:
        return self._is_hollow or self._has_wrong_radius

    def review(self, sheet: Sheet) -> list[Blind]:
        return self._review_sag(sheet) + self._review_radius(sheet)

    def _review_sag(self, sheet: Sheet) -> list[Blind]:
        core, is_hollow = sheet.grid.core, sheet.sag_mm() > self._deepest_sag_mm
        if not (is_hollow or self._is_hollow):
            return []
        # A few profiles of a cut end say little of the section.
        if 2 * np.count_nonzero(sheet.steel[sheet.fresh, STOP]) > sheet.grid.block_rows:
            self._is_hollow = is_hollow
        if not (self._is_hollow and sheet.steel[core].any()):
            return []
        start_mm, end_mm = sheet.position_mm[[core.start, core.stop]].tolist()
        return [Blind(start_mm, end_mm, True, Reason.WRONG_SECTION)]

    def _review_radius(self, sheet: Sheet) -> list[Blind]:
        expected_mm, core = self._expected.corner_radius_mm, sheet.grid.core
        if expected_mm is None or not sheet.steel[core].any():
            return []
        if sheet.steel[core.stop :].any() or not self._radii_mm:
            self._radii_mm.append(corner_radius_mm(*sheet.section()))
        if self._undecided_from_mm is None:
            self._undecided_from_mm = float(sheet.position_mm[core.start])
        if len(self._radii_mm) < _BLOCKS // 2 and sheet.steel[-1].any():
            return []
        start_mm, self._undecided_from_mm = self._undecided_from_mm, None
        is_right = abs(median(self._radii_mm) - expected_mm) <= self._expected.radius_tolerance_mm
        self._has_wrong_radius = not is_right
        end_mm = float(sheet.position_mm[core.stop])
        return [] if is_right else [Blind(start_mm, end_mm, True, Reason.WRONG_SECTION)]
