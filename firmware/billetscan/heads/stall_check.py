"""Detects a stalled encoder from the profiles: steel that does not move does not change."""

import itertools
import math
from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from billetscan.arrays import Doubles, Flags, Floats
from billetscan.heads.head import find_steel_rows
from billetscan.profiles import HeadGeometry, TravelSample

_STALL_MM = 0.05  # a position that stays within this is constant
_STALL_FACTOR = 3  # a stall has this many times the profiles of the position before; a creeping line has not

_RELIEF_MM = 0.6  # a local change of this size may be a flaw
_RELIEF_POINTS = _RELIEF_ROWS = 3
_EDGE_MM = 1.0  # the steel's edges flicker
_SLOPE_MM = 0.5  # half the baseline of the slope

_BLOCK_ROWS = 16
_CELL_MM = 1.5
_COMPARED_BLOCKS = 8
_TEXTURE_TO_NOISE = 4.0  # a ratio of variances
_MIN_TEXTURE_MM = 0.02
_MAX_TEXTURE_CHANGES = 2  # scale may fall off a standing billet


class _StandingSurface:
    """The profiles of one position. Rigid motion and noise are allowed, changes of relief are not."""

    def __init__(self, head: HeadGeometry, first_mm: Floats) -> None:
        self._head = head
        self._has_steel = bool(find_steel_rows(first_mm[None], head)[0])
        self._opposite_row_count = 0  # consecutive profiles that show steel where there was none, or none
        self._block: list[Floats] = []
        self._cell_means: deque[Floats] = deque(maxlen=_COMPARED_BLOCKS)
        self._texture_change_count = 0
        self._set_reference(first_mm)

    def detect_change(self, height_mm: Floats) -> bool:
        for has_steel in find_steel_rows(height_mm, self._head).tolist():
            self._opposite_row_count = 0 if has_steel == self._has_steel else self._opposite_row_count + 1
            if self._opposite_row_count > (_RELIEF_ROWS if self._has_steel else 2 * _BLOCK_ROWS):
                return True
        if not self._has_steel:
            return False
        residual_mm = self._remove_pose(height_mm)
        if self._detect_relief(residual_mm):
            return True
        for row in residual_mm:
            self._block.append(row)
            if len(self._block) == _BLOCK_ROWS and self._detect_texture():
                return True
        return False

    def _set_reference(self, height_mm: Floats) -> None:
        """Fit lift, tilt and lateral shift in the columns that returned, away from the steel's edges."""
        dx_mm, columns = self._head.dx_mm, np.flatnonzero(np.isfinite(height_mm))
        margin, step = round(_EDGE_MM / dx_mm), max(1, round(_SLOPE_MM / dx_mm))
        self._columns = inner = columns[margin : len(columns) - margin]
        self._has_steel &= len(inner) > _RELIEF_POINTS
        if not self._has_steel:
            return
        self._reference_mm = height_mm[inner]
        right_mm, left_mm = (np.interp(inner + each, columns, height_mm[columns]) for each in (step, -step))
        slope = np.clip((right_mm - left_mm) / (2 * step * dx_mm), -2, 2)
        self._basis = np.stack((np.ones(len(inner)), inner / len(height_mm), slope)).astype(np.float32)
        self._inverse = np.linalg.pinv(self._basis, rcond=1e-4)
        self._is_changed = np.zeros((_RELIEF_ROWS - 1, len(inner)), np.bool_)

    def _remove_pose(self, height_mm: Floats) -> Floats:
        """The difference from the reference after the fit. NaN is a point that no longer returns."""
        difference_mm = height_mm[:, self._columns] - self._reference_mm
        is_valid = np.isfinite(difference_mm)
        pose_mm = np.zeros_like(difference_mm)
        for limit_mm in (10.0, _RELIEF_MM, _RELIEF_MM / 2):  # clipped, so that spikes do not pull the fit
            clipped_mm = np.where(is_valid, np.clip(difference_mm - pose_mm, -limit_mm, limit_mm), 0)
            pose_mm += clipped_mm @ self._inverse @ self._basis
        return np.asarray(difference_mm - pose_mm, np.float32)

    def _detect_relief(self, residual_mm: Floats) -> bool:
        is_changed: Flags = np.vstack((self._is_changed, ~(np.abs(residual_mm) < _RELIEF_MM)))
        self._is_changed = is_changed[1 - _RELIEF_ROWS :]
        is_lasting = sliding_window_view(is_changed, _RELIEF_ROWS, axis=0).all(axis=2)
        return bool(
            is_lasting.any() and sliding_window_view(is_lasting, _RELIEF_POINTS, axis=1).all(axis=2).any()
        )

    def _detect_texture(self) -> bool:
        """An F-test of the block's cell means against an earlier block's, with the noise between profiles."""
        block_mm, self._block = np.nan_to_num(np.clip(self._block, -_RELIEF_MM, _RELIEF_MM)), []
        cell_points = min(max(2, round(_CELL_MM / self._head.dx_mm)), block_mm.shape[1])
        whole = block_mm.shape[1] // cell_points * cell_points
        cells_mm = block_mm[:, :whole].reshape(_BLOCK_ROWS, -1, cell_points).mean(axis=2)
        noise_mm2 = np.square(np.diff(cells_mm, axis=0)).mean() / _BLOCK_ROWS
        means_mm = cells_mm.mean(axis=0)
        change_mm2 = np.square(means_mm - self._cell_means[0]).mean() if self._cell_means else 0.0
        if change_mm2 > max(_TEXTURE_TO_NOISE * noise_mm2, _MIN_TEXTURE_MM**2):
            self._texture_change_count += 1
            self._cell_means.clear()
        elif len(self._cell_means) == _COMPARED_BLOCKS:
            self._texture_change_count = 0
        self._cell_means.append(means_mm)
        return self._texture_change_count > _MAX_TEXTURE_CHANGES


