"""A live billet is good only if something independent confirms its ends."""

import pytest

from billetscan.config.schema import Config
from billetscan.inspection.settings import BilletLength, Recipe
from billetscan.plc.states import Reason
from billetscan.results import BilletStarted, Kind, Verdict
from billetscan_tools.faults.timeline import RATE_HZ, Leg, Timeline
from billetscan_tools.faults.virtual_box import PlcTiming, run_timeline
from tests.inspection.streams import get_max_coverage, results
from tests.line.scenarios import (
    END_MM,
    LENGTH_MM,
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

IN_RANGE = {"recipes": {"default": Recipe(billet_length=BilletLength(2480, 2520))}}
NO_PLC = {"has_presence": False, "has_speed": False}


def darken_laser(timeline, start_mm, end_mm, head_index=0):
    timeline.signals[head_index].is_dark[timeline.find_rows(start_mm, end_mm, head_index)] = True
    return timeline


@pytest.mark.parametrize("lag_s", [0, 0.16])
@pytest.mark.parametrize("dark_mm", [(2250, 2500), (0, 280), (2430, 2500), (0, 70), (1200, 2500), (0, 1200)])
def test_a_dark_end_shows_against_the_duration_of_billet_present(dark_mm, lag_s):
    start_mm, end_mm = (START_MM + each for each in dark_mm)
    outcome = run_scenario(
        darken_laser(create_timeline(create_billet()), start_mm, end_mm), PlcTiming(lag_s, 0.005)
    )
    (result,) = results(outcome.events)
    assert (result.verdict, get_causes(outcome)) == (Verdict.UNINSPECTED, {"dead_laser"})
    assert result.coverage <= 1 - (end_mm - start_mm - 20) / LENGTH_MM
    assert result.length_mm == pytest.approx(LENGTH_MM, abs=20)
    assert is_painted(outcome, start_mm, end_mm) or is_flagged(outcome)


@pytest.mark.parametrize("dark_mm", [(2250, 2500), (0, 280), (0, 1200), (0, 2500)])
def test_the_lag_of_an_earlier_billet_tells_which_end_was_dark(dark_mm):
    second = create_billet(END_MM + 600)
    start_mm, end_mm = (second.start_mm + each for each in dark_mm)
    outcome = run_scenario(darken_laser(create_timeline(create_billet(), second), start_mm, end_mm))
    assert get_verdicts(outcome) == [Verdict.GOOD, Verdict.UNINSPECTED]
    assert list_paint(outcome) == [pytest.approx((start_mm, end_mm), abs=30)]


@pytest.mark.parametrize("length_mm", [120, 550])
def test_a_short_piece_that_is_wholly_dark_gets_a_verdict(length_mm):
    (result,) = results(
        run_scenario(darken_laser(create_timeline(create_billet(length_mm=length_mm)), 0, 9999)).events
    )
    assert (result.verdict, result.coverage) == (Verdict.UNINSPECTED, 0)
    assert result.length_mm == pytest.approx(length_mm, abs=25)


@pytest.mark.parametrize(
    "timing", [PlcTiming(0, 0.004), PlcTiming(0.16, 0.02), PlcTiming(0.06, 0.1), PlcTiming(0, 0.16)]
)
@pytest.mark.parametrize("speeds_mm_s", [(1820, 1820), (1820, 500), (500, 1820)])
def test_a_sound_billet_is_good_with_a_late_or_slow_plc_at_any_speed(timing, speeds_mm_s):
    legs = [Leg(1820, 1000), Leg(speeds_mm_s[0], START_MM + 1000), Leg(speeds_mm_s[1], 3000)]
    timeline = create_timeline(create_billet(600, 300), create_billet(START_MM + 500, 1500), legs=legs)
    outcome = run_scenario(timeline, timing)
    assert get_verdicts(outcome) == [Verdict.GOOD] * 2
    assert results(outcome.events)[1].coverage > get_max_coverage() - 0.02


def create_speed_changes(billets, entry_mm_s, exit_mm_s):
    legs = [Leg(1820, 500)]
    for billet in billets:
        legs += [
            Leg(entry_mm_s, billet.start_mm + 30),
            Leg(1820, billet.end_mm - 480),
            Leg(exit_mm_s, billet.end_mm + 30),
        ]
    return [*legs, Leg(1820, 0)]


@pytest.mark.parametrize("dark_index", [0, 2])
@pytest.mark.parametrize(
    ("speeds_mm_s", "lag_s", "dark_mm"), [((150, 1820), 0.02, (1250, 1500)), ((1820, 150), 0.16, (0, 280))]
)
def test_a_change_of_speed_does_not_let_a_dark_end_pass_for_lag(speeds_mm_s, lag_s, dark_mm, dark_index):
    billets = [create_billet(START_MM + 2200 * index, 1500) for index in range(4)]
    timeline = create_timeline(*billets, legs=create_speed_changes(billets, *speeds_mm_s))
    darken_laser(timeline, *(billets[dark_index].start_mm + each for each in dark_mm))
    verdicts = get_verdicts(run_scenario(timeline, PlcTiming(lag_s)))
    assert (verdicts[dark_index], verdicts[3]) == (Verdict.UNINSPECTED, Verdict.GOOD)


@pytest.mark.parametrize("lag_s", [0, 0.16])
def test_a_dark_piece_close_ahead_of_a_billet_has_its_own_verdict(lag_s):
    billets = create_billet(length_mm=550), create_billet(START_MM + 650, 1500)
    outcome = run_scenario(darken_laser(create_timeline(*billets), 0, START_MM + 600), PlcTiming(lag_s))
    assert get_verdicts(outcome) == [Verdict.UNINSPECTED, Verdict.GOOD]


def test_the_rest_of_a_billet_that_began_before_the_inspector_is_flagged():
    outcome = run_scenario(create_timeline(create_billet(-1000, cracks_mm=[2000])))
    assert (get_verdicts(outcome), is_flagged(outcome)) == ([Verdict.DEFECTIVE], True)
    assert all(alarm.flags for alarm in outcome.alarms.values())


@pytest.mark.parametrize("signal", ["none", "link out", "0 and 1"])
@pytest.mark.parametrize("dies", [False, True])
def test_one_head_without_billet_present_calls_nothing_good(signal, dies):
    timeline = darken_laser(
        create_timeline(create_billet(), legs=[Leg(1820, 8000)], has_presence=signal != "none"),
        2000,
        9999 * dies,
    )
    timeline.is_plc_connected[timeline.find_rows(1800, 6500)] = signal != "link out"
    timeline.plc_presence -= signal == "0 and 1"
    outcome = run_scenario(timeline)
    assert (get_verdicts(outcome), "ends_unconfirmed" in get_causes(outcome)) == ([Verdict.UNINSPECTED], True)
    assert Reason.ENDS_UNCONFIRMED in get_reasons(outcome)
    assert list_paint(outcome)


@pytest.mark.parametrize("dark_mm", [(0, 0), (END_MM - 300, 9999), (0, START_MM + 300)])
@pytest.mark.parametrize(
    ("line_keys", "config_keys"),
    [({"offsets_mm": (0, 300)}, {}), ({"min_height_mm": 10.0}, {}), ({}, IN_RANGE)],
    ids=["second head", "background", "length range"],
)
def test_each_other_source_confirms_a_whole_billet_and_no_part_of_one(line_keys, config_keys, dark_mm):
    timeline = create_timeline(create_billet(head_count=2), **NO_PLC, **line_keys)
    outcome = run_scenario(darken_laser(timeline, *dark_mm), **config_keys)
    assert get_verdicts(outcome) == [Verdict.UNINSPECTED if any(dark_mm) else Verdict.GOOD]


@pytest.mark.parametrize("offsets_mm", [(0,), (900,), (0, 700)])
@pytest.mark.parametrize("gap_mm", [25, 100, 400])
def test_billet_present_separates_billets_at_any_spacing(gap_mm, offsets_mm):
    keys = {"length_mm": 1000, "head_count": len(offsets_mm)}
    billets = [
        create_billet(
            START_MM + index * (1000 + gap_mm),
            cracks_mm=cracks_mm,
            piece_id=f"P{index}",
            recipe=recipe,
            **keys,
        )
        for index, (cracks_mm, recipe) in enumerate([([500], 2), ([40], 1), ([], 1)])
    ]
    recipes = {"default": Recipe(), "coarse": Recipe(min_depth_mm=5)}
    timeline = create_timeline(*billets, offsets_mm=offsets_mm)
    outcome = run_timeline(timeline, Config(timeline.heads, recipes=recipes), PlcTiming(0.16))
    started = [(each.piece_id, each.recipe) for each in outcome.events if isinstance(each, BilletStarted)]
    assert started == [("P0", "coarse"), ("P1", "default"), ("P2", "default")]
    assert (get_verdicts(outcome), get_causes(outcome)) == (
        [Verdict.GOOD, Verdict.DEFECTIVE, Verdict.GOOD],
        set(),
    )
    assert list_paint(outcome, Kind.CRACK) == [
        pytest.approx((billets[1].start_mm + 40, billets[1].start_mm + 46), abs=8)
    ]


@pytest.mark.parametrize("gap_mm", [6, 100, 900])
def test_a_gap_that_billet_present_does_not_show_is_uninspected(gap_mm):
    outcome = run_scenario(
        darken_laser(create_timeline(create_billet(cracks_mm=[2000])), 2000, 2000 + gap_mm)
    )
    assert get_verdicts(outcome) == [Verdict.DEFECTIVE]
    assert list_paint(outcome) == [pytest.approx((2000, 2000 + gap_mm), abs=8)]


@pytest.mark.parametrize("position_mm", [START_MM + 30, START_MM + 1000, END_MM - 100])
def test_a_dropout_of_billet_present_on_steel_changes_nothing(position_mm):
    timeline = create_timeline(create_billet())
    timeline.plc_presence[timeline.find_rows(position_mm, position_mm + 40)] = 1
    assert get_verdicts(run_scenario(timeline)) == [Verdict.GOOD]


def create_reversal(turn_mm, back_to_mm):
    """The legs, and a row at which the line stands after the reversal."""
    legs = [Leg(600, turn_mm), Leg(-600, back_to_mm), Leg(0, duration_s=0.2)]
    return [*legs, Leg(0, duration_s=0.5)], Timeline([], legs).row_count + RATE_HZ // 10


def test_a_billet_that_replaces_one_that_backed_out_is_inspected_from_its_start():
    legs, row = create_reversal(START_MM + 400, START_MM - 200)
    billets = create_billet(rows=range(row)), create_billet(cracks_mm=[200], rows=range(row + 100, 1 << 30))
    outcome = run_scenario(create_timeline(*billets, legs=legs))
    assert get_verdicts(outcome) == [Verdict.UNINSPECTED, Verdict.DEFECTIVE]
    assert list_paint(outcome, Kind.CRACK) == [pytest.approx((START_MM + 200, START_MM + 206), abs=8)]
    assert "reversal" in get_causes(outcome)


@pytest.mark.parametrize("ahead_mm", [-100, 50])
def test_a_billet_laid_on_rollers_that_went_back_is_not_skipped(ahead_mm):
    legs, row = create_reversal(START_MM + 400 - ahead_mm, START_MM - ahead_mm + 20)
    outcome = run_scenario(
        create_timeline(create_billet(cracks_mm=[250], rows=range(row, 1 << 30)), legs=legs)
    )
    assert get_verdicts(outcome)[-1] == Verdict.DEFECTIVE


@pytest.mark.parametrize(("turn_mm", "back_to_mm"), [(START_MM + 1500, START_MM + 300), (1000, 750)])
def test_a_reversal_over_only_steel_or_only_conveyor_changes_nothing(turn_mm, back_to_mm):
    legs, _ = create_reversal(turn_mm, back_to_mm)
    assert get_verdicts(run_scenario(create_timeline(create_billet(), legs=legs))) == [Verdict.GOOD]
