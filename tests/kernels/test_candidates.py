"""Regions, their zones, their traits and their measures, on depth maps with planted hollows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from billetscan.inspection.candidates import Candidates
from billetscan.inspection.grid import Grid
from billetscan.inspection.second_stage import TRAITS
from billetscan.inspection.sheet import Sheet
from billetscan.kernels import zones
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.regions import BOTTOM, POINTS, REGION_COLUMNS, TOP
from billetscan.profiles import HeadGeometry
from tests.reference.depth_maps import boxes, rough_sheet, zone_statistics
from tests.reference.floor_trace import find_deepest_spot, find_glare_rows

# Cells of 21 rows by 15 points. The sheet has 168 rows, of which 42 to 126 are its core.
GRID = Grid.of(HeadGeometry("head", points=333, dx_mm=0.1, dy_mm=0.5), steps=10)
LAST_CELL = 6


class Scene:
    def __init__(self, noise_mm=0.0, gain=1.0, side_weight=1.75):
        self.sheet, self.candidates = Sheet(GRID, "section", gain, 15), Candidates(GRID, side_weight)
        self.sheet.position_mm[:] = 1000 + 0.5 * np.arange(168)
        self.depth = self.sheet.depth[:, :333]
        self.depth[:] = np.random.default_rng(0).normal(0, noise_mm, self.depth.shape)

    def regions(self, suspected=np.s_[:]):
        evidence = np.full((10, GRID.segments_across), -np.inf, np.float32)
        evidence[suspected] = 1
        return self.candidates.find(self.sheet, evidence, 0, LAST_CELL)

    def boxes(self, suspected=np.s_[:]):
        return sorted(map(tuple, self.regions(suspected)[:, [TOP, LEFT, RIGHT, BOTTOM]].tolist()))

    def traits(self):
        (values,) = self.candidates.describe(self.sheet, self.regions())
        return dict(zip(TRAITS, values.tolist(), strict=True))

    def piece(self):
        (region,) = self.regions()
        return self.candidates.measure(self.sheet, region)


@pytest.mark.parametrize("seed", range(8))
def test_regions_match_labelling(seed):
    random, scene = np.random.default_rng(seed), Scene()
    for _ in range(150):
        top, left = random.integers((42, -2), (120, 332))
        scene.depth[top : top + random.integers(2, 7), max(left, 0) : left + random.integers(4, 9)] = -1
    expected = boxes(scene.depth < 0, gap=3, rows_back=2)
    assert 20 < len(expected) < 150
    assert scene.boxes() == sorted(expected)


def test_a_region_needs_a_suspect_segment_on_it():
    scene = Scene()
    scene.depth[65:75, 100:105] = scene.depth[65:75, 130:135] = -1
    # The segment in step 6 and place 5 covers rows 42 to 84 and columns 75 to 105.
    assert scene.boxes(np.s_[6, 5]) == [(65, 100, 105, 75)]
    assert scene.boxes(np.s_[6, 4]) == scene.boxes(np.s_[8, 5]) == scene.boxes(np.s_[:0]) == []


@pytest.mark.parametrize("rows", [2, 9, 38])
def test_a_short_hollow_belongs_to_exactly_one_core(rows):
    def found_with_top(top):
        scene.depth[:] = 0
        scene.depth[max(top, 0) : max(top + rows, 0), 100:105] = -1
        return len(scene.regions())

    scene = Scene()
    assert {found_with_top(top) + found_with_top(top - GRID.block_rows) for top in range(84, 140)} == {1}


def test_specks_are_no_regions_and_a_valley_in_scale_is_one():
    scene = Scene()
    scene.depth[60, 50] = scene.depth[70, 50:56] = -3
    scene.depth[80:110, 180:230] = 0.4
    scene.depth[90:100, 200:205] = -0.3
    assert scene.boxes() == [(90, 200, 205, 100)]
    assert scene.regions()[0, POINTS] == 50


@pytest.mark.parametrize(("side_weight", "expected"), [(1, []), (1.75, [(70, 101, 179, 71)])])
def test_missing_points_in_one_profile_are_a_region_if_the_model_says_so(side_weight, expected):
    scene = Scene(side_weight=side_weight)
    scene.depth[70, 100:180] = np.nan
    assert scene.boxes() == expected


@pytest.mark.parametrize(("left", "right"), [(0, 0), (-9, 25), (-200, 200)])
@pytest.mark.parametrize("rows", [(10, 30), (-5, 36)])
def test_zone_statistics_match_numpy(left, right, rows):
    random = np.random.default_rng(1)
    depth, region = rough_sheet(random, 40, 101, noise_mm=0.8), np.zeros(REGION_COLUMNS, np.int32)
    region[[TOP, BOTTOM]] = 10, 30
    outline = np.zeros((40, 3), np.int32)
    outline[10:30, [LEFT, RIGHT]] = 20, 61
    statistics = np.empty(zones.STATISTICS)
    zones.tally_zone(depth, region, outline, rows, (LEFT, left, RIGHT, right), 2, 0.8, statistics)
    inside = np.zeros(depth.shape, bool)
    inside[max(rows[0], 0) : rows[1], max(20 + left, 0) : 61 + right] = True
    names = "STEEL", "MISSING", "RAISED", "SUNKEN", "LEVEL", "ROUGHNESS_ACROSS", "ROUGHNESS_ALONG"
    found = [statistics[getattr(zones, name)] for name in names]
    assert_allclose(found, zone_statistics(depth, inside, 2, 0.8), atol=1e-5)


def assert_traits(scene, **expected):
    traits = scene.traits()
    assert np.isfinite(list(traits.values())).all()
    assert {name: traits[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_the_traits_of_a_clean_crack_are_its_sizes():
    scene = Scene()
    scene.depth[60:80, 100:108] = -1.5
    assert_traits(scene, length_mm=10, width_mm=0.8, area_mm2=8, points=160, profiles=20, fill=1)
    assert_traits(scene, floor=1.5, mean_depth=1.5, contrast=1.5, sunken_inside=1, floor_flicker=0)
    assert_traits(scene, outline_jitter_mm=0, spikeless_share=1, raised_around=0, saturation=-1)


def test_the_traits_of_a_slanting_slit_pass_over_stray_missing_points():
    scene = Scene()
    for row in range(60, 70):
        scene.depth[row, 40 + row : 48 + row] = np.nan
    scene.depth[64:66, 114] = np.nan
    # The two sharp corners have too few missing neighbours to belong to the region.
    assert_traits(scene, narrowest_hole_mm=0.7, widest_hole_mm=0.8, evenness_of_hole=0.975, slant=1.6 / 9)
    assert_traits(scene, holes_on_banks=0, holes_afar=0, steel_at_ends=1, lowered_mm=0, unrest_mm=0)


def test_the_traits_tell_of_glare_beside_and_on_a_region():
    scene = Scene()
    scene.depth[60:80, 100:108] = -1.5
    scene.depth[60:65, 108:130] = 2
    scene.depth[70:80, 80:97:4] = np.nan
    scene.sheet.reflectance = np.zeros((168, 333), np.uint8)
    scene.sheet.reflectance[60:64] = 255
    scene.depth[71:80:2, 80:97:4] = 0
    assert_traits(scene, raised_on_busy_bank=0.25, raised_on_quiet_bank=0, missing_on_quiet_bank=0)
    assert_traits(scene, spikeless_share=0.75, spikeless_run_mm=7.5, saturation=0.2, raised_inside=0)
    assert scene.traits()["missing_on_busy_bank"] > 0


@pytest.mark.parametrize("columns", [slice(0, 6), slice(327, 333), slice(0, 333)])
def test_the_traits_at_the_edge_of_the_view_are_finite(columns):
    scene = Scene()
    scene.depth[:, columns] = -2
    assert_traits(scene, room_to_edge_mm=0, floor=2)


@pytest.mark.parametrize(("rows", "points"), [(6, 5), (60, 12), (20, 70), (4, 200)])
@pytest.mark.parametrize("scale_mm", [0, 0.3])
def test_a_planted_hollow_is_measured_from_the_surface_beside_it(rows, points, scale_mm):
    scene = Scene(noise_mm=0.05, gain=2)
    scene.depth += scale_mm
    scene.depth[60 : 60 + rows, 70 : 70 + points] -= 3
    piece = scene.piece()
    assert (piece.start_mm, piece.end_mm) == (1030, 1030 + rows / 2)
    assert (piece.across_mm, piece.width_mm) == pytest.approx((7 + (points - 1) / 20, points / 10))
    assert piece.depth_mm == pytest.approx(1.5, abs=0.05)
    assert (piece.floor_seen, piece.continues) == (True, False)


def test_a_crack_is_followed_along_its_faint_ends():
    scene = Scene(noise_mm=0.02)
    scene.depth[50:110, 100:105] -= 0.35
    scene.depth[70:90, 100:105] -= 1
    assert (scene.piece().start_mm, scene.piece().end_mm) == (1025, 1055)


def test_a_seam_of_missing_points_has_no_floor_and_continues():
    scene = Scene(noise_mm=0.02)
    scene.depth[60:, 100:106] = np.nan
    assert (scene.piece().floor_seen, scene.piece().continues) == (False, True)


@pytest.mark.parametrize("seed", range(8))
def test_glare_rows_match_the_reference(seed):
    rng, scene = np.random.default_rng(seed), Scene()
    scene.depth[20:150, 100:116] = -1.5
    spike_count = 5 + 4 * seed
    scene.depth[rng.integers(22, 148, spike_count), rng.integers(102, 114, spike_count)] = rng.choice(
        [-5, -3, 0.2, 2], spike_count
    )
    is_glare = np.zeros(168, bool)
    for start_mm, end_mm in scene.piece().glare_spans_mm:
        is_glare[round(2 * (start_mm - 1000)) : round(2 * (end_mm - 1000))] = True
    assert is_glare[20:150].tolist() == find_glare_rows(scene.depth[20:150, 90:126], radius=6).tolist()


@pytest.mark.parametrize("seed", range(8))
def test_the_deepest_spot_matches_the_reference(seed):
    rng, scene = np.random.default_rng(seed), Scene(gain=2)
    offsets = np.arange(130)[:, None] - rng.uniform(10, 120)
    scene.depth[20:150, 100:116] = -1.5 - rng.uniform(1.5, 5) * np.exp(-((offsets / rng.uniform(3, 6)) ** 2))
    depth, row = find_deepest_spot(scene.depth[20:150], row_count=3)
    piece = scene.piece()
    assert (piece.depth_mm, piece.confirmed_depth_mm) == pytest.approx((depth / 2, depth / 2))
    assert piece.deepest_at_mm == 1010 + row / 2
