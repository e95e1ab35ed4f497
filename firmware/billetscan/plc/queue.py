"""Numbered entries that wait until the PLC acknowledges them."""

from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from billetscan.plc.registers import AlarmSlot, Flag, VerdictSlot, as_word

CAPACITY = 12_000  # two full queues must fit in a page of the queue file
LAST_SEQUENCE = 0xFFFF  # followed by 1, as 0 is an empty slot

Slot = TypeVar("Slot", AlarmSlot, VerdictSlot)


class Queue(Struct, Generic[Slot]):
    waiting: list[Slot] = field(name="waiting")
    last_sequence: int = field(name="last_sequence", default=0)

    @property
    def full(self) -> bool:
        return len(self.waiting) >= CAPACITY

    @property
    def first_sequence(self) -> int:
        """0 for an empty queue."""
        return self.waiting[0].sequence if self.waiting else 0

    def push(self, slot: Slot, merged: Callable[[Slot, Slot], Slot]) -> Slot:
        """Returns the entry that stands for `slot`: in a full queue the last, which no PLC has seen."""
        if self.full:
            last = self.waiting[-1]
            first_billet = min(last.billet, slot.billet)
            further = max(last.billet + last.further_billets, slot.billet) - first_billet
            self.waiting[-1] = replace(
                merged(last, slot),
                sequence=last.sequence,
                billet=first_billet,
                further_billets=as_word(further),
                flags=int(last.flags | slot.flags | Flag.OVERFLOW),
            )
        else:
            self.last_sequence = self.last_sequence % LAST_SEQUENCE + 1
            self.waiting.append(replace(slot, sequence=self.last_sequence))
        return self.waiting[-1]

    def skip(self, numbers: int) -> None:
        self.last_sequence = (self.last_sequence + numbers) % LAST_SEQUENCE

    def acknowledge(self, sequence: int, shown: int) -> list[Slot]:
        """Remove and return the entries up to this one. A number not among those shown does nothing."""
        for at, slot in enumerate(self.waiting[:shown]):
            if slot.sequence == sequence:
                taken, self.waiting = self.waiting[: at + 1], self.waiting[at + 1 :]
                return taken
        return []

    def flag(self, flag: Flag, applies: Callable[[Slot], bool]) -> None:
        self.waiting = [
            replace(slot, flags=int(slot.flags | flag)) if applies(slot) else slot for slot in self.waiting
        ]
