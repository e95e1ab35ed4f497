import re

import pytest

from billetscan.plc import registers
from billetscan.plc.record import layout
from billetscan.plc.registers import AlarmSlot, Flag, Status, VerdictSlot, WriteBlock
from billetscan_tools.register_docs import generated
from tests.support import REPOSITORY


@pytest.mark.parametrize("name", generated())
def test_what_is_generated_from_the_map_is_up_to_date(name):
    assert (REPOSITORY / name).read_text() == generated()[name], (
        "run python -m billetscan_tools.register_docs"
    )


def test_the_fixed_registers_stay_put_and_each_block_fits_one_request():
    fixed = [(field.offset, field.name) for field in layout(Status)[:5]]
    assert fixed == [
        (0, "word_order_probe"),
        (2, "map_version"),
        (3, "state"),
        (4, "heartbeat"),
        (5, "alarms_waiting"),
    ]
    assert (registers.READ_SIZE <= 125, WriteBlock.SIZE <= 123) == (True, True)
    assert set(registers.FLAG_MEANINGS) == set(Flag)


def test_registers_0_to_118_hold_every_field_for_clients_limited_to_120():
    last_field = layout(VerdictSlot)[-1]
    assert registers.VERDICT_ADDRESSES[-1] + last_field.offset + last_field.coding.size - 1 == 118
    assert "Registers 0 to 118 hold every field" in generated()["docs/registers.md"]


def test_the_structured_text_has_the_addresses_of_the_map():
    known = vars(registers).copy()
    for prefix, record in {
        "STATUS": Status,
        "ALARM": AlarmSlot,
        "VERDICT": VerdictSlot,
        "WRITE": WriteBlock,
    }.items():
        known |= {f"{prefix}_{field.name.upper()}": field.offset for field in layout(record)}
        known[f"{prefix}_SIZE"] = record.SIZE
    source = (REPOSITORY / "board/plc/billetscan.st").read_text()
    known |= {f"FLAG_{flag.name}": flag for flag in Flag}
    known |= {f"KIND_{kind.name}": code for kind, code in registers.KIND_CODES.items()}
    map_section = source.split("VAR CONSTANT")[1]
    constants = {name: int(value) for name, value in re.findall(r"(\w+) : \w+ := (\d+);", map_section)}
    assert len(constants) > 20
    assert constants == {name: known[name] for name in constants}
    assert f"Rx : ARRAY[0..{registers.READ_SIZE - 1}]" in source
    assert f"Tx : ARRAY[0..{WriteBlock.SIZE - 1}]" in source
