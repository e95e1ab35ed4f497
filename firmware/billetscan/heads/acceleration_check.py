"""Detects an encoder that reverses or slows faster than a conveyor can, while the surface does neither."""

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.heads.head import find_steel_rows
from billetscan.profiles import HeadGeometry, ProfileBatch, TravelSample

_WINDOW_ROWS = 16  # speed is the travel in this many profiles
_MAX_ACCELERATION_MM_S2 = 25_000.0
_TURN_PITCHES = 1.5  # a count that is less far back may be jitter
_MIN_TURN_S = 0.01  # at 10 m/s2, a conveyor needs 28 ms to come back to a point 1 mm before its turn
_MIN_SLOWDOWN = 0.15
_MAX_STEP_RATIO = 2.5  # to the median step; a wider step is a gap
_RECOVERED_SPEED, _STANDING_SPEED = 0.9, 0.01  # fractions of the speed before the slowdown
# Profiles that overlap share their speckle. So the noise between neighbours, relative to that between distant
# profiles, is about their distance in pitches.
_NOISE_RATIO_MARGIN, _NOISE_RATIO_LIMITS = 0.15, (0.3, 0.9)


class AccelerationCheck:
    """Call `add_batch`, and then the `find_` methods for that batch."""

    def __init__(self, head: HeadGeometry) -> None:
        self._head = head
        self._position_mm, self._time_s = np.empty(0), np.empty(0)
        self._old_row_count = 0  # of those arrays, from earlier batches
        self._old_mm = self._new_mm = np.empty((0, head.points), np.float32)
        self._last_rows_mm = self._old_mm
        self._slowdown: tuple[TravelSample, float] | None = None  # where it began, and the speed before
        self._slow_row_count = 0

    def add_batch(self, batch: ProfileBatch, time_s: Doubles) -> None:
        kept = slice(len(self._position_mm) if batch.lost else -2 * _WINDOW_ROWS, None)
        self._position_mm = np.concatenate((self._position_mm[kept], batch.position_mm))
        self._time_s = np.concatenate((self._time_s[kept], time_s))
        self._old_row_count = len(self._position_mm) - len(time_s)
        self._old_mm, self._new_mm = self._last_rows_mm, batch.height_mm
        missing_count = max(0, _WINDOW_ROWS - len(time_s))
        older_mm = self._old_mm[max(0, len(self._old_mm) - missing_count) :]
        self._last_rows_mm = np.concatenate((older_mm, batch.height_mm[-_WINDOW_ROWS:]))

    def find_false_turn(self) -> TravelSample | None:
        """Where the count turned at speed, if the profiles after the turn do not repeat those before it."""
        position_mm, time_s = self._position_mm, self._time_s
        is_back = np.maximum.accumulate(position_mm) - position_mm >= _TURN_PITCHES * self._head.dy_mm
        if (back := int(is_back.argmax())) < max(1, self._old_row_count):
            return None
        turn = int(position_mm[:back].argmax())
        earlier = np.flatnonzero(position_mm[:turn] <= position_mm[back])
        if not len(earlier) or time_s[back] - time_s[earlier[-1]] >= _MIN_TURN_S:
            return None
        height_mm, shift = (
            np.concatenate((self._old_mm, self._new_mm)),
            len(self._old_mm) - self._old_row_count,
        )
        back, same = back + shift, earlier.item(-1) + shift
        to_same_mm = _measure_noise_mm(height_mm[max(0, same - 1) : max(1, same + 2)] - height_mm[back])
        if to_same_mm.min() <= _measure_noise_mm(height_mm[back - 1 : back] - height_mm[back]).item() / 2:
            return None
        return TravelSample(time_s.item(turn), position_mm.item(turn))

    def find_slip(self) -> TravelSample | None:
        """Where the count slowed abruptly, while it stays slow and consecutive profiles do not overlap."""
        position_mm = self._position_mm
        if len(position_mm) <= 2 * _WINDOW_ROWS:
            return None
        speed_mm = position_mm[_WINDOW_ROWS:] - position_mm[:-_WINDOW_ROWS]
        if not self._slowdown:
            self._detect_slowdown(speed_mm[:-_WINDOW_ROWS], speed_mm[_WINDOW_ROWS:])
            return None
        start, earlier_speed_mm = self._slowdown
        self._slow_row_count += len(self._new_mm)
        if self._slow_row_count < 2 * _WINDOW_ROWS:
            return None
        if _STANDING_SPEED < speed_mm.item(-1) / earlier_speed_mm < _RECOVERED_SPEED:
            rows_mm, half = self._last_rows_mm, _WINDOW_ROWS // 2
            if not find_steel_rows(rows_mm, self._head).all():
                return None
            near_mm, far_mm = (_measure_noise_mm(rows_mm[lag:] - rows_mm[:-lag]).mean() for lag in (1, half))
            pitches = speed_mm.item(-1) / _WINDOW_ROWS / self._head.dy_mm
            if near_mm > np.clip(pitches + _NOISE_RATIO_MARGIN, *_NOISE_RATIO_LIMITS) * far_mm:
                return start
        self._slowdown = None
        return None

    def _detect_slowdown(self, before_mm: Doubles, after_mm: Doubles) -> None:
        """The arguments are the travels in two consecutive windows, for each row."""
        excess_mm = (1 - _MIN_SLOWDOWN) * before_mm - after_mm
        first = int(excess_mm.argmax())
        if excess_mm[first] <= 0 or before_mm[first] <= 0:
            return
        steps_mm = np.diff(self._position_mm[first : first + _WINDOW_ROWS + 1])
        quantization_mm = 2 * np.ptp(steps_mm[: _WINDOW_ROWS // 2])
        window_s = (self._time_s[first + 2 * _WINDOW_ROWS] - self._time_s[first]) / 2
        is_abrupt = before_mm[first] - after_mm[first] > _MAX_ACCELERATION_MM_S2 * window_s**2
        if (
            is_abrupt
            and excess_mm[first] > quantization_mm
            and steps_mm.max() < _MAX_STEP_RATIO * np.median(steps_mm)
        ):
            start = TravelSample(self._time_s.item(first), self._position_mm.item(first))
            self._slowdown, self._slow_row_count = (start, before_mm.item(first)), 0


def _measure_noise_mm(difference_mm: Floats) -> Doubles:
    """For each difference of two profiles, its mean roughness across, which no rigid motion changes."""
    roughness_mm = np.minimum(np.abs(np.diff(difference_mm, 2)), 1.0)
    return np.asarray(np.nansum(roughness_mm, axis=1) / np.maximum(np.isfinite(roughness_mm).sum(axis=1), 1))
