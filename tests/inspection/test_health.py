"""Each ailment has its own reason, spoils no verdict in silence, and clears."""

from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.settings import Recipe, Section
from billetscan.plc.states import Reason
from billetscan.results import Kind, Verdict
from billetscan_tools.simulator.envelope import Shake
from billetscan_tools.simulator.flaws import TrueFlaw
from tests.inspection import streams
from tests.inspection.streams import (
    HEAD,
    PLAIN,
    alarms,
    assert_spans,
    assert_uninspected,
    batches,
    blanked,
    events_of,
    fed,
    inspect,
    new_line,
    on_conveyor,
    results,
    rows,
    spans,
    steel,
    verdicts,
)

SWAYING = replace(PLAIN, shake=Shake(1, 3, 0.005, 0.2))
STILL = replace(PLAIN, shake=Shake(1, 0.01, 0.0001, 0.05))
SOUND = steel(6000, conditions=SWAYING)


def run(*scans, shine=None, **settings):
    """The events, and the reasons after each billet. `shine` is the first billet's reflectance by column."""
    line, events, reasons = new_line(**settings), [], []
    stream, done = on_conveyor(*scans), 0
    for number, scan in enumerate(scans):
        stop = done + len(scan) + len(streams.conveyor()) * (1 if number else 2)
        for batch in batches(stream, range(done, stop)):
            light = np.zeros(batch.height_mm.shape, np.uint8) + np.uint8(
                90 if number or shine is None else shine
            )
            events += line.feed(batch if shine is None else replace(batch, reflectance=light))
        reasons.append(line.ailments("head"))
        done = stop
    return events, reasons


def frozen(scan, start_mm, end_mm):
    scan = scan.copy()
    scan[rows(start_mm, end_mm)] = scan[rows(start_mm, end_mm)][0]
    return scan


def grooved(scan, columns=slice(200, 210)):
    scan = scan.copy()
    scan[:, columns] -= 2
    return scan


@pytest.mark.parametrize("size", [1, 8, 1000])
@pytest.mark.parametrize("end_mm", [205, 900])
def test_steel_under_a_frozen_head_is_uninspected(end_mm, size):
    events = events_of(batches(on_conveyor(frozen(steel(1100), 200, end_mm)), sizes=(size,)))
    assert_uninspected(events, [(200, end_mm)], 1)


@pytest.mark.parametrize("size", [1, 7, 64, 1600])
def test_a_head_that_sends_zeros_for_a_while_is_frozen(size):
    face = steel(400, conditions=replace(PLAIN, section=replace(PLAIN.section, curvature_per_mm=0)))
    events = events_of(batches(on_conveyor(blanked(face, 200, 280, value=0)), sizes=(size,)))
    assert_uninspected(events, [(200, 280)], 1)


@pytest.mark.parametrize("frame", [2, 25, 64])
def test_a_head_that_repeats_a_frame_is_frozen(frame):
    scan = steel(1000)
    scan[rows(300, 700)] = np.resize(scan[rows(300, 700)][:frame], (800, HEAD.points))
    one, other = (results(events_of(batches(on_conveyor(scan), sizes=(size,)))) for size in (7, 500))
    assert one == other
    ((start_mm, end_mm),) = spans(one[0].uninspected)
    assert 230 < start_mm <= 300 + frame * HEAD.dy_mm
    assert 700 <= end_mm < 740


def test_a_frozen_head_shows_until_it_thaws():
    stream, line = frozen(on_conveyor(steel(1100)), 800, 1400), new_line()
    assert alarms(fed(line, batches(stream, range(2400))))
    assert line.ailments("head") == [Reason.FROZEN_HEAD]
    fed(line, batches(stream, range(2400, 3000)))
    assert line.ailments("head") == []


@pytest.mark.parametrize("profile", [SOUND[500], np.zeros(512, np.float32)])
def test_a_stored_scan_of_one_profile_is_uninspected(profile):
    result = inspect(np.tile(profile, (1200, 1)))
    assert result.verdict == Verdict.UNINSPECTED
    assert_spans(result.uninspected, [(0, 600)], 1)


