"""Compiles billetscan.st with matiec, and runs it between a simulated conveyor and the real PLC link."""

import ctypes
import subprocess
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from billetscan.plc.messages import Condition
from billetscan.plc.states import Reason
from billetscan.results import BilletResult, BilletStarted, Verdict
from billetscan.runtime.outbox import Outbox
from tests.plc.bench import alarm

GUN_DISTANCE_MM = 2500
SPEED_MM_S = 1850

_SCALAR_SIGNALS = (
    *("time_ms", "travel_mm", "steel_at_reference", "steel_at_gun", "gun_lead_mm"),
    *(
        "inspecting",
        "billet",
        "new_verdict",
        "verdict_billet",
        "verdict_good",
        "mark_missed",
        "missed_billet",
    ),
)


class Signals(ctypes.Structure):
    """The block's inputs and outputs, as declared in function_block.c."""

    _fields_ = (
        ("rx", ctypes.c_uint16 * 124),
        ("tx", ctypes.c_uint16 * 24),
        *((name, ctypes.c_int32) for name in _SCALAR_SIGNALS),
        ("guns", ctypes.c_int32 * 4),
    )


def compile_block(iec2c_path, source_path, output_directory):
    """`iec2c_path` is in the build directory of matiec, beside `lib`."""
    library_directory = Path(iec2c_path).resolve().with_name("lib")
    subprocess.run([iec2c_path, "-I", library_directory, "-T", output_directory, source_path], check=True)
    # CODESYS computes at the width of the machine. The cast makes expressions with TravelMm do so too.
    code_path, read_travel = output_directory / "POUS.c", "__GET_VAR(data__->TRAVELMM,)"
    code = code_path.read_text()
    assert read_travel in code
    code_path.write_text(code.replace(read_travel, f"(int64_t){read_travel}"))
    shared_object_path = output_directory / "block.so"
    includes = "-I", library_directory / "C", "-I", output_directory
    options = "-shared", "-fPIC", "-fwrapv", "-w", "-o", shared_object_path
    subprocess.run(["gcc", *options, *includes, Path(__file__).with_suffix(".c"), "-lm"], check=True)
    return ctypes.CDLL(str(shared_object_path))


@dataclass(frozen=True)
class LinkTiming:
    poll_ms: int  # between two reads
    delay_ms: int  # from a read in the box until its registers are in Rx


TCP = LinkTiming(poll_ms=10, delay_ms=5)
RTU_9600 = LinkTiming(poll_ms=390, delay_ms=290)
BUFFERING_GATEWAY = LinkTiming(poll_ms=20, delay_ms=250)


