import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from billetscan.kernels.spoil import count_spoiled, find_blind_rows
from tests.reference.depth_maps import blind_rows, rough_sheet, spoiled_shares


@pytest.mark.parametrize(
    ("points", "cell_rows", "cell_points"), [(512, 15, 15), (203, 11, 10), (32, 2, 2), (333, 7, 75)]
)
def test_spoiled_shares_are_appended_cell_by_cell(points, cell_rows, cell_points):
    random, cells = np.random.default_rng(points), round(points / cell_points)
    depth, shares = rough_sheet(random, 3 * cell_rows, points), random.random((8, cells), np.float32)
    expected = np.r_[shares[3:], spoiled_shares(depth, cell_rows, cell_points, cells)]
    steel, _ = count_spoiled(depth, cell_rows, cell_points, np.empty(depth.shape[1], "f"), shares)
    assert steel == (~np.isinf(depth)).sum()
    assert_allclose(shares, expected, rtol=1e-6)


@pytest.mark.parametrize(("noise", "is_too_noisy"), [(0.14, False), (0.165, True)])
def test_noise_spoils_all_from_a_seventh_of_the_least_depth(noise, is_too_noisy):
    depth = np.full((60, 528), np.inf, "f")
    depth[:, :512] = np.random.default_rng(0).normal(0, noise, (60, 512))
    _, found = count_spoiled(depth, 15, 15, np.empty(528, "f"), np.zeros((8, 34), "f"))
    assert found == is_too_noisy


@pytest.mark.parametrize("patch_cells", [(3.3, 3.3), (1.2, 9.1), (7.7, 1.1)])
@pytest.mark.parametrize("added", [1, 4])
def test_blind_rows_match_labelling(patch_cells, added):
    random, outcomes = np.random.default_rng(added), set()
    for _ in range(150):
        shape = 13, random.integers(2, 20)
        shares = random.uniform(0, 2, shape).clip(0, 1) * (random.random(shape) < random.uniform(0.1, 0.8))
        shares, blind = shares.astype("f"), np.ones(13, bool)
        scratch = np.ones(shares.size, bool), np.empty(shares.size, np.int32)
        spoiled, is_blind = find_blind_rows(shares, added, patch_cells, *scratch, blind)
        assert_array_equal(blind, blind_rows(shares, added, *patch_cells))
        assert (spoiled, is_blind) == (pytest.approx(shares[-added:].sum()), blind.any())
        outcomes.add(is_blind)
    assert outcomes == {False, True}
