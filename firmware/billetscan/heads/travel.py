"""One head's own count of travel: from its wrapping encoder, or from a speed and its clock."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Doubles, Ints
from billetscan.config.heads import HeadConfig
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import HeadError
from billetscan.plc.states import Reason

WRAP = 2**32

_IMPOSSIBLE_SPEED = 20  # times the configured one

Counts = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Stamps:
    """What a head says of each profile of a batch."""

    counter: Counts  # goes up by one for each profile taken, and may wrap
    encoder: Counts
    head_s: Doubles
    behind_s: float  # add it to `head_s` to get the box's monotonic time
    time_error_s: float = 0.001  # of that sum


class Travel:
    """Lasts as long as the head's counters do."""

    def __init__(self, head: HeadConfig, conveyor: Conveyor) -> None:
        self._head, self._conveyor = head, conveyor
        self._last: tuple[int, int, float, float] | None = None  # counter, encoder, head_s, mm

    def advance(self, stamps: Stamps) -> tuple[Doubles, int]:
        """Each profile's travel in mm, and how many profiles went missing since the batch before."""
        counter, encoder, head_s, last_mm = self._last or self._beginning(stamps)
        taken = _shortest_way(stamps.counter - counter)
        if self._head.position == "encoder":
            moved_mm = _shortest_way(stamps.encoder - encoder).astype(np.float64) * self._step_mm
            step_mm = np.abs(moved_mm[1:] - moved_mm[:-1]).max(initial=abs(moved_mm.item(0)))
            if step_mm > _IMPOSSIBLE_SPEED * self._head.dy_mm:  # unless profiles are missing there
                steps = np.diff((moved_mm, stamps.head_s - head_s, taken / self._head.rate_hz), prepend=0)
                self._refuse_jump(steps[0], np.maximum(steps[1], steps[2]))
        else:
            # Both ends by the same clock setting, so that correcting the clock moves no steel.
            by_speed_mm = self._by_speed_mm(np.append(head_s, stamps.head_s) + stamps.behind_s)
            moved_mm = by_speed_mm[1:] - by_speed_mm[0]
        own_mm = last_mm + moved_mm
        self._last = stamps.counter[-1], stamps.encoder[-1], stamps.head_s[-1], own_mm[-1]
        return own_mm, int(taken[-1]) - len(taken)

    @property
    def _step_mm(self) -> float:
        return -self._head.encoder_step_mm if self._head.encoder_counts_down else self._head.encoder_step_mm

    def _beginning(self, stamps: Stamps) -> tuple[int, int, float, float]:
        if self._head.position == "encoder":
            first_mm = _shortest_way(stamps.encoder)[0] * self._step_mm
        else:
            first_mm = self._by_speed_mm(stamps.head_s + stamps.behind_s)[0]
        return stamps.counter[0] - 1, stamps.encoder[0], stamps.head_s[0], first_mm

    def _by_speed_mm(self, monotonic_s: Doubles) -> Doubles:
        if self._head.position == "fixed":
            return (monotonic_s - self._conveyor.started_monotonic_s) * self._head.line_speed_mm_s
        if self._conveyor.plc_speed_mm_s is None:
            raise HeadError("has no position, as the PLC gives no line speed")
        return self._conveyor.plc_travel_mm(monotonic_s)

    def _refuse_jump(self, step_mm: Doubles, step_s: Doubles) -> None:
        if (np.abs(step_mm) > _IMPOSSIBLE_SPEED * self._head.speed_mm_s * step_s).any():
            raise HeadError(
                "has an encoder count that jumps; check encoder_step_mm, and that nothing resets it",
                Reason.ENCODER_FAULT,
            )


def _shortest_way(difference: Counts) -> Ints:
    return difference.astype(np.int32)  # which wraps as the counters do
