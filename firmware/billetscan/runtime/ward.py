"""The supervisor's side of one child: starts it, listens to it, and replaces it when it dies or hangs."""

import logging
import math
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import msgspec

from billetscan.errors import InputError
from billetscan.runtime.child import MAX_MESSAGE_BYTES, STOP_TIMEOUT_S, Answer, Orders, Pulse, Ready, Refusal
from billetscan.runtime.processes import SPINNING_S, cpu_s, is_busy

HUNG_S = 0.8  # silent, and all its threads stopped or asleep
# One that is silent but runnable may only be starved of CPU or disk, and a new one would fare no better.
BUSY_S = 10.0
BUSY_STARTING_S = 900.0  # it may have to compile the kernels

_RESTART_INTERVAL_S = 1.0  # after a failed start, so that a child that cannot start does not hog the box
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # its idle threads would spin

log = logging.getLogger(__name__)


class Ward:
    def __init__(self, orders: Orders, descriptors: list[int], is_vital: bool = True) -> None:
        """If a vital child fails its first start, the box does not start."""
        self._is_vital = is_vital
        self.has_been_ready = False
        self._looked_monotonic_s = time.monotonic()
        self._orders, self._descriptors = orders, descriptors
        self._start()

    def _start(self) -> None:
        self._started_monotonic_s = self._heard_monotonic_s = self._busy_monotonic_s = time.monotonic()
        self._ready_monotonic_s: float | None = None
        self._pulse: Pulse | None = None
        self._quiet_since_cpu_s = math.inf
        self._refusal, self._killed = "", False
        self._lifeline, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lifeline.send(msgspec.msgpack.encode(self._orders))
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"billetscan.runtime.{self._orders.name}_main"],
                stdin=far_end.fileno(),
                env=os.environ | _ENVIRONMENT,
                pass_fds=self._descriptors,
                start_new_session=True,  # Ctrl-C reaches only the supervisor, which knows the order
            )

    @property
    def silence_s(self) -> float:
        return time.monotonic() - self._heard_monotonic_s

    @property
    def inspector_silence_s(self) -> float:
        """By this child's latest pulse, if that is recent."""
        pulse = self._pulse
        recent = pulse and time.monotonic() - pulse.monotonic_s < HUNG_S / 2
        return pulse.monotonic_s - pulse.inspector_heard_monotonic_s if pulse and recent else 0.0

    def listen(self) -> None:
        with suppress(BlockingIOError, ConnectionResetError):  # reset: it died before reading its orders
            while packed := self._lifeline.recv(MAX_MESSAGE_BYTES, socket.MSG_DONTWAIT):
                self._heard_monotonic_s = time.monotonic()
                match msgspec.msgpack.decode(packed, type=Answer):
                    case Ready():
                        self._ready_monotonic_s, self.has_been_ready = time.monotonic(), True
                    case Refusal(text):
                        self._refusal = text
                    case pulse:
                        self._pulse = pulse

    def look_after(self, silence_s: float) -> None:
        if self._process.poll() is not None:
            self._replace()
        elif not self._killed and self._hangs(silence_s):
            log.error("the %s hangs; killing it", self._orders.name)
            self._process.kill()
            self._killed = True

    def close(self) -> None:
        self._lifeline.close()
        try:
            self._process.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            log.error("the %s did not stop; killing it", self._orders.name)
        finally:
            self._process.kill()
            self._process.wait()

    def _hangs(self, silence_s: float) -> bool:
        now_s, ready_s = time.monotonic(), self._ready_monotonic_s
        silence_s = min(silence_s, now_s - (ready_s or self._started_monotonic_s))
        unwatched = now_s - self._looked_monotonic_s > HUNG_S / 2  # the supervisor itself was held up
        self._looked_monotonic_s = now_s
        if unwatched or (silence_s > HUNG_S / 4 and is_busy(self._process.pid)):
            self._busy_monotonic_s = now_s
        idle_s = min(silence_s, now_s - self._busy_monotonic_s)
        spins = self._spins(is_quiet=bool(ready_s) and not unwatched and silence_s > HUNG_S / 4)
        return spins or idle_s > HUNG_S or silence_s > (BUSY_S if ready_s else BUSY_STARTING_S)

    def _spins(self, is_quiet: bool) -> bool:
        if not is_quiet:
            self._quiet_since_cpu_s = math.inf
            return False
        now_cpu_s = cpu_s(self._process.pid)
        self._quiet_since_cpu_s = min(self._quiet_since_cpu_s, now_cpu_s)
        return now_cpu_s - self._quiet_since_cpu_s > SPINNING_S

    def _replace(self) -> None:
        self.listen()  # its last words
        if self._is_vital and not self.has_been_ready:
            raise InputError(self._refusal or f"the {self._orders.name} ended while starting")
        killed = self._process.returncode == -signal.SIGKILL
        if not killed and time.monotonic() < self._started_monotonic_s + _RESTART_INTERVAL_S:
            return
        cause = self._refusal or f"status {self._process.returncode}"
        log.error("the %s ended (%s); restarting it", self._orders.name, cause)
        self._lifeline.close()
        self._start()
