"""A head on a serial port."""

import errno
import os
import termios
import time

import numpy as np
import serial

from billetscan.config.heads import HeadConfig
from billetscan.heads.clock import ArrivalClock, HeadClock
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import HeadError
from billetscan.heads.odometer import Odometer
from billetscan.heads.serial_protocol import NO_RETURN, Decoder, Frame, frame_bytes
from billetscan.heads.travel import WRAP, Stamps
from billetscan.kernels.decode import decode_16
from billetscan.profiles import ProfileBatch

_BATCH_S = 0.008  # adds to the delay of every alarm
_BATCH_PROFILES = 64  # reached only when catching up
_REOPEN_S = 0.1
ARRIVAL_DOUBT_S = 0.05
_ANY_BAUD = 115_200  # a pty or a USB device wants a rate, and ignores it

_PLAIN_WORDS = {errno.EAGAIN: "in use by another program"}


class SerialHead:
    def __init__(self, config: HeadConfig, conveyor: Conveyor) -> None:
        self._config = config
        self._port = serial.Serial(
            baudrate=_ANY_BAUD if config.baud == "unlimited" else config.baud,
            timeout=_BATCH_S,
            exclusive=True,
        )
        self._port.port = config.port  # given to the constructor, it would be opened at once
        self._read_bytes = _BATCH_PROFILES * frame_bytes(config.points, config.reflectance)
        self._decoder = Decoder()
        self._odometer = Odometer(config, conveyor, ARRIVAL_DOUBT_S)
        self._last: Frame | None = None
        self._clock, self._taken = self._create_clock(), 0
        heights = config.height_step_mm, 0, NO_RETURN, config.min_height_mm, config.max_height_mm
        self._scale = np.array(heights, np.float32)
        self._heard_monotonic_s = time.monotonic()

    def read(self) -> ProfileBatch | None:
        data = self._receive()
        frames = self._decoder.feed(data)
        now_s = time.monotonic()
        if frames:
            self._heard_monotonic_s = now_s
            self._decoder.complaint = ""
            return self._batch(frames, now_s, has_backlog=len(data) == self._read_bytes)
        if now_s - self._heard_monotonic_s > self._config.timeout_s:
            raise HeadError(f"{self._config.port} sends {self._decoder.complaint or 'no profiles'}")
        return None

    def close(self) -> None:
        self._port.close()

    def _receive(self) -> bytes:
        config = self._config
        failure = "lost" if self._port.is_open else "cannot open"
        try:
            if not self._port.is_open:
                self._port.open()
                self._heard_monotonic_s = time.monotonic()
            return self._port.read(self._read_bytes)
        except (
            OSError,
            termios.error,
            ValueError,
        ) as error:  # pyserial's ValueError: an impossible baud rate
            self._port.close()
            time.sleep(_REOPEN_S)
            code = getattr(error, "errno", None)
            cause = _PLAIN_WORDS.get(code, os.strerror(code)) if code else error
            raise HeadError(f"{failure} {config.port}: {cause}") from error

    def _batch(self, frames: list[Frame], now_s: float, has_backlog: bool) -> ProfileBatch | None:
        config = self._config
        for frame in frames:
            if (frame.points, bool(frame.reflectance)) != (config.points, config.reflectance):
                raise HeadError(
                    f"{config.port} sends {frame.points} points {'with' if frame.reflectance else 'without'} "
                    "reflectance; set the keys points and reflectance to match"
                )
        frames, stamps = self._stamped(frames, now_s, has_backlog)
        lines = np.frombuffer(b"".join(frame.heights for frame in frames), np.uint8).reshape(len(frames), -1)
        height_mm = np.empty((len(frames), config.points), np.float32)
        decode_16(lines, self._scale, height_mm)
        reflectance = None
        if config.reflectance:
            # A bytearray, because kernels refuse read-only arrays.
            joined = bytearray().join(frame.reflectance for frame in frames)
            reflectance = np.frombuffer(joined, np.uint8).reshape(height_mm.shape)
        try:
            return self._odometer.place(stamps, height_mm, reflectance)
        except HeadError as error:
            raise error.with_prefix(config.port) from error

    def _create_clock(self) -> ArrivalClock | HeadClock:
        """With an encoder the head need not keep its rate, so its counter is no clock."""
        return ArrivalClock() if self._config.position == "encoder" else HeadClock()

    def _stamped(self, frames: list[Frame], now_s: float, has_backlog: bool) -> tuple[list[Frame], Stamps]:
        """Those since the head's latest restart."""
        kept: list[Frame] = []
        taken: list[int] = []
        for frame in frames:
            last, self._last = self._last, frame
            advance = (frame.counter - last.counter) % WRAP if last and last.boot == frame.boot else 0
            if not 0 < advance < WRAP // 2:
                self._odometer.restart()
                kept, taken, advance, self._clock = [], [], 1, self._create_clock()
            self._taken += advance
            kept.append(frame)
            taken.append(self._taken)
        head_s = np.array(taken) / self._config.rate_hz
        self._clock.compare(head_s[-1], now_s, has_backlog)
        encoder = np.array([frame.encoder for frame in kept])
        return kept, Stamps(np.array(taken), encoder, head_s, self._clock.behind_s, self._clock.error_s)
