"""Random trials on a simulated line: three billets and one fault at a random position, or twelve and none."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from billetscan.config.heads import HeadConfig
from billetscan.config.schema import Config
from billetscan.inspection.settings import BilletLength, Recipe
from billetscan.plc.registers import PRESENCE_CODES
from billetscan_tools.faults.line_audit import Audit, audit_outcome
from billetscan_tools.faults.timeline import FULL_SPEED_MM_S, RATE_HZ, Leg, Timeline, TrueBillet
from billetscan_tools.faults.virtual_box import PlcTiming, run_timeline
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.envelope import log_uniform
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.simulator.serial_head import serial_config

MAX_LAG_S = 0.16

_BILLET_COUNT, _SOUND_BILLET_COUNT = 3, 12
_FIRST_START_MM, _RUN_OUT_MM = 1500.0, 2500.0
_LENGTH_RANGE_MM = 25.0  # either way, in a recipe that confirms the ends
_CONVEYOR_HEIGHT_MM = 10.0


@dataclass(frozen=True)
class Setup:
    name: str
    head_count: int = 1
    has_presence: bool = False
    has_speed: bool = False
    has_background: bool = False
    has_length_range: bool = False


SETUPS = (
    Setup("full PLC", has_presence=True, has_speed=True),
    Setup("full PLC, two heads", 2, has_presence=True, has_speed=True),
    Setup("billet present", has_presence=True),
    Setup("two heads", 2),
    Setup("background and speed", has_speed=True, has_background=True),
    Setup("length range", has_length_range=True),
)


class Trial:
    """`fault` is a key of FAULTS, or None."""

    def __init__(self, seed: int, fault: str | None) -> None:
        self.seed, self.fault = seed, fault
        self.random = random = np.random.default_rng([seed, fault is None])
        setups = [each for each in SETUPS if each.has_presence or not (fault or "").startswith("PLC")]
        self.setup = setup = setups[random.integers(len(setups))]
        self._length_mm = random.uniform(1000, 3000)
        self.heads = [self._create_head(index) for index in range(setup.head_count)]
        # A fault at an end is found with a fast PLC. A sound billet must be good with a slow one too.
        cycle_s = log_uniform(random, 0.004, 0.01 if fault else 0.1)
        self.timing = PlcTiming(random.uniform(0, MAX_LAG_S), cycle_s)
        min_gap_mm = max(20, 1.2 * cycle_s * FULL_SPEED_MM_S)  # a shorter gap may not reach the register
        self.billets: list[TrueBillet] = []
        start_mm = _FIRST_START_MM
        for _ in range(_BILLET_COUNT if fault else _SOUND_BILLET_COUNT):
            self.billets.append(self.draw_billet(start_mm))
            start_mm = self.billets[-1].end_mm + (
                log_uniform(random, min_gap_mm, 1200) if setup.has_presence else random.uniform(550, 1200)
            )
        self.position_mm = random.uniform(self.billets[0].start_mm - 300, self.billets[1].end_mm + 300)
        self.legs = self._draw_legs()

    def draw_billet(self, start_mm: float) -> TrueBillet:
        random, flaws = self.random, [list[TrueFlaw]() for _ in self.heads]
        length_mm = self._length_mm if self.setup.has_length_range else random.uniform(1000, 3000)
        for _ in range(random.integers(1, 3) if self.fault and random.random() < 0.6 else 0):
            flaw_mm = random.uniform(30, length_mm - 60)
            crack = TrueFlaw(
                "crack", "box", flaw_mm, flaw_mm + random.uniform(5, 30), random.uniform(18, 33), 1, 2
            )
            flaws[random.integers(len(flaws))].append(crack)
        drawn = [draw_billet(int(random.integers(1 << 62)), PAPERS_HEAD, length_mm, each) for each in flaws]
        piece_id = f"P{random.integers(1 << 30)}"
        return TrueBillet(start_mm, drawn[0].length_mm, [each.scan() for each in drawn], flaws, piece_id)

    def create_timeline(self) -> Timeline:
        timeline = Timeline(self.heads, self.legs)
        for billet in self.billets:
            timeline.add_billet(billet)
        return timeline

    def draw_rows(self, timeline: Timeline, min_mm: float, max_mm: float, head_index: int = 0) -> slice:
        end_mm = self.position_mm + log_uniform(self.random, min_mm, max_mm)
        return timeline.find_rows(self.position_mm, end_mm, head_index)

    def draw_head_index(self) -> int:
        return int(self.random.integers(len(self.heads)))

    def draw_encoder_heads(self) -> list[int]:
        """The heads share one encoder, or each has its own."""
        return list(range(len(self.heads))) if self.random.random() < 0.5 else [self.draw_head_index()]

    def create_config(self) -> Config:
        length = BilletLength(self._length_mm - _LENGTH_RANGE_MM, self._length_mm + _LENGTH_RANGE_MM)
        return Config(
            self.heads,
            recipes={"default": Recipe(billet_length=length if self.setup.has_length_range else None)},
        )

    def prepare_timeline(self) -> Timeline:
        timeline = FAULTS[self.fault](self) if self.fault else self.create_timeline()
        timeline.plc_presence *= self.setup.has_presence
        timeline.plc_speed_mm_s *= self.setup.has_speed
        return timeline

    def _create_head(self, index: int) -> HeadConfig:
        offset_mm = float(self.random.choice([0, 0, 150]) if not index else self.random.choice([300, 700]))
        geometry = dataclasses.replace(PAPERS_HEAD, name=f"head{index + 1}", offset_mm=offset_mm)
        head = serial_config(geometry, Path(geometry.name), RATE_HZ)
        return replace(head, min_height_mm=_CONVEYOR_HEIGHT_MM) if self.setup.has_background else head

    def _draw_legs(self) -> list[Leg]:
        """Half of the trials run at full speed. The others change speed every three billets, or stop."""
        random, end_mm = self.random, self.billets[-1].end_mm
        if random.random() < 0.5:
            return [Leg(FULL_SPEED_MM_S, end_mm + _RUN_OUT_MM)]
        legs = []
        for change_mm in np.sort(random.uniform(_FIRST_START_MM, end_mm, len(self.billets) // 3)).tolist():
            legs.append(Leg(random.uniform(0.4, 1) * FULL_SPEED_MM_S, change_mm))
            legs += [Leg(0, duration_s=random.uniform(0.1, 1))] if random.random() < 0.5 else []
        return [*legs, Leg(random.uniform(0.4, 1) * FULL_SPEED_MM_S, end_mm + _RUN_OUT_MM)]


def run_trial(seed: int, fault: str | None) -> Audit:
    trial = Trial(seed, fault)
    timeline = trial.prepare_timeline()
    audit = audit_outcome(timeline, run_timeline(timeline, trial.create_config(), trial.timing, seed))
    label = f"seed {seed}, {fault or 'no fault'}, {trial.setup.name}"
    return dataclasses.replace(audit, breaches=[f"{label}: {breach}" for breach in audit.breaches])


def _scale_encoder(trial: Trial, gain: float, min_mm: float, max_mm: float) -> Timeline:
    timeline, heads = trial.create_timeline(), trial.draw_encoder_heads()
    timeline.scale_encoder(heads, trial.draw_rows(timeline, min_mm, max_mm, heads[0]), gain)
    return timeline


def _slip_encoder(trial: Trial) -> Timeline:
    """Without the PLC's speed only a slip to 60% or less is found, by its abruptness."""
    return _scale_encoder(trial, trial.random.uniform(0.1, 0.9 if trial.setup.has_speed else 0.6), 200, 4000)


