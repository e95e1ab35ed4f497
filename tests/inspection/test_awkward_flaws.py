"""Plain flaws at the edge of the view, at a slant, under coarse heads, or as wide as the section."""

from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.settings import Recipe
from billetscan.results import Verdict
from billetscan_tools.simulator.envelope import Section
from tests.inspection.streams import (
    HEAD,
    PLAIN,
    assert_spans,
    crack,
    inspect,
    rows,
    steel,
)

CORNER = steel(400)
FACE = steel(400, conditions=replace(PLAIN, section=Section(0, 0.78, 0.78, 0, 0, 190, 0)))
ALONG_MM, ACROSS_MM = np.arange(800)[:, None] * HEAD.dy_mm, np.arange(512) * HEAD.dx_mm


def with_vee(scan, width_mm, depth_mm):
    return scan - np.float32(depth_mm) * np.clip(1 - abs(ACROSS_MM - 25) / (width_mm / 2), 0, 1, dtype="f")


@pytest.mark.parametrize("scan", [CORNER, FACE], ids=["corner", "face"])
@pytest.mark.parametrize(
    ("length_mm", "columns"),
    [(20, slice(0, 10)), (20, slice(499, 509)), (10, slice(0, 50)), (2, slice(400, 512))],
)
def test_a_flaw_at_the_edge_of_the_view_is_found(scan, length_mm, columns):
    scan = scan.copy()
    scan[rows(200, 200 + length_mm), columns] -= 2.5
    assert_spans(inspect(scan).flaws, [(200, 200 + length_mm)], 2)


@pytest.mark.parametrize("dx_mm", [0.2, 0.25, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_a_coarse_head_finds_a_small_flaw_that_spans_three_points(dx_mm, seed):
    head = replace(HEAD, points=200, dx_mm=dx_mm, dy_mm=1.0)
    scan = steel(400, [crack(200, 4, width_mm=3 * dx_mm, depth_mm=1)], head, seed)
    assert_spans(inspect(scan, head).flaws, [(200, 204)], 2)


@pytest.mark.parametrize("degrees", [50, 60, 70, 80, -65])
def test_a_slanting_slit_is_a_crack(degrees):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    along_mm, across_mm = ALONG_MM - 200, ACROSS_MM - 25
    is_slit = (abs(along_mm * sine - across_mm * cosine) < 0.75) & (
        abs(along_mm * cosine + across_mm * sine) < 15
    )
    flaws = inspect(np.where(is_slit, np.nan, CORNER)).flaws
    assert_spans(flaws, [(200 - 15 * cosine, 200 + 15 * cosine)], 3)


@pytest.mark.parametrize(("width_mm", "depth_mm"), [(18, 2), (25, 4), (40, 4)])
def test_a_groove_that_passes_for_the_section_is_uninspected(width_mm, depth_mm):
    assert_spans(inspect(with_vee(FACE, width_mm, depth_mm)).uninspected, [(0, 400)], 25)


def test_a_lenient_recipe_passes_a_shallow_groove():
    assert inspect(with_vee(FACE, 25, 2), recipe=Recipe(min_depth_mm=4)).verdict == Verdict.GOOD


def test_a_corner_whose_heights_are_upside_down_is_uninspected():
    assert_spans(inspect(-steel(400, [crack(200)])).uninspected, [(0, 400)], 25)


def test_a_sliver_along_the_edge_is_no_flaw():
    scan = CORNER.copy()
    scan[rows(200, 210), :4] -= 2.5
    assert inspect(scan).verdict == Verdict.GOOD
