"""Compares one head's travel with the PLC's line speed."""

import math
from collections import deque
from typing import NamedTuple

from billetscan.heads.conveyor import Conveyor
from billetscan.profiles import TravelSample

_MAX_ERROR_MM = 8.0
_SPEED_MARGIN_MM_S = 5.0  # besides the relative tolerance, for a line that creeps
_RECOVERY_S = 0.1  # of agreement, before a fault clears


class _Step(NamedTuple):
    start: TravelSample
    end: TravelSample
    path_mm: float  # forwards and backwards, because the PLC's speed has no sign
    time_error_s: float


class SpeedCheck:
    """Two cumulative sums (CUSUM): the travel below the PLC's speed, and the travel above it.

    The PLC's speed lags. So a step is evaluated only when the lag has passed, and against the minimum and
    maximum of the speeds that the PLC has written since the step began.
    """

    def __init__(self, conveyor: Conveyor) -> None:
        self._conveyor = conveyor
        self._steps: deque[_Step] = deque()
        self.last_valid: TravelSample | None = None  # where both sums were last 0; None without a PLC speed
        self._reset_sums()

    @property
    def verified_mm(self) -> float:
        """No fault that is found later will have begun before this travel."""
        return self.last_valid.travel_mm if self.last_valid else math.inf

    def add_step(
        self, start: TravelSample | None, end: TravelSample, path_mm: float, time_error_s: float
    ) -> None:
        """`start` is None for the first batch. `time_error_s` is the error of `end`'s time."""
        known_s = self._conveyor.plc_known_s
        if not (start and known_s and known_s[0] <= start.monotonic_s):
            self._steps.clear()
            self.last_valid = None
            self._reset_sums()
            return
        self._steps.append(_Step(start, end, path_mm, time_error_s))
        self.last_valid = self.last_valid or start
        while self._steps and self._steps[0].end.monotonic_s + self._conveyor.max_plc_lag_s <= known_s[1]:
            self._evaluate_step(self._steps.popleft())

    def _reset_sums(self) -> None:
        self.is_faulty = False
        self._deficit_mm = self._excess_mm = self._time_error_s = self._agreed_s = 0.0

    def _evaluate_step(self, step: _Step) -> None:
        tolerance, duration_s = self._conveyor.speed_tolerance, step.end.monotonic_s - step.start.monotonic_s
        min_mm_s, max_mm_s = self._conveyor.get_plc_speed_range(step.start.monotonic_s)
        min_path_mm = ((1 - tolerance) * min_mm_s - _SPEED_MARGIN_MM_S) * duration_s
        max_path_mm = ((1 + tolerance) * max_mm_s + _SPEED_MARGIN_MM_S) * duration_s
        net_mm = abs(step.end.travel_mm - step.start.travel_mm)  # a count that dithers has a path
        self._deficit_mm = max(0.0, self._deficit_mm + min_path_mm - step.path_mm)
        self._excess_mm = max(0.0, self._excess_mm + net_mm - max_path_mm)
        self._time_error_s = max(self._time_error_s, step.time_error_s)
        error_mm, limit_mm = (
            max(self._deficit_mm, self._excess_mm),
            _MAX_ERROR_MM + self._time_error_s * max_mm_s,
        )
        if error_mm > limit_mm:
            self.is_faulty, self._agreed_s = True, 0.0
            self._deficit_mm, self._excess_mm = (
                min(self._deficit_mm, limit_mm),
                min(self._excess_mm, limit_mm),
            )
            return
        self._agreed_s += duration_s
        if self._agreed_s >= _RECOVERY_S if self.is_faulty else not error_mm:
            self._reset_sums()
            self.last_valid, self._time_error_s = step.end, step.time_error_s
