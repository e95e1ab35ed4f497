"""The queue file and the journal are removed, emptied or unwritable. No loss is silent."""

import lzma
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

import pytest
from msgspec.structs import replace

from billetscan.errors import InputError
from billetscan.journal import schema, writer
from billetscan.journal.reader import Search, reading
from billetscan.plc.link import LOSS_SHOWN_S
from billetscan.plc.queue_file import PAGE_BYTES, PAGES, QueueFile
from billetscan.plc.states import Reason
from billetscan.results import BilletStarted, Excerpt
from billetscan.runtime.outbox import Outbox
from tests.plc.bench import INSPECTING, alarm, billet
from tests.runtime.conftest import box as box
from tests.support import PATIENCE_S, REPOSITORY, eventually

BLANK_CONTENTS = pytest.mark.parametrize("size", [0, PAGES * PAGE_BYTES], ids=["emptied", "zeroed"])


def get_reasons(bench, delay_s=0):
    return {fault.reason for fault in bench.link.get_faults(time.monotonic() + delay_s)}


def get_billets(bench):
    """Returns each billet's number, verdict and count of listed flaws."""
    bench.wait_for_journal()
    with reading(bench.config.state_dir) as journal:
        return [(item.billet, item.verdict, len(journal.flaws(item))) for item in journal.every(Search())]


@contextmanager
def fill_disk(bench, monkeypatch):
    """SQLite reports a full disk. The preallocated queue file is not affected."""

    def fail_store(*_):
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise error

    bench.wait_for_journal()
    with monkeypatch.context() as patch:
        patch.setattr(writer, "store", fail_store)
        yield


@BLANK_CONTENTS
def test_a_blank_queue_file_is_refused_and_its_removal_leaves_an_event(bench, tmp_path, size):
    bench.deliver(*billet(1, flaws=1), BilletStarted(2, 0))
    assert bench.get_event_texts("queue") == []
    bench.close()
    (tmp_path / "queue").write_bytes(bytes(size))
    for _ in range(2):
        with pytest.raises(InputError, match="blank; remove it"):
            bench.open()
    (tmp_path / "queue").unlink()
    bench.open()
    bench.outbox = Outbox()
    bench.deliver()
    assert ["missing" in text for text in bench.get_event_texts("queue")] == [True]
    assert get_billets(bench)[1] == (2, "uninspected", 0)


@BLANK_CONTENTS
def test_a_blank_queue_file_of_the_previous_release_is_accepted_only_if_no_billet_passed(tmp_path, size):
    journal_path = tmp_path / schema.FILE_NAME
    journal_path.write_bytes(lzma.decompress((REPOSITORY / "tests/stored/journal-2.sqlite.xz").read_bytes()))
    (tmp_path / "queue").write_bytes(bytes(size))
    with pytest.raises(InputError, match="blank"):
        QueueFile(tmp_path / "queue")
    with closing(sqlite3.connect(journal_path)) as database, database:
        database.execute("DELETE FROM billets")
    with closing(QueueFile(tmp_path / "queue")) as file:
        assert file.load() is None


def test_a_link_that_never_saved_starts_again(bench):
    bench.wait_for_journal()
    bench.restart_link()
    assert bench.get_event_texts("queue") == []


def replace_with_later_generation(path):
    with closing(QueueFile(path.parent / "other" / "queue")) as other:
        for _ in range(50):
            other.save(b"other")
    (path.parent / "other" / "queue").replace(path)


