import json
from dataclasses import replace

import numpy as np
import pytest

from billetscan.inspection.features import FEATURES, Thresholds
from billetscan.inspection.model import Pipeline, load_model
from billetscan_tools.comparison import samples
from billetscan_tools.labels import labels_path, write_labels
from billetscan_tools.specimen import Specimen
from tests.commands import billetscan
from tests.inspection.streams import HEAD, crack, rows, steel

SMALL = ("--windows", 50, "--segments", 60)
CRACKS = [crack(100 + 120 * number, across_mm=10 + 8 * number) for number in range(4)]
SPOT = crack(160, across_mm=40, width_mm=4)


def with_spot(scan):
    scan[rows(SPOT.start_mm, SPOT.end_mm), 380:420] += np.random.default_rng(0).normal(0, 2, (40, 40))
    return scan


@pytest.fixture
def scans(tmp_path):
    paths = [tmp_path / f"{number}.npy" for number in range(6)]
    for seed, path in enumerate(paths):
        np.save(path, with_spot(steel(flaws=CRACKS, seed=seed)))
        write_labels(labels_path(path), CRACKS)
    return [*paths, "--dx", HEAD.dx_mm, "--dy", HEAD.dy_mm]


def test_simulated_tables_have_the_papers_parameter_counts_and_a_drawing(tmp_path):
    result = billetscan("compare", "--billets", 12, *SMALL, "--json", "--draw", tmp_path / "net.svg")
    tables = json.loads(result.stdout)
    counts = [row["parameters"] for row in tables["windows"].values()]
    assert (counts[:6], counts[-1]) == ([372, 645, 72, 111, 312, 471], 22)
    assert tables["data"].startswith("simulated")
    assert list(tables["segments"]) == ["NB", "CFS-SNB", "HCS-TAN", "CFS-TAN", "CFS-SUN"]
    assert all(
        child in (tmp_path / "net.svg").read_text() for _, child in tables["segments"]["CFS-SUN"]["arcs"]
    )


def test_plain_labelled_scans_are_classified_well_and_glare_makes_a_third_class(scans):
    text = billetscan("compare", *scans, *SMALL).stdout
    assert "6 labelled scans" in text
    assert "of 2 classes" in text
    for path in scans[:6]:
        write_labels(path.with_suffix(".GLARE.CSV"), [SPOT])
    tables = json.loads(billetscan("compare", *scans, *SMALL, "--pipeline", "default", "--json").stdout)
    assert tables["classes"] == 3
    assert tables["windows"]["SVM"]["segments"]["percent"] > 95
    assert tables["segments"]["CFS-SUN"]["folds"]["percent"] > 80


def test_the_protocols_have_the_papers_sizes_and_no_billet_is_in_two_parts():
    """Each billet's cracks have a depth of their own, which gives it away."""

    def billet(number):
        flaws = [crack(60 + 70 * at, 30, 10 + 2 * at, depth_mm=1.2**number) for at in range(15)]
        scan = np.tile(np.float32(-1e-4 * (np.arange(512) - 256) ** 2), (2300, 1))
        known = Specimen(HEAD, scan).with_known(flaws)
        scan[known.flawed_points(0)] -= flaws[0].depth_mm
        spots = known.with_known([crack(100 + 200 * at, across_mm=46, width_mm=3) for at in range(4)])
        return lambda: [replace(known, glare_patches=spots.flaw_patches)]

    billets, rng = [billet(number) for number in range(12)], np.random.default_rng(0)
    pipeline = Pipeline(agreed_depth=False, features=Thresholds())
    windows = samples.draw_windows(billets, pipeline, 420, rng)
    cases = samples.draw_segments(billets, pipeline, 516, rng)

    is_flawed = samples.in_window(windows.has_flaw)
    assert np.bincount(2 * windows.folds + is_flawed).tolist() == [42] * 10
    assert np.bincount(3 * cases.folds + cases.labels).tolist() == [30] * 15 + [22] * 3
    flaws = cases.where(cases.labels == 0)
    for lowest, folds in (
        (windows.features[is_flawed][..., 4].min(axis=(1, 2)), windows.folds[is_flawed]),
        (flaws.values[:, FEATURES.index("lowest")], flaws.folds),
    ):
        numbers = np.rint(np.log(-lowest) / np.log(1.2))
        assert len(set(zip(numbers, folds, strict=True))) == len(set(numbers)) == 12


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (lambda scans: scans[2:], "need 5 billets, not 4"),
        (lambda scans: scans, "ask for fewer"),
        (lambda scans: [*scans, "--draw", scans[0]], "--draw needs"),
        (lambda scans: [*scans, "--depth-threshold", "nan"], "above 0"),
        (lambda scans: labels_path(scans[3]).unlink() or scans, "3.npy: has no .flaws.csv"),
    ],
)
def test_what_cannot_be_compared_is_refused(scans, words, cause):
    result = billetscan("compare", *words(scans))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_train_makes_a_model_of_two_networks_on_the_features(tmp_path):
    stages = ("--first-stage", "sun", "--second-stage", "snb", "--inputs", "features")
    assert billetscan("train", "--out", tmp_path / "m", "--lessons", 20, *stages).exit_code == 0
    model = load_model(str(tmp_path / "m"))
    assert (model.flaw, model.segment_classifier.levels[0], model.second_stage.inputs) == (
        None,
        3,
        "features",
    )
    assert 0 < len(model.segment_classifier.features) < 40
    assert billetscan("train", "--out", tmp_path / "m", "--inputs", "features").exit_code == 2
