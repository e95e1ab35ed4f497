"""Compares what a PLC was told with the true billets of a timeline."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from billetscan.plc.registers import KIND_CODES, VERDICT_CODES, AlarmSlot
from billetscan.results import BilletStarted, Kind, Verdict
from billetscan_tools.faults.timeline import Timeline, TrueBillet
from billetscan_tools.faults.virtual_box import Outcome

MAX_MARK_ERROR_MM = 20.0
END_ZONE_MM = 65.0  # the default `end_tolerance_mm`, and the resolution of a fast PLC's billet present

_MIN_UNSEEN_MM = 3.0  # the shortest flaw


@dataclass(frozen=True)
class Audit:
    breaches: list[str]
    billet_count: int
    sound_count: int  # billets without a flaw, of which all was seen
    good_count: int  # those of them with the verdict good
    dark_end_count: int  # good billets with unseen steel, all of it within END_ZONE_MM of an end
    mark_errors_mm: list[float]  # of the marks on flaws that carry no flag
    false_mark_count: int  # marks that lie where the detector meant them, on sound steel


def audit_outcome(timeline: Timeline, outcome: Outcome) -> Audit:
    breaches, good_billets = [], []
    piece_ids = {each.billet: each.piece_id for each in outcome.events if isinstance(each, BilletStarted)}
    for number, verdict in outcome.verdicts.items():
        if verdict.verdict != VERDICT_CODES[Verdict.GOOD] or number not in outcome.anchors:
            continue
        if not (billet := _find_billet(timeline, outcome, number)):
            breaches.append(f"billet {number} of {verdict.length_mm} mm is good, and matches no true billet")
        elif any(billet.flaws):
            breaches.append(f"billet {number} is good, and has a flaw")
        elif (unseen_mm := measure_unseen_mm(timeline, billet, END_ZONE_MM)) >= _MIN_UNSEEN_MM:
            breaches.append(f"billet {number} is good, and {unseen_mm:.0f} mm of it were not seen")
        elif piece_ids[number] not in (billet.piece_id, "") and timeline.is_plc_connected.all():
            breaches.append(f"billet {number} is {billet.piece_id}, and is good as {piece_ids[number]}")
        else:
            good_billets.append(billet)
    errors_mm, false_mark_count = [], 0
    for alarm, error_mm in _measure_marks(timeline, outcome):
        if error_mm <= MAX_MARK_ERROR_MM:
            errors_mm.append(error_mm)
        elif _measure_travel_error_mm(timeline, outcome, alarm) <= MAX_MARK_ERROR_MM / 2:
            false_mark_count += 1
        else:
            breaches.append(
                f"the mark at {alarm.start_mm} mm of billet {alarm.billet} is {error_mm:.0f} mm off"
            )
    sound = [
        billet
        for billet in timeline.billets
        if not any(billet.flaws) and measure_unseen_mm(timeline, billet, 0.0) < _MIN_UNSEEN_MM
    ]
    good_count = sum(any(billet is each for each in sound) for billet in good_billets)
    return Audit(
        breaches,
        len(timeline.billets),
        len(sound),
        good_count,
        len(good_billets) - good_count,
        errors_mm,
        false_mark_count,
    )


def measure_unseen_mm(timeline: Timeline, billet: TrueBillet, margin_mm: float) -> float:
    """The longest interval, `margin_mm` or more from the ends, that some head did not measure."""
    start_mm, end_mm, gaps_mm = billet.start_mm + margin_mm, billet.end_mm - margin_mm, []
    for head, signals in zip(timeline.heads, timeline.signals, strict=True):
        is_faulty = signals.is_dark | signals.is_unplugged | signals.is_miscounted
        seen_mm = (
            timeline.travel_mm[timeline.find_billet_rows(billet, head.offset_mm) & ~is_faulty]
            - head.offset_mm
        )
        gaps_mm.append(
            np.diff(np.sort(seen_mm.clip(start_mm, end_mm)), prepend=start_mm, append=end_mm).max()
        )
    return float(max(gaps_mm))


def _find_billet(timeline: Timeline, outcome: Outcome, number: int) -> TrueBillet | None:
    anchor, length_mm = outcome.anchors[number], outcome.verdicts[number].length_mm
    for billet in timeline.billets:
        errors_mm = anchor.origin_mm - billet.start_mm, anchor.origin_mm + length_mm - billet.end_mm
        if anchor.row in billet.rows and max(map(abs, errors_mm)) <= END_ZONE_MM:
            return billet
    return None


def _measure_marks(timeline: Timeline, outcome: Outcome) -> Iterator[tuple[AlarmSlot, float]]:
    """Each mark of a flaw without a flag, and how far it extends beyond the nearest true flaw."""
    for alarm in outcome.alarms.values():
        anchor, verdict = outcome.anchors.get(alarm.billet), outcome.verdicts.get(alarm.billet)
        flags = alarm.flags | (verdict.flags if verdict else 0)
        if not anchor or anchor.is_uncertain or flags or alarm.kind == KIND_CODES[Kind.UNINSPECTED]:
            continue
        start_mm, end_mm = anchor.origin_mm + alarm.start_mm, anchor.origin_mm + alarm.end_mm
        errors_mm = (
            max(0.0, billet.start_mm + flaw.start_mm - start_mm, end_mm - billet.start_mm - flaw.end_mm)
            for billet in timeline.billets
            for flaw in billet.flaws[alarm.head - 1]
        )
        yield alarm, min(errors_mm, default=np.inf)


def _measure_travel_error_mm(timeline: Timeline, outcome: Outcome, alarm: AlarmSlot) -> float:
    """From the painted position to the steel whose profile raised the alarm."""
    head = timeline.heads[alarm.head - 1]
    started = next(
        each for each in outcome.events if isinstance(each, BilletStarted) and each.billet == alarm.billet
    )
    row = np.nanargmin(
        np.abs(outcome.positions_mm[head.name] - head.offset_mm - started.head_end_mm - alarm.start_mm)
    )
    painted_mm = outcome.anchors[alarm.billet].origin_mm + alarm.start_mm
    return float(abs(timeline.travel_mm[row] - head.offset_mm - painted_mm))
