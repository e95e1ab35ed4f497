"""The one position scale that all heads share.

Each head counts travel from its own power-up. What ties the counts together is time: at one moment, all heads
see the conveyor at one position.
"""

import math
import threading
import time

import numpy as np

from billetscan.arrays import Doubles
from billetscan.config.schema import Config
from billetscan.profiles import TravelSample

_REMEMBERED = 4096  # samples of a trail, at the least
_SPEEDS_REMEMBERED = 1024
_STANDING_MM_S = 1.0  # a PLC's 0 means unknown, so it says 1 for a line that stands


class Trail:
    """A head's recent travel by its own count. Adding `shift_mm` puts it on the shared scale."""

    def __init__(self, head: str) -> None:
        self.head, self.shift_mm = head, 0.0
        self.time_error_s = 0.0
        # Set by a head that is ahead of this one: its name, and the monotonic time when they last agreed.
        self.rejection: tuple[str, float] | None = None
        self._samples = np.empty((2, 2 * _REMEMBERED))
        self.monotonic_s, self.own_mm = self._samples[:, :0]

    def extend(self, monotonic_s: Doubles, own_mm: Doubles) -> None:
        """By one batch, which is far less than is remembered."""
        samples, start = self._samples, len(self.own_mm)
        if start + len(own_mm) > samples.shape[1]:
            samples[:, :_REMEMBERED], start = samples[:, start - _REMEMBERED : start], _REMEMBERED
        stop = start + len(own_mm)
        np.maximum(monotonic_s, samples[0, start - 1] if start else -math.inf, out=samples[0, start:stop])
        samples[1, start:stop] = own_mm
        self.monotonic_s, self.own_mm = samples[0, :stop], samples[1, :stop]

    def at(self, monotonic_s: float) -> float:
        return float(np.interp(monotonic_s, self.monotonic_s, self.own_mm)) + self.shift_mm

    def get_last_sample(self) -> TravelSample:
        """By the head's own count."""
        return TravelSample(self.monotonic_s.item(-1), self.own_mm.item(-1))

    def lag_mm(self, other: "Trail") -> float | None:
        """How far this is behind the other, at the latest moment that both have seen."""
        moment_s = min(self.monotonic_s[-1], other.monotonic_s[-1])
        if moment_s < max(self.monotonic_s[0], other.monotonic_s[0]):
            return None
        return other.at(moment_s) - self.at(moment_s)


class Conveyor:
    """Also holds the PLC's line speed. Hold `lock` to use `trails` or `last_seen`."""

    def __init__(self, speed_tolerance_percent: float = 0.0, max_plc_lag_s: float = 0.0) -> None:
        self.lock = threading.Lock()
        self.trails: list[Trail] = []  # of the heads that are on the scale, longest first
        self.last_seen: TravelSample | None = None
        self.speed_tolerance, self.max_plc_lag_s = speed_tolerance_percent / 100, max_plc_lag_s
        self.plc_speed_mm_s: float | None = None
        self.plc_known_s: tuple[float, float] | None = None  # the monotonic times for which it gave a speed
        self.started_monotonic_s = time.monotonic()
        self._speed_changes = np.array([[self.started_monotonic_s], [0.0], [0.0]])  # time, travel, speed

    @classmethod
    def from_config(cls, config: Config) -> "Conveyor":
        return cls(config.tracking.speed_tolerance_percent, config.max_plc_lag_s)

    def follow_plc(self, speed_mm_s: float | None, now_s: float, written_s: float | None = None) -> None:
        """From one thread. The speed holds from `now_s` on, so travel that is past never changes.

        `written_s` is when the PLC last wrote it.
        """
        if speed_mm_s is not None and speed_mm_s != self.plc_speed_mm_s:
            change = now_s, self.plc_travel_mm(np.array([now_s]))[0], to_moving_speed_mm_s(speed_mm_s)
            self._speed_changes = np.column_stack((self._speed_changes[:, -_SPEEDS_REMEMBERED:], change))
        self.plc_speed_mm_s = speed_mm_s
        if speed_mm_s is None or written_s is None:
            self.plc_known_s = None
        else:
            self.plc_known_s = self.plc_known_s[0] if self.plc_known_s else now_s, written_s

    def plc_travel_mm(self, monotonic_s: Doubles) -> Doubles:
        since_s, travel_mm, speed_mm_s = self._speed_changes
        at = np.maximum(np.searchsorted(since_s, monotonic_s, "right") - 1, 0)
        return np.asarray(travel_mm[at] + speed_mm_s[at] * (monotonic_s - since_s[at]))

    def get_plc_speed_range(self, since_monotonic_s: float) -> tuple[float, float]:
        """The minimum and maximum of the PLC's speeds from then until now, in mm/s."""
        changed_s, _, speed_mm_s = self._speed_changes
        speeds_mm_s = speed_mm_s[
            max(0, int(changed_s.searchsorted(since_monotonic_s, "right")) - 1) :
        ].tolist()
        return min(speeds_mm_s), max(speeds_mm_s)

    def measure_plc_travel_mm(self, start_s: float, end_s: float) -> float | None:
        """Between two monotonic times, or None if the PLC has not given a speed throughout."""
        if not (known_s := self.plc_known_s) or known_s[0] > start_s:
            return None
        return float(np.diff(self.plc_travel_mm(np.array([start_s, end_s])))[0])


def to_moving_speed_mm_s(plc_speed_mm_s: float) -> float:
    return plc_speed_mm_s if math.fabs(plc_speed_mm_s) > _STANDING_MM_S else 0.0
