from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from billetscan.inspection.model import Model, Pipeline
from billetscan.inspection.settings import Recipe
from billetscan.profiles import HeadGeometry
from billetscan.results import Kind, Verdict
from billetscan_tools.simulator.flaws import TrueFlaw
from tests.inspection.streams import (
    HEAD,
    PLAIN,
    alarms,
    assert_spans,
    batches,
    crack,
    get_max_coverage,
    inspect,
    new_line,
    on_conveyor,
    results,
    rows,
    shipped,
    spans,
    steel,
)
from tests.reference.chmm import random_model

REAL_SCANS = Path(__file__).resolve().parents[3] / "shared" / "scans"
SEAM = TrueFlaw("seam", "box", 100, 1100, across_mm=18, width_mm=1, depth_mm=2)
HEADS = [
    HeadGeometry("head", 200, 0.15, 1.0),
    HeadGeometry("head", 333, 0.3, 0.8),
    HeadGeometry("head", 777, 0.05, 0.1),
    HeadGeometry("head", 4096, 0.04, 0.7),
]


def with_steps(steps):
    return replace(shipped("default"), pipeline=replace(shipped("default").pipeline, steps=steps))


@pytest.mark.parametrize(
    ("kind", "truth"),
    [
        (Kind.CRACK, crack(300, 40, across_mm=38)),
        (Kind.CRACK, replace(crack(300, 30), floor_visible=False)),
        (Kind.PIT, TrueFlaw("pit", "round", 300, 310, 25, 7, 2.5)),
        (Kind.TRANSVERSE, TrueFlaw("transverse", "box", 300, 302.5, 22, 15, 2)),
    ],
)
def test_a_plain_flaw_is_found_and_measured(kind, truth):
    (flaw,) = inspect(steel(flaws=[truth])).flaws
    assert (flaw.kind, flaw.floor_seen) == (kind, truth.floor_visible)
    assert_spans([flaw], [(truth.start_mm, truth.end_mm)], 3)
    assert flaw.across_mm == pytest.approx(truth.across_mm, abs=0.7)
    assert flaw.width_mm == pytest.approx(truth.width_mm, rel=0.35)
    if truth.floor_visible:
        assert flaw.depth_mm == pytest.approx(truth.depth_mm, rel=0.2)


@pytest.mark.parametrize("lost_row", [*range(586, 600), *range(606, 620)])
def test_a_crack_across_the_view_is_found_beside_a_lost_profile(lost_row):
    scan = steel(flaws=[TrueFlaw("transverse", "box", 300, 303, 25.6, 42, 1.2)])
    scan[lost_row] = np.nan
    (flaw,) = inspect(scan).flaws
    assert_spans([flaw], [(300, 303)], 1)
    assert flaw.depth_mm == pytest.approx(1.2, abs=0.2)


def test_a_flaw_is_found_once_wherever_it_lies_in_a_block():
    truths = [crack(60 + 67 * number, 10, across_mm=10 + 2 * number) for number in range(15)]
    result = inspect(steel(1100, truths))
    assert len(result.flaws) == len(truths)
    assert_spans(result.flaws, [(truth.start_mm, truth.end_mm) for truth in truths], 3)


@pytest.mark.parametrize("head", [HEAD, *HEADS[1::2]])
@pytest.mark.parametrize("steps", [2, 10])
def test_cut_ends_raise_no_alarm(head, steps):
    found = [inspect(steel(130 + seed, head=head, seed=seed), head, with_steps(steps)) for seed in range(15)]
    assert [result for result in found if result.verdict != Verdict.GOOD] == []


@pytest.mark.parametrize("inward_mm", [5, 10, 20])
@pytest.mark.parametrize("seed", range(4))
def test_flaws_near_the_cut_ends_are_found(inward_mm, seed):
    length_mm = 300 + 11 * seed
    truths = [crack(inward_mm, 10), crack(length_mm - inward_mm - 10, 10, across_mm=33)]
    result = inspect(steel(length_mm, truths, seed=seed))
    assert_spans(result.flaws, [(truth.start_mm, truth.end_mm) for truth in truths], 6)


@pytest.mark.parametrize("length_mm", [20, 40, 90])
def test_a_piece_shorter_than_a_window_is_inspected(length_mm):
    sound = inspect(steel(length_mm))
    assert (sound.verdict, sound.length_mm) == (Verdict.GOOD, length_mm)
    assert sound.coverage > 0.99 * get_max_coverage()
    middle_mm = length_mm / 2
    assert_spans(
        inspect(steel(length_mm, [crack(middle_mm - 4, 8)])).flaws, [(middle_mm - 4, middle_mm + 4)], 2
    )


def test_a_seam_is_one_flaw_and_is_painted_without_gaps_while_it_passes():
    line, events = new_line(), []
    for batch in batches(on_conveyor(steel(1300, [SEAM])), sizes=[8]):
        events += (fresh := line.feed(batch))
        assert all(batch.position_mm[-1] - 600 - alarm.start_mm < 200 for alarm in alarms(fresh))
    (flaw,) = results(events)[0].flaws
    assert flaw.kind == Kind.SEAM
    assert_spans([flaw], [(100, 1100)], 10)
    assert {alarm.flaw for alarm in alarms(events)} == {flaw.id}
    assert spans(alarms(events)) == spans([flaw])
    painted_mm = sum(alarm.end_mm - alarm.start_mm for alarm in alarms(events))
    assert painted_mm == pytest.approx(flaw.end_mm - flaw.start_mm)


