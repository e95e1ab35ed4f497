import dataclasses

import numpy as np
import pytest
from sklearn.metrics import log_loss

from billetscan.inspection.model import load_model
from billetscan.inspection.second_stage import TRAITS, Trees
from billetscan.results import Verdict
from billetscan_tools.injection import inject
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.placement import FlawMix
from billetscan_tools.specimen import Specimen
from billetscan_tools.training import teaching
from billetscan_tools.training.harvest import harvest_regions
from billetscan_tools.training.tuning import tuned
from tests.commands import billetscan
from tests.inspection.streams import HEAD, PLAIN, RECIPE, assert_spans, crack, inspect, shipped, steel
from tests.support import sample_config_in

PITCH = ("--dx", HEAD.dx_mm, "--dy", HEAD.dy_mm)


@pytest.fixture(autouse=True)
def _short_course(monkeypatch):
    monkeypatch.setattr(teaching, "_DETECTOR_LESSONS", 30)
    monkeypatch.setattr(teaching, "_LESSONS_PER_FOLD", 25)
    monkeypatch.setattr(teaching, "_TEST_FLAWS_PER_FOLD", 3)


def teach(folder, scans, *words):
    paths = [folder / f"{number}.npy" for number in range(len(scans))]
    for path, scan in zip(paths, scans, strict=True):
        np.save(path, scan)
    return billetscan("teach", *paths, *PITCH, "--out", folder / "model", *words)


def stamped(seed, flaws=()):
    """A product whose rolls press a harmless mark into it every 40 mm."""
    marks = [crack(start_mm, 6, across_mm=35, width_mm=2.5, depth_mm=0.9) for start_mm in range(30, 1470, 40)]
    return steel(1500, [*flaws, *marks], seed=seed)


def test_flaws_in_unlabelled_billets_are_not_learned_as_normal(tmp_path):
    seam = crack(100, length_mm=1300)
    result = teach(tmp_path, [steel(1500, [seam], seed=0), steel(1500, [crack(700)], seed=1)])

    assert result.exit_code == 0, result.stderr
    assert "extrapolated from 0.3 billets" in result.stdout
    assert "2 places were taken for real flaws" in result.stdout
    model = load_model(str(tmp_path / "model"))
    assert_spans(inspect(steel(1500, [seam], seed=7), model=model).flaws, [(100, 1400)], 3)
    assert inspect(steel(1500, seed=8), model=model).verdict == Verdict.GOOD


def test_labels_teach_that_a_mark_is_harmless(tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "_LESSONS_PER_FOLD", 150)  # or too few cracks vouch against the marks
    scans = [stamped(seed) for seed in range(3)]
    assert "look plainly like flaws" in teach(tmp_path, scans).stderr

    for number in range(3):
        (tmp_path / f"{number}.flaws.csv").write_text("start_mm,end_mm,across_mm\n")
    result = teach(
        tmp_path, scans, "--false-marks", 0.5
    )  # 4.5 m of marks so like flaws can vouch for no less

    assert result.exit_code == 0, result.stderr
    found = inspect(stamped(9, [crack(700, across_mm=15)]), model=load_model(str(tmp_path / "model")))
    assert_spans(found.flaws, [(700, 720)], 3)


def test_a_flaw_that_its_list_leaves_out_is_named_when_no_model_comes_of_it(tmp_path):
    (tmp_path / "0.flaws.csv").write_text("start_mm,end_mm,across_mm\n100,120,20\n")
    result = teach(tmp_path, [steel(2100, [crack(100), crack(800, 1000)], seed=700_002)])
    assert result.exit_code == 2
    assert "0.npy has what looks like a flaw from 800 to 1800 mm" in result.stderr


def test_flaws_that_the_recipe_ignores_are_neither_misses_nor_false_marks(tmp_path):
    (tmp_path / "0.flaws.csv").write_text("start_mm,end_mm,across_mm\n")
    scan = steel(2100, [crack(300, 5), crack(900, 400, depth_mm=1.2)], seed=700_001)
    result = teach(tmp_path, [scan], "--config", sample_config_in(tmp_path), "--recipe", "rebar")
    assert result.exit_code == 0, result.stderr


def test_unsound_data_gives_no_model(tmp_path):
    speckled = dataclasses.replace(PLAIN, surface=dataclasses.replace(PLAIN.surface, missing_share=0.5))
    for scan, cause in (
        (steel(500), "teaching needs 2000 mm"),
        (np.full((5000, 512), np.nan), "shows no steel"),
        (steel(2500, conditions=speckled), "could be judged"),
    ):
        result = teach(tmp_path, [scan])
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
        assert not (tmp_path / "model").exists()


def test_a_flaw_is_known_in_its_place_under_a_head_that_stands_downstream():
    flaws = [crack(100), crack(400)]
    scan = steel(flaws=flaws, seed=700_000)
    for offset_mm in (0, 150):
        specimen = Specimen(dataclasses.replace(HEAD, offset_mm=offset_mm), scan).with_known(flaws)
        regions = harvest_regions(specimen, shipped("default"), RECIPE)
        assert (len(regions.flaws), len(regions.others)) == (2, 0)


def test_out_never_replaces_a_scan(tmp_path):
    np.save(tmp_path / "a.npy", steel())
    assert "is not a model" in billetscan("teach", "x.npy", *PITCH, "--out", tmp_path / "a.npy").stderr


def test_tuning_corrects_the_base_where_it_is_wrong():
    undecided = Trees([0], [-1], [0.0], [0], threshold=0.0)
    traits = np.random.default_rng(0).normal(size=(4000, len(TRAITS))).astype(np.float32)
    is_flaw = traits[:, 3] > 0.5
    stage = tuned(undecided, traits[:3000][is_flaw[:3000]], traits[:3000][~is_flaw[:3000]])
    assert log_loss(is_flaw[3000:], 1 / (1 + np.exp(-stage.scores(traits[3000:])))) < 0.05


def test_one_billet_with_glare_gives_a_model_that_finds_flaws(tmp_path):
    billet = draw_billet(2, HEAD, length_mm=4000, flaws=2)
    result = teach(tmp_path, [billet.scan()])
    assert result.exit_code == 0, result.stderr
    least = crack(300, 3, width_mm=0.5, depth_mm=1)
    assert_spans(
        inspect(steel(flaws=[least]), model=load_model(str(tmp_path / "model"))).flaws, [(300, 303)], 2
    )


def test_an_injected_seam_sways_with_the_billet_and_so_is_no_dirt():
    swaying = dataclasses.replace(PLAIN, shake=dataclasses.replace(PLAIN.shake, sway_mm=4, max_step_mm=0.15))
    plain = Specimen(HEAD, steel(2500, conditions=swaying))
    for seed in range(8):
        specimen = inject(np.random.default_rng(seed), plain, 1, FlawMix(("seam",), seams_run_through=True))
        assert_spans(inspect(specimen.height_mm).flaws, [(0, 2500)], 25)
