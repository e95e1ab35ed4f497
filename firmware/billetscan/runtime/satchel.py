"""Keeps evidence until it is in the journal, and hands it out a parcel at a time."""

import logging
import math
import threading
from collections import deque

import msgspec

from billetscan.journal.entries import format_billet_numbers
from billetscan.plc.messages import Details, DroppedEvidence, Parcel
from billetscan.results import BilletResult, Excerpt

MAX_BYTES = 16 << 20  # of lists, and again of excerpts, so that excerpts cannot crowd out the lists

_PARCEL_BYTES = 48 << 10
_ENTRIES_PER_DETAILS = 100
_REPEAT_S = 0.25
_DROP_REPORT_INTERVAL_S = 60.0  # while the buffer stays full

log = logging.getLogger(__name__)


class _Pocket:
    def __init__(self, holds: str) -> None:
        self.packed: deque[bytes] = deque()
        self._holds, self._bytes = holds, 0
        self._dropped_billets: set[int] = set()  # not yet reported
        self._reported_monotonic_s = -math.inf

    def put(self, evidence: Details | Excerpt) -> None:
        if self._bytes < MAX_BYTES:
            # Copied, because the encoder's own result keeps half as much again in reserve.
            self.packed.append(packed := bytes(memoryview(msgspec.msgpack.encode(evidence))))
            self._bytes += len(packed)
            return
        if not self._dropped_billets:
            log.error("the journal is behind: dropping %s, from billet %d", self._holds, evidence.billet)
        self._dropped_billets.add(evidence.billet)

    def take(self, monotonic_s: float) -> list[bytes]:
        taken, least_bytes = [], self._bytes - _PARCEL_BYTES
        while self.packed and self._bytes > least_bytes:
            taken.append(self.packed.popleft())
            self._bytes -= len(taken[-1])
        is_report_due = not self.packed or monotonic_s > self._reported_monotonic_s + _DROP_REPORT_INTERVAL_S
        if self._dropped_billets and is_report_due:
            billets = format_billet_numbers(self._dropped_billets)
            text = f"the journal was behind: dropped {self._holds} of {billets}"
            taken.append(msgspec.msgpack.encode(DroppedEvidence(text)))
            self._dropped_billets, self._reported_monotonic_s = set(), monotonic_s
        return taken


class Satchel:
    """Any thread may `put`. One thread takes the parcels and confirms them."""

    def __init__(self) -> None:
        self._lists, self._excerpts = _Pocket("flaw lists"), _Pocket("excerpts")
        self._parcel: Parcel | None = None
        self._parcels = 0
        self._sent_monotonic_s = -math.inf
        self._lock = threading.Lock()

    @property
    def empty(self) -> bool:
        return not (self._parcel or self._lists.packed or self._excerpts.packed)

    def put(self, found: BilletResult | Excerpt) -> None:
        if isinstance(found, Excerpt):
            with self._lock:
                self._excerpts.put(found)
            return
        for at in range(0, max(len(found.flaws), len(found.uninspected)), _ENTRIES_PER_DETAILS):
            part = slice(at, at + _ENTRIES_PER_DETAILS)
            with self._lock:
                self._lists.put(Details(found.billet, found.flaws[part], found.uninspected[part]))

    def parcel_due(self, monotonic_s: float) -> Parcel | None:
        if self._parcel is None:
            with self._lock:
                evidence = self._lists.take(monotonic_s) or self._excerpts.take(monotonic_s)
            if not evidence:
                return None
            self._parcels += 1
            self._parcel = Parcel(self._parcels, evidence)
        elif monotonic_s < self._sent_monotonic_s + _REPEAT_S:
            return None
        self._sent_monotonic_s = monotonic_s
        return self._parcel

    def confirm(self, filed: int) -> None:
        if filed == self._parcels:
            self._parcel = None
