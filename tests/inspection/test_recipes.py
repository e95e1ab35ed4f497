import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

from billetscan.config.loading import load_config
from billetscan.inspection.model import save_model
from billetscan.inspection.section_check import corner_radius_mm
from billetscan.inspection.settings import Recipe, Section
from billetscan.plc.activations import Activations
from billetscan.results import Verdict
from billetscan.runtime.model_files import model_in_force, model_path
from tests.commands import billetscan
from tests.inspection.streams import HEAD, PLAIN, assert_spans, blanked, crack, inspect, shipped, steel
from tests.support import eventually, sample_config_in

PITCH = ("--dx", HEAD.dx_mm, "--dy", HEAD.dy_mm)
NOTCHES = crack(100), crack(300, across_mm=30, depth_mm=1.2)
BAR = """
length_mm: 600
notches:
  deep: {start_mm: 100, end_mm: 120, depth_mm: 2}
  shallow: {start_mm: 300, end_mm: 320, depth_mm: 1.2, across_mm: 30}
"""


def cornered(radius_mm, length_mm=600):
    section = dataclasses.replace(PLAIN.section, curvature_per_mm=1 / radius_mm)
    return steel(length_mm, conditions=dataclasses.replace(PLAIN, section=section))


def test_the_radius_of_a_circle_is_measured_and_a_plane_has_none():
    across_mm = np.arange(-10, 10, 0.5)
    assert corner_radius_mm(np.sqrt(12**2 - across_mm**2), 0.5) == pytest.approx(12, rel=0.01)
    assert corner_radius_mm(0.25 * across_mm, 0.5) > 1e6


@pytest.mark.parametrize("model", ["default", "papers"])
@pytest.mark.parametrize("length_mm", [60, 600])
def test_a_billet_of_another_section_is_uninspected(model, length_mm):
    settings = {"recipe": Recipe(section=Section(corner_radius_mm=15)), "model": shipped(model)}
    assert not inspect(cornered(15, length_mm), **settings).uninspected
    for radius_mm in (8, 25, np.inf):
        assert_spans(inspect(cornered(radius_mm, length_mm), **settings).uninspected, [(0, length_mm)], 3)


def test_a_recipe_can_demand_a_width():
    scan = blanked(blanked(steel(), 0, 600, slice(80)), 0, 600, slice(-80, None))
    assert inspect(scan).verdict == Verdict.GOOD
    assert inspect(scan, recipe=Recipe(section=Section(least_width_mm=45))).verdict == Verdict.UNINSPECTED


def test_inspect_judges_by_a_recipe_of_the_box(tmp_path):
    np.save(tmp_path / "a.npy", steel(600, NOTCHES))
    words = "inspect", tmp_path / "a.npy", *PITCH, "--json", "--config", sample_config_in(tmp_path)

    assert len(json.loads(billetscan(*words).stdout)["flaws"]) == 2
    assert len(json.loads(billetscan(*words, "--recipe", "rebar").stdout)["flaws"]) == 1
    assert "rebar" in billetscan(*words, "--recipe", "rebr").stderr


def test_a_configuration_judges_by_the_model_that_was_activated_from_the_panel(tmp_path):
    np.save(tmp_path / "a.npy", steel(600, NOTCHES))
    path = sample_config_in(tmp_path)
    config, words = load_config(path), ("inspect", tmp_path / "a.npy", *PITCH, "--config", path)
    (blind := model_path(config, "1-1")).parent.mkdir(parents=True)
    save_model(dataclasses.replace(shipped("default"), window_threshold=1e6, segment_threshold=1e6), blind)
    (activations := Activations(config)).activate(config.active_recipe, "1-1")
    eventually(lambda: not activations.is_saving)

    assert json.loads(billetscan(*words, "--json").stdout)["flaws"] == []
    assert "DEFECTIVE" in billetscan(*words, "--model", "default").stdout
    (tmp_path / "activated.json").write_text("{")
    assert "the box's model is unknown" in billetscan(*words).stderr


