import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from billetscan.kernels.fill import fill_missing
from billetscan.kernels.lanes import padded
from billetscan.kernels.svd import subtract_rank2
from tests.reference.papers import filled, rank2_residual, shaken_corner


@pytest.fixture
def random():
    return np.random.default_rng(5)


def in_buffer(heights, padding):
    rows, points = heights.shape
    buffer = np.full((rows, padded(points) + 16), padding, np.float32)
    buffer[:, :points] = heights
    return buffer


def residual(heights):
    rows, points = heights.shape
    depth = np.full((rows, padded(points)), np.nan, np.float32)
    subtract_rank2(in_buffer(heights, 777), points, depth)
    assert not depth[:, points:].any()
    return depth[:, :points]


@pytest.mark.parametrize("points", [1, 16, 203])
@pytest.mark.parametrize("padding", [np.nan, 777])
def test_holes_are_interpolated_across(random, points, padding):
    heights = shaken_corner(random, 30, points)
    heights[random.random(heights.shape) < np.linspace(0, 1, 30)[:, None]] = np.nan
    heights[2, :40] = heights[3, -40:] = heights[4, 10:90] = np.nan
    heights[5, 0] = np.inf
    buffer = in_buffer(heights, padding)
    fill_missing(buffer, points)
    assert_allclose(buffer[:, :points], filled(heights), rtol=2e-7)
    assert_array_equal(buffer[:, points:], padding)


@pytest.mark.parametrize(("rows", "points"), [(15, 512), (60, 203), (450, 512), (60, 4096), (3, 50)])
@pytest.mark.parametrize("offset_mm", [0, 400])
def test_the_residual_matches_lapack(random, rows, points, offset_mm):
    heights = shaken_corner(random, rows, points, offset_mm)
    heights[rows // 3 : rows // 2, 20:25] -= 1
    assert_allclose(residual(heights), rank2_residual(heights), atol=5e-4)


def test_close_second_and_third_singular_values_are_told_apart(random):
    left, right = (np.linalg.qr(random.normal(size=(size, 6))).Q for size in (60, 512))
    heights = ((left * [20_000, 50, 49, 30, 10, 5]) @ right.T).astype(np.float32)
    assert_allclose(residual(heights), rank2_residual(heights), atol=1e-3)


def test_on_a_still_plate_no_more_is_left_than_lapack_leaves(random):
    heights = random.normal(150, 0.05, (60, 512)).astype(np.float32)
    assert np.linalg.norm(residual(heights)) == pytest.approx(
        np.linalg.norm(rank2_residual(heights)), rel=2e-4
    )


@pytest.mark.parametrize(
    "heights",
    [np.full((60, 100), 150), np.zeros((15, 20)), np.add.outer(np.arange(60), np.arange(99)), np.eye(2, 30)],
)
def test_nothing_is_left_of_a_block_of_rank_two_or_less(heights):
    assert_allclose(residual(heights), 0, atol=1e-4)


@pytest.mark.parametrize("seen", [slice(0, 0), slice(59, 60), slice(0, 25), slice(1, 60, 2)])
@pytest.mark.parametrize("fill_first", [True, False])
def test_missing_profiles_leave_zeros_and_disturb_no_other(random, seen, fill_first):
    whole = shaken_corner(random, 60, 512)
    heights, expected = np.full_like(whole, np.nan), np.zeros(whole.shape)
    heights[seen], expected[seen] = whole[seen], rank2_residual(whole[seen])
    if fill_first:
        fill_missing(heights, 512)
    assert_allclose(residual(heights), expected, atol=3e-4)
