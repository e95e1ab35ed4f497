"""Gives `billetscan status` every active fault, because the registers hold only the gravest.

The Unix socket is in the abstract namespace, so it needs neither the disk nor the panel.
"""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing

import msgspec

from billetscan.config.plc import PlcConfig
from billetscan.plc.link import Link
from billetscan.plc.states import Fault

_TIMEOUT_S = 2.0
_MAX_BYTES = 1 << 16

log = logging.getLogger(__name__)


@asynccontextmanager
async def serve_faults(link: Link) -> AsyncIterator[None]:
    """Sends each client the current faults and closes its connection. Reads nothing."""

    def send_faults(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            writer.write(msgspec.msgpack.encode(link.get_faults(time.monotonic())))

    async with AsyncExitStack() as stack:
        try:
            await stack.enter_async_context(
                await asyncio.start_unix_server(send_faults, _get_address(link.config.plc))
            )
        except OSError as error:
            log.error("cannot open the fault socket, so status shows only the gravest reason: %s", error)
        yield


def request_faults(config: PlcConfig) -> list[Fault]:
    """Returns an empty list if no link on this machine answers."""
    try:
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(_TIMEOUT_S)
            client.connect(_get_address(config))
            with client.makefile("rb") as stream:
                return msgspec.msgpack.decode(stream.read(_MAX_BYTES), type=list[Fault])
    except (OSError, msgspec.DecodeError):
        return []


def _get_address(config: PlcConfig) -> str:
    return f"\0billetscan faults {config.address}:{config.port}"
