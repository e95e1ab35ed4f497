"""Cuts a frame into GVSP packets."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from billetscan.heads.gige.protocol import CHUNK_PART, PixelFormat
from billetscan_tools.simulator.gige.payload import tagged

_IP_AND_UDP_BYTES = 28
_LEADER, _TRAILER, _PAYLOAD, _PART = 1, 2, 3, 7
_IMAGE, _MULTIPART, _WITH_CHUNKS = 0x0001, 0x000A, 0x4000
_FLAT_PART, _RANGE_PART = 1, 5
_IMAGE_CHUNK = 0xA5A5A5A5

_HEADER = struct.Struct(">2xHI")  # frame id; kind and packet id
_LONG_HEADER = struct.Struct(">4xB2xBQI")  # kind, parts, frame id, packet id
_LONG_IDS = 0x80
_START = struct.Struct(">2xHQ")  # payload type, timestamp
_IMAGE_INFO = struct.Struct(">III12x")  # pixel format, width, height
_PART_INFO = struct.Struct(">H2xII12xII16x")  # type, bytes, pixel format, width, height
_PART_HEADER = struct.Struct(">B3xI")  # part, offset in the frame
_END = struct.Struct(">2xHI")  # payload type, height


@dataclass(frozen=True)
class Picture:
    pixel_format: int
    width: int
    height: int
    data: bytes


def image_packets(frame: int, ticks: int, picture: Picture, chunks: bytes, packet_bytes: int) -> list[bytes]:
    """With 16-bit frame ids."""
    payload_type = _IMAGE | (_WITH_CHUNKS if chunks else 0)
    data = tagged(_IMAGE_CHUNK, picture.data) + chunks if chunks else picture.data
    room = packet_bytes - _IP_AND_UDP_BYTES - _HEADER.size
    info = _IMAGE_INFO.pack(picture.pixel_format, picture.width, picture.height)
    bodies = [
        (_LEADER, _START.pack(payload_type, ticks) + info),
        *((_PAYLOAD, data[at : at + room]) for at in range(0, len(data), room)),
        (_TRAILER, _END.pack(payload_type, picture.height)),
    ]
    return [_HEADER.pack(frame, kind << 24 | packet) + body for packet, (kind, body) in enumerate(bodies)]


def multipart_packets(
    frame: int, ticks: int, pictures: Sequence[Picture], chunks: bytes, packet_bytes: int
) -> list[bytes]:
    """With 64-bit frame ids."""
    payload_type = _MULTIPART | (_WITH_CHUNKS if chunks else 0)
    parts = [
        (_FLAT_PART if each.pixel_format == PixelFormat.Mono8 else _RANGE_PART, each) for each in pictures
    ]
    if chunks:
        parts.append((CHUNK_PART, Picture(0, 0, 0, chunks)))
    room = packet_bytes - _IP_AND_UDP_BYTES - _LONG_HEADER.size - _PART_HEADER.size
    leader, blocks, offset = _START.pack(payload_type, ticks), [], 0
    for number, (part_type, part) in enumerate(parts):
        leader += _PART_INFO.pack(part_type, len(part.data), part.pixel_format, part.width, part.height)
        for at in range(0, len(part.data), room):
            blocks.append((_PART, _PART_HEADER.pack(number, offset + at) + part.data[at : at + room]))
        offset += len(part.data)
    bodies = [(_LEADER, leader), *blocks, (_TRAILER, _END.pack(payload_type, 0))]
    return [
        _LONG_HEADER.pack(_LONG_IDS | kind, len(parts) * (kind == _LEADER), frame, packet) + body
        for packet, (kind, body) in enumerate(bodies)
    ]
