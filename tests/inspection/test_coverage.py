"""Coverage counts only inspected surface, and a shadow is not taken for the billet's edge."""

from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.coverage import Coverage
from billetscan.inspection.settings import Recipe, Section
from billetscan.plc.states import Reason
from billetscan.results import Verdict
from tests.inspection.streams import (
    PLAIN,
    assert_spans,
    batches,
    blanked,
    events_of,
    fed,
    get_max_coverage,
    inspect,
    new_line,
    on_conveyor,
    results,
    rows,
    steel,
    verdicts,
)

LEFT_FIFTH, RIGHT_FIFTH, BOTH_SIDES = np.r_[:102], np.r_[410:512], np.r_[:70, 442:512]


def make_billet(length_mm=600, sway_mm=0.5, **section):
    conditions = replace(
        PLAIN,
        section=replace(PLAIN.section, **section),
        shake=replace(PLAIN.shake, sway_mm=sway_mm, max_step_mm=0.2),
    )
    return steel(length_mm + 100, conditions=conditions)[rows(50, 50 + length_mm)]


def darken(scan, columns):
    return blanked(scan, 0, 1e4, columns)


CORNER, FACE = make_billet(), make_billet(curvature_per_mm=0)


def test_the_edges_of_the_view_are_not_inspected():
    result = inspect(CORNER)
    assert (result.verdict, result.coverage) == (Verdict.GOOD, pytest.approx(49.2 / 51.2, abs=0.003))


def test_a_masked_cut_end_is_not_inspected():
    scan = CORNER[rows(0, 100)].copy()
    scan[rows(0, 9)] -= np.linspace(0, 4, 512, dtype=np.float32) ** 2
    result = inspect(scan)
    assert result.verdict == Verdict.GOOD
    assert 0.85 < result.coverage / get_max_coverage() < 0.95


@pytest.mark.parametrize(
    "columns", [LEFT_FIFTH, RIGHT_FIFTH, np.r_[205:307]], ids=["left", "right", "middle"]
)
@pytest.mark.parametrize("scan", [CORNER, FACE], ids=["corner", "face"])
def test_a_dark_fifth_of_the_view_is_not_covered(scan, columns):
    assert inspect(darken(scan, columns)).coverage < 0.8


@pytest.mark.parametrize("columns", [LEFT_FIFTH, RIGHT_FIFTH], ids=["left", "right"])
@pytest.mark.parametrize("length_mm", [200, 1500])
def test_a_corner_with_one_short_flank_is_uninspected(columns, length_mm):
    assert_spans(inspect(darken(make_billet(length_mm), columns)).uninspected, [(0, length_mm)], 1)


def test_boundaries_that_stay_while_the_billet_sways_are_shadows():
    assert_spans(inspect(darken(make_billet(1200, sway_mm=3), BOTH_SIDES)).uninspected, [(0, 1200)], 1)


@pytest.mark.parametrize("columns", [LEFT_FIFTH, BOTH_SIDES, np.r_[:30]], ids=["left", "both", "strip"])
def test_a_shadow_over_what_an_earlier_billet_showed_is_uninspected_until_it_clears(columns):
    shadowed = darken(FACE, columns)
    events = events_of(batches(on_conveyor(FACE, shadowed, shadowed, FACE)))
    assert verdicts(events) == [Verdict.GOOD, Verdict.UNINSPECTED, Verdict.UNINSPECTED, Verdict.GOOD]
    assert_spans(results(events)[1].uninspected, [(0, 600)], 1)


@pytest.mark.parametrize("sway_mm", [0.5, 3])
@pytest.mark.parametrize(("width_mm", "off_centre_mm"), [(36, 0), (50, 7)], ids=["both", "one"])
def test_a_billet_with_true_edges_in_view_is_good_after_a_wider_one(width_mm, off_centre_mm, sway_mm):
    narrow = make_billet(1200, sway_mm, width_mm=width_mm, off_centre_mm=off_centre_mm)
    events = events_of(batches(on_conveyor(CORNER, narrow)))
    assert verdicts(events) == [Verdict.GOOD] * 2
    assert results(events)[1].coverage > 0.88


def test_the_health_reason_for_a_shadow_holds_from_billet_to_billet():
    line, shadowed = new_line(), darken(make_billet(1800), LEFT_FIFTH)
    fed(line, batches(stream := on_conveyor(shadowed, shadowed), range(6000)))
    for batch in batches(stream, range(6000, len(stream))):
        line.feed(batch)
        assert line.ailments("head") == [Reason.OUT_OF_VIEW]


def test_a_recipe_that_needs_less_width_accepts_a_shadow():
    recipe = Recipe(section=Section(least_width_mm=40))
    assert inspect(darken(CORNER, LEFT_FIFTH), recipe=recipe).verdict == Verdict.GOOD


@pytest.mark.parametrize(
    ("scan", "expected"),
    [
        (darken(CORNER, LEFT_FIFTH), Reason.OUT_OF_VIEW),
        (blanked(CORNER, 200, 400, slice(150)), Reason.OUT_OF_VIEW),
        (blanked(CORNER, 200, 400, slice(200, 300)), Reason.UNREADABLE_SURFACE),
        (
            CORNER + np.random.default_rng(0).normal(0, 0.22, CORNER.shape).astype("f"),
            Reason.UNREADABLE_SURFACE,
        ),
        (-CORNER, Reason.WRONG_SECTION),
    ],
    ids=["shadow", "narrow", "dropout", "noise", "concave"],
)
def test_each_interval_has_its_cause(monkeypatch, scan, expected):
    causes, review = set(), Coverage.review

    def record_causes(*arguments):
        intervals = review(*arguments)
        causes.update(interval.cause for interval in intervals)
        return intervals

    monkeypatch.setattr(Coverage, "review", record_causes)
    inspect(scan)
    assert causes == {expected}
