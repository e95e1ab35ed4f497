"""Puts one head's profiles on the shared position scale, and keeps them there."""

import math

import numpy as np

from billetscan.arrays import Bytes, Doubles, Flags, Floats
from billetscan.config.heads import HeadConfig
from billetscan.heads.conveyor import Conveyor, Trail
from billetscan.heads.encoder_monitor import EncoderMonitor
from billetscan.heads.head import HeadError
from billetscan.heads.reversal import Reversal
from billetscan.heads.travel import Stamps, Travel
from billetscan.plc.states import Reason
from billetscan.profiles import ProfileBatch, TravelSample

# No head starts faster, and the steel that passed meanwhile must not be taken for a harmless dropout.
_SHORTEST_RESTART_S = 0.2
_LONGEST_WAIT_S = 1.0  # for another head to show where the conveyor is
_TRAIL_HZ = 1000
_CLOSE_ENOUGH_MM = 2.0
_MOST_CORRECTION = 0.005  # of the travel, so that no profile is doubled or skipped
_MAX_DISAGREEMENT_MM = 10.0  # between two heads, besides the error of their timestamps
_MAX_DISAGREEMENT_S = 0.2
_BACKGROUND_FRACTION = 0.6  # of a profile; less may be the conveyor beside steel that returns no light


