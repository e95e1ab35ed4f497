import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest

from billetscan.commands.inspect import _report
from billetscan.inspection.model import load_model
from billetscan.results import BilletResult, Flaw, Kind, Stretch, Verdict
from tests.commands import PITCH, billetscan
from tests.inspection.streams import get_max_coverage


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    assert billetscan("simulate", folder, "--length-mm", 1000, "--flaws", 4, "--seed", 7).exit_code == 0
    return folder / "billet-0007.npy"


def true_flaws(scan):
    with scan.with_suffix(".flaws.csv").open() as stream:
        return list(csv.DictReader(stream))


def lies_on(found, true):
    tolerances = {"start_mm": 10, "end_mm": 10, "across_mm": 2}
    return all(abs(found[key] - float(true[key])) <= tolerance for key, tolerance in tolerances.items())


def test_inspect_finds_the_flaws_that_simulate_lists(scan):
    result = billetscan("inspect", scan, *PITCH, "--json")

    billet = json.loads(result.stdout)
    assert (result.exit_code, billet["file"], billet["verdict"]) == (0, str(scan), "defective")
    assert billet["length_mm"] == pytest.approx(1000, abs=3)
    assert 0.95 < billet["coverage"] / get_max_coverage() <= 1
    assert billet["seconds"] > 0
    pairs = [(found, true) for found in billet["flaws"] for true in true_flaws(scan) if lies_on(found, true)]
    assert [found for found, _ in pairs] == billet["flaws"]
    # A few hidden cracks in a hundred are missed, which is for `evaluate` to count.
    assert all(true in (each for _, each in pairs) for true in true_flaws(scan) if true["kind"] != "hidden")


def test_the_text_report_has_a_line_for_each_flaw(scan):
    lines = billetscan("inspect", scan, *PITCH).stdout.splitlines()
    assert "DEFECTIVE" in lines[0]
    flaws = json.loads(billetscan("inspect", scan, *PITCH, "--json").stdout)["flaws"]
    assert [line.split()[0] for line in lines[2:]] == [flaw["kind"] for flaw in flaws]


@pytest.mark.parametrize("stored_as", ["<f8", ">f4", "fortran"])
def test_how_an_array_is_stored_does_not_matter(scan, tmp_path, stored_as):
    height_mm = np.load(scan)
    np.save(
        tmp_path / "a.npy",
        np.asfortranarray(height_mm) if stored_as == "fortran" else height_mm.astype(stored_as),
    )

    lines = billetscan("inspect", scan, tmp_path / "a.npy", *PITCH, "--json").stdout.splitlines()
    assert json.loads(lines[0])["flaws"] == json.loads(lines[1])["flaws"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a whole .npy"),
        (npy(np.zeros((100, 512), np.float32))[:5000], "not a whole .npy"),
        (npy(np.zeros(512)), "1 axes"),
        (npy(np.zeros((3, 100, 512))), "3 axes"),
        (npy(np.zeros((0, 512))), "empty"),
        (npy(np.zeros((100, 5))), "5 points"),
        (npy(np.zeros((100, 512), np.uint16)), "uint16"),
        (npy(np.full((2, 40), None)), "not a whole .npy"),
    ],
    ids=["no bytes", "truncated", "1-D", "3-D", "no rows", "narrow", "counts", "pickle"],
)
def test_an_unreadable_scan_gets_one_line_and_the_next_is_still_inspected(scan, tmp_path, content, cause):
    (tmp_path / "bad.npy").write_bytes(content)

    result = billetscan("inspect", tmp_path / "bad.npy", scan, *PITCH, "--json")

    (complaint,) = result.stderr.splitlines()
    assert result.exit_code == 2
    assert "bad.npy" in complaint
    assert cause in complaint
    assert json.loads(result.stdout)["file"] == str(scan)


@pytest.mark.parametrize(
    "height_mm", [np.full((500, 512), np.nan), np.zeros((1, 512))], ids=["all NaN", "one row"]
)
def test_a_scan_that_shows_no_billet_is_uninspected(tmp_path, height_mm):
    np.save(tmp_path / "a.npy", height_mm)
    billet = json.loads(billetscan("inspect", tmp_path / "a.npy", *PITCH, "--json").stdout)
    assert (billet["verdict"], billet["coverage"]) == ("uninspected", 0)


@pytest.mark.parametrize(
    "pitch", [(), ("--dx", "0.1"), ("--dx", "100", "--dy", "0.7"), ("--dx", "nan", "--dy", "1")]
)
def test_a_missing_or_absurd_pitch_names_the_option(scan, pitch):
    result = billetscan("inspect", scan, *pitch)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--dx" in result.stderr


@pytest.mark.parametrize("unit_mm", [1000, 25.4, 10])
def test_heights_in_a_larger_unit_are_refused_and_never_good(scan, tmp_path, unit_mm):
    np.save(path := tmp_path / "a.npy", np.load(scan) / unit_mm)
    result = billetscan("inspect", path, *PITCH)
    assert (result.exit_code, result.stdout, "give --dz" in result.stderr) == (2, "", True)
    assert "DEFECTIVE" in billetscan("inspect", path, *PITCH, "--dz", unit_mm).stdout


