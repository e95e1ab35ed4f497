import os
import select
import subprocess
import tty
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from billetscan.config.plc import PlcConfig, RtuConfig
from billetscan.plc.rtu_parser import RtuFrameParser, build_frame
from billetscan.plc.states import Reason
from billetscan_tools.simulator.rig import free_port
from tests.plc.bench import load
from tests.plc.test_tcp import PROBE, PROBED, REFUSALS, WRITE_READ_REQUEST, WRITE_READ_RESPONSE
from tests.support import PATIENCE_S, eventually

WRITE_ONE, WRITE_COIL = bytes.fromhex("06 00ca 0001"), bytes.fromhex("05 00c8 ff00")


@contextmanager
def cable(port=None):
    near, far = os.openpty()
    tty.setraw(far)
    if port:
        port.symlink_to(os.ttyname(far))
    try:
        yield near, os.ttyname(far)
    finally:
        if port:
            port.unlink()
        os.close(near)
        os.close(far)


def rtu_bench(make_bench, port):
    return load(make_bench(plc=PlcConfig(port=free_port(), rtu=RtuConfig(str(port), parity="none", unit=7))))


def ask(near, frame, timeout_s=PATIENCE_S):
    os.write(near, frame)
    return os.read(near, 300) if select.select([near], [], [], timeout_s)[0] else None


def test_the_checksum_is_that_of_a_well_known_frame():
    assert build_frame(1, bytes.fromhex("03 0000 000a")) == bytes.fromhex("01 03 0000 000a c5cd")


@given(st.binary(max_size=600), st.integers(0, 7), st.integers(1, 8), st.sampled_from([0, 1]))
def test_the_first_request_after_noise_or_a_truncated_frame_is_heard(noise, truncated, chunk, pause_s):
    parser, frame = RtuFrameParser(7), build_frame(7, PROBE)
    parser.feed_bytes(noise + build_frame(7, bytes.fromhex("10 00c8 0018 30"))[:truncated], 0)
    heard = [parser.feed_bytes(frame[at : at + chunk], pause_s * at) for at in range(0, len(frame), chunk)]
    assert heard[-1] == PROBE


def test_other_devices_broadcasts_and_bad_checksums_get_no_answer():
    parser, coil = RtuFrameParser(7), bytes.fromhex("05 00c8 ff00")
    frames = (
        build_frame(8, PROBE),
        build_frame(8, PROBED),
        build_frame(0, PROBE),
        build_frame(7, PROBE)[:-1] + b"\0",
        build_frame(7, coil),
    )
    assert [parser.feed_bytes(frame, at) for at, frame in enumerate(frames)] == [None] * 4 + [coil]


def feed_in_chunks(parser, received, chunk_bytes, monotonic_s=0):
    chunks = (received[index : index + chunk_bytes] for index in range(0, len(received), chunk_bytes))
    return [request for chunk in chunks if (request := parser.feed_bytes(chunk, monotonic_s))]


EXCHANGES = [
    (PROBE, PROBED),
    (WRITE_ONE, WRITE_ONE),
    (WRITE_COIL, b"\x85\x01"),
    (WRITE_READ_REQUEST, WRITE_READ_RESPONSE),
    (bytes.fromhex("10 00c8 0001 02 0001"), bytes.fromhex("10 00c8 0001")),
    # Followed by 0x00, this response is a valid request.
    (bytes.fromhex("03 0002 0001"), bytes.fromhex("03 02 0001")),
    # The registers of this response contain a valid request.
    (bytes.fromhex("03 0000 007c"), b"\x03\xf8" + build_frame(7, WRITE_ONE).center(248, b"\0")),
]


@given(
    exchanges=st.lists(st.sampled_from(EXCHANGES), max_size=12),
    does_adapter_echo=st.booleans(),
    stray_byte=st.sampled_from([b"", b"\x00", b"\xff"]),
    chunk_bytes=st.sampled_from([1, 3, 8, 62, 4096]),
)
def test_each_request_is_parsed_once_among_echoes_and_stray_bytes(
    exchanges, does_adapter_echo, stray_byte, chunk_bytes
):
    parser, echo = RtuFrameParser(7), b""
    for request, response in [(PROBE, PROBED), *exchanges]:
        frame = build_frame(7, request)
        assert feed_in_chunks(parser, echo + frame, chunk_bytes) == [request]
        parser.record_response(build_frame(7, response), 0)
        echo = stray_byte + (build_frame(7, response) + stray_byte) * does_adapter_echo


def exchange_frames(parser, request, response, monotonic_s=0):
    assert parser.feed_bytes(build_frame(7, request), monotonic_s) == request
    parser.record_response(build_frame(7, response), monotonic_s)


def test_a_corrupted_or_late_echo_starts_no_loop():
    parser = RtuFrameParser(7)
    for echo in build_frame(7, PROBED), build_frame(7, PROBED)[:-1] + b"?":
        exchange_frames(parser, PROBE, PROBED)
        assert parser.feed_bytes(echo, 0) is None
    exchange_frames(parser, WRITE_ONE, WRITE_ONE)
    assert parser.feed_bytes(build_frame(7, WRITE_ONE), 5) is None


@pytest.mark.parametrize("index", range(len(PROBED) + 3))
def test_corrupted_first_echo_starts_no_loop(index):
    parser, echo = RtuFrameParser(7), bytearray(build_frame(7, PROBED))
    echo[index] ^= 0x10
    exchange_frames(parser, PROBE, PROBED)
    assert parser.feed_bytes(bytes(echo), 0) is None
    exchange_frames(parser, WRITE_ONE, WRITE_ONE)
    assert parser.feed_bytes(build_frame(7, WRITE_ONE), 0) is None


