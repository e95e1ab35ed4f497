import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from billetscan.profiles import HeadGeometry
from billetscan.results import Flaw, Kind, Verdict
from billetscan_tools.evaluation.matching import match
from billetscan_tools.injection import inject
from billetscan_tools.labels import write_labels
from billetscan_tools.simulator.placement import FlawMix
from billetscan_tools.specimen import Specimen
from tests.commands import billetscan
from tests.inspection.streams import HEAD, conveyor, crack, inspect, steel
from tests.support import sample_config_in

PITCH = ("--dx", HEAD.dx_mm, "--dy", HEAD.dy_mm)
REAL_SCANS = Path(__file__).resolve().parents[3] / "shared" / "scans"


def mark(start_mm, end_mm, across_mm=20):
    return Flaw(1, "head", Kind.CRACK, start_mm, end_mm, across_mm, 1, 2, True)


def figures(*words):
    result = billetscan("evaluate", *words, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_a_mark_beside_or_beyond_a_flaw_is_false():
    marks = [mark(100, 120, across_mm=30), mark(131, 140)]
    (outcome,), false_marks = match([crack(100)], marks)
    assert (outcome.found, false_marks) == (False, marks)


def test_a_seam_counts_as_found_only_along_nearly_all_of_it():
    seam = crack(0, length_mm=1000)
    assert not match([seam], [mark(0, 400), mark(350, 700)])[0][0].found
    assert match([seam], [mark(0, 400), mark(450, 1000)])[0][0].found


def test_flaws_that_the_recipe_lets_pass_are_no_misses_and_their_billet_is_no_good_one(tmp_path):
    for name, flaws in {
        "a": [crack(100, depth_mm=3)],
        "b": [crack(100, 5, depth_mm=3), crack(300, depth_mm=1)],
    }.items():
        np.save(tmp_path / f"{name}.npy", steel(600, flaws))
        write_labels(tmp_path / f"{name}.flaws.csv", flaws)
    rebar = "--config", sample_config_in(tmp_path), "--recipe", "rebar"

    own = figures(*tmp_path.glob("*.npy"), *PITCH, *rebar, "--beside", "none")["models"]["default"]

    found = own["kinds"]["all"]["found"]
    assert (found["count"], found["of"], own["judged_good"]) == (1, 1, None)


def test_a_short_flaw_of_twice_the_depth_limit_must_be_found(tmp_path):
    flaws = [crack(100, 5, depth_mm=4.5), crack(300, 5, depth_mm=4.5)]
    np.save(tmp_path / "a.npy", steel(600, flaws[:1]))
    write_labels(tmp_path / "a.flaws.csv", flaws)
    rebar = "--config", sample_config_in(tmp_path), "--recipe", "rebar"

    own = figures(tmp_path / "a.npy", *PITCH, *rebar, "--beside", "none")["models"]["default"]

    found = own["kinds"]["all"]["found"]
    assert (found["count"], found["of"]) == (1, 2)


def test_labelled_scans_are_scored_against_their_labels(tmp_path):
    # One flaw is labelled, one is not, and one label has no flaw. The conveyor before shifts nothing.
    np.save(tmp_path / "a.npy", np.concatenate([conveyor(), steel(1000, [crack(100), crack(500)])]))
    (tmp_path / "a.flaws.csv").write_text("start_mm,end_mm,across_mm,depth_mm\n100,120,20,2\n800,820,20,2\n")

    evaluation = figures(tmp_path / "a.npy", *PITCH, "--beside", "none")

    own = evaluation["models"]["default"]
    assert evaluation["data"].startswith("labelled")
    assert [own["kinds"]["all"][key]["count"] for key in ("found", "placed", "sounded")] == [1, 1, 1]
    assert (own["kinds"]["all"]["found"]["of"], own["false_marks"]["count"]) == (2, 1)
    assert own["false_marks"]["per_billet"] == pytest.approx(10, rel=0.01)


def test_a_scan_without_labels_needs_inject_and_a_twin_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", steel())
    shutil.copy(tmp_path / "a.npy", tmp_path / "b.npy")
    assert "--inject" in billetscan("evaluate", tmp_path / "a.npy", *PITCH).stderr
    assert "same scan" in billetscan("evaluate", *tmp_path.iterdir(), *PITCH, "--inject").stderr


def test_injected_flaws_are_not_pooled_with_real_ones(tmp_path):
    np.save(tmp_path / "a.npy", steel(1500, [crack(100)]))
    (tmp_path / "a.flaws.csv").write_text("start_mm,end_mm,across_mm,kind\n100,120,20,real\n")

    own = figures(tmp_path / "a.npy", *PITCH, "--inject", "--flaws", 8, "--beside", "none")["models"][
        "default"
    ]

    assert list(own["kinds"]) == ["crack", "hidden", "minimum", "pit", "seam", "transverse", "all"]
    assert own["kinds"]["all"]["found"]["share"] > 0.9
    assert own["false_marks"]["count"] == 0


def test_simulation_sets_the_papers_and_the_ablation_beside_the_model(tmp_path):
    model = tmp_path / "<b>$x^$"
    shutil.copy(Path(__file__).parents[2] / "models" / "default.json", model)
    words = "--billets", 3, "--flaws", 4, "--seed", 20_000, "--ablation", "--model", model

    evaluation = figures(*words, "--report", tmp_path / "report.html")

    own, no_chmm, no_stage, papers = evaluation["models"].values()
    assert evaluation["data"].startswith("simulated")
    assert own["kinds"]["all"]["found"]["count"] >= 22
    assert own["false_marks"]["count"] <= 1 < min(each["false_marks"]["count"] for each in (no_stage, papers))
    assert no_chmm["kinds"]["all"]["found"]["count"] >= 22
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<img"), "<b>" in page, "&lt;b&gt;" in page) == (6, False, True)


@pytest.mark.skipif(not REAL_SCANS.is_dir(), reason="the real scans are not part of the repository")
@pytest.mark.parametrize("name", ["strip_land", "moulded_plate"])
def test_minimum_flaws_are_found_in_real_clean_scans(name):
    height_mm = np.load(REAL_SCANS / f"{name}.npy")
    clean = Specimen(HeadGeometry("head", height_mm.shape[1], 0.1012, 0.1), height_mm)
    assert inspect(height_mm, clean.head).verdict == Verdict.GOOD
    for seed in range(20):
        flawed = inject(np.random.default_rng(seed), clean, 1, FlawMix(("minimum",)))
        outcomes, false_marks = match(flawed.flaws, inspect(flawed.height_mm, clean.head).flaws)
        assert ([outcome.found for outcome in outcomes], false_marks) == ([True], [])
