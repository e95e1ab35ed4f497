"""Plain billets, and ways to send them down a line."""

import functools
import itertools
from dataclasses import replace

import numpy as np

from billetscan.inspection.line import Line
from billetscan.inspection.model import load_model
from billetscan.inspection.scans import inspect_batches, scan_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.results import Alarm, BilletResult, Kind, Verdict
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.envelope import Conditions, Section, Shake, Surface
from billetscan_tools.simulator.flaws import TrueFlaw

# Half a millimetre between profiles makes every position exact.
HEAD = HeadGeometry("head", points=512, dx_mm=0.1, dy_mm=0.5)
# No glare and little scale, so that no model should be in doubt.
PLAIN = Conditions(
    Section(1 / 15, 0.78, 0.78, tilt=0, off_centre_mm=0, width_mm=190, drift=0.05),
    Shake(bounce_mm=1, sway_mm=0.5, roll_rad=0.005, max_step_mm=0.05),
    Surface(0.03, 1, 0.01, 0.01, 0.1, 0.2, (20, 5), 1e-3, spikes_per_m=5, glare_per_m=0, scuffs_per_m=0),
)
RECIPE, TRACKING = Recipe(), Tracking()

shipped = functools.cache(load_model)


def crack(start_mm, length_mm=20, across_mm=20, width_mm=1, depth_mm=2):
    return TrueFlaw("crack", "box", start_mm, start_mm + length_mm, across_mm, width_mm, depth_mm)


def steel(length_mm=600, flaws=(), head=HEAD, seed=0, conditions=PLAIN):
    return draw_billet(seed, head, length_mm, flaws, conditions=conditions).scan()


def conveyor(length_mm=600, head=HEAD):
    return np.full((round(length_mm / head.dy_mm), head.points), np.nan, np.float32)


def on_conveyor(*scans, head=HEAD):
    """The first scan starts at 600 mm."""
    gap = conveyor(head=head)
    return np.concatenate([gap, *(part for scan in scans for part in (scan, gap))])


def rows(start_mm, end_mm, head=HEAD):
    return slice(round(start_mm / head.dy_mm), round(end_mm / head.dy_mm))


def blanked(scan, start_mm, end_mm, columns=slice(None), value=np.nan):
    scan = scan.copy()
    scan[rows(start_mm, end_mm), columns] = value
    return scan


def batches(scan, order=None, sizes=(64,), head=HEAD):
    """`order` lists the rows that arrive: leave some out to lose them, repeat some to stop or reverse."""
    order = np.arange(len(scan)) if order is None else np.asarray(order)
    sizes, done = itertools.cycle(sizes), 0
    while done < len(order):
        part = order[done : (done := done + next(sizes))]
        yield ProfileBatch(head.name, part * head.dy_mm + head.offset_mm, scan[part])


def without(scan, *spans_mm):
    return np.delete(np.arange(len(scan)), np.r_[tuple(rows(*span) for span in spans_mm)])


def new_line(heads=(HEAD,), model=None, recipe=RECIPE, tracking=TRACKING):
    return Line(heads, model or shipped("default"), recipe, tracking)


def fed(line, stream):
    return [event for batch in stream for event in line.feed(batch)]


def events_of(stream, **settings):
    line = new_line(**settings)
    return fed(line, stream) + line.finish()


def inspect(scan, head=HEAD, model=None, recipe=RECIPE, tracking=TRACKING):
    head = replace(head, points=scan.shape[1])
    (result,) = inspect_batches(head, scan_batches(head, scan), model or shipped("default"), recipe, tracking)
    return result


def get_max_coverage(head=HEAD):
    """The outermost 1 mm on each side of the view is not inspected."""
    return max(0, 1 - 2 / (head.points * head.dx_mm))


def results(events):
    return [event for event in events if isinstance(event, BilletResult)]


def verdicts(events):
    return [result.verdict for result in results(events)]


def alarms(events):
    return [event for event in events if isinstance(event, Alarm)]


def spans(items):
    """Of flaws, stretches or alarms, in order, with those that touch joined."""
    joined = []
    for start_mm, end_mm in sorted((item.start_mm, item.end_mm) for item in items):
        if joined and start_mm <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_mm)
        else:
            joined.append((start_mm, end_mm))
    return joined


def assert_spans(items, expected, within_mm):
    found = spans(items)
    assert len(found) == len(expected), found
    np.testing.assert_allclose(found, expected, atol=within_mm)


def assert_uninspected(events, expected, within_mm, head="head"):
    """One billet, whose result and alarms both name these stretches of this head, and nothing else."""
    (result,) = results(events)
    assert result.verdict == Verdict.UNINSPECTED
    assert {(alarm.kind, alarm.head) for alarm in alarms(events)} == {(Kind.UNINSPECTED, head)}
    assert {stretch.head for stretch in result.uninspected} == {head}
    assert_spans(result.uninspected, expected, within_mm)
    assert_spans(alarms(events), expected, within_mm)
