"""An encoder that does not follow the conveyor gives no `good`, and no misplaced mark without a flag."""

import pytest

from billetscan.inspection.settings import Tracking
from billetscan.plc.registers import Flag
from billetscan.plc.states import Reason
from billetscan.results import Kind, Verdict
from billetscan_tools.faults.timeline import RATE_HZ, Leg
from billetscan_tools.faults.virtual_box import PlcTiming
from tests.inspection.streams import results
from tests.line.scenarios import (
    END_MM,
    START_MM,
    create_billet,
    create_timeline,
    get_causes,
    get_reasons,
    get_verdicts,
    is_flagged,
    is_painted,
    list_paint,
    run_scenario,
)

CRACK_MM = START_MM + 1200


@pytest.mark.parametrize("has_speed", [True, False])
@pytest.mark.parametrize("offsets_mm", [(0,), (0, 300)])
@pytest.mark.parametrize("gain", [0, 0.3, -1])
def test_an_encoder_that_stalls_slips_or_counts_backwards_is_a_fault(gain, offsets_mm, has_speed):
    billet = create_billet(cracks_mm=[1200], head_count=len(offsets_mm))
    timeline = create_timeline(billet, offsets_mm=offsets_mm, has_speed=has_speed)
    timeline.scale_encoder(range(len(offsets_mm)), timeline.find_rows(START_MM + 800, START_MM + 1800), gain)
    outcome = run_scenario(timeline)
    assert Verdict.GOOD not in get_verdicts(outcome)
    assert ("encoder_fault" in get_causes(outcome), is_flagged(outcome)) == (True, True)
    assert Reason.ENCODER_FAULT in get_reasons(outcome)
    assert is_painted(outcome, START_MM + 800, START_MM + 1500)


@pytest.mark.parametrize("gain", [0.93, 1.07])
def test_a_slight_slip_shows_against_the_line_speed(gain):
    timeline = create_timeline(create_billet())
    timeline.scale_encoder([0], timeline.find_rows(START_MM + 500, END_MM), gain)
    assert Verdict.GOOD not in get_verdicts(run_scenario(timeline))


@pytest.mark.parametrize("gain", [0.975, 1.025])
def test_a_line_speed_within_the_tolerance_is_no_fault(gain):
    timeline = create_timeline(create_billet())
    timeline.plc_speed_mm_s = (timeline.plc_speed_mm_s * gain).astype(int)
    assert get_verdicts(run_scenario(timeline)) == [Verdict.GOOD]


def test_a_verdict_waits_for_the_check_of_the_speed():
    timeline = create_timeline(create_billet())
    timeline.scale_encoder([0], timeline.find_rows(END_MM - 200, END_MM), 0.8)
    assert get_verdicts(run_scenario(timeline, tracking=Tracking(min_spacing_mm=100))) == [
        Verdict.UNINSPECTED
    ]


@pytest.mark.parametrize("step_mm", [-40, -8, -2.5, 40])
def test_a_count_that_steps_is_a_fault(step_mm):
    timeline = create_timeline(create_billet(cracks_mm=[1200]), has_speed=False)
    timeline.step_encoder([0], timeline.find_row(CRACK_MM - 1), step_mm)
    outcome = run_scenario(timeline)
    assert (Verdict.GOOD in get_verdicts(outcome), is_flagged(outcome)) == (False, True)


def test_a_stall_as_short_as_a_crack_does_not_hide_it():
    timeline = create_timeline(create_billet(cracks_mm=[1200]))
    timeline.scale_encoder([0], timeline.find_rows(CRACK_MM - 1, CRACK_MM + 7), 0)
    assert Verdict.GOOD not in get_verdicts(run_scenario(timeline))


@pytest.mark.parametrize("has_speed", [True, False])
def test_an_encoder_that_is_dead_for_a_whole_billet_stops_the_heartbeat_and_gives_a_verdict(has_speed):
    timeline = create_timeline(create_billet(), create_billet(END_MM + 3500), has_speed=has_speed)
    timeline.scale_encoder([0], timeline.find_rows(START_MM - 500, END_MM + 500), 0)
    outcome = run_scenario(timeline)
    assert get_verdicts(outcome) == [Verdict.UNINSPECTED, Verdict.GOOD]
    assert results(outcome.events)[0].length_mm == pytest.approx(2500, abs=50)
    rows = timeline.find_rows(START_MM + 200, END_MM)
    assert len({status.heartbeat for row, status in outcome.statuses if rows.start < row < rows.stop}) == 1


@pytest.mark.parametrize("stalled_index", [0, 1])
@pytest.mark.parametrize("has_speed", [True, False])
def test_after_one_of_two_encoders_stalls_later_billets_are_painted_in_place(stalled_index, has_speed):
    later = create_billet(END_MM + 2400, cracks_mm=[1200], head_count=2)
    timeline = create_timeline(create_billet(head_count=2), later, offsets_mm=(0, 700), has_speed=has_speed)
    timeline.scale_encoder([stalled_index], timeline.find_rows(END_MM + 700, END_MM + 1000), 0)
    outcome = run_scenario(timeline)
    assert (results(outcome.events)[-1].uninspected, is_flagged(outcome, 2)) == ((), False)
    assert list_paint(outcome, Kind.CRACK) == [
        pytest.approx((later.start_mm + 1200, later.start_mm + 1206), abs=8)
    ]
    assert {
        status.reason_head for _, status in outcome.statuses if status.reason == Reason.ENCODER_FAULT
    } == {stalled_index + 1}


