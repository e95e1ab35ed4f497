"""Decides whether one head's positions can be trusted, from the checks against line speed and surface."""

import math

import numpy as np

from billetscan.heads.acceleration_check import AccelerationCheck
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import HeadError
from billetscan.heads.speed_check import SpeedCheck
from billetscan.heads.stall_check import StallCheck
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch, TravelSample

_MAX_BACKWARD_PITCHES = 4.0  # from one profile to the next
_MIN_FAULT_S = 0.05
_RECOVERY_MM = 20.0
_RECOVERY_S = 1.0  # a fault also clears on a line that stands, which a PLC may be holding because of it

_STEPS_BACK = "has an encoder count that steps back while the steel does not; check the encoder's wiring"
_STALLS = "sees the steel move while its position stands still; check the encoder"
_SLIPS = "has an encoder count that slowed abruptly while the steel did not; check the encoder"
_WRONG_SPEED = (
    "measures a travel that disagrees with the PLC's line speed; "
    "check the encoder, encoder_step_mm and tracking.speed_tolerance_percent"
)


class EncoderMonitor:
    """Lasts as long as the head's counters do. Without a `conveyor` there is no check of the speed."""

    def __init__(self, head: HeadGeometry, conveyor: Conveyor | None, has_encoder: bool = True) -> None:
        self._head, self._has_encoder = head, has_encoder
        self._speed = SpeedCheck(conveyor or Conveyor())
        self._stall, self._acceleration = StallCheck(head), AccelerationCheck(head)
        self._previous: TravelSample | None = None
        self._message = ""  # of the fault that holds
        self._last_evidence = TravelSample(-math.inf, 0.0)

    @property
    def verified_mm(self) -> float:
        return self._speed.verified_mm

    def check_batch(self, batch: ProfileBatch, time_s: float, time_error_s: float = 0.0) -> None:
        """Raises HeadError for every batch from the detection of a fault until the travel is sound again.

        `time_s` is when the last profile was taken. Only the first error of a fault has a `last_valid`.
        """
        end = TravelSample(time_s, batch.position_mm.item(-1))
        if evidence := self._find_evidence(batch, end, time_error_s):
            self._last_evidence = end
            if not self._message:
                self._message, last_valid = evidence
                raise HeadError(self._message, Reason.ENCODER_FAULT, last_valid)
        elif self._message:
            elapsed_s = end.monotonic_s - self._last_evidence.monotonic_s
            moved_mm = end.travel_mm - self._last_evidence.travel_mm
            if moved_mm <= -_RECOVERY_MM:  # its direction may still be wrong
                self._last_evidence = end
            elif elapsed_s >= (_MIN_FAULT_S if moved_mm >= _RECOVERY_MM else _RECOVERY_S):
                self._message = ""
        if self._message:
            raise HeadError(self._message, Reason.ENCODER_FAULT)

    def _find_evidence(
        self, batch: ProfileBatch, end: TravelSample, time_error_s: float
    ) -> tuple[str, TravelSample | None] | None:
        """A fault's message and the last valid sample before it."""
        position_mm, height_mm, row_count = batch.position_mm, batch.height_mm, len(batch.position_mm)
        previous, self._previous = self._previous, end
        start = previous or TravelSample(end.monotonic_s, position_mm.item(0))
        steps_mm = position_mm - np.concatenate(((start.travel_mm,), position_mm[:-1]))
        row_s = (end.monotonic_s - start.monotonic_s) / row_count
        time_s = start.monotonic_s + row_s * np.arange(1, row_count + 1)
        min_step_mm = float(steps_mm.min())
        path_mm = end.travel_mm - start.travel_mm if min_step_mm >= 0 else float(np.abs(steps_mm).sum())
        self._speed.add_step(previous, end, path_mm, time_error_s)
        stall = self._stall.find_stall(position_mm, time_s, height_mm, min_step_mm)
        if self._has_encoder:
            self._acceleration.add_batch(batch, time_s)
            turn = self._acceleration.find_false_turn() if min_step_mm < 0 else None
            if turn or min_step_mm < -_MAX_BACKWARD_PITCHES * self._head.dy_mm * (1 + batch.lost):
                return _STEPS_BACK, turn or start
            if not self._speed.last_valid and (slip := self._acceleration.find_slip()):
                return _SLIPS, slip
        if stall:
            return _STALLS, stall
        return (_WRONG_SPEED, self._speed.last_valid) if self._speed.is_faulty else None
