"""Carries one billet's profiles under one head through the sheet, the detector and the coverage account."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from billetscan.arrays import Doubles
from billetscan.inspection.clips import clip
from billetscan.inspection.coverage import Coverage
from billetscan.inspection.detector import Examiner
from billetscan.inspection.grid import Grid
from billetscan.inspection.health import Health
from billetscan.inspection.model import Pipeline
from billetscan.inspection.runs import Profiles
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sheet import SHORTEST_BLIND_MM, Sheet
from billetscan.inspection.sightings import Blind, Judged, Piece, Smear
from billetscan.inspection.speed_limit import widest_pitch_mm
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry

_LEAST_GAP_SPACING_MM = 4.0  # gaps that are closer can hide a flaw between them


class Passage:
    def __init__(
        self,
        sheet: Sheet,
        examiner: Examiner,
        coverage: Coverage,
        health: Health,
        recipe: Recipe,
        clips: bool,
    ) -> None:
        self.grid, self.coverage = sheet.grid, coverage
        self.widest_pitch_mm = widest_pitch_mm(sheet.grid.head, recipe)
        self._sheet, self._examiner = sheet, examiner
        self._health, self._clips = health, clips
        self._reset(0.0)

    def begin(self, position_mm: float) -> None:
        self._health.dirt.next_billet()
        self._reset(position_mm)

    def _reset(self, position_mm: float) -> None:
        self._sheet.reset(position_mm)
        self._examiner.reset()
        self.coverage.reset()
        self._had_content = False
        self._gap_rows_due = 0
        self._gaps: list[Blind] = []
        self._reported_mm: float | None = None  # where the last reported gap ends
        self._rushed: list[Blind] = []

    def add_steel(self, profiles: Profiles) -> list[Judged]:
        judged: list[Judged] = []
        done = 0
        while done < len(profiles.position_mm):
            done += self._sheet.add_steel(profiles, done)
            self._judge_if_full(judged)
        self._gap_rows_due = self.grid.sheet_rows + self.grid.block_rows
        return judged

    def add_gap(self, position_mm: Doubles) -> list[Judged]:
        """Rows with no steel push the last steel through the sheet. Further ones would change nothing."""
        judged: list[Judged] = []
        position_mm = position_mm[: self._gap_rows_due]
        self._gap_rows_due -= len(position_mm)
        done = 0
        while done < len(position_mm):
            self._sheet.add_gap(position_mm[done : (done := done + self._sheet.room)])
            self._judge_if_full(judged)
        if not self._gap_rows_due:  # no further core may come to take the gaps along
            self._report([], [], [], judged)
        return judged

    def add_blind(self, gap: Blind) -> None:
        """Steel that gave no profiles. It goes out with the next core, so a run of gaps is few alarms."""
        _append_joined(self._gaps, gap)

    def note_rushed(self, stretch: Blind) -> None:
        """Before its steel is added. Among profiles so sparse a spike looks like a flaw, so none counts."""
        _append_joined(self._rushed, stretch)

    def add_unseen(self, start_mm: float, rows: int | None = None) -> list[Judged]:
        """A gap of profiles that never came: of `rows`, or else of as many as empty the sheet."""
        rows = self._gap_rows_due if rows is None else min(rows, self._gap_rows_due)
        return self.add_gap(start_mm + np.arange(rows, dtype=np.float64) * self.grid.head.dy_mm)

    def _judge_if_full(self, judged: list[Judged]) -> None:
        if self._sheet.room:
            return
        sheet, coverage = self._sheet, self.coverage
        sheet.develop()
        pieces = self._examiner.examine(sheet)
        if self._rushed:
            self._rushed = [each for each in self._rushed if each.end_mm > sheet.position_mm[0]]
            pieces = [piece for piece in pieces if not any(_hides(each, piece) for each in self._rushed)]
        if smears := self._health.dirt.review(sheet, pieces):
            pieces = [
                piece
                for piece in pieces
                if not any(smear.covers(piece.start_mm, piece.left_mm, piece.right_mm) for smear in smears)
            ]
        blind = coverage.review(sheet, pieces)
        self._health.review(sheet, bool(pieces), coverage.view.is_narrow, coverage.section_check.is_wrong)
        self._report(pieces, blind, smears, judged)

    def _report(
        self, pieces: list[Piece], blind: list[Blind], smears: list[Smear], judged: list[Judged]
    ) -> None:
        if smears:
            blind = [
                *blind,
                Blind(min(smear.start_mm for smear in smears), smears[0].end_mm, True, Reason.DIRTY_WINDOW),
            ]
        if not (pieces or blind or self._gaps or self._had_content):
            return
        for gap in self._gaps:
            if self._is_due(gap):
                blind, self._reported_mm = [*blind, gap], gap.end_mm
        # The next gap may still join the last one, or the end of it that has been reported.
        self._gaps = self._gaps[-1:]
        if self._gaps and (last := self._gaps[0]).end_mm == self._reported_mm:
            self._gaps = [Blind(last.end_mm, last.end_mm, cause=last.cause)]
        has_content = bool(pieces or blind)
        if has_content or self._had_content:
            clips = {piece: clip(self._sheet, piece) for piece in pieces if self._clips}
            judged.append(Judged(tuple(pieces), tuple(blind), tuple(smears), clips))
        self._had_content = has_content

    def _is_due(self, gap: Blind) -> bool:
        """The rest of a reported gap is, however short: where a batch ended must not move its end."""
        length_mm = gap.end_mm - gap.start_mm
        return length_mm > 0 if gap.start_mm == self._reported_mm else length_mm >= SHORTEST_BLIND_MM


def _hides(stretch: Blind, piece: Piece) -> bool:
    """Only one that is long enough to be reported may."""
    is_reported = stretch.end_mm - stretch.start_mm >= SHORTEST_BLIND_MM
    return is_reported and stretch.start_mm <= piece.start_mm and piece.end_mm <= stretch.end_mm


def _append_joined(gaps: list[Blind], gap: Blind) -> None:
    if gaps and gap.start_mm - gaps[-1].end_mm < _LEAST_GAP_SPACING_MM:
        # One that is too short to be reported on its own takes the new cause.
        is_absorbed = gaps[-1].cause == gap.cause or gaps[-1].end_mm - gaps[-1].start_mm < SHORTEST_BLIND_MM
        gap = replace(gap, start_mm=gaps.pop().start_mm if is_absorbed else gaps[-1].end_mm)
    gaps.append(gap)


def new_passage(
    head: HeadGeometry,
    pipeline: Pipeline,
    recipe: Recipe,
    tracking: Tracking,
    examiner: Callable[[Grid], Examiner],
    health: Health,
    clips: bool,
) -> Passage:
    grid = Grid.of(head, pipeline.steps)
    keeps_raw = clips or pipeline.features is not None
    sheet = Sheet(grid, pipeline.detrending, recipe.depth_gain, tracking.cut_end_mm, keeps_raw)
    return Passage(sheet, examiner(grid), Coverage(grid, tracking, recipe), health, recipe, clips)
