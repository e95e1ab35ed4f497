"""A link with its real queue file and journal, fed by a real outbox, all in this process."""

import asyncio
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from billetscan.config.plc import PlcConfig
from billetscan.config.schema import Config
from billetscan.inspection.settings import Recipe
from billetscan.journal.entries import Event
from billetscan.journal.reader import reading
from billetscan.journal.writer import Writer
from billetscan.plc.fault_socket import serve_faults
from billetscan.plc.link import Link
from billetscan.plc.messages import Condition
from billetscan.plc.queue_file import QueueFile
from billetscan.plc.registers import ReadBlock, WriteBlock
from billetscan.plc.rtu import serve_rtu
from billetscan.plc.states import Reason
from billetscan.plc.tcp import serving_tcp
from billetscan.results import Alarm, BilletResult, BilletStarted, Flaw, Kind, Verdict
from billetscan.runtime.outbox import Outbox
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.rig import free_port
from billetscan_tools.simulator.serial_head import serial_config
from tests.support import PATIENCE_S, eventually

INSPECTING = Condition(0, Reason.NONE, inspecting=True)


def alarm(start_mm, billet=1, length_mm=3, head="top", kind=Kind.CRACK, depth_mm=1.0):
    return Alarm(billet, 1, head, kind, start_mm, start_mm + length_mm, depth_mm)


def flaw(number, head="top"):
    return Flaw(number, head, Kind.CRACK, 10.0 * number, 10.0 * number + 3, 25.0, 0.5, 1.0, True)


def billet(number, flaws=0, piece_id=""):
    found = tuple(map(flaw, range(1, flaws + 1)))
    result = BilletResult(number, Verdict.DEFECTIVE if flaws else Verdict.GOOD, 9999.6, 0.9999, found, ())
    return [BilletStarted(number, 0, piece_id), *(alarm(each.start_mm, number) for each in found), result]


class Bench:
    def __init__(self, folder, **changes):
        head = serial_config(PAPERS_HEAD, Path(folder, "port"))
        self.config = Config(
            heads=[replace(head, name=name, port=name) for name in ("top", "side")],
            recipes={"default": Recipe(), "rebar": Recipe()},
            state_dir=str(folder),
            **{"plc": PlcConfig(port=free_port())} | changes,
        )
        self.outbox = Outbox()
        self.open()

    def open(self):
        self.file, self.journal = QueueFile(Path(self.config.state_dir, "queue")), Writer(self.config)
        self.link = Link(self.config, self.file, self.journal)

    def close(self):
        self.journal.close()
        self.file.close()

    def restart_link(self):
        self.close()
        self.open()

    def exchange(self, condition=INSPECTING):
        report = self.outbox.report(condition)
        self.outbox.confirm(self.link.receive(report))
        return report

    def deliver(self, *events, condition=INSPECTING):
        self.outbox.post(events)
        while self.exchange(condition).notices:
            pass

    def file_evidence(self):
        eventually(
            lambda: self.exchange(replace(INSPECTING, monotonic_s=time.monotonic())) and self.outbox.empty
        )

    def wait_for_journal(self):
        self.journal.file(Event(0, "test", "flush"))
        eventually(lambda: not self.journal.is_behind)

    def get_event_texts(self, kind):
        """Oldest first."""
        self.wait_for_journal()
        with reading(self.config.state_dir) as journal:
            return [event.text for event in reversed(journal.events(1000)) if event.kind == kind]

    def read(self, monotonic_s=0):
        return ReadBlock.from_registers(self.link.read_block(monotonic_s).to_registers())

    def write(self, monotonic_s=0, **fields):
        self.link.write(0, WriteBlock(**fields).to_registers(), monotonic_s)

    def take_all(self):
        alarms, verdicts = [], []
        while (block := self.link.read_block(0)).alarms or block.verdicts:
            alarms += block.alarms
            verdicts += block.verdicts
            last = [slots[-1].sequence if slots else 0 for slots in (block.alarms, block.verdicts)]
            self.link.write(0, last, 0)
        return alarms, verdicts

    @contextmanager
    def serving(self):
        """On a thread of its own. Yields a function that runs a call on that thread."""
        started, stopping = threading.Event(), asyncio.Event()

        async def serve():
            async with serving_tcp(self.link), serve_faults(self.link):
                rtu = self.config.plc.rtu and asyncio.create_task(serve_rtu(self.link, self.config.plc.rtu))
                started.set()
                await stopping.wait()
            assert not (rtu and rtu.done())

        with asyncio.Runner() as runner:
            loop = runner.get_loop()
            thread = threading.Thread(target=runner.run, args=(serve(),))
            thread.start()
            try:
                assert started.wait(PATIENCE_S)
                yield loop.call_soon_threadsafe
            finally:
                loop.call_soon_threadsafe(stopping.set)
                thread.join()


def load(bench):
    """Eight alarms and a verdict, from an inspector that stays fresh."""
    alarms = [alarm(100 * n, 70_000, 9, "side", Kind.PIT, 1.5) for n in range(1, 9)]
    result = BilletResult(70_000, Verdict.DEFECTIVE, 10_000, 0.98, tuple(map(flaw, range(8))), ())
    fresh = replace(INSPECTING, monotonic_s=time.monotonic() + 3600)
    bench.deliver(BilletStarted(70_000, 0), *alarms, result, condition=fresh)
    return bench
