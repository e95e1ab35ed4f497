"""Blind never means good."""

from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.scans import inspect_batches
from billetscan.inspection.settings import Recipe, Section, Tracking
from billetscan.profiles import ProfileBatch
from billetscan.results import Stretch, Verdict
from tests.inspection.streams import (
    HEAD,
    RECIPE,
    TRACKING,
    alarms,
    assert_spans,
    assert_uninspected,
    batches,
    blanked,
    conveyor,
    crack,
    events_of,
    fed,
    inspect,
    new_line,
    on_conveyor,
    results,
    rows,
    shipped,
    spans,
    steel,
    verdicts,
    without,
)

BILLET = steel(700)[rows(50, 650)]
STREAM = on_conveyor(BILLET)
CELL_MM = 10.5  # a patch is placed to the nearest row of cells


def assert_marked(events, start_mm, end_mm):
    """As uninspected or as a flaw: a hole may be either."""
    assert verdicts(events) in ([Verdict.UNINSPECTED], [Verdict.DEFECTIVE])
    assert_spans(alarms(events), [(start_mm, end_mm)], CELL_MM)


@pytest.mark.parametrize(("start_mm", "column"), [(200, 100), (205, 247), (311, 398)])
def test_a_dropout_of_the_allowed_size_only_lowers_the_coverage(start_mm, column):
    result = inspect(blanked(BILLET, start_mm, start_mm + 30, slice(column, column + 50)))
    assert result.verdict == Verdict.GOOD
    assert inspect(BILLET).coverage - result.coverage == pytest.approx(5 * 30 / (51.2 * 600), rel=0.05)


@pytest.mark.parametrize(
    ("length_mm", "columns"),
    [
        (45, slice(200, 250)),
        (30, slice(200, 300)),
        (12, slice(200, 330)),
        (8, slice(150, 350)),
        (300, slice(200, 220)),
        (100, slice(0, 256)),
        (100, slice(256, 512)),
        (100, slice(0, 80)),
        (2, slice(None)),
        (400, slice(None)),
    ],
)
def test_a_larger_dropout_that_is_no_flaw_is_uninspected_where_it_is(length_mm, columns):
    scan = on_conveyor(blanked(BILLET, 150, 150 + length_mm, columns))
    events = events_of(batches(scan), model=replace(shipped("default"), window_threshold=1e30))
    assert_uninspected(events, [(150, 150 + length_mm)], CELL_MM)
    assert verdicts(events_of(batches(scan))) != [Verdict.GOOD]


def test_a_thin_dropout_across_most_of_the_view_is_marked():
    assert_marked(events_of(batches(on_conveyor(blanked(BILLET, 150, 153, slice(30, 480))))), 150, 153)


@pytest.mark.parametrize(("length_mm", "points"), [(80, 50), (80, 100), (300, 100), (40, 200), (300, 35)])
def test_a_large_dropout_is_uninspected_and_no_flaw(length_mm, points):
    result = inspect(blanked(BILLET, 200, 200 + length_mm, slice(200, 200 + points)))
    assert (result.verdict, result.flaws) == (Verdict.UNINSPECTED, ())


def test_the_allowed_size_is_a_setting():
    scan = blanked(BILLET, 200, 280, slice(200, 300))
    assert inspect(scan).uninspected
    assert inspect(scan, tracking=Tracking(patch_width_mm=10, patch_length_mm=80)).verdict == Verdict.GOOD


@pytest.mark.parametrize("span_mm", [(0, 600), (0, 200), (400, 600)])
def test_half_the_view_missing_is_uninspected(span_mm):
    events = events_of(batches(on_conveyor(blanked(BILLET, *span_mm, slice(256, None)))))
    assert_uninspected(events, [span_mm], 4 * CELL_MM)
    ((start_mm, end_mm),) = spans(alarms(events))
    assert start_mm <= span_mm[0] < span_mm[1] <= end_mm
    assert results(events)[0].coverage < 0.85


