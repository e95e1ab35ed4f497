"""The bytes of a recording, as docs/recordings.md describes them. What is unreadable raises ValueError."""

import math
import os
import struct
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
import zstandard
from msgspec import Meta, Struct

from billetscan.heads.head import Delivery, HeadFailure
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch, TravelSample

VERSION = 1
MAX_BLOCK_BYTES = 8 << 20  # stored or inflated
END = b"\xff\xff\xff\xffthe end\n"

_MAGIC = b"billetscan recording\n"
_NUMBER = struct.Struct("<I")
_FARTHEST_MM = 1e13  # 170 years at line speed

_Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class _Start(Struct):
    heads: Annotated[tuple[HeadGeometry, ...], Meta(min_length=1, max_length=4)]


class _Batch(Struct, tag="batch", omit_defaults=True):
    time_s: _Seconds
    head: str
    lost: Annotated[int, Meta(ge=0)]
    position_mm: bytes
    height_mm: bytes  # in byte planes, because the high bytes of neighbours are alike
    reflectance: bytearray | None
    background: bytes | None = None


class _Failure(Struct, tag="failure", omit_defaults=True):
    time_s: _Seconds
    head: str
    cause: str
    reason: Reason = Reason.HEAD_FAILED
    valid_until_mm: float | None = None


def start_bytes(heads: Sequence[HeadGeometry]) -> bytes:
    return _MAGIC + _NUMBER.pack(VERSION) + _block(_Start(tuple(heads)))


def entry_bytes(time_s: float, delivery: Delivery) -> bytes:
    if isinstance(delivery, HeadFailure):
        valid_until_mm = delivery.last_valid.travel_mm if delivery.last_valid else None
        return _block(_Failure(time_s, delivery.head, delivery.cause, delivery.reason, valid_until_mm))
    planes = np.ascontiguousarray(delivery.height_mm, "<f4").view(np.uint8).reshape(-1, 4).T
    position_mm = delivery.position_mm.astype("<f8").tobytes()
    shine = None if delivery.reflectance is None else bytearray(delivery.reflectance.tobytes())
    background = None if delivery.has_background is None else delivery.has_background.tobytes()
    lost = int(delivery.lost)
    return _block(_Batch(time_s, delivery.head, lost, position_mm, planes.tobytes(), shine, background))


def read_start(file: BinaryIO) -> tuple[HeadGeometry, ...]:
    if file.read(len(_MAGIC)) != _MAGIC:
        raise ValueError("not a billetscan recording")
    if (version := _read_number(file)) != VERSION:
        raise ValueError(f"a recording of version {version}, where {VERSION} is expected")
    heads: tuple[HeadGeometry, ...] = _read_block(file, _read_number(file), _Start).heads
    for head in heads:
        pitches_fit = 0.001 <= head.dx_mm <= 10 and 0.001 <= head.dy_mm <= 10
        if not (pitches_fit and 1 <= head.points <= 16_384 and math.isfinite(head.offset_mm)):
            raise ValueError(f"head {head.name!r} has an impossible geometry")
    if len({head.name for head in heads}) < len(heads):
        raise ValueError("two heads have the same name")
    return heads


def read_entry(file: BinaryIO, points: Mapping[str, int]) -> tuple[float, Delivery] | None:
    """None at the end of a closed recording."""
    size = _read_number(file)
    if _NUMBER.pack(size) + file.read(len(END) + 1 - _NUMBER.size if size > MAX_BLOCK_BYTES else 0) == END:
        return None
    entry = _read_block(file, size, _Batch | _Failure)
    if entry.head not in points:
        raise ValueError(f"an entry of the unknown head {entry.head[:40]!r}")
    if isinstance(entry, _Failure):
        if entry.valid_until_mm is not None and not abs(entry.valid_until_mm) < _FARTHEST_MM:
            raise ValueError(f"a failure with valid_until_mm {entry.valid_until_mm}")
        last_valid = None if entry.valid_until_mm is None else TravelSample(math.inf, entry.valid_until_mm)
        return entry.time_s, HeadFailure(entry.head, entry.cause, entry.reason, last_valid)
    position_mm = np.frombuffer(entry.position_mm, "<f8").astype(np.float64)
    if not len(position_mm) or not (np.abs(position_mm) < _FARTHEST_MM).all():
        raise ValueError("a batch without usable positions")
    shape = len(position_mm), points[entry.head]
    planes = np.frombuffer(entry.height_mm, np.uint8).reshape(4, -1)
    height_mm = np.stack(list(planes), axis=1).view("<f4").reshape(shape)
    shine = None if entry.reflectance is None else np.frombuffer(entry.reflectance, np.uint8).reshape(shape)
    background = (
        None if entry.background is None else np.frombuffer(entry.background, np.uint8).reshape(shape[0]) > 0
    )
    return entry.time_s, ProfileBatch(entry.head, position_mm, height_mm, shine, entry.lost, background)


def skip_entries(file: BinaryIO, count: int) -> None:
    """Without unpacking them."""
    for _ in range(count):
        file.seek(_read_number(file), os.SEEK_CUR)


def is_closed(file: BinaryIO) -> bool:
    file.seek(-len(END), os.SEEK_END)
    return file.read() == END


def _block(content: Struct) -> bytes:
    packed = msgspec.msgpack.encode(content)
    stored = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)
    if max(len(packed), len(stored)) > MAX_BLOCK_BYTES:
        raise ValueError(f"a batch of {len(packed)} bytes is too large to record")
    return _NUMBER.pack(len(stored)) + stored


def _read_number(file: BinaryIO) -> int:
    if len(data := file.read(_NUMBER.size)) < _NUMBER.size:
        raise ValueError("it ends too soon")
    return int(_NUMBER.unpack(data)[0])


def _read_block(file: BinaryIO, size: int, kind: Any) -> Any:
    too_large = ValueError(f"a block is larger than the limit of {MAX_BLOCK_BYTES >> 20} MiB")
    if size > MAX_BLOCK_BYTES:
        raise too_large
    stored = file.read(size)
    try:
        if not 0 <= zstandard.frame_content_size(stored) <= MAX_BLOCK_BYTES:
            raise too_large
        return msgspec.msgpack.decode(zstandard.decompress(stored), type=kind)
    except (zstandard.ZstdError, msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"a block is unreadable ({error})") from error