def test_neither_a_stopped_line_nor_a_drawn_billet_is_frozen():
    order = np.r_[:1800, np.full(3000, 1800), 1800:3600]
    assert verdicts(events_of(batches(on_conveyor(steel()), order))) == [Verdict.GOOD]
    corner = -np.hypot(np.arange(-256, 256) * 0.1, 12)
    lift = np.clip(np.sin(np.arange(1200) / 40), -0.9, 0.9)  # with rests
    assert inspect((corner + lift[:, None]).astype(np.float32)).verdict == Verdict.GOOD


@pytest.mark.parametrize("dirty", [grooved(SOUND), blanked(SOUND, 0, 6000, slice(200, 212))])
def test_dirt_is_uninspected_and_no_seam(dirty):
    events, reasons = run(dirty, dirty, SOUND)
    assert verdicts(events) == [Verdict.UNINSPECTED, Verdict.UNINSPECTED, Verdict.GOOD]
    assert reasons == [[Reason.DIRTY_WINDOW], [Reason.DIRTY_WINDOW], []]
    for result in results(events)[:2]:
        assert_spans(result.uninspected, [(0, 6000)], 50)
    assert all(each.billet == 1 and each.end_mm < 600 for each in alarms(events) if each.flaw)


def test_a_flaw_beside_dirt_is_still_found():
    scan = grooved(steel(2000, [streams.crack(1500, across_mm=35)], conditions=SWAYING))
    assert_spans(inspect(scan).flaws, [(1500, 1520)], 3)


@pytest.mark.parametrize("conditions", [SWAYING, STILL])
def test_a_seam_is_not_dismissed_as_dirt(conditions):
    seam = TrueFlaw("seam", "box", 0, 2000, 20, 1, 2)
    events, reasons = run(*(steel(2000, [seam], seed=seed, conditions=conditions) for seed in range(2)))
    assert [{flaw.kind for flaw in each.flaws} for each in results(events)] == [{Kind.SEAM}] * 2
    assert reasons == [[], []]


def test_without_sway_a_line_is_a_flaw_until_it_outlasts_its_billet():
    events, reasons = run(*(grooved(steel(2000, seed=seed, conditions=STILL)) for seed in range(2)))
    assert verdicts(events) == [Verdict.DEFECTIVE, Verdict.UNINSPECTED]
    assert reasons == [[], [Reason.DIRTY_WINDOW]]


@pytest.mark.parametrize(
    ("shine", "expected"),
    [
        (15, [Reason.DIM_LASER]),
        (np.where(abs(np.arange(512) - 300) < 20, 30, 90), [Reason.DIRTY_WINDOW]),
        (120 - abs(np.arange(512) - 256) // 3, []),
    ],
)
def test_reflectance_warns_before_points_go_missing(shine, expected):
    events, reasons = run(SOUND, SOUND, shine=shine)
    assert (verdicts(events), reasons) == ([Verdict.GOOD] * 2, [expected, []])


def test_a_dim_laser_shows_without_reflectance():
    dim = np.where(np.random.default_rng(0).random(SOUND.shape) < 0.22, np.float32("nan"), SOUND)
    assert run(dim, SOUND)[1] == [[Reason.DIM_LASER], []]


def test_a_billet_out_of_view():
    events, reasons = run(blanked(steel(1500), 0, 1500, slice(256, None)), steel(1500))
    assert (verdicts(events), reasons) == ([Verdict.UNINSPECTED, Verdict.GOOD], [[Reason.OUT_OF_VIEW], []])


def test_a_wrong_section():
    blunt = replace(PLAIN, section=replace(PLAIN.section, curvature_per_mm=1 / 30))
    events, reasons = run(steel(1500, conditions=blunt), steel(1500), recipe=Recipe(section=Section(15)))
    assert (verdicts(events), reasons) == ([Verdict.UNINSPECTED, Verdict.GOOD], [[Reason.WRONG_SECTION], []])
