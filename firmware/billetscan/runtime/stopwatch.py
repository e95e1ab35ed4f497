"""Tells how long a head's thread was busy with a batch, where reading is partly work and partly waiting."""

import time

from billetscan.heads.head import Delivery, HeadFailure

_KEPT = 0.98  # from batch to batch
_LONGEST_WAIT_S = 0.2  # a connected head's source comes back sooner, with or without profiles


class Stopwatch:
    """Of the thread that made it. Reading is taken to be as short of CPU as inspecting has lately been."""

    def __init__(self) -> None:
        self._last = time.monotonic(), time.thread_time()
        self._reading_s, self._is_connected = 0.0, False
        self._wall_s = self._cpu_s = 1e-3

    def read(self, delivery: Delivery | None) -> None:
        wall_s, cpu_s = self._lap()
        if not self._is_connected:  # connecting takes its time, and no profiles wait meanwhile
            self._reading_s = 0.0
        elif wall_s > _LONGEST_WAIT_S:
            self._reading_s += wall_s
        elif delivery:
            self._reading_s += min(wall_s, cpu_s * self._wall_s / self._cpu_s)
        if delivery:
            self._is_connected = not isinstance(delivery, HeadFailure)

    def inspected(self) -> float:
        wall_s, cpu_s = self._lap()
        self._wall_s, self._cpu_s = _KEPT * self._wall_s + wall_s, _KEPT * self._cpu_s + max(cpu_s, 1e-6)
        busy_s, self._reading_s = self._reading_s + wall_s, 0.0
        return busy_s

    def _lap(self) -> tuple[float, float]:
        (wall_s, cpu_s), self._last = self._last, (time.monotonic(), time.thread_time())
        return self._last[0] - wall_s, self._last[1] - cpu_s
