"""The panel's process. It loads no numba, and yields the CPU to the inspector and the link."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from billetscan.runtime.child import Child, Pulse

_NICENESS = 10
_PULSE_S = 0.1


def main(child: Child) -> None:
    os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.nice(0)))
    # Where the kernel shares the CPU out by session, niceness counts only within one.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))
    asyncio.run(_serve(child))


async def _serve(child: Child) -> None:
    # Only now, so that loading them is done at low priority too.
    from billetscan.panel.panel import Panel
    from billetscan.panel.server import serving
    from billetscan.runtime.tap import open_taps

    panel = Panel(child.config, child.channel, open_taps(child.tap_descriptor, child.config.heads))
    # A bug in the lookout ends the process, and the supervisor starts a sound one.
    async with serving(panel), asyncio.TaskGroup() as group:
        lookout = group.create_task(panel.lookout.run())
        child.ready()
        while not child.stopping.is_set():
            child.tell(Pulse(time.monotonic()))
            await asyncio.sleep(_PULSE_S)
        lookout.cancel()


if __name__ == "__main__":
    Child().run(main)
