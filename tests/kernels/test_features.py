import numpy as np
import pytest

from billetscan.inspection.features import FEATURES, OF_HEIGHTS
from billetscan.kernels.depth_map import OUTSIDE
from billetscan.kernels.features import describe_segments
from tests.reference import features as reference

THRESHOLDS = 0.25, 0.5
ANGLES = [FEATURES.index(f"{side}_orientation") for side in ("raised", "sunken")]


def described(height_mm, depth, pitch_mm=(0.1, 0.7), wanted=range(40), gain=1.0, agree=False):
    """The segment lies among points that would show if they leaked in."""
    sheets = [np.pad(each, ((2, 2), (3, 32)), constant_values=9).astype("f4") for each in (height_mm, depth)]
    found = np.full((1, len(FEATURES)), np.nan, np.float32)
    chosen = np.isin(range(40), wanted)
    corner = np.array([[2, 3]], np.int32)
    describe_segments(*sheets, corner, depth.shape, pitch_mm, (gain, *THRESHOLDS), agree, chosen, found)
    return found[0]


def assert_as_the_libraries(height_mm, depth, pitch_mm=(0.1, 0.7)):
    height_mm, depth = np.float32(height_mm), np.float32(depth)
    height_mm[~np.isfinite(depth)] = np.nan
    expected = reference.features(height_mm, np.where(depth < OUTSIDE, depth, np.nan), *pitch_mm, *THRESHOLDS)
    found = described(np.nan_to_num(height_mm, nan=-77), depth, pitch_mm)
    # Straight across is a quarter turn either way.
    found[ANGLES] -= np.pi * np.round((found[ANGLES] - expected[ANGLES]) / np.pi)
    assert dict(zip(FEATURES, found, strict=True)) == pytest.approx(
        dict(zip(FEATURES, expected, strict=True)), rel=1e-4, abs=1e-4
    )


def rough(seed, size=(30, 30)):
    rng = np.random.default_rng(seed)
    depth = rng.normal(0, rng.choice([0.05, 0.3, 1]), size)
    rows, points = np.indices(size)
    depth[abs(points - size[1] / 2 - rng.uniform(-1, 1) * (rows - size[0] / 2)) < 2] -= 1.5
    return 40 + rng.normal(0, 0.2, (size[0], 1)) + 0.1 * points - 1e-3 * points**2 + depth, depth


@pytest.mark.parametrize(
    ("size", "pitch_mm"),
    [((30, 30), (0.1, 0.7)), ((210, 60), (0.05, 0.1)), ((20, 10), (0.3, 1.0)), ((4, 4), (1.0, 5.0))],
)
@pytest.mark.parametrize("seed", range(6))
def test_the_features_are_those_of_the_libraries(seed, size, pitch_mm):
    assert_as_the_libraries(*rough(seed, size), pitch_mm)


@pytest.mark.parametrize("seed", range(6))
def test_holes_are_filled_in_the_heights_and_left_out_of_the_depths(seed):
    height_mm, depth = rough(seed)
    depth[np.random.default_rng(seed).random(depth.shape) < 0.2] = np.nan
    depth[[0, 1, 12, 29]], depth[:, 27:] = np.nan, OUTSIDE
    assert_as_the_libraries(height_mm, depth)


@pytest.mark.parametrize("depth", [0, 0.3, -2, 2, np.nan, OUTSIDE])
def test_constant_and_empty_segments(depth):
    assert_as_the_libraries(np.full((30, 30), 123.4), np.full((30, 30), depth))


@pytest.mark.parametrize("where", [np.s_[7, 9], np.s_[7, 3:20], np.s_[3:20, 0], np.s_[::29, ::29]], ids=str)
def test_points_and_lines(where):
    depth = np.zeros((30, 30))
    depth[where] = -1
    assert_as_the_libraries(depth, depth)


def test_a_feature_alone_is_what_it_is_among_all_and_the_others_are_not_given():
    segment = rough(4)
    every = described(*segment)
    assert every.all()
    for feature in range(40):
        np.testing.assert_array_equal(
            described(*segment, wanted=[feature]), every * (np.arange(40) == feature)
        )


def test_the_heads_zero_does_not_matter_and_the_recipes_gain_does():
    height_mm, depth = rough(1)
    expected = described(2 * height_mm, depth)[: len(OF_HEIGHTS)]
    found = described(height_mm - 300, depth, gain=2.0)[: len(OF_HEIGHTS)]
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_agreed_depth_drops_a_lone_spike_and_sinks_a_cluster_of_missing_points():
    depth = np.zeros((30, 30))
    depth[5, 5], depth[10:20, 14:18] = 3, np.nan
    found = dict(zip(FEATURES, described(depth, depth, agree=True), strict=True))
    assert (found["highest"], found["sunken_area_mm2"]) == (0, pytest.approx(40 * 0.07))


def test_the_error_likelihood_prefers_a_crack_to_as_many_points_across_or_scattered():
    along, across, scattered = np.zeros((3, 30, 30))
    along[10:20, 14:17] = across[14:17, 10:20] = scattered[::6, ::5] = -1
    likelihoods = [described(each, each)[21] for each in (along, scattered)]
    assert likelihoods[0] > 5 * likelihoods[1]
    assert described(along, along, (0.5, 0.5))[21] > described(across, across, (0.5, 0.5))[21]
