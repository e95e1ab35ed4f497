"""The one way into inspection: profile batches of any head in, billets' events out."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from billetscan.inspection.model import Model
from billetscan.inspection.orders import Order, Orders, Standard
from billetscan.inspection.presence import Presence
from billetscan.inspection.roster import Roster
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sightings import Left, Sighting
from billetscan.inspection.speed_limit import widest_pitch_mm
from billetscan.inspection.station import Station
from billetscan.inspection.travel_history import TravelHistory
from billetscan.plc.messages import Commands
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch, TravelSample
from billetscan.results import Event, Excerpt

_MOST_LAG_MM = 20_000.0  # a head that trails the others by more travel has hung, or lost its encoder
_MAX_RESUME_BACK_MM = 20.0  # a head that resumes farther back is on another scale
_ON_STEEL_MM = 10.0  # a head that fails this soon after its last steel has not seen the tail
_MAX_PENDING_ORDERS = 256


class LinePosition(NamedTuple):
    """How far the latest billet's leading edge is past the reference point. `billet` is 0 before any."""

    billet: int = 0
    position_mm: float = 0.0
    speed_mm_s: float = 0.0
    is_estimated: bool = False


class Line:
    """Each head's own thread may call `feed` and `head_failed` for it, and one more thread `command`.

    `listener` hears every call's events in their one true order, which the calls' returns do not keep between
    threads. With `excerpts` it also gets the raw heights around each flaw.

    `max_plc_lag_s` makes it a live line: it follows the PLC's signals and the batches' times, and calls a
    billet good only if its ends are confirmed. Without it, the ends are those that the profiles show.
    """

    def __init__(
        self,
        heads: Sequence[HeadGeometry],
        model: Model,
        recipe: Recipe,
        tracking: Tracking,
        first_billet: int = 1,
        excerpts: bool = False,
        max_plc_lag_s: float | None = None,
    ) -> None:
        self.listener: Callable[[list[Event | Excerpt]], None] | None = None
        first, self._is_live, self._tracking = Standard(recipe, model), max_plc_lag_s is not None, tracking
        self._stations = {head.name: Station(head, first, tracking, excerpts, self._latch) for head in heads}
        self._orders = Orders(Order(first))
        self._pending_orders: deque[tuple[float, Order]] = deque(maxlen=_MAX_PENDING_ORDERS)
        self._history = TravelHistory()
        self._presence = Presence(self._history, tracking, max_plc_lag_s or 0.0)
        self._roster = Roster(
            self._stations, self._orders, self._presence, tracking, first_billet, self._is_live
        )
        self._first_travel_mm = math.inf
        self._lock = threading.Lock()

    @property
    def reasons(self) -> list[Reason]:
        """Those that concern no single head."""
        return [Reason.ENDS_UNCONFIRMED] if self._roster.end_check.has_withheld_good else []

    def assume_empty_conveyor(self) -> None:
        """Before the first batches. Otherwise a billet that comes at once may have begun before them."""
        for station in self._stations.values():
            station.tracker.assume_empty_conveyor()

    def feed(self, batch: ProfileBatch) -> list[Event]:
        """A batch of no profiles says that the head works and the line stands."""
        station, events = self._stations[batch.head], []
        if not len(batch.position_mm):
            self._history.note_standstill(batch.head)
            return []
        if self._is_live:
            events += self.head_failed(batch.head) if batch.follows_estimate else []
            with self._lock:
                events += self._told(self._follow_travel(station, batch))
            station.tracker.splits_at_gaps = self._presence.is_known
        sightings = station.tracker.feed(batch)
        with self._lock:
            station.note_batch(batch)
            station.catch_up(sightings, station.tracker.looked_mm)
            self._give_up_on_laggards(station.looked_mm + station.head.offset_mm)
            return events + self._told(self._settle_billets())

    def note_shed(self, batch: ProfileBatch) -> None:
        """These profiles are not inspected, because inspection is overloaded."""
        with self._lock:
            self._stations[batch.head].note_shed(batch)

    def head_failed(
        self, head: str, reason: Reason = Reason.HEAD_FAILED, last_valid: TravelSample | None = None
    ) -> list[Event]:
        """What passes from `last_valid`, or else from now, until the head's next batch is uninspected."""
        station = self._stations[head]
        tail_mm, sightings = station.tracker.tail_mm, station.tracker.stop(at_tail=False)
        with self._lock:
            events: list[Event] = []
            if station.looked_mm < math.inf:
                station.failure = reason
                since_mm = last_valid.travel_mm - station.head.offset_mm if last_valid else None
                is_on_steel = tail_mm is not None and station.looked_mm - tail_mm < _ON_STEEL_MM
                events += self._roster.note_failure(station, since_mm, is_on_steel)
            station.catch_up(sightings, math.inf)
            if not any(math.isfinite(each.looked_mm) for each in self._stations.values()):
                self._history.begin_estimate(last_valid)
            return self._told(events + self._settle_billets())

    def command(self, order: Order, commands: Commands, now_s: float, speed_mm_s: float) -> list[Event]:
        """What holds at the reference point at `now_s`. Repeat it often.

        `speed_mm_s` is the best estimate of the line's speed, for when no head measures the travel.
        """
        for station in self._stations.values():
            station.prepare(order.standard)
        with self._lock:
            if order != (self._pending_orders[-1][1] if self._pending_orders else self._orders.latest):
                self._pending_orders.append((now_s, order))
            self._presence.receive(commands)
            if self._history.is_estimating:
                self._history.add_estimate(now_s, speed_mm_s)
            self._locate_signals()
            return self._told(self._settle_billets())

    def get_position(self, now_s: float) -> LinePosition:
        with self._lock:
            travel_mm, speed_mm_s, is_estimated = self._history.extrapolate_travel(now_s)
            if not (latest := self._roster.latest):
                return LinePosition(is_estimated=is_estimated)
            return LinePosition(latest.billet, travel_mm - latest.head_end_mm, speed_mm_s, is_estimated)

    def finish(self, at_tail: bool = False) -> list[Event]:
        """End every stream. A billet still passing is not wholly inspected, unless they end `at_tail`."""
        events: list[Event] = []
        for head, station in self._stations.items():
            if at_tail:
                station.catch_up(station.tracker.stop(at_tail), math.inf)
            else:
                events += self.head_failed(head, Reason.STOPPED)
        with self._lock:
            return events + self._told(self._settle_billets() + self._roster.close_all())

    def is_too_fast(self, head: str) -> bool:
        """In its latest batch, by the recipe of the billet there, or else of the next one."""
        station = self._stations[head]
        recipe = (station.billet or self._orders.latest).standard.recipe
        return station.tracker.pitch_mm > widest_pitch_mm(station.head, recipe)

    def ailments(self, head: str) -> list[Reason]:
        return self._stations[head].reasons

    def _latch(self, head: str, start_mm: float) -> Standard:
        with self._lock:
            return self._roster.latch(head, start_mm)

    def _follow_travel(self, station: Station, batch: ProfileBatch) -> list[Event]:
        if batch.monotonic_s is None:
            raise ValueError("every profile batch of a live line needs monotonic_s")
        sample = TravelSample(batch.monotonic_s, batch.position_mm.item(-1))
        events = self._resume_travel(station, batch, sample) if self._history.is_estimating else []
        self._history.add_measurement(batch.head, sample)
        self._locate_signals()
        return events

    def _resume_travel(self, station: Station, batch: ProfileBatch, sample: TravelSample) -> list[Event]:
        """Billets go on across a failure of all heads, if the estimated travel fits the measured one."""
        history, first_mm = self._history, batch.position_mm.item(0)
        error_mm = abs(sample.travel_mm - history.extrapolate_travel(sample.monotonic_s)[0])
        fits_signal = error_mm <= self._tracking.presence_slack_mm or not self._presence.intervals
        if (
            history.last_measured
            and first_mm >= history.last_measured.travel_mm - _MAX_RESUME_BACK_MM
            and fits_signal
        ):
            return self._roster.resume_billets(first_mm - station.head.offset_mm, batch.follows_estimate)
        events = self._roster.close_all()
        history.forget_measurements()
        self._presence.reset()
        self._orders.forget_travel()
        return events

    def _locate_signals(self) -> None:
        history, pending = self._history, self._pending_orders
        self._orders.rewind(history.last_mm)
        while pending and pending[0][0] <= history.span_s[1]:
            given_s, order = pending.popleft()
            self._orders.give(order, history.get_travel_mm(given_s))
        self._presence.locate_changes()

    def _settle_billets(self) -> list[Event]:
        if not self._is_live:
            return self._roster.settle(math.inf, is_estimated=False)
        return self._roster.settle(self._history.last_mm, self._history.is_estimating)

    def _give_up_on_laggards(self, travel_mm: float) -> None:
        self._first_travel_mm = min(self._first_travel_mm, travel_mm)
        for station in self._stations.values():
            if (
                max(station.looked_mm + station.head.offset_mm, self._first_travel_mm)
                < travel_mm - _MOST_LAG_MM
            ):
                sightings: list[Sighting] = (
                    [] if station.tail_mm is None else [Left(station.tail_mm, False, 0.0)]
                )
                station.failure = Reason.HEAD_FAILED
                station.end_stream(sightings)

    def _told(self, events: list[Event]) -> list[Event]:
        if self.listener and (events or self._roster.excerpts):
            self.listener([*events, *self._roster.excerpts])
        self._roster.excerpts.clear()
        return events
