"""Sets what was reported on a billet against what is really there."""

from collections.abc import Sequence
from dataclasses import dataclass

from billetscan.results import Flaw
from billetscan_tools.simulator.flaws import TrueFlaw

ALONG_TOLERANCE_MM = 10.0
_ACROSS_TOLERANCE_MM = 3.0
_LEAST_SHARE_OF_LONG = 0.9


@dataclass(frozen=True)
class Outcome:
    """A true flaw and the reported flaws that lie on it."""

    truth: TrueFlaw
    marks: tuple[Flaw, ...]

    @property
    def share_marked(self) -> float:
        marked_mm, reached_mm = 0.0, self.truth.start_mm
        for mark in sorted(self.marks, key=lambda mark: mark.start_mm):
            start_mm = max(reached_mm, mark.start_mm - ALONG_TOLERANCE_MM)
            reached_mm = max(reached_mm, min(self.truth.end_mm, mark.end_mm + ALONG_TOLERANCE_MM))
            marked_mm += max(0.0, reached_mm - start_mm)
        return marked_mm / (self.truth.end_mm - self.truth.start_mm)

    @property
    def found(self) -> bool:
        """A long flaw counts only if nearly all of it is marked."""
        return self.share_marked >= _LEAST_SHARE_OF_LONG if self.truth.is_long else bool(self.marks)

    @property
    def position_error_mm(self) -> float:
        """The worse of start and end."""
        start_mm, end_mm = min(mark.start_mm for mark in self.marks), max(mark.end_mm for mark in self.marks)
        return max(abs(start_mm - self.truth.start_mm), abs(end_mm - self.truth.end_mm))

    @property
    def depth_error_mm(self) -> float:
        """Against as much of the floor as the head's points reach."""
        return self.measured_depth_mm - (self.truth.sampled_mm or self.truth.depth_mm)

    @property
    def measured_depth_mm(self) -> float:
        return max(mark.depth_mm for mark in self.marks)


def match(truths: Sequence[TrueFlaw], marks: Sequence[Flaw]) -> tuple[list[Outcome], list[Flaw]]:
    """The outcome for each true flaw, and the false marks."""
    outcomes = [Outcome(truth, tuple(mark for mark in marks if _lies_on(mark, truth))) for truth in truths]
    true_marks = {mark for outcome in outcomes for mark in outcome.marks}
    return outcomes, [mark for mark in marks if mark not in true_marks]


def _lies_on(mark: Flaw, truth: TrueFlaw) -> bool:
    across_mm = (truth.width_mm + mark.width_mm) / 2 + _ACROSS_TOLERANCE_MM + truth.wander_mm
    return (
        mark.start_mm < truth.end_mm + ALONG_TOLERANCE_MM
        and mark.end_mm > truth.start_mm - ALONG_TOLERANCE_MM
        and abs(mark.across_mm - truth.across_mm) < across_mm
    )
