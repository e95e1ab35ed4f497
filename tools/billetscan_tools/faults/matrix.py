"""Strikes one process after another at random moments, while flawed billets pass."""

import itertools
import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from billetscan.errors import InputError
from billetscan.plc.client import UNREACHABLE
from billetscan.plc.registers import Status
from billetscan.plc.states import State
from billetscan.profiles import ProfileBatch
from billetscan_tools.faults.auditor import Auditor
from billetscan_tools.faults.box import Box, has_ended
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.simulator.serial_head import PROFILES_PER_WRITE, empty_conveyor

PROCESSES = ("inspector", "link", "supervisor")
SIGNALS = (signal.SIGKILL, signal.SIGSTOP)
PLC_TIMEOUT_S = 0.4  # a frozen link can show only as a request that times out

_PIT = TrueFlaw("pit", "bowl", start_mm=400, end_mm=410, across_mm=25, width_mm=7, depth_mm=2.5)
_BILLET_PERIOD_S = 0.8
_SUPERVISOR_FROZEN_S = 1.2  # longer than a child may be silent
_POLL_S = 0.01
_PATIENCE_S = 90


@dataclass(frozen=True)
class Outcome:
    """Seconds from the signal. None where inspection rightly went on."""

    shown_s: float | None
    back_s: float | None


class Matrix:
    def __init__(self, box: Box, plc: Auditor, seed: int) -> None:
        self._box, self._plc, self._random = box, plc, random.Random(seed)
        self._conveying = True
        head = box.plug_in(buffer_s=0.5)  # as with a real head, what passes meanwhile is gone
        box.start()
        self._until(_inspecting, "start")
        head.show(self._line())

    def strike(self, process: str, blow: signal.Signals) -> Outcome:
        self._pass(self._random.uniform(0, _BILLET_PERIOD_S), acknowledging=True)
        self._pass(self._random.uniform(0, _BILLET_PERIOD_S), acknowledging=False)
        children = [self._box.pid(name) for name in ("link", "inspector")]
        if (victim := self._box.pid(process)) is None:
            raise InputError(f"the {process} is not running:\n{self._box.log}")
        boot_count = self._status().boot_count

        def restarted(status: Status | None) -> bool:
            return status is not None and status.boot_count != boot_count

        os.kill(victim, blow)
        struck_s = time.monotonic()
        if process == "supervisor" and blow == signal.SIGSTOP:
            self._pass(_SUPERVISOR_FROZEN_S, acknowledging=True)
            os.kill(victim, signal.SIGCONT)
            self._pass(_SUPERVISOR_FROZEN_S / 4, acknowledging=True)
            if any(map(has_ended, children)):
                raise InputError(f"a frozen supervisor cost a sound child its life:\n{self._box.log}")
            return Outcome(None, None)
        shown_s = self._until(lambda status: not _inspecting(status) or restarted(status), "notice")
        if process == "supervisor":  # what a service manager would do
            self._until(lambda _: all(map(has_ended, children)), "stop")
            self._box.start()
        self._until(lambda _: has_ended(victim), f"end the {process}")
        back_s = self._until(
            lambda status: _inspecting(status) and (process == "link" or restarted(status)), "inspect again"
        )
        return Outcome(shown_s - struck_s, back_s - struck_s)

    def finish(self) -> None:
        """Let one more whole billet pass, and take all that waits."""
        billet = self._status().billet
        self._until(lambda status: status is not None and status.billet > billet + 1, "see another billet")
        self._conveying = False
        while (status := self._status()).alarms_waiting or status.verdicts_waiting:
            self._pass(_POLL_S, acknowledging=True)

    def _line(self) -> Iterator[ProfileBatch]:
        gap = list(empty_conveyor(PAPERS_HEAD, 650))
        billet = list(draw_billet(1, length_mm=800, flaws=[_PIT]).batches(PROFILES_PER_WRITE))
        while self._conveying:
            yield from itertools.chain(gap, billet)

    def _status(self) -> Status:
        self._until(lambda status: status is not None, "answer")
        return self._latest

    def _poll(self, acknowledging: bool) -> Status | None:
        time.sleep(_POLL_S)
        with suppress(*UNREACHABLE):
            self._latest = self._plc.cycle() if acknowledging else self._plc.read().status
            return self._latest
        return None

    def _pass(self, duration_s: float, acknowledging: bool) -> None:
        end_s = time.monotonic() + duration_s
        while time.monotonic() < end_s:
            self._poll(acknowledging)

    def _until(self, done: Callable[[Status | None], bool], what: str) -> float:
        """Acknowledges nothing, so that alarms have to outlast the fault."""
        deadline_s = time.monotonic() + _PATIENCE_S
        while not done(self._poll(acknowledging=False)):
            if time.monotonic() > deadline_s:
                raise InputError(f"the box did not {what} within {_PATIENCE_S} s:\n{self._box.log}")
        return time.monotonic()


def _inspecting(status: Status | None) -> bool:
    return status is not None and status.state not in (State.NOT_INSPECTING, State.FAILURE)
