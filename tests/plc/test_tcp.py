import random
import re
import socket
import struct
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from billetscan.config.plc import PlcConfig
from billetscan.plc.registers import READ_SIZE, ReadBlock, WriteBlock
from billetscan.plc.states import State
from billetscan.plc.tcp import MAX_CLIENTS
from billetscan.results import Kind, Verdict
from billetscan_tools.simulator.plc import SimulatedPlc
from billetscan_tools.simulator.rig import free_port
from tests.plc.bench import alarm, load
from tests.support import PATIENCE_S, eventually

PROBE, PROBED = bytes.fromhex("03 0000 0002"), bytes.fromhex("03 04 12345678")


@pytest.fixture
def box(bench):
    with load(bench).serving():
        yield bench.config.plc


def connect(box, source="127.0.0.1"):
    return socket.create_connection((box.address, box.port), PATIENCE_S, (source, 0))


def frame(pdu, unit=1, transaction=1):
    return struct.pack(">HHHB", transaction, 0, len(pdu) + 1, unit) + pdu


def reply(connection):
    with suppress(ConnectionResetError):
        return connection.recv(300)[7:]
    return b""


def ask(box, request, unit=1, source="127.0.0.1"):
    with connect(box, source) as connection:
        connection.sendall(frame(request, unit))
        return reply(connection)


def waiting(box):
    return struct.unpack(">2H", ask(box, bytes.fromhex("03 0005 0002"))[2:])


def poll(mbpoll, box, options, *values):
    command = [mbpoll, "-1", "-0", "-o", "10", "-p", str(box.port), *options.split(), box.address, *values]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", output, re.MULTILINE)]


def test_mbpoll_reads_the_map_and_acknowledges(box, mbpoll):
    block = poll(mbpoll, box, "-r 0 -c 124")
    assert block[:7] == [0x1234, 0x5678, 1, 1, 2, 8, 1]
    assert block[20:33] == [1, 3, 1, 4464, 0, 100, 0, 109, 2, 1500, 0, 0, 2]
    assert block[92:109] == [1, 2, 1, 4464, 0, 10_000, 980, 8, 0, 0, 1, *[0] * 6]
    assert poll(mbpoll, box, "-r 22 -t 4:int -B") == [70_000]
    poll(mbpoll, box, "-r 200", "6")
    assert waiting(box) == (2, 1)
    poll(mbpoll, box, "-r 201", "1", "77")
    assert (waiting(box), poll(mbpoll, box, "-r 200 -c 3")) == ((2, 0), [6, 1, 77])


def test_low_word_first_turns_numbers_and_leaves_text(make_bench, mbpoll):
    bench = load(make_bench(plc=PlcConfig(port=free_port(), word_order="low_first")))
    with bench.serving():
        assert poll(mbpoll, bench.config.plc, "-r 0 -c 2") == [0x5678, 0x1234]
        assert poll(mbpoll, bench.config.plc, "-r 22 -t 4:int") == [70_000]
        poll(mbpoll, bench.config.plc, "-r 202", "1", "0", "0", "0", str(0x4142), str(0x4300))
    assert bench.link.inbox.commands(0).piece_id == "ABC"


def test_the_simulated_plc_paints_each_alarm_once(box):
    with closing(SimulatedPlc(box)) as plc:
        eventually(lambda: plc.cycle().alarms_waiting == 0)
    assert [(mark.kind, mark.start_mm) for mark in plc.marks] == [(Kind.PIT, 100 * n) for n in range(1, 9)]
    assert [(each.billet, each.verdict) for each in plc.judgements] == [(70_000, Verdict.DEFECTIVE)]


def test_no_read_is_torn_while_alarms_come_and_go(bench):
    with bench.serving() as call, closing(SimulatedPlc(bench.config.plc)) as plc:
        for number in range(1, 301):
            call(bench.deliver, alarm(10 * number))
            block = plc.read()
            assert len(block.alarms) == min(block.status.alarms_waiting, 6)
            assert all(slot.start_mm == 10 * slot.sequence for slot in block.alarms)
            if number % 4 == 0:
                plc.cycle()


def test_all_zeros_promise_nothing():
    block = ReadBlock.from_registers([0] * READ_SIZE)
    assert (block.status.state, block.alarms, block.verdicts) == (State.NOT_INSPECTING, [], [])


@pytest.mark.parametrize("unit", [0, 1, 255])
def test_any_unit_is_answered(box, unit):
    assert ask(box, PROBE, unit) == PROBED


# Function 23: acknowledge alarm 6 and verdict 1, then read the two queue lengths.
WRITE_READ_REQUEST = bytes.fromhex("17 0005 0002 00c8 0002 04 0006 0001")
WRITE_READ_RESPONSE = bytes.fromhex("17 04 0002 0000")


def test_function_23_writes_before_it_reads(box):
    assert ask(box, WRITE_READ_REQUEST) == WRITE_READ_RESPONSE
    assert ask(box, bytes.fromhex("17 00c8 0003 00ca 0001 02 004d")) == bytes.fromhex("17 06 0006 0001 004d")


def test_function_23_carries_a_whole_plc_cycle(box):
    outputs = struct.pack(">24H", *WriteBlock(alarm_sequence=6).to_registers())
    response = ask(box, struct.pack(">B4HB", 23, 0, READ_SIZE, 200, 24, 48) + outputs)
    block = ReadBlock.from_registers(struct.unpack(f">{READ_SIZE}H", response[2:]))
    assert [slot.sequence for slot in block.alarms] == [7, 8]


