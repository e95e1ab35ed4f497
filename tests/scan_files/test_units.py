"""Scans whose file states no height unit."""

import numpy as np
import pytest

from tests.commands import billetscan
from tests.scan_files.test_vendors import REAL_SCANS, needs_real_scans

X_MM = (np.arange(512) - 255.5) * 0.1
SECTIONS_MM = {
    "flat": 0.03 * X_MM,
    "curved": -(X_MM**2) / (2 * 600),
    "small round": np.sqrt(45**2 - X_MM**2),
    "large round": np.sqrt(125**2 - X_MM**2),
    "corner": np.where(np.abs(X_MM) < 7, np.sqrt(np.abs(98 - X_MM**2)), 14 - np.abs(X_MM)),
}
REAL_PITCHES_MM = {
    "strip_land": (0.1012, 0.1),
    "moulded_plate": (0.1012, 0.1),
    "strip_groove": (0.1012, 0.1),
    "tyre_slits": (0.15, 0.936),
    "screw_socket": (0.202, 0.2),
    "round_holes": (0.216, 0.209),
    "weld_bead": (0.163, 0.669),
    "deposit_a": (0.076, 0.623),
    "deposit_b": (0.076, 0.549),
}


def make_scan(section, noise_mm, has_crack=False):
    height_mm = 60 + SECTIONS_MM[section] + np.random.default_rng(0).normal(0, noise_mm, (200, len(X_MM)))
    height_mm[80:120, 300:310] -= 2.0 * has_crack
    return height_mm


@pytest.fixture
def get_outcome(tmp_path):
    """The verdict, or "refused" for an error that asks for the unit."""

    def get_outcome(heights, pitch_mm=(0.1, 0.7)):
        np.save(path := tmp_path / "a.npy", heights)
        result = billetscan("inspect", path, "--dx", pitch_mm[0], "--dy", pitch_mm[1])
        return "refused" if "give --dz" in result.stderr else result.stdout.split()[1].strip(",").lower()

    return get_outcome


@pytest.mark.parametrize("decimal_count", [1, 2, 3, 6])
@pytest.mark.parametrize("section", SECTIONS_MM)
def test_a_low_noise_head_in_mm_is_inspected(get_outcome, section, decimal_count):
    assert get_outcome(make_scan(section, 0.003, has_crack=True).round(decimal_count)) == "defective"
    if decimal_count > 1:  # at 0.1 mm, most profiles of this simulated surface are identical
        assert get_outcome(make_scan(section, 0.003).round(decimal_count)) == "good"


@pytest.mark.parametrize("has_crack", [False, True])
@pytest.mark.parametrize(("unit_mm", "decimal_count"), [(1000, 3), (1000, 9), (25.4, 3), (25.4, 9)])
@pytest.mark.parametrize("section", SECTIONS_MM)
def test_metres_and_inches_are_refused(get_outcome, section, unit_mm, decimal_count, has_crack):
    assert get_outcome((make_scan(section, 0.05, has_crack) / unit_mm).round(decimal_count)) == "refused"


def test_a_face_that_rounding_in_metres_made_constant_is_refused(get_outcome):
    heights = np.where(np.random.default_rng(0).random((200, 512)) < 0.002, np.nan, 0.075)
    assert get_outcome(heights) == "refused"


def test_a_missing_point_code_does_not_hide_the_unit(get_outcome):
    heights = make_scan("corner", 0.05, has_crack=True) / 1000
    heights[50, 50] = -5.0
    assert get_outcome(heights) == "refused"


@pytest.mark.parametrize("section", ["corner", "small round"])
def test_a_billets_section_in_cm_is_refused(get_outcome, section):
    assert get_outcome(make_scan(section, 0.05) / 10) == "refused"


@pytest.mark.parametrize(
    ("section", "noise_mm", "unit_mm"), [("flat", 0.08, 25.4), ("large round", 0.05, 10)]
)
def test_an_ambiguous_unit_is_refused_if_the_verdict_depends_on_it(get_outcome, section, noise_mm, unit_mm):
    assert get_outcome(make_scan(section, noise_mm, has_crack=True) / unit_mm) == "refused"


@needs_real_scans
@pytest.mark.parametrize("name", REAL_PITCHES_MM)
def test_real_scans_are_inspected_in_mm_only(get_outcome, name):
    height_mm, pitch_mm = np.load(REAL_SCANS / f"{name}.npy"), REAL_PITCHES_MM[name]
    for crop_mm in (height_mm, *np.array_split(height_mm, 2, axis=1)):
        assert get_outcome(crop_mm, pitch_mm) != "refused"
        for heights in (crop_mm / 25.4, crop_mm / 1000, (crop_mm / 1000).round(3)):
            assert get_outcome(heights, pitch_mm) != "good"
