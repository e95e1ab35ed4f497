"""What the steel that passes says about one head's health. It lasts from billet to billet."""

import numpy as np

from billetscan.arrays import Flags
from billetscan.inspection.dirt import Dirt
from billetscan.inspection.sheet import Sheet
from billetscan.kernels.health import tally_columns
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry

_LASTING_BLOCKS = 12  # half a metre; anything shorter is the billet's doing
_SURVEY_BLOCKS = 64  # the columns are judged on one profile from each
_DIM_RETURNS = 0.85  # sound steel returns 97% of its points or more
_SHADOW_RETURNS = 0.1
_SMEAR_LIGHT = 0.5  # of the light on either side
_SMEAR_SIDES_MM = 8.0
_NARROWEST_SMEAR_MM = 0.5


def _most(flags: Flags) -> bool:
    return bool(2 * np.count_nonzero(flags) > len(flags))


class _Lasting:
    """Changes only when the blocks have long said otherwise."""

    def __init__(self) -> None:
        self.holds, self._against = False, 0

    def note(self, holds: bool) -> None:
        self._against = 0 if holds == self.holds else self._against + 1
        if self._against >= _LASTING_BLOCKS:
            self.holds, self._against = holds, 0


class Health:
    """The head's thread writes it. Any thread may read `reasons`."""

    def __init__(self, head: HeadGeometry, dim_reflectance: int) -> None:
        self.dirt = Dirt()
        self._dim_reflectance = dim_reflectance
        self._side = round(_SMEAR_SIDES_MM / head.dx_mm)
        self._narrowest = max(2, round(_NARROWEST_SMEAR_MM / head.dx_mm))
        self._out_of_view, self._wrong_section = _Lasting(), _Lasting()
        self._tally, self._blocks = np.zeros((3, head.points), np.int32), 0
        self._is_dim = self._is_smeared = False

    @property
    def reasons(self) -> list[Reason]:
        holding = {
            Reason.OUT_OF_VIEW: self._out_of_view.holds,
            Reason.WRONG_SECTION: self._wrong_section.holds,
            Reason.DIM_LASER: self._is_dim,
            Reason.DIRTY_WINDOW: self._is_smeared or self.dirt.is_known,
        }
        return [reason for reason, holds in holding.items() if holds]

    def review(self, sheet: Sheet, has_flaw: bool, is_narrow: bool, is_wrong_section: bool) -> None:
        row = sheet.grid.block_rows
        if has_flaw or not tally_columns(sheet.depth, sheet.steel, sheet.reflectance, row, self._tally):
            return  # a seam is dark too
        self._out_of_view.note(is_narrow)
        self._wrong_section.note(is_wrong_section)
        self._blocks += 1
        if self._blocks == _SURVEY_BLOCKS:
            self._judge_columns(has_reflectance=bool(len(sheet.reflectance)))
            self._tally.fill(0)
            self._blocks = 0

    def _judge_columns(self, has_reflectance: bool) -> None:
        """A dim laser weakens most columns, and dirt a few."""
        faced, returned, light = self._tally[:, self._tally[0] > _SURVEY_BLOCKS // 2]
        if not len(faced):
            return
        returns = returned / faced
        self._is_dim = _most(returns < _DIM_RETURNS)
        self._is_smeared = self._has_band(returns < _SHADOW_RETURNS)
        if has_reflectance:
            light, side = light / faced, self._side
            self._is_dim |= _most(light < self._dim_reflectance)
            # Against both sides, because a flank that turns away from the head is darker too.
            beside = np.minimum(light[: -2 * side], light[2 * side :])
            self._is_smeared |= self._has_band(light[side:-side] < _SMEAR_LIGHT * beside)

    def _has_band(self, is_dark: Flags) -> bool:
        return bool(np.count_nonzero(is_dark) >= self._narrowest)