def test_a_view_that_widens_late_condemns_what_went_before():
    scan = blanked(blanked(BILLET, 0, 300, slice(0, 130)), 0, 300, slice(380, None))
    (result,) = results(events_of(batches(on_conveyor(scan))))
    assert_spans(result.uninspected, [(0, 300)], 4 * CELL_MM)
    assert result.uninspected[0].end_mm >= 300


@pytest.mark.parametrize("share", [0.35, 0.7])
def test_heavy_scatter_is_marked(share):
    scan = BILLET.copy()
    scan[rows(200, 400)][np.random.default_rng(0).random((400, 512)) < share] = np.nan
    assert_marked(events_of(batches(on_conveyor(scan))), 200, 400)


@pytest.mark.parametrize("span_mm", [(200, 202), (200, 450), (-50, 50), (550, 650)])
def test_lost_profiles_are_uninspected(span_mm):
    start_mm, end_mm = span_mm
    events = events_of(batches(STREAM, without(STREAM, (600 + start_mm, 600 + end_mm))))
    head_end_mm = min(start_mm, 0)
    assert_uninspected(events, [(start_mm - head_end_mm, end_mm - head_end_mm)], 0)


def test_one_lost_profile_only_lowers_the_coverage():
    (result,) = results(events_of(batches(STREAM, without(STREAM, (900, 900.5)))))
    assert result.verdict == Verdict.GOOD
    assert inspect(BILLET).coverage - result.coverage == pytest.approx(0.5 / 600, rel=0.05)


# A loss after every profile looks like speed, which takes five profiles to clear.
@pytest.mark.parametrize(
    ("lost_mm", "every_mm", "over_mm", "beyond_mm"), [(1, 1.5, 9, 2.5), (0.5, 1, 300, 2.5), (1.5, 3, 300, 0)]
)
def test_a_run_of_short_losses_is_one_stretch_of_few_alarms(lost_mm, every_mm, over_mm, beyond_mm):
    lost = [(at, at + lost_mm) for at in np.arange(700, 700 + over_mm, every_mm)]
    events = events_of(batches(STREAM, without(STREAM, *lost)))
    assert_uninspected(events, [(100, lost[-1][1] - 600 + beyond_mm)], 0)
    assert len(alarms(events)) <= 10


def test_a_loss_that_could_hide_a_billet_is_an_uninspected_one():
    scan = conveyor(2000)
    assert events_of(batches(scan, without(scan, (600, 1000)))) == []
    assert_uninspected(events_of(batches(scan, without(scan, (600, 1200)))), [(0, 600)], 0)


@pytest.mark.parametrize("dark_mm", [0, 1, 100])
def test_a_stream_that_starts_in_mid_billet_is_uninspected(dark_mm):
    scan = np.concatenate([conveyor(dark_mm), BILLET, conveyor()])
    assert_uninspected(events_of(batches(scan)), [(0, 0)], 0)


@pytest.mark.parametrize("dark_mm", [0, 1, 100])
def test_a_stream_that_ends_in_mid_billet_is_uninspected(dark_mm):
    scan = np.concatenate([conveyor(), BILLET, conveyor(dark_mm)])
    assert_uninspected(events_of(batches(scan)), [(600, 600)], 0)


def test_neither_part_of_a_billet_is_good_if_its_only_head_restarts():
    scan, line = blanked(STREAM, 850, 950), new_line()
    events = fed(line, batches(scan, range(1750))) + line.head_failed("head")
    events += fed(line, batches(scan, range(1850, len(scan)))) + line.head_failed("head")
    assert verdicts(events) == [Verdict.UNINSPECTED] * 2


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_a_scan_of_no_steel_is_uninspected(value):
    result = inspect(np.full((200, 512), value, np.float32))
    assert (result.verdict, result.coverage) == (Verdict.UNINSPECTED, 0)
    assert result.uninspected == (Stretch("head", 0, 100, "dead_laser"),)


