"""What the simulated head puts in a frame: counts, reflectance and chunks."""

import struct
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Bytes, Floats
from billetscan.heads.gige.protocol import (
    AT_FRAME_CHUNK,
    AT_PROFILE_BYTES,
    AT_PROFILE_CHUNK,
    CHUNK_TAG,
    PixelFormat,
    bits_per_pixel,
)
from billetscan.heads.travel import WRAP, Counts
from billetscan_tools.simulator.gige.description import LINE_BYTES, LINE_CHUNK, SCALE_CHUNK

_AT_LINE = struct.Struct(f"<Q4xI{AT_PROFILE_BYTES - 16}x")
_SICK_LINE = struct.Struct(f">QI{LINE_BYTES - 12}x")


@dataclass(frozen=True)
class Build:
    """What sets one make of head apart, beyond what its configuration shows."""

    step_mm: float = 0.005
    offset_mm: float = 0.0
    invalid: int = 0
    x_counts: int = 1  # for each column
    scale_in_chunks: bool = False
    padding_bytes: int = 0  # after the chunks
    spare_lines: int = 0  # at the end of each frame of an AT head, which are not valid
    first_count: int = 0  # of the encoder, at power-up
    first_frame: int = 1

    def axes(self, dx_mm: float) -> bytes:
        x_axis, z_axis = (dx_mm / self.x_counts, -20, 0), (self.step_mm, self.offset_mm, self.invalid)
        return struct.pack(">9d", *x_axis, 1, 0, 0, *z_axis)

    def pixels(self, z_mm: Floats, pixel_format: int) -> bytes:
        is_packed = bits_per_pixel(pixel_format) == 12
        counts = np.clip(np.rint((z_mm - self.offset_mm) / self.step_mm), 1, 0xFFE if is_packed else 0xFFFE)
        words = np.where(np.isnan(counts), self.invalid, counts).astype("<u2")
        if pixel_format == PixelFormat.Coord3D_AC16:
            x = np.broadcast_to(np.arange(words.shape[1]) * self.x_counts, words.shape)
            return np.stack((x, words), axis=-1).astype("<u2").tobytes()
        if is_packed:
            pairs = words[:, ::2] | words[:, 1::2].astype("<u4") << 12
            packed: Bytes = np.ascontiguousarray(pairs, "<u4").view(np.uint8).reshape(-1, 4)
            return packed[:, :3].tobytes()
        return words.tobytes()

    def chunks(self, make: str, dx_mm: float, ticks: Counts, encoder: Counts) -> bytes:
        if make == "at":
            frame = tagged(AT_FRAME_CHUNK, struct.pack("<III", len(ticks), len(ticks), 0))
            return frame + tagged(AT_PROFILE_CHUNK, _lines(_AT_LINE, ticks, encoder))
        lines = tagged(LINE_CHUNK, _lines(_SICK_LINE, ticks, encoder))
        return tagged(SCALE_CHUNK, self.axes(dx_mm)) + lines + bytes(self.padding_bytes)


def tagged(chunk_id: int, data: bytes) -> bytes:
    return data + CHUNK_TAG.pack(chunk_id, len(data))


def _lines(layout: struct.Struct, ticks: Counts, encoder: Counts) -> bytes:
    return b"".join(map(layout.pack, ticks.tolist(), (encoder % WRAP).tolist()))
