import warnings

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from billetscan.inspection.detrending import SectionFit
from billetscan.inspection.grid import Grid
from billetscan.kernels.depth_map import mark_outside, subtract_section, take_samples
from billetscan.kernels.lanes import LANES, padded, put
from billetscan.kernels.poses import FIT, LIFT, POSE_COLUMNS, SHIFT, fit_poses
from billetscan.kernels.quantile import MOST_VALUES, quantiles
from billetscan.kernels.smoothing import BORDER, HEIGHT, LINES, WEIGHT, smooth
from billetscan.profiles import HeadGeometry
from tests.reference.depth_maps import in_sheet
from tests.reference.sections import corner, posed, whittaker

NODE_MM = 0.8


@pytest.fixture
def random():
    return np.random.default_rng(3)


def section_of(nodes):
    return corner((np.arange(nodes) - nodes / 2) * NODE_MM).astype(np.float32)


@numba.njit
def both_quantiles(stack, count, low_share, high_share, out):
    low, high = quantiles(stack, count, low_share, high_share)
    put(out, 0, low)
    put(out, 1, high)


@pytest.mark.parametrize("count", [1, 2, 15, MOST_VALUES])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.25, 0.75), (0.0, 1.0)])
def test_quantiles_match_numpy_with_ties_and_gaps(random, count, shares):
    stack, out = random.integers(-9, 9, (MOST_VALUES, LANES)).astype(np.float32), np.empty((2, LANES), "f")
    stack[random.random(stack.shape) < np.linspace(0, 1, LANES)] = np.nan
    both_quantiles(stack, count, *shares, out)
    with warnings.catch_warnings(action="ignore"):  # about the lane of nothing but NaN
        assert_array_equal(out, np.nanquantile(stack[:count], shares, axis=0, method="inverted_cdf"))


def smoothed(height, weight=1, node_mm=NODE_MM):
    nodes = len(height)
    lines, curve = np.full((LINES, nodes + 2 * BORDER), np.nan, "f"), np.full(nodes, 777, "f")
    lines[HEIGHT, BORDER:-BORDER], lines[WEIGHT, BORDER:-BORDER] = height, weight
    smooth(lines, node_mm, np.empty((MOST_VALUES, LANES), "f"), np.empty((nodes + 3, 5)), curve)
    return curve


@pytest.mark.parametrize("nodes", [16, 48, 208])
@pytest.mark.parametrize("node_mm", [0.3, 0.8])
def test_without_outliers_smoothing_is_penalised_least_squares(random, nodes, node_mm):
    height = np.linspace(-1, 2, nodes) ** 2 + random.normal(0, 0.02, nodes)
    weight = random.uniform(0.2, 1, nodes)
    assert_allclose(
        smoothed(height, weight, node_mm), whittaker(height, weight, (1.2 / node_mm) ** 6), atol=1e-5
    )


@pytest.mark.parametrize("first", [10, 25, 60])
@pytest.mark.parametrize("change_mm", [-12, -1, 2, np.nan])
def test_smoothing_passes_over_grooves_bumps_and_gaps(first, change_mm):
    height = section_of(96)
    height[first : first + 4] += change_mm
    assert_allclose(smoothed(height), section_of(96), atol=0.2)


def test_flanks_go_on_straight_beyond_what_is_seen():
    height = section_of(96)
    height[:21] = height[-17:] = np.nan
    assert_allclose(smoothed(height), section_of(96), atol=0.05)


def test_too_little_to_smooth_leaves_the_curve_alone():
    assert_array_equal(smoothed(np.r_[1, 2, 3, [np.nan] * 29]), 777)


def shaken(rows):
    row = np.arange(rows)
    return np.column_stack([np.sin(row / 9), 0.3 * np.sin(row / 14), 2 * np.sin(row / 20), 0 * row])


@pytest.mark.parametrize("seen", [41, 64])
@pytest.mark.parametrize("spoilt", [False, True])
def test_poses_are_recovered_whatever_lies_on_the_profiles(random, seen, spoilt):
    section, truth = section_of(96), shaken(60)
    samples = np.array([posed(section, 64, pose, np.arange(64)) for pose in truth], "f")
    samples[:, seen:] = np.nan
    if spoilt:
        samples[20:40, 10:14] -= 2
        samples[random.random(samples.shape) < 0.1] += random.choice([5, -5])
        samples[random.random(samples.shape) < 0.1] = np.nan
    poses = np.zeros((60, POSE_COLUMNS), "f")
    fit = fit_poses(samples, section, poses, 0, 0, 60, 1)
    assert_allclose(poses[:, :4], truth, atol=0.03)
    assert fit == pytest.approx(poses[:, FIT].mean())
    assert fit == pytest.approx(0.87 if spoilt else 1, abs=0.04)


