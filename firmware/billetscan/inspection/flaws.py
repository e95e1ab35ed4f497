"""Joins the pieces that successive sheets show into whole flaws, and says when each is due to be painted."""

import bisect
import math
from dataclasses import dataclass, field

from billetscan.inspection.acceptance import exceeds_limits
from billetscan.inspection.settings import Recipe
from billetscan.inspection.sightings import Piece
from billetscan.results import Kind

ALARM_EVERY_MM = 80.0  # of a long flaw. With the sheet's lag this keeps its alarms within 200 mm

_JOIN_ALONG_MM, _JOIN_ACROSS_MM = 5.0, 1.0
_SEAM_MM = 150.0
_SEAM_JOIN_ALONG_MM, _SEAM_JOIN_ACROSS_MM = 45.0, 3.0  # glare may hide a stretch of a seam
_SHEET_MM = 150.0  # more than any sheet is long
_PIT_WIDTH_MM = 1.8
_TYPICAL_QUANTILE = 0.85
# Scale and noise make the pieces of a flaw of even depth differ by up to the smaller of these.
_DEPTH_SCATTER_MM, _DEPTH_SCATTER_FRACTION = 0.3, 0.35
_SPOT_ALARM_LENGTH_MM = 4.0


def _is_deeper(depth_mm: float, reference_mm: float) -> bool:
    """By more than the scatter between pieces."""
    return depth_mm - reference_mm > min(_DEPTH_SCATTER_MM, _DEPTH_SCATTER_FRACTION * reference_mm)


