"""Notices a head that repeats one profile, or one frame of them, while the conveyor moves on."""

import numpy as np

from billetscan.arrays import Flags, Floats, Ints
from billetscan.inspection.grid import Grid
from billetscan.kernels.health import count_repeats, find_loops
from billetscan.kernels.survey import FROZEN, SHOWS, STEEL

# Noise never repeats. A profile without any is a drawn one, which may rest for a while between its moves,
# unless the profile before it had noise: then the head is sending a filler, such as zeros.
_NOISY_MM, _SMOOTH_MM = 3.0, 100.0
_LEAST_NOISE_MM = 0.004
_FEWEST_REPEATS = 3


def _is_noisy(height_mm: Floats) -> Flags:
    with np.errstate(invalid="ignore", over="ignore"):
        roughness_mm = np.abs(np.diff(height_mm, 2))
    is_noisy: Flags = 3 * (roughness_mm > _LEAST_NOISE_MM).sum(axis=1) > np.isfinite(roughness_mm).sum(axis=1)
    return is_noisy


class Repeats:
    def __init__(self, grid: Grid) -> None:
        self._noisy_rows = max(_FEWEST_REPEATS, grid.rows_in(_NOISY_MM))
        self._smooth_rows = grid.rows_in(_SMOOTH_MM)
        self._last_mm = np.full(grid.head.points, np.nan, np.float32)
        self._other_mm = self._last_mm.copy()  # the latest profile that differs from the last
        self._run = 0
        self._kept_mm, self._loop = self._last_mm.copy(), np.zeros(3, np.int32)
        self.counts = np.zeros(1, np.int32)  # for each of the latest profiles, how many before were repeats
        self.is_frozen = False

    def mark_frozen(self, height_mm: Floats, spans: Ints) -> None:
        """In `spans`. Give it only profiles that have advanced, and at least one."""
        self.counts, looped = np.empty(len(height_mm), np.int32), np.empty(len(height_mm), np.int32)
        has_loop = find_loops(height_mm, spans, self._kept_mm, self._loop, looped)
        self._mark_repeats(height_mm, spans)
        if has_loop:
            rows = np.flatnonzero((looped > 0) & _is_noisy(height_mm))
            spans[rows, SHOWS], self.counts[rows] = FROZEN, looped[rows]
        self.is_frozen = spans.item(-1, SHOWS) == FROZEN

    def _mark_repeats(self, height_mm: Floats, spans: Ints) -> None:
        last_mm = self._last_mm.copy()
        if count_repeats(height_mm, spans, self._last_mm, self._run, self.counts) >= self._noisy_rows:
            rows = np.flatnonzero((spans[:, SHOWS] == STEEL) & (self.counts >= self._noisy_rows))
            counts = self.counts[rows]
            is_noisy = _is_noisy(np.vstack((self._other_mm, last_mm, height_mm)))
            is_frozen = is_noisy[rows + 2] | is_noisy[np.maximum(rows + 1 - counts, 0)]
            spans[rows[is_frozen | (counts >= self._smooth_rows)], SHOWS] = FROZEN
        self._run = self.counts.item(-1)
        if (other := len(height_mm) - 2 - self._run) >= -1:
            self._other_mm[:] = height_mm[other] if other >= 0 else last_mm
