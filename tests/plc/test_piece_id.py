import struct

import pytest

from billetscan.config.plc import PlcConfig
from billetscan.plc.registers import WriteBlock

PIECE_ID_OFFSET = 6


@pytest.mark.parametrize(
    ("byte_order", "string_format", "plc_memory", "expected"),
    [
        ("high_first", "zero_terminated", b"H17-3\0old", "H17-3"),
        ("low_first", "zero_terminated", b"H17-3\0old", "H17-3"),
        ("low_first", "zero_terminated", b"S\xfcd\n7   ", "Süd?7"),
        ("low_first", "zero_terminated", b"0123456789abcdef" * 2, "0123456789abcdef" * 2),
        ("high_first", "siemens_string", b"\x1e\x05H17-3old", "H17-3"),
        ("low_first", "siemens_string", b"\x1e\x05H17-3old", "H17-3"),
        ("high_first", "siemens_string", b"\xfe\x28" + b"0123456789" * 3, "0123456789" * 3),
        ("high_first", "siemens_string", b"\x1e\x00old", None),
        ("high_first", "siemens_string", b"", None),
    ],
)
def test_the_piece_id_is_decoded_as_configured(make_bench, byte_order, string_format, plc_memory, expected):
    bench = make_bench(plc=PlcConfig(piece_id_byte_order=byte_order, piece_id_format=string_format))
    words = struct.unpack(">16H" if byte_order == "high_first" else "<16H", plc_memory.ljust(32, b"\0"))
    bench.link.write(0, [*WriteBlock(plc_heartbeat=1).to_registers()[:PIECE_ID_OFFSET], *words], 0)
    assert bench.link.inbox.commands(0).piece_id == expected
