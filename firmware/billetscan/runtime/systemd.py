"""Tells systemd that the box is ready and still alive. Without systemd it does nothing."""

import math
import os
import socket
import time
from contextlib import suppress

_PULSE_INTERVAL_S = 0.5


def notify(*assignments: str) -> None:
    """See sd_notify(3). Never waits, so that a busy systemd cannot hold up the supervisor."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            abstract = "\0" + address[1:] if address.startswith("@") else address
            manager.sendto("\n".join(assignments).encode(errors="replace"), socket.MSG_DONTWAIT, abstract)


class Watchdog:
    def __init__(self) -> None:
        self._fed_monotonic_s = -math.inf

    def feed(self) -> None:
        if time.monotonic() > self._fed_monotonic_s + _PULSE_INTERVAL_S:
            self._fed_monotonic_s = time.monotonic()
            notify("WATCHDOG=1")
