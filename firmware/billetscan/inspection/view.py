"""Notices when a head sees less of the billet's width than it should."""

import numpy as np

from billetscan.arrays import Flags
from billetscan.inspection.grid import Grid
from billetscan.inspection.settings import Tracking
from billetscan.inspection.shadows import ShadowDetector
from billetscan.inspection.sheet import SHORTEST_BLIND_MM, Sheet
from billetscan.inspection.sightings import Blind
from billetscan.kernels.survey import FIRST, STOP, measure_view
from billetscan.plc.states import Reason

_SWAY_MM = 8.0
_STRIP_PATCHES = 5  # cores are coarse, and a few patches may follow one another
# Of the view, where the steel runs out of it on one side and nothing returns on the other.
_LEAST_SHARE = 0.75
_WIDEST_FACE_MM = 120.0
_NARROWEST_STEEL_MM = 20.0  # where both of its edges are in view
_EDGE_WIDTH_MM = 1.0  # a flaw that lies wholly within this of an edge of the steel in view is not found


def stretches_of(flags: Flags) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


class View:
    """Unless the recipe gives its width, a billet is as wide as the head has ever seen it.

    So a late widening condemns what went before.
    """

    def __init__(self, grid: Grid, tracking: Tracking, least_width_mm: float | None) -> None:
        self._grid = grid
        self._patch = grid.points_in(tracking.patch_width_mm) + 3
        self._longest_strip_mm = _STRIP_PATCHES * tracking.patch_length_mm
        self._is_given = least_width_mm is not None
        self._sway = grid.points_in(_SWAY_MM)
        self._least_one_sided = round(_LEAST_SHARE * min(grid.head.points, grid.points_in(_WIDEST_FACE_MM)))
        self._least_two_sided = min(self._least_one_sided, grid.points_in(_NARROWEST_STEEL_MM))
        if least_width_mm:
            self._least_one_sided = self._least_two_sided = grid.points_in(least_width_mm)
        self._shadows = ShadowDetector(grid, self._patch // 3 * grid.head.dx_mm, tracking.patch_width_mm)
        self.reset()

    def reset(self) -> None:
        self._shadows.reset()
        self._widest = self._rows = 0
        self.is_narrow = False  # in most of the latest core
        self._strip_from_mm: float | None = None
        self._least = self._least_one_sided
        self._widenings: list[tuple[float, int]] = []  # from where on the widest was how wide

    @property
    def points_faced(self) -> int:
        """How many points of steel the head should have seen, in the profiles that showed any."""
        width = self._grid.head.points if self._shadows.may_have_shadow else max(self._widest, self._least)
        return self._rows * width

    @property
    def edge_point_count(self) -> float:
        """How many points of steel lay too near to an edge to be inspected."""
        return self._rows * 2 * _EDGE_WIDTH_MM / self._grid.head.dx_mm

    def review(self, sheet: Sheet) -> list[Blind]:
        core = self._grid.core
        rows, narrowest, typical, has_edges = measure_view(
            sheet.steel[core], sheet.is_cut[core], self._grid.head.points, self._patch // 3
        )
        self._rows += rows
        if has_edges:
            self._least = self._least_two_sided
        blind = self._widen(typical, float(sheet.position_mm[core.start])) if typical > self._widest else []
        blind += self._narrow_stretches(sheet) if narrowest < self._needed() else []
        strip, shadowed = self._lasting_strip(sheet, typical), self._find_shadowed_interval(sheet)
        self.is_narrow = bool(strip) or (bool(blind) and typical < self._needed())
        self.is_narrow |= self._shadows.is_view_obstructed
        return blind + strip + shadowed

    def _find_shadowed_interval(self, sheet: Sheet) -> list[Blind]:
        """The whole billet so far, if it has a shadow. A recipe's `least_width_mm` replaces this check."""
        if self._is_given:
            return []
        self._shadows.review(sheet)
        steel_mm = self._shadows.steel_mm
        if not self._shadows.has_shadow:
            return []
        return [Blind(steel_mm.low, steel_mm.high, continues=True, cause=Reason.OUT_OF_VIEW)]

    @property
    def _fills_view(self) -> bool:
        return self._widest > self._grid.head.points - self._patch // 3

    def _lasting_strip(self, sheet: Sheet, width: int) -> list[Blind]:
        """A loss at the edge that is narrower than a patch, but much longer."""
        core, whole = self._grid.core, self._widest - self._patch // 3
        if self._is_given or not self._fills_view or not 0 < width < whole:
            self._strip_from_mm = None
            return []
        if self._strip_from_mm is None:
            is_short = sheet.steel[core, STOP] - sheet.steel[core, FIRST] < whole
            self._strip_from_mm = float(sheet.position_mm[core][is_short.argmax()])
        strip = Blind(self._strip_from_mm, float(sheet.position_mm[core.stop]), True, Reason.OUT_OF_VIEW)
        return [strip] if strip.end_mm - strip.start_mm > self._longest_strip_mm else []

    def _needed(self) -> int:
        if self._is_given:
            return self._least
        # An edge in view sways, and takes steel out of the view on the other side.
        return max(self._least, self._widest - self._patch - (0 if self._fills_view else self._sway))

    def _widen(self, width: int, at_mm: float) -> list[Blind]:
        self._widest = width
        self._widenings.append((at_mm, width))
        too_narrow = sum(earlier < self._needed() for _, earlier in self._widenings[:-1])
        start_mm, end_mm = self._widenings[0][0], self._widenings[too_narrow][0]
        blind = [Blind(start_mm, end_mm, cause=Reason.OUT_OF_VIEW)] if too_narrow else []
        del self._widenings[:too_narrow]
        return blind

    def _narrow_stretches(self, sheet: Sheet) -> list[Blind]:
        core, dy_mm = self._grid.core, self._grid.head.dy_mm
        widths = sheet.steel[:, STOP] - sheet.steel[:, FIRST]
        narrow = (widths > 0) & (widths < self._needed()) & ~sheet.is_cut
        return [
            Blind(
                float(sheet.position_mm[start]),
                float(sheet.position_mm[min(stop, core.stop) - 1]) + dy_mm,
                stop > core.stop,
                Reason.OUT_OF_VIEW,
            )
            for start, stop in stretches_of(narrow)
            if start < core.stop and stop > core.start and (stop - start) * dy_mm >= SHORTEST_BLIND_MM
        ]
