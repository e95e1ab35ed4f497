"""A line that outruns its head. `pitches` is the step between profiles, in multiples of the head's own."""

import numpy as np
import pytest
from msgspec.structs import replace

from billetscan.kernels.pitch import STEPS, usual_pitches
from billetscan.profiles import ProfileBatch
from billetscan.results import Verdict
from tests.inspection.streams import (
    HEAD,
    RECIPE,
    assert_spans,
    assert_uninspected,
    batches,
    crack,
    events_of,
    fed,
    new_line,
    on_conveyor,
    results,
    rows,
    steel,
    verdicts,
    without,
)

SOUND = steel(700)[rows(50, 650)]


def outrun(scan, pitches, size=64, span_mm=(0, np.inf)):
    at = [0.0]
    while at[-1] < len(scan):
        at.append(at[-1] + (pitches if span_mm[0] <= at[-1] * HEAD.dy_mm < span_mm[1] else 1))
    parts = np.split(np.array(at[:-1]), range(size, len(at) - 1, size))
    return [ProfileBatch(HEAD.name, part * HEAD.dy_mm, scan[part.astype(int)]) for part in parts]


@pytest.mark.parametrize("pitches", [1.55, 1.7, 2.5, 3.5, 6])
def test_billets_that_pass_too_fast_are_told_apart_and_uninspected(pitches):
    found = results(events_of(outrun(on_conveyor(SOUND, SOUND), pitches)))
    assert [(each.verdict, each.coverage) for each in found] == [(Verdict.UNINSPECTED, 0)] * 2
    assert [each.length_mm for each in found] == pytest.approx([600, 600], abs=pitches * HEAD.dy_mm)


# 1010.5 is one profile past where a sheet is judged.
@pytest.mark.parametrize(("pitches", "end_mm"), [(1.55, 1010.5), (2.5, 1000)])
def test_only_the_stretch_that_was_too_fast_is_uninspected_however_the_stream_is_cut(pitches, end_mm):
    whole, *others = (
        events_of(outrun(on_conveyor(SOUND), pitches, size, (800, end_mm))) for size in (9999, 1, 7)
    )
    for events in (whole, *others):
        assert_uninspected(events, [(200, end_mm - 600)], STEPS * 1.55 * HEAD.dy_mm)
        assert results(events) == results(whole)


def test_the_limit_is_the_recipes():
    stream, fine = outrun(on_conveyor(SOUND), 1.4), replace(RECIPE, min_length_mm=1.2)
    for recipe, verdict in ((RECIPE, Verdict.GOOD), (fine, Verdict.UNINSPECTED)):
        line = new_line(recipe=recipe)
        assert verdicts(fed(line, stream)) == [verdict]
        assert line.is_too_fast(HEAD.name) == (recipe is fine)


def test_only_flaws_on_steel_that_was_wholly_too_fast_are_not_believed():
    scan = on_conveyor(steel(flaws=[crack(start_mm) for start_mm in (150, 300, 390)]))
    (result,) = results(events_of(outrun(scan, 2, span_mm=(800, 1000))))
    assert_spans(result.flaws, [(150, 170), (390, 410)], 3)


def test_lost_profiles_are_no_matter_of_speed():
    scan = on_conveyor(SOUND)
    line, arrived = new_line(), without(scan, *((at, at + 0.5) for at in range(700, 1100, 5)))
    assert verdicts(fed(line, batches(scan, arrived, [len(scan)]))) == [Verdict.GOOD]
    assert not line.is_too_fast(HEAD.name)


def test_jitter_is_no_matter_of_speed():
    scan = on_conveyor(SOUND)
    at = np.arange(len(scan)) + np.random.default_rng(700_000).uniform(-0.12, 0.12, len(scan))
    line = new_line(recipe=replace(RECIPE, min_length_mm=1))  # which leaves the head 5% to spare
    assert verdicts(fed(line, [ProfileBatch(HEAD.name, at * HEAD.dy_mm, scan)])) == [Verdict.GOOD]
    assert not line.is_too_fast(HEAD.name)


def test_profiles_lost_at_the_tail_are_uninspected_at_any_lawful_speed():
    scan = on_conveyor(SOUND)
    at = np.arange(0, len(scan) - 1, 1.2)
    at = at[(at * HEAD.dy_mm < 1198) | (at * HEAD.dy_mm >= 1200)]
    events = events_of([ProfileBatch(HEAD.name, at * HEAD.dy_mm, scan[at.astype(int)])])
    assert_uninspected(events, [(598, 600)], 1)


@pytest.mark.parametrize("seed", range(3))
def test_the_usual_pitch_is_the_lesser_of_a_running_median_and_mean(seed):
    random = np.random.default_rng(seed)
    position_mm = np.cumsum(random.choice([-1, 0, 0.5, 1, 1.25, 1.5, 2, 90], 400))
    steps_mm = np.r_[np.zeros(STEPS), np.diff(position_mm)]
    windows_mm = np.lib.stride_tricks.sliding_window_view(steps_mm, STEPS)
    usual_mm = np.median(windows_mm, axis=1)
    usual_mm[STEPS:] = np.minimum(usual_mm, windows_mm.mean(axis=1))[STEPS:]
    trail_mm, pitch_mm = np.full(STEPS + 1, np.nan), np.empty(400)
    for part in (slice(3), slice(3, 200), slice(200, None)):
        assert usual_pitches(position_mm[part], 1, trail_mm, pitch_mm[part]) == pitch_mm[part].max()
    np.testing.assert_array_equal(pitch_mm, np.where(usual_mm > 1, usual_mm, 0))
