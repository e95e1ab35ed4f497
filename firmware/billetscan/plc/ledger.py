"""All that outlives the link. It is saved as one, so a notice is never queued twice or half."""

import math

from msgspec import Struct, field
from msgspec.structs import replace

from billetscan.journal.entries import BilletRecord
from billetscan.plc import marks
from billetscan.plc.queue import Queue
from billetscan.plc.registers import ALARM_SLOTS, MISPLACED_FLAGS, VERDICT_CODES, AlarmSlot, Flag, VerdictSlot
from billetscan.results import Verdict

_BILLETS_KEPT = 32
_SKIPPED_NUMBERS = 100
_MERGE_REACH = 16  # how many of the latest marks a new one may merge with


class Passing(Struct):
    """A billet that is under the heads, or lately was."""

    record: BilletRecord = field(name="record")
    head_end_mm: float = field(name="head_end_mm")
    # It has a mark, or the wrong recipe judged it: whatever follows, it is not good.
    doubtful: bool = field(name="doubtful", default=False)
    is_position_uncertain: bool = field(name="is_position_uncertain", default=False)
    # A `Reason.key`, if the link voids the inspection of the whole billet.
    cause: str = field(name="cause", default="")

    @property
    def position_flags(self) -> int:
        return MISPLACED_FLAGS * self.is_position_uncertain


class JournalOutage(Struct):
    """The journal cannot be written, so entries wait in the link's memory."""

    start_unix_s: float = field(name="start_unix_s")
    # Their records did not fit in the queue file.
    evicted_billet_count: int = field(name="evicted_billet_count", default=0)


class Ledger(Struct):
    """The content of the queue file. Each `name` is a stored key, and decoding ignores unknown keys."""

    alarms: Queue[AlarmSlot] = field(name="alarms", default_factory=lambda: Queue([]))
    verdicts: Queue[VerdictSlot] = field(name="verdicts", default_factory=lambda: Queue([]))
    # By sequence number: the conveyor travel at which a waiting mark reaches the gun.
    due_mm: dict[int, float] = field(name="due_mm", default_factory=dict)
    latest_marks: list[AlarmSlot] = field(name="latest_marks", default_factory=list)  # acknowledged or not
    billets: dict[int, Passing] = field(name="billets", default_factory=dict)
    run: int = field(name="run", default=0)
    confirmed: int = field(name="confirmed", default=0)
    last_billet: int = field(name="last_billet", default=0)
    boot_count: int = field(name="boot_count", default=0)
    machine_boot: str = field(name="machine_boot", default="")
    # A new link receives billets before the PLC has requested this recipe number again.
    unknown_recipe: int = field(name="unknown_recipe", default=0)
    # The name that the PLC's latest valid number stood for.
    selected_recipe: str | None = field(name="selected_recipe", default=None)
    # As configured at the latest start, to detect an edit.
    active_recipe: str | None = field(name="active_recipe", default=None)
    journal_outage: JournalOutage | None = field(name="journal_outage", default=None)

    def resume(self, machine_boot: str) -> None:
        """A power cut may have taken the last saves, whose numbers the PLC has seen. Skip those."""
        if self.machine_boot not in ("", machine_boot):
            self.alarms.skip(_SKIPPED_NUMBERS)
            self.verdicts.skip(_SKIPPED_NUMBERS)
            self.last_billet += _SKIPPED_NUMBERS
        self.machine_boot = machine_boot

    def admit(self, passing: Passing) -> None:
        self.billets[passing.record.billet] = passing
        self.last_billet = max(self.last_billet, passing.record.billet)

    def evict_billets(self, max_count: int | None = None) -> int:
        """Removes the oldest billets that have a verdict, but none of the latest. Returns how many."""
        numbers = [
            number for number in list(self.billets)[:-_BILLETS_KEPT] if self.billets[number].record.verdict
        ]
        for number in numbers[:max_count]:
            del self.billets[number]
        return len(numbers[:max_count])

    def queue_mark(self, mark: AlarmSlot, merge_distance_mm: float, due_mm: float | None) -> AlarmSlot:
        """Never holds a mark back to wait for a neighbour. Returns the entry that covers it."""
        entry = self._merge(mark, merge_distance_mm)
        self.latest_marks = [*self.latest_marks[1 - _MERGE_REACH :], mark]
        if due_mm is not None:
            self.due_mm[entry.sequence] = min(due_mm, self.due_mm.get(entry.sequence, math.inf))
        return entry

    def queue_verdict(self, verdict: VerdictSlot) -> VerdictSlot:
        # One entry cannot tell several billets apart, so it vouches for none of them.
        return self.verdicts.push(
            verdict, lambda *_: VerdictSlot(0, VERDICT_CODES[Verdict.UNINSPECTED], 0, 0, 0, 0)
        )

    def take_alarms(self, sequence: int) -> bool:
        taken = self.alarms.acknowledge(sequence, ALARM_SLOTS)
        for mark in taken:
            self.due_mm.pop(mark.sequence, None)
        return bool(taken)

    def flag_late_marks(self, travel_mm: float) -> set[int]:
        """Flag what has reached the gun while still waiting. Returns the billets concerned."""
        late = {sequence for sequence, due_mm in self.due_mm.items() if due_mm <= travel_mm}
        if not late:
            return set()
        self.due_mm = {sequence: due_mm for sequence, due_mm in self.due_mm.items() if sequence not in late}
        billets = {
            mark.billet + further
            for mark in self.alarms.waiting
            if mark.sequence in late
            for further in range(mark.further_billets + 1)
        }
        self.alarms.flag(Flag.TOO_LATE, lambda mark: mark.sequence in late)
        self.verdicts.flag(Flag.TOO_LATE, lambda verdict: verdict.billet in billets)
        return billets

    def flag_uncertain_position(self, billet: int) -> None:
        """Flags the waiting marks and verdict that cover `billet`, and revokes a waiting `good`."""

        def covers_billet(slot: AlarmSlot | VerdictSlot) -> bool:
            return slot.billet <= billet <= slot.billet + slot.further_billets

        passing = self.billets[billet]
        passing.doubtful = passing.is_position_uncertain = True
        self.alarms.flag(MISPLACED_FLAGS, covers_billet)
        self.verdicts.flag(MISPLACED_FLAGS, covers_billet)
        for index, slot in enumerate(self.verdicts.waiting):
            if covers_billet(slot) and slot.verdict == VERDICT_CODES[Verdict.GOOD]:
                self.verdicts.waiting[index] = replace(
                    slot, verdict=VERDICT_CODES[Verdict.UNINSPECTED], coverage_permille=0
                )

    def _merge(self, mark: AlarmSlot, distance_mm: float) -> AlarmSlot:
        def near(other: AlarmSlot) -> bool:
            return marks.lane(other) == marks.lane(mark) and marks.gap_mm(other, mark) <= distance_mm

        nearest = min(
            filter(near, self.latest_marks), key=lambda other: marks.gap_mm(other, mark), default=mark
        )
        reaching = marks.bridged(mark, nearest)
        waiting = self.alarms.waiting
        for at in reversed(range(max(ALARM_SLOTS, len(waiting) - _MERGE_REACH), len(waiting))):
            if near(waiting[at]):  # never shown yet, so it may still change
                waiting[at] = marks.merged(waiting[at], reaching)
                return waiting[at]
        return self.alarms.push(reaching, marks.merged)
