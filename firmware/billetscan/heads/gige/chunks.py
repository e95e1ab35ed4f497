"""Reads the values that a head appends to a frame: each profile's timestamp and encoder count.

Aravis would take two calls for every value, and loses its way in padding.
"""

from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Bytes
from billetscan.heads.gige.device import Device
from billetscan.heads.gige.protocol import AT_FRAME_CHUNK, AT_PROFILE_BYTES, AT_PROFILE_CHUNK, CHUNK_TAG
from billetscan.heads.head import HeadError

Chunks = dict[int, Bytes]

_MOST_CHUNKS = 64
_SEARCHED_BYTES = 1024  # at a time
_LINE_SELECTOR = "ChunkScanLineSelector"


def split_chunks(payload: Bytes) -> Chunks:
    """By id. Each is followed by its tag, so they are found from the end, before any zeros of padding."""
    data = payload.data
    end = len(data) - _trailing_zeros(data) // 4 * 4
    chunks: Chunks = {}
    while end >= CHUNK_TAG.size and len(chunks) < _MOST_CHUNKS:
        end -= CHUNK_TAG.size
        chunk_id, length = CHUNK_TAG.unpack_from(data, end)
        if length > end or chunk_id in chunks:
            break
        chunks[chunk_id] = payload[end - length : end]
        end -= length
    return chunks


def _trailing_zeros(data: memoryview) -> int:
    for end in range(len(data), 0, -_SEARCHED_BYTES):
        start = max(0, end - _SEARCHED_BYTES)
        if kept := len(bytes(data[start:end]).rstrip(b"\0")):
            return len(data) - start - kept
    return len(data)


@dataclass(frozen=True, slots=True)
class Field:
    """Where one value lies: once in a frame, or every `stride` bytes for its lines."""

    chunk_id: int
    offset: int
    dtype: str
    stride: int = 0

    def read(self, chunks: Chunks, lines: int = 1) -> NDArray[Any]:
        if self.chunk_id not in chunks:
            raise HeadError(
                f"sends no chunk {self.chunk_id:#x}; check the key chunks, and enable it in features"
            )
        try:
            return np.ndarray(lines, self.dtype, chunks[self.chunk_id].data, self.offset, self.stride)
        except (TypeError, ValueError):
            raise HeadError(f"sends a chunk {self.chunk_id:#x} that is too short for its frame") from None


@dataclass(frozen=True, slots=True)
class LineFields:
    timestamp: Field
    encoder: Field
    valid_lines: Field | None = None


AT_FIELDS = LineFields(
    timestamp=Field(AT_PROFILE_CHUNK, 0, "<u8", AT_PROFILE_BYTES),
    encoder=Field(AT_PROFILE_CHUNK, 12, "<i4", AT_PROFILE_BYTES),
    valid_lines=Field(AT_FRAME_CHUNK, 0, "<u4"),
)


class ChunkMap:
    """Finds chunk features in a device's own description, as SICK's heads need."""

    def __init__(self, device: Device) -> None:
        self._device = device
        try:
            root = ElementTree.fromstring(device.description())
        except ElementTree.ParseError as error:
            raise HeadError(f"has an unreadable GenICam description: {error}") from error
        self._nodes: dict[str, dict[str, str]] = {}
        for parent in root.iter():
            for node in parent:
                if (name := node.get("Name")) and _tag(node) not in ("EnumEntry", "pVariable"):
                    shared = list(parent) if _tag(node) == "StructEntry" else []
                    self._nodes[name] = {_tag(each): (each.text or "").strip() for each in (*shared, *node)}
                    self._nodes[name]["kind"] = _tag(node)

    def __contains__(self, feature: str) -> bool:
        return feature in self._nodes

    def line_fields(self) -> LineFields:
        return LineFields(self._per_line("ChunkTimestamp"), self._per_line("ChunkEncoderValue"))

    def field(self, feature: str) -> Field:
        """As the selectors now stand."""
        name = feature
        try:
            for _ in range(8):
                name = self._nodes[name].get("pValue", name)
            register = self._nodes[name]
            length = int(register["Length"], 0)
            bits = (
                abs(int(register.get("MSB", "0"), 0) - int(register.get("LSB", f"{8 * length - 1}"), 0)) + 1
            )
            chunk_id = int(self._nodes[register["pPort"]]["ChunkID"], 16)
        except (KeyError, ValueError):
            raise HeadError(f"has no chunk register for {feature}; check the key chunks") from None
        if length not in (4, 8) or bits != 8 * length:
            raise HeadError(f"has a {feature} of {bits} bits, where 32 or 64 are expected")
        order = ">" if register.get("Endianess") == "BigEndian" else "<"
        kind = "f" if register["kind"] == "FloatReg" else "u"
        return Field(chunk_id, self._device.address_of(name), f"{order}{kind}{length}")

    def _per_line(self, feature: str) -> Field:
        self._device.set(_LINE_SELECTOR, "1")
        second = self.field(feature)
        self._device.set(_LINE_SELECTOR, "0")
        first = self.field(feature)
        if second.offset <= first.offset:
            raise HeadError(f"has one {feature} for a frame, where one for each line is needed")
        return Field(first.chunk_id, first.offset, first.dtype, second.offset - first.offset)


def _tag(node: ElementTree.Element) -> str:
    return node.tag.rpartition("}")[2]
