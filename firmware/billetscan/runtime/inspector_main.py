"""The inspector's process: a thread per head feeds the line, and the main thread talks to the PLC link."""

import faulthandler
import logging
import os
import time

from msgspec.structs import replace

from billetscan.heads.conveyor import Conveyor
from billetscan.heads.sources import open_sources
from billetscan.inspection.fitness import too_coarse
from billetscan.plc.messages import Condition, Receipt, received, send
from billetscan.plc.states import Reason
from billetscan.runtime.child import Child
from billetscan.runtime.dispatch import Dispatch
from billetscan.runtime.intake import Intake
from billetscan.runtime.outbox import Outbox
from billetscan.runtime.tap import open_taps
from billetscan.runtime.taught import TaughtModels
from billetscan.runtime.watch import Watch

_REPORT_INTERVAL_S = 0.02
_FAREWELL_S = 2.0  # how long a stopping inspector waits for the link's last receipt

log = logging.getLogger(__name__)


def main(child: Child) -> None:
    config = child.config
    dispatch = Dispatch(config)
    warnings = (
        too_coarse(head.geometry, recipe) for head in config.heads for recipe in config.recipes.values()
    )
    for warning in dict.fromkeys(filter(None, warnings)):
        log.warning("%s", warning)
    outbox, watch, conveyor = Outbox(), Watch(config.heads), Conveyor.from_config(config)
    taught = TaughtModels(config, dispatch)
    sources = open_sources(config.heads, conveyor)

    def exchange(condition: Condition) -> None:
        condition = replace(condition, recipe=dispatch.standard.name, models=taught.loaded)
        send(child.channel, outbox.report(condition))
        outbox.posted.wait(_REPORT_INTERVAL_S)
        outbox.posted.clear()
        for receipt in received(child.channel, Receipt):
            outbox.confirm(receipt)
        commands = outbox.commands
        conveyor.follow_plc(commands.line_speed_mm_s, time.monotonic(), commands.written_monotonic_s)

    while outbox.next_billet is None:
        if child.stopping.is_set():
            return
        exchange(Condition(time.monotonic(), Reason.STARTING))
    taught.load(outbox.commands.models)
    line = dispatch.create_line(outbox.next_billet)
    intake = Intake(config, line, watch, outbox.post, taps=open_taps(child.tap_descriptor, config.heads))
    dispatch.follow(outbox.commands, line, time.monotonic())
    child.ready()

    # A bug in one thread ends the process, and the supervisor starts a sound one.
    with intake.running(sources, child.stopping):
        while not child.stopping.is_set():
            exchange(watch.get_condition(line, time.monotonic()))
            taught.follow(outbox.commands.models)
            dispatch.follow(outbox.commands, line, time.monotonic())
            if intake.is_spinning:
                log.error("a head's thread is caught in a loop; the threads stand here:")
                faulthandler.dump_traceback()
                os._exit(1)  # nothing else ends such a thread

    deadline_s = time.monotonic() + _FAREWELL_S
    while True:
        exchange(Condition(time.monotonic(), Reason.STOPPED))
        if outbox.empty or time.monotonic() > deadline_s:
            return


if __name__ == "__main__":
    Child().run(main)
