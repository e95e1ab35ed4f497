"""Runs board/plc/billetscan.st on a simulated line. These tests need matiec's iec2c on PATH."""

import random
import shutil

import numpy as np
import pytest

from billetscan.config.plc import MarksConfig
from billetscan.plc.registers import TO_THE_TAIL_MM
from billetscan.results import BilletResult, BilletStarted, Kind, PositionUncertain, Verdict
from tests.plc.bench import alarm
from tests.plc.function_block import (
    BUFFERING_GATEWAY,
    GUN_DISTANCE_MM,
    RTU_9600,
    TCP,
    SimulatedLine,
    compile_block,
)
from tests.support import REPOSITORY

TOLERANCE_MM = 20

each_link = pytest.mark.parametrize(
    "timing", [TCP, RTU_9600, BUFFERING_GATEWAY], ids=["tcp", "rtu", "gateway"]
)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not (iec2c_path := shutil.which("iec2c")):
        pytest.skip("iec2c is not on PATH: build https://github.com/beremiz/matiec and add its directory")
    return compile_block(iec2c_path, REPOSITORY / "board/plc/billetscan.st", tmp_path_factory.mktemp("block"))


@pytest.fixture
def make_line(library, make_bench):
    def create_line(timing=TCP, gun_distance_mm=GUN_DISTANCE_MM, margin_mm=0, scan_ms=5):
        bench = make_bench(marks=MarksConfig(gun_distance_mm=gun_distance_mm, margin_mm=margin_mm))
        return SimulatedLine(library, bench, timing, scan_ms)

    return create_line


def measure_paint_error_mm(line, *expected_mm):
    """The Hausdorff distance between the paint and the expected (start, end) intervals."""
    if not line.painted_mm:
        return np.inf
    expected = np.concatenate([np.arange(start_mm, end_mm + 1) for start_mm, end_mm in expected_mm])
    distances_mm = abs(np.subtract.outer(expected.astype(np.int32), np.int32(list(line.painted_mm))))
    return max(distances_mm.min(axis=0).max(), distances_mm.min(axis=1).max())


def assert_painted(line, *expected_mm):
    assert measure_paint_error_mm(line, *expected_mm) <= TOLERANCE_MM
    assert line.missed_billets == set()


def get_outputs(line, start_mm, end_mm):
    """The values of (Billet, VerdictGood) during that travel."""
    return {(billet, is_good) for travel_mm, billet, is_good in line.trace if start_mm <= travel_mm < end_mm}


def create_uninspected_alarm(start_mm, length_mm=TO_THE_TAIL_MM):
    return alarm(start_mm, 1, length_mm, kind=Kind.UNINSPECTED)


@each_link
def test_marks_land_on_their_flaws_however_old_the_position_is(make_line, timing):
    line = make_line(timing)
    line.add_billet(1, 1000, 3000, [(0, 30), (1000, 3), (2800, 200)])
    line.add_billet(2, 5000, 2000)
    line.move_to(9000)
    assert_painted(line, (1000, 1030), (2000, 2003), (3800, 4000))
    assert (line.judged_billets, line.good_billets) == ({1, 2}, {2})
    assert line.trace[-1][1:] == (2, True)


@pytest.mark.parametrize("failure", ["inspector", "link_keeps_values", "link_zeroes_values"])
def test_a_billet_inherits_no_number_and_no_verdict_from_a_dead_box(make_line, failure):
    line = make_line()
    line.add_billet(1, 500, 1500)
    line.steel_mm.append((3000, 5000))
    line.move_to(2900)
    assert line.trace[-1][1:] == (1, True)
    line.is_inspector_alive, line.is_link_up = failure != "inspector", failure == "inspector"
    line.move_to(2950)
    if failure == "link_zeroes_values":
        line.signals.rx[:] = [0] * 124
    line.move_to(6000)
    assert get_outputs(line, 3000, 6000) == {(0, False)}


