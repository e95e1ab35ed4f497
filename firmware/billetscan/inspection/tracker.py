"""Finds billets' head ends and tails in one head's stream: tells steel, conveyor and lost profiles apart."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from billetscan.arrays import Doubles
from billetscan.inspection.passage import Passage
from billetscan.inspection.runs import Profiles, Run, Splitter
from billetscan.inspection.sheet import SHORTEST_BLIND_MM
from billetscan.inspection.sightings import Blind, Entered, Judged, Left, Sighting
from billetscan.kernels.survey import CONVEYOR, FROZEN
from billetscan.plc.states import Reason
from billetscan.profiles import ProfileBatch

_SHORTEST_STEEL_MM = 3.0  # less, on its own, is a spark or a falling flake of scale
_ON_ITS_OWN_MM = 10.0
_MIN_GAP_MM = 5.0  # between two billets that billet present separates
_MOST_OUTRUN_ROWS = 5  # so few, between profiles of the conveyor on a line that is too fast, hide no billet


class Tracker:
    """`tail_mm` is the end of the steel so far, while a billet is passing.

    `passage_at` gives the passage for steel that begins at a position. While `splits_at_gaps` is set, every
    gap ends the steel, and the caller decides whether what follows is the same billet.
    """

    def __init__(
        self, passage: Passage, min_spacing_mm: float, passage_at: Callable[[float], Passage]
    ) -> None:
        self._passage, self._min_spacing_mm = passage, min_spacing_mm
        self._head, self._passage_at = passage.grid.head, passage_at
        self._splitter = Splitter(passage.grid)
        self._shortest_rows = passage.grid.rows_in(_SHORTEST_STEEL_MM)
        self._sightings: list[Sighting] = []
        self.tail_mm: float | None = None
        self.splits_at_gaps = False
        self._lost_mm = 0.0
        self._looking_since_mm = math.inf
        self._forget_streak()

    @property
    def looked_mm(self) -> float:
        return self._splitter.last_mm + self._head.dy_mm

    @property
    def undecided_mm(self) -> float | None:
        """Where steel began that may yet be a billet or a spark."""
        return self._streak_start_mm if self.tail_mm is None else None

    @property
    def is_frozen(self) -> bool:
        return self._splitter.repeats.is_frozen

    @property
    def pitch_mm(self) -> float:
        """The widest of the latest batch, or 0 if the head kept its own."""
        return self._splitter.speedometer.widest_mm

    def assume_empty_conveyor(self) -> None:
        """Before the stream, so that steel in its first profile is a head end."""
        self._looking_since_mm = -math.inf

    def feed(self, batch: ProfileBatch) -> list[Sighting]:
        for run in self._splitter.split(batch):
            position_mm = run.profiles.position_mm
            if self._looking_since_mm == math.inf:
                self._looking_since_mm = position_mm.item(0)
            if run.lost:
                self._on_lost(run)
            if run.shows == FROZEN:
                self._on_frozen(position_mm, run.repeats)
            elif run.shows == CONVEYOR:
                self._on_conveyor(position_mm)
            elif run.pitch_mm is None:
                self._on_steel(run.profiles, is_rushed=False)
            else:
                self._on_fast_steel(run.profiles, run.pitch_mm)
        return self._take_sightings()

    def stop(self, at_tail: bool) -> list[Sighting]:
        """The stream ends here. If it resumes, nothing is assumed about the time between."""
        if self.tail_mm is not None:
            self._leave(self.tail_mm, at_tail)
        self._forget_streak()
        self._splitter.last_mm, self._looking_since_mm = -math.inf, math.inf
        return self._take_sightings()

    def _on_fast_steel(self, profiles: Profiles, pitch_mm: Doubles) -> None:
        self._extend_streak(start_mm := profiles.position_mm.item(0), start_mm)  # which settles the recipe
        is_rushed = pitch_mm > self._passage.widest_pitch_mm
        edges = np.flatnonzero(is_rushed[1:] != is_rushed[:-1]) + 1
        for start, stop in itertools.pairwise([0, *edges.tolist(), len(pitch_mm)]):
            self._on_steel(profiles.part(slice(start, stop)), is_rushed.item(start))

    def _on_steel(self, profiles: Profiles, is_rushed: bool) -> None:
        position_mm = profiles.position_mm
        # Stopping where the steel becomes certain keeps the order of sightings free of the batches'.
        if 0 < (unsure := self._shortest_rows - self._streak_rows) < len(position_mm):
            self._on_steel(profiles.part(slice(unsure)), is_rushed)
            self._on_steel(profiles.part(slice(unsure, None)), is_rushed)
            return
        start_mm, end_mm = position_mm.item(0), position_mm.item(-1) + self._head.dy_mm
        self._extend_streak(start_mm, end_mm)
        if is_rushed:
            self._is_in_gap = True
            self._passage.note_rushed(Blind(start_mm, end_mm))
            self._skip_to(end_mm, Reason.TOO_FAST)
        self._skip_to(start_mm, self._gap_cause)
        self._seen_mm, self._is_in_gap = end_mm, False
        self._streak_rows += len(position_mm)
        if self._streak_rows >= self._shortest_rows:
            self._confirm(end_mm)
        self._pass_on(self._passage.add_steel(profiles))

    def _on_lost(self, run: Run) -> None:
        """Lost profiles count as steel if they adjoin steel, or could hide a billet."""
        start_mm, end_mm, rows = run.lost_from_mm, run.profiles.position_mm.item(0), run.lost
        is_too_fast = run.pitch_mm is not None and run.pitch_mm.item(0) > self._passage.widest_pitch_mm
        is_outrun = is_too_fast and rows <= _MOST_OUTRUN_ROWS
        cause = Reason.TOO_FAST if is_too_fast else Reason.PROFILES_LOST
        # These hide nothing, and must not move a billet's end.
        if end_mm - start_mm < SHORTEST_BLIND_MM or (is_outrun and run.shows == CONVEYOR):
            self._on_conveyor(start_mm + np.arange(rows, dtype=np.float64) * self._head.dy_mm, cause)
            return
        streak_start_mm = self._extend_streak(start_mm, end_mm)
        self._is_in_gap, self._gap_cause = True, cause
        self._lost_mm += end_mm - start_mm
        if self._streak_rows >= self._shortest_rows or end_mm - streak_start_mm >= self._min_spacing_mm:
            self._skip_to(end_mm, self._gap_cause)
            self._confirm(end_mm)
        self._pass_on(self._passage.add_unseen(start_mm, rows))

    def _on_frozen(self, position_mm: Doubles, repeats: int) -> None:
        """Anything may be passing. The earlier repeats went through as steel, before they were too many."""
        start_mm, end_mm = float(position_mm[0]), float(position_mm[-1]) + self._head.dy_mm
        self._extend_streak(start_mm, end_mm)
        if not self._is_in_gap:
            self._seen_mm = max(self._start_mm, start_mm - repeats * self._head.dy_mm)
        self._gaps.append(Blind(self._seen_mm, end_mm, True, Reason.FROZEN_HEAD))
        self._seen_mm, self._is_in_gap = end_mm, True
        self._confirm(end_mm)
        self._pass_on(self._passage.add_gap(position_mm))

    def _on_conveyor(self, position_mm: Doubles, cause: Reason = Reason.DEAD_LASER) -> None:
        """`cause` is reported if more steel of the same billet follows."""
        end_mm = float(position_mm[-1]) + self._head.dy_mm
        if not self._is_in_gap or cause == Reason.DEAD_LASER:
            self._is_in_gap, self._gap_cause = True, cause
        if self.tail_mm is not None or self._streak_start_mm is not None:
            self._pass_on(self._passage.add_gap(position_mm))
        if end_mm - self._streak_end_mm >= _ON_ITS_OWN_MM:
            self._forget_streak()
        min_gap_mm = _MIN_GAP_MM if self.splits_at_gaps else self._min_spacing_mm
        if self.tail_mm is not None and end_mm - self.tail_mm - self._lost_mm >= min_gap_mm:
            self._leave(self.tail_mm, True)

    def _forget_streak(self) -> None:
        """A streak is steel and lost profiles with little conveyor among them. It may not yet be a billet."""
        self._streak_start_mm: float | None = None
        self._streak_end_mm, self._streak_rows = -math.inf, 0
        self._gaps: list[Blind] = []
        self._is_in_gap, self._gap_cause = True, Reason.DEAD_LASER
        if self.tail_mm is not None:
            self._seen_mm = self.tail_mm

    def _extend_streak(self, start_mm: float, end_mm: float) -> float:
        if self._streak_start_mm is None:
            self._streak_start_mm = start_mm
            if self.tail_mm is None:
                self._passage = self._passage_at(start_mm)
                self._passage.begin(start_mm)
                self._start_mm = self._seen_mm = start_mm
                self._unseen_mm = self._lost_mm = 0.0
        self._streak_end_mm = end_mm
        return self._streak_start_mm

    def _skip_to(self, position_mm: float, cause: Reason) -> None:
        if self._is_in_gap and position_mm > self._seen_mm:
            self._gaps.append(Blind(self._seen_mm, position_mm, cause=cause))
            self._seen_mm = position_mm

    def _confirm(self, tail_mm: float) -> None:
        if self.tail_mm is None:
            # Less conveyor than the spacing may be a blind stretch of a billet that began earlier.
            end_seen = self._start_mm - self._looking_since_mm >= self._min_spacing_mm
            self._sightings.append(Entered(self._start_mm, end_seen))
        for gap in self._gaps:
            self._unseen_mm += gap.end_mm - gap.start_mm
            self._passage.add_blind(gap)
        self.tail_mm, self._lost_mm, self._gaps = tail_mm, 0.0, []

    def _leave(self, tail_mm: float, end_seen: bool) -> None:
        self._pass_on(self._passage.add_unseen(tail_mm))
        seen_mm = tail_mm - self._start_mm - self._unseen_mm
        self._sightings.append(Left(tail_mm, end_seen, seen_mm * self._passage.coverage.judged_share))
        self.tail_mm = None
        self._forget_streak()

    def _pass_on(self, judged: list[Judged]) -> None:
        if self.tail_mm is not None:  # sparks go through the sheet too, and are no part of the billet
            self._sightings += [
                Judged(
                    tuple(piece for piece in each.pieces if piece.start_mm < self.tail_mm),
                    tuple(blind for blind in each.blind if blind.start_mm < self.tail_mm),
                    each.smears,
                    each.clips,
                )
                for each in judged
            ]

    def _take_sightings(self) -> list[Sighting]:
        sightings, self._sightings = self._sightings, []
        return sightings