@dataclass(slots=True)
class GrowingFlaw:
    start_mm: float
    end_mm: float
    last: Piece  # the one that reaches farthest
    newest: Piece
    deepest: Piece  # by confirmed depth
    left_mm: float
    right_mm: float
    id: int = 0  # 0 until it is large enough to report
    alarmed: tuple[float, float] | None = None
    floor_seen: bool = True  # in every piece
    _alarmed_depth_mm: float = 0.0  # the depth that `deepest_at_mm` was last alarmed with
    _depths_mm: list[float] = field(default_factory=list)  # of its pieces, in rising order
    _clear_depths_mm: list[float] = field(default_factory=list)  # of those that glare did not add to
    _length_mm: float = 0.0  # of all its pieces, which overlap
    _clear_length_mm: float = 0.0
    _area_mm2: float = 0.0
    _moment_mm3: float = 0.0

    @classmethod
    def of(cls, piece: Piece) -> "GrowingFlaw":
        flaw = cls(piece.start_mm, piece.end_mm, piece, piece, piece, piece.left_mm, piece.right_mm)
        flaw.absorb(piece)
        return flaw

    def absorb(self, piece: Piece) -> None:
        if piece.end_mm >= self.end_mm:
            self.last = piece
        self.newest = piece
        self.left_mm, self.right_mm = min(self.left_mm, piece.left_mm), max(self.right_mm, piece.right_mm)
        self.start_mm, self.end_mm = min(self.start_mm, piece.start_mm), max(self.end_mm, piece.end_mm)
        if piece.confirmed_depth_mm > self.deepest.confirmed_depth_mm:
            self.deepest = piece
        bisect.insort(self._depths_mm, piece.depth_mm)
        self.floor_seen &= piece.floor_seen
        length_mm = piece.end_mm - piece.start_mm
        self._length_mm += length_mm
        if piece.confirmed_depth_mm == piece.depth_mm:
            bisect.insort(self._clear_depths_mm, piece.depth_mm)
            self._clear_length_mm += length_mm
        self._area_mm2 += length_mm * piece.width_mm
        self._moment_mm3 += length_mm * piece.width_mm * piece.across_mm

    @property
    def reach_mm(self) -> float:
        """No piece that starts beyond this joins it."""
        return self.end_mm + (
            _SEAM_JOIN_ALONG_MM if self.end_mm - self.start_mm >= _SEAM_MM else _JOIN_ALONG_MM
        )

    def adjoins(self, piece: Piece) -> bool:
        is_seam = (
            self.end_mm - self.start_mm >= _SEAM_MM and piece.width_mm < self.width_mm + _SEAM_JOIN_ACROSS_MM
        )
        along_mm, across_mm = (
            (_SEAM_JOIN_ALONG_MM, _SEAM_JOIN_ACROSS_MM) if is_seam else (_JOIN_ALONG_MM, _JOIN_ACROSS_MM)
        )
        return (
            self.start_mm - _JOIN_ALONG_MM <= piece.end_mm
            and piece.start_mm <= self.end_mm + along_mm
            and self.last.left_mm - across_mm <= piece.right_mm
            and piece.left_mm <= self.last.right_mm + across_mm
        )

    def is_behind(self, position_mm: float) -> bool:
        """Too far back for any piece from here on to join it."""
        return self.end_mm + _SEAM_JOIN_ALONG_MM + _SHEET_MM < position_mm

    def counts(self, recipe: Recipe) -> bool:
        depth_mm = max(self.depth_mm, self.deepest.confirmed_depth_mm)
        return exceeds_limits(recipe, self._size_mm, depth_mm, self.floor_seen)

    def take_unpainted(self, is_growing: bool) -> list[tuple[float, float]]:
        """The lengths now due for an alarm: at first sight, every so often while it grows, and at its end.

        A deep spot is due again if it was alarmed before its depth was measured.
        """
        start_mm, end_mm = self.alarmed or (self.start_mm, self.start_mm)
        due = [(self.start_mm, start_mm)] if self.start_mm < start_mm else []
        spot_mm = self.deepest_at_mm
        if start_mm <= spot_mm < end_mm and _is_deeper(self.depth_mm, self._alarmed_depth_mm):
            half_mm = _SPOT_ALARM_LENGTH_MM / 2
            due.append((max(start_mm, spot_mm - half_mm), min(end_mm, spot_mm + half_mm)))
        if self.end_mm > end_mm and not (
            is_growing and self.alarmed and self.end_mm - end_mm < ALARM_EVERY_MM
        ):
            due.append((end_mm, end_mm := self.end_mm))
        self.alarmed = self.start_mm, end_mm
        if any(start <= spot_mm <= end for start, end in due):
            self._alarmed_depth_mm = self.depth_mm
        return due

    @property
    def depth_mm(self) -> float:
        """The greatest depth that is not due to glare. If glare covers most of the flaw, its typical depth.

        The max of many pieces of the same depth is biased, so it counts only beyond their scatter.
        """
        depths_mm = self._clear_depths_mm if 2 * self._clear_length_mm > self._length_mm else self._depths_mm
        typical_mm = depths_mm[int(len(depths_mm) * _TYPICAL_QUANTILE)]
        max_mm = self.deepest.confirmed_depth_mm
        return max_mm if _is_deeper(max_mm, typical_mm) else typical_mm

    @property
    def deepest_at_mm(self) -> float:
        """In conveyor travel, like `start_mm`."""
        return self.deepest.deepest_at_mm

    @property
    def _size_mm(self) -> float:
        """The greatest extent in any direction. `width_mm` is a mean, and a crack may run at a slant."""
        extent_mm = self.right_mm - self.left_mm
        return max(extent_mm, math.hypot(self.end_mm - self.start_mm, extent_mm - self.width_mm))

    @property
    def width_mm(self) -> float:
        return self._area_mm2 / self._length_mm

    @property
    def across_mm(self) -> float:
        return self._moment_mm3 / self._area_mm2

    @property
    def kind(self) -> Kind:
        length_mm = self.end_mm - self.start_mm
        if length_mm >= _SEAM_MM:
            return Kind.SEAM
        if self.width_mm > 1.3 * length_mm and self.width_mm >= _PIT_WIDTH_MM:
            return Kind.TRANSVERSE
        is_round = self.width_mm >= _PIT_WIDTH_MM - 0.6 * (length_mm < 2 * self.width_mm)
        return Kind.PIT if is_round and length_mm < 3 * self.width_mm else Kind.CRACK
