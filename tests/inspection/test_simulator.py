import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.envelope import draw_conditions, draw_head
from billetscan_tools.simulator.flaws import KINDS
from billetscan_tools.simulator.glare import TRAINING_SHAPES, glare
from billetscan_tools.simulator.mishaps import fray_edges
from billetscan_tools.simulator.motion import vibration
from billetscan_tools.simulator.placement import FlawMix
from tests.inspection.streams import PLAIN


def test_the_seed_fixes_the_billet():
    first, again, other = (draw_billet(seed, length_mm=300, flaws=2) for seed in (1, 1, 2))
    assert_array_equal(first.scan(), again.scan())
    assert first.flaws == again.flaws != other.flaws
    assert (first.scan() == other.scan()).mean() < 0.01


@pytest.mark.parametrize("rows", [1, 7, 1025, 5000])
def test_batches_of_any_size_make_the_same_scan(rows):
    billet = draw_billet(3, replace(PAPERS_HEAD, points=501), 1600, flaws=4, reflectance=True)
    parts, (whole,) = list(billet.batches(rows)), billet.batches(billet.profiles)
    assert {len(part.position_mm) for part in parts[:-1]} <= {rows}
    for name in ("position_mm", "height_mm", "reflectance"):
        assert_array_equal(np.concatenate([getattr(part, name) for part in parts]), getattr(whole, name))
    assert_array_equal(whole.height_mm, billet.scan())
    assert_array_equal(whole.position_mm, np.arange(billet.profiles) * 0.7)


def assert_fills(values, low, high):
    """Inside the range, and reaching into the outer tenth at either end."""
    tenth = (high - low) / 10
    assert low <= min(values) <= low + tenth
    assert high - tenth <= max(values) <= high


def test_conditions_fill_the_envelope():
    random = np.random.default_rng(0)
    heads = [draw_head(random) for _ in range(500)]
    drawn = [draw_conditions(random, head) for head in heads]
    corners = [each.section for each in drawn if each.section.curvature_per_mm > 1 / 50]
    assert 0 < len(corners) < len(drawn)
    assert all(200 <= head.points <= 4096 and 0.05 <= head.dx_mm <= 0.5 / 3 for head in heads)
    assert_fills([head.dy_mm for head in heads], 0.1, 1)
    assert_fills([1 / corner.curvature_per_mm for corner in corners], 8, 25)
    assert_fills([math.degrees(corner.left_flank_rad) for corner in corners], 40, 50)
    assert_fills([each.shake.bounce_mm for each in drawn], 0, 4)
    assert_fills([each.shake.sway_mm for each in drawn], 0, 4)
    assert_fills([math.degrees(each.shake.roll_rad) for each in drawn], 0, 1.5)
    assert_fills([each.surface.noise_mm for each in drawn], 0.02, 0.08)
    assert_fills([each.surface.height_step_mm for each in drawn], 0, 0.1)
    assert_fills([each.surface.scale_mm for each in drawn], 0.05, 0.4)


def test_motion_keeps_to_its_amplitude_and_nearly_always_to_its_step():
    random = np.random.default_rng(0)
    motions = np.array([vibration(random, np.arange(5000) * 0.7, 4, 0.3) for _ in range(40)])
    assert 3.5 < abs(motions).max() <= 4
    assert 0.15 < np.quantile(abs(np.diff(motions)), 0.999) <= 0.3  # a jolt may add to the shaking


@pytest.mark.parametrize("shape", TRAINING_SHAPES)
def test_glare_keeps_to_its_size(shape):
    random = np.random.default_rng(0)
    patches = [glare(random, shape, 10, 25, PAPERS_HEAD, np.zeros(200)) for _ in range(60)]
    patches = [patch for patch in patches if len(patch.rows)]
    assert 15 < max(np.ptp(patch.rows) for patch in patches) * 0.7 <= 30
    assert 2 < max(np.ptp(patch.columns) for patch in patches) * 0.1 <= 5


@pytest.mark.parametrize("kind", KINDS)
def test_the_truth_says_where_the_scan_is_flawed(kind):
    flat = replace(PLAIN, section=replace(PLAIN.section, curvature_per_mm=0))
    for seed in range(5):
        billet = draw_billet(seed, length_mm=800, flaws=1, mix=FlawMix([kind], ["box"]), conditions=flat)
        (truth,) = billet.flaws
        scan, intact = billet.scan(), replace(billet, patches=billet.patches[1:]).scan()
        rows, columns = np.nonzero((scan != intact) & ~np.isnan(intact))
        assert truth.kind == kind
        assert (rows.min() * 0.7, rows.max() * 0.7) == pytest.approx((truth.start_mm, truth.end_mm), abs=1.4)
        assert columns.mean() * 0.1 == pytest.approx(truth.across_mm, abs=0.8)
        assert np.bincount(rows).max() * 0.1 == pytest.approx(truth.width_mm, rel=0.1, abs=0.11)
        sunk_mm = (intact - scan)[rows, columns]
        assert np.isnan(sunk_mm).any() != truth.floor_visible
        if truth.floor_visible:
            assert np.quantile(sunk_mm, 0.95) == pytest.approx(truth.depth_mm, rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_flaws_at_the_edges_show_in_the_outer_columns(seed):
    billet = draw_billet(seed, length_mm=800, flaws=6, mix=FlawMix(["pit"], at_edges=True), conditions=PLAIN)
    for patch in billet.patches[:6]:
        assert min(patch.columns.min(), 511 - patch.columns.max()) <= 30
        assert np.ptp(patch.columns) >= 7


def test_fraying_changes_only_the_last_points_of_the_steel():
    intact = np.zeros((2000, 512), np.float32)
    intact[:, :40] = np.nan
    fray_edges(np.random.default_rng(0), frayed := intact.copy(), PAPERS_HEAD)
    changed = np.flatnonzero(((frayed != intact) & ~np.isnan(intact)).any(axis=0))
    assert {40, 511} <= set(changed) <= {*range(40, 45), *range(507, 512)}
