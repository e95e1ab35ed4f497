"""What the PLC's commands do to billets: piece id, recipe and billet present. And the excerpts of flaws."""

from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.line import Line
from billetscan.inspection.orders import Order, Standard, fingerprint
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.plc.messages import Commands, PresenceEdge
from billetscan.plc.states import Reason
from billetscan.results import BilletStarted, Excerpt, Verdict
from tests.inspection.streams import (
    HEAD,
    RECIPE,
    TRACKING,
    alarms,
    assert_spans,
    assert_uninspected,
    batches,
    blanked,
    conveyor,
    crack,
    fed,
    on_conveyor,
    results,
    shipped,
    steel,
    verdicts,
)

STRICT = Standard(RECIPE, shipped("default"), "strict", "a")
LENIENT = Standard(Recipe(min_depth_mm=5), shipped("default"), "lenient", "b")
FAR = replace(HEAD, name="far", offset_mm=1600)
BILLET = steel(2000)
SPEED_MM_S = 1820


def create_live_line(heads=(HEAD,)):
    return Line(heads, shipped("default"), RECIPE, TRACKING, max_plc_lag_s=0.2)


def create_commands(travel_mm, present):
    """Of a PLC that writes without lag. `present` lists the intervals of its billet present, or is None."""
    if present is None:
        return Commands()
    edges = [
        PresenceEdge(is_on, edge_mm / SPEED_MM_S, 0.0)
        for interval in present
        for is_on, edge_mm in zip((True, False), interval, strict=True)
        if edge_mm <= travel_mm
    ]
    is_present = bool(edges) and edges[-1].is_present
    return Commands(is_present, presence_edges=tuple(edges), written_monotonic_s=travel_mm / SPEED_MM_S)


def conveyed(scans, order_at=lambda _: Order(STRICT), present=None, line=None):
    """`scans` has a stream for each head. The commands go by the travel at the reference point."""
    line, events = line or create_live_line(list(scans)), []
    streams = [
        batches(np.concatenate([conveyor(head.offset_mm), scan, conveyor(2500 - head.offset_mm)]), head=HEAD)
        for head, scan in scans.items()
    ]
    for together in zip(*streams, strict=True):
        travel_mm, end_s = together[0].position_mm[0], together[0].position_mm[-1] / SPEED_MM_S
        commands = create_commands(travel_mm, present)
        events += line.command(order_at(travel_mm), commands, travel_mm / SPEED_MM_S, SPEED_MM_S)
        for head, batch in zip(scans, together, strict=True):
            events += line.feed(replace(batch, head=head.name, monotonic_s=end_s))
    return events


def starts(events):
    return [(each.piece_id, each.recipe, each.model) for each in events if isinstance(each, BilletStarted)]


@pytest.mark.parametrize("heads", [[HEAD, FAR], [FAR]])
def test_each_billet_keeps_the_order_that_stood_at_its_head_end_under_all_heads(heads):
    stream = on_conveyor(*[steel(600, [crack(300)])] * 3)  # head ends at 600, 1800 and 3000
    orders = Order(STRICT, "A"), Order(LENIENT, "B"), Order(STRICT, "C")
    present = [(start_mm, start_mm + 600) for start_mm in (600, 1800, 3000)]
    events = conveyed(
        dict.fromkeys(heads, stream), lambda mm: orders[int(mm > 700) + int(mm > 1900)], present
    )
    assert starts(events) == [("A", "strict", "a"), ("B", "lenient", "b"), ("C", "strict", "a")]
    assert [len(each.flaws) for each in results(events)] == [len(heads), 0, len(heads)]
    assert not any(each.uninspected for each in results(events))


def test_heads_agree_on_a_model_that_changes_within_the_slant_of_a_cut():
    blind = Standard(RECIPE, replace(shipped("default"), window_threshold=1e30), "strict", "c")
    stream = np.concatenate([conveyor(636), steel(600, [crack(300)]), conveyor()])
    scans = {HEAD: stream, FAR: np.roll(stream, 20, axis=0)}
    events = conveyed(scans, lambda mm: Order(STRICT if mm < 640 else blind))
    assert (starts(events), len(results(events)[0].flaws)) == ([("", "strict", "a")], 2)


def test_a_fingerprint_follows_the_content():
    model = shipped("default")
    assert (
        fingerprint(model) == fingerprint(replace(model)) != fingerprint(replace(model, window_threshold=1))
    )


