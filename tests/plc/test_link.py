import socket

import msgspec
import pytest
from msgspec.structs import replace

from billetscan.config.plc import MarksConfig
from billetscan.plc.chronicle import Chronicle
from billetscan.plc.link import SILENCE_S
from billetscan.plc.messages import Commands, Condition, Report, received, send
from billetscan.plc.registers import TO_THE_TAIL_MM, AlarmSlot, Flag, VerdictSlot
from billetscan.plc.states import Reason, State
from billetscan.results import BilletStarted, Excerpt
from billetscan.runtime.outbox import Outbox
from tests.plc.bench import INSPECTING, alarm, billet


def test_a_new_inspector_numbers_on_and_the_billet_that_the_old_one_left_is_marked_uninspected(bench):
    bench.deliver(*billet(1), BilletStarted(2, 11_000))
    bench.restart_link()
    old, bench.outbox = bench.outbox, Outbox()
    bench.outbox.confirm(bench.link.receive(old.report(INSPECTING)))
    assert bench.outbox.next_billet is None
    for _ in range(2):
        bench.outbox = Outbox()
        bench.deliver()
    assert (bench.outbox.next_billet, bench.read().status.boot_count) == (3, 3)
    assert bench.take_all() == (
        [AlarmSlot(1, 5, 2, 0, TO_THE_TAIL_MM, 0, 0)],
        [VerdictSlot(1, 1, 1, 10_000, 999, 0, recipe=1), VerdictSlot(2, 0, 2, 0, 0, 0, recipe=1)],
    )


def test_state_and_heartbeat_follow_the_inspector(bench):
    def shown(monotonic_s):
        status = bench.read(monotonic_s).status
        return status.state, status.reason, status.reason_head, status.heartbeat

    assert shown(0) == (State.NOT_INSPECTING, Reason.STARTING, 0, 0)
    bench.exchange()
    assert shown(0) == (State.NORMAL, Reason.NONE, 0, 1)
    assert SILENCE_S < 0.5
    assert shown(SILENCE_S + 0.01) == (State.NOT_INSPECTING, Reason.INSPECTOR_SILENT, 0, 1)
    bench.exchange(Condition(1, Reason.DEAD_LASER, head="side"))
    assert shown(1) == (State.FAILURE, Reason.DEAD_LASER, 2, 1)


def test_the_gravest_reason_is_shown():
    rising = [Reason.DIM_LASER, Reason.TOO_FAST, Reason.SHADOW_MODE, Reason.FROZEN_HEAD, Reason.STARTING]
    assert sorted([*reversed(rising), Reason.NONE], key=lambda reason: reason.priority) == [
        Reason.NONE,
        *rising,
    ]


def test_commands_reach_the_inspector_only_while_the_plc_and_the_link_live(bench, monkeypatch):
    monkeypatch.setattr("billetscan.runtime.outbox.COMMANDS_HOLD_S", 90)

    def commands(monotonic_s):
        bench.exchange(replace(INSPECTING, monotonic_s=monotonic_s))
        received = msgspec.structs.replace(bench.outbox.commands, presence_edges=(), written_monotonic_s=None)
        return received, bool(bench.read(monotonic_s).status.flags & Flag.PLC_SILENT)

    outputs = {"billet_present": 2, "recipe": 2, "line_speed_mm_s": 1850, "piece_id": b"S\xfcd\n7  \0old"}
    bench.write(0, **outputs)
    assert commands(0) == (Commands(), True)
    bench.write(1, plc_heartbeat=1, **outputs)
    assert commands(2) == (Commands(True, "Süd?7", "rebar", 1850), False)
    bench.write(3, plc_heartbeat=1, **outputs)
    assert commands(3.1) == (Commands(recipe="rebar"), True)
    bench.write(4, plc_heartbeat=2, billet_present=1)
    assert commands(4) == (Commands(billet_present=False, recipe="rebar"), False)
    monkeypatch.setattr("billetscan.runtime.outbox.COMMANDS_HOLD_S", 0)
    assert bench.outbox.commands == Commands(recipe="rebar")