class StallCheck:
    """Detects a surface that changes while the position is constant."""

    def __init__(self, head: HeadGeometry) -> None:
        self._head = head
        self._start = TravelSample(0.0, math.inf)  # of the current run of profiles at one position
        self._row_count, self._previous_row_count = 0, 1
        self._first_mm = np.empty(head.points, np.float32)
        self._surface: _StandingSurface | None = None

    def find_stall(
        self, position_mm: Doubles, time_s: Doubles, height_mm: Floats, min_step_mm: float
    ) -> TravelSample | None:
        """Where the stall began, if these profiles show one. The arrays have a row for each profile."""
        if min_step_mm > 2 * _STALL_MM and len(position_mm) > 1:  # only the last profile can begin a stall
            self._begin_run(TravelSample(time_s.item(-1), position_mm.item(-1)), height_mm[-1])
            self._row_count = self._previous_row_count = 1
            return None
        starts = self._find_run_starts(position_mm)
        if starts[:1] != [0] and self._detect_change(height_mm[: starts[0] if starts else None]):
            return self._start
        for start, stop in itertools.pairwise([*starts, len(position_mm)]):
            self._begin_run(TravelSample(time_s.item(start), position_mm.item(start)), height_mm[start])
            if self._detect_change(height_mm[start:stop]):
                return self._start
        return None

    def _find_run_starts(self, position_mm: Doubles) -> list[int]:
        starts, anchor_mm = [], self._start.travel_mm
        for row, row_mm in enumerate(position_mm.tolist()):
            if abs(row_mm - anchor_mm) > _STALL_MM:
                starts.append(row)
                anchor_mm = row_mm
        return starts

    def _begin_run(self, start: TravelSample, height_mm: Floats) -> None:
        self._start, self._surface, self._first_mm[:] = start, None, height_mm
        self._row_count, self._previous_row_count = 0, max(1, self._row_count)

    def _detect_change(self, height_mm: Floats) -> bool:
        skipped = max(0, _STALL_FACTOR * self._previous_row_count - self._row_count)
        self._row_count += len(height_mm)
        if skipped >= len(height_mm):
            return False
        self._surface = self._surface or _StandingSurface(self._head, self._first_mm)
        if has_changed := self._surface.detect_change(height_mm[skipped:]):
            self._surface, self._first_mm[:] = None, height_mm[-1]
        return has_changed