@pytest.mark.parametrize("heads", [[HEAD], [HEAD, FAR], [FAR]])
@pytest.mark.parametrize("lags_mm", [(0, 0), (250, 250), (-200, -200), (250, 290), (40, 0)])
def test_a_late_signal_changes_nothing_on_good_billets(heads, lags_mm):
    scans = dict.fromkeys(heads, on_conveyor(BILLET, BILLET))
    present = [(start + lags_mm[0], start + 2000 + lags_mm[1]) for start in (600, 3200)]
    events = conveyed(scans, present=present)
    assert verdicts(events) == [Verdict.GOOD] * 2
    assert events == conveyed(scans, present=[(600, 2600), (3200, 5200)])


@pytest.mark.parametrize("lags_mm", [(-200, 250), (250, -200)])
def test_an_uneven_signal_needs_a_greater_end_tolerance(lags_mm):
    scans, present = {HEAD: on_conveyor(BILLET)}, [(600 + lags_mm[0], 2600 + lags_mm[1])]
    assert verdicts(conveyed(scans, present=present)) == [Verdict.UNINSPECTED]
    line = Line([HEAD], shipped("default"), RECIPE, Tracking(end_tolerance_mm=500), max_plc_lag_s=0.2)
    assert verdicts(conveyed(scans, present=present, line=line)) == [Verdict.GOOD]


def test_a_dead_laser_gives_an_uninspected_billet_and_clears_with_the_next():
    line = create_live_line()
    events = conveyed({HEAD: conveyor(6000)}, lambda _: Order(STRICT, "A"), [(640, 2624)], line)
    assert_uninspected(events, [(0, 1984)], 1)
    assert (starts(events), line.ailments("head")) == ([("A", "strict", "a")], [Reason.DEAD_LASER])
    line = create_live_line()
    scans = {HEAD: np.concatenate([conveyor(3200), on_conveyor(BILLET)])}
    events = conveyed(scans, present=[(640, 2624), (3800, 5800)], line=line)
    assert verdicts(events) == [Verdict.UNINSPECTED, Verdict.GOOD]
    assert line.ailments("head") == []


def test_one_dead_laser_shows_against_the_other_heads():
    line = create_live_line([HEAD, FAR])
    events = conveyed({HEAD: conveyor(3200), FAR: on_conveyor(BILLET)}, present=[(800, 2800)], line=line)
    assert_uninspected(events, [(0, 2000)], 1)
    assert [line.ailments(head) for head in ("head", "far")] == [[Reason.DEAD_LASER], []]


@pytest.mark.parametrize("blind_mm", [(400, 1500), (0, 1200), (900, 2000), (100, 1900)])
def test_a_blind_stretch_longer_than_the_spacing_stays_one_billet(blind_mm):
    events = conveyed({HEAD: on_conveyor(blanked(BILLET, *blind_mm))}, present=[(600, 2600)])
    assert_uninspected(events, [blind_mm], 32)


def test_a_billet_that_passes_with_no_head_at_all_gets_alarms_and_a_verdict():
    line = create_live_line()
    events = line.head_failed("head")
    for travel_mm in range(0, 3200, 40):
        commands = create_commands(travel_mm, [(400, 2400)])
        events += line.command(Order(STRICT), commands, travel_mm / SPEED_MM_S, SPEED_MM_S)
    assert_uninspected(events, [(0, 2000)], 1)
    assert line.ailments("head") == []


@pytest.mark.parametrize("flaw", [crack(5), crack(300), crack(100, length_mm=400, width_mm=6)])
def test_a_flaw_has_an_excerpt_of_the_very_heights_that_the_head_gave(flaw):
    scan, heard = steel(600, [flaw]), []
    line = Line([HEAD], shipped("default"), RECIPE, TRACKING, excerpts=True)
    line.listener = heard.extend
    (result,) = results(fed(line, batches(on_conveyor(scan))))
    excerpts = [each for each in heard if isinstance(each, Excerpt)]
    assert sorted(each.flaw for each in excerpts) == sorted(each.id for each in result.flaws)
    excerpt = excerpts[0]
    height_mm = np.frombuffer(excerpt.heights_mm, "<f4").reshape(-1, excerpt.columns)
    rows = np.rint((excerpt.start_mm + np.arange(len(height_mm)) * excerpt.dy_mm) / HEAD.dy_mm).astype(int)
    columns = np.rint((excerpt.across_mm + np.arange(excerpt.columns) * excerpt.dx_mm) / HEAD.dx_mm).astype(
        int
    )
    np.testing.assert_array_equal(height_mm, scan[np.ix_(rows, columns)])
    assert excerpt.start_mm <= flaw.start_mm < rows[-1] * HEAD.dy_mm
    assert columns[0] < flaw.across_mm / HEAD.dx_mm < columns[-1]
    assert_spans(alarms(heard), [(flaw.start_mm, flaw.end_mm)], 5)
