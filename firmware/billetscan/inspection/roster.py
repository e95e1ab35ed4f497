"""The billets now on the line: joins what the heads and the PLC say of each, and closes it when all have."""

import itertools
import math
from dataclasses import replace

from billetscan.inspection.billet import Billet
from billetscan.inspection.end_check import EndCheck
from billetscan.inspection.orders import Order, Orders, Standard
from billetscan.inspection.presence import Presence, PresenceInterval
from billetscan.inspection.settings import Tracking
from billetscan.inspection.sightings import Blind, Entered, Judged, Left, Sighting
from billetscan.inspection.station import Station
from billetscan.plc.states import Reason
from billetscan.results import BilletStarted, Event, Excerpt

_MAX_BRIDGED_MM = 5000.0  # of travel for which a billet waits for its failed heads
_HEAD_SKEW_MM = 50.0  # the latest batch of one head may be this far ahead of the travel


class Roster:
    """One thread at a time. With `is_live`, a billet is good only if its ends are confirmed."""

    def __init__(
        self,
        stations: dict[str, Station],
        orders: Orders,
        presence: Presence,
        tracking: Tracking,
        first_billet: int,
        is_live: bool,
    ) -> None:
        self.excerpts: list[Excerpt] = []
        self.latest: BilletStarted | None = None
        self.end_check = EndCheck(stations.values(), tracking)
        self._stations, self._orders, self._presence, self._tracking = stations, orders, presence, tracking
        self._billets: list[Billet] = []
        self._next_billet, self._is_live = first_billet, is_live

    def latch(self, head: str, start_mm: float) -> Standard:
        """For steel that begins here. The first head to meet a billet decides for all."""
        undecided = (
            standard
            for other, station in self._stations.items()
            for at_mm, standard in station.list_undecided()
            if other != head and abs(at_mm - start_mm) < self._tracking.min_spacing_mm
        )
        billet = None if self._must_wait(start_mm) else self._find_billet(start_mm)
        standard = billet.standard if billet else next(undecided, self._orders.at(start_mm).standard)
        self._stations[head].latched[start_mm] = standard
        return standard

    def note_failure(self, station: Station, since_mm: float | None, is_on_steel: bool) -> list[Event]:
        """Before the station's stream is ended. Its positions have been wrong from `since_mm` on."""
        events: list[Event] = self._drain_pending(station, is_final=True)
        if station.billet:
            station.billet.is_cut_off |= is_on_steel
            station.billet.has_reversed |= station.failure == Reason.REVERSAL
        for billet in self._billets:
            if since_mm is not None and since_mm <= billet.end_mm and billet.start_mm < station.looked_mm:
                start_mm, end_mm = max(since_mm, billet.start_mm), min(station.looked_mm, billet.end_mm)
                events += billet.flag_position() if station.failure == Reason.ENCODER_FAULT else []
                events += billet.add_unseen(
                    station.head.name, Blind(min(start_mm, end_mm), end_mm, cause=station.failure)
                )
        return events

    def resume_billets(self, position_mm: float, is_estimated: bool) -> list[Event]:
        """After all heads had failed, one delivers again from this position, on the same scale."""
        for billet in self._billets:
            if self._is_bridged(billet):
                billet.extend_end(position_mm)
        return [event for billet in self._billets if is_estimated for event in billet.flag_position()]

    def settle(self, travel_mm: float, is_estimated: bool) -> list[Event]:
        """`travel_mm` is infinite on a line that is not live, and `is_estimated` while no head works."""
        self._assign_intervals()
        events: list[Event] = []
        for station in self._stations.values():
            events += self._drain_pending(station, is_final=station.looked_mm == math.inf)
        events += self._apply_intervals() if self._presence.intervals else []
        for billet in self._billets.copy():
            if is_estimated and self._is_bridged(billet):
                events += self._mark_estimated_steel(billet, travel_mm)
            elif self._is_complete(billet, travel_mm):
                events += self._close_billet(billet)
            else:
                events += self._mark_absence(billet)
        return events

    def close_all(self) -> list[Event]:
        """No head may be on a billet."""
        return [event for billet in self._billets.copy() for event in self._close_billet(billet)]

    def _drain_pending(self, station: Station, is_final: bool) -> list[Event]:
        """Steel after a gap waits until billet present tells whether it is another billet."""
        events: list[Event] = []
        while station.pending:
            sighting, standard = station.pending[0]
            if isinstance(sighting, Entered) and standard:
                if not is_final and self._must_wait(sighting.start_mm):
                    return events
                events += self._assign_billet(station, sighting.start_mm, standard)
            events += self._forward_sighting(station, station.pending.popleft()[0])
        if station.billet and station.tail_mm is not None:
            station.billet.reach(station.tail_mm)
        return events

    def _assign_billet(self, station: Station, start_mm: float, standard: Standard) -> list[Event]:
        events: list[Event] = []
        if (billet := self._find_billet(start_mm)) is None:
            if len(self._stations) == 1 and not self._is_live:  # one batch can hold a tail and the next start
                events += self.close_all()
            interval = self._find_interval(start_mm)
            for earlier in itertools.takewhile(lambda each: each is not interval, self._presence.intervals):
                if interval and self._began_before(earlier, start_mm):
                    self._start_unseen(earlier, events)
            billet = self._start(start_mm, Order(standard, self._orders.at(start_mm).piece_id), events)
            if interval and not interval.billet:
                interval.billet = billet
        station.billet = billet
        station.misjudged_from_mm = None if standard is billet.standard else start_mm
        return events

    def _forward_sighting(self, station: Station, sighting: Sighting) -> list[Event]:
        head, events = station.head.name, []
        if billet := station.billet:
            if isinstance(sighting, Left) and station.misjudged_from_mm is not None:
                misjudged = Blind(station.misjudged_from_mm, sighting.end_mm, cause=Reason.UNKNOWN_RECIPE)
                events += billet.note(head, Judged((), (misjudged,)))
            if isinstance(sighting, Judged) and sighting.blind:
                sighting = replace(sighting, blind=tuple(map(station.attribute_loss, sighting.blind)))
            # With no steel in view and no line speed, nothing has checked the encoder across the gap.
            if station.verified_mm == math.inf and self._shows_gap(billet, sighting):
                events += billet.flag_position()
            events += billet.note(head, sighting)
            self.excerpts += billet.take_excerpts()
        if isinstance(sighting, Left):
            station.billet = None
        return events

    def _shows_gap(self, billet: Billet, sighting: Sighting) -> bool:
        if isinstance(sighting, Entered):
            return sighting.end_seen and sighting.start_mm > billet.start_mm + self._tracking.cut_end_mm
        return isinstance(sighting, Judged) and any(
            each.cause == Reason.DEAD_LASER for each in sighting.blind
        )

    def _must_wait(self, start_mm: float) -> bool:
        """Whether a signal that is still on its way may separate this steel from the billet before it."""
        if self._presence.known_mm >= start_mm or self._find_enclosing(start_mm):
            return False
        interval = self._find_interval(start_mm)
        return bool(self._find_billet(start_mm) or (interval and self._began_before(interval, start_mm)))

    def _began_before(self, interval: PresenceInterval, position_mm: float) -> bool:
        """Whether the signal shows steel before this position that belongs to no billet yet."""
        start_mm = self.end_check.locate_edge_mm(interval.rise)
        return not interval.billet and start_mm < position_mm - self._tracking.end_tolerance_mm

    def _find_billet(self, start_mm: float) -> Billet | None:
        """To which steel that begins here belongs: by other heads, else billet present, else the spacing."""
        if billet := self._find_enclosing(start_mm):
            return billet
        interval = self._find_interval(start_mm)
        if interval and interval.billet and not interval.billet.has_reversed:
            return interval.billet
        if interval and not interval.billet and interval.rise.is_measured:
            return None

        def get_distance_mm(billet: Billet) -> float:
            return (
                math.inf if billet.has_reversed else max(billet.start_mm - start_mm, start_mm - billet.end_mm)
            )

        nearest = min(self._billets, key=get_distance_mm, default=None)
        return nearest if nearest and get_distance_mm(nearest) < self._tracking.min_spacing_mm else None

    def _find_enclosing(self, position_mm: float) -> Billet | None:
        slant_mm = self._tracking.cut_end_mm
        for billet in reversed(self._billets):
            last_mm = max(billet.start_mm + slant_mm, billet.seen_end_mm - slant_mm)
            if billet.start_mm - slant_mm <= position_mm <= last_mm and not billet.has_reversed:
                return billet
        return None

    def _find_interval(self, position_mm: float) -> PresenceInterval | None:
        intervals = reversed(self._presence.intervals)
        return next((each for each in intervals if each.may_overlap(position_mm, position_mm)), None)

    def _start(self, start_mm: float, order: Order, events: list[Event]) -> Billet:
        standard, stations = order.standard, self._stations
        billet = Billet(
            self._next_billet,
            start_mm,
            stations,
            standard,
            self._tracking,
            lambda head, since_mm: stations[head].get_absence_cause(since_mm),
            self._is_live,
        )
        self._next_billet += 1
        self._billets.append(billet)
        self.latest = BilletStarted(
            billet.number, start_mm, order.piece_id, standard.name, standard.fingerprint
        )
        events.append(self.latest)
        return billet

    def _assign_intervals(self) -> None:
        for interval in self._presence.intervals:
            if not interval.billet:
                interval.billet = next(
                    (each for each in self._billets if self._explains_interval(each, interval)), None
                )

    def _explains_interval(self, billet: Billet, interval: PresenceInterval) -> bool:
        """A billet has several intervals if the signal dropped out while a head saw steel."""
        if billet.has_reversed:
            return False
        if not self._presence.get_intervals(billet):
            return interval.may_overlap(billet.start_mm, billet.end_mm)
        certain_mm = min(interval.rise.latest_mm, interval.fall.earliest_mm if interval.fall else math.inf)
        return billet.start_mm <= interval.rise.latest_mm and certain_mm <= billet.seen_end_mm

    def _apply_intervals(self) -> list[Event]:
        events: list[Event] = []
        # A head locates a billet's start better than the signal does, so all heads must have looked first.
        looked_mm = min(station.decided_mm for station in self._stations.values())
        for interval in self._presence.intervals:
            start_mm, end_mm = interval.rise.latest_mm, self._presence.get_certain_end_mm(interval)
            if not interval.billet and looked_mm >= start_mm and (interval.fall or end_mm > start_mm):
                self._start_unseen(interval, events)
            if (billet := interval.billet) and end_mm > start_mm:
                billet.end_mm = max(billet.end_mm, end_mm)
                if start_mm < billet.start_mm:
                    events += billet.extend_start(min(start_mm, self.end_check.locate_edge_mm(interval.rise)))
        return events

    def _start_unseen(self, interval: PresenceInterval, events: list[Event]) -> None:
        """A billet that only billet present shows. A PLC may name it in the same write as the rise."""
        rise = interval.rise  # once the signal has fallen, a later order may be that of the next billet
        order = self._orders.at(
            rise.position_mm + self._tracking.end_tolerance_mm if interval.fall else rise.latest_mm
        )
        interval.billet = self._start(self.end_check.locate_edge_mm(interval.rise), order, events)
        events += interval.billet.flag_position()
        if interval.fall:
            interval.billet.extend_end(self.end_check.locate_edge_mm(interval.fall))

    def _is_bridged(self, billet: Billet) -> bool:
        """Whether nothing says where the billet ends, so that it is assumed to go on."""
        intervals = self._presence.get_intervals(billet)
        has_signal = bool(intervals) and not (intervals[-1].fall and not intervals[-1].fall.is_measured)
        return billet.is_cut_off and not (billet.has_reversed or has_signal)

    def _mark_estimated_steel(self, billet: Billet, travel_mm: float) -> list[Event]:
        if travel_mm > billet.end_mm + _MAX_BRIDGED_MM:
            return self._close_billet(billet)
        return [
            event
            for head, station in self._stations.items()
            for event in billet.note_absence(head, billet.seen_mm(head), travel_mm - station.head.offset_mm)
        ]

    def _is_complete(self, billet: Billet, travel_mm: float) -> bool:
        """Whether the heads have looked past it, and no late signal or encoder fault can concern it."""
        stations = self._stations.values()
        if any(station.billet is billet for station in stations):
            return False
        if billet.has_reversed:
            return True
        intervals, end_mm = self._presence.get_intervals(billet), billet.end_mm
        past_mm = end_mm + self._tracking.min_spacing_mm  # a failed head may return until then
        has_signal_ended = bool(intervals[-1].fall) if intervals else self._presence.known_mm >= end_mm
        return has_signal_ended and all(
            min(station.decided_mm, travel_mm - station.head.offset_mm + _HEAD_SKEW_MM) >= past_mm
            and station.verified_mm >= end_mm
            for station in stations
        )

    def _mark_absence(self, billet: Billet) -> list[Event]:
        events: list[Event] = []
        for head, station in self._stations.items():
            since_mm = station.tail_mm if station.billet is billet else None
            since_mm = billet.seen_mm(head) if since_mm is None else since_mm
            until_mm = min(station.decided_mm, billet.end_mm)
            events += billet.note_absence(head, since_mm, until_mm)
            if until_mm - since_mm > self._tracking.min_spacing_mm:
                is_back = station.tail_mm is not None and station.tail_mm > since_mm
                is_unexplained = station.get_absence_cause(since_mm) == Reason.DEAD_LASER
                station.is_dark |= math.isfinite(station.looked_mm) and is_unexplained and not is_back
        return events

    def _close_billet(self, billet: Billet) -> list[Event]:
        intervals = self._presence.get_intervals(billet)
        self._billets.remove(billet)
        self._presence.intervals = [each for each in self._presence.intervals if each not in intervals]
        events = self.end_check.apply_signal(billet, intervals) if intervals else []
        events += billet.mark_missing_steel()
        events += self.end_check.confirm_ends(billet) if self._is_live else []
        return [*events, billet.create_result()]