@pytest.mark.parametrize(
    "damage",
    [
        os.unlink,
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(bytes(PAGES * PAGE_BYTES)),
        replace_with_later_generation,
    ],
    ids=["removed", "state_dir removed", "emptied", "zeroed", "replaced"],
)
def test_a_queue_file_that_is_lost_while_running_is_written_again(bench, tmp_path, damage):
    bench.deliver(*billet(1, flaws=2))
    bench.file_evidence()
    bench.file.verify()
    assert Reason.QUEUE_NOT_SAVED not in get_reasons(bench)
    damage(tmp_path / "queue")
    bench.file.verify()
    assert Reason.QUEUE_NOT_SAVED in get_reasons(bench) - get_reasons(bench, LOSS_SHOWN_S)
    with pytest.raises(InputError, match="in use by another"):
        QueueFile(tmp_path / "queue")
    bench.deliver(alarm(500))
    assert len(bench.get_event_texts("queue")) == 1
    bench.restart_link()
    assert [slot.start_mm for slot in bench.read().alarms] == [10, 20, 500]


def test_a_running_box_restores_its_state_directory(box):
    def has_loss_events():
        with suppress(InputError), reading(str(state_directory)) as journal:
            events = journal.events(100)
            has_reason = ("raised", "queue_not_saved") in [(event.kind, event.text) for event in events]
            return has_reason and {"queue", "journal"} <= {event.kind for event in events}
        return False

    box.start(state_dir=str(state_directory := box.folder / "state"))
    box.shows(boot_count=1, reason=Reason.HEAD_FAILED)
    state_directory.rename(box.folder / "removed")
    eventually(has_loss_events)
    os.kill(box.pid("link"), signal.SIGKILL)
    eventually(lambda: "the link ended" in box.log)
    box.shows(boot_count=1)
    box.process.terminate()  # flushes the new link's events
    assert box.process.wait(PATIENCE_S) == 0
    with reading(str(state_directory)) as journal:
        (text,) = [event.text for event in journal.events(100) if event.kind == "queue"]
    assert "saved again" in text


def test_a_queue_file_that_another_box_holds_is_left_alone(bench, tmp_path):
    bench.deliver(*billet(1, flaws=1))
    (tmp_path / "queue").unlink()
    with closing(QueueFile(tmp_path / "queue")) as other:
        bench.file.verify()
        assert (other.load(), Reason.QUEUE_NOT_SAVED in get_reasons(bench, 3600)) == (None, True)
    bench.file.verify()
    assert Reason.QUEUE_NOT_SAVED not in get_reasons(bench, 3600)


