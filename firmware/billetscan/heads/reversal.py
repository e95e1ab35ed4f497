"""Detects reversals after which the steel that comes forwards may not be the steel that went back."""

import math

import numpy as np

from billetscan.heads.head import HeadError, find_steel_rows
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch

_MIN_REVERSAL_MM = 10.0  # a line that stops may rock back by less
_MAX_REVERSAL_MM = 15_000.0  # more than a billet, so the encoder is miswired
_MAX_EMPTY_REVERSAL_MM = 500.0
_MIN_VIEW_MM = 3.0  # of steel or of empty conveyor; less is a spark or a dropout

_COUNTS_BACKWARDS = "counts backwards; if the line runs forwards, change encoder_counts_down"
_PASSES_END = "saw a billet's end while the line was reversed, so what comes forwards is a new billet"


class Reversal:
    """Inspection skips all profiles up to the maximum position so far. A failure makes it start again.

    Skipping is safe while the head sees only steel, or only the empty conveyor, until that position.
    """

    def __init__(self, head: HeadGeometry) -> None:
        self._head = head
        self._max_mm = self._last_mm = -math.inf
        self._message = ""  # of the failure that holds
        self._depth_mm = self._steel_mm = self._empty_mm = 0.0  # of the present reversal

    def check(self, batch: ProfileBatch) -> None:
        """Raises HeadError from the detection until the line stops reversing."""
        position_mm, previous_mm = batch.position_mm, self._last_mm
        self._last_mm = position_mm.item(-1)
        if self._last_mm >= previous_mm:
            self._message = ""
        behind_mm = np.maximum(np.maximum.accumulate(position_mm), self._max_mm) - position_mm
        self._max_mm = self._last_mm + behind_mm.item(-1)
        if not self._message and behind_mm.any():
            steps_mm = np.abs(np.diff(position_mm, prepend=previous_mm))
            steps_mm = np.minimum(steps_mm, self._head.dy_mm) * (behind_mm > 0)
            has_steel = find_steel_rows(batch.height_mm, self._head)
            self._steel_mm += float(steps_mm[has_steel].sum())
            self._empty_mm += float(steps_mm[~has_steel].sum())
            self._depth_mm = max(self._depth_mm, float(behind_mm.max()))
            self._message = self._get_message()
        if self._message or not behind_mm.item(-1):
            self._depth_mm = self._steel_mm = self._empty_mm = 0.0
        if self._message:
            self._max_mm = self._last_mm
            raise HeadError(self._message, Reason.REVERSAL)

    def _get_message(self) -> str:
        has_seen_empty = self._empty_mm >= _MIN_VIEW_MM
        if self._depth_mm > (_MAX_EMPTY_REVERSAL_MM if has_seen_empty else _MAX_REVERSAL_MM):
            return _COUNTS_BACKWARDS
        has_seen_both = has_seen_empty and self._steel_mm >= _MIN_VIEW_MM
        return _PASSES_END if has_seen_both and self._depth_mm > _MIN_REVERSAL_MM else ""
