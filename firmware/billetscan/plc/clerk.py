"""Enters the inspector's notices in the ledger, and hands each billet's record to the journal."""

import math
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from billetscan.config.schema import Config
from billetscan.journal.entries import BilletRecord, RunStarted, Setup, UninspectedBillet
from billetscan.journal.store import Entry
from billetscan.plc import marks
from billetscan.plc.ledger import Ledger, Passing
from billetscan.plc.messages import BilletJudged, Notice
from billetscan.plc.registers import (
    TO_THE_TAIL_MM,
    VERDICT_CODES,
    AlarmSlot,
    Flag,
    VerdictSlot,
    as_mm,
    as_word,
)
from billetscan.plc.states import Reason
from billetscan.results import Alarm, BilletStarted, PositionUncertain, Verdict


class Clerk:
    def __init__(self, ledger: Ledger, config: Config, file: Callable[[Entry], None]) -> None:
        self._ledger, self._config, self._file = ledger, config, file
        self.listener: Callable[[Notice], None] = lambda _: None  # hears each notice once, before the save
        self._heads = tuple(head.name for head in config.heads)
        self._setup = Setup.of(config).fingerprint
        for passing in ledger.billets.values():  # the previous link may have died before they were written
            self._file_billet(passing)
        if ledger.journal_outage:  # the previous link's RunStarted entries were lost too
            for run in {passing.record.run for passing in ledger.billets.values()} - {ledger.run}:
                file(RunStarted(ledger.run, run, self._heads))

    def begin_run(self, run: int) -> None:
        """The previous inspector took with it what it knew of its billets, and how far the conveyor is."""
        ledger = self._ledger
        self.flag_late_marks(math.inf)
        for billet, passing in list(ledger.billets.items()):
            if not passing.record.verdict:
                passing.cause = Reason.INSPECTOR_SILENT.key
                self._mark(marks.whole_billet(billet, TO_THE_TAIL_MM), None)
                self.enter(BilletJudged(billet, Verdict.UNINSPECTED, length_mm=0, coverage=0, flaws=0))
        self._file(RunStarted(run, ledger.run, self._heads))
        ledger.run, ledger.confirmed = run, 0
        ledger.boot_count += 1

    def void_passing_billets(self, cause: Reason) -> None:
        for passing in self._ledger.billets.values():
            if not passing.record.verdict:
                passing.doubtful, passing.cause = True, cause.key

    def enter(self, notice: Notice, recipe_unknown: bool = False) -> None:
        if notice.billet not in self._ledger.billets:
            if isinstance(notice, BilletStarted):
                self._admit(notice, Reason.UNKNOWN_RECIPE.key if recipe_unknown else "")
            else:  # the queue file was lost while the billet passed, and its marks with it
                self._admit(BilletStarted(notice.billet, 0), Reason.QUEUE_LOST.key)
        match notice:
            case Alarm():
                mark = marks.mark_of(notice, self._config.head_number(notice.head), self._config.marks)
                self._mark(mark, self._config.marks.gun_distance_mm)
            case PositionUncertain():
                self._flag_uncertain_position(notice.billet)
            case BilletJudged():
                self._judge(notice)
        self.listener(notice)

    def flag_late_marks(self, travel_mm: float) -> bool:
        billets = self._ledger.flag_late_marks(travel_mm)
        for billet in billets & self._ledger.billets.keys():
            self._amend(billet, too_late=True)
        return bool(billets)

    def _admit(self, started: BilletStarted, cause: str) -> None:
        record = BilletRecord(
            run=self._ledger.run,
            billet=started.billet,
            started_unix_s=time.time(),
            piece_id=started.piece_id,
            recipe=started.recipe or self._config.active_recipe,
            model=started.model,
            setup=self._setup,
            shadow=self._config.marks.shadow,
        )
        self._ledger.admit(Passing(record, started.head_end_mm, doubtful=bool(cause), cause=cause))
        self._file(record)

    def _mark(self, mark: AlarmSlot, gun_distance_mm: float | None) -> None:
        passing = self._ledger.billets[mark.billet]
        passing.doubtful = True
        if passing.record.shadow:
            return
        due_mm = None if gun_distance_mm is None else passing.head_end_mm + mark.start_mm + gun_distance_mm
        mark = replace(mark, flags=passing.position_flags)
        entry = self._ledger.queue_mark(mark, self._config.marks.merge_distance_mm, due_mm)
        if entry.flags & Flag.OVERFLOW:
            self._amend(mark.billet, overflow=True)

    def _flag_uncertain_position(self, billet: int) -> None:
        self._ledger.flag_uncertain_position(billet)
        if self._amend(billet, too_late=True).verdict == Verdict.GOOD:
            self._ledger.billets[billet].cause = Reason.ENCODER_FAULT.key
            self._amend(billet, verdict=Verdict.UNINSPECTED, coverage=0.0)

    def _judge(self, judged: BilletJudged) -> None:
        verdict, passing = judged.verdict, self._ledger.billets[judged.billet]
        if verdict == Verdict.GOOD and passing.doubtful:
            verdict = Verdict.UNINSPECTED
            # Without an earlier cause, `good` contradicts the inspector's own PositionUncertain or alarm.
            default_cause = (
                Reason.ENCODER_FAULT if passing.is_position_uncertain else Reason.UNREADABLE_SURFACE
            )
            passing.cause = passing.cause or default_cause.key
        record = self._amend(
            judged.billet,
            verdict=verdict,
            length_mm=judged.length_mm,
            coverage=0.0 if passing.cause else judged.coverage,
            flaws=judged.flaws,
        )
        if record.shadow:
            return
        slot = VerdictSlot(
            sequence=0,
            verdict=VERDICT_CODES[verdict],
            billet=judged.billet,
            length_mm=as_mm(judged.length_mm),
            coverage_permille=as_word(record.coverage * 1000),
            flaws=as_word(judged.flaws),
            flags=Flag.OVERFLOW * record.overflow | Flag.TOO_LATE * record.too_late | passing.position_flags,
            recipe=self._config.recipe_number(record.recipe),
        )
        if self._ledger.queue_verdict(slot).flags & Flag.OVERFLOW:
            self._amend(judged.billet, overflow=True)

    def _amend(self, billet: int, **changes: Any) -> BilletRecord:
        passing = self._ledger.billets[billet]
        if (record := replace(passing.record, **changes)) != passing.record:
            passing.record = record
            self._file_billet(passing)
        return record

    def _file_billet(self, passing: Passing) -> None:
        self._file(record := passing.record)
        if record.verdict and passing.cause:
            self._file(
                UninspectedBillet(record.run, record.billet, self._heads, record.length_mm, passing.cause)
            )
