"""Cuts one head's batches into runs of profiles that are all steel, all conveyor or all frozen."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from billetscan.arrays import Bytes, Doubles, Floats, Ints
from billetscan.inspection.frozen import Repeats
from billetscan.inspection.grid import Grid
from billetscan.inspection.speed_limit import Speedometer
from billetscan.kernels.survey import REPEAT, SHOWS, SPAN_COLUMNS, find_edges, pace, survey
from billetscan.profiles import ProfileBatch


class Profiles(NamedTuple):
    """Positions are at the line's reference point."""

    position_mm: Doubles
    height_mm: Floats
    spans: Ints
    reflectance: Bytes | None

    def part(self, rows: slice) -> "Profiles":
        shine = None if self.reflectance is None else self.reflectance[rows]
        return Profiles(self.position_mm[rows], self.height_mm[rows], self.spans[rows], shine)


class Run(NamedTuple):
    profiles: Profiles
    shows: int  # STEEL, CONVEYOR or FROZEN
    lost: int  # profiles that are absent just before it
    lost_from_mm: float
    repeats: int  # how many profiles before its first were the same
    pitch_mm: Doubles | None  # as the `Speedometer` gives them


class Splitter:
    """Drops the profiles that show no new steel. `last_mm` is where the latest of the others lay."""

    def __init__(self, grid: Grid) -> None:
        self._head, self.repeats = grid.head, Repeats(grid)
        self.speedometer = Speedometer(grid.head)
        self._steel_points = grid.head.min_steel_points
        self.last_mm = -math.inf

    def split(self, batch: ProfileBatch) -> Iterator[Run]:
        head = self._head
        position_mm = batch.position_mm - head.offset_mm
        height_mm, reflectance = np.ascontiguousarray(batch.height_mm, np.float32), batch.reflectance
        if height_mm.shape != (len(position_mm), head.points):
            raise ValueError(f"{len(position_mm)} profiles of {head.points} points are not {height_mm.shape}")
        if not len(position_mm):
            return
        previous_mm = self.last_mm if self.last_mm > -math.inf else position_mm.item(0) - head.dy_mm
        skipped = np.empty(len(position_mm), np.int32)
        reached_mm, kept = pace(position_mm, previous_mm, head.dy_mm, skipped)
        if math.isnan(reached_mm):
            raise ValueError("every profile needs a finite position")
        self.last_mm, pitch_mm = reached_mm, self.speedometer.pitches_mm(position_mm)
        if not kept:
            return
        if kept < len(position_mm):
            is_new = skipped != REPEAT
            position_mm, height_mm, skipped = position_mm[is_new], height_mm[is_new], skipped[is_new]
            reflectance = None if reflectance is None else reflectance[is_new]
            pitch_mm = None if pitch_mm is None else pitch_mm[is_new]

        spans, edges = np.empty((kept, SPAN_COLUMNS), np.int32), np.empty(kept + 1, np.int32)
        survey(height_mm, self._steel_points, spans)
        self.repeats.mark_frozen(height_mm, spans)
        whole, runs = Profiles(position_mm, height_mm, spans, reflectance), find_edges(spans, skipped, edges)
        for start, stop in itertools.pairwise(edges[: runs + 1].tolist()):
            yield Run(
                whole if runs == 1 else whole.part(slice(start, stop)),
                spans.item(start, SHOWS),
                skipped.item(start),
                previous_mm + head.dy_mm,
                self.repeats.counts.item(start),
                None if pitch_mm is None else pitch_mm[start:stop],
            )
            previous_mm = position_mm.item(stop - 1)
