"""What the simulated PLC made of a simulated billet, held against its true flaws."""

from dataclasses import dataclass

from billetscan.results import Kind
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.simulator.plc import Judgement, Mark

TOLERANCE_MM = 10


@dataclass(frozen=True)
class Finding:
    """What became of one true flaw."""

    head: int  # as the PLC numbers them
    flaw: TrueFlaw
    marks: tuple[Mark, ...]
    # From the flaw's end passing under the laser until the PLC had read an alarm that reaches that end.
    delay_s: float | None
    delay_mm: float | None


@dataclass(frozen=True)
class Passage:
    """What the PLC made of one simulated billet."""

    judgement: Judgement
    findings: tuple[Finding, ...]
    other_marks: tuple[Mark, ...]  # false marks and uninspected stretches
    lost_profiles: int  # as the box counted them, since the billet before


def finding_of(head: int, flaw: TrueFlaw, marks: list[Mark], head_end_s: float, speed_mm_s: float) -> Finding:
    near = tuple(
        mark
        for mark in marks
        if mark.kind != Kind.UNINSPECTED
        and mark.head == head
        and mark.start_mm - TOLERANCE_MM <= flaw.end_mm
        and mark.end_mm + TOLERANCE_MM >= flaw.start_mm
    )
    for mark in near:
        if mark.end_mm + TOLERANCE_MM >= flaw.end_mm:
            delay_s = mark.read_monotonic_s - (head_end_s + flaw.end_mm / speed_mm_s)
            return Finding(head, flaw, near, delay_s, delay_s * speed_mm_s)
    return Finding(head, flaw, near, None, None)
