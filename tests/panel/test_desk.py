"""The link's side of the panel, and what it leaves in the journal."""

import asyncio
import socket
import sqlite3
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from billetscan.config.plc import MarksConfig
from billetscan.inspection.settings import Recipe
from billetscan.journal import schema
from billetscan.journal.entries import HeadReading, Review
from billetscan.journal.reader import Search, reading
from billetscan.journal.trends import trends
from billetscan.panel.api.live import get_latest_alarms
from billetscan.panel.liaison import Liaison
from billetscan.panel.library import Library
from billetscan.panel.teaching import Job, Teaching
from billetscan.plc.desk import TEST_MARK_WAITS_S, Desk
from billetscan.plc.registers import TO_THE_TAIL_MM
from billetscan.plc.requests import Activate, FileReview, MarkNext, Request, RollBack
from billetscan.plc.states import Reason
from billetscan.results import BilletStarted, Kind, PositionUncertain
from billetscan.runtime.outbox import Outbox
from tests.plc.bench import INSPECTING, alarm, billet
from tests.plc.conftest import bench as bench
from tests.plc.conftest import make_bench as make_bench
from tests.support import eventually


def ask(desk, change, ago_s=0):
    asked_s = time.monotonic() - ago_s
    return desk.answer(Request(1, asked_s + 1, "a deed", change), asked_s)


def test_a_stale_request_or_a_forgotten_test_mark_paints_nothing(bench):
    desk = Desk(bench.link, bench.journal)
    assert "too late" in desk.answer(Request(1, 5.0, "a deed", MarkNext("top")), time.monotonic()).refusal
    bench.deliver(*billet(1))
    ask(desk, MarkNext("top"), ago_s=TEST_MARK_WAITS_S + 1)
    bench.deliver(*billet(2))
    assert bench.read().alarms == []


def test_a_test_mark_that_waits_behind_others_merges_with_no_flaw(bench):
    desk = Desk(bench.link, bench.journal)
    bench.deliver(*billet(1, flaws=6))
    ask(desk, MarkNext("top", 1000, 100))
    bench.deliver(BilletStarted(2, 0), alarm(1050, billet=2))
    marks = [(each.kind, each.start_mm, each.end_mm) for each in bench.take_all()[0][6:]]
    assert marks == [(6, 1000, 1100), (1, 1050, 1053)]


def test_the_billet_that_a_dead_inspector_left_is_counted(bench):
    desk = Desk(bench.link, bench.journal)
    bench.deliver(*billet(1), BilletStarted(2, 0))
    bench.outbox = Outbox()
    bench.deliver()
    assert ask(desk, None).view.verdicts == {"good": 1, "defective": 0, "uninspected": 1}


def test_a_job_that_is_cancelled_before_its_first_step_ends(bench):
    async def cancelled(channel):
        teaching = Teaching(bench.config, Library(bench.config), Liaison(channel))
        teaching.teach("default", [])
        teaching.cancel()
        for _ in range(5):
            await asyncio.sleep(0)
        return teaching.job

    near, far = socket.socketpair(type=socket.SOCK_DGRAM)
    with near, far:
        assert asyncio.run(cancelled(near)) == Job("failed", "Cancelled")


def test_long_blind_stretches_stay_whole_on_the_map(bench):
    desk, heads = Desk(bench.link, bench.journal), ("top", "side")
    bench.deliver(*(alarm(40 * at, 1, 40, head, Kind.UNINSPECTED) for at in range(250) for head in heads))
    shown = [(each.head, each.start_mm, each.end_mm) for each in ask(desk, None).view.alarms]
    assert shown == [(head, 0, 10_000) for head in heads]