def test_a_billet_is_not_good_by_another_recipe_than_the_plc_asked_for(bench):
    bench.write(plc_heartbeat=1, recipe=3)
    bench.deliver(*billet(1))
    assert bench.read().status.reason == Reason.UNKNOWN_RECIPE
    bench.write(plc_heartbeat=2, recipe=1)
    bench.deliver(*billet(2))
    assert [slot.verdict for slot in bench.take_all()[1]] == [0, 1]


def test_an_unknown_recipe_outlives_the_link_until_the_plc_names_another(bench):
    for number, recipe in enumerate((3, 1), start=1):
        bench.write(plc_heartbeat=1, recipe=recipe)
        bench.restart_link()
        bench.deliver(*billet(number))  # before the PLC has connected again
    assert [slot.verdict for slot in bench.take_all()[1]] == [0, 1]


@pytest.mark.parametrize("before", [[], [BilletStarted(1, 0), alarm(5)]], ids=["no start", "a mark"])
def test_a_billet_is_not_good_with(bench, before):
    bench.deliver(*before, billet(1)[-1])
    assert bench.read().verdicts[0].verdict == 0


def test_shadow_mode_tells_the_plc_nothing_but_that(make_bench):
    bench = make_bench(marks=MarksConfig(shadow=True))
    bench.deliver(*billet(1, flaws=2), *billet(2))
    status = bench.read().status
    assert (status.state, status.reason) == (State.FUNCTION_CHECK, Reason.SHADOW_MODE)
    assert status.flags & Flag.SHADOW
    assert bench.take_all() == ([], [])


def test_changes_become_events_and_a_stepped_clock_changes_nothing_else(bench):
    chronicle = Chronicle(bench.link)

    def news(monotonic_s, unix_s):
        return [(event.kind, event.text) for event in chronicle.news(monotonic_s, unix_s)]

    assert news(0, 1000) == [("raised", "starting")]
    bench.exchange(Condition(0, Reason.DIM_LASER, head="side"))
    assert news(0.1, 1000.1) == [("raised", "dim_laser, head side"), ("cleared", "starting")]
    assert news(0.2, 400.2) == [("clock", "stepped by -600 s")]
    assert news(0.3, 400.3) == []


def test_evidence_waits_for_every_alarm_and_lists_go_before_excerpts(bench):
    excerpt = Excerpt(1, 1, 0, 0, 0.1, 0.7, 64, bytes(4 * Excerpt.MAX_POINTS))
    bench.outbox.post([*billet(1, flaws=300), *[excerpt] * 1000])
    reports = [bench.exchange() for _ in range(4)]
    assert [(len(each.notices), bool(each.parcel)) for each in reports] == [
        (128, 0),
        (128, 0),
        (46, 0),
        (0, 1),
    ]
    assert all(b"Details" in packed for packed in reports[-1].parcel.evidence)


def test_a_link_that_does_not_listen_never_blocks_the_inspector():
    outbox = Outbox()
    outbox.post(map(alarm, range(1000)))
    report = outbox.report(INSPECTING)
    inspector_end, link_end = socket.socketpair(type=socket.SOCK_DGRAM)
    with inspector_end, link_end:
        for _ in range(1000):
            send(inspector_end, report)
        arrived = list(received(link_end, Report))
    assert 0 < len(arrived) < 1000
    assert arrived[-1] == report


@pytest.mark.parametrize(
    ("values", "uncertainties_s"), [([1, 1, 1, 2, 2, 1, 2, 2], [0.1, 0.1, 0.1]), ([1, 2, 1, 2], [0, 0, 0])]
)
def test_an_edge_of_billet_present_is_as_uncertain_as_a_cyclic_write_interval(bench, values, uncertainties_s):
    for cycle, value in enumerate(values, start=1):
        bench.write(cycle / 10, plc_heartbeat=cycle, billet_present=value)
    edges = bench.link.get_commands(1).presence_edges
    assert [edge.is_present for edge in edges] == [True, False, True]
    assert [edge.uncertainty_s for edge in edges] == pytest.approx(uncertainties_s)
