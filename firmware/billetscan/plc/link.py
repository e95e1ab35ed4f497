"""The PLC link's state: reports and writes in, registers out. One thread calls all of it."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from billetscan.config.schema import Config
from billetscan.journal.entries import Event
from billetscan.journal.export import local_time
from billetscan.journal.writer import Writer
from billetscan.plc import registers
from billetscan.plc.activations import Activations
from billetscan.plc.clerk import Clerk
from billetscan.plc.inbox import Inbox
from billetscan.plc.ledger import JournalOutage, Ledger
from billetscan.plc.messages import Commands, Condition, Receipt, Report
from billetscan.plc.queue import Queue
from billetscan.plc.queue_file import MAX_CONTENT_BYTES, QueueFile
from billetscan.plc.recipe_selection import RecipeSelection
from billetscan.plc.registers import Flag, ReadBlock, Status
from billetscan.plc.states import Fault, Reason

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
SILENCE_S = 0.4  # an inspector whose latest report is older is dead or hung
LATE_SHOWN_S = 2.0  # long enough for the slowest PLC to see it
MAX_EXTRAPOLATION_S = 0.1  # five report intervals; the line speed may have changed after that
LOSS_SHOWN_S = 10.0  # for a lost file or lost entries, which also leave an event
ACKNOWLEDGEMENT_TIMEOUT_S = 5.0  # longer than any usable poll interval

_EVICTION_BATCH_SIZE = 100  # billets, so that few saves have to be encoded twice


class _AcknowledgementTimer:
    """Measures how long the same entry has been first in a queue."""

    def __init__(self, queue: Queue[Any]) -> None:
        self._queue = queue
        self._sequence, self._shown_monotonic_s = 0, math.inf

    def update(self, monotonic_s: float) -> None:
        if self._sequence != self._queue.first_sequence:
            self._sequence, self._shown_monotonic_s = self._queue.first_sequence, monotonic_s

    def has_expired(self, monotonic_s: float) -> bool:
        is_waiting = 0 < self._sequence == self._queue.first_sequence
        return is_waiting and monotonic_s - self._shown_monotonic_s > ACKNOWLEDGEMENT_TIMEOUT_S


class Link:
    def __init__(self, config: Config, file: QueueFile, journal: Writer) -> None:
        self.config = config
        self.activations = Activations(config)
        self.condition = Condition(math.inf, Reason.STARTING)
        self.rtu_port_failed = False
        self._file, self._journal = file, journal
        saved = file.load()
        self.ledger = msgspec.msgpack.decode(saved, type=Ledger) if saved else Ledger()
        self.ledger.resume(BOOT_ID.read_text())
        self.inbox = Inbox(config)
        self._recipe = RecipeSelection(self.ledger, config)
        if message := self._recipe.apply_config():
            self._log_event("recipe", message)
            self._save()
        self.clerk = Clerk(self.ledger, config, journal.file)
        self._heartbeat = 0
        self._acknowledgement_timers = (
            _AcknowledgementTimer(self.ledger.alarms),
            _AcknowledgementTimer(self.ledger.verdicts),
        )
        self._late_monotonic_s = self._queue_lost_monotonic_s = -math.inf
        self._log_journal_losses()
        self.check_storage()

    def receive(self, report: Report) -> Receipt:
        self.check_storage()
        ledger, condition = self.ledger, report.condition
        if restarted := report.run != ledger.run:
            self.clerk.begin_run(report.run)
        if lost_count := max(report.preceding - ledger.confirmed, 0):
            self.clerk.void_passing_billets(Reason.QUEUE_LOST)
            self._queue_lost_monotonic_s = condition.monotonic_s
            self._log_event(
                "queue", f"the queue file lost {lost_count} of this inspector's arrivals, alarms and verdicts"
            )
        news = report.notices[max(ledger.confirmed - report.preceding, 0) :]
        for notice in news:
            self.clerk.enter(notice, self._recipe.is_unknown)
        ledger.confirmed = max(ledger.confirmed, report.preceding + len(report.notices))
        latest = ledger.billets.get(condition.billet)
        if late := latest and self.clerk.flag_late_marks(latest.head_end_mm + condition.position_mm):
            self._late_monotonic_s = condition.monotonic_s
        if restarted or lost_count or news or late:
            self._save()
        if report.parcel:
            self._journal.file_parcel(report.run, report.parcel)
        self.condition = condition
        for timer in self._acknowledgement_timers:
            timer.update(condition.monotonic_s)
        self._heartbeat += condition.inspecting
        filed, commands = self._journal.last_filed(report.run), self.get_commands(condition.monotonic_s)
        if self.activations.models or condition.models:
            models = {recipe: each[-1] for recipe, each in self.activations.models.items()}
            commands = msgspec.structs.replace(commands, models=models)
        return Receipt(ledger.run, ledger.confirmed, ledger.last_billet + 1, filed, commands)

    def check_storage(self) -> None:
        """Journals the queue file's warnings, and keeps billets in the ledger until the journal has them."""
        ledger = self.ledger
        while self._file.warnings:
            self._log_event("queue", self._file.warnings.popleft())
            if self.activations.models:
                self.activations.save()  # its file may be gone with the queue file
        previous_outage = ledger.journal_outage
        if self._journal.trouble in (Reason.DISK_FULL, Reason.JOURNAL_FAILED):
            ledger.journal_outage = previous_outage or JournalOutage(time.time())
        elif not self._journal.is_behind:
            ledger.journal_outage = None
            ledger.evict_billets()
        if ledger.journal_outage is not previous_outage:
            self._save()

    def get_commands(self, monotonic_s: float) -> Commands:
        return msgspec.structs.replace(self.inbox.commands(monotonic_s), recipe=self._recipe.name)

    def write(self, offset: int, values: Sequence[int], monotonic_s: float) -> None:
        alarm, verdict = self.inbox.write(offset, values, monotonic_s)
        took_alarms = self.ledger.take_alarms(alarm)
        took_verdicts = self.ledger.verdicts.acknowledge(verdict, registers.VERDICT_SLOTS)
        has_heartbeat = not self.inbox.silent(monotonic_s)
        if (
            self._recipe.select_number(self.inbox.recipe_number, has_heartbeat)
            or took_alarms
            or took_verdicts
        ):
            self._save()

    def read_block(self, monotonic_s: float) -> ReadBlock:
        alarms, verdicts, condition = self.ledger.alarms, self.ledger.verdicts, self.condition
        faults = self.get_faults(monotonic_s)
        reasons = {fault.reason for fault in faults}
        reason, head = faults[0] if faults else Fault(Reason.NONE)
        age_s = max(0.0, monotonic_s - condition.monotonic_s)
        position_mm = condition.position_mm + condition.speed_mm_s * min(age_s, MAX_EXTRAPOLATION_S)
        is_position_stale = age_s > MAX_EXTRAPOLATION_S and condition.speed_mm_s != 0
        flags = {
            Flag.OVERFLOW: Reason.QUEUE_FULL in reasons,
            Flag.TOO_LATE: Reason.MARK_TOO_LATE in reasons,
            Flag.SHADOW: Reason.SHADOW_MODE in reasons,
            Flag.PLC_SILENT: self.inbox.silent(monotonic_s),
            Flag.POSITION_UNCERTAIN: condition.is_position_estimated or is_position_stale,
        }
        status = Status(
            word_order_probe=registers.WORD_ORDER_PROBE,
            map_version=registers.MAP_VERSION,
            state=reason.state,
            heartbeat=self._heartbeat % 2**16,
            alarms_waiting=len(alarms.waiting),
            verdicts_waiting=len(verdicts.waiting),
            reason=reason,
            billet=condition.billet,
            position_mm=registers.as_mm(position_mm),
            lost_profiles=condition.lost_profiles % 2**32,
            flags=sum(flag for flag, holds in flags.items() if holds),
            boot_count=self.ledger.boot_count % 2**16,
            reason_head=self.config.head_number(head),
            gun_distance_mm=round(self.config.marks.gun_distance_mm or 0),
        )
        return ReadBlock(
            status, alarms.waiting[: registers.ALARM_SLOTS], verdicts.waiting[: registers.VERDICT_SLOTS]
        )

    def get_faults(self, monotonic_s: float) -> list[Fault]:
        """All that hold, gravest first. The registers show the first."""
        is_stalled = any(timer.has_expired(monotonic_s) for timer in self._acknowledgement_timers)
        holding = [
            (Reason.QUEUE_FULL, self.ledger.alarms.full or self.ledger.verdicts.full),
            (Reason.UNKNOWN_RECIPE, self._recipe.is_unknown),
            (Reason.SHADOW_MODE, self.config.marks.shadow),
            (Reason.MARK_TOO_LATE, monotonic_s - self._late_monotonic_s < LATE_SHOWN_S),
            (Reason.PLC_NOT_ACKNOWLEDGING, is_stalled),
            (Reason.QUEUE_NOT_SAVED, self._file.failing),
            (Reason.QUEUE_NOT_SAVED, monotonic_s - self._file.restored_monotonic_s < LOSS_SHOWN_S),
            (Reason.QUEUE_LOST, monotonic_s - self._queue_lost_monotonic_s < LOSS_SHOWN_S),
            (self._journal.trouble, True),
            (Reason.JOURNAL_FAILED, monotonic_s - self._journal.replaced_monotonic_s < LOSS_SHOWN_S),
            (Reason.MODEL_UNUSABLE, self.activations.failing or None in self.condition.models.values()),
            (Reason.RTU_PORT_FAILED, self.rtu_port_failed),
        ]
        faults = self._get_inspector_faults(monotonic_s) + [
            Fault(reason) for reason, holds in holding if holds
        ]
        distinct_faults = dict.fromkeys(fault for fault in faults if fault.reason != Reason.NONE)
        return sorted(distinct_faults, key=lambda fault: fault.reason.priority, reverse=True)

    def _get_inspector_faults(self, monotonic_s: float) -> list[Fault]:
        condition = self.condition
        if monotonic_s - condition.monotonic_s > SILENCE_S and condition.reason != Reason.STOPPED:
            return [Fault(Reason.INSPECTOR_SILENT)]
        return [Fault(condition.reason, condition.head)] + [
            Fault(reason, head)
            for head, reasons in condition.head_reasons.items()
            for reason in reasons
            if reason != Reason.STARTING or reason == condition.reason  # it would outrank a failed head
        ]

    def _log_journal_losses(self) -> None:
        """At the start: what the journal lost with the previous link."""
        if self._journal.was_missing and self.ledger.billets:
            self._log_event("journal", "the journal was missing or empty, so a new one was started")
        if outage := self.ledger.journal_outage:
            text = (
                "the link ended while the journal could not be written: events, reviews and readings "
                f"from {local_time(outage.start_unix_s)} until then may be lost"
            )
            if outage.evicted_billet_count:
                text += f", and the records of {outage.evicted_billet_count} billets"
            self._log_event("journal", text)

    def _log_event(self, kind: str, text: str) -> None:
        self._journal.file(Event(time.time(), kind, text))

    def _save(self) -> None:
        ledger = self.ledger
        while len(content := msgspec.msgpack.encode(ledger)) > MAX_CONTENT_BYTES and (
            evicted_count := ledger.evict_billets(_EVICTION_BATCH_SIZE)
        ):
            ledger.journal_outage = ledger.journal_outage or JournalOutage(time.time())
            ledger.journal_outage.evicted_billet_count += evicted_count
        self._file.save(content)