@pytest.mark.parametrize("stray", [b"", b"\x00", b"\xff"])
def test_request_to_another_unit_shows_that_the_adapter_has_no_echo(stray):
    parser = RtuFrameParser(7)
    exchange_frames(parser, PROBE, PROBED)
    assert parser.feed_bytes(stray + build_frame(8, PROBE) + stray, 0) is None
    for _ in range(3):
        exchange_frames(parser, WRITE_ONE, WRITE_ONE)


def test_a_plc_that_only_ever_repeats_function_6_is_answered():
    parser = RtuFrameParser(7)
    for cycle in range(5):
        exchange_frames(parser, WRITE_ONE, WRITE_ONE, 0.15 * cycle)


def test_a_request_that_begins_with_the_previous_response_is_no_echo():
    unit, response = 3, bytes.fromhex("10 00c9 0008")
    # For this unit and range, the response's first CRC byte equals the request's byte count.
    request = build_frame(unit, response)[1:] + bytes(15)
    parser = RtuFrameParser(unit)
    for _ in range(3):
        assert feed_in_chunks(parser, build_frame(unit, request), 1) == [request]
        parser.record_response(build_frame(unit, response), 0)


def test_a_port_that_is_missing_or_replugged_is_shown_and_served_again(make_bench, tmp_path):
    bench = rtu_bench(make_bench, tmp_path / "rs485")
    with bench.serving():
        for _ in range(3):
            eventually(lambda: bench.read().status.reason == Reason.RTU_PORT_FAILED)
            with cable(tmp_path / "rs485") as (near, _):
                eventually(lambda: bench.read().status.reason == Reason.NONE)
                assert ask(near, build_frame(8, PROBE) + build_frame(7, PROBE)) == build_frame(7, PROBED)


def test_requests_are_refused_as_over_tcp(make_bench, tmp_path):
    bench = rtu_bench(make_bench, tmp_path / "rs485")
    with cable(tmp_path / "rs485") as (near, _), bench.serving():
        eventually(lambda: ask(near, build_frame(7, PROBE), timeout_s=2))
        for name, exchange in REFUSALS.items():
            request, response = (build_frame(7, bytes.fromhex(pdu)) for pdu in exchange)
            assert name == "read cut short" or ask(near, request) == response, name
    assert bench.read().status.alarms_waiting == 8


@pytest.fixture
def plc_descriptor(make_bench, tmp_path):
    """The PLC's end of a pty, whose other end a box with 8 alarms serves as unit 7."""
    bench = rtu_bench(make_bench, tmp_path / "rs485")
    with bench.serving():
        eventually(lambda: bench.link.rtu_port_failed)
        with cable(tmp_path / "rs485") as (descriptor, _):
            eventually(lambda: not bench.link.rtu_port_failed)
            yield descriptor


def test_function_23_writes_before_it_reads(plc_descriptor):
    assert ask(plc_descriptor, build_frame(7, WRITE_READ_REQUEST)) == build_frame(7, WRITE_READ_RESPONSE)


@pytest.mark.parametrize("stray_byte", [b"\x00", b"\xff", b"\xfe"])
def test_a_request_followed_by_a_stray_byte_is_answered(plc_descriptor, stray_byte):
    for request, response in (PROBE, PROBED), (WRITE_ONE, WRITE_ONE), (WRITE_COIL, b"\x85\x01"):
        assert ask(plc_descriptor, build_frame(7, request) + stray_byte, timeout_s=5) == build_frame(
            7, response
        )


def test_an_echoing_adapter_gets_one_response_for_each_request(plc_descriptor):
    exchanges = [(WRITE_ONE, WRITE_ONE)] * 2 + [(PROBE, PROBED)] + [(WRITE_ONE, WRITE_ONE)] * 2
    for request, response in exchanges:
        assert ask(plc_descriptor, build_frame(7, request)) == build_frame(7, response)
        assert ask(plc_descriptor, build_frame(7, response), timeout_s=0.05) is None


def test_a_plc_may_repeat_function_6_at_once(plc_descriptor):
    assert ask(plc_descriptor, build_frame(7, PROBE)) == build_frame(7, PROBED)
    for _ in range(20):
        assert ask(plc_descriptor, build_frame(7, WRITE_ONE), timeout_s=5) == build_frame(7, WRITE_ONE)


def test_mbpoll_acknowledges_over_rtu(make_bench, tmp_path, mbpoll):
    bench = rtu_bench(make_bench, tmp_path / "rs485")
    with cable(tmp_path / "rs485") as (box_end, _), cable() as (plc_end, device), bench.serving():
        eventually(lambda: ask(box_end, build_frame(7, PROBE), timeout_s=2))
        command = [
            mbpoll,
            "-m",
            "rtu",
            "-P",
            "none",
            "-a",
            "7",
            "-1",
            "-0",
            "-o",
            "10",
            "-r",
            "200",
            device,
            "6",
            "1",
        ]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as client:
            while client.poll() is None:
                for end in select.select([box_end, plc_end], [], [], 0.01)[0]:
                    os.write(plc_end if end == box_end else box_end, os.read(end, 300))
    status = bench.read().status
    assert (client.returncode, status.alarms_waiting, status.verdicts_waiting) == (0, 2, 0)
