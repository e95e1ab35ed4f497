"""A simulated serial head on a pty. It keeps its pace, and loses profiles if the reader falls behind."""

import os
import queue
import secrets
import select
import threading
import time
import tty
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Self

import numpy as np

from billetscan.arrays import Bytes, Floats
from billetscan.config.heads import HeadConfig
from billetscan.heads.serial_protocol import HEIGHT_TYPE, NO_RETURN, Frame, encode
from billetscan.heads.travel import WRAP
from billetscan.profiles import HeadGeometry, ProfileBatch

PROFILES_PER_WRITE = 8


def serial_config(geometry: HeadGeometry, port: Path, rate_hz: float = 2600) -> HeadConfig:
    return HeadConfig(
        type="serial",
        name=geometry.name,
        port=str(port),
        baud="unlimited",
        points=geometry.points,
        dx_mm=geometry.dx_mm,
        dy_mm=geometry.dy_mm,
        offset_mm=geometry.offset_mm,
        rate_hz=rate_hz,
        height_step_mm=0.005,
        encoder_step_mm=0.01,
    )


def empty_conveyor(geometry: HeadGeometry, length_mm: float) -> Iterator[ProfileBatch]:
    nothing = np.full((PROFILES_PER_WRITE, geometry.points), np.nan, np.float32)
    for first in range(0, round(length_mm / geometry.dy_mm), PROFILES_PER_WRITE):
        position_mm = (first + np.arange(len(nothing), dtype=np.float64)) * geometry.dy_mm
        yield ProfileBatch(geometry.name, position_mm, nothing)


class Pty:
    """A serial cable whose far end appears at `port`. Closing it is pulling the plug."""

    def __init__(self, port: str) -> None:
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self._port = Path(port)
        self._port.symlink_to(os.ttyname(self._far))

    def write(self, data: bytes, timeout_s: float) -> bytes:
        """Returns what did not fit."""
        _, writable, _ = select.select([], [self._near], [], timeout_s)
        return data[os.write(self._near, data) :] if writable else data

    def close(self) -> None:
        self._port.unlink()
        os.close(self._near)
        os.close(self._far)


class SimulatedHead:
    """Once started, streams what it is shown, and otherwise an empty, moving conveyor."""

    def __init__(self, config: HeadConfig, buffer_s: float = 1.0) -> None:
        self._config = config
        self._buffer_s = buffer_s  # how long a profile can wait in the head's memory
        self._boot = secrets.randbits(32)
        self._profiles = 0
        self._shown: queue.SimpleQueue[tuple[Iterable[ProfileBatch], Future[float]]] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._pty = Pty(config.port)
        self._thread = threading.Thread(target=self._stream, name="simulated head", daemon=True)

    def start(self, monotonic_s: float | None = None) -> Self:
        """Heads that start at the same moment report the same encoder count."""
        self._started_monotonic_s = monotonic_s or time.monotonic()
        self._thread.start()
        return self

    def show(self, batches: Iterable[ProfileBatch]) -> Future[float]:
        """Queue profiles, to pass `dy_mm` apart. Gives the monotonic time at which the first is taken."""
        first_taken: Future[float] = Future()
        self._shown.put((batches, first_taken))
        return first_taken

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            if self._thread.is_alive():
                self._thread.join()
            self._pty.close()

    def _stream(self) -> None:
        while True:
            if self._shown.empty():
                self.show(empty_conveyor(self._config.geometry, self._config.dy_mm))
            batches, first_taken = self._shown.get()
            first_taken.set_result(self._taken_monotonic_s(self._profiles))
            for batch in batches:
                if self._closing.is_set():
                    return
                self._send(self._frames(batch.height_mm, batch.reflectance))

    def _frames(self, height_mm: Floats, reflectance: Bytes | None) -> bytes:
        config = self._config
        steps = np.clip(np.rint(height_mm / float(config.height_step_mm)), 1, 0xFFFF)
        heights = np.where(np.isnan(steps), NO_RETURN, steps).astype(HEIGHT_TYPE)
        if reflectance is None:
            reflectance = np.zeros((len(heights), config.points * config.reflectance), np.uint8)
        frames = []
        for row, shine in zip(heights, reflectance, strict=True):
            encoder = round(self._profiles * config.dy_mm / config.encoder_step_mm) % WRAP
            frames.append(encode(Frame(self._boot, self._profiles % WRAP, encoder, bytes(row), bytes(shine))))
            self._profiles += 1
        return b"".join(frames)

    def _send(self, data: bytes) -> None:
        due_s = self._taken_monotonic_s(self._profiles - 1)
        time.sleep(max(0, due_s - time.monotonic()))
        while data and time.monotonic() < due_s + self._buffer_s and not self._closing.is_set():
            data = self._pty.write(data, timeout_s=0.01)

    def _taken_monotonic_s(self, profile: int) -> float:
        return self._started_monotonic_s + profile / self._config.rate_hz
