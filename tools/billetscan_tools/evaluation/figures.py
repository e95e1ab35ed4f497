"""Sums up what one model did on one kind of data."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from billetscan_tools.evaluation.bounds import DetectionCurve, fit_curve, least_share, most_events
from billetscan_tools.evaluation.matching import Outcome
from billetscan_tools.training.threshold import BILLET_MM

POSITION_TOLERANCE_MM = 5.0
DEPTH_TOLERANCE_MM, DEPTH_TOLERANCE_SHARE = 0.2, 0.15
SIZE_BINS_MM = {
    "depth": (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.5, 2.5, np.inf),
    "length": (0, 3.01, 5, 10, 30, 100, 1000, np.inf),
}


@dataclass(frozen=True)
class Trial:
    """One billet under one model."""

    length_mm: float
    outcomes: tuple[Outcome, ...]
    false_marks: int
    judged_good: bool
    is_sweep: bool = False  # its flaws range down to harmless depths, to find where detection ends
    is_repeat: bool = False  # the same steel is in another trial, where its false marks are counted
    has_lesser_flaws: bool = False  # too small for the recipe, and so not among the outcomes


@dataclass(frozen=True)
class Share:
    count: int
    of: int
    share: float
    at_least: float  # with 95% confidence

    @classmethod
    def counted(cls, flags: Sequence[bool]) -> "Share | None":
        count = int(sum(flags))
        return cls(count, len(flags), count / len(flags), least_share(count, len(flags))) if flags else None


@dataclass(frozen=True)
class SizeBin:
    from_mm: float
    to_mm: float | None
    mean_mm: float
    found: Share


@dataclass(frozen=True)
class KindFigures:
    found: Share | None
    placed: Share | None  # of those found: start and end within the tolerance
    sounded: Share | None  # of those found with a visible floor: depth within the tolerance
    sounded_to_nominal: Share | None  # likewise, but against the floor between the points too
    position_error_mm_95: float | None
    depth_error_mm_95: float | None
    by_depth: list[SizeBin]
    by_length: list[SizeBin]
    depth_curve: DetectionCurve | None


@dataclass(frozen=True)
class FalseMarks:
    count: int
    billets: float  # of 10 m
    per_billet: float
    at_most: float  # with 95% confidence


@dataclass(frozen=True)
class Figures:
    kinds: dict[str, KindFigures]  # `all` comes last
    false_marks: FalseMarks
    false_marks_on: str
    judged_good: Share | None  # of the billets with no flaw


def by_kind(trials: Sequence[Trial]) -> dict[str, KindFigures]:
    rated = [outcome for trial in trials if not trial.is_sweep for outcome in trial.outcomes]
    swept = [outcome for trial in trials if trial.is_sweep for outcome in trial.outcomes]
    return {
        kind: _of_kind(
            *([each for each in group if kind in ("all", each.truth.kind)] for group in (rated, swept))
        )
        for kind in (*sorted({outcome.truth.kind for outcome in rated + swept}), "all")
    }


def sum_up(trials: Sequence[Trial]) -> Figures:
    """Where flaws were injected, only those count: they are not pooled with real ones."""
    kinds = by_kind([trial for trial in trials if trial.is_repeat] or trials)
    originals = [trial for trial in trials if not trial.is_repeat]
    good = [trial for trial in originals if not (trial.outcomes or trial.has_lesser_flaws)]
    counted = good or originals
    marks, billets = (
        sum(trial.false_marks for trial in counted),
        sum(trial.length_mm for trial in counted) / BILLET_MM,
    )
    return Figures(
        kinds,
        FalseMarks(marks, billets, marks / billets, most_events(marks) / billets),
        "good billets" if good else "billets with flaws",
        Share.counted([trial.judged_good for trial in good]),
    )


def _of_kind(rated: list[Outcome], swept: list[Outcome]) -> KindFigures:
    found = [outcome for outcome in rated if outcome.found]
    position_errors = [outcome.position_error_mm for outcome in found]
    sounded = [outcome for outcome in found if outcome.truth.floor_visible and outcome.truth.depth_mm > 0]
    depth_errors = [abs(outcome.depth_error_mm) for outcome in sounded]
    tolerances = [
        max(DEPTH_TOLERANCE_MM, DEPTH_TOLERANCE_SHARE * outcome.truth.depth_mm) for outcome in sounded
    ]
    # Depth does not decide whether a hidden floor is noticed.
    visible = [
        outcome for outcome in rated + swept if outcome.truth.floor_visible and outcome.truth.depth_mm > 0
    ]
    on_curve = [outcome for outcome in swept if outcome.truth.floor_visible] or visible
    return KindFigures(
        found=Share.counted([outcome.found for outcome in rated]),
        placed=Share.counted([error <= POSITION_TOLERANCE_MM for error in position_errors]),
        sounded=Share.counted([error <= most for error, most in zip(depth_errors, tolerances, strict=True)]),
        sounded_to_nominal=Share.counted(
            [
                abs(each.measured_depth_mm - each.truth.depth_mm) <= most
                for each, most in zip(sounded, tolerances, strict=True)
            ]
        ),
        position_error_mm_95=float(np.quantile(position_errors, 0.95)) if found else None,
        depth_error_mm_95=float(np.quantile(depth_errors, 0.95)) if sounded else None,
        by_depth=_binned("depth", [(each.truth.depth_mm, each.found) for each in visible]),
        by_length=_binned(
            "length", [(each.truth.end_mm - each.truth.start_mm, each.found) for each in rated]
        ),
        depth_curve=fit_curve(
            np.array([each.truth.depth_mm for each in on_curve]),
            np.array([each.found for each in on_curve], bool),
        ),
    )


def _binned(size: str, results: list[tuple[float, bool]]) -> list[SizeBin]:
    bins = []
    for low, high in itertools.pairwise(SIZE_BINS_MM[size]):
        members = [(size_mm, found) for size_mm, found in results if low <= size_mm < high]
        if share := Share.counted([found for _, found in members]):
            mean_mm = fmean(size_mm for size_mm, _ in members)
            bins.append(SizeBin(round(low, 1), round(high, 1) if np.isfinite(high) else None, mean_mm, share))
    return bins
