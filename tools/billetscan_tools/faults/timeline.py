"""What truly happens on a simulated line, profile by profile, and what faults do to its sensors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from billetscan.arrays import Doubles, Flags, Floats
from billetscan.config.heads import HeadConfig
from billetscan.plc.registers import PRESENCE_CODES
from billetscan_tools.simulator.flaws import TrueFlaw

RATE_HZ = 2600
FULL_SPEED_MM_S = 1820.0

_ACCELERATION_MM_S2 = 4000.0


class Leg(NamedTuple):
    """The line ramps to `speed_mm_s`, and holds it until the travel `until_mm`, or else for `duration_s`."""

    speed_mm_s: float
    until_mm: float | None = None
    duration_s: float = 0.0


@dataclass(frozen=True)
class TrueBillet:
    """`scans` and `flaws` have an entry for each head. It lies on the conveyor during `rows`."""

    start_mm: float  # the travel at which its leading edge is at the reference point
    length_mm: float
    scans: Sequence[Floats]
    flaws: Sequence[Sequence[TrueFlaw]]
    piece_id: str = ""
    recipe: int = 0
    rows: range = range(1 << 62)

    @property
    def end_mm(self) -> float:
        return self.start_mm + self.length_mm


@dataclass
class HeadSignals:
    """An array entry for each profile. A fault is a change to these."""

    encoder_mm: Doubles
    is_dark: Flags
    is_unplugged: Flags
    is_miscounted: Flags  # truth only: the encoder does not follow the conveyor
    restart_rows: list[int] = field(default_factory=list)  # where its counters begin again


class Timeline:
    """Rows are the moments of the profiles. The PLC's values are what it samples, before its lag."""

    def __init__(self, heads: Sequence[HeadConfig], legs: Sequence[Leg]) -> None:
        self.heads, self.billets = heads, list[TrueBillet]()
        self.speed_mm_s = _integrate_legs(legs)
        self.travel_mm: Doubles = np.cumsum(self.speed_mm_s) / RATE_HZ
        self.row_count = len(self.travel_mm)
        self.signals = [
            HeadSignals(self.travel_mm.copy(), *np.zeros((3, self.row_count), np.bool_)) for _ in heads
        ]
        self.plc_presence = np.full(self.row_count, PRESENCE_CODES[False])
        self.plc_speed_mm_s = np.maximum(1, np.rint(np.abs(self.speed_mm_s))).astype(int)
        self.is_plc_connected = np.ones(self.row_count, np.bool_)

    def add_billet(self, billet: TrueBillet) -> None:
        self.billets.append(billet)
        self.plc_presence[self.find_billet_rows(billet, 0.0)] = PRESENCE_CODES[True]

    def find_billet_rows(self, billet: TrueBillet, offset_mm: float) -> Flags:
        """When the billet is at this distance past the reference point."""
        position_mm = self.travel_mm - offset_mm
        is_there: Flags = (billet.start_mm <= position_mm) & (position_mm < billet.end_mm)
        is_there[: billet.rows.start] = is_there[billet.rows.stop :] = False
        return is_there

    def find_row(self, travel_mm: float) -> int:
        """The first with this much travel, or `row_count`."""
        return int(np.maximum.accumulate(self.travel_mm).searchsorted(travel_mm))

    def find_rows(self, start_mm: float, end_mm: float, head_index: int = 0) -> slice:
        """While the conveyor from `start_mm` to `end_mm` first passes a head."""
        offset_mm = self.heads[head_index].offset_mm
        return slice(self.find_row(start_mm + offset_mm), self.find_row(end_mm + offset_mm))

    def scale_encoder(self, head_indices: Sequence[int], rows: slice, gain: float) -> None:
        """A `gain` of 0 is a stall, one below 1 a slip, and a negative one a wrong direction."""
        error_mm = np.zeros(self.row_count)
        error_mm[rows] = (gain - 1) * self.speed_mm_s[rows] / RATE_HZ
        for index in head_indices:
            self.signals[index].encoder_mm += np.cumsum(error_mm)
            self.signals[index].is_miscounted[rows] = True

    def step_encoder(self, head_indices: Sequence[int], row: int, step_mm: float) -> None:
        for index in head_indices:
            self.signals[index].encoder_mm[row:] += step_mm
            self.signals[index].is_miscounted[row : self.find_row(self.travel_mm[row] - min(0, step_mm))] = (
                True
            )

    def render_profiles(self, head_index: int, rows: slice) -> Floats:
        """The nearest stored profile at each position. NaN is no return, and -inf the conveyor."""
        head, numbers = self.heads[head_index], np.arange(rows.start, rows.stop)
        height_mm = np.full(
            (len(numbers), head.points), -np.inf if head.has_background else np.nan, np.float32
        )
        for billet in self.billets:
            scan = billet.scans[head_index]
            indices = np.floor((self.travel_mm[rows] - head.offset_mm - billet.start_mm) / head.dy_mm).astype(
                int
            )
            is_seen = (
                (indices >= 0)
                & (indices < len(scan))
                & (numbers >= billet.rows.start)
                & (numbers < billet.rows.stop)
            )
            height_mm[is_seen] = scan[indices[is_seen]]
        height_mm[self.signals[head_index].is_dark[rows]] = np.nan
        return height_mm


def _integrate_legs(legs: Sequence[Leg]) -> Doubles:
    parts: list[Doubles] = []
    speed_mm_s, travel_mm = legs[0].speed_mm_s, 0.0
    for leg in legs:
        ramp_count = math.ceil(abs(leg.speed_mm_s - speed_mm_s) / _ACCELERATION_MM_S2 * RATE_HZ)
        ramp = np.linspace(speed_mm_s, leg.speed_mm_s, ramp_count + 1)[1:]
        speed_mm_s, travel_mm = leg.speed_mm_s, travel_mm + ramp.sum() / RATE_HZ
        duration_s = (
            leg.duration_s if leg.until_mm is None else max(0, (leg.until_mm - travel_mm) / speed_mm_s)
        )
        parts += [ramp, np.full(round(duration_s * RATE_HZ), float(speed_mm_s))]
        travel_mm += parts[-1].sum() / RATE_HZ
    return np.concatenate(parts)
