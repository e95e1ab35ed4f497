"""One billet as all heads see it: one coordinate, one list of flaws, one verdict."""

import itertools
import math
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from billetscan.inspection.findings import Due, Findings
from billetscan.inspection.orders import Standard
from billetscan.inspection.settings import Tracking
from billetscan.inspection.sightings import Blind, Entered, Judged, Left, Sighting
from billetscan.plc.registers import TO_THE_TAIL_MM
from billetscan.plc.states import Reason
from billetscan.results import Alarm, BilletResult, Event, Excerpt, Flaw, PositionUncertain, Stretch, Verdict

_LEAST_JUDGED_SHARE = 0.5  # a stub may be all cut end, and so have no blind stretch and nothing judged


class Billet:
    """Positions are conveyor travel until they leave here, measured from `origin_mm`.

    That is where the first head to see the billet had its head end. It is announced at once and never moves,
    so if that head was blind at first, the steel that others then show lies at negative positions.

    `get_cause` gives the reason why a head showed no steel from a position on. Only a billet that `is_live`
    is painted, so only it reports uncertain positions and marks a zone at an end that was not seen.
    """

    def __init__(
        self,
        number: int,
        start_mm: float,
        heads: Iterable[str],
        standard: Standard,
        tracking: Tracking,
        get_cause: Callable[[str, float], Reason],
        is_live: bool,
    ) -> None:
        self.number, self.standard = number, standard
        self.origin_mm = self.start_mm = self.end_mm = start_mm
        self.seen_span_mm: tuple[float, float] | None = None  # of the steel that any head has shown
        self.is_cut_off = False  # a head failed on it, and nothing has shown its tail since
        self.has_signal_ends = False  # its length is that of its billet present
        self.has_reversed = False  # steel that comes now may be another billet
        self._slant_mm = tracking.cut_end_mm  # by how much the heads may disagree on where a cut end is
        self._end_zone_mm = tracking.end_tolerance_mm if is_live else 0.0
        self._get_cause, self._is_live = get_cause, is_live
        self._is_position_uncertain = False
        self._duplicate_mm = 0.0
        self._excerpts: list[Excerpt] = []
        flaw_ids = itertools.count(1)
        self._findings = {head: Findings(standard.recipe, flaw_ids) for head in heads}

    @property
    def length_mm(self) -> float:
        return self.end_mm - self.start_mm - self._duplicate_mm

    @property
    def seen_end_mm(self) -> float:
        return self.seen_span_mm[1] if self.seen_span_mm else self.origin_mm

    @property
    def has_unseen_tail(self) -> bool:
        return self.is_cut_off or self.end_mm > self.seen_end_mm + self._slant_mm

    @property
    def has_findings(self) -> bool:
        return any(findings.flaws or findings.has_blind for findings in self._findings.values())

    def note(self, head: str, sighting: Sighting) -> list[Event]:
        findings = self._findings[head]
        match sighting:
            case Entered():
                return self._enter(head, sighting)
            case Judged():
                for smear in sighting.smears:
                    findings.withdraw(smear)
                known = len(findings.flaws)
                due = findings.add_pieces(sighting.pieces)
                self._excerpts += [
                    replace(clip, billet=self.number, flaw=flaw.id, start_mm=clip.start_mm - self.origin_mm)
                    for flaw in findings.flaws[known:]
                    if (clip := sighting.clips.get(flaw.newest))
                ]
                for blind in sighting.blind:
                    due += findings.add_blind(blind)
                if not any(blind.continues for blind in sighting.blind):
                    due += findings.release()
            case Left():
                due = findings.add_pieces(()) + findings.release()
                findings.seen_mm, findings.has_seen_tail = sighting.end_mm, sighting.end_seen
                findings.judged_mm += sighting.judged_mm
                self.reach(sighting.end_mm)
                if not sighting.end_seen:  # an unknown length of steel lies beyond
                    start_mm = max(self.start_mm, sighting.end_mm - self._end_zone_mm)
                    due += findings.add_blind(
                        Blind(start_mm, sighting.end_mm, cause=self._get_cause(head, -math.inf))
                    )
                elif sighting.end_mm >= self.seen_end_mm - self._slant_mm:
                    self.is_cut_off = False
        return self._alarms(head, due)

    def reach(self, end_mm: float) -> None:
        """A head shows steel this far."""
        start_mm, seen_end_mm = self.seen_span_mm or (end_mm, end_mm)
        self.seen_span_mm, self.end_mm = (start_mm, max(seen_end_mm, end_mm)), max(self.end_mm, end_mm)

    def extend_start(self, start_mm: float, seen_by: str = "") -> list[Event]:
        """The heads that have shown steel, except `seen_by`, have missed what lies from `start_mm` on."""
        if start_mm >= self.start_mm:
            return []
        missed_to_mm, self.start_mm = self.start_mm, start_mm
        events = self.flag_position()  # a PLC that counts from its own barrier has another origin
        for head, findings in self._findings.items():
            if head != seen_by and findings.seen_mm is not None:
                events += self.add_unseen(
                    head, Blind(start_mm, missed_to_mm, cause=self._get_cause(head, start_mm))
                )
        return events

    def extend_end(self, end_mm: float, duplicate_mm: float = 0.0) -> None:
        """To the tail. `duplicate_mm` is steel that was added at both ends, and exists only at one."""
        self.end_mm, self.is_cut_off, self._duplicate_mm = max(self.end_mm, end_mm), False, duplicate_mm

    def reject_ends(self, cause: Reason) -> list[Event]:
        """The tail's zone is uninspected. It is painted unless the billet has other marks."""
        is_marked, zone = (
            self.has_findings,
            Blind(max(self.start_mm, self.end_mm - self._end_zone_mm), self.end_mm, cause=cause),
        )
        events = [event for head in self._findings for event in self.add_unseen(head, zone)]
        return [] if is_marked else events

    def flag_position(self) -> list[Event]:
        is_new, self._is_position_uncertain = not self._is_position_uncertain, True
        return [PositionUncertain(self.number)] if is_new and self._is_live else []

    def take_excerpts(self) -> list[Excerpt]:
        excerpts, self._excerpts = self._excerpts, []
        return excerpts

    def note_absence(self, head: str, since_mm: float, until_mm: float) -> list[Event]:
        """The head showed no steel from `since_mm` to `until_mm`, where there is some or may be."""
        if until_mm - since_mm <= self._slant_mm:
            return []
        return self.add_unseen(head, Blind(since_mm, until_mm, True, self._get_cause(head, since_mm)))

    def add_unseen(self, head: str, blind: Blind) -> list[Event]:
        return self._alarms(head, self._findings[head].add_blind(blind))

    def mark_missing_steel(self) -> list[Event]:
        """Once the ends are final: what each head has not shown up to the tail."""
        events: list[Event] = []
        for head, findings in self._findings.items():
            if findings.has_seen_tail and self.seen_mm(head) < self.seen_end_mm - self._slant_mm:
                events += self.flag_position()  # its laser may have failed, or its encoder
            has_open_end = self.is_cut_off and self._is_live and not self.has_reversed
            events += self.note_absence(head, self.seen_mm(head), math.inf if has_open_end else self.end_mm)
            events += self._alarms(head, findings.release())
            if not (findings.blind or findings.judged_mm > _LEAST_JUDGED_SHARE * self.length_mm):
                events += self.add_unseen(head, Blind(self.start_mm, self.end_mm))
        return events

    def seen_mm(self, head: str) -> float:
        seen_mm = self._findings[head].seen_mm
        return self.start_mm if seen_mm is None else seen_mm

    def create_result(self) -> BilletResult:
        flaws = [
            Flaw(
                id=flaw.id,
                head=head,
                kind=flaw.kind,
                start_mm=self._along(flaw.start_mm),
                end_mm=self._along(flaw.end_mm),
                across_mm=round(flaw.across_mm, 2),
                width_mm=round(flaw.width_mm, 2),
                depth_mm=round(flaw.depth_mm, 2),
                floor_seen=flaw.floor_seen,
                deepest_at_mm=self._along(flaw.deepest_at_mm),
            )
            for head, findings in self._findings.items()
            for flaw in findings.flaws
        ]
        stretches, inspected_mm = [], 0.0
        for head, findings in self._findings.items():
            own = [
                Stretch(
                    head,
                    self._along(min(blind.start_mm, self.end_mm)),
                    self._along(min(blind.end_mm, self.end_mm)),
                    blind.cause.key,
                )
                for index, blind in enumerate(findings.blind)
                if blind.start_mm <= self.end_mm or not index
            ]
            uninspected_mm = sum(stretch.end_mm - stretch.start_mm for stretch in own)
            inspected_mm += min(findings.judged_mm, max(0.0, self.end_mm - self.start_mm - uninspected_mm))
            stretches += own
        return BilletResult(
            billet=self.number,
            verdict=Verdict.DEFECTIVE if flaws else Verdict.UNINSPECTED if stretches else Verdict.GOOD,
            length_mm=round(self.length_mm, 2),
            coverage=round(inspected_mm / (self.length_mm * len(self._findings)), 5) if inspected_mm else 0.0,
            flaws=tuple(sorted(flaws, key=lambda flaw: (flaw.start_mm, flaw.across_mm))),
            uninspected=tuple(stretches),
        )

    def _enter(self, head: str, entered: Entered) -> list[Event]:
        findings, start_mm = self._findings[head], entered.start_mm
        events = (
            self.extend_start(start_mm, seen_by=head) if start_mm < self.start_mm - self._slant_mm else []
        )
        if not (entered.end_seen or self.seen_span_mm):
            events += self.flag_position()  # the origin may not be the leading edge
        seen_start_mm, seen_end_mm = self.seen_span_mm or (start_mm, start_mm)
        self.seen_span_mm = min(seen_start_mm, start_mm), seen_end_mm
        since_mm, is_first = min(self.seen_mm(head), start_mm), findings.seen_mm is None
        findings.seen_mm, findings.has_seen_tail = start_mm, False
        if not entered.end_seen:
            events += self.add_unseen(
                head, Blind(since_mm, start_mm + self._end_zone_mm, cause=self._get_cause(head, -math.inf))
            )
        elif start_mm - since_mm > (self._slant_mm if is_first else 0.0):
            events += self.flag_position() if is_first else []  # its laser may have failed, or its encoder
            events += self.add_unseen(head, Blind(since_mm, start_mm, cause=self._get_cause(head, since_mm)))
        return events + self._alarms(head, findings.release())

    def _along(self, position_mm: float) -> float:
        return round(min(max(position_mm, self.start_mm) - self.origin_mm, TO_THE_TAIL_MM), 2)

    def _alarms(self, head: str, due: list[Due]) -> list[Event]:
        return [
            Alarm(
                self.number, flaw, head, kind, self._along(start_mm), self._along(end_mm), round(depth_mm, 2)
            )
            for flaw, kind, start_mm, end_mm, depth_mm in due
        ]
