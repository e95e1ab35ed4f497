import errno
import os
import struct
import threading
from contextlib import closing

import numpy as np
import pytest
import zstandard

from billetscan.errors import InputError
from billetscan.heads import recording_format as layout
from billetscan.heads.head import HeadFailure
from billetscan.heads.recorder import Recorder
from billetscan.heads.recording import read_recording
from billetscan.profiles import HeadGeometry, ProfileBatch
from tests.support import PATIENCE_S

HEADS = (HeadGeometry("a", 200, 0.1, 0.7), HeadGeometry("b", 200, 0.2, 0.5, 300.0))


def deliveries():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**32, (2, 200), np.uint32).view(np.float32)
    return [
        ProfileBatch("a", rng.normal(size=2), any_bits, rng.integers(0, 256, (2, 200), np.uint8), 3),
        HeadFailure("a", "unplugged"),
        ProfileBatch("b", np.arange(64.0), np.full((64, 200), np.nan, np.float32)),
    ]


def bits(items):
    return [
        item
        if isinstance(item, HeadFailure)
        else (item.head, item.lost, *map(np.ndarray.tobytes, arrays(item)))
        for item in items
    ]


def arrays(batch):
    return [each for each in (batch.position_mm, batch.height_mm, batch.reflectance) if each is not None]


@pytest.fixture
def path(tmp_path):
    with closing(Recorder(tmp_path / "a.bsrec", HEADS)) as recorder:
        for delivery in deliveries():
            recorder.write(delivery)
    return tmp_path / "a.bsrec"


def test_every_bit_comes_back_in_order_from_a_smaller_file(path):
    recording = read_recording(path)
    assert (recording.heads, recording.is_cut) == (HEADS, False)
    assert bits(recording) == bits(recording) == bits(deliveries())
    assert path.stat().st_size < 4000


@pytest.mark.parametrize("debris", [b"", bytes(4096), b"\xff" * 99], ids=["short", "zeros", "junk"])
def test_a_cut_anywhere_leaves_all_that_came_before(path, debris):
    whole, counts = path.read_bytes(), []
    for size in range(len(layout.start_bytes(HEADS)), len(whole), 7):
        path.write_bytes(whole[:size] + debris)
        recording = read_recording(path)
        read = bits(recording)
        assert recording.is_cut
        assert read == bits(deliveries())[: len(read)]
        counts.append(len(read))
    assert counts == sorted(counts)
    assert set(counts) == {0, 1, 2, 3}


def test_damage_in_a_closed_recording_is_an_error(path):
    data = bytearray(path.read_bytes())
    data[1000] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"a.bsrec: damaged at byte \d+"):
        list(read_recording(path))


@pytest.mark.parametrize("states_its_size", [True, False])
def test_a_block_that_inflates_past_the_limit_is_refused(path, states_its_size):
    bomb = zstandard.ZstdCompressor(write_content_size=states_its_size).compress(bytes(9 << 20))
    path.write_bytes(layout.start_bytes(HEADS) + struct.pack("<I", len(bomb)) + bomb + layout.END)
    with pytest.raises(InputError, match="limit of 8 MiB"):
        list(read_recording(path))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a billetscan recording"),
        (b"billetscan recording\n\2\0\0\0", "version 2, where 1"),
        (layout.start_bytes([HeadGeometry("a", 10**9, 0.1, 0.7)]), "impossible geometry"),
        (layout.start_bytes(HEADS[:1] * 2), "same name"),
        (layout.start_bytes(HEADS[1:]) + layout.entry_bytes(0, deliveries()[0]) + layout.END, "unknown head"),
    ],
    ids=range(5),
)
def test_what_is_no_recording_is_refused(path, data, message):
    path.write_bytes(data)
    with pytest.raises(InputError, match=message):
        list(read_recording(path))


def test_a_file_is_never_overwritten(path):
    with pytest.raises(InputError, match="File exists"):
        Recorder(path, HEADS)
    assert len(list(read_recording(path))) == 3


def test_a_sync_that_fails_is_an_error_though_linux_reports_it_only_once(tmp_path, monkeypatch):
    failed = threading.Event()

    def fsync(_):
        if not failed.is_set():
            failed.set()
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr("billetscan.heads.recorder._SYNC_INTERVAL_S", 0.001)
    monkeypatch.setattr(os, "fsync", fsync)
    recorder = Recorder(tmp_path / "a.bsrec", HEADS)
    assert failed.wait(PATIENCE_S)
    with pytest.raises(InputError, match="Input/output error"):
        recorder.close()
    assert read_recording(tmp_path / "a.bsrec").is_cut