def test_the_model_in_force_is_the_same_by_any_path_to_the_configuration(tmp_path):
    text = sample_config_in(tmp_path).read_text()
    (tmp_path / "box.yaml").write_text(text.replace("model: default", "model: own.json"))
    (tmp_path / "link").symlink_to(tmp_path)
    (activations := Activations(load_config(tmp_path / "box.yaml"))).activate("standard", "1-1")
    eventually(lambda: not activations.is_saving)

    for folder in (tmp_path / "link", tmp_path / ".." / tmp_path.name):
        config = load_config(folder / "box.yaml")
        assert model_in_force(config, "standard") == str(model_path(config, "1-1"))


@pytest.mark.parametrize(
    ("scan", "failed"),
    [
        (lambda: steel(600, NOTCHES), []),
        (lambda: steel(600, NOTCHES[:1]), ["notch shallow"]),
        (lambda: steel(600, (crack(100, depth_mm=1.5), NOTCHES[1])), ["notch deep"]),
        (lambda: steel(600, (crack(108), NOTCHES[1])), ["notch deep"]),
        (lambda: steel(600, (*NOTCHES, crack(500))), ["other marks"]),
        (lambda: steel(620, NOTCHES), ["length"]),
        (lambda: blanked(steel(600, NOTCHES), 400, 450), ["coverage"]),
    ],
)
def test_a_reference_bar_passes_or_fails_the_box(tmp_path, scan, failed):
    np.save(tmp_path / "bar.npy", scan())
    (tmp_path / "bar.yaml").write_text(BAR)

    result = billetscan("reference", tmp_path / "bar.yaml", tmp_path / "bar.npy", *PITCH, "--json")

    (checks,) = json.loads(result.stdout)["passes"]
    assert [check["what"] for check in checks if not check["passed"]] == failed
    assert result.exit_code == bool(failed)


def test_a_bar_with_a_misspelt_key_is_refused(tmp_path):
    (tmp_path / "bar.yaml").write_text(BAR.replace("depth_mm: 2", "deep_mm: 2"))
    result = billetscan("reference", tmp_path / "bar.yaml", "bar.npy")
    assert (result.exit_code, "notches.deep.deep_mm" in result.stderr) == (2, True)


def test_the_plot_shows_a_flaw_where_there_is_one(tmp_path):
    def deep_red_pixels(scan):
        np.save(tmp_path / "a.npy", scan)
        assert billetscan("inspect", tmp_path / "a.npy", *PITCH, "--plot", tmp_path / "a.png").exit_code == 0
        red, green, _ = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), int).T
        return int((red - green > 90).sum())

    assert deep_red_pixels(steel(600, NOTCHES)) > deep_red_pixels(steel()) + 2000


def test_a_narrow_strip_lost_at_the_edge_for_long_is_uninspected_unless_the_recipe_can_spare_it():
    scan = blanked(steel(1000), 300, 700, slice(35))
    assert_spans(inspect(scan).uninspected, [(300, 700)], 42)
    assert inspect(scan, recipe=Recipe(section=Section(least_width_mm=45))).verdict == Verdict.GOOD


@pytest.mark.parametrize("model", ["default", "papers"])
def test_a_level_patch_of_absurd_heights_is_not_taken_for_shape(model):
    result = inspect(blanked(steel(), 200, 300, slice(100, 300), -999.999), model=shipped(model))
    assert any(each.start_mm < 250 < each.end_mm for each in (*result.flaws, *result.uninspected))


def test_steel_too_noisy_for_the_recipe_is_uninspected():
    def noisy(noise_mm):
        surface = dataclasses.replace(PLAIN.surface, noise_mm=noise_mm)
        return steel(conditions=dataclasses.replace(PLAIN, surface=surface))

    assert inspect(noisy(0.1)).verdict == Verdict.GOOD
    assert_spans(inspect(noisy(0.25)).uninspected, [(0, 600)], 21)
    assert_spans(inspect(noisy(0.1), recipe=Recipe(min_depth_mm=0.4)).uninspected, [(0, 600)], 21)
