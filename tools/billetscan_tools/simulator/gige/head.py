"""The simulated GigE head on its socket, with the faults that can be asked of it."""

import random
import select
import socket
import struct
import threading
import time
from collections import deque
from typing import Any

from msgspec.structs import replace

from billetscan.config.heads import HeadConfig
from billetscan.heads.gige.protocol import COMMAND, CONTROL_PORT
from billetscan.profiles import HeadGeometry
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.gige.control import Control
from billetscan_tools.simulator.gige.payload import Build
from billetscan_tools.simulator.gige.sensor import Sensor

_RESEND, _LONG_IDS = 0x0040, 0x10
_KEPT_FRAMES = 256
_IDLE_S = 0.02


def gige_config(geometry: HeadGeometry, address: str, **changes: Any) -> HeadConfig:
    config = HeadConfig(
        type="gige",
        name=geometry.name,
        address=address,
        points=geometry.points,
        dx_mm=geometry.dx_mm,
        dy_mm=geometry.dy_mm,
        offset_mm=geometry.offset_mm,
        rate_hz=2600,
        chunks="sick",
        encoder_step_mm=0.01,
    )
    return replace(config, **changes)


class SimulatedGigeHead:
    """The head that `config` expects, at its address. `loss` is the share of stream packets to drop."""

    def __init__(self, config: HeadConfig, belt: Belt, build: Build | None = None, loss: float = 0) -> None:
        self._config, self._belt, self._build = config, belt, build or Build()
        self.loss, self.dropped = loss, 0
        self._chance = random.Random(config.name)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((config.address, CONTROL_PORT))
        self._control: Control | None = None
        self._sensor: Sensor | None = None
        self._sent: dict[int, list[bytes]] = {}
        self._unsent: deque[bytes] = deque()
        self._pause_s = self._resume_monotonic_s = 0.0
        self._closing = threading.Event()
        self.power_on()
        self._thread = threading.Thread(target=self._serve, name="simulated head", daemon=True)
        self._thread.start()

    def power_off(self) -> None:
        """It falls silent: not even a closed port gives it away."""
        self._control = None

    def power_on(self) -> None:
        """With its features, clock, encoder and frame ids as new."""
        self._control = Control(self._config, self._build)

    def pause(self, seconds: float) -> None:
        """Stall in the middle of the next frame, and catch up afterwards."""
        self._pause_s = seconds

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._socket.close()

    def _serve(self) -> None:
        while not self._closing.is_set():
            due_s = max(self._sensor.due_monotonic_s, self._resume_monotonic_s) if self._sensor else 1e99
            if select.select([self._socket], [], [], min(_IDLE_S, max(0, due_s - time.monotonic())))[0]:
                self._on_command(*self._socket.recvfrom(1024))
            if control := self._control:
                control.check_heartbeat()
            if not (control and (receiver := control.receiver)):
                self._sensor, self._sent, self._unsent = None, {}, deque()
            elif not self._sensor:
                self._sensor = Sensor(self._config, self._build, self._belt, control)
            elif time.monotonic() >= due_s:
                self._stream(self._sensor, receiver)

    def _stream(self, sensor: Sensor, receiver: tuple[str, int]) -> None:
        held = 0
        if frame := sensor.take():
            self._sent[frame[0]] = frame[1]
            if len(self._sent) > _KEPT_FRAMES:
                del self._sent[next(iter(self._sent))]
            self._unsent.extend(frame[1])
            if self._pause_s:
                held = len(frame[1]) // 2
                self._resume_monotonic_s, self._pause_s = time.monotonic() + self._pause_s, 0
        while len(self._unsent) > held:
            self._send(self._unsent.popleft(), receiver)

    def _on_command(self, datagram: bytes, peer: tuple[str, int]) -> None:
        if not (control := self._control) or len(datagram) < COMMAND.size:
            return
        _, flags, command, _, request = COMMAND.unpack_from(datagram)
        body = datagram[COMMAND.size :]
        if command != _RESEND:
            self._socket.sendto(control.answer(command, request, body, peer), peer)
        elif (receiver := control.receiver) and not self._unsent:
            frame, first, last = struct.unpack_from(">2xHII", body)
            if flags & _LONG_IDS:
                (frame,) = struct.unpack_from(">Q", body, 12)
            for packet in self._sent.get(frame, [])[first : last + 1]:
                self._send(packet, receiver)

    def _send(self, packet: bytes, receiver: tuple[str, int]) -> None:
        if self._chance.random() < self.loss:
            self.dropped += 1
        else:
            self._socket.sendto(packet, receiver)