REFUSALS = {
    "write to the read block": ("06 0005 0001", "86 02"),
    "write from before the write block": ("10 00c7 0002 04 0001 0001", "90 02"),
    "write past the write block": ("10 00c8 0019 32" + "0001" * 25, "90 02"),
    "write with a wrong byte count": ("10 00c8 0002 02 0001", "90 03"),
    "write nothing": ("10 00c8 0000 00", "90 03"),
    "read past the read block": ("03 0078 0008", "83 02"),
    "read too much": ("03 0000 007e", "83 03"),
    "read cut short": ("03 00", "83 01"),
    "write a coil": ("05 00c8 ff00", "85 01"),
    "read a file record": ("14 07 06 0001 0000 0001", "94 01"),
    "write, then read past the read block": ("17 0fff 0001 00c8 0001 02 0001", "97 02"),
    "write, then read too much": ("17 0000 007e 00c8 0001 02 0001", "97 03"),
    "write, then read nothing": ("17 0000 0000 00c8 0001 02 0001", "97 03"),
    "write past the write block, then read": ("17 0000 0001 00c8 0019 32" + "0001" * 25, "97 02"),
    "write to the read block, then read": ("17 0000 0001 0005 0001 02 0001", "97 02"),
    "write with a wrong byte count, then read": ("17 0000 0001 00c8 0002 02 0001", "97 03"),
    "write nothing, then read": ("17 0000 0001 00c8 0000 00", "97 03"),
    "read a FIFO": ("18 0000", "98 01"),
}


def test_any_other_request_is_refused_and_changes_nothing(box):
    for name, (request, response) in REFUSALS.items():
        assert (ask(box, bytes.fromhex(request)), waiting(box)) == (bytes.fromhex(response), (8, 1)), name


def test_random_requests_are_answered_and_acknowledge_nothing(box):
    draw = random.Random(0)
    with connect(box) as connection:
        for _ in range(5000):
            function = draw.choice([3, 6, 16, 23, draw.randrange(44), draw.randrange(256)])
            body = bytes(draw.choice([0, 1, draw.randrange(256)]) for _ in range(draw.randrange(12)))
            connection.sendall(frame(bytes([function]) + body))
            served = [function] if function in (3, 6, 16, 23) else []
            assert reply(connection)[0] in [*served, function | 0x80]
    assert waiting(box) == (8, 1)


def test_a_client_that_has_finished_sending_gets_answers_and_refusals_in_order(box):
    with connect(box) as connection, connection.makefile("rb") as replies:
        connection.sendall((frame(PROBE) + frame(b"\x63\0")) * 50)
        connection.shutdown(socket.SHUT_WR)
        assert replies.read() == (frame(PROBED) + frame(b"\xe3\1")) * 50


def test_a_client_that_reads_no_answers_is_held_up_alone(box):
    def flood():
        for _ in range(10_000):
            connection.sendall(frame(bytes.fromhex("03 00c8 0018")) * 100)

    with connect(box) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        connection.settimeout(1)
        with pytest.raises(TimeoutError):
            flood()
        assert waiting(box) == (8, 1)


def test_split_and_pipelined_requests_are_answered_in_order(box):
    with connect(box) as connection, connection.makefile("rb") as replies:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in frame(PROBE, transaction=0):
            connection.sendall(bytes([byte]))
            time.sleep(0.002)
        connection.sendall(b"".join(frame(PROBE, transaction=number) for number in range(1, 500)))
        expected = b"".join(frame(PROBED, transaction=number) for number in range(500))
        assert replies.read(len(expected)) == expected


@pytest.mark.parametrize(
    "stream", [b"GET / HTTP/1.1\r\n\r\n", bytes(12), bytes.fromhex("0001 0000 ffff 01 03")]
)
def test_what_is_not_modbus_ends_only_its_own_connection(box, stream):
    with connect(box) as connection:
        connection.sendall(stream)
        assert reply(connection) == b""
    assert waiting(box) == (8, 1)


def test_idle_clients_neither_lock_out_nor_displace_the_plc(box):
    with ExitStack() as stack:
        plc = stack.enter_context(connect(box))
        plc.sendall(frame(PROBE))
        assert reply(plc) == PROBED
        idle = [stack.enter_context(connect(box)) for _ in range(2 * MAX_CLIENTS)]
        assert (ask(box, PROBE), reply(idle[0])) == (PROBED, b"")
        plc.sendall(frame(PROBE))
        assert reply(plc) == PROBED


def test_three_thousand_reconnects_leave_no_descriptor_behind(box):
    def sockets():
        with suppress(FileNotFoundError):  # one has just closed
            return sum(entry.is_socket() for entry in Path("/proc/self/fd").iterdir())

    before = eventually(sockets)
    for _ in range(3000):
        assert ask(box, PROBE) == PROBED
    eventually(lambda: eventually(sockets) <= before)


def test_only_listed_clients_and_the_box_itself_are_served(make_bench):
    bench = make_bench(plc=PlcConfig(port=free_port(), clients=["127.0.0.2", "127.0.1.0/24"]))
    with bench.serving():
        sources = "127.0.0.1", "127.0.0.2", "127.0.1.9", "127.0.0.3"
        assert [ask(bench.config.plc, PROBE, source=source) for source in sources] == [PROBED] * 3 + [b""]
