import numpy as np
import pytest
from numpy.testing import assert_array_equal

from billetscan.kernels.cut_ends import mask_cut_end
from billetscan.kernels.rows import copy_profiles, move_sheet
from tests.reference.cut_ends import reach_of_cut


@pytest.mark.parametrize("seed", range(20))
def test_a_cut_end_is_masked_as_the_reference_does(seed):
    random = np.random.default_rng(seed)
    zone = random.normal(0, 0.15, (30, 333)).astype(np.float32)
    edge = random.uniform(-3, 8) + random.uniform(0, 6) * np.sin(np.arange(333) / random.uniform(5, 90))
    zone[np.arange(30)[:, None] < edge] = random.choice([np.nan, -2])
    zone[:, 100 : random.choice([100, 108, 333])] = -1
    reach = reach_of_cut(zone, 0.1, 0.5)
    expected = np.where(np.arange(30)[:, None] < reach, np.inf, zone)
    assert mask_cut_end(zone, 0.1, 0.5) == reach.max()
    assert_array_equal(zone, expected)


@pytest.mark.parametrize("by", [2, 6])
@pytest.mark.parametrize("shine_rows", [0, 12])
def test_the_sheet_moves_up_and_forgets_its_cuts_and_refits(by, shine_rows):
    random = np.random.default_rng(by)
    layouts = (12, "d"), ((12, 2), "i"), (12, "?"), ((12, 2), "f"), ((shine_rows, 33), "B")
    arrays = [random.integers(0, 3, shape).astype(kind) for shape, kind in layouts]
    expected = [array[by:].copy() for array in arrays]
    move_sheet(by, *arrays)
    for array, kept in zip(arrays, expected, strict=True):
        assert_array_equal(array[:-by], kept)
    assert not any(array[-by:].any() for array in arrays[2:4])


@pytest.mark.parametrize("points", [5, 16, 33])
@pytest.mark.parametrize(("first", "room", "rows"), [(0, 6, 6), (7, 4, 2)])
def test_profiles_are_copied_as_far_as_there_is_room(points, first, room, rows):
    height_mm, spans = np.arange(9 * points, dtype="f").reshape(9, -1), np.arange(27, dtype="i").reshape(9, 3)
    targets = np.full(12, -1.0), np.full((6, 48), -1, "f"), np.full((6, 2), -1, "i")
    expected = [target.copy() for target in targets]
    taken = slice(first, first + rows)
    expected[0][-room:][:rows] = np.arange(9)[taken]
    expected[1][-room:][:rows, :points], expected[2][-room:][:rows] = height_mm[taken], spans[taken, :2]
    assert copy_profiles(np.arange(9.0), height_mm, spans, first, room, *targets) == rows
    for target, wanted in zip(targets, expected, strict=True):
        assert_array_equal(target, wanted)
