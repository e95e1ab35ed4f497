"""Runs a timeline through the real odometers, line and PLC link, in one thread and in simulated time."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from billetscan.arrays import Doubles
from billetscan.config.schema import Config
from billetscan.heads.clock import ArrivalClock
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import Delivery, HeadError, HeadFailure
from billetscan.heads.odometer import Odometer
from billetscan.heads.recording import deliver
from billetscan.heads.serial_head import ARRIVAL_DOUBT_S
from billetscan.heads.travel import WRAP, Stamps
from billetscan.journal.writer import Writer
from billetscan.plc.link import Link
from billetscan.plc.messages import Report
from billetscan.plc.queue_file import QueueFile
from billetscan.plc.registers import AlarmSlot, Flag, Status, VerdictSlot, WriteBlock
from billetscan.results import Event, Excerpt
from billetscan.runtime.dispatch import Dispatch
from billetscan.runtime.outbox import Outbox
from billetscan.runtime.watch import Watch
from billetscan_tools.faults.timeline import RATE_HZ, Timeline

_BATCH_ROWS = 21  # 8 ms, as from a serial head
_REPORT_ROWS = 52  # 20 ms
_MAX_ARRIVAL_DELAY_S = 0.003
_TEMPORAL_NOISE_MM = 0.01  # so that no two profiles of a standing line are equal
_ORDER_LEAD_S = 0.1


@dataclass(frozen=True)
class PlcTiming:
    lag_s: float = 0.0  # from sampling a signal to writing it
    cycle_s: float = 0.01


@dataclass(frozen=True)
class Anchor:
    """The true travel at a billet's origin, by the PLC's own encoder and `position_mm`."""

    origin_mm: float
    row: int
    is_uncertain: bool


@dataclass
class Outcome:
    """What the PLC has read, and the inspector's events."""

    anchors: dict[int, Anchor] = field(default_factory=dict)
    alarms: dict[int, AlarmSlot] = field(default_factory=dict)
    verdicts: dict[int, VerdictSlot] = field(default_factory=dict)
    statuses: list[tuple[int, Status]] = field(default_factory=list)  # with the row of each read
    events: list[Event | Excerpt] = field(default_factory=list)
    positions_mm: dict[str, Doubles] = field(default_factory=dict)  # by head: the box's for each row, or NaN


class _VirtualHead:
    """Times its profiles by their arrival, as the serial driver does."""

    def __init__(self, timeline: Timeline, index: int, conveyor: Conveyor, seed: int) -> None:
        self._timeline, self._index, self._config = timeline, index, timeline.heads[index]
        self._signals, self._started_s = timeline.signals[index], conveyor.started_monotonic_s
        self._odometer, self._clock = Odometer(self._config, conveyor, ARRIVAL_DOUBT_S), ArrivalClock()
        self._random = np.random.default_rng([seed, index])
        self._noise_mm = _TEMPORAL_NOISE_MM * self._random.standard_normal(
            (1024, self._config.points), np.float32
        )
        self._zero_mm, self._received_row = 0.0, 0

    def read_delivery(self, rows: slice) -> Delivery | None:
        config, signals = self._config, self._signals
        if any(rows.start <= row < rows.stop for row in signals.restart_rows):
            self._odometer.restart()
            self._clock, self._zero_mm = ArrivalClock(), signals.encoder_mm[rows.start]
        if signals.is_unplugged[rows].any():
            has_timed_out = rows.stop - self._received_row > config.timeout_s * RATE_HZ
            return HeadFailure(config.name, "sends no profiles") if has_timed_out else None
        self._received_row, counter = rows.stop, np.arange(rows.start, rows.stop)
        head_s = counter / RATE_HZ
        arrival_s = self._started_s + head_s[-1] + self._random.uniform(0, _MAX_ARRIVAL_DELAY_S)
        self._clock.compare(head_s[-1], arrival_s, has_backlog=False)
        counts = np.rint((signals.encoder_mm[rows] - self._zero_mm) / config.encoder_step_mm).astype(np.int64)
        stamps = Stamps(counter, counts % WRAP, head_s, self._clock.behind_s, self._clock.error_s)
        height_mm = self._timeline.render_profiles(self._index, rows)
        height_mm += self._noise_mm[self._random.integers(len(self._noise_mm), size=len(counter))]
        try:
            return self._odometer.place(stamps, height_mm, None)
        except HeadError as error:
            return error.to_failure(config.name)


