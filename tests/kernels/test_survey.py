import numpy as np
import pytest
from numpy.testing import assert_array_equal

from billetscan.kernels.survey import CONVEYOR, REPEAT, SHOWS, STEEL, find_edges, measure_view, pace, survey
from tests.reference.sections import solid_span


@pytest.mark.parametrize("points", [1, 3, 15, 16, 33, 203])
def test_spans_reach_from_the_first_solid_run_to_the_last(points):
    random = np.random.default_rng(points)
    heights = random.normal(100, 50, (60, points)).astype(np.float32)
    faulty = random.random(heights.shape) < np.linspace(0, 1, 60)[:, None]
    heights[faulty] = random.choice([np.nan, np.inf, -np.inf, -2e6, 1e30], faulty.sum())
    spans = np.empty((60, 3), np.int32)
    survey(heights, points / 3, spans)
    first, stop, seen = np.transpose([solid_span(profile) for profile in heights])
    assert_array_equal(spans.T, [first, stop, np.where((stop > 0) & (seen >= points / 3), STEEL, CONVEYOR)])


def test_a_run_ends_where_profiles_are_lost_or_show_something_else():
    spans, edges = np.zeros((6, 3), np.int32), np.empty(7, np.int32)
    spans[2:, SHOWS] = STEEL
    assert find_edges(spans, np.array([3, 0, 0, 0, 1, 0], np.int32), edges) == 3
    assert edges[:4].tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize(
    ("pitches", "expected"),
    [
        ([1, 2.2, 2.95, 4.4], [0, 0, 0, 0]),
        ([2, 5.1, 105], [1, 2, 99]),
        ([0, 0.4, 0.8, 1.2, 1.6], [REPEAT, REPEAT, 0, REPEAT, 0]),
        ([1, 2, 1, -5, 2, 3], [0, 0, REPEAT, REPEAT, REPEAT, 0]),
        ([1e15], [1 << 30]),
    ],
)
def test_pace_counts_absent_profiles_and_drops_those_that_show_nothing_new(pitches, expected):
    position_mm, skipped = 10 + 0.7 * np.array(pitches), np.empty(len(pitches), np.int32)
    assert pace(position_mm, 10, 0.7, skipped) == (position_mm[-1], len(pitches) - expected.count(REPEAT))
    assert skipped.tolist() == expected


def test_the_view_is_measured_on_the_rows_clear_of_gaps_and_cuts():
    steel = np.array([[0, 0], [40, 45], [10, 90], [10, 80], [0, 0], [0, 90]], np.int32)
    is_cut = np.arange(6) < 2
    assert measure_view(steel, is_cut, 100, 10) == (4, 70, 80, True)
    assert measure_view(steel, is_cut, 100, 11) == (4, 70, 80, False)
    assert measure_view(steel[:2], is_cut[:2], 100, 10) == (1, 100, 0, False)