@pytest.mark.parametrize("gap_mm", [12, 100, 1000])
def test_a_billet_that_the_box_overlooks_inherits_nothing(make_line, gap_mm):
    line = make_line()
    line.add_billet(1, 500, 1500)
    line.steel_mm.append((2000 + gap_mm, 6000))
    line.move_to(7000)
    assert line.good_billets == {1}
    assert {billet for billet, _ in get_outputs(line, 2000 + gap_mm, 7000)} == {0}
    assert get_outputs(line, max(2500, 2000 + gap_mm), 7000) == {(0, False)}


@each_link
@pytest.mark.parametrize("gap_mm", [10, 25, 60, 500])
def test_close_billets_keep_their_own_marks_and_verdicts(make_line, timing, gap_mm):
    line = make_line(timing)
    starts_mm = [1000 + index * (2000 + gap_mm) for index in range(3)]
    line.add_billet(1, starts_mm[0], 2000, [(1500, TO_THE_TAIL_MM)], number_delay_mm=350)
    line.add_billet(2, starts_mm[1], 2000, number_delay_mm=350)
    line.add_billet(3, starts_mm[2], 2000, [(50, 10)], number_delay_mm=350)
    line.move_to(11_000)
    assert_painted(line, (2500, 3000), (starts_mm[2] + 50, starts_mm[2] + 60))
    assert line.good_billets == {2}
    for number, start_mm in enumerate(starts_mm, start=1):
        assert {billet for billet, _ in get_outputs(line, start_mm, start_mm + 2000)} == {0, number}


def test_a_gap_that_falls_between_two_scans_is_reported(make_line):
    line = make_line()
    line.add_billet(1, 1000, 2000, [(1500, TO_THE_TAIL_MM)])
    line.add_billet(2, 3005, 2000, number_delay_mm=350)
    line.move_to(8000)
    assert not any(3000 <= travel_mm < 3005 for travel_mm, _, _ in line.trace)
    assert measure_paint_error_mm(line, (2500, 3000)) <= TOLERANCE_MM
    assert (line.missed_billets, line.good_billets) == ({1}, set())


def test_the_gun_closes_while_the_line_stands_and_the_encoder_jitters(make_line):
    line = make_line()
    line.add_billet(1, 500, 2000, [(500, 600)])
    line.move_to(1300 + GUN_DISTANCE_MM)
    assert line.signals.guns[0]
    gun_states = []
    for step_mm in [0] * 20 + [-2, 2] * 50:
        line.run_scan(step_mm)
        gun_states.append(line.signals.guns[0])
    assert not any(gun_states[12:])
    line.move_to(1350 + GUN_DISTANCE_MM, speed_mm_s=50)
    line.move_to(5500)
    assert_painted(line, (1000, 1600))
    assert set(range(1020, 1580)) <= line.painted_mm


@each_link
@pytest.mark.parametrize("barrier", ["gun", "reference"])
def test_a_dropout_of_a_barrier_does_not_end_a_mark_to_the_tail(make_line, timing, barrier):
    line = make_line(timing)
    line.add_billet(1, 1000, 3000, [(500, TO_THE_TAIL_MM)])
    line.add_billet(2, 4200, 4000)
    getattr(line, f"{barrier}_dropouts_mm").extend([2000, 3000, 5500])
    line.move_to(10_000)
    assert_painted(line, (1500, 4000))
    assert set(range(1520, 3980)) <= line.painted_mm
    assert line.trace[-1][1:] == (2, True)


def test_a_late_mark_to_the_tail_does_not_paint_the_next_billet(make_line):
    line = make_line()
    line.add_billet(1, 500, 1500)
    line.add_billet(2, 2600, 3000)
    line.schedule_event(2200 + GUN_DISTANCE_MM, create_uninspected_alarm(1000))
    line.move_to(9000)
    assert (line.painted_mm, line.missed_billets) == (set(), {1})


def test_a_margin_does_not_paint_the_neighbouring_billets(make_line):
    line = make_line(margin_mm=200)
    line.add_billet(1, 500, 1450)
    line.add_billet(2, 2000, 1500, [(20, 5), (1450, 5)])
    line.add_billet(3, 3550, 1500)
    line.move_to(7000)
    assert_painted(line, (2000, 2225), (3250, 3500))


