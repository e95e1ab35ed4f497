import itertools
import struct
import zlib

import pytest
from cobs import cobs
from hypothesis import given
from hypothesis import strategies as st

from billetscan.heads.serial_protocol import Decoder, Frame, encode, frame_bytes
from tests.support import SAMPLE_CONFIG

counters = st.integers(0, 2**32 - 1)


@st.composite
def frames(draw):
    points = draw(st.integers(1, 300))
    noise = draw(st.randoms(use_true_random=True))
    reflectance = noise.randbytes(points * draw(st.booleans()))
    return Frame(draw(counters), draw(counters), draw(counters), noise.randbytes(2 * points), reflectance)


@given(st.lists(st.tuples(st.binary(max_size=40), frames()), max_size=6), st.lists(st.integers(0, 3000)))
def test_frames_survive_garbage_between_them_and_any_cutting(parts, cuts):
    stream = b"".join(garbage + b"\0" + encode(frame) for garbage, frame in parts)
    decoder = Decoder()
    pieces = itertools.pairwise([0, *sorted(cuts), None])
    assert [frame for a, b in pieces for frame in decoder.feed(stream[a:b])] == [frame for _, frame in parts]


@given(frames(), frames(), st.data())
def test_a_damaged_frame_is_dropped_and_the_next_is_read(first, second, data):
    damaged = bytearray(encode(first))
    damaged[data.draw(st.integers(0, len(damaged) - 2))] ^= data.draw(st.integers(1, 255))
    assert Decoder().feed(bytes(damaged) + encode(second)) == [second]


@given(frames())
def test_no_frame_is_longer_than_the_bandwidth_sum_assumes(frame):
    assert len(encode(frame)) <= frame_bytes(frame.points, bool(frame.reflectance))


def test_the_largest_frame_is_read_after_endless_garbage():
    frame, decoder = Frame(1, 2, 3, b"\1" * 8192, b"\1" * 4096), Decoder()
    for _ in range(100):
        assert decoder.feed(b"\xff" * 100_000) == []
    assert decoder.feed(b"\0" + encode(frame)[:-1]) + decoder.feed(b"\0") == [frame]


@pytest.mark.parametrize(("version", "points", "complaint"), [(2, 1, "version 2"), (1, 7, "length")])
def test_an_intact_frame_that_breaks_the_rules_is_explained(version, points, complaint):
    body = struct.pack("<BBHIIIH", version, 0, points, 1, 2, 3, 4)
    decoder = Decoder()
    assert decoder.feed(cobs.encode(body + struct.pack("<I", zlib.crc32(body))) + b"\0") == []
    assert complaint in decoder.complaint


def test_the_example_in_the_docs_decodes_as_it_says():
    page = (SAMPLE_CONFIG.parents[1] / "docs" / "serial-protocol.md").read_text()
    wire = bytes.fromhex(page.split("on the wire:")[1].split("```")[0])
    assert Decoder().feed(wire) == [Frame(7, 1000, 70_000, struct.pack("<3H", 20_000, 0, 20_010))]