class Odometer:
    """`doubt_s` is how far off the first times of a head without a clock may be."""

    def __init__(self, head: HeadConfig, conveyor: Conveyor, doubt_s: float = 0) -> None:
        self._head, self._conveyor = head, conveyor
        self._doubt_mm = doubt_s * head.speed_mm_s
        self._trail = Trail(head.name)
        self._last_mm: float | None = None
        self.restart()

    def restart(self) -> None:
        """The head's counters begin anew, and say nothing of the gap."""
        self._travel = Travel(self._head, self._conveyor)
        self._monitor = EncoderMonitor(self._head.geometry, self._conveyor, self._head.position == "encoder")
        self._leave_scale(None)

    def place(self, stamps: Stamps, height_mm: Floats, reflectance: Bytes | None) -> ProfileBatch | None:
        """None for the first batch or two after a start, until the other heads have seen the same moment.

        In `height_mm`, -inf is a return below `min_height_mm`. It becomes NaN.
        """
        name, is_first, monotonic_s = self._head.name, not self._is_placed, stamps.head_s + stamps.behind_s
        has_background = self._remove_background(height_mm)
        try:
            own_mm, lost = self._travel.advance(stamps)
        except HeadError as error:
            last_valid = self._leave_scale(self._trail.get_last_sample() if self._is_placed else None)
            self.restart()
            raise HeadError(str(error), error.reason, last_valid) from error
        try:
            own_batch = ProfileBatch(name, own_mm, height_mm, lost=lost)
            self._monitor.check_batch(own_batch, monotonic_s.item(-1), stamps.time_error_s)
            position_mm = self._on_scale(monotonic_s, own_mm, stamps.time_error_s)
        except HeadError as error:
            self._doubt_mm = 0.0  # its count is no longer that of the other heads
            raise HeadError(str(error), error.reason, self._leave_scale(error.last_valid)) from error
        if position_mm is None:
            return None
        if is_first and self._last_mm is not None:
            lost = max(0, round((position_mm[0] - self._last_mm) / self._head.dy_mm) - 1)
        self._last_mm = float(position_mm[-1])
        batch = ProfileBatch(
            name,
            position_mm,
            height_mm,
            reflectance,
            lost,
            has_background=has_background,
            monotonic_s=monotonic_s.item(-1),
            verified_mm=self._monitor.verified_mm + self._trail.shift_mm,
            follows_estimate=is_first and self._is_shift_estimated,
        )
        self._reversal.check(batch)
        return batch

    def measure_line_travel_mm(self, since_monotonic_s: float) -> float:
        """By the other heads or by the PLC's speed, whichever is more."""
        conveyor = self._conveyor
        with conveyor.lock:
            others = [each for each in conveyor.trails if each is not self._trail]
            travels_mm = [each.at(math.inf) - each.at(since_monotonic_s) for each in others]
        if known_s := conveyor.plc_known_s:
            start_s = max(known_s[0], since_monotonic_s + conveyor.max_plc_lag_s)
            travels_mm.append(conveyor.measure_plc_travel_mm(start_s, known_s[1]) or 0.0)
        return max(travels_mm, default=0.0)

    def _remove_background(self, height_mm: Floats) -> Flags | None:
        if not self._head.has_background:
            return None
        is_background = height_mm == -np.inf
        height_mm[is_background] = np.nan
        has_background: Flags = (
            np.count_nonzero(is_background, axis=1) >= _BACKGROUND_FRACTION * self._head.points
        )
        return has_background

    def _leave_scale(self, last_valid: TravelSample | None) -> TravelSample | None:
        """`last_valid` is by the head's own count. Returns it on the shared scale, if the head was on it."""
        conveyor, trail = self._conveyor, self._trail
        with conveyor.lock:
            if last_valid and trail in conveyor.trails:
                last_valid = conveyor.last_seen = last_valid._replace(
                    travel_mm=last_valid.travel_mm + trail.shift_mm
                )
            else:
                last_valid = None
            conveyor.trails = [each for each in conveyor.trails if each is not trail]
        self._trail, self._reversal = Trail(self._head.name), Reversal(self._head.geometry)
        self._is_placed = self._has_common_count = self._is_shift_estimated = False
        self._last_agreed_s = math.inf
        return last_valid

    def _on_scale(self, monotonic_s: Doubles, own_mm: Doubles, time_error_s: float) -> Doubles | None:
        trail, stride = self._trail, math.ceil(self._head.rate_hz / _TRAIL_HZ)
        sampled = slice((len(own_mm) - 1) % stride, None, stride)
        with self._conveyor.lock:
            trail.extend(monotonic_s[sampled], own_mm[sampled])
            trail.time_error_s = time_error_s
            if self._is_placed:
                self._keep_in_step(abs(own_mm.item(-1) - own_mm.item(0)))
            elif self._find_shift(monotonic_s.item(0), own_mm.item(0)):
                self._conveyor.trails.append(trail)
                self._is_placed, self._last_agreed_s = True, monotonic_s.item(-1)
            else:
                return None
            self._conveyor.last_seen = TravelSample(monotonic_s.item(-1), own_mm.item(-1) + trail.shift_mm)
        return own_mm + trail.shift_mm

    def _find_shift(self, first_s: float, first_mm: float) -> bool:
        trail, conveyor = self._trail, self._conveyor
        if reference := self._reference():
            other, trail.shift_mm = reference
            if abs(trail.shift_mm - other.shift_mm) <= self._doubt_mm:  # they report one count: trust that
                trail.shift_mm, self._has_common_count = other.shift_mm, True
            self._is_shift_estimated = False
        elif conveyor.trails and first_s - trail.monotonic_s[0] < _LONGEST_WAIT_S:
            return False
        elif conveyor.last_seen:  # no head saw the gap
            seen_s, seen_mm = conveyor.last_seen
            unseen_mm = conveyor.measure_plc_travel_mm(seen_s, first_s)
            if unseen_mm is None:  # assume the worst: full speed
                unseen_mm = max(first_s - seen_s, _SHORTEST_RESTART_S) * self._head.speed_mm_s
            trail.shift_mm, self._is_shift_estimated = seen_mm + unseen_mm - first_mm, True
        return True

    def _keep_in_step(self, moved_mm: float) -> None:
        """Corrects the drift of separate encoders. If they disagree by more, the one that is behind fails."""
        trail, now_s = self._trail, self._trail.monotonic_s.item(-1)
        reference = self._reference()
        if not reference:
            self._last_agreed_s = now_s
        else:
            other, lag_mm = reference
            error_mm = (trail.time_error_s + other.time_error_s) * self._head.speed_mm_s
            if abs(lag_mm) <= _MAX_DISAGREEMENT_MM + error_mm:
                self._last_agreed_s = now_s
            elif now_s - self._last_agreed_s > _MAX_DISAGREEMENT_S:
                behind, ahead = (trail, other) if lag_mm > 0 else (other, trail)
                behind.rejection = ahead.head, self._last_agreed_s
            if abs(lag_mm) > _CLOSE_ENOUGH_MM + error_mm * self._has_common_count:
                trail.shift_mm += math.copysign(min(_MOST_CORRECTION * moved_mm, abs(lag_mm)), lag_mm)
        if trail.rejection:
            name, agreed_s = trail.rejection
            raise HeadError(
                f"disagrees with head {name} on the travel; check both encoders",
                Reason.ENCODER_FAULT,
                TravelSample(agreed_s, trail.at(agreed_s) - trail.shift_mm),
            )

    def _reference(self) -> tuple[Trail, float] | None:
        """The head that has been on the scale longest, if longer than this one, and the lag behind it."""
        for other in self._conveyor.trails:
            if other is self._trail:
                break
            if (lag_mm := self._trail.lag_mm(other)) is not None:
                return other, lag_mm
        return None