class _VirtualPlc:
    def __init__(self, timeline: Timeline, timing: PlcTiming, link: Link, outcome: Outcome) -> None:
        self._timeline, self._link, self._outcome = timeline, link, outcome
        self._lag_rows, self._cycle_count = round(timing.lag_s * RATE_HZ), 0
        # A billet is named shortly before it arrives, but not before the one ahead has left its place.
        lead_rows = round((_ORDER_LEAD_S + timing.cycle_s) * RATE_HZ)
        arrivals = [int(timeline.find_billet_rows(billet, 0.0).argmax()) for billet in timeline.billets]
        self._orders = [
            (row - lead_rows, billet) for row, billet in zip(arrivals, timeline.billets, strict=True)
        ]

    def run_cycle(self, row: int, now_s: float) -> None:
        timeline, outcome = self._timeline, self._outcome
        if not timeline.is_plc_connected[row]:
            return
        block = self._link.read_block(now_s)
        status = block.status
        outcome.statuses.append((row, status))
        if status.billet and status.billet not in outcome.anchors:
            is_uncertain = bool(status.flags & Flag.POSITION_UNCERTAIN)
            outcome.anchors[status.billet] = Anchor(
                timeline.travel_mm[row] - status.position_mm, row, is_uncertain
            )
        outcome.alarms |= {alarm.sequence: alarm for alarm in block.alarms}
        outcome.verdicts |= {verdict.billet: verdict for verdict in block.verdicts}
        self._cycle_count, sampled_row = self._cycle_count + 1, max(0, row - self._lag_rows)
        billet = next((billet for order_row, billet in reversed(self._orders) if order_row <= row), None)
        written = WriteBlock(
            alarm_sequence=block.alarms[-1].sequence if block.alarms else 0,
            verdict_sequence=block.verdicts[-1].sequence if block.verdicts else 0,
            plc_heartbeat=self._cycle_count % 2**16,
            billet_present=timeline.plc_presence.item(sampled_row),
            recipe=billet.recipe if billet else 0,
            line_speed_mm_s=timeline.plc_speed_mm_s.item(sampled_row),
            piece_id=billet.piece_id.encode() if billet else b"",
        )
        self._link.write(0, written.to_registers(), now_s)


def run_timeline(timeline: Timeline, config: Config, timing: PlcTiming, seed: int = 0) -> Outcome:
    """`config.heads` are those of the timeline. Its `state_dir` is replaced by a temporary one."""
    with tempfile.TemporaryDirectory(prefix="billetscan-") as directory:
        config = replace(config, state_dir=directory)
        with closing(QueueFile(Path(directory, "queue"))) as file, closing(Writer(config)) as journal:
            return _simulate_rows(timeline, config, timing, Link(config, file, journal), seed)


def _simulate_rows(timeline: Timeline, config: Config, timing: PlcTiming, link: Link, seed: int) -> Outcome:
    outcome, outbox, watch = Outcome(), Outbox(), Watch(config.heads)
    conveyor, dispatch = Conveyor.from_config(config), Dispatch(config)
    line = dispatch.create_line(first_billet=1)
    heads = [_VirtualHead(timeline, index, conveyor, seed) for index in range(len(config.heads))]
    plc, cycle_rows = _VirtualPlc(timeline, timing, link, outcome), round(timing.cycle_s * RATE_HZ)

    def publish_events(events: Sequence[Event | Excerpt]) -> None:
        outcome.events += events
        outbox.post(events)

    outcome.positions_mm = {head.name: np.full(timeline.row_count, np.nan) for head in config.heads}
    line.listener = publish_events
    for row in range(1, timeline.row_count):
        now_s = conveyor.started_monotonic_s + row / RATE_HZ
        for head in heads if row % _BATCH_ROWS == 0 else ():
            if delivery := head.read_delivery(slice(row - _BATCH_ROWS, row)):
                deliver(delivery, line)
                if isinstance(delivery, HeadFailure):
                    watch.failed(delivery, now_s)
                else:
                    outcome.positions_mm[delivery.head][row - _BATCH_ROWS : row] = delivery.position_mm
                    watch.judged(delivery, now_s, ailments=line.ailments(delivery.head))
        if row % _REPORT_ROWS == 0 or outbox.posted.is_set():
            outbox.posted.clear()
            packed = msgspec.msgpack.encode(outbox.report(watch.get_condition(line, now_s)))
            outbox.confirm(receipt := link.receive(msgspec.msgpack.decode(packed, type=Report)))
            commands = receipt.commands
            conveyor.follow_plc(commands.line_speed_mm_s, now_s, commands.written_monotonic_s)
            dispatch.follow(commands, line, now_s)
        if row % cycle_rows == 0:
            plc.run_cycle(row, now_s)
    return outcome
