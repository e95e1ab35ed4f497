"""Writes the register reference and the tag list from the map: `python -m billetscan_tools.register_docs`."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from billetscan.plc import registers
from billetscan.plc.record import Record, layout
from billetscan.plc.registers import AlarmSlot, Status, VerdictSlot, WriteBlock
from billetscan.plc.states import Reason

_FIRST_HOLDING_REGISTER = 40001  # as tools that count from one call it


def generated() -> dict[str, str]:
    """By path from the repository's root."""
    return {"docs/registers.md": "\n\n".join(_reference()) + "\n", "board/plc/tags.csv": _tag_list()}


def _reference() -> Iterator[str]:
    write_end = registers.WRITE_ADDRESS + WriteBlock.SIZE - 1
    last_field = layout(VerdictSlot)[-1]
    last_address = registers.VERDICT_ADDRESSES[-1] + last_field.offset + last_field.coding.size - 1
    yield "# Registers"
    yield "<!-- Generated from the map by `python -m billetscan_tools.register_docs`. -->"
    yield (
        f"Holding registers, counted from 0. Read 0 to {registers.READ_SIZE - 1} in one request, and write "
        f"{registers.WRITE_ADDRESS} to {write_end} in one. Registers that are not listed read 0.\n"
        f"Registers 0 to {last_address} hold every field, for a client that is limited to 120 a request.\n"
        "[The PLC link](plc.md) explains their use; [tags.csv](../board/plc/tags.csv) lists them for import."
    )
    yield "## Status"
    yield _fields(Status, 0)
    for title, record, addresses in (
        ("Alarms", AlarmSlot, registers.ALARM_ADDRESSES),
        ("Verdicts", VerdictSlot, registers.VERDICT_ADDRESSES),
    ):
        yield f"## {title}"
        yield f"Oldest first, in slots that start at {', '.join(map(str, addresses))}."
        yield _fields(record, 0, "+")
    yield "## Write block"
    yield _fields(WriteBlock, registers.WRITE_ADDRESS)
    yield "## States and reasons"
    yield "Where several reasons hold, one of state 0 is shown first, and then the one of the highest state."
    yield _table(
        ("`state`", "`reason`", "Name", "When"),
        (
            (
                f"{each.state:d} {each.state.key.replace('_', ' ')}",
                int(each),
                each.key,
                each.meaning,
            )
            for each in sorted(Reason, key=lambda each: each.state)
        ),
    )
    yield "## Flags"
    yield _table(
        ("Bit", "Name", "Meaning"),
        (
            (flag.bit_length() - 1, registers.FLAG_KEYS[flag], text)
            for flag, text in registers.FLAG_MEANINGS.items()
        ),
    )


def _fields(record: type[Record], base: int, sign: str = "") -> str:
    def span(first: int, size: int) -> str:
        return f"{sign}{first}" + (f"-{first + size - 1}" if size > 1 else "")

    return _table(
        ("Offset" if sign else "Address", "Name", "Type", "Meaning"),
        (
            (span(base + each.offset, each.coding.size), f"`{each.name}`", each.coding.iec_type, each.meaning)
            for each in layout(record)
        ),
    )


def _table(titles: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (titles, ("---",) * len(titles), *rows))


def _tag_list() -> str:
    blocks: list[tuple[str, type[Record], int]] = [("status", Status, 0)]
    blocks += [(f"alarm{n}", AlarmSlot, at) for n, at in enumerate(registers.ALARM_ADDRESSES, start=1)]
    blocks += [(f"verdict{n}", VerdictSlot, at) for n, at in enumerate(registers.VERDICT_ADDRESSES, start=1)]
    blocks += [("write", WriteBlock, registers.WRITE_ADDRESS)]
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    table.writerow(("tag", "address", "register", "words", "type", "access", "description"))
    for prefix, record, base in blocks:
        access = "read/write" if record is WriteBlock else "read"
        for field in layout(record):
            address, coding = base + field.offset, field.coding
            place = address, _FIRST_HOLDING_REGISTER + address, coding.size
            table.writerow((f"{prefix}_{field.name}", *place, coding.iec_type, access, field.meaning))
    return text.getvalue()


if __name__ == "__main__":
    for name, content in generated().items():
        Path(name).write_text(content)
