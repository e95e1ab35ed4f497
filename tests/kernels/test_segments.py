import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from billetscan.kernels.agreement import _DEPTH_PER_NEIGHBOUR_MM, agreed_depth
from billetscan.kernels.lanes import LANES, padded, store
from billetscan.kernels.segments import FEATURES, SUMS, segment_features
from tests.reference import depth_maps as reference
from tests.reference.depth_maps import in_sheet, rough_sheet


@numba.njit
def agreed_inner_rows(depth):
    agreed = np.full_like(depth, np.nan)
    for row in range(1, len(depth) - 1):
        for column in range(0, depth.shape[1] - LANES, LANES):
            store(agreed, (row, column), agreed_depth(depth, row, column))
    return agreed[1:-1]


def features_of(depth, cell_rows, cell_points, cells, agree):
    """Of all but the outermost rows, in two calls."""
    features = np.empty((4, cells - 1, FEATURES), "f")
    scratch = np.zeros((SUMS, depth.shape[1]), "f"), np.zeros((2, SUMS, padded(cells) + LANES), "f")
    for steps in (slice(0, 1), slice(1, 4)):
        segment_features(
            depth, 1 + steps.start * cell_rows, cell_rows, cell_points, agree, 1.75, *scratch, features[steps]
        )
    return features


@pytest.mark.parametrize("points", [16, 33, 203])
def test_agreed_depth_matches_the_reference(points):
    depth = rough_sheet(np.random.default_rng(points), 30, points)
    assert_allclose(
        agreed_inner_rows(depth), reference.agreed(depth, _DEPTH_PER_NEIGHBOUR_MM)[1:-1], rtol=1e-6
    )


def test_lone_spikes_vanish_and_a_thin_crack_stays_seen_or_not():
    depth = np.zeros((12, 20))
    depth[4, 3], depth[8, 3], depth[:, 9], depth[:, 14] = 5, -5, -1, np.nan
    agreed = agreed_inner_rows(in_sheet(depth))
    assert not agreed[:, 1:9].any()
    assert (agreed[:, 9] == -1).all()
    assert (agreed[:, 14] < -0.5).all()


@pytest.mark.parametrize("agree", [False, True])
@pytest.mark.parametrize(
    ("points", "cell_rows", "cell_points"), [(512, 15, 15), (203, 11, 10), (96, 7, 3), (333, 20, 75)]
)
def test_features_match_scipy(agree, points, cell_rows, cell_points):
    depth, cells = (
        rough_sheet(np.random.default_rng(points), 4 * cell_rows + 2, points),
        round(points / cell_points),
    )
    depth[-6:-3, points - 9 : points - 5] -= 4
    values = reference.agreed(depth, _DEPTH_PER_NEIGHBOUR_MM, 1.75).clip(-3, 3) if agree else depth
    expected = reference.segment_features(values[1:-1], cell_rows, cell_points, cells, agree)
    assert_allclose(features_of(depth, cell_rows, cell_points, cells, agree), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("level_mm", [0, 0.3, -50])
def test_rounding_does_not_make_a_level_segment_look_peaked(level_mm):
    features = features_of(in_sheet(np.full((62, 60), level_mm)), 15, 15, 4, False)[1:]
    assert_allclose(features[..., 1:3], 0, atol=0.5)
    assert_allclose(features[..., 3:], level_mm)