def _step_encoder(trial: Trial) -> Timeline:
    timeline, step_mm = (
        trial.create_timeline(),
        trial.random.choice([-1, -1, 1]) * log_uniform(trial.random, 5, 500),
    )
    timeline.step_encoder(trial.draw_encoder_heads(), timeline.find_row(trial.position_mm), step_mm)
    return timeline


def _darken_laser(trial: Trial, min_mm: float, max_mm: float, is_at_end: bool = False) -> Timeline:
    timeline, index = trial.create_timeline(), trial.draw_head_index()
    length_mm = log_uniform(trial.random, min_mm, max_mm)
    start_mm = trial.position_mm
    if is_at_end:
        billet = trial.billets[trial.random.integers(2)]
        start_mm = trial.random.choice([billet.start_mm - 10, billet.end_mm + 10 - length_mm])
    timeline.signals[index].is_dark[timeline.find_rows(start_mm, start_mm + length_mm, index)] = True
    return timeline


def _unplug_head(trial: Trial, restarts: bool) -> Timeline:
    timeline, index = trial.create_timeline(), trial.draw_head_index()
    rows = trial.draw_rows(timeline, 400 if restarts else 20, 3000, index)
    timeline.signals[index].is_unplugged[rows] = True
    timeline.signals[index].restart_rows += [rows.stop] * restarts
    return timeline


