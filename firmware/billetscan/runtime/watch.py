"""Follows what the heads deliver, and sums it up as the condition that the PLC sees."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from billetscan.config.heads import HeadConfig
from billetscan.heads.head import HeadFailure
from billetscan.inspection.line import Line
from billetscan.plc.messages import Condition
from billetscan.plc.states import Reason
from billetscan.profiles import ProfileBatch
from billetscan.results import BilletResult, Event, Excerpt

LOSS_SHOWN_S = 2.0  # long enough for the slowest PLC to see it

_GRAVEST_FIRST = (
    Reason.HEAD_FAILED,
    Reason.ENCODER_FAULT,
    Reason.REVERSAL,
    Reason.STARTING,
    Reason.FROZEN_HEAD,
    Reason.DEAD_LASER,
    Reason.OVERLOAD,
    Reason.TOO_FAST,
    Reason.PROFILES_LOST,
    Reason.OUT_OF_VIEW,
    Reason.WRONG_SECTION,
    Reason.DIM_LASER,
    Reason.DIRTY_WINDOW,
    Reason.ENDS_UNCONFIRMED,
)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _HeadRecord:
    timeout_s: float
    judged_monotonic_s: float | None = None
    lost_monotonic_s: float = -math.inf
    too_fast_monotonic_s: float = -math.inf
    overloaded_monotonic_s: float = -math.inf
    ailments: Sequence[Reason] = ()
    lost: int = 0
    has_delivered: bool = False
    fault: str = ""
    fault_reason: Reason = Reason.HEAD_FAILED
    encoder_fault_monotonic_s: float = -math.inf

    def working(self, now_s: float) -> bool:
        # By the clock too, as a thread that hangs reports no fault.
        judged_s = self.judged_monotonic_s
        return not self.fault and judged_s is not None and now_s - judged_s <= self.timeout_s

    def list_reasons(self, now_s: float) -> tuple[Reason, ...]:
        """The most severe first."""
        if not self.working(now_s):
            return (
                Reason.STARTING if self.starting else self.fault_reason if self.fault else Reason.HEAD_FAILED,
            )
        moments_s = {
            Reason.ENCODER_FAULT: self.encoder_fault_monotonic_s,
            Reason.OVERLOAD: self.overloaded_monotonic_s,
            Reason.TOO_FAST: self.too_fast_monotonic_s,
            Reason.PROFILES_LOST: self.lost_monotonic_s,
        }
        recent = [reason for reason, moment_s in moments_s.items() if now_s - moment_s < LOSS_SHOWN_S]
        return tuple(sorted([*recent, *self.ailments], key=_GRAVEST_FIRST.index))

    @property
    def starting(self) -> bool:
        return not self.fault and self.judged_monotonic_s is None


class Watch:
    """Each head's thread writes only its own record, and single references, so there is no lock."""

    def __init__(self, heads: Sequence[HeadConfig]) -> None:
        self._heads = {head.name: _HeadRecord(head.timeout_s) for head in heads}

    def judged(
        self,
        batch: ProfileBatch,
        now_s: float,
        is_too_fast: bool = False,
        is_overloaded: bool = False,
        ailments: Sequence[Reason] = (),
    ) -> None:
        """A batch of no profiles says that the head is sound and the line stands."""
        head = self._heads[batch.head]
        if head.fault or head.starting:
            log.info("head %s: delivering profiles", batch.head)
        if batch.lost:
            head.lost += batch.lost
            head.lost_monotonic_s = now_s
        if is_too_fast:
            if now_s - head.too_fast_monotonic_s >= LOSS_SHOWN_S:
                log.warning("head %s: the line is too fast for the recipe's shortest flaw", batch.head)
            head.too_fast_monotonic_s = now_s
        if is_overloaded:
            if now_s - head.overloaded_monotonic_s >= LOSS_SHOWN_S:
                log.warning("head %s: inspection is behind, and lets steel pass uninspected", batch.head)
            head.overloaded_monotonic_s = now_s
        for reason in ailments:
            if reason not in head.ailments:
                log.warning("head %s: %s", batch.head, reason.meaning)
        head.judged_monotonic_s, head.fault, head.ailments = now_s, "", ailments
        head.has_delivered |= bool(len(batch.position_mm))

    @property
    def never_delivered(self) -> list[str]:
        return [name for name, head in self._heads.items() if not head.has_delivered]

    def failed(self, failure: HeadFailure, now_s: float) -> None:
        head = self._heads[failure.head]
        if failure.cause != head.fault:
            log.error("head %s: %s", failure.head, failure.cause)
        head.fault_reason, head.fault = failure.reason, failure.cause
        if failure.reason == Reason.ENCODER_FAULT:
            head.encoder_fault_monotonic_s = now_s

    def get_condition(self, line: Line, now_s: float) -> Condition:
        heads, position = self._heads.values(), line.get_position(now_s)
        by_head = {name: head.list_reasons(now_s) for name, head in self._heads.items()} | {
            "": tuple(line.reasons)
        }
        head_reasons = {name: reasons for name, reasons in by_head.items() if reasons}
        name, reason = min(
            ((name, reasons[0]) for name, reasons in head_reasons.items()),
            key=lambda each: _GRAVEST_FIRST.index(each[1]),
            default=("", Reason.NONE),
        )
        return Condition(
            monotonic_s=now_s,
            reason=reason,
            inspecting=any(head.working(now_s) for head in heads),
            billet=position.billet,
            position_mm=position.position_mm,
            lost_profiles=sum(head.lost for head in heads),
            head=name,
            head_reasons=head_reasons,
            speed_mm_s=position.speed_mm_s,
            is_position_estimated=position.is_estimated,
        )


def log_verdicts(events: Iterable[Event | Excerpt]) -> None:
    for event in events:
        if isinstance(event, BilletResult):
            causes = dict.fromkeys(stretch.cause for stretch in event.uninspected)
            log.info(
                "billet %d: %s, %.0f mm, flaws: %d%s",
                *(event.billet, event.verdict, event.length_mm, len(event.flaws)),
                f", uninspected: {', '.join(causes)}" if causes else "",
            )
