"""All that one head has found on one billet, and the alarms that it is due."""

import bisect
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from billetscan.inspection.flaws import ALARM_EVERY_MM, GrowingFlaw
from billetscan.inspection.settings import Recipe
from billetscan.inspection.sightings import Blind, Piece, Smear
from billetscan.results import Kind

# Flaw id, kind, start, end and depth: an alarm, still in conveyor travel.
Due = tuple[int, Kind, float, float, float]

_TOUCHING_MM = 1e-6


class Findings:
    def __init__(self, recipe: Recipe, flaw_ids: Iterator[int]) -> None:
        self.flaws: list[GrowingFlaw] = []
        self.blind: list[Blind] = []  # in order; they touch only where the cause changes
        self.judged_mm = 0.0
        self.seen_mm: float | None = None  # where this head last saw the billet enter or leave
        self.has_seen_tail = False  # it left at `seen_mm`, and the head was working
        self._recipe, self._flaw_ids = recipe, flaw_ids
        self._within_reach: list[GrowingFlaw] = []
        self._held: Blind | None = None

    @property
    def has_blind(self) -> bool:
        return bool(self.blind or self._held)

    def add_pieces(self, pieces: tuple[Piece, ...]) -> list[Due]:
        """Call for every core after one that had pieces, so that what has stopped growing is painted."""
        first_mm = min((piece.start_mm for piece in pieces), default=math.inf)
        near = [flaw for flaw in self._within_reach if flaw.reach_mm >= first_mm]
        for piece in pieces:
            if flaw := next((flaw for flaw in near if flaw.adjoins(piece)), None):
                flaw.absorb(piece)
            else:
                near.append(GrowingFlaw.of(piece))
                self._within_reach.append(near[-1])
        due: list[Due] = []
        growing = {id(piece) for piece in pieces if piece.continues}
        for flaw in self._within_reach:
            if not flaw.id and flaw.counts(self._recipe):
                flaw.id = next(self._flaw_ids)
                self.flaws.append(flaw)
            if flaw.id:
                due += [
                    (flaw.id, flaw.kind, *span, flaw.depth_mm)
                    for span in flaw.take_unpainted(id(flaw.last) in growing)
                ]
        if pieces:
            self._within_reach = [
                flaw for flaw in self._within_reach if not flaw.is_behind(pieces[0].start_mm)
            ]
        return due

    def withdraw(self, smear: Smear) -> None:
        """What was taken for a flaw until it proved to be this dirt."""
        for flaw in self._within_reach.copy():
            if smear.covers(flaw.start_mm, flaw.left_mm, flaw.right_mm):
                self._within_reach.remove(flaw)
                if flaw.id:
                    self.flaws.remove(flaw)

    def add_blind(self, blind: Blind) -> list[Due]:
        """A stretch that `continues` is held back until there is enough of it for another alarm."""
        start_mm, end_mm, held = blind.start_mm, blind.end_mm, self._held
        touches_held = held and start_mm <= held.end_mm + _TOUCHING_MM and end_mm >= held.start_mm
        if held and touches_held and held.cause == blind.cause:
            start_mm, end_mm, self._held = min(start_mm, held.start_mm), max(end_mm, held.end_mm), None
        if self.blind and self.blind[-1].start_mm <= start_mm < self.blind[-1].end_mm < end_mm:
            start_mm = self.blind[-1].end_mm
        is_continuing, blind = blind.continues, Blind(start_mm, end_mm, cause=blind.cause)
        if is_continuing and end_mm - start_mm < ALARM_EVERY_MM:
            due, self._held = self.release(), blind
            return due
        return (self.release() if touches_held else []) + self._record(blind)

    def release(self) -> list[Due]:
        held, self._held = self._held, None
        return self._record(held) if held else []

    def _record(self, new: Blind) -> list[Due]:
        """Merge it into `blind`. Only the parts that are new take its cause, and raise an alarm."""
        first = bisect.bisect_left(self.blind, new.start_mm - _TOUCHING_MM, key=attrgetter("end_mm"))
        stop = bisect.bisect_right(self.blind, new.end_mm + _TOUCHING_MM, key=attrgetter("start_mm"))
        touched = self.blind[first:stop]
        edges = [
            new.start_mm,
            *(edge for each in touched for edge in (each.start_mm, each.end_mm)),
            new.end_mm,
        ]
        parts = [
            Blind(start_mm, end_mm, cause=new.cause)
            for start_mm, end_mm in zip(edges[::2], edges[1::2], strict=True)
            if end_mm - start_mm > _TOUCHING_MM or not touched
        ]
        ordered = sorted(touched + parts, key=attrgetter("start_mm", "end_mm"))
        nonempty = [each for each in ordered if each.end_mm > each.start_mm] or ordered
        groups = (list(group) for _, group in itertools.groupby(nonempty, attrgetter("cause")))
        self.blind[first:stop] = [replace(group[0], end_mm=group[-1].end_mm) for group in groups]
        return [(0, Kind.UNINSPECTED, part.start_mm, part.end_mm, 0.0) for part in parts]
