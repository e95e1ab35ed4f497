"""Conveyor travel as a function of time, which locates the PLC's signals and gives the PLC its position."""

import bisect
import math

from billetscan.profiles import TravelSample

_MAX_SAMPLES = 4096  # half of them are kept, which is 10 s or more
_SPEED_WINDOW_S = 0.04
_HANDOVER_S = 0.05  # another head takes over once it is this far ahead in time
_MAX_MEASURED_AGE_S = 0.1


class TravelHistory:
    """Samples come from one head at a time. While no head works, they are estimated from a speed."""

    def __init__(self) -> None:
        self.is_estimating = True
        self.last_measured: TravelSample | None = None
        self._times_s: list[float] = []
        self._travels_mm: list[float] = []
        self._head = ""
        self._is_standing = False

    @property
    def span_s(self) -> tuple[float, float]:
        """The monotonic times of the first and the last sample."""
        return (self._times_s[0], self._times_s[-1]) if self._times_s else (math.inf, -math.inf)

    @property
    def last_mm(self) -> float:
        return self._travels_mm[-1] if self._travels_mm else 0.0

    def add_measurement(self, head: str, sample: TravelSample) -> None:
        """The first one after an estimate replaces the estimated samples."""
        if self.is_estimating:
            self._truncate_samples(self.last_measured.monotonic_s if self.last_measured else -math.inf)
            self.is_estimating, self._head = False, head
        if sample.monotonic_s > self.span_s[1] + (0 if head == self._head else _HANDOVER_S):
            self._append_sample(sample)
            self.last_measured, self._head, self._is_standing = sample, head, False

    def note_standstill(self, head: str) -> None:
        """The head is working and has no profile, so the line is slow or stands."""
        self._is_standing |= head == self._head

    def begin_estimate(self, last_valid: TravelSample | None) -> None:
        """No head measures the travel any more. What was measured after `last_valid` is discarded."""
        if last_valid and last_valid.monotonic_s < self.span_s[1] and not self.is_estimating:
            self._truncate_samples(math.nextafter(last_valid.monotonic_s, -math.inf))
            self._append_sample(last_valid)
            self.last_measured = last_valid
        self.is_estimating, self._is_standing = True, False

    def add_estimate(self, now_s: float, speed_mm_s: float) -> None:
        if now_s > (last_s := self.span_s[1]):
            self._append_sample(
                TravelSample(now_s, self.last_mm + speed_mm_s * (now_s - last_s) if self._times_s else 0.0)
            )

    def forget_measurements(self) -> None:
        """The next measurement is on another scale."""
        self.last_measured = None

    def get_travel_mm(self, monotonic_s: float) -> float:
        """Interpolated. Outside `span_s` it is that of the nearest sample."""
        times_s, travels_mm = self._times_s, self._travels_mm
        index = bisect.bisect_right(times_s, monotonic_s)
        if not 0 < index < len(times_s):
            return self.last_mm if index or not times_s else travels_mm[0]
        fraction = (monotonic_s - times_s[index - 1]) / (times_s[index] - times_s[index - 1])
        return travels_mm[index - 1] + fraction * (travels_mm[index] - travels_mm[index - 1])

    def extrapolate_travel(self, now_s: float) -> tuple[float, float, bool]:
        """The travel at `now_s`, the speed in mm/s, and whether they are estimates rather than measured."""
        last_s = self.span_s[1]
        if self._is_standing or not self._times_s:
            return self.last_mm, 0.0, self.is_estimating
        speed_mm_s = (self.last_mm - self.get_travel_mm(last_s - _SPEED_WINDOW_S)) / _SPEED_WINDOW_S
        age_s = now_s - last_s
        return (
            self.last_mm + speed_mm_s * age_s,
            speed_mm_s,
            self.is_estimating or age_s > _MAX_MEASURED_AGE_S,
        )

    def _append_sample(self, sample: TravelSample) -> None:
        if len(self._times_s) >= _MAX_SAMPLES:
            del self._times_s[: _MAX_SAMPLES // 2], self._travels_mm[: _MAX_SAMPLES // 2]
        self._times_s.append(sample.monotonic_s)
        self._travels_mm.append(sample.travel_mm)

    def _truncate_samples(self, last_s: float) -> None:
        count = bisect.bisect_right(self._times_s, last_s)
        del self._times_s[count:], self._travels_mm[count:]