class SimulatedLine:
    """Steel is addressed by the conveyor travel at which it passes the reference point."""

    def __init__(self, library, bench, timing=TCP, scan_ms=5):
        self.bench, self.signals = bench, Signals()
        self.travel_mm = 0.0
        self.encoder_offset_mm = 0
        self.steel_mm = []  # (leading edge, tail)
        self.reference_dropouts_mm, self.gun_dropouts_mm = [], []  # each lasts one scan
        self.gun_distance_mm = GUN_DISTANCE_MM  # the true one
        self.valve_delay_ms = 0
        self.is_inspector_alive = self.is_link_up = True
        self.painted_mm = set()  # by the gun of head 1
        self.missed_billets, self.good_billets, self.judged_billets = set(), set(), set()
        self.trace = []  # of each scan: travel_mm, Billet, VerdictGood
        self._library, self._timing, self._scan_ms = library, timing, scan_ms
        self._events = []  # (travel_mm, event)
        self._started = None
        self._responses, self._valve_states = deque(), deque()
        self._next_read_ms = 0
        library.reset_block()

    def add_billet(self, number, start_mm, length_mm, flaws_mm=(), dark_mm=0, number_delay_mm=20):
        """Adds steel and its inspection events. `flaws_mm` holds (start, length) from the leading edge."""
        self.steel_mm.append((start_mm, start_mm + length_mm))
        origin_mm = start_mm + dark_mm
        self.schedule_event(origin_mm + number_delay_mm, BilletStarted(number, origin_mm))
        for flaw_start_mm, flaw_length_mm in flaws_mm:
            found_mm = max(start_mm + flaw_start_mm + 100, origin_mm + number_delay_mm)
            self.schedule_event(found_mm, alarm(flaw_start_mm - dark_mm, number, flaw_length_mm))
        verdict = Verdict.DEFECTIVE if flaws_mm else Verdict.GOOD
        result = BilletResult(number, verdict, length_mm - dark_mm, 1.0, (), ())
        self.schedule_event(start_mm + length_mm + 400, result)

    def schedule_event(self, travel_mm, event):
        self._events = sorted([*self._events, (travel_mm, event)], key=lambda item: item[0])

    def cancel_events(self):
        self._events = []

    def restart_inspector(self):
        self.cancel_events()
        self.bench.outbox, self._started, self.is_inspector_alive = Outbox(), None, True

    def move_to(self, travel_mm, speed_mm_s=SPEED_MM_S):
        step_mm = speed_mm_s * self._scan_ms / 1000
        while abs(travel_mm - self.travel_mm) > step_mm / 2:
            self.run_scan(step_mm if travel_mm > self.travel_mm else -step_mm)

    def run_scan(self, step_mm):
        """The line advances by `step_mm`, and the PLC calls the block once."""
        signals = self.signals
        self._apply_paint(step_mm)
        self.travel_mm += step_mm
        signals.time_ms += self._scan_ms
        self._poll_box()
        signals.travel_mm = round(self.travel_mm) + self.encoder_offset_mm  # ctypes wraps it
        signals.steel_at_reference = self._read_barrier(self.travel_mm, self.reference_dropouts_mm)
        signals.steel_at_gun = self._read_barrier(self.travel_mm - self.gun_distance_mm, self.gun_dropouts_mm)
        signals.gun_lead_mm = round(SPEED_MM_S * self.valve_delay_ms / 1000)
        self._library.run_scan(ctypes.byref(signals))
        self.trace.append((self.travel_mm, signals.billet, bool(signals.verdict_good)))
        if signals.mark_missed:
            self.missed_billets.add(signals.missed_billet)
        if signals.new_verdict:
            self.judged_billets.add(signals.verdict_billet)
            if signals.verdict_good:
                self.good_billets.add(signals.verdict_billet)

    def _apply_paint(self, step_mm):
        self._valve_states.append(self.signals.guns[0])
        if len(self._valve_states) > self.valve_delay_ms // self._scan_ms and self._valve_states.popleft():
            start_mm = self.travel_mm - self.gun_distance_mm + min(step_mm, 0)
            self.painted_mm.update(range(round(start_mm), round(start_mm + abs(step_mm)) + 1))

    def _read_barrier(self, position_mm, dropouts_mm):
        if dropouts_mm and position_mm >= dropouts_mm[0]:
            del dropouts_mm[0]
            return False
        return any(start_mm <= position_mm < end_mm for start_mm, end_mm in self.steel_mm)

    def _poll_box(self):
        now_ms, link = self.signals.time_ms, self.bench.link
        if now_ms >= self._next_read_ms:
            self._next_read_ms = now_ms + self._timing.poll_ms
            if self.is_inspector_alive:
                self._send_report()
            if self.is_link_up:
                link.write(0, self.signals.tx[:], now_ms / 1000)
                registers = link.read_block(now_ms / 1000).to_registers()
                self._responses.append((now_ms + self._timing.delay_ms, registers))
        if self._responses and self._responses[0][0] <= now_ms:
            self.signals.rx[:] = self._responses.popleft()[1]

    def _send_report(self):
        events = []
        while self._events and self._events[0][0] <= self.travel_mm:
            events.append(self._events.pop(0)[1])
            if isinstance(events[-1], BilletStarted):
                self._started = events[-1]
        started = self._started or BilletStarted(0, self.travel_mm)
        position_mm = self.travel_mm - started.head_end_mm
        condition = Condition(self.signals.time_ms / 1000, Reason.NONE, True, started.billet, position_mm)
        self.bench.deliver(*events, condition=condition)