def test_a_failed_save_is_repeated(bench, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", lambda *_: 0)
        bench.deliver(*billet(1, flaws=2))
    bench.file.verify()
    bench.restart_link()
    assert len(bench.read().alarms) == 2


def test_a_link_that_resumes_from_an_earlier_save_says_so_and_calls_no_passing_billet_good(bench, tmp_path):
    started, result = billet(1)
    bench.deliver(started)
    bench.deliver(alarm(10, depth_mm=4.321))
    bench.close()
    content = (tmp_path / "queue").read_bytes()
    (tmp_path / "queue").write_bytes(content.replace((4321).to_bytes(2), b"??"))
    bench.open()
    bench.deliver(result)
    assert (bench.read().status.reason, bench.read().verdicts[0].verdict) == (Reason.QUEUE_LOST, 0)
    bench.restart_link()
    damaged, lost = bench.get_event_texts("queue")
    assert ("damaged" in damaged, "lost 1 " in lost) == (True, True)


def replace_with_new_journal(path):
    schema.connect(path.with_name("other"), writing=True).close()
    path.with_name("other").replace(path)


@pytest.mark.parametrize(
    ("damage", "expected_numbers"),
    [
        (os.unlink, [2]),
        (replace_with_new_journal, [2]),
        (lambda path: path.write_bytes(b""), [2]),
        (lambda path: path.with_name(f"{path.name}-wal").unlink(), [1, 2]),
    ],
    ids=["removed", "replaced", "emptied", "log removed"],
)
def test_a_journal_that_is_lost_while_running_is_opened_again(bench, tmp_path, damage, expected_numbers):
    bench.deliver(*billet(1, flaws=1))
    bench.file_evidence()
    damage(tmp_path / schema.FILE_NAME)
    bench.deliver(*billet(2))
    assert [number for number, *_ in get_billets(bench)] == expected_numbers
    assert "removed, replaced or emptied" in bench.get_event_texts("journal")[0]
    assert Reason.JOURNAL_FAILED in get_reasons(bench) - get_reasons(bench, LOSS_SHOWN_S)


def test_a_journal_that_is_missing_at_the_start_leaves_an_event(bench, tmp_path):
    bench.deliver(*billet(1))
    bench.close()
    (tmp_path / schema.FILE_NAME).unlink()
    bench.open()
    assert ["missing" in text for text in bench.get_event_texts("journal")] == [True]


def pass_billets_on_a_full_disk(bench, monkeypatch, billet_count):
    with fill_disk(bench, monkeypatch):
        for number in range(1, billet_count + 1):
            bench.deliver(*billet(number, flaws=number % 2))
        eventually(lambda: bench.journal.trouble == Reason.DISK_FULL)
        for _ in range(2):
            bench.exchange()
            bench.restart_link()
    bench.file_evidence()


def test_a_full_disk_and_link_restarts_lose_no_billet_and_no_flaw_list(bench, monkeypatch):
    pass_billets_on_a_full_disk(bench, monkeypatch, 80)
    expected = [(number, "defective" if number % 2 else "good", number % 2) for number in range(1, 81)]
    assert get_billets(bench) == expected
    bench.exchange()
    bench.restart_link()
    assert ["events, reviews and readings" in text for text in bench.get_event_texts("journal")] == [True]
    assert len(bench.link.ledger.billets) == 32


def test_billets_that_outgrow_the_queue_file_on_a_full_disk_are_counted(bench, monkeypatch):
    monkeypatch.setattr("billetscan.plc.link.MAX_CONTENT_BYTES", 20_000)
    pass_billets_on_a_full_disk(bench, monkeypatch, 80)
    lost_count = 80 - len(get_billets(bench))
    outage, *orphans = bench.get_event_texts("journal")
    assert lost_count > 0
    assert f"records of {lost_count} billets" in outage
    assert "flaw lists or excerpts" in orphans[0]


def test_flaw_lists_that_end_with_the_inspector_leave_an_event(bench):
    bench.deliver(*billet(1, flaws=1))
    bench.file_evidence()
    bench.deliver(*billet(2), *billet(3, flaws=2)[:-1])
    bench.outbox.post(billet(3, flaws=2)[-1:])
    bench.exchange()  # the verdict, but not yet the list
    for _ in range(2):
        bench.outbox = Outbox()
        bench.deliver()
    (text,) = bench.get_event_texts("journal")
    assert text.endswith("billet 3")


def test_flaw_lists_that_end_with_the_whole_box_on_a_full_disk_leave_an_event(bench, monkeypatch):
    with fill_disk(bench, monkeypatch):
        bench.deliver(*billet(1, flaws=1))
        eventually(lambda: bench.journal.trouble == Reason.DISK_FULL)
        for _ in range(2):
            bench.exchange()
            bench.restart_link()
            bench.outbox = Outbox()
    assert any(text.endswith("flaw lists of billet 1") for text in bench.get_event_texts("journal"))


def test_evidence_that_outgrows_the_inspectors_buffer_leaves_an_event(bench, monkeypatch):
    monkeypatch.setattr("billetscan.runtime.satchel.MAX_BYTES", 1)
    for number in (1, 2, 3):
        bench.outbox.post([*billet(number, flaws=1), Excerpt(number, 1, 0, 0, 0.1, 0.7, 1, bytes(4))])
    bench.exchange(replace(INSPECTING, monotonic_s=time.monotonic()))
    bench.file_evidence()
    assert [count for *_, count in get_billets(bench)] == [1, 0, 0]
    assert [text.partition("dropped ")[2] for text in bench.get_event_texts("journal")] == [
        "flaw lists of 2 billets from 2 to 3",
        "excerpts of 2 billets from 2 to 3",
    ]
