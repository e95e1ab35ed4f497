"""The PLC link's process. It loads no numba, and nothing in it holds the GIL for long."""

import asyncio
import socket
import threading
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

from billetscan.journal.entries import Event
from billetscan.journal.writer import Writer
from billetscan.plc.chronicle import Chronicle
from billetscan.plc.desk import Desk
from billetscan.plc.fault_socket import serve_faults
from billetscan.plc.link import SILENCE_S, Link
from billetscan.plc.messages import Report, received, send
from billetscan.plc.queue_file import QueueFile
from billetscan.plc.requests import Request
from billetscan.plc.rtu import serve_rtu
from billetscan.plc.states import Reason
from billetscan.plc.tcp import serving_tcp
from billetscan.runtime.child import Child, Pulse

_TICK_S = 0.05
_VERIFY_INTERVAL_S = 0.1
_REQUESTS_PER_TICK = 2  # whatever the panel does, it gets no more of the link's time


def main(child: Child) -> None:
    file = QueueFile(Path(child.config.state_dir, "queue"))
    with closing(Writer(child.config)) as journal:
        link = Link(child.config, file, journal)
        # In a thread, so that a slow disk delays no alarm.
        threading.Thread(target=_keep_synced, args=(file,), name="sync", daemon=True).start()
        asyncio.run(_serve(child, link, journal))
        file.sync()


async def _serve(child: Child, link: Link, journal: Writer) -> None:
    chronicle, loop = Chronicle(link), asyncio.get_running_loop()
    desk, panel = Desk(link, journal), socket.socket(fileno=child.desk_descriptor)
    heard_monotonic_s = time.monotonic()
    reports_waiting = asyncio.Event()

    async def take_reports() -> None:
        nonlocal heard_monotonic_s
        loop.add_reader(child.channel, reports_waiting.set)
        while await reports_waiting.wait():
            reports_waiting.clear()
            for report in received(child.channel, Report):
                send(child.channel, link.receive(report))
                heard_monotonic_s = time.monotonic()
                await asyncio.sleep(0)  # the PLC is answered during a flood of alarms too

    def inspector_is_done() -> bool:
        # When the supervisor is killed, both are told to stop at once, and its last words are yet to come.
        quiet_s = 2 * _TICK_S if link.condition.reason == Reason.STOPPED else SILENCE_S
        return time.monotonic() - heard_monotonic_s > quiet_s

    # A bug in one task ends the process, and the supervisor starts a sound one.
    async with serving_tcp(link), serve_faults(link), asyncio.TaskGroup() as group:
        tasks = [group.create_task(take_reports())]
        if rtu := child.config.plc.rtu:
            tasks.append(group.create_task(serve_rtu(link, rtu)))
        journal.file(Event(time.time(), "link", "started"))
        child.ready()
        while not (child.stopping.is_set() and inspector_is_done()):
            await asyncio.sleep(_TICK_S)
            link.check_storage()
            child.tell(Pulse(time.monotonic(), heard_monotonic_s))
            for event in chronicle.news(time.monotonic(), time.time()):
                journal.file(event)
            for request in islice(received(panel, Request), _REQUESTS_PER_TICK):
                send(panel, desk.answer(request, time.monotonic()))
        for task in tasks:
            task.cancel()
    journal.file(Event(time.time(), "link", "stopped"))


def _keep_synced(file: QueueFile) -> None:
    while True:
        if file.unsynced.wait(_VERIFY_INTERVAL_S):
            file.sync()
        file.verify()
        time.sleep(_TICK_S)  # spares the flash


if __name__ == "__main__":
    Child().run(main)
