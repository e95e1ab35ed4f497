"""The simulated head's registers from one power-up on, and its answers to GVCP commands."""

import socket
import struct
import time

from billetscan.config.heads import HeadConfig
from billetscan.heads.gige.protocol import (
    ANSWER,
    LATCH_BIT,
    MULTIPART_BIT,
    READ_REGISTER,
    PixelFormat,
    Register,
    bits_per_pixel,
)
from billetscan_tools.simulator.gige.description import Address, description
from billetscan_tools.simulator.gige.payload import Build

TICK_HZ = 100_000_000

_DISCOVER, _WRITE_REGISTER, _READ_MEMORY, _WRITE_MEMORY = 0x0002, 0x0082, 0x0084, 0x0086
_NOT_IMPLEMENTED, _BAD_ADDRESS, _DENIED = 0x8001, 0x8003, 0x8006
_RESENDS_AND_WRITES_MEMORY = 0x06
_DISCOVERY_BYTES = 0xF8
_CHUNK_ROOM_BYTES = 4096
_WORD = struct.Struct(">I")

Peer = tuple[str, int]


class Control:
    def __init__(self, config: HeadConfig, build: Build) -> None:
        self.booted_monotonic_s = self._heard_monotonic_s = time.monotonic()
        self._controller: Peer | None = None
        xml = description(build.scale_in_chunks)
        self._memory = bytearray(Address.DESCRIPTION) + xml + bytes(512)
        contents: dict[int, int | bytes] = {
            Address.VERSION: 0x0002_0001,
            Address.DEVICE_MODE: 0x8000_0001,  # big-endian, UTF-8
            Address.CURRENT_IP: socket.inet_aton(config.address),
            Address.VENDOR: b"billetscan",
            Address.MODEL: b"SimulatedHead",
            Address.SERIAL_NUMBER: config.address.encode(),
            Address.DESCRIPTION_URL: f"Local:head.xml;{Address.DESCRIPTION:x};{len(xml):x}".encode(),
            Address.INTERFACES: 1,
            Address.STREAM_CHANNELS: 1,
            Address.CAPABILITY: _RESENDS_AND_WRITES_MEMORY,
            Address.TICK_HZ_LOW: TICK_HZ,
            Address.PACKET_BYTES: 1500,
            Address.WIDTH: config.points,
            Address.HEIGHT: 1000,
            Address.PIXEL_FORMAT: PixelFormat.Coord3D_C16,
            Address.COMPONENTS: 1,
            Address.AXES: build.axes(config.dx_mm),
            Register.HEARTBEAT_TIMEOUT_MS: 3000,
            Register.STREAM_CAPABILITY: MULTIPART_BIT,
        }
        for address, content in contents.items():
            self._store(address, content)

    def __getitem__(self, address: int) -> int:
        return int(_WORD.unpack_from(self._memory, address)[0])

    @property
    def receiver(self) -> Peer | None:
        """Where the stream goes, while it is on."""
        port = self[Address.STREAM_PORT] & 0xFFFF
        is_on = port and self[Address.ACQUIRING]
        return (socket.inet_ntoa(_WORD.pack(self[Address.STREAM_IP])), port) if is_on else None

    @property
    def sends_reflectance(self) -> bool:
        return bool(self[Address.COMPONENTS + 4] and self[Register.STREAM_CONFIGURATION] & MULTIPART_BIT)

    def check_heartbeat(self) -> None:
        silent_ms = (time.monotonic() - self._heard_monotonic_s) * 1000
        if self._controller and silent_ms > self[Register.HEARTBEAT_TIMEOUT_MS]:
            self._release()

    def answer(self, command: int, request: int, body: bytes, peer: Peer) -> bytes:
        if peer == self._controller:
            self._heard_monotonic_s = time.monotonic()
        try:
            status, data = self._obey(command, body, peer)
        except struct.error:
            status, data = _BAD_ADDRESS, b""
        return ANSWER.pack(status, (command + 1) & 0xFFFF, len(data), request) + data

    def _obey(self, command: int, body: bytes, peer: Peer) -> tuple[int, bytes]:
        if command == _DISCOVER:
            return 0, bytes(self._memory[:_DISCOVERY_BYTES])
        (address,) = _WORD.unpack_from(body)
        if command in (READ_REGISTER, _READ_MEMORY):
            bits = bits_per_pixel(self[Address.PIXEL_FORMAT]) + 8 * self.sends_reflectance
            image_bytes = self[Address.WIDTH] * self[Address.HEIGHT] * bits // 8
            self._store(Address.PAYLOAD_BYTES, image_bytes + _CHUNK_ROOM_BYTES * self[Address.CHUNK_MODE])
            if command == READ_REGISTER:
                return 0, _WORD.pack(self[address])
            return 0, body[:4] + self._memory[address : address + (_WORD.unpack_from(body, 4)[0] & 0xFFFF)]
        if command not in (_WRITE_REGISTER, _WRITE_MEMORY):
            return _NOT_IMPLEMENTED, b""
        if peer != self._controller and (self._controller or address != Register.CONTROL_PRIVILEGE):
            return _DENIED, bytes(4)
        self._store(address, body[4:])
        if address == Register.CONTROL_PRIVILEGE:
            self._controller, self._heard_monotonic_s = peer, time.monotonic()
            if not self[address]:
                self._release()
        elif address == Register.TIMESTAMP_CONTROL and self[address] & LATCH_BIT:
            ticks = round((time.monotonic() - self.booted_monotonic_s) * TICK_HZ)
            self._store(Register.TIMESTAMP_HIGH, ticks.to_bytes(8))
        return 0, _WORD.pack(1 if command == _WRITE_REGISTER else len(body) - 4)

    def _release(self) -> None:
        self._controller = None
        for address in (Register.CONTROL_PRIVILEGE, Address.STREAM_PORT, Address.ACQUIRING):
            self._store(address, 0)

    def _store(self, address: int, content: int | bytes) -> None:
        data = _WORD.pack(content) if isinstance(content, int) else content
        struct.pack_into(f"{len(data)}s", self._memory, address, data)
