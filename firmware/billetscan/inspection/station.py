"""One head's place on the line: its tracker, its health, and a passage for each standard."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from billetscan.inspection.billet import Billet
from billetscan.inspection.detector import Detector
from billetscan.inspection.health import Health
from billetscan.inspection.orders import Standard
from billetscan.inspection.passage import Passage, new_passage
from billetscan.inspection.settings import Tracking
from billetscan.inspection.sightings import Blind, Entered, Sighting
from billetscan.inspection.tracker import Tracker
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch

_BACKGROUND_BIN_MM, _MAX_BACKGROUND_BINS = 5.0, 8192


class Station:
    """The tracker is the head's thread's. The rest is that thread's last word, under the line's lock."""

    def __init__(
        self,
        head: HeadGeometry,
        first: Standard,
        tracking: Tracking,
        clips: bool,
        latch: Callable[[str, float], Standard],
    ) -> None:
        self.head = head
        self.billet: Billet | None = None
        self.tail_mm: float | None = None
        self.looked_mm = -math.inf  # infinite while the head has failed: no billet waits for it
        self.latched: dict[float, Standard] = {}  # by where the steel began, until it is a billet or a spark
        self.misjudged_from_mm: float | None = None
        self.is_dark = False
        self.pending: deque[tuple[Sighting, Standard | None]] = deque()  # an `Entered` has its standard
        self.verified_mm = math.inf  # no encoder fault that is found later has begun before this
        self.failure = Reason.STARTING  # why it delivered nothing before its present stream
        self._resumed_mm, self._shed_until_mm = math.inf, -math.inf
        self._background_bins: deque[float] = deque(maxlen=_MAX_BACKGROUND_BINS)
        self._tracking, self._clips = tracking, clips
        self._health = Health(head, tracking.dim_reflectance)
        self._passages: WeakKeyDictionary[Standard, Passage] = WeakKeyDictionary()
        self.tracker = Tracker(
            self.prepare(first),
            tracking.min_spacing_mm,
            lambda start_mm: self._passages[latch(head.name, start_mm)],
        )

    @property
    def reasons(self) -> list[Reason]:
        failures = {Reason.FROZEN_HEAD: self.tracker.is_frozen, Reason.DEAD_LASER: self.is_dark}
        return [reason for reason, holds in failures.items() if holds] + self._health.reasons

    @property
    def decided_mm(self) -> float:
        """How far the head has looked, less the steel that still waits to be assigned to a billet."""
        first = self.pending[0][0] if self.pending else None
        return first.start_mm if isinstance(first, Entered) else self.looked_mm

    def list_undecided(self) -> list[tuple[float, Standard]]:
        """Where steel began that is no billet's yet, and the standard that judges it."""
        pending = [
            (each.start_mm, standard)
            for each, standard in self.pending
            if isinstance(each, Entered) and standard
        ]
        return [*self.latched.items(), *pending]

    def get_absence_cause(self, since_mm: float) -> Reason:
        """Why the head has shown no steel from this position on."""
        return self.failure if since_mm < self._resumed_mm else Reason.DEAD_LASER

    def saw_background(self, start_mm: float, end_mm: float) -> bool:
        first, stop = math.ceil(start_mm / _BACKGROUND_BIN_MM), math.floor(end_mm / _BACKGROUND_BIN_MM)
        return any(first <= index < stop for index in self._background_bins)

    def attribute_loss(self, blind: Blind) -> Blind:
        """To the tracker, profiles that were shed look like lost ones."""
        was_shed = blind.start_mm < self._shed_until_mm and blind.cause == Reason.PROFILES_LOST
        return replace(blind, cause=Reason.OVERLOAD) if was_shed else blind

    def note_shed(self, batch: ProfileBatch) -> None:
        self._shed_until_mm = batch.position_mm.item(-1) - self.head.offset_mm

    def note_batch(self, batch: ProfileBatch) -> None:
        """Before `catch_up`."""
        offset_mm = self.head.offset_mm
        self.verified_mm = batch.verified_mm - offset_mm
        if not math.isfinite(self.looked_mm):
            self._resumed_mm, self._shed_until_mm = batch.position_mm.item(0) - offset_mm, -math.inf
            while self._background_bins and self._background_bins[-1] * _BACKGROUND_BIN_MM > self._resumed_mm:
                self._background_bins.pop()
        if batch.has_background is not None and batch.has_background.any():
            bins = np.unique((batch.position_mm[batch.has_background] - offset_mm) // _BACKGROUND_BIN_MM)
            last = self._background_bins[-1] if self._background_bins else None
            self._background_bins.extend(index for index in bins.tolist() if index != last)

    def catch_up(self, sightings: list[Sighting], looked_mm: float) -> None:
        """With the tracker, whose stream has ended if `looked_mm` is infinite."""
        tail_mm, streak_mm = self.tracker.tail_mm, self.tracker.undecided_mm
        self.pending.extend(
            (each, self.latched[each.start_mm] if isinstance(each, Entered) else None) for each in sightings
        )
        if tail_mm is not None:
            self.is_dark &= tail_mm == self.tail_mm
        self.tail_mm, self.looked_mm = tail_mm, looked_mm
        if self.latched:
            self.latched = {} if streak_mm is None else {streak_mm: self.latched[streak_mm]}
        if looked_mm == math.inf:
            self.end_stream([])

    def end_stream(self, sightings: list[Sighting]) -> None:
        """No billet waits for this head until its next batch."""
        self.pending.extend((each, None) for each in sightings)
        self.looked_mm = self.verified_mm = self._resumed_mm = math.inf

    def prepare(self, standard: Standard) -> Passage:
        """Ahead of time, so that the head's thread allocates nothing at a switch."""
        if standard not in self._passages:
            model = standard.model
            self._passages[standard] = new_passage(
                self.head,
                model.pipeline,
                standard.recipe,
                self._tracking,
                lambda grid: Detector(grid, model),
                self._health,
                self._clips,
            )
        return self._passages[standard]
