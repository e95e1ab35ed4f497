"""The link's counter for the panel: shows it the box, carries out its changes and journals them."""

import time
from collections import deque
from itertools import islice

from msgspec.structs import replace

from billetscan.errors import InputError
from billetscan.journal.entries import Event
from billetscan.journal.writer import Writer
from billetscan.plc import marks
from billetscan.plc.link import Link
from billetscan.plc.messages import BilletJudged, Notice
from billetscan.plc.registers import KIND_CODES, AlarmSlot, WriteBlock
from billetscan.plc.requests import (
    Activate,
    Change,
    Deferrable,
    FileReview,
    MarkNext,
    Reply,
    Request,
    RollBack,
    Unmark,
    View,
)
from billetscan.plc.states import Reason
from billetscan.results import Alarm, BilletStarted, Kind, Verdict

TEST_MARK_WAITS_S = 600  # a forgotten one must not paint a customer's billet on the next shift

_BILLETS_SHOWN = 4
_ALARMS_SHOWN = 300
_SAME_FINDING = ("billet", "head", "flaw", "kind")
_JOIN_REACH, _JOIN_GAP_MM = 16, 1.0


class Desk:
    def __init__(self, link: Link, journal: Writer) -> None:
        self._link, self._journal, self._config = link, journal, link.config
        self._alarms: deque[Alarm] = deque(maxlen=_ALARMS_SHOWN)
        self._verdicts = {str(verdict): 0 for verdict in Verdict}
        self._test_mark: MarkNext | None = None
        self._test_mark_expires_monotonic_s = 0.0
        link.clerk.listener = self._hear
        for recipe in link.activations.lapsed:
            self._note(f"the taught models of recipe {recipe} lapsed, as it was configured anew")
            link.activations.save()

    def answer(self, request: Request, monotonic_s: float) -> Reply:
        refusal = ""
        try:
            if monotonic_s > request.expires_monotonic_s:
                raise InputError("the request came too late")
            if request.deed:
                self._check_journal(request.change)
                self._carry_out(request.change, monotonic_s)
                self._note(request.deed)
            for reading in request.readings:
                self._journal.file(reading)
        except InputError as error:
            refusal = str(error)
        return Reply(request.number, self._view(monotonic_s), refusal)

    def _check_journal(self, change: Change | None) -> None:
        if self._journal.trouble == Reason.JOURNAL_FAILED:
            raise InputError("the journal cannot be written, so nothing may be changed")
        if self._journal.trouble == Reason.DISK_FULL and not isinstance(change, Deferrable):
            raise InputError("the disk is too full for the journal; delete recordings or models first")

    def _carry_out(self, change: Change | None, monotonic_s: float) -> None:
        match change:
            case MarkNext():
                if self._config.marks.shadow:
                    raise InputError("in shadow mode the PLC is told nothing")
                if not self._config.head_number(change.head):
                    raise InputError(f"there is no head {change.head!r}")
                self._test_mark = change
                self._test_mark_expires_monotonic_s = monotonic_s + TEST_MARK_WAITS_S
            case Unmark():
                self._test_mark = None
            case Activate(recipe, model):
                self._link.activations.activate(recipe, model)
            case RollBack(recipe):
                self._link.activations.roll_back(recipe)
            case FileReview(review):
                self._journal.file(review)

    def _hear(self, notice: Notice) -> None:
        ledger = self._link.ledger
        match notice:
            case Alarm():
                self._remember(notice)
            case BilletJudged():
                self._verdicts[str(ledger.billets[notice.billet].record.verdict)] += 1
            case BilletStarted(billet) if mark := self._waiting_mark(time.monotonic()):
                # Past the clerk: it merges with no flaw, gets no margin and leaves the verdict alone.
                extent_mm, head = (mark.start_mm, mark.start_mm + mark.length_mm), mark.head
                slot = AlarmSlot(
                    0, KIND_CODES[Kind.TEST], billet, *extent_mm, self._config.head_number(head), 0
                )
                if not ledger.alarms.full:
                    ledger.alarms.push(slot, marks.merged)
                    self._alarms.append(Alarm(billet, 0, head, Kind.TEST, *extent_mm, 0.0))
                    self._note(f"the test mark went to billet {billet}")
                    self._test_mark = None

    def _remember(self, alarm: Alarm) -> None:
        """A long flaw or stretch is kept as one, so that its start does not drop off the map."""
        for back, earlier in enumerate(islice(reversed(self._alarms), _JOIN_REACH), start=1):
            is_alike = all(getattr(earlier, name) == getattr(alarm, name) for name in _SAME_FINDING)
            if is_alike and earlier.start_mm <= alarm.start_mm <= earlier.end_mm + _JOIN_GAP_MM:
                del self._alarms[-back]
                alarm = replace(alarm, start_mm=earlier.start_mm, end_mm=max(earlier.end_mm, alarm.end_mm))
                break
        self._alarms.append(alarm)

    def _waiting_mark(self, monotonic_s: float) -> MarkNext | None:
        return self._test_mark if monotonic_s < self._test_mark_expires_monotonic_s else None

    def _note(self, text: str) -> None:
        self._journal.file(Event(time.time(), "panel", text))

    def _view(self, monotonic_s: float) -> View:
        link, ledger = self._link, self._link.ledger
        return View(
            read=link.read_block(monotonic_s),
            written=WriteBlock.from_registers(link.inbox.registers, self._config.plc.word_order),
            faults=link.get_faults(monotonic_s),
            condition=link.condition,
            commands=link.get_commands(monotonic_s),
            billets=[each for each in ledger.billets.values() if each.record.run == ledger.run][
                -_BILLETS_SHOWN:
            ],
            alarms=list(self._alarms),
            test_mark=self._waiting_mark(monotonic_s),
            activated=link.activations.models,
            verdicts=self._verdicts,
            is_saving=self._journal.is_behind or link.activations.is_saving,
        )