def test_a_fit_bridges_empty_profiles_and_finds_a_billet_that_has_jumped():
    section, poses = section_of(96), np.zeros((5, POSE_COLUMNS), "f")
    samples = np.array(
        [posed(section, 64, (lift, 0, 1, 0), np.arange(64)) for lift in (4, 4, np.nan, 0, 0)], "f"
    )
    fit_poses(samples, section, poses, 4, 4, -1, -1)
    assert_allclose(poses[:, LIFT], [4, 4, 0, 0, 0], atol=0.02)
    assert_allclose(poses[:, SHIFT], 1, atol=0.05)
    assert poses[2, FIT] == 0


@pytest.mark.parametrize(("points", "stride"), [(33, 1), (203, 4), (512, 8), (1000, 21)])
def test_depth_is_the_height_over_the_posed_section_along_its_normal(random, points, stride):
    count, dx_mm = padded(-(-points // stride)), NODE_MM / stride
    section, at = section_of(count + 32), np.arange(points) / stride
    poses = np.zeros((30, POSE_COLUMNS), "f")
    poses[:, :4] = shaken(30) * [1, 0.1, 1, 1] + [100, 0, 0, 0.005]
    surface = np.array([posed(section, count, pose, at) for pose in poses.astype(float)])
    relief = random.normal(0, 1, surface.shape)
    relief[3, 5], relief[4, 6], relief[5, 7] = np.nan, np.inf, -70
    heights, depth = in_sheet(surface + relief), in_sheet(relief)

    samples = np.full((30, count), np.nan, "f")
    take_samples(heights, points, stride, samples)
    assert_array_equal(samples[:, : len(at[::stride])], heights[:, :points:stride])

    fine = np.zeros((2, padded(len(section) * stride) + 4 * LANES), "f")
    subtract_section(heights, section, poses, count, stride, dx_mm, 2, fine, depth)
    expected = (
        2 * np.where(abs(relief) < 60, relief, np.nan) / np.hypot(1, np.gradient(surface, dx_mm, axis=1))
    )
    assert_allclose(depth[:, : points - 1], expected[:, :-1], rtol=0.04, atol=5e-4)


def test_beside_the_billet_is_outside_but_a_short_deep_notch_is_missing_steel():
    spans = np.tile(np.array([10, 190], np.int32), (60, 1))
    spans[10:12], spans[20:22], spans[30:50], spans[55:] = (60, 120), (20, 180), (10, 100), 0
    depth, steel = in_sheet(np.zeros((60, 200))), np.empty_like(spans)
    mark_outside(spans, 0.1, 1, depth, steel)
    spans[10:12] = 10, 190
    assert_array_equal(steel, spans)
    columns = np.arange(depth.shape[1])
    assert_array_equal(np.isinf(depth), (columns < spans[:, :1]) | (columns >= spans[:, 1:]))


@pytest.mark.parametrize(("points", "dx_mm"), [(203, 0.15), (512, 0.1), (2001, 0.05)])
def test_the_section_follows_a_wandering_billet_and_leaves_a_seam_its_depth(random, points, dx_mm):
    grid = Grid.of(HeadGeometry("head", points, dx_mm, 0.7), 10)
    row = np.arange(12 * grid.block_rows)[:, None]
    across_mm = (np.arange(points) - points / 2) * dx_mm + np.sin(row / 30) + row / 200
    relief = np.where(abs(across_mm) < 0.6, -1.5, 0) + random.normal(0, 0.02, across_mm.shape)
    heights = 120 + corner(across_mm, 12 + row / 400) + np.sin(row / 17) + relief
    heights[8 * grid.block_rows :] += 20  # too far to follow, so the fit must start afresh
    detrender = SectionFit(grid, 1)
    for number, block in enumerate(np.split(row.ravel(), 12)):
        depth = in_sheet(relief[block])
        detrender.detrend(in_sheet(heights[block]), number == 0, depth)
        assert np.quantile(abs(depth[:, :points] - relief[block]), 0.99) < 0.15
        assert depth[:, :points][relief[block] < -1].mean() == pytest.approx(-1.5, abs=0.1)