def test_an_alarm_to_the_tail_ends_on_the_map_where_the_billet_does(bench):
    def get_extents():
        return [(item.start_mm, item.end_mm) for item in get_latest_alarms(ask(desk, None).view)]

    desk, first = Desk(bench.link, bench.journal), alarm(500, 1, 40, kind=Kind.UNINSPECTED)
    events = (
        BilletStarted(1, 0),
        first,
        PositionUncertain(1),
        replace(first, start_mm=540, end_mm=TO_THE_TAIL_MM),
    )
    bench.deliver(*events, condition=replace(INSPECTING, billet=1, position_mm=3000))
    assert get_extents() == [(500, 3000)]
    bench.deliver(billet(1, flaws=1)[-1])
    assert get_extents() == [(500, 9999.6)]


def test_shadow_mode_refuses_a_test_mark(make_bench):
    bench = make_bench(marks=MarksConfig(shadow=True))
    assert "shadow" in ask(Desk(bench.link, bench.journal), MarkNext("top")).refusal


def test_nothing_changes_while_the_journal_cannot_be_written(make_bench, tmp_path):
    (tmp_path / schema.FILE_NAME).mkdir()
    bench = make_bench()
    eventually(lambda: bench.journal.trouble == Reason.JOURNAL_FAILED)
    reply = ask(Desk(bench.link, bench.journal), Activate("rebar", "new"))
    assert ("journal" in reply.refusal, reply.view.activated) == (True, {})


def test_models_roll_back_in_order_and_yield_to_the_configuration(bench):
    desk = Desk(bench.link, bench.journal)
    for change in (
        Activate("rebar", "a"),
        Activate("rebar", "b"),
        Activate("default", "c"),
        RollBack("rebar"),
    ):
        assert ask(desk, change).refusal == ""
    bench.exchange()
    assert bench.outbox.commands.models == {"rebar": "a", "default": "c"}
    eventually(lambda: not bench.link.activations.is_saving)
    bench.config = replace(bench.config, recipes={"default": Recipe("papers"), "rebar": Recipe()})
    bench.restart_link()
    assert ask(Desk(bench.link, bench.journal), None).view.activated == {"rebar": ("a",)}


def test_a_damaged_list_of_activations_is_shown(make_bench, tmp_path):
    (tmp_path / "activated.json").write_text("{")
    bench = make_bench()
    bench.exchange()
    assert bench.read().status.reason == Reason.MODEL_UNUSABLE


def test_trends_count_what_stands_after_review(bench, tmp_path):
    desk, now_s = Desk(bench.link, bench.journal), time.time()
    bench.deliver(*billet(1, flaws=3), *billet(2))
    bench.file_evidence()
    for flaw, is_real in ((1, True), (2, True), (2, False)):
        ask(desk, FileReview(Review(bench.link.ledger.run, 1, flaw, now_s, is_real, "")))
    desk.answer(
        Request(1, 1, readings=[HeadReading(now_s, "top", 9, noise, 0, 0) for noise in (0.02, 0.04)]), 0
    )
    eventually(lambda: not bench.journal.is_behind)
    with reading(str(tmp_path)) as journal:
        sums = trends(journal, now_s - 5400, 3600, 2)
        assert journal.unreviewed(9) == [(1, 3)]
    assert [(row["step"], row["good"], row["defective"]) for row in sums["billets"]] == [(1, 1, 1)]
    assert (sums["kinds"], sums["positions"]) == ([{"kind": "crack", "flaws": 2}], [{"bin": 0, "flaws": 2}])
    assert sums["reviews"] == [{"is_real": 0, "flaws": 1}, {"is_real": 1, "flaws": 1}]
    assert sums["readings"][0]["noise_mm"] == pytest.approx(0.03)


def test_a_journal_of_version_1_keeps_its_billets(bench, tmp_path):
    bench.deliver(*billet(1))
    bench.journal.close()
    with closing(sqlite3.connect(tmp_path / schema.FILE_NAME)) as old:
        for name in ("reviews", "readings", "flaw_depth_positions", "uninspected_causes"):
            old.execute(f"DROP TABLE {name}")
        old.execute("PRAGMA user_version = 1")
    schema.connect(tmp_path / schema.FILE_NAME, writing=True).close()
    with reading(str(tmp_path)) as journal:
        (kept,) = journal.latest(Search(), 9)
        assert (kept.billet, journal.reviews(kept)) == (1, {})
