"""The holding registers, defined once. docs/registers.md and the tag list are generated from this."""

from collections.abc import Sequence
from enum import IntFlag
from typing import Annotated, Self

from msgspec import Struct

from billetscan.config.plc import WordOrder
from billetscan.plc.record import DINT, TEXT, UDINT, UINT, WORD, Record
from billetscan.results import Kind, Verdict

MAP_VERSION = 1
WORD_ORDER_PROBE = 0x12345678

ALARM_SLOTS = 6
VERDICT_SLOTS = 2
WRITE_ADDRESS = 200

ALL_HEADS = 0
TO_THE_TAIL_MM = 2**31 - 1

KIND_CODES = {Kind.CRACK: 1, Kind.SEAM: 2, Kind.PIT: 3, Kind.TRANSVERSE: 4, Kind.UNINSPECTED: 5, Kind.TEST: 6}
# Zero is never good news: it is what a PLC holds after a link error.
VERDICT_CODES = {Verdict.UNINSPECTED: 0, Verdict.GOOD: 1, Verdict.DEFECTIVE: 2}
PRESENCE_CODES = {None: 0, False: 1, True: 2}


class Flag(IntFlag):
    OVERFLOW = 1
    TOO_LATE = 2
    SHADOW = 4
    PLC_SILENT = 8
    POSITION_UNCERTAIN = 16


# With TOO_LATE, on which a PLC program that does not know POSITION_UNCERTAIN diverts the billet.
MISPLACED_FLAGS = Flag.POSITION_UNCERTAIN | Flag.TOO_LATE

# The names in JSON, in `billetscan status` and in the register reference.
FLAG_KEYS = {
    Flag.OVERFLOW: "overflow",
    Flag.TOO_LATE: "too_late",
    Flag.SHADOW: "shadow",
    Flag.PLC_SILENT: "plc_silent",
    Flag.POSITION_UNCERTAIN: "position_uncertain",
}

FLAG_MEANINGS = {
    Flag.OVERFLOW: "A queue was full, so entries were merged",
    Flag.TOO_LATE: "A mark reached the gun before it was acknowledged, or the box lost track of it",
    Flag.SHADOW: "Shadow mode is on (status only)",
    Flag.PLC_SILENT: "`plc_heartbeat` stands still, so the commands count as unknown (status only)",
    Flag.POSITION_UNCERTAIN: "The marks may be misplaced. In the status: `position_mm` is only an estimate",
}


class Status(Record, frozen=True):
    SIZE = 20

    word_order_probe: Annotated[int, UDINT, "0x12345678"]
    map_version: Annotated[int, UINT, f"{MAP_VERSION}"]
    state: Annotated[int, UINT, "0 not inspecting, 1 normal, then the other states of NAMUR NE 107"]
    heartbeat: Annotated[int, UINT, "Counts up only while some head's profiles are being judged. Wraps"]
    alarms_waiting: Annotated[int, UINT, "Including those not yet shown in a slot"]
    verdicts_waiting: Annotated[int, UINT, "Including those not yet shown in a slot"]
    reason: Annotated[int, UINT, "Why the state is what it is"]
    billet: Annotated[int, UDINT, "The latest billet to arrive; 0 until this inspector has seen one"]
    position_mm: Annotated[int, DINT, "How far that billet's head end is past the line's reference point"]
    lost_profiles: Annotated[int, UDINT, "Of all heads, since the inspector started"]
    flags: Annotated[int, WORD, "The flags that hold now"]
    boot_count: Annotated[int, UINT, "Counts every start of the inspector. Wraps"]
    reason_head: Annotated[int, UINT, "The head that the reason is about, or 0"]
    gun_distance_mm: Annotated[int, UDINT, "From the reference point to the gun; 0 if not configured"]


