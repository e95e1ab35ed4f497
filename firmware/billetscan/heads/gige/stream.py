"""Receives a device's frames into memory that is allocated once."""

import math
import mmap
import socket
from ctypes import byref, c_double, c_int, c_size_t, c_uint
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Bytes
from billetscan.heads.gige.aravis import aravis
from billetscan.heads.gige.device import Device
from billetscan.heads.gige.protocol import CHUNK_PART, bits_per_pixel
from billetscan.heads.head import HeadError

SOCKET_BUFFER_BYTES = 4 << 20

_BUFFERED_S, _MOST_BUFFERED_BYTES = 2.0, 128 << 20
_SUCCESS, _FIXED_SOCKET_BUFFER, _ALWAYS_RESEND = 0, 0, 1
_NO_PACKET_SOCKET = 1
_MOST_UDP_BYTES_PER_S = 10e6
_ASK_AGAIN_US = 10_000
_LONGEST_PAUSE_US = 4_000_000_000  # about the most that Aravis can count


@dataclass(frozen=True, slots=True)
class Image:
    pixel_format: int
    width: int
    lines: Bytes  # a row of bytes for each line, with its padding


@dataclass(frozen=True, slots=True)
class Frame:
    id: int
    timestamp_s: float
    images: list[Image]
    payload: Bytes  # all of it, with the chunks at its end


def allowed_buffer_bytes() -> int:
    """Of a UDP socket. The kernel grants no more, and says nothing."""
    with socket.socket(type=socket.SOCK_DGRAM) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, SOCKET_BUFFER_BYTES)
        return (
            trial.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // 2
        )  # it doubles it, for its own records


class Stream:
    """`resend_s` is how long an incomplete frame may hold up those behind it."""

    def __init__(self, device: Device, frame_bytes: int, frame_hz: float, resend_s: float) -> None:
        self._arv = arv = aravis()
        self._resend_us = round(resend_s * 1e6)
        # A packet socket spares the CPU. But its ring takes 32 MiB, in 16 blocks that close after 5 ms
        # each, so it holds far less of a slow head's stream than the UDP socket does.
        if frame_bytes * frame_hz <= _MOST_UDP_BYTES_PER_S and allowed_buffer_bytes() >= SOCKET_BUFFER_BYTES:
            arv.arv_gv_device_set_stream_options(device.handle, _NO_PACKET_SOCKET)
        self._handle = arv.arv_device_create_stream(device.handle, None, None)
        self._set("socket-buffer", c_int(_FIXED_SOCKET_BUFFER))
        self._set("socket-buffer-size", c_int(SOCKET_BUFFER_BYTES))
        self._set("packet-resend", c_int(_ALWAYS_RESEND))
        self._set("packet-request-ratio", c_double(2))
        self._set("packet-timeout", c_uint(_ASK_AGAIN_US))
        self._set("frame-retention", c_uint(self._resend_us))
        frames = max(8, min(math.ceil(_BUFFERED_S * frame_hz), _MOST_BUFFERED_BYTES // frame_bytes))
        # A mapping returns to the system when it is released. malloc would keep a freed block of this size.
        mapping = mmap.mmap(-1, frames * frame_bytes, flags=mmap.MAP_PRIVATE)
        self._memory = {
            arv.arv_buffer_new(frame_bytes, row.ctypes.data): row
            for row in np.frombuffer(mapping, np.uint8).reshape(frames, frame_bytes)
        }
        for buffer in self._memory:
            arv.arv_stream_push_buffer(self._handle, buffer)
        self._lent: int | None = None

    def next_frame(self, patience_s: float) -> Frame | None:
        """Valid until the next call. An incomplete frame is left out, and shows as a gap in the ids."""
        self._give_back()
        self._lent = buffer = self._arv.arv_stream_timeout_pop_buffer(self._handle, round(patience_s * 1e6))
        if not buffer:
            self._wait_out_a_pause()
        elif self._arv.arv_buffer_get_status(buffer) == _SUCCESS:
            return self._frame(buffer)
        return None

    def close(self) -> None:
        self._give_back()
        self._arv.g_object_unref(self._handle)  # joins the receiving thread, and frees the ArvBuffers
        self._memory.clear()

    def _give_back(self) -> None:
        if self._lent:
            self._arv.arv_stream_push_buffer(self._handle, self._lent)
            self._lent = None

    def _wait_out_a_pause(self) -> None:
        """A line may stop inside a frame. Only a frame that others have overtaken is given up."""
        empty, full = c_int(), c_int()
        self._arv.arv_stream_get_n_buffers(self._handle, byref(empty), byref(full))
        is_overtaken = len(self._memory) - empty.value - full.value > 1
        self._set("frame-retention", c_uint(self._resend_us if is_overtaken else _LONGEST_PAUSE_US))

    def _frame(self, buffer: int) -> Frame:
        arv, memory, size, padding = self._arv, self._memory[buffer], c_size_t(), c_int()
        first_byte = arv.arv_buffer_get_data(buffer, byref(size))
        payload = memory[: size.value]
        images = []
        for part in range(arv.arv_buffer_get_n_parts(buffer)):
            if arv.arv_buffer_get_part_data_type(buffer, part) == CHUNK_PART:
                continue
            start = arv.arv_buffer_get_part_data(buffer, part, byref(size)) - first_byte
            pixel_format = arv.arv_buffer_get_part_pixel_format(buffer, part)
            width = arv.arv_buffer_get_part_width(buffer, part)
            rows = arv.arv_buffer_get_part_height(buffer, part)
            arv.arv_buffer_get_part_padding(buffer, part, byref(padding), None)
            line_bytes = (width * bits_per_pixel(pixel_format) + 7) // 8 + padding.value
            if min(width, rows, line_bytes) <= 0:
                raise HeadError("sends an image without pixels")
            # A frame that was ended early has fewer lines than its leader announced.
            data = payload[start : start + min(size.value, rows * line_bytes)]
            lines = data[: len(data) - len(data) % line_bytes].reshape(-1, line_bytes)
            images.append(Image(pixel_format, width, lines))
        timestamp_s = arv.arv_buffer_get_timestamp(buffer) / 1e9
        return Frame(arv.arv_buffer_get_frame_id(buffer), timestamp_s, images, payload)

    def _set(self, name: str, value: c_int | c_uint | c_double) -> None:
        self._arv.g_object_set(self._handle, name.encode(), value, None)
