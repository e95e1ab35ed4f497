"""A simulated conveyor that several heads look at. It can change speed, stop and reverse."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping

import numpy as np

from billetscan.arrays import Bytes, Doubles, Floats
from billetscan.profiles import HeadGeometry, ProfileBatch

_KEPT_MM = 50_000  # behind a billet's tail, for far heads and reversals


class Belt:
    """One thread may load and drive it while others look."""

    def __init__(self, speed_mm_s: float) -> None:
        self.started_monotonic_s = time.monotonic()
        self._legs = np.array([[self.started_monotonic_s], [0], [speed_mm_s]])  # time, travel, speed
        self._load: list[tuple[float, float, Mapping[str, ProfileBatch]]] = []

    def drive(self, speed_mm_s: float, from_monotonic_s: float) -> None:
        """In order of time."""
        leg = from_monotonic_s, self.travel_mm(np.array([from_monotonic_s]))[0], speed_mm_s
        self._legs = np.column_stack((self._legs, leg))

    def travel_mm(self, monotonic_s: Doubles) -> Doubles:
        since_s, travel_mm, speed_mm_s = self._legs
        leg = np.maximum(np.searchsorted(since_s, monotonic_s, "right") - 1, 0)
        return np.asarray(travel_mm[leg] + speed_mm_s[leg] * (monotonic_s - since_s[leg]))

    def load(self, scans: Mapping[str, ProfileBatch], ahead_mm: float) -> float:
        """A billet's whole scan for each head. Gives when it reaches the reference point at this speed."""
        now_s = time.monotonic()
        now_mm = float(self.travel_mm(np.array([now_s]))[0])
        end_mm = now_mm + ahead_mm + max(scan.position_mm[-1] for scan in scans.values())
        kept = [each for each in self._load if each[1] > now_mm - _KEPT_MM][-2:]
        self._load = [*kept, (now_mm + ahead_mm, end_mm, scans)]
        return now_s + ahead_mm / float(self._legs[2, -1])

    def look(self, head: HeadGeometry, travel_mm: Doubles) -> tuple[Floats, Bytes]:
        """The nearest stored profile at each position, or no return."""
        height_mm = np.full((len(travel_mm), head.points), np.nan, np.float32)
        reflectance = np.zeros(height_mm.shape, np.uint8)
        for start_mm, _, scans in self._load:
            scan = scans[head.name]
            # Rounded apart, so that at the nominal speed the rows are consecutive whatever the phase.
            first = round((start_mm + head.offset_mm) / head.dy_mm)
            rows = np.floor(travel_mm / head.dy_mm + 0.499).astype(np.int64) - first
            if (seen := (rows >= 0) & (rows < len(scan.height_mm))).any():
                height_mm[seen] = scan.height_mm[rows[seen]]
                if scan.reflectance is not None:
                    reflectance[seen] = scan.reflectance[rows[seen]]
        return height_mm, reflectance

    def moments(self, rate_hz: float, rows: int, from_monotonic_s: float) -> Iterator[Doubles]:
        """When a free-running head takes its profiles."""
        first = math.ceil((from_monotonic_s - self.started_monotonic_s) * rate_hz)
        for at in itertools.count(first, rows):
            yield self.started_monotonic_s + np.arange(at, at + rows) / rate_hz

    def batches(
        self, head: HeadGeometry, rate_hz: float, rows: int, from_monotonic_s: float
    ) -> Iterator[ProfileBatch]:
        """All that a head sees from then on, for a caller that keeps the pace."""
        for taken_s in self.moments(rate_hz, rows, from_monotonic_s):
            travel_mm = self.travel_mm(taken_s)
            yield ProfileBatch(head.name, travel_mm, self.look(head, travel_mm)[0])