class AlarmSlot(Record, frozen=True):
    SIZE = 12

    sequence: Annotated[int, UINT, "1 to 65,535, then 1 again. 0 is an empty slot"]
    kind: Annotated[int, UINT, ", ".join(f"{code} {kind}" for kind, code in KIND_CODES.items())]
    billet: Annotated[int, UDINT, "The billet's number. Numbers go on across restarts"]
    start_mm: Annotated[int, DINT, "Where to start painting, from the billet's head end"]
    end_mm: Annotated[int, DINT, f"Where to stop. {TO_THE_TAIL_MM:,} is the tail"]
    head: Annotated[int, UINT, "The corner: its head's place in the configuration, from 1. 0 is all corners"]
    depth_um: Annotated[int, UINT, "The greatest depth, in micrometres"]
    flags: Annotated[int, WORD, "The flags of this mark"] = 0
    further_billets: Annotated[int, UINT, "After an overflow: how many following billets it also covers"] = 0


class VerdictSlot(Record, frozen=True):
    SIZE = 16

    sequence: Annotated[int, UINT, "As for alarms, counted apart"]
    verdict: Annotated[int, UINT, ", ".join(f"{code} {name}" for name, code in VERDICT_CODES.items())]
    billet: Annotated[int, UDINT, "The billet's number"]
    length_mm: Annotated[int, DINT, "0 if unknown"]
    coverage_permille: Annotated[int, UINT, "The share of the surface facing the heads that was judged"]
    flaws: Annotated[int, UINT, "How many were found, up to 65,535"]
    flags: Annotated[int, WORD, "The flags of this billet's marks, or of this verdict"] = 0
    further_billets: Annotated[int, UINT, "After an overflow: how many following billets it also covers"] = 0
    recipe: Annotated[int, UINT, "The recipe that judged it: its place in the configuration, from 1"] = 0


class WriteBlock(Record, frozen=True):
    SIZE = 24

    alarm_sequence: Annotated[int, UINT, "Acknowledges the alarm with this number, and those before it"] = 0
    verdict_sequence: Annotated[int, UINT, "Acknowledges verdicts in the same way"] = 0
    plc_heartbeat: Annotated[int, UINT, "Any value that keeps changing. The registers below need it"] = 0
    billet_present: Annotated[int, UINT, "At the reference point: 0 unknown, 1 no, 2 yes"] = 0
    recipe: Annotated[int, UINT, "For the next billet: its place in the configuration, from 1. 0 unknown"] = 0
    line_speed_mm_s: Annotated[int, UINT, "0 unknown"] = 0
    piece_id: Annotated[
        bytes, TEXT, "For the next billet: Latin-1. By default high byte first, ended by a zero byte"
    ] = b""


ALARMS_ADDRESS = Status.SIZE
VERDICTS_ADDRESS = ALARMS_ADDRESS + ALARM_SLOTS * AlarmSlot.SIZE
READ_SIZE = VERDICTS_ADDRESS + VERDICT_SLOTS * VerdictSlot.SIZE
ALARM_ADDRESSES = range(ALARMS_ADDRESS, VERDICTS_ADDRESS, AlarmSlot.SIZE)
VERDICT_ADDRESSES = range(VERDICTS_ADDRESS, READ_SIZE, VerdictSlot.SIZE)


class ReadBlock(Struct, frozen=True):
    """All that a PLC reads, from address 0 in one request. Only filled slots are listed."""

    status: Status
    alarms: Sequence[AlarmSlot]
    verdicts: Sequence[VerdictSlot]

    def to_registers(self, order: WordOrder = "high_first") -> list[int]:
        registers = self.status.to_registers(order)
        for slots, end in ((self.alarms, VERDICTS_ADDRESS), (self.verdicts, READ_SIZE)):
            registers += [register for slot in slots for register in slot.to_registers(order)]
            registers += [0] * (end - len(registers))
        return registers

    @classmethod
    def from_registers(cls, registers: Sequence[int], order: WordOrder = "high_first") -> Self:
        return cls(
            Status.from_registers(registers, order),
            [AlarmSlot.from_registers(registers[at:], order) for at in ALARM_ADDRESSES if registers[at]],
            [VerdictSlot.from_registers(registers[at:], order) for at in VERDICT_ADDRESSES if registers[at]],
        )


def as_word(value: float) -> int:
    return int(min(max(0, value), 0xFFFF))


def as_mm(length_mm: float) -> int:
    return round(min(max(length_mm, -TO_THE_TAIL_MM), TO_THE_TAIL_MM))