def test_a_smooth_flat_part_under_a_fine_head_is_in_mm(tmp_path):
    np.save(path := tmp_path / "a.npy", np.random.default_rng(0).normal(50, 0.005, (400, 512)))
    assert "GOOD" in billetscan("inspect", path, *PITCH).stdout


def test_empty_rows_around_a_text_scan_and_labels_beside_it_change_nothing(scan, tmp_path):
    np.savetxt(text := io.StringIO(), np.load(scan)[:200], "%.3f", ",")
    grid, bare = text.getvalue().replace("nan", ""), "," * 511 + "\n"
    (tmp_path / "a.csv").write_text(grid)
    (tmp_path / "b.csv").write_text(f"Heat 7\n{bare}{grid}{bare}")
    (tmp_path / "b.flaws.csv").write_text("start_mm,end_mm,across_mm\n")

    result = billetscan("inspect", *tmp_path.glob("*.csv"), *PITCH, "--json")

    one, other = (json.loads(line) | {"file": "", "seconds": 0} for line in result.stdout.splitlines())
    assert (result.exit_code, one) == (0, other)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("inspect", "a.npy", "b.npy", "--plot", "."), "ends in .png"),
        (("teach", "a.npy", "--out", ""), "is a folder"),
        (("teach", "a.npy", "--out", "ours.html/model.json"), "its folder does not exist"),
        (("teach", "a.npy", "--out", "model.json", "--false-marks", "nan"), "nan is not a number"),
        (("evaluate", "--report", "ours.html"), "is not an earlier report"),
        (("evaluate", "--dx", "0.2"), "need FILE"),
    ],
)
def test_a_bad_option_is_refused_before_any_work(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.html").write_text("<p>Our own page")
    result = billetscan(*words)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_coarse_head_is_said_to_be_so(scan):
    result = billetscan("inspect", scan, "--dx", 0.3, "--dy", 0.7, "--json")
    assert "narrower than 0.9 mm" in json.loads(result.stdout)["warning"]


def test_a_corrupt_model_gets_one_line(scan, tmp_path):
    (tmp_path / "model").write_text('{"format": "billetscan model", "version": 1, "model": {')
    result = billetscan("inspect", scan, *PITCH, "--model", tmp_path / "model")
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)


def test_simulate_overwrites_nothing(scan):
    before = scan.read_bytes()
    assert billetscan("simulate", scan.parent, "--seed", 7).exit_code == 2
    assert scan.read_bytes() == before


def test_a_model_of_other_sizes_trains_reproducibly_and_finds_flaws(scan, tmp_path):
    sizes = ("--lessons", 40, "--chains", 3, "--steps", 4, "--states", 2, "--mixtures", 2)
    for name in ("one", "two"):
        assert billetscan("train", "--out", tmp_path / name, *sizes).exit_code == 0

    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    assert load_model(str(tmp_path / "one")).flaw.means.shape == (3, 2, 2, 5)
    billet = json.loads(billetscan("inspect", scan, *PITCH, "--model", tmp_path / "one", "--json").stdout)
    assert billet["verdict"] == "defective"


def test_help_imports_no_numpy():
    script = "import sys; sys.modules['numpy'] = None; from billetscan.cli import main; main()"
    assert b"convert" in subprocess.check_output([sys.executable, "-c", script, "--help"])


LIMIT_MEMORY_AND_RUN = """
import resource, sys
from billetscan.cli import main
import billetscan.commands.judging
limit_bytes = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize() + (900 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit_bytes, limit_bytes))
main()
"""


@pytest.mark.parametrize("command", ["inspect", "convert"])
def test_running_out_of_memory_is_one_line_and_the_next_file_is_inspected(scan, tmp_path, command):
    np.lib.format.open_memmap(large := tmp_path / "large.npy", "w+", np.float16, (1 << 19, 512))  # sparse
    arguments = [command, large, scan if command == "inspect" else tmp_path / "out.npy", *PITCH]
    result = subprocess.run(
        [sys.executable, "-c", LIMIT_MEMORY_AND_RUN, *arguments], capture_output=True, text=True, check=False
    )
    (error,) = result.stderr.splitlines()
    assert (result.returncode, "out of memory" in error) == (2, True)
    assert ("large.npy" in error and "DEFECTIVE" in result.stdout) or command == "convert"


def test_the_text_report_gives_causes_and_the_deepest_position_of_a_long_flaw():
    flaws = (
        Flaw(1, "top", Kind.SEAM, 100, 900, 20, 1, 3.5, True, deepest_at_mm=640),
        Flaw(2, "top", Kind.PIT, 950, 954, 20, 4, 2, True, deepest_at_mm=952),
    )
    result = BilletResult(1, Verdict.DEFECTIVE, 2000, 0.9, flaws, (Stretch("top", 1200, 1400, "too_fast"),))
    _, _, seam, pit, interval = _report("a.npy", result, name_heads=False)
    assert (seam.endswith("3.5  deepest at 640.0"), pit.endswith("2.0")) == (True, True)
    assert interval.split() == ["uninspected", "1200.0", "to", "1400.0", "too_fast"]
