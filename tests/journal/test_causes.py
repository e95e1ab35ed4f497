"""Causes of uninspected intervals and positions of greatest depth, from the inspector to the export."""

import lzma
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from billetscan.journal.export import described
from billetscan.journal.reader import Search, reading
from billetscan.journal.schema import FILE_NAME, VERSION
from billetscan.plc.registers import TO_THE_TAIL_MM
from billetscan.results import BilletResult, BilletStarted, PositionUncertain, Stretch, Verdict
from billetscan.runtime.outbox import Outbox
from tests.journal.test_export import command as command
from tests.journal.test_export import table
from tests.plc.bench import billet, flaw
from tests.support import REPOSITORY

RESULT = BilletResult(
    1,
    Verdict.DEFECTIVE,
    9000,
    0.5,
    (replace(flaw(1), deepest_at_mm=11.5), flaw(2)),
    (Stretch("side", 5, 50, "dead_laser"), Stretch("side", 70, 90, "out_of_view")),
)


def export_billets(state_directory):
    with reading(str(state_directory)) as journal:
        return [described(journal, record) for record in journal.every(Search())]


def get_intervals(exported_billet):
    return [tuple(interval.values()) for interval in exported_billet["uninspected"]]


def test_causes_and_depth_positions_reach_json_and_the_last_csv_columns(bench, command, tmp_path):
    bench.deliver(BilletStarted(1, 0), RESULT)
    bench.file_evidence()
    (exported,) = export_billets(tmp_path)
    assert [item["deepest_at_mm"] for item in exported["flaws"]] == [11.5, None]
    assert get_intervals(exported) == [("side", 5, 50, "dead_laser"), ("side", 70, 90, "out_of_view")]
    rows = table(command("export"))
    assert list(rows[0])[-3:] == ["note", "cause", "deepest_at_mm"]
    expected = [("", "11.5"), ("", ""), ("dead_laser", ""), ("out_of_view", "")]
    assert [(row["cause"], row["deepest_at_mm"]) for row in rows] == expected


@pytest.mark.parametrize("cause", ["inspector_silent", "unknown_recipe", "queue_lost", "encoder_fault"])
def test_a_billet_that_the_link_makes_uninspected_has_a_cause_and_no_coverage(bench, tmp_path, cause):
    started, result = billet(1, piece_id="H17")
    bench.write(recipe=9 if cause == "unknown_recipe" else 0)
    bench.deliver(started)
    if cause == "queue_lost":
        bench.close()
        (tmp_path / "queue").unlink()
        bench.open()
    if cause == "inspector_silent":
        bench.outbox = Outbox()
        bench.deliver()
    else:
        bench.deliver(result, *[PositionUncertain(1)] * (cause == "encoder_fault"))
    assert [(slot.verdict, slot.coverage_permille) for slot in bench.read().verdicts] == [(0, 0)]
    bench.restart_link()  # files the ledger's billets a second time
    bench.wait_for_journal()
    (exported,) = export_billets(tmp_path)
    assert (exported["piece_id"], exported["verdict"], exported["coverage"]) == ("H17", "uninspected", 0)
    end_mm = TO_THE_TAIL_MM if cause == "inspector_silent" else result.length_mm
    assert get_intervals(exported) == [("top", 0, end_mm, cause), ("side", 0, end_mm, cause)]


@pytest.fixture
def released_state(tmp_path):
    """Queue file version 1 and journal version 2 of three billets, from the previous release."""
    for name, source in ((FILE_NAME, "journal-2.sqlite.xz"), ("queue", "queue-1.xz")):
        (tmp_path / name).write_bytes(lzma.decompress((REPOSITORY / "tests/stored" / source).read_bytes()))
    return tmp_path


def read_schema(state_directory):
    with closing(sqlite3.connect(state_directory / FILE_NAME)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        return version, set(database.execute("SELECT name, sql FROM sqlite_master"))


def test_released_state_opens_whole_and_the_upgrade_only_adds_tables(released_state, make_bench):
    before = export_billets(released_state)
    assert [item["verdict"] for item in before] == ["good", "defective", None]
    assert [(item["note"], item["deepest_at_mm"]) for item in before[1]["flaws"]] == [
        ("ground out", None),
        ("", None),
    ]
    assert get_intervals(before[1]) == [("side", 5, 50, "")]
    old_version, old_schema = read_schema(released_state)
    bench = make_bench()
    bench.deliver(BilletStarted(4, 0), replace(RESULT, billet=4))
    bench.file_evidence()
    after = export_billets(released_state)
    assert after[:2] == before[:2]
    assert [item["uninspected"][0]["cause"] for item in after[2:]] == ["inspector_silent", "dead_laser"]
    assert [slot.billet for slot in bench.take_all()[1]] == [1, 2, 3, 4]
    new_version, new_schema = read_schema(released_state)
    assert (old_version, new_version) == (2, VERSION)
    assert old_schema < new_schema
