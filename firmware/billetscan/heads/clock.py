"""Relates a head's clock to the box's."""

import math
from collections import deque
from operator import itemgetter

_MOST_DRIFT = 200e-6  # two cheap crystals
_LONGEST_DELAY_S = 5.0  # beyond this, the head's clock was set back

_WINDOW_S = 0.4
_MAX_STEADY_RISE_S = 0.008  # between the halves of the window
_STEADY_ERROR_S, _UNSTEADY_ERROR_S = 0.003, 0.05


class HeadClock:
    """News is never early, so the least delayed reading is the truest."""

    def __init__(self) -> None:
        self.behind_s = math.inf  # add it to the head's time to get the box's monotonic time
        self.error_s = _STEADY_ERROR_S
        self._compared_monotonic_s = 0.0

    def compare(self, head_s: float, heard_monotonic_s: float, has_backlog: bool = False) -> None:
        """`has_backlog` has no effect, because a late reading never moves this clock."""
        apparent_s = heard_monotonic_s - head_s
        drifted_s = self.behind_s + _MOST_DRIFT * (heard_monotonic_s - self._compared_monotonic_s)
        self.behind_s = drifted_s if 0 < apparent_s - drifted_s < _LONGEST_DELAY_S else apparent_s
        self._compared_monotonic_s = heard_monotonic_s


class ArrivalClock:
    """The clock of a head that sends no timestamps and may take profiles below its full rate.

    The offset from its counter's time is the minimum over a short window, which removes the jitter of the
    arrivals. While the head is below its full rate that offset rises, and the rise is extrapolated.
    """

    def __init__(self) -> None:
        self.behind_s = math.inf
        self.error_s = _UNSTEADY_ERROR_S
        self._offsets: deque[tuple[float, float]] = deque()  # arrival time and offset

    def compare(self, head_s: float, received_monotonic_s: float, has_backlog: bool) -> None:
        """With `has_backlog` more profiles are waiting, so the arrival is late by an unknown time."""
        offset_s, offsets = received_monotonic_s - head_s, self._offsets
        if has_backlog:
            self.behind_s = min(self.behind_s, offset_s)
            return
        offsets.append((received_monotonic_s, offset_s))
        while len(offsets) > 2 and offsets[1][0] < received_monotonic_s - _WINDOW_S:
            offsets.popleft()
        middle = len(offsets) // 2
        older, newer = list(offsets)[: max(1, middle)], list(offsets)[middle:]
        (older_s, older_offset_s), (newer_s, newer_offset_s) = (
            min(half, key=itemgetter(1)) for half in (older, newer)
        )
        rise_s = newer_offset_s - older_offset_s
        slope = min(1.0, rise_s / (newer_s - older_s)) if rise_s > _MAX_STEADY_RISE_S else 0.0
        self.behind_s = min(each + slope * (received_monotonic_s - time_s) for time_s, each in offsets)
        is_steady = not slope and received_monotonic_s - offsets[0][0] >= _WINDOW_S / 2
        self.error_s = _STEADY_ERROR_S + abs(rise_s) if is_steady else _UNSTEADY_ERROR_S
