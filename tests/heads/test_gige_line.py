"""Whole billets past simulated GigE heads."""

import time

import pytest

from billetscan.heads.recording import read_recording, replay
from billetscan.plc.states import Reason
from billetscan.results import Verdict
from tests.heads.lines import assert_same_flaws, corner_scans, flaws_from_files, gige_line, new_line
from tests.support import eventually

pytestmark = pytest.mark.gige


def wait_until(monotonic_s):
    time.sleep(max(0, monotonic_s - time.monotonic()))


def test_four_heads_with_loss_give_the_flaws_of_the_files_and_a_replay_gives_the_same_events(tmp_path):
    scans, path = corner_scans(4, 1500), tmp_path / "live.bsrec"
    with gige_line(4, path, loss=0.01) as line:
        line.belt.load(scans, 600)
        result = line.result()
        assert line.get_condition().lost_profiles == 0
    assert all(head.dropped for head in line.heads)
    assert (result.uninspected, result.length_mm) == ((), pytest.approx(1500, abs=8))
    assert_same_flaws(result.flaws, flaws_from_files(scans), along_mm=6)
    recording = read_recording(path)
    assert list(replay(recording, new_line(recording.heads))) == line.events


def test_a_head_killed_in_a_billet_leaves_its_stretch_uninspected_and_returns_on_the_same_scale():
    scans = corner_scans(2, 7000, flaws=12)
    with gige_line(2, timeout_s=1) as line:
        wait_until(line.belt.load(scans, 600) + 0.5)
        line.heads[0].power_off()
        eventually(lambda: line.get_condition().reason == Reason.HEAD_FAILED)
        assert line.get_condition().head == "corner1"
        line.heads[0].power_on()
        result = line.result()
    (stretch,) = result.uninspected
    assert (stretch.head, stretch.end_mm - stretch.start_mm > 1700) == ("corner1", True)

    def seen(flaws):
        return [
            flaw
            for flaw in flaws
            if flaw.head == "corner2" or not stretch.start_mm - 100 < flaw.start_mm < stretch.end_mm + 100
        ]

    for flaw in seen(flaws_from_files(scans)):
        if flaw.depth_mm > 1.3 or flaw.head == "corner2":
            assert any(each.head == flaw.head and abs(each.end_mm - flaw.end_mm) < 8 for each in result.flaws)


@pytest.mark.parametrize("trigger", ["free", "encoder"])
def test_slowing_stopping_and_reversing_over_a_flaw_neither_shift_nor_double_it(trigger):
    scans = corner_scans(1, 1200)
    expected = flaws_from_files(scans)
    with gige_line(1, trigger=trigger) as line:
        at_s = line.belt.load(scans, 600) + expected[0].start_mm / 1820
        for speed_mm_s, for_s in [(182, 0.01), (0, 0.4), (-910, 0.1), (455, 0.3), (1820, 0)]:
            line.belt.drive(speed_mm_s, at_s)
            at_s += for_s
        result = line.result()
    assert (result.uninspected, len(result.flaws)) == ((), len(expected)), (result.flaws, expected)
    for got, flaw in zip(result.flaws, expected, strict=True):
        assert (got.start_mm, got.end_mm) == pytest.approx((flaw.start_mm, flaw.end_mm), abs=1.5)


@pytest.mark.parametrize("speed_mm_s", [2850, 8000])
def test_a_line_that_is_too_fast_is_reported_and_its_billet_is_not_good(speed_mm_s):
    scans = corner_scans(1, 1500, flaws=0)
    with gige_line(1) as line:
        line.belt.drive(speed_mm_s, time.monotonic())
        line.belt.load(scans, 700)
        result = line.result()
        assert line.get_condition().reason == Reason.TOO_FAST
    assert result.verdict == Verdict.UNINSPECTED
    assert sum(each.end_mm - each.start_mm for each in result.uninspected) > 1400


def test_a_billet_that_follows_a_reversal_of_the_empty_conveyor_is_seen_from_its_head_end():
    scans = corner_scans(1, 1200)
    with gige_line(1) as line:
        line.belt.drive(-3600, at_s := time.monotonic())
        line.belt.drive(1820, at_s + 0.4)
        wait_until(at_s + 0.4)
        line.belt.load(scans, 700)
        result = line.result()
    assert_same_flaws(result.flaws, flaws_from_files(scans), along_mm=0.1)


def test_just_below_the_speed_limit_a_billet_is_inspected():
    scans = corner_scans(1, 1200)
    with gige_line(1) as line:
        line.belt.drive(2700, time.monotonic())
        line.belt.load(scans, 700)
        result = line.result()
        assert line.get_condition().reason == Reason.NONE
    assert (result.verdict, result.uninspected) == (Verdict.DEFECTIVE, ())