@pytest.mark.parametrize("wrap_at_mm", [700, 1500, 3500, 3900])
def test_the_encoder_may_wrap(make_line, wrap_at_mm):
    line = make_line()
    line.encoder_offset_mm = 2**31 - wrap_at_mm
    line.add_billet(1, 500, 2000, [(300, 400), (1500, 5)])
    line.move_to(5500)
    assert_painted(line, (800, 1200), (2000, 2005))


def test_an_encoder_reset_is_reported(make_line):
    line = make_line()
    line.add_billet(1, 500, 2000, [(300, 50)])
    line.move_to(3000)
    line.encoder_offset_mm = -3000
    line.add_billet(2, 3500, 3000)
    line.move_to(9500)
    assert (line.painted_mm, line.missed_billets, line.good_billets) == (set(), {1}, {2})


def test_without_a_gun_distance_marks_are_reported_and_not_painted(make_line):
    line = make_line(gun_distance_mm=None)
    line.add_billet(1, 500, 4000)
    line.schedule_event(600, alarm(3000, 1, 100, kind=Kind.TEST))
    line.move_to(7500)
    assert (line.painted_mm, line.missed_billets) == (set(), {1})


@pytest.mark.parametrize("true_distance_mm", [GUN_DISTANCE_MM - 40, GUN_DISTANCE_MM + 40, 100_000])
def test_a_billet_that_is_not_at_the_gun_when_expected_is_reported(make_line, true_distance_mm):
    line = make_line()
    line.gun_distance_mm = true_distance_mm
    line.add_billet(1, 500, 2000, [(1000, 50)])
    line.move_to(5500)
    assert line.missed_billets == {1}


def test_a_valve_delay_is_compensated_from_the_leading_edge_on(make_line):
    line = make_line()
    line.valve_delay_ms = 40
    line.add_billet(1, 500, 2000, [(0, 100), (1900, TO_THE_TAIL_MM)])
    line.move_to(5500)
    assert_painted(line, (500, 600), (2400, 2500))


@pytest.mark.parametrize("flagged_at_mm", [600, 2000], ids=["alarm", "verdict"])
def test_a_flag_from_the_box_is_reported(make_line, flagged_at_mm):
    line = make_line()
    line.add_billet(1, 500, 2000, [(500, 50)])
    line.schedule_event(flagged_at_mm, PositionUncertain(1))
    line.move_to(1500)
    assert line.missed_billets == ({1} if flagged_at_mm < 1500 else set())
    line.move_to(3500)
    assert line.missed_billets == {1}


def test_every_billet_that_an_overflow_covers_is_reported(make_line, short_queues):
    line = make_line()
    line.is_link_up = False
    for number in range(1, 14):
        line.add_billet(number, 700 * number, 600, [(100, 5)])
    line.move_to(13_000, speed_mm_s=4000)
    line.is_link_up = True
    line.move_to(15_000)
    assert (line.painted_mm, line.missed_billets) == (set(), set(range(1, 14)))


@each_link
@pytest.mark.parametrize("dark_mm", [30, 280, 3000])
@pytest.mark.parametrize("is_dark_part_reported", [False, True])
def test_a_dark_leading_end_is_reported(make_line, timing, dark_mm, is_dark_part_reported):
    line = make_line(timing)
    line.add_billet(1, 1000, 4500, [(4000, 10)], dark_mm=dark_mm)
    if is_dark_part_reported:
        line.schedule_event(1020 + dark_mm, create_uninspected_alarm(-dark_mm, dark_mm))
    line.move_to(8500)
    assert line.missed_billets == {1}


@pytest.mark.parametrize("dark_mm", [280, 1800])
def test_marks_at_negative_positions_are_painted_over_a_fast_link(make_line, dark_mm):
    line = make_line()
    line.add_billet(1, 1000, 3000, [(2500, 10)], dark_mm=dark_mm)
    line.schedule_event(1020 + dark_mm, create_uninspected_alarm(-dark_mm, dark_mm))
    line.move_to(7000)
    assert measure_paint_error_mm(line, (1000, 1000 + dark_mm), (3500, 3510)) <= TOLERANCE_MM


