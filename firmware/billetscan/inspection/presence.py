"""The PLC's billet present, which arrives with a lag, as intervals of conveyor travel."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Doubles
from billetscan.inspection.billet import Billet
from billetscan.inspection.settings import Tracking
from billetscan.inspection.travel_history import TravelHistory
from billetscan.plc.messages import Commands

_LAG_COUNT = 41
_REVERSING_MM = 1.0


@dataclass(frozen=True, slots=True)
class Edge:
    """A change of the signal. The billet's end that caused it lies from `earliest_mm` to `latest_mm`."""

    by_lag_mm: Doubles  # where that end is, for each lag from 0 to the maximum
    earliest_mm: float
    latest_mm: float
    uncertainty_mm: float  # from the PLC's write interval; infinite if the signal was or became unknown

    @property
    def position_mm(self) -> float:
        return self.by_lag_mm.item(0)

    @property
    def is_measured(self) -> bool:
        return self.uncertainty_mm < math.inf


@dataclass(slots=True, eq=False)
class PresenceInterval:
    rise: Edge
    fall: Edge | None = None
    billet: Billet | None = None

    def may_overlap(self, start_mm: float, end_mm: float) -> bool:
        return self.rise.earliest_mm <= end_mm and not (self.fall and self.fall.position_mm <= start_mm)


class Presence:
    """A change is located once the heads have delivered the profiles of its time.

    Every change that concerns steel before `known_mm` has arrived. It is infinite while there is no signal.
    """

    def __init__(self, history: TravelHistory, tracking: Tracking, max_lag_s: float) -> None:
        self.intervals: list[PresenceInterval] = []
        self.known_mm = math.inf
        self._history, self._tracking, self._max_lag_s = history, tracking, max_lag_s
        self._changes: deque[tuple[float, bool | None, float]] = deque()  # time, value, uncertainty in s
        self._received_value: bool | None = None
        self._located_value: bool | None = None
        self._written_s: float | None = None

    @property
    def is_known(self) -> bool:
        return self._located_value is not None

    def receive(self, commands: Commands) -> None:
        value, written_s = commands.billet_present, commands.written_monotonic_s
        if value is None or written_s is None:
            self._add_change(self._written_s or 0.0, None, math.inf)
            return
        for edge in commands.presence_edges if self._written_s is not None else ():
            if edge.monotonic_s > (self._written_s or 0.0):
                self._add_change(edge.monotonic_s, edge.is_present, edge.uncertainty_s)
        self._add_change(written_s, value, math.inf)
        self._written_s = written_s

    def locate_changes(self) -> None:
        last_s = self._history.span_s[1]
        while self._changes and self._changes[0][0] <= last_s:
            monotonic_s, self._located_value, uncertainty_s = self._changes.popleft()
            self._apply_change(self._create_edge(monotonic_s, uncertainty_s))
        is_known = self.is_known and self._written_s is not None
        self.known_mm = self._get_earliest_mm(min(self._written_s or 0.0, last_s)) if is_known else math.inf

    def reset(self) -> None:
        """Forget all positions. The signal's present value is taken anew, with no edge."""
        self.intervals.clear()
        self._changes.clear()
        self._received_value = self._located_value = None
        self.known_mm = math.inf

    def get_intervals(self, billet: Billet) -> list[PresenceInterval]:
        return [interval for interval in self.intervals if interval.billet is billet]

    def get_certain_end_mm(self, interval: PresenceInterval) -> float:
        """From `rise.latest_mm` to here there is steel, whatever the lag."""
        return interval.fall.earliest_mm if interval.fall else self.known_mm

    def _add_change(self, monotonic_s: float, value: bool | None, uncertainty_s: float) -> None:
        if value != self._received_value:
            self._changes.append((monotonic_s, value, uncertainty_s))
            self._received_value = value

    def _apply_change(self, edge: Edge) -> None:
        last = self.intervals[-1] if self.intervals else None
        if self._located_value:
            if edge.position_mm > edge.by_lag_mm.item(1) - _REVERSING_MM / _LAG_COUNT or not edge.is_measured:
                self.intervals.append(PresenceInterval(edge))  # else it is a tail that comes back
        elif last and not last.fall:
            last.fall = edge
            if not last.billet and edge.position_mm - last.rise.position_mm < self._tracking.end_tolerance_mm:
                self.intervals.pop()  # a glitch of the barrier, or a billet that has backed out

    def _create_edge(self, monotonic_s: float, uncertainty_s: float) -> Edge:
        history, max_offset_mm = (
            self._history,
            self._tracking.presence_slack_mm + self._tracking.end_tolerance_mm,
        )
        lags_s = np.linspace(0, self._max_lag_s, _LAG_COUNT).tolist()
        by_lag_mm = np.array([history.get_travel_mm(monotonic_s - lag_s) for lag_s in lags_s])
        position_mm, earliest_s = by_lag_mm.item(0), monotonic_s
        uncertainty_mm = abs(position_mm - history.get_travel_mm(monotonic_s - uncertainty_s))
        if (
            uncertainty_mm > max_offset_mm
            or monotonic_s - uncertainty_s - self._max_lag_s < history.span_s[0]
        ):
            uncertainty_mm = math.inf
        if uncertainty_s < math.inf:
            earliest_s -= uncertainty_s
        return Edge(by_lag_mm, self._get_earliest_mm(earliest_s), position_mm + max_offset_mm, uncertainty_mm)

    def _get_earliest_mm(self, monotonic_s: float) -> float:
        by_slack_mm = self._history.get_travel_mm(monotonic_s) - self._tracking.presence_slack_mm
        by_lag_mm = self._history.get_travel_mm(monotonic_s - self._max_lag_s)
        return min(by_slack_mm, by_lag_mm) - self._tracking.end_tolerance_mm
