import errno
import os
from contextlib import closing

import msgspec
import pytest

from billetscan.errors import InputError
from billetscan.plc.ledger import Ledger
from billetscan.plc.queue import CAPACITY, Queue
from billetscan.plc.queue_file import PAGE_BYTES, PAGES, QueueFile
from billetscan.plc.registers import AlarmSlot, VerdictSlot
from billetscan.plc.states import Reason
from tests.plc.bench import billet


@pytest.fixture
def file(tmp_path):
    with closing(QueueFile(tmp_path / "queue")) as file:
        yield file


def overwrite(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


def test_a_save_that_was_cut_short_leaves_the_one_before(file, tmp_path):
    assert file.load() is None
    for content in (b"first", b"second", b"third"):
        file.save(content)
    assert file.load() == b"third"
    overwrite(tmp_path / "queue", b"third", b"thist")
    assert file.load() == b"second"
    file.save(b"fourth")
    overwrite(tmp_path / "queue", b"fourth", b"foust\0")
    assert file.load() == b"second"


def test_a_power_cut_that_tears_all_later_saves_leaves_the_one_last_flushed(file, tmp_path):
    file.save(b"flushed")
    file.sync()
    for _ in range(10):
        file.save(b"later")
    overwrite(tmp_path / "queue", b"later", b"torn!")
    assert file.load() == b"flushed"


def test_full_queues_need_no_more_disk_than_empty_ones(file, tmp_path):
    assert (tmp_path / "queue").stat().st_blocks * 512 >= PAGES * PAGE_BYTES
    word, long = 2**16 - 1, 2**31 - 1
    alarms = Queue([AlarmSlot(word, word, long, long, long, word, word, word, word)] * CAPACITY)
    verdicts = Queue([VerdictSlot(word, word, long, long, word, word, word, word, word)] * CAPACITY)
    content = msgspec.msgpack.encode(
        Ledger(alarms, verdicts, dict.fromkeys(range(word - CAPACITY, word), 0.1))
    )
    file.save(content + bytes(100_000))  # room for the latest billets
    assert file.load().startswith(content)
    assert (tmp_path / "queue").stat().st_size == PAGES * PAGE_BYTES


def test_a_failing_disk_is_shown_and_stops_no_alarm(bench, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "pwrite", fail)
    bench.deliver(*billet(1, flaws=2))
    assert (bench.read().status.reason, len(bench.read().alarms)) == (Reason.QUEUE_NOT_SAVED, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b"alarms", b"alarmz", "damaged"), (b"billetsq\1", b"billetsq\2", "version 2")],
)
def test_an_unreadable_queue_is_not_taken_for_an_empty_one(file, tmp_path, old, new, message):
    file.save(b"alarms")
    overwrite(tmp_path / "queue", old, new)
    with pytest.raises(InputError, match=message):
        file.load()


def save_contents(path, contents):
    with closing(QueueFile(path)) as file:
        for content in contents:
            file.save(content)
            file.sync()


@pytest.mark.parametrize("size_bytes", [100, PAGE_BYTES, PAGE_BYTES + 5])
def test_truncation_that_removes_the_latest_save_is_reported_once(tmp_path, size_bytes):
    save_contents(path := tmp_path / "queue", [b"first", b"second", b"third"])
    os.truncate(path, size_bytes)
    for warning_count in (1, 0):
        with closing(QueueFile(path)) as file:
            assert (file.load(), len(file.warnings)) == (b"second", warning_count)
    assert path.stat().st_size == PAGES * PAGE_BYTES


def test_truncation_that_removes_every_save_is_refused_at_each_start(tmp_path):
    save_contents(path := tmp_path / "queue", [b"first"])
    os.truncate(path, PAGE_BYTES)
    for _ in range(2):
        with closing(QueueFile(path)) as file, pytest.raises(InputError, match="damaged"):
            file.load()


@pytest.mark.parametrize("save_count", [3, 4])
def test_zeroed_latest_save_is_reported_once(tmp_path, save_count):
    contents = [b"save %d" % index for index in range(save_count)]
    save_contents(path := tmp_path / "queue", contents)
    with path.open("r+b") as stream:
        stream.seek(path.read_bytes().index(contents[-1]) // PAGE_BYTES * PAGE_BYTES)
        stream.write(bytes(4096))
    for warning_count in (1, 0):
        with closing(QueueFile(path)) as file:
            assert (file.load(), len(file.warnings)) == (contents[-2], warning_count)


def test_two_boxes_cannot_share_a_queue(file, tmp_path):
    with pytest.raises(InputError, match="in use by another"):
        QueueFile(tmp_path / "queue")


def test_a_state_dir_that_is_no_folder_is_refused(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(InputError, match="state_dir must be a writable folder"):
        QueueFile(tmp_path / "state" / "queue")