@pytest.mark.parametrize("has_speed", [True, False])
@pytest.mark.parametrize("stop_mm", [START_MM - 380, START_MM + 1000, END_MM - 420])
def test_a_line_that_stops_creeps_and_rocks_back_is_no_fault(stop_mm, has_speed):
    legs = [
        Leg(1820, stop_mm),
        Leg(0, duration_s=1),
        Leg(15, duration_s=0.5),
        Leg(-20, duration_s=0.2),
        Leg(0, duration_s=0.2),
    ]
    outcome = run_scenario(create_timeline(create_billet(), legs=legs, has_speed=has_speed), PlcTiming(0.16))
    assert get_verdicts(outcome) == [Verdict.GOOD]
    assert get_reasons(outcome) <= {Reason.STARTING, Reason.NONE}


def test_a_head_that_restarts_at_half_speed_takes_the_gap_from_the_plc():
    timeline = create_timeline(create_billet(cracks_mm=[1800]), legs=[Leg(910, 100)])
    rows = slice(row := timeline.find_row(START_MM + 800), row + RATE_HZ // 5)
    timeline.signals[0].is_unplugged[rows] = True
    timeline.signals[0].restart_rows.append(rows.stop)
    outcome = run_scenario(timeline)
    assert (get_verdicts(outcome), is_flagged(outcome)) == ([Verdict.DEFECTIVE], True)
    assert list_paint(outcome, Kind.CRACK) == [pytest.approx((START_MM + 1800, START_MM + 1806), abs=10)]


@pytest.mark.parametrize("has_plc", [True, False])
def test_steel_that_passes_an_unplugged_head_is_painted(has_plc):
    timeline = create_timeline(
        create_billet(cracks_mm=[2000]), has_presence=has_plc, has_speed=has_plc, timeout_s=0.2
    )
    timeline.signals[0].is_unplugged[timeline.find_rows(START_MM + 800, START_MM + 1400)] = True
    outcome = run_scenario(timeline)
    assert (get_verdicts(outcome), "head_failed" in get_causes(outcome)) == ([Verdict.DEFECTIVE], True)
    assert list_paint(outcome) == [pytest.approx((START_MM + 800, START_MM + 1400), abs=80)]
    assert list_paint(outcome, Kind.CRACK) == [pytest.approx((START_MM + 2000, START_MM + 2006), abs=8)]


def test_a_billet_whose_head_never_returns_is_painted_to_its_tail():
    timeline = create_timeline(create_billet(), legs=[Leg(1820, 9000)], has_presence=False)
    timeline.signals[0].is_unplugged[timeline.find_row(START_MM + 800) :] = True
    outcome = run_scenario(timeline)
    assert get_verdicts(outcome) == [Verdict.UNINSPECTED]
    assert is_painted(outcome, START_MM + 800, 1e9)
    assert results(outcome.events)[0].uninspected[-1].end_mm == results(outcome.events)[0].length_mm


@pytest.mark.parametrize("has_failure", [False, True])
def test_the_position_follows_the_conveyor_with_two_heads_and_with_none(has_failure):
    timeline = create_timeline(create_billet(head_count=2), offsets_mm=(0, 700))
    for signals in timeline.signals:
        signals.is_unplugged[timeline.find_row(START_MM + 300) :] = has_failure
    statuses = [(row, status) for row, status in run_scenario(timeline).statuses if status.billet == 1]
    assert max(abs(timeline.travel_mm[row] - START_MM - status.position_mm) for row, status in statuses) < 15
    assert bool(statuses[-1][1].flags & Flag.POSITION_UNCERTAIN) == has_failure


def test_a_second_fault_is_handled_like_the_first():
    timeline = create_timeline(create_billet(), create_billet(END_MM + 1000))
    for start_mm in (START_MM + 500, END_MM + 1500):
        timeline.scale_encoder([0], timeline.find_rows(start_mm, start_mm + 300), 0)
    assert get_verdicts(run_scenario(timeline)) == [Verdict.UNINSPECTED] * 2


def test_a_downstream_head_that_returns_on_the_tail_makes_no_second_billet():
    timeline = create_timeline(create_billet(head_count=2), offsets_mm=(0, 1500))
    timeline.scale_encoder([1], timeline.find_rows(END_MM - 1300, END_MM - 1000, 1), 0)
    assert get_verdicts(run_scenario(timeline)) == [Verdict.UNINSPECTED]


@pytest.mark.parametrize("gain", [0, 0.1])
def test_two_billets_that_a_fault_in_their_gap_joins_are_flagged(gain):
    billets = create_billet(length_mm=1000), create_billet(START_MM + 1700, 1000, cracks_mm=[500])
    timeline = create_timeline(*billets, has_presence=False, has_speed=False)
    timeline.scale_encoder([0], timeline.find_rows(START_MM + 1100, START_MM + 1500), gain)
    outcome = run_scenario(timeline)
    assert (get_verdicts(outcome), is_flagged(outcome)) == ([Verdict.DEFECTIVE], True)
