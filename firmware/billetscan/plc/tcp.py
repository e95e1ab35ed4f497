"""Serves the registers with pymodbus's TCP server, to the clients on the allow-list."""

import asyncio
import logging
import math
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from ipaddress import IPv4Address, IPv4Network
from typing import cast

from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import ModbusPdu
from pymodbus.simulator import SimData, SimDevice

from billetscan.errors import InputError
from billetscan.imports import hidden
from billetscan.plc.link import Link
from billetscan.plc.modbus import answer

with hidden("aiohttp"):  # pymodbus would load it for a web page of its own: 10 MB, and half the link's start
    from pymodbus.server import ModbusTcpServer
    from pymodbus.server.requesthandler import ServerRequestHandler

MAX_CLIENTS = 32

_REFUSAL_LOG_INTERVAL_S = 10

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving_tcp(link: Link) -> AsyncIterator[None]:
    config, server = link.config.plc, _Server(link)
    try:
        # What its `listen` does, except that the cause of a failure is not swallowed.
        server.is_listener, server.transport = True, await server.call_create()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "not an address of this box"
        raise InputError(f"cannot serve Modbus on {config.address}:{config.port}: {cause}") from error
    with closing(server):
        yield


class _Server(ModbusTcpServer):
    def __init__(self, link: Link) -> None:
        # Id 0 stands for any unit. The device's own registers go unused: the link holds them.
        super().__init__(SimDevice(0, SimData(0)), address=(link.config.plc.address, link.config.plc.port))
        self.link, self.framer = link, _Framer
        self._allowed = [IPv4Network(client, strict=False) for client in link.config.plc.clients]
        self._refused_monotonic_s = -math.inf

    def callback_new_connection(self) -> "_Client":
        return _Client(self, None, None, None)

    def admits(self, transport: asyncio.Transport) -> bool:
        if (peer := transport.get_extra_info("peername")) is None:
            return False  # gone already
        from_this_box = peer[0] == transport.get_extra_info("sockname")[0]
        if not from_this_box and not any(IPv4Address(peer[0]) in network for network in self._allowed):
            if time.monotonic() > self._refused_monotonic_s + _REFUSAL_LOG_INTERVAL_S:
                self._refused_monotonic_s = time.monotonic()
                log.warning("refused %s, which is not among plc.clients", peer[0])
            return False
        if len(clients := cast(dict[str, _Client], self.active_connections)) > MAX_CLIENTS:
            # Abandoned connections must neither lock the PLC out nor displace it: the quietest one goes.
            others = (client for client in clients.values() if client.transport is not transport)
            min(others, key=lambda client: client.heard_monotonic_s).drop()
        return True


class _Client(ServerRequestHandler, asyncio.BufferedProtocol):
    server: _Server
    transport: asyncio.Transport
    heard_monotonic_s = -math.inf

    def callback_connected(self) -> None:
        # Small, so that a client with many requests in the pipe takes turns with the inspector.
        self._chunk = memoryview(bytearray(_Framer.MAX_SIZE))
        if not self.server.admits(self.transport):
            self.drop()

    def drop(self) -> None:
        self.transport.abort()
        self.close()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._chunk

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._chunk[:nbytes]))

    def handle_later(self, pdu: ModbusPdu, addr: object) -> None:
        self.heard_monotonic_s = time.monotonic()
        self.pdu_send(answer(self.server.link, pdu))

    def server_send(self, pdu: ModbusPdu | None, addr: object) -> None:
        if pdu:  # the framer's refusal, which must not overtake the answers to earlier requests
            self.loop.call_soon(self.handle_later, pdu, addr)

    def pause_writing(self) -> None:
        self.transport.pause_reading()  # or the answers that a client never reads would fill the memory

    def resume_writing(self) -> None:
        self.transport.resume_reading()


class _Framer(FramerSocket):
    def intern_decode(self, data: bytes) -> tuple[int, int, int, bytes]:
        used_bytes, _, _, request = decoded = super().intern_decode(data)
        if used_bytes and not request:
            # pymodbus would skip ahead, and might take what it finds there for a write.
            raise ConnectionAbortedError("not Modbus")
        return decoded
