"""A flaw's depth is its greatest real depth, and a recipe's limits excuse only what they should."""

import json
from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.flaws import GrowingFlaw
from billetscan.inspection.settings import Recipe
from billetscan.inspection.sightings import Piece
from billetscan.results import Verdict
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.simulator.glare import glare
from tests.commands import billetscan
from tests.inspection.streams import (
    HEAD,
    PLAIN,
    alarms,
    assert_spans,
    batches,
    events_of,
    inspect,
    on_conveyor,
    rows,
    steel,
)
from tests.support import sample_config_in

LENIENT = Recipe(min_depth_mm=2, min_length_mm=20)
FACE = steel(
    400,
    conditions=replace(
        PLAIN,
        section=replace(PLAIN.section, curvature_per_mm=0),
        surface=replace(PLAIN.surface, spikes_per_m=100),
    ),
)
SEAM_COLUMNS = slice(242, 258)


def cut_box(scan, start_mm, length_mm, columns, depth_mm):
    scan = scan.copy()
    scan[rows(start_mm, start_mm + length_mm), columns] -= depth_mm
    return scan


SEAM = cut_box(FACE, 40, 320, SEAM_COLUMNS, 1.1)


def add_glare(scan, shape, start_mm, seed):
    scan = scan.copy()
    glare(np.random.default_rng(seed), shape, start_mm, 25, HEAD, np.zeros(len(scan))).apply(scan)
    return scan


def make_piece(start_mm, depth_mm, **changes):
    piece = Piece(start_mm, start_mm + 84, 24, 26, 25, 1.5, depth_mm, True, True, start_mm + 10, depth_mm)
    return replace(piece, **changes)


def test_a_shallow_seam_is_tolerated():
    assert inspect(SEAM).flaws[0].depth_mm == pytest.approx(1.1, abs=0.1)
    assert inspect(SEAM, recipe=LENIENT).verdict == Verdict.GOOD


@pytest.mark.parametrize("length_mm", [3, 8, 30])
def test_a_deep_spot_sets_the_depth_of_a_seam_at_any_offset_in_a_block(length_mm):
    for start_mm in np.arange(200, 243, 3.5):
        scan = add_glare(cut_box(SEAM, start_mm, length_mm, SEAM_COLUMNS, 2.4), "spikes", 150, seed=1)
        (flaw,) = inspect(scan, recipe=LENIENT).flaws
        assert flaw.depth_mm == pytest.approx(3.5, abs=0.2)
        assert_spans([flaw], [(40, 360)], 3)


def test_a_deep_spot_with_false_high_points_on_its_walls_counts():
    scan = cut_box(SEAM, 200, 10, SEAM_COLUMNS, 2.4)
    scan[rows(200, 210), SEAM_COLUMNS.start + 1] += 5
    (flaw,) = inspect(scan, recipe=LENIENT).flaws
    assert flaw.depth_mm == pytest.approx(3.5, abs=0.2)


def test_a_deep_spot_sets_the_depth_of_a_transverse_crack():
    scan = cut_box(cut_box(FACE, 200, 2.5, slice(60, 450), 1.1), 200, 2.5, slice(300, 330), 2.4)
    (flaw,) = inspect(scan, recipe=LENIENT).flaws
    assert flaw.depth_mm == pytest.approx(3.5, abs=0.2)


@pytest.mark.parametrize("shape", ["spikes", "scatter", "clumps", "streaks", "ripple", "bloom"])
def test_glare_on_a_seam_adds_no_depth(shape):
    for seed in range(6):
        flaws = inspect(add_glare(SEAM, shape, 180 + 7 * seed, seed)).flaws
        assert max(flaw.depth_mm for flaw in flaws) == pytest.approx(1.1, abs=0.2)


@pytest.mark.parametrize(
    ("length_mm", "columns", "expected"),
    [
        (25, slice(230, 270), Verdict.GOOD),
        (25, slice(190, 310), Verdict.UNINSPECTED),
        (90, slice(230, 270), Verdict.UNINSPECTED),
    ],
)
def test_a_tolerated_seam_excuses_no_glare_that_is_larger_than_a_patch(length_mm, columns, expected):
    scan, rng = SEAM.copy(), np.random.default_rng(0)
    patch = scan[rows(200, 200 + length_mm), columns]
    patch += rng.uniform(-3, 3, patch.shape) * (rng.random(patch.shape) < 0.7)
    assert inspect(scan, recipe=LENIENT).verdict == expected


@pytest.mark.parametrize("length_mm", [3, 30])
def test_a_seam_whose_floor_is_hidden_in_one_spot_counts_as_deep(length_mm):
    (flaw,) = inspect(cut_box(SEAM, 200, length_mm, slice(245, 255), np.nan), recipe=LENIENT).flaws
    assert not flaw.floor_seen


@pytest.mark.parametrize("recipe", [Recipe(), LENIENT], ids=["default", "lenient"])
def test_an_alarm_over_a_deep_spot_carries_its_depth(recipe):
    for start_mm in np.arange(160, 250, 4.5):
        scan = on_conveyor(cut_box(SEAM, start_mm, 3, SEAM_COLUMNS, 2.4))
        raised = alarms(events_of(batches(scan), recipe=recipe))
        depths_mm = [alarm.depth_mm for alarm in raised if alarm.start_mm <= start_mm + 1.5 <= alarm.end_mm]
        assert max(depths_mm) == pytest.approx(3.5, abs=0.2)
        assert_spans(raised, [(40, 360)], 3)


def test_a_spot_that_was_alarmed_before_it_was_measured_is_alarmed_again_once():
    flaw = GrowingFlaw.of(make_piece(1000, 1.1))
    assert flaw.take_unpainted(is_growing=True) == [(1000, 1084)]
    flaw.absorb(make_piece(1042, 3.5, deepest_at_mm=1081))
    assert (flaw.depth_mm, flaw.deepest_at_mm) == (3.5, 1081)
    assert flaw.take_unpainted(is_growing=True) == [(1079, 1083)]
    flaw.absorb(make_piece(1084, 5, confirmed_depth_mm=1.1))
    assert (flaw.depth_mm, flaw.deepest_at_mm) == (3.5, 1081)
    assert flaw.take_unpainted(is_growing=True) == [(1084, 1168)]


@pytest.mark.parametrize(("depth_mm", "expected"), [(3, "good"), (4, "defective"), (15, "defective")])
def test_a_length_limit_excuses_a_hole_only_below_twice_the_depth_limit(tmp_path, depth_mm, expected):
    config_path = sample_config_in(tmp_path)
    config_path.write_text(config_path.read_text().replace("min_length_mm: 10.0", "min_length_mm: 20"))
    np.save(tmp_path / "a.npy", steel(300, [TrueFlaw("pit", "box", 150, 163, 25, 13, depth_mm)]))
    options = "--dx", HEAD.dx_mm, "--dy", HEAD.dy_mm, "--json", "--config", config_path, "--recipe", "rebar"
    assert json.loads(billetscan("inspect", tmp_path / "a.npy", *options).stdout)["verdict"] == expected


def test_a_length_limit_does_not_excuse_a_hidden_floor():
    (flaw,) = inspect(cut_box(FACE, 200, 8, slice(245, 255), np.nan), recipe=LENIENT).flaws
    assert not flaw.floor_seen


def test_a_slanting_crack_counts_by_its_own_length():
    scan = FACE.copy()
    for step in range(28):
        scan[400 + step, 150 + 6 * step : 165 + 6 * step] -= 2.5
    assert_spans(inspect(scan, recipe=LENIENT).flaws, [(200, 214)], 1)
