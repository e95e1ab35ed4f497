"""A run of registers, declared as a struct whose annotations give each field's type and meaning."""

import functools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, get_args

import msgspec

from billetscan.config.plc import WordOrder


@dataclass(frozen=True, slots=True)
class Coding:
    iec_type: str
    format: str  # for `struct`

    @property
    def size(self) -> int:
        return struct.calcsize(">" + self.format) // 2


UINT = Coding("UINT", "H")
WORD = Coding("WORD", "H")
UDINT = Coding("UDINT", "I")
DINT = Coding("DINT", "i")
TEXT = Coding("STRING[32]", "32s")


@dataclass(frozen=True, slots=True)
class Field:
    offset: int
    name: str  # in the tag list and the API: the struct field's encoded name
    attribute_name: str
    coding: Coding
    meaning: str

    def pack(self, value: Any, order: WordOrder) -> list[int]:
        packed = struct.pack(">" + self.coding.format, value)
        return self._ordered(struct.unpack(f">{self.coding.size}H", packed), order)

    def unpack(self, registers: Sequence[int], order: WordOrder) -> Any:
        own = self._ordered(registers[self.offset : self.offset + self.coding.size], order)
        return struct.unpack(">" + self.coding.format, struct.pack(f">{len(own)}H", *own))[0]

    def _ordered(self, words: Sequence[int], order: WordOrder) -> list[int]:
        return list(words[::-1] if order == "low_first" and self.coding is not TEXT else words)


class Record(msgspec.Struct, frozen=True, array_like=True):
    """Fields stand in register order. Registers after the last read zero, and leave the map room to grow."""

    SIZE: ClassVar[int]

    def to_registers(self, order: WordOrder = "high_first") -> list[int]:
        registers = [
            word
            for each in layout(type(self))
            for word in each.pack(getattr(self, each.attribute_name), order)
        ]
        return registers + [0] * (self.SIZE - len(registers))

    @classmethod
    def from_registers(cls, registers: Sequence[int], order: WordOrder = "high_first") -> Self:
        return cls(*(each.unpack(registers, order) for each in layout(cls)))


@functools.cache
def layout(record: type[Record]) -> tuple[Field, ...]:
    return tuple(_fields(record))


def _fields(record: type[Record]) -> Iterator[Field]:
    offset = 0
    for field in msgspec.structs.fields(record):
        _, coding, meaning = get_args(field.type)
        yield Field(offset, field.encode_name, field.name, coding, meaning)
        offset += coding.size
    assert offset <= record.SIZE
