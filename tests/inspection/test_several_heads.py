import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from billetscan.profiles import ProfileBatch
from billetscan.results import BilletStarted, Kind, Verdict
from tests.inspection.streams import (
    HEAD,
    alarms,
    assert_spans,
    assert_uninspected,
    batches,
    blanked,
    conveyor,
    crack,
    events_of,
    fed,
    get_max_coverage,
    new_line,
    on_conveyor,
    results,
    rows,
    steel,
    verdicts,
    without,
)

HEADS = [
    replace(HEAD, name=name, offset_mm=offset_mm)
    for name, offset_mm in zip("abcd", (0, 700, 120, 2500), strict=True)
]
A, B = HEADS[:2]
SOUND = on_conveyor(steel(1100)[rows(50, 1050)])


def flawed(start_mm):
    return on_conveyor(steel(1100, [crack(50 + start_mm)])[rows(50, 1050)])


def together(*streams):
    """In the order in which the conveyor brings them about."""
    return sorted((batch for stream in streams for batch in stream), key=lambda batch: batch.position_mm[-1])


def of_pair(scan_a, scan_b):
    return events_of(together(batches(scan_a, head=A), batches(scan_b, head=B)), heads=[A, B])


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_heads_on_their_own_threads_share_billets_and_coordinates(count):
    heads = HEADS[:count]
    scans = [np.concatenate([flawed(100 + 200 * number), SOUND]) for number in range(count)]
    line, ready = new_line(heads), threading.Barrier(count)

    def feed(head, scan):
        ready.wait()
        return fed(line, batches(scan, head=head))

    with ThreadPoolExecutor(count) as pool:
        events = [event for own in pool.map(feed, heads, scans) for event in own]
    first, second = sorted(results(events), key=lambda result: result.billet)
    assert [flaw.head for flaw in first.flaws] == [head.name for head in heads]
    assert len({flaw.id for flaw in first.flaws}) == count
    assert_spans(first.flaws, [(100 + 200 * number, 120 + 200 * number) for number in range(count)], 3)
    assert (first.length_mm, first.uninspected) == (1000, ())
    assert (second.verdict, second.length_mm) == (Verdict.GOOD, 1000)
    assert line.finish() == []


def test_heads_may_disagree_on_a_slanted_cut():
    assert verdicts(of_pair(blanked(SOUND, 600, 610), blanked(SOUND, 1590, 1600))) == [Verdict.GOOD]


@pytest.mark.parametrize("span_mm", [(0, 1000), (0, 300), (0, 700), (400, 405), (200, 900), (300, 1000)])
def test_where_one_head_is_blind_its_side_is_uninspected(span_mm):
    events = of_pair(SOUND, blanked(SOUND, 600 + span_mm[0], 600 + span_mm[1]))
    assert_uninspected(events, [span_mm], 0, head="b")
    assert results(events)[0].coverage == pytest.approx(
        get_max_coverage() * (1 - (span_mm[1] - span_mm[0]) / 2000), abs=0.005
    )


def test_a_flaw_before_the_head_end_that_was_announced_is_painted_in_its_place():
    events = of_pair(blanked(SOUND, 600, 900), flawed(100))
    assert events[0] == BilletStarted(1, 900)
    (result,) = results(events)
    assert result.length_mm == 1000
    assert [(each.head, each.start_mm, each.end_mm) for each in result.uninspected] == [("a", -300, 0)]
    assert_spans([alarm for alarm in alarms(events) if alarm.kind != Kind.UNINSPECTED], [(-200, -180)], 3)


def test_no_billet_is_good_if_the_first_head_is_blind_for_longer_than_the_spacing():
    assert set(verdicts(of_pair(blanked(SOUND, 700, 1300), SOUND))) == {Verdict.UNINSPECTED}


@pytest.mark.parametrize("span_mm", [(400, 405), (400, 800), (400, 1000), (992, 1000)])
def test_what_passes_a_failed_head_is_uninspected(span_mm):
    fails_mm, resumes_mm = 600 + span_mm[0], 2200 if span_mm[1] == 1000 else 600 + span_mm[1]
    beside, line, events = replace(B, offset_mm=0), new_line([A, replace(B, offset_mm=0)]), []
    remaining = without(SOUND, (fails_mm, resumes_mm))
    for batch in together(batches(SOUND, sizes=[2], head=A), batches(SOUND, remaining, [2], beside)):
        events += line.feed(batch)
        if batch.head == "b" and batch.position_mm[-1] == fails_mm - 0.5:
            events += line.head_failed("b")
    assert_uninspected(events, [(992, 992) if span_mm[0] == 992 else span_mm], 3, head="b")


def test_the_side_of_a_failed_head_is_painted_while_the_billet_passes():
    line, events = new_line([A, B]), []
    assert line.head_failed("b") == []
    for batch in batches(SOUND, sizes=[16], head=A):
        events += (fresh := line.feed(batch))
        passed_mm = min(batch.position_mm[-1] - 600, 1000)
        assert all(passed_mm - alarm.start_mm < 200 for alarm in alarms(fresh))
    assert_uninspected(events, [(0, 1000)], 0, head="b")


@pytest.mark.parametrize("hangs_mm", [0, 1000])
def test_a_head_that_hangs_does_not_hold_back_verdicts_for_ever(hangs_mm):
    line, empty = new_line([A, B]), conveyor(1000)
    events = fed(line, together(batches(SOUND, head=A), batches(SOUND, range(2 * hangs_mm), head=B)))
    assert not results(events)
    for start_mm in range(2200, 25_000, 1000):
        events += line.feed(ProfileBatch("a", start_mm + np.arange(len(empty)) / 2, empty))
    assert_uninspected(events, [(max(0, hangs_mm - 600), 1000)], 0, head="b")