def _reverse_line(trial: Trial, turn_mm: float, back_to_mm: float) -> tuple[int, int]:
    """Sets the trial's legs. Returns the rows between which the line stands after the reversal."""
    speed_mm_s, end_mm = trial.random.uniform(300, 900), trial.billets[-1].end_mm + _RUN_OUT_MM
    backwards = [Leg(speed_mm_s, turn_mm), Leg(0, duration_s=0.1), Leg(-speed_mm_s, back_to_mm), Leg(0)]
    trial.legs = [Leg(FULL_SPEED_MM_S, turn_mm - 600), *backwards]
    first_row = Timeline(trial.heads, trial.legs).row_count
    trial.legs += [Leg(0, duration_s=1.0), Leg(FULL_SPEED_MM_S, end_mm)]
    return first_row + RATE_HZ // 4, first_row + RATE_HZ // 2


def _inject_reversal(trial: Trial) -> Timeline:
    _reverse_line(trial, trial.position_mm, trial.position_mm - log_uniform(trial.random, 20, 1000))
    return trial.create_timeline()


def _replace_billet(trial: Trial) -> Timeline:
    """The first billet enters and backs out. Another is put in its place."""
    first, random = trial.billets[0], trial.random
    removed_row, added_row = _reverse_line(
        trial, first.start_mm + random.uniform(50, 800), first.start_mm - random.uniform(100, 400)
    )
    other = dataclasses.replace(
        first, start_mm=first.start_mm - random.uniform(0, 90), rows=range(added_row, 1 << 62)
    )
    backed_out = dataclasses.replace(trial.draw_billet(first.start_mm), rows=range(removed_row))
    trial.billets[:1] = [backed_out, other]
    return trial.create_timeline()


def _lay_down_billet(trial: Trial) -> Timeline:
    """The empty rollers go back, and the first billet is laid on rollers that have passed the heads."""
    first, random = trial.billets[0], trial.random
    _, added_row = _reverse_line(
        trial, first.start_mm + random.uniform(20, 600), first.start_mm - random.uniform(-100, 200)
    )
    trial.billets[0] = dataclasses.replace(first, rows=range(added_row, 1 << 62))
    return trial.create_timeline()


def _with_dead_laser(trial: Trial, change_signal: Callable[[Timeline], None]) -> Timeline:
    """A fault of the PLC's signals harms only together with one that they should have revealed."""
    timeline = (
        _darken_laser(trial, 100, 5000, is_at_end=True)
        if trial.random.random() < 0.7
        else trial.create_timeline()
    )
    change_signal(timeline)
    return timeline


def _disconnect_plc(trial: Trial) -> Timeline:
    return _with_dead_laser(
        trial, lambda each: each.is_plc_connected[trial.draw_rows(each, 700, 6000)].fill(False)
    )


def _force_presence(trial: Trial, is_present: bool | None, min_mm: float) -> Timeline:
    code = PRESENCE_CODES[is_present]
    return _with_dead_laser(
        trial, lambda each: each.plc_presence[trial.draw_rows(each, min_mm, 6000)].fill(code)
    )


def _write_presence_as_boolean(trial: Trial) -> Timeline:
    def subtract_one(timeline: Timeline) -> None:
        timeline.plc_presence -= 1

    return _with_dead_laser(trial, subtract_one)


def _freeze_speed(trial: Trial) -> Timeline:
    timeline, speed_mm_s = (
        trial.create_timeline(),
        trial.random.choice([0, 1, int(trial.random.integers(2, 3000))]),
    )
    timeline.plc_speed_mm_s[trial.draw_rows(timeline, 50, 4000)] = speed_mm_s
    return timeline


FAULTS: dict[str, Callable[[Trial], Timeline]] = {
    "encoder stalls": lambda trial: _scale_encoder(trial, 0, 30, 4000),
    "encoder slips": _slip_encoder,
    "encoder steps": _step_encoder,
    "encoder counts backwards": lambda trial: _scale_encoder(trial, -1, 10, 1000),
    "laser is dark": lambda trial: _darken_laser(trial, 5, 10_000),
    "laser is dark at an end": lambda trial: _darken_laser(trial, 100, 1500, is_at_end=True),
    "head is unplugged": lambda trial: _unplug_head(trial, restarts=False),
    "head restarts": lambda trial: _unplug_head(trial, restarts=True),
    "line reverses": _inject_reversal,
    "billet is replaced": _replace_billet,
    "billet is laid down": _lay_down_billet,
    "PLC link is out": _disconnect_plc,
    "PLC says no billet": lambda trial: _force_presence(trial, False, 5),
    "PLC says billet": lambda trial: _force_presence(trial, True, 5),
    "PLC says unknown": lambda trial: _force_presence(trial, None, 20),
    "PLC writes 0 and 1": _write_presence_as_boolean,
    "PLC speed is wrong": _freeze_speed,
}
