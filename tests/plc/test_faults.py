"""Every active fault is shown with its head, and a PLC that stops acknowledging is one."""

import time

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from billetscan.cli import main
from billetscan.panel.api.live import describe_reasons
from billetscan.panel.metrics import collect_link_metrics
from billetscan.plc.chronicle import Chronicle
from billetscan.plc.desk import Desk
from billetscan.plc.link import ACKNOWLEDGEMENT_TIMEOUT_S
from billetscan.plc.messages import Condition
from billetscan.plc.requests import Request
from billetscan.plc.states import Reason, State
from tests.plc.bench import INSPECTING, alarm, billet

SEVERAL_FAULTS = Condition(
    0,
    Reason.DEAD_LASER,
    head="side",
    head_reasons={
        "top": (Reason.DIRTY_WINDOW,),
        "side": (Reason.DEAD_LASER, Reason.DIRTY_WINDOW),
        "": (Reason.WRONG_LENGTH,),
    },
)


def test_a_fault_is_cleared_only_when_it_ends_on_its_head(bench):
    chronicle = Chronicle(bench.link)

    def get_events(condition):
        bench.exchange(condition)
        return [f"{event.kind} {event.text}" for event in chronicle.news(0, 0)]

    dirty_top = Condition(0, Reason.DIRTY_WINDOW, head="top", head_reasons={"top": (Reason.DIRTY_WINDOW,)})
    assert get_events(dirty_top) == ["raised dirty_window, head top"]
    others = ["dirty_window, head side", "dead_laser, head side", "wrong_length"]
    assert get_events(SEVERAL_FAULTS) == [f"raised {text}" for text in others]
    assert get_events(dirty_top) == [f"cleared {text}" for text in others]


def test_the_api_and_the_metrics_have_every_fault(bench):
    bench.exchange(SEVERAL_FAULTS)
    view = Desk(bench.link, bench.journal).answer(Request(1, 1), 0).view
    assert (view.read.status.reason, view.read.status.reason_head) == (Reason.DEAD_LASER, 2)
    assert [(item["name"], item["heads"]) for item in describe_reasons(view)] == [
        ("dead_laser", ["side"]),
        ("wrong_length", []),
        ("dirty_window", ["top", "side"]),
    ]
    samples = [sample for family in collect_link_metrics(view) for sample in family.samples if sample.value]
    assert {tuple(sample.labels.values()) for sample in samples if "reason" in sample.name} == {
        ("dead_laser",),
        ("dirty_window",),
        ("wrong_length",),
        ("side", "dead_laser"),
        ("side", "dirty_window"),
        ("top", "dirty_window"),
    }


def test_the_status_command_has_every_fault(bench, tmp_path):
    (path := tmp_path / "box.yaml").write_bytes(msgspec.yaml.encode(bench.config))
    bench.exchange(replace(SEVERAL_FAULTS, monotonic_s=time.monotonic() + 3600))
    with bench.serving():
        lines = CliRunner().invoke(main, ["status", str(path)]).stdout.splitlines()
    assert lines[:4] == [
        f"State: failure. {Reason.DEAD_LASER.meaning} (head side).",
        f"Also: {Reason.WRONG_LENGTH.meaning}.",
        f"Also: {Reason.DIRTY_WINDOW.meaning} (head top).",
        f"Also: {Reason.DIRTY_WINDOW.meaning} (head side).",
    ]


def test_a_head_that_is_starting_does_not_hide_one_that_failed(bench):
    head_reasons = {"top": (Reason.STARTING,), "side": (Reason.HEAD_FAILED,)}
    bench.exchange(Condition(0, Reason.HEAD_FAILED, head="side", head_reasons=head_reasons))
    assert (bench.read().status.state, bench.read().status.reason_head) == (State.FAILURE, 2)


@pytest.mark.parametrize(
    ("events", "register"),
    [([alarm(10), alarm(900)], "alarm_sequence"), ([*billet(1), *billet(2)], "verdict_sequence")],
)
def test_a_plc_that_stops_acknowledging_is_shown(bench, events, register):
    def get_reason(timeout_count, *new_events):
        monotonic_s = timeout_count * ACKNOWLEDGEMENT_TIMEOUT_S
        bench.deliver(*new_events, condition=replace(INSPECTING, monotonic_s=monotonic_s))
        return bench.read(monotonic_s).status.reason

    assert [get_reason(0), get_reason(10, *events), get_reason(10.9)] == [Reason.NONE] * 3
    assert get_reason(11.1) == Reason.PLC_NOT_ACKNOWLEDGING
    bench.write(**{register: 1})
    assert [get_reason(11.2), get_reason(12.1)] == [Reason.NONE] * 2
    bench.write(plc_heartbeat=1, **{register: 1})  # a heartbeat is not progress
    assert get_reason(12.3) == Reason.PLC_NOT_ACKNOWLEDGING
    bench.write(**{register: 2})
    assert [bench.read(12.3 * ACKNOWLEDGEMENT_TIMEOUT_S).status.reason, get_reason(99)] == [Reason.NONE] * 2
