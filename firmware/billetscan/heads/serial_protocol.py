"""The serial head's frames, as docs/serial-protocol.md describes them: bytes in, frames out."""

import struct
import zlib
from dataclasses import dataclass

from cobs import cobs

VERSION = 1
MAX_POINTS = 4096
HEIGHT_TYPE = "<u2"
NO_RETURN = 0

_HEADER = struct.Struct("<BBHIII")  # version, flags, points, boot, counter, encoder
_CHECKSUM = struct.Struct("<I")
_HAS_REFLECTANCE = 0x01
_DELIMITER = b"\0"


@dataclass(frozen=True, slots=True)
class Frame:
    """One profile. `counter` and `encoder` wrap at 32 bits, and start anew when `boot` changes."""

    boot: int
    counter: int
    encoder: int
    heights: bytes
    reflectance: bytes = b""

    @property
    def points(self) -> int:
        return len(self.heights) // 2


def frame_bytes(points: int, reflectance: bool) -> int:
    """The most that one frame takes on the wire."""
    return int(cobs.max_encoded_length(_packet_bytes(points, reflectance))) + len(_DELIMITER)


def encode(frame: Frame) -> bytes:
    flags = _HAS_REFLECTANCE if frame.reflectance else 0
    header = _HEADER.pack(VERSION, flags, frame.points, frame.boot, frame.counter, frame.encoder)
    body = header + frame.heights + frame.reflectance
    return bytes(cobs.encode(body + _CHECKSUM.pack(zlib.crc32(body)))) + _DELIMITER


class Decoder:
    """Finds the intact frames in a byte stream, however it is cut up and whatever lies between them."""

    def __init__(self) -> None:
        self._unfinished = b""
        self.complaint = ""  # why the latest frame was discarded

    def feed(self, data: bytes) -> list[Frame]:
        *finished, unfinished = (self._unfinished + data).split(_DELIMITER)
        self._unfinished = unfinished[: frame_bytes(MAX_POINTS, reflectance=True)]
        frames = []
        for stuffed in filter(None, finished):
            try:
                frames.append(_decode(stuffed))
            except ValueError as error:
                self.complaint = str(error)
        return frames


def _packet_bytes(points: int, reflectance: bool) -> int:
    return _HEADER.size + points * (3 if reflectance else 2) + _CHECKSUM.size


def _decode(stuffed: bytes) -> Frame:
    try:
        packet = cobs.decode(stuffed)
    except cobs.DecodeError:
        packet = b""
    body, checksum = packet[: -_CHECKSUM.size], packet[-_CHECKSUM.size :]
    if len(body) < _HEADER.size or checksum != _CHECKSUM.pack(zlib.crc32(body)):
        raise ValueError("damaged frames; check the baud rate and the cable")
    version, flags, points, boot, counter, encoder = _HEADER.unpack_from(body)
    if version != VERSION:
        raise ValueError(f"protocol version {version}, where {VERSION} is expected")
    if len(packet) != _packet_bytes(points, bool(flags & _HAS_REFLECTANCE)):
        raise ValueError("frames whose length does not match their header")
    heights_end = _HEADER.size + 2 * points
    return Frame(boot, counter, encoder, body[_HEADER.size : heights_end], body[heights_end:])
