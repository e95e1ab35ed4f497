"""Starts the PLC link, the inspector and the panel, replaces whichever dies or hangs, and stops them."""

import logging
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from billetscan.config.schema import Config
from billetscan.runtime.child import Orders
from billetscan.runtime.systemd import Watchdog, notify
from billetscan.runtime.ward import Ward

LOOK_INTERVAL_S = 0.05

log = logging.getLogger(__name__)


@contextmanager
def supervised(config: Config, log_level: str) -> Iterator[Callable[[], None]]:
    """Run the box for the length of the block. Call what it yields often: that replaces failed processes."""
    watchdog = Watchdog()
    with ExitStack() as stack:
        # Both processes hold both ends, so a channel stays whole whichever of them dies.
        ends, desk = (
            [stack.enter_context(end).fileno() for end in socket.socketpair(type=socket.SOCK_DGRAM)]
            for _ in range(2)
        )
        stack.callback(os.close, tap := os.memfd_create("billetscan tap"))
        # The link starts first and stops last, to take the inspector's last words.
        orders = Orders("link", config, log_level, ends[0], desk_descriptor=desk[0])
        link = stack.enter_context(closing(Ward(orders, ends + desk)))

        def look_after_link() -> None:
            watchdog.feed()
            link.listen()
            link.look_after(link.silence_s)

        _until_ready(link, look_after_link)
        orders = Orders("inspector", config, log_level, ends[1], tap_descriptor=tap)
        inspector = stack.enter_context(closing(Ward(orders, [*ends, tap])))

        def look_after_line() -> None:
            look_after_link()
            inspector.listen()
            # Only the link hears the inspector, so a silent link says nothing against it.
            inspector.look_after(link.inspector_silence_s)

        _until_ready(inspector, look_after_line)
        orders = Orders("panel", config, log_level, desk[1], tap_descriptor=tap)
        panel = stack.enter_context(closing(Ward(orders, [*desk, tap], is_vital=False)))

        def revive() -> None:
            look_after_line()
            panel.listen()
            panel.look_after(panel.silence_s)

        log.info("serving Modbus TCP on %s:%d", config.plc.address, config.plc.port)
        notify("READY=1", f"STATUS=Serving Modbus TCP on {config.plc.address}:{config.plc.port}")
        yield revive


def _until_ready(ward: Ward, revive: Callable[[], None]) -> None:
    while not ward.has_been_ready:
        time.sleep(LOOK_INTERVAL_S)
        revive()
