"""Keeps what inspection has found until the PLC link confirms it."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable
from itertools import islice

from billetscan.plc.messages import BilletJudged, Commands, Condition, Notice, Receipt, Report
from billetscan.results import BilletResult, Event, Excerpt
from billetscan.runtime.satchel import Satchel

COMMANDS_HOLD_S = 0.5

_NOTICES_PER_REPORT = 128


class Outbox:
    """Any thread may `post`. One thread makes the reports and takes the receipts."""

    def __init__(self) -> None:
        self.posted = threading.Event()
        self.next_billet: int | None = None  # known once the link has answered this run
        self._commands = Commands(), 0.0  # and when they came
        self._satchel = Satchel()
        self._run = secrets.randbits(63)
        self._confirmed = 0
        self._unconfirmed: deque[Notice] = deque()
        self._lock = threading.Lock()

    @property
    def empty(self) -> bool:
        return not self._unconfirmed and self._satchel.empty

    @property
    def commands(self) -> Commands:
        """Only the recipe holds while the link is away, so that no billet gets the previous piece id."""
        commands, received_monotonic_s = self._commands
        is_current = time.monotonic() - received_monotonic_s < COMMANDS_HOLD_S
        return commands if is_current else Commands(recipe=commands.recipe)

    def post(self, found: Iterable[Event | Excerpt]) -> None:
        """An excerpt may come at any time after its billet's `BilletStarted`."""
        for each in found:
            if not isinstance(each, Excerpt):
                with self._lock:
                    self._unconfirmed.append(_notice(each))
                self.posted.set()
            if isinstance(each, BilletResult | Excerpt):
                self._satchel.put(each)

    def report(self, condition: Condition) -> Report:
        with self._lock:
            oldest = list(islice(self._unconfirmed, _NOTICES_PER_REPORT))
            # Under the lock, so that evidence never overtakes the start of its billet.
            parcel = None if oldest else self._satchel.parcel_due(condition.monotonic_s)
        return Report(self._run, condition, self._confirmed, oldest, parcel)

    def confirm(self, receipt: Receipt) -> None:
        if receipt.run != self._run:
            return  # meant for an earlier inspector
        self.next_billet = receipt.next_billet
        self._commands = receipt.commands, time.monotonic()
        self._satchel.confirm(receipt.filed)
        while self._confirmed < receipt.confirmed:
            self._unconfirmed.popleft()
            self._confirmed += 1


def _notice(event: Event) -> Notice:
    if isinstance(event, BilletResult):
        return BilletJudged(event.billet, event.verdict, event.length_mm, event.coverage, len(event.flaws))
    return event
