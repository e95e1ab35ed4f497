"""The simulated head's sensor, for one acquisition: looks at the belt and makes frames."""

import itertools
import time

import numpy as np

from billetscan.arrays import Doubles
from billetscan.config.heads import HeadConfig
from billetscan.heads.gige.protocol import PixelFormat
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.gige.control import TICK_HZ, Control
from billetscan_tools.simulator.gige.description import Address
from billetscan_tools.simulator.gige.packets import Picture, image_packets, multipart_packets
from billetscan_tools.simulator.gige.payload import Build

_SHORT_IDS = 0xFFFF


class Sensor:
    def __init__(self, config: HeadConfig, build: Build, belt: Belt, control: Control) -> None:
        self._config, self._build, self._belt, self._control = config, build, belt, control
        self._rows = control[Address.HEIGHT] - build.spare_lines
        self._moments = belt.moments(config.rate_hz, self._rows, time.monotonic())
        self._next_s, self._taken_s = next(self._moments), np.empty(0)
        self._frames = itertools.count(build.first_frame)
        self._boot_mm = belt.travel_mm(np.array([control.booted_monotonic_s]))[0]
        self._farthest_step = -1

    @property
    def due_monotonic_s(self) -> float:
        return float(self._next_s[-1])

    def take(self) -> tuple[int, list[bytes]] | None:
        """Call when due. Gives a frame's id and packets, if the frame is full."""
        moments_s, self._next_s = self._next_s, next(self._moments)
        if self._config.trigger == "encoder":  # only where the belt has never been
            steps = np.floor(self._belt.travel_mm(moments_s) / self._config.dy_mm + 0.499)
            farthest = np.maximum.accumulate(np.append(self._farthest_step, steps))
            moments_s, self._farthest_step = moments_s[np.diff(farthest) > 0], farthest[-1]
        self._taken_s = np.append(self._taken_s, moments_s)
        if len(self._taken_s) < self._rows:
            return None
        taken_s, self._taken_s = np.split(self._taken_s, [self._rows])
        return self._frame(taken_s)

    def _frame(self, taken_s: Doubles) -> tuple[int, list[bytes]]:
        config, build, control = self._config, self._build, self._control
        travel_mm = self._belt.travel_mm(taken_s)
        height_mm, reflectance = self._belt.look(config.geometry, travel_mm)
        if build.spare_lines:
            height_mm = np.pad(height_mm, ((0, build.spare_lines), (0, 0)), constant_values=1)
        ticks = np.rint((taken_s - control.booted_monotonic_s) * TICK_HZ).astype(np.int64)
        chunks = b""
        if control[Address.CHUNK_MODE]:
            counts = np.rint((travel_mm - self._boot_mm) / config.encoder_step_mm).astype(np.int64)
            encoder = build.first_count + (-counts if config.encoder_counts_down else counts)
            chunks = build.chunks(config.chunks, config.dx_mm, ticks, encoder)
        pixel_format, packet_bytes = control[Address.PIXEL_FORMAT], control[Address.PACKET_BYTES] & 0xFFFF
        pixels = build.pixels(-height_mm if config.z_grows_away else height_mm, pixel_format)
        picture, frame = Picture(pixel_format, config.points, len(height_mm), pixels), next(self._frames)
        if control.sends_reflectance:
            shine = Picture(PixelFormat.Mono8, config.points, len(reflectance), reflectance.tobytes())
            return frame, multipart_packets(frame, ticks[0], [picture, shine], chunks, packet_bytes)
        frame = (frame - 1) % _SHORT_IDS + 1
        return frame, image_packets(frame, ticks[0], picture, chunks, packet_bytes)
