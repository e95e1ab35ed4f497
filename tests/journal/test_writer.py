import json
import sqlite3
import time
from contextlib import closing, suppress

import numpy as np
import pytest

from billetscan.config.plc import MarksConfig
from billetscan.config.schema import JournalConfig
from billetscan.errors import InputError
from billetscan.journal.entries import BilletRecord, Event
from billetscan.journal.reader import Search, reading
from billetscan.journal.schema import FILE_NAME, VERSION, connect
from billetscan.journal.store import store
from billetscan.plc.states import Reason
from billetscan.results import BilletResult, BilletStarted, Excerpt, Stretch, Verdict
from tests.plc.bench import billet, flaw
from tests.support import eventually


def stored(bench):
    with suppress(InputError), reading(bench.config.state_dir) as journal:
        return list(journal.every(Search()))
    return []


def shows(bench, reason):
    eventually(lambda: bench.exchange() and bench.read().status.reason == reason)


def test_a_billet_is_stored_with_its_evidence_and_with_what_judged_it(make_bench):
    bench = make_bench(marks=MarksConfig(shadow=True))
    heights = np.array([[1, np.nan, 3], [4, 5, 6]], "<f4").tobytes()
    excerpt, stretch = Excerpt(1, 1, 8.0, 24.0, 0.1, 0.7, 3, heights), Stretch("side", 5, 50)
    result = BilletResult(1, Verdict.DEFECTIVE, 9000, 0.5, (flaw(1),), (stretch,))
    bench.deliver(BilletStarted(1, 0, "H17-3", "rebar", "abc123"), excerpt, result)
    bench.restart_link()
    bench.file_evidence()
    (found,) = stored(bench)
    assert (found.piece_id, found.recipe, found.model, found.shadow) == ("H17-3", "rebar", "abc123", True)
    assert (found.verdict, found.length_mm, found.coverage) == (Verdict.DEFECTIVE, 9000, 0.5)
    with reading(bench.config.state_dir) as journal:
        assert (journal.flaws(found), journal.uninspected(found)) == ([flaw(1)], [stretch])
        assert (journal.excerpt(found, 1), journal.excerpt(found, 2)) == (excerpt, None)
        assert json.loads(journal.setup(found).config)["marks"]["shadow"] is True


def test_all_of_ten_thousand_flaws_reach_the_journal_and_the_plc(bench):
    bench.deliver(*billet(1, flaws=10_000))
    bench.file_evidence()
    assert bench.read(time.monotonic()).status.alarms_waiting == 10_000
    with reading(bench.config.state_dir) as journal:
        assert journal.flaws(stored(bench)[0]) == [flaw(number) for number in range(1, 10_001)]


def test_a_locked_journal_holds_up_no_alarm_and_catches_up(bench, tmp_path):
    bench.deliver(*billet(1))
    eventually(lambda: stored(bench))
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        bench.deliver(*billet(2, flaws=3))
        assert (len(bench.read().alarms), len(stored(bench))) == (3, 1)
    bench.file_evidence()
    assert [each.flaws for each in stored(bench)] == [0, 3]


@pytest.mark.parametrize("intact_bytes", [0, 4096], ids=["header", "tables"])
def test_a_corrupt_journal_is_set_aside_and_shown_until_it_is_removed(bench, tmp_path, intact_bytes):
    bench.deliver(*billet(1))
    bench.journal.close()
    content = (tmp_path / FILE_NAME).read_bytes()
    (tmp_path / FILE_NAME).write_bytes(damaged := content[:intact_bytes].ljust(len(content), b"\xa5"))
    bench.restart_link()
    bench.deliver(*billet(2, flaws=1))
    shows(bench, Reason.JOURNAL_DAMAGED)
    eventually(lambda: [each.billet for each in stored(bench)] == [1, 2])
    (aside,) = tmp_path.glob("damaged-*.sqlite")
    assert (aside.read_bytes()[4096:] == damaged[4096:], len(bench.read().alarms)) == (True, 1)
    aside.unlink()
    shows(bench, Reason.NONE)


def test_the_journal_of_an_update_that_fell_back_goes_on(make_bench, tmp_path):
    with closing(connect(tmp_path / FILE_NAME, writing=True)) as later:
        later.executescript(f"CREATE TABLE novelties (id); PRAGMA user_version = {VERSION + 1}")
        make_bench().deliver(*billet(1))
        eventually(lambda: later.execute("SELECT * FROM billets").fetchall())
        assert later.execute("PRAGMA user_version").fetchone() == (VERSION + 1,)
    with reading(str(tmp_path)) as journal:
        assert len(list(journal.every(Search()))) == 1


def test_a_journal_of_an_incompatible_version_is_left_alone(make_bench, tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as later:
        later.execute("PRAGMA user_version = 100")
    before = (tmp_path / FILE_NAME).read_bytes()
    shows(make_bench(), Reason.JOURNAL_FAILED)
    assert (tmp_path / FILE_NAME).read_bytes() == before
    with pytest.raises(InputError, match=f"version 100, not {VERSION}"), reading(str(tmp_path)):
        pass


def test_a_journal_that_is_deleted_is_begun_again(bench, tmp_path):
    bench.deliver(*billet(1, flaws=1))
    bench.file_evidence()
    (tmp_path / FILE_NAME).unlink()
    bench.deliver(*billet(2))
    eventually(lambda: [each.billet for each in stored(bench)] == [2])


def test_excerpts_cannot_push_billets_out_of_the_bound(make_bench, tmp_path):
    bench = make_bench(journal=JournalConfig(max_mb=10))
    for number in range(1, 5):
        excerpts = [Excerpt(number, n, 0, 0, 0.1, 0.7, 64, bytes(32_768)) for n in range(1, 81)]
        bench.deliver(*billet(number, flaws=80), *excerpts)
        while not bench.outbox.empty:
            bench.exchange()
            time.sleep(0.001)
        assert sum(part.stat().st_size for part in tmp_path.glob(f"{FILE_NAME}*")) < 10e6
    first, *_, last = stored(bench)
    with reading(bench.config.state_dir) as journal:
        assert (len(journal.flaws(first)), journal.excerpt(first, 80)) == (80, None)
        assert journal.excerpt(last, 80)


def test_the_oldest_go_first_wherever_the_clock_is_stepped(tmp_path):
    def record(number):
        return BilletRecord(1, number, 4e9 if number % 2 else 0, "x" * 32, "default", "", "")

    with closing(connect(tmp_path / FILE_NAME, writing=True)) as database:
        for first in range(0, 10_000, 500):
            store(database, [Event(0, "test", "x")] * 100 + [record(first + n) for n in range(500)], 5.5e6)
    assert (tmp_path / FILE_NAME).stat().st_size <= 0.5e6
    with reading(str(tmp_path)) as journal:
        kept = [each.billet for each in journal.every(Search())]
        assert len(journal.events(10_000)) == 250
    assert 1000 < len(kept) < 10_000
    assert kept == list(range(10_000 - len(kept), 10_000))