def test_a_seam_from_end_to_end_is_found():
    assert_spans(inspect(steel(1300, [SEAM])[rows(300, 900)]).flaws, [(0, 600)], 3)


def test_the_default_detrending_keeps_the_depth_of_a_seam_and_the_svd_loses_it():
    def depth_mm(detrending):
        model = replace(shipped("default"), pipeline=Pipeline(detrending), second_stage=None)
        return max((flaw.depth_mm for flaw in inspect(scan, model=model).flaws), default=0)

    still = replace(PLAIN, shake=replace(PLAIN.shake, sway_mm=0.01))
    straight = steel(conditions=still)[rows(50, 550)]
    scan = straight - np.where(abs(np.arange(512) - 256) <= 5, np.float32(2), 0)
    assert depth_mm("section") == pytest.approx(2, rel=0.1)
    assert depth_mm("svd") < 1


@pytest.mark.parametrize("head", HEADS)
def test_other_heads_give_the_same_flaw_in_mm(head):
    across_mm = 0.4 * head.points * head.dx_mm
    (flaw,) = inspect(steel(200, [crack(90, across_mm=across_mm, width_mm=1.2)], head), head).flaws
    assert_spans([flaw], [(90, 110)], 3)
    assert (flaw.across_mm, flaw.depth_mm) == pytest.approx((across_mm, 2), abs=0.6)


@pytest.mark.parametrize("points", [32, 203, 4096])
@pytest.mark.parametrize(("dx_mm", "dy_mm"), [(0.02, 0.05), (0.02, 2), (0.5, 0.05), (0.5, 2)])
@pytest.mark.parametrize("steps", [2, 64])
def test_heads_beyond_the_envelope_still_tell_steel_from_a_blind_stretch(points, dx_mm, dy_mm, steps):
    head = HeadGeometry("head", points, dx_mm, dy_mm)
    plate = np.random.default_rng(0).normal(100, 0.02, (round(40 / dy_mm), points)).astype(np.float32)
    plate[rows(16, 24, head)] = np.nan
    result = inspect(plate, head, with_steps(steps))
    assert (result.length_mm, spans(result.uninspected)) == (40, [(16, 24)])
    assert result.coverage == pytest.approx(0.8 * get_max_coverage(head), abs=0.01)


@pytest.mark.parametrize(("chains", "states", "steps"), [(1, 2, 2), (2, 4, 3), (3, 2, 5), (7, 2, 64)])
def test_a_chmm_of_another_size_leads_to_the_flaw(chains, states, steps):
    chmm = random_model(np.random.default_rng(0), chains, states, features=5)
    means = np.zeros_like(chmm.means)
    intact = replace(chmm, means=means, variances=np.broadcast_to([9, 9, 9, 9, 0.2], means.shape))
    flawed = replace(intact, variances=np.broadcast_to([9, 9, 9, 9, 0.21], means.shape))

    def flaws(window_threshold):
        model = Model(Pipeline(steps=steps), flawed, intact, window_threshold, 0, None)
        return inspect(steel(400, [crack(200)])[rows(50, 350)], model=model).flaws

    assert_spans(flaws(-100), [(150, 170)], 3)
    assert flaws(100) == ()


@pytest.mark.parametrize(
    ("recipe", "starts_mm"),
    [
        (Recipe(), [200, 300, 400]),
        (Recipe(min_depth_mm=3.5), [300]),
        (Recipe(min_length_mm=40, min_depth_mm=1.5), [300, 400]),
        (Recipe(min_depth_mm=0.25), [100, 200, 300, 400]),
    ],
)
def test_the_recipe_says_what_counts(recipe, starts_mm):
    smooth = replace(PLAIN, surface=replace(PLAIN.surface, noise_mm=0.01, scale_mm=0.02))
    truths = [crack(100, depth_mm=0.35), crack(200, depth_mm=1.8), crack(300, depth_mm=4), crack(400, 60)]
    result = inspect(steel(flaws=truths, conditions=smooth), recipe=recipe)
    assert [flaw.start_mm for flaw in result.flaws] == pytest.approx(starts_mm, abs=6)
    depths_mm = [truth.depth_mm for truth in truths if truth.start_mm in starts_mm]
    assert [flaw.depth_mm for flaw in result.flaws] == pytest.approx(depths_mm, rel=0.25)


def inspect_real(name, dx_mm=0.1012, dy_mm=0.1):
    if not (path := REAL_SCANS / f"{name}.npy").exists():
        pytest.skip(f"{path} is absent: the real scans are not part of the repository")
    return inspect(np.load(path), replace(HEAD, dx_mm=dx_mm, dy_mm=dy_mm))


@pytest.mark.parametrize("name", ["strip_land", "moulded_plate"])
def test_real_sound_parts_are_good(name):
    assert inspect_real(name).verdict == Verdict.GOOD


def test_a_real_groove_is_found_along_its_length():
    result = inspect_real("strip_groove")
    assert_spans(result.flaws, [(0, result.length_mm)], 5)
    assert all(26 <= flaw.across_mm <= 34 for flaw in result.flaws)


def test_real_slits_of_missing_points_are_found():
    flaws = inspect_real("tyre_slits", 0.15, 0.936).flaws
    assert sorted(flaw.across_mm for flaw in flaws) == pytest.approx([11, 49, 88], abs=3)
    assert all(6 <= (flaw.start_mm + flaw.end_mm) / 2 <= 21 for flaw in flaws)