@each_link
def test_the_rest_of_a_billet_after_a_restart_is_never_good(make_line, timing):
    line = make_line(timing)
    line.add_billet(1, 1000, 5000)
    line.move_to(2500)
    line.restart_inspector()
    line.schedule_event(3500, BilletStarted(2, 3400))
    line.schedule_event(6400, BilletResult(2, Verdict.GOOD, 2600, 1.0, (), ()))
    line.add_billet(3, 6600, 2000)
    line.move_to(10_500)
    assert (line.missed_billets, line.judged_billets, line.good_billets) == ({1}, {1, 2, 3}, {3})
    assert 6000 - TOLERANCE_MM <= max(line.painted_mm) <= 6000 + TOLERANCE_MM


def test_a_reversal_over_marks_and_the_tail_misplaces_nothing(make_line):
    line = make_line()
    line.add_billet(1, 500, 3000, [(600, 300), (2500, TO_THE_TAIL_MM)])
    line.move_to(3750)
    line.move_to(3000, speed_mm_s=500)
    assert not line.signals.guns[0]
    line.move_to(7000)
    assert_painted(line, (1100, 1400), (3000, 3500))
    assert line.trace[-1][1] == 1


def test_a_billet_in_place_of_one_that_backed_out_gets_none_of_its_marks(make_line):
    line = make_line()
    line.add_billet(1, 1000, 3000, [(100, 50)])
    line.move_to(1400)
    line.move_to(500)
    line.cancel_events()
    line.steel_mm.clear()
    line.add_billet(2, 900, 2000)
    line.move_to(6000)
    assert (line.painted_mm, line.missed_billets, line.good_billets) == (set(), {1}, {2})


def test_a_billet_laid_on_rollers_that_ran_back_empty_inherits_nothing(make_line):
    line = make_line()
    line.add_billet(1, 500, 1500)
    line.move_to(2500)
    line.steel_mm.clear()
    line.move_to(1600)
    line.steel_mm.append((1700, 4000))
    line.trace.clear()
    line.move_to(5000)
    assert get_outputs(line, 1700, 5000) == {(0, False)}


def test_a_number_that_may_belong_to_either_of_two_short_pieces_is_not_good(make_line):
    line = make_line(BUFFERING_GATEWAY)
    line.steel_mm.append((1500, 1950))
    line.add_billet(1, 1000, 450)
    line.move_to(4000)
    assert (line.judged_billets, line.good_billets) == ({1}, set())


@pytest.mark.parametrize("seed", range(6))
def test_random_billets_are_painted_without_a_report(make_line, seed):
    generator = random.Random(seed)
    line = make_line([TCP, RTU_9600, BUFFERING_GATEWAY][seed % 3], scan_ms=generator.choice([2, 5]))
    line.encoder_offset_mm = generator.randrange(2**32)
    start_mm, expected_mm, sound_billets = 1000, [], set()
    for number in range(1, 6):
        length_mm = generator.randint(1500, 3000)
        flaw_count = generator.randint(number == 1, 2)
        flaws_mm = [
            (generator.randrange(length_mm - 100), generator.randint(1, 100)) for _ in range(flaw_count)
        ]
        line.add_billet(number, start_mm, length_mm, flaws_mm, number_delay_mm=generator.randint(0, 350))
        expected_mm += [
            (start_mm + offset_mm, start_mm + offset_mm + size_mm) for offset_mm, size_mm in flaws_mm
        ]
        sound_billets |= set() if flaws_mm else {number}
        start_mm += length_mm + generator.choice([10, 20, 40, 500])
    while line.travel_mm < start_mm + 3000:
        line.move_to(line.travel_mm + generator.randint(500, 3000), generator.randint(900, 1850))
    assert_painted(line, *expected_mm)
    assert line.good_billets == sound_billets
