import itertools

import numpy as np
import pytest

from billetscan.kernels.health import count_repeats, find_loops, tally_columns, trace_line
from billetscan.kernels.sag import deepest_sag
from billetscan.kernels.survey import survey


def holed(rng, shape):
    return np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape)).astype(np.float32)


def test_repeats_are_counted_across_batches():
    rng = np.random.default_rng(0)
    kinds = np.vstack([holed(rng, (2, 37)), np.full((1, 37), np.nan, np.float32)])
    picks = np.repeat(rng.integers(0, 3, 40), rng.integers(1, 6, 40))
    expected = [0]
    for before, pick in itertools.pairwise(picks):
        expected.append(expected[-1] + 1 if before == pick != 2 else 0)
    last, counts = np.full(37, np.nan, np.float32), [0]
    for part in np.array_split(kinds[picks], 9):
        spans, repeats = np.empty((len(part), 3), np.int32), np.empty(len(part), np.int32)
        survey(part, 1, spans)
        assert count_repeats(part, spans, last, counts[-1], repeats) == repeats.max()
        counts += repeats.tolist()
    assert counts[1:] == expected


@pytest.mark.parametrize("frame", [2, 7, 64, 128])
@pytest.mark.parametrize("batches", [1, 23])
def test_a_looping_frame_is_noticed_and_traced_back_to_its_start(frame, batches):
    rng = np.random.default_rng(frame)
    start, stop = 150, 150 + 128 + 4 * frame
    profiles = rng.normal(size=(stop + 300, 37)).astype(np.float32)
    profiles[start:stop] = np.resize(profiles[start : start + frame], (stop - start, 37))
    kept, state, looped = np.full(37, np.nan, np.float32), np.zeros(3, np.int32), []
    for part in np.array_split(profiles, batches):
        spans, counts = np.empty((len(part), 3), np.int32), np.empty(len(part), np.int32)
        survey(part, 1, spans)
        assert find_loops(part, spans, kept, state, counts) == counts.any()
        looped += counts.tolist()
    rows = np.flatnonzero(looped)
    assert rows[0] - looped[rows[0]] <= start < rows[0] <= start + 128 + 2 * frame
    assert stop - 1 <= rows[-1] < stop + frame
    assert len(rows) == rows[-1] - rows[0] + 1


@pytest.mark.parametrize("nodes", [8, 15, 64])
def test_the_deepest_sag_is_that_of_any_chord_on_the_steel(nodes):
    height_mm = np.random.default_rng(nodes).normal(size=nodes).astype(np.float32)
    steel = np.int32([[0, 0], [25, 25 + 10 * nodes], [35, 35 + 10 * nodes]])
    sags_mm = [
        (height_mm[at - reach] + height_mm[at + reach]) / 2 - height_mm[at]
        for reach in (5, 8, 12)
        for at in range(reach, nodes - reach)
    ]
    section_mm = np.pad(height_mm, 3, constant_values=99)
    assert deepest_sag(section_mm, 10, 0.1, steel) == pytest.approx(max([0, *sags_mm]))
    assert deepest_sag(section_mm, 10, 0.1, steel[:1]) == 0


def test_a_line_is_traced_on_steel_only():
    depth, middles = holed(np.random.default_rng(1), (30, 48)), np.empty(30, np.float32)
    steel, is_cut = np.tile(np.int32([12, 40]), (30, 1)), np.arange(30) == 1
    steel[0] = 0
    assert trace_line(depth, steel, is_cut, -3, 16, middles) == 28
    hollows = [12 + np.flatnonzero(~(row[12:16] > -0.5)) for row in depth[2:]]
    expected = [np.nan, np.nan, *(each.mean() if len(each) else np.nan for each in hollows)]
    np.testing.assert_allclose(middles, expected, rtol=1e-6)


def test_columns_are_tallied_where_they_face_steel():
    rng = np.random.default_rng(2)
    depth, light = holed(rng, (9, 48)), rng.integers(0, 256, (9, 37), np.uint8)
    steel, tally = np.tile(np.int32([5, 30]), (9, 1)), np.zeros((3, 37), np.int32)
    steel[0] = 0
    assert [tally_columns(depth, steel, light, row, tally) for row in range(9)] == [False] + [True] * 8
    expected = np.zeros_like(tally)
    expected[:, 5:30] = np.full(25, 8), np.isfinite(depth[1:, 5:30]).sum(axis=0), light[1:, 5:30].sum(axis=0)
    np.testing.assert_array_equal(tally, expected)
