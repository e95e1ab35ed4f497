import numpy as np
import pytest

from billetscan.inspection.settings import Tracking
from billetscan.profiles import ProfileBatch
from billetscan.results import BilletStarted, Kind, Verdict
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from tests.inspection.streams import (
    alarms,
    assert_spans,
    assert_uninspected,
    batches,
    blanked,
    conveyor,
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

SQUARE_CUT = steel(700)[rows(50, 650)]


def head_ends(events):
    return [event.head_end_mm for event in events if isinstance(event, BilletStarted)]


def troubled_stream(seed):
    """Billets, sparks and gaps of any length, of which profiles are lost and repeated."""
    random, parts = np.random.default_rng(seed), []
    for _ in range(4):
        billet = draw_billet(random.integers(1 << 30), length_mm=500, flaws=int(random.integers(1, 3))).scan()
        at = random.integers(len(billet))
        billet[at : at + random.choice([1, 3, 10, 150]), : random.choice([100, 256, 512])] = np.nan
        gap = conveyor(random.choice([8, 300, 499, 505, 800]), PAPERS_HEAD)
        gap[random.integers(len(gap), size=3)] = billet[100]
        parts += [gap, billet]
    scan = np.concatenate([*parts, conveyor(700, PAPERS_HEAD), parts[1]])
    order = np.arange(len(scan))
    for length in (1, 1, 1, 2, 2, 7, 40, random.choice([100, 900])):
        at = random.integers(len(order) - length)
        order = np.delete(order, slice(at, at + length))
    at = random.integers(100, len(order))
    return scan, np.insert(order, at, order[at - 80 : at])


@pytest.mark.parametrize("seed", range(5))
def test_events_do_not_depend_on_how_the_stream_is_cut(seed):
    scan, order = troubled_stream(seed)
    uneven = np.random.default_rng(seed).integers(1, 200, 50)
    whole, *others = (
        events_of(batches(scan, order, sizes, PAPERS_HEAD), heads=[PAPERS_HEAD])
        for sizes in ([len(order)], [1], [60], uneven)
    )
    assert len(results(whole)) > 1
    assert {alarm.kind for alarm in alarms(whole)} > {Kind.UNINSPECTED}
    assert others == [whole] * 3


def test_each_billet_has_its_own_number_and_coordinate():
    flawed = steel(700, [crack(250)])[rows(50, 650)]
    events = events_of(batches(on_conveyor(flawed, SQUARE_CUT, flawed)))
    assert head_ends(events) == [600, 1800, 3000]
    assert [(each.billet, each.verdict, each.length_mm) for each in results(events)] == [
        (1, Verdict.DEFECTIVE, 600),
        (2, Verdict.GOOD, 600),
        (3, Verdict.DEFECTIVE, 600),
    ]
    assert results(events)[0].flaws == results(events)[2].flaws
    assert_spans(alarms(events), [(200, 220)], 3)


@pytest.mark.parametrize("spacing_mm", [100, 500])
def test_a_gap_parts_billets_only_from_the_spacing_on(spacing_mm):
    def with_gap(gap_mm):
        scan = on_conveyor(np.concatenate([SQUARE_CUT, conveyor(gap_mm), SQUARE_CUT]))
        return events_of(batches(scan), tracking=Tracking(min_spacing_mm=spacing_mm))

    assert verdicts(with_gap(spacing_mm)) == [Verdict.GOOD] * 2
    assert_uninspected(with_gap(spacing_mm - 1), [(600, 599 + spacing_mm)], 0)


@pytest.mark.parametrize("spark_mm", [300, 1215, 1230, 1260, 1695])
def test_a_spark_changes_nothing(spark_mm):
    scan = on_conveyor(np.concatenate([SQUARE_CUT, conveyor(512), SQUARE_CUT]))
    sparked = blanked(scan, spark_mm, spark_mm + 2, slice(100, 180), value=140)
    for events in (events_of(batches(sparked)), events_of(batches(sparked, sizes=[1]))):
        assert head_ends(events) == [600, 1712]
        assert [(each.verdict, each.length_mm) for each in results(events)] == [(Verdict.GOOD, 600)] * 2


def test_a_spark_as_the_spacing_runs_out_does_not_join_two_billets():
    scan = on_conveyor(np.concatenate([SQUARE_CUT, conveyor(503), SQUARE_CUT]))
    events = events_of(batches(blanked(scan, 1697, 1698, value=140)))
    assert head_ends(events) == [600, 1703]
    assert verdicts(events) == [Verdict.GOOD] * 2


def test_single_lost_profiles_beside_a_billet_do_not_move_its_ends():
    scan = on_conveyor(SQUARE_CUT)
    lost_mm = [*range(5, 600, 5), *range(1205, 1790, 5)]
    events = events_of(batches(scan, without(scan, *((at, at + 0.5) for at in lost_mm))))
    assert events == events_of(batches(scan))


def test_a_stop_or_a_reversal_changes_nothing():
    scan = on_conveyor(steel(flaws=[crack(300)]))
    expected = events_of(batches(scan))
    assert verdicts(expected) == [Verdict.DEFECTIVE]
    stopped = np.r_[:1820, [1820] * 500, 1820 : len(scan)]
    reversed_past_the_head_end = np.r_[:2000, 2000:1000:-1, 1000 : len(scan)]
    assert events_of(batches(scan, stopped)) == expected
    assert events_of(batches(scan, reversed_past_the_head_end)) == expected


def test_a_slow_conveyor_does_not_stretch_positions():
    scan = on_conveyor(steel(flaws=[crack(300)]))
    order = np.repeat(np.arange(len(scan)), 3)
    events = events_of([ProfileBatch("head", np.arange(len(order)) / 6, scan[order])])
    assert results(events)[0].uninspected == ()
    assert_spans(alarms(events), [(300, 320)], 4)


def test_the_verdict_comes_once_the_spacing_has_passed():
    scan, line = on_conveyor(SQUARE_CUT), new_line()
    assert not results(fed(line, batches(scan, range(3399))))
    assert verdicts(fed(line, batches(scan, [3399]))) == [Verdict.GOOD]


@pytest.mark.parametrize(
    "batch",
    [
        ProfileBatch("head", np.zeros(2), np.zeros((2, 511), np.float32)),
        ProfileBatch("head", np.zeros(3), np.zeros((2, 512), np.float32)),
        ProfileBatch("head", np.array([0, np.nan]), np.zeros((2, 512), np.float32)),
        ProfileBatch("head", np.array([0, np.inf]), np.zeros((2, 512), np.float32)),
    ],
)
def test_a_malformed_batch_is_refused(batch):
    with pytest.raises(ValueError, match="profile"):
        new_line().feed(batch)
