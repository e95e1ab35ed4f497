"""A supervised process's side of the bargain.

Its standard input is a socket, the lifeline. The orders arrive on it, the child answers that it is ready or
why it cannot start, and it stops when the lifeline closes: also when the supervisor is killed.
"""

import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import msgspec

from billetscan.config.schema import Config
from billetscan.errors import InputError

MAX_MESSAGE_BYTES = 1 << 18
STOP_TIMEOUT_S = 5


class Orders(msgspec.Struct, frozen=True):
    name: str
    config: Config  # as checked at the start, so that editing the file cannot break a restart
    log_level: str
    channel_descriptor: int  # to the link; in the link, to the inspector
    desk_descriptor: int = -1  # in the link, to the panel
    tap_descriptor: int = -1  # in the inspector and the panel


class Ready(msgspec.Struct, frozen=True, tag=True):
    pass


class Refusal(msgspec.Struct, frozen=True, tag=True):
    text: str


class Pulse(msgspec.Struct, frozen=True, tag=True):
    """A sign of life. The link's also speaks for the inspector."""

    monotonic_s: float
    inspector_heard_monotonic_s: float = 0.0


Answer = Ready | Refusal | Pulse


class Child:
    def __init__(self) -> None:
        self._lifeline = socket.socket(fileno=sys.stdin.fileno())
        orders = msgspec.msgpack.decode(self._lifeline.recv(MAX_MESSAGE_BYTES), type=Orders)
        start_logging(orders.name, orders.log_level)
        self.config = orders.config
        self.channel = socket.socket(fileno=orders.channel_descriptor)
        self.desk_descriptor, self.tap_descriptor = orders.desk_descriptor, orders.tap_descriptor
        self.stopping = threading.Event()

    def run(self, main: Callable[["Child"], None]) -> None:
        # A service manager sends this to every process at once, and the link must stop last.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.Thread(target=self._watch_lifeline, name="lifeline", daemon=True).start()
        try:
            main(self)
        except InputError as error:
            self.tell(Refusal(str(error).encode(errors="replace").decode()))
            sys.exit(2)

    def ready(self) -> None:
        # What the imports made is here to stay. To search it for garbage would hold up an alarm.
        gc.collect()
        gc.freeze()
        self.tell(Ready())

    def tell(self, answer: Answer) -> None:
        """Never waits: the box goes on while its supervisor hangs."""
        with suppress(ConnectionError, BlockingIOError):
            self._lifeline.send(msgspec.msgpack.encode(answer), socket.MSG_DONTWAIT)

    def _watch_lifeline(self) -> None:
        with suppress(ConnectionError):
            self._lifeline.recv(1)
        signal.alarm(STOP_TIMEOUT_S)  # fatal, as there may be no supervisor left to end a hang
        self.stopping.set()


def start_logging(process: str, level: str) -> None:
    logging.basicConfig(format=f"%(asctime)s {process}: %(message)s", level=level)
    # Its client logs every failed request, which callers report in their own words.
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