def test_a_scan_of_no_profiles_is_uninspected():
    empty = ProfileBatch("head", np.zeros(0), np.zeros((0, 512), np.float32))
    for stream in ([], [empty]):
        assert verdicts(inspect_batches(HEAD, stream, shipped("default"), RECIPE, TRACKING)) == [
            "uninspected"
        ]


@pytest.mark.parametrize("length_mm", [4, 10, 25, 300])
def test_noise_in_place_of_steel_is_never_good(length_mm):
    scan = np.random.default_rng(0).uniform(0, 200, conveyor(length_mm).shape).astype(np.float32)
    assert inspect(scan).verdict != Verdict.GOOD


@pytest.mark.parametrize(
    ("model", "value"),
    [
        *(("default", value) for value in (np.inf, -np.inf, 3e38, -1e20, 9e5, -999.999, 0)),
        *(("papers", value) for value in (np.nan, np.inf, -np.inf)),  # the SVD absorbs any level patch
    ],
)
def test_a_patch_of_absurd_heights_is_marked(model, value):
    result = inspect(blanked(BILLET, 200, 300, slice(150, 350), value), model=shipped(model))
    marked = spans(result.flaws + result.uninspected)
    assert any(start_mm <= 200 + CELL_MM and end_mm >= 300 - CELL_MM for start_mm, end_mm in marked), marked


@pytest.mark.parametrize("value", [np.inf, 3e38, 9e5, -999.999, 0])
@pytest.mark.parametrize("columns", [slice(None), slice(100, 450)])
def test_inspection_recovers_from_absurd_heights(value, columns):
    result = inspect(blanked(steel(flaws=[crack(450)]), 100, 200, columns, value))
    assert_spans([each for each in result.flaws + result.uninspected if each.end_mm > 300], [(450, 470)], 3)
    assert result.flaws[-1].start_mm > 300
    assert any(each.start_mm < 200 and each.end_mm > 100 for each in result.flaws + result.uninspected)


@pytest.mark.parametrize("lost_mm", [0.5, 1])
@pytest.mark.parametrize("at_mm", [200.5, 201, 201.5, 202])
def test_a_gap_too_short_to_report_does_not_hide_a_small_flaw(at_mm, lost_mm):
    scan = steel(400, [crack(200, length_mm=3.5, width_mm=0.6, depth_mm=1)])
    assert_spans(inspect(blanked(scan, at_mm, at_mm + lost_mm)).flaws, [(200, 203.5)], 2)


def test_each_uninspected_interval_has_its_cause_and_lowers_the_coverage():
    scan = blanked(steel(1100), 100, 150)
    scan[rows(500, 600)] = scan[rows(500, 600)][0]
    scan = on_conveyor(blanked(scan, 800, 900, slice(150, 350)))
    (result,) = results(events_of(batches(scan, without(scan, (900, 950)))))
    causes = [stretch.cause for stretch in result.uninspected]
    assert causes == ["dead_laser", "profiles_lost", "frozen_head", "unreadable_surface"]
    assert result.coverage <= 1 - 300 / 1100


def test_a_billet_that_is_uninspected_throughout_has_no_coverage_and_no_interval_past_its_tail():
    result = inspect(steel(1000), recipe=Recipe(section=Section(corner_radius_mm=40)))
    assert result.uninspected == (Stretch("head", 0, result.length_mm, "wrong_section"),)
    assert result.coverage == 0


@pytest.mark.parametrize(("length_mm", "verdict"), [(30, Verdict.GOOD), (45, Verdict.UNINSPECTED)])
@pytest.mark.parametrize("pitches", [0.72, 1.4])
def test_the_allowed_dropout_has_its_length_in_mm_at_any_speed(pitches, length_mm, verdict):
    scan = on_conveyor(blanked(BILLET, 200, 200 + length_mm / pitches, slice(200, 250)), BILLET[:0])
    scan = np.concatenate([conveyor(), scan])
    batch = ProfileBatch("head", np.arange(len(scan)) * pitches * HEAD.dy_mm, scan)
    model = replace(shipped("default"), window_threshold=1e30)
    assert verdicts(events_of([batch], model=model)) == [verdict]
