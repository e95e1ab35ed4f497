"""`billetscan inspect --json` on fixed seeds of `billetscan simulate` gives the stored results."""

import json

import numpy as np
import pytest

from tests.commands import PITCH, billetscan
from tests.formats.fixture_files import STORED_DIRECTORY

# Rounding differs between CPUs, and may move an outline by one profile (0.7 mm) or one point (0.1 mm).
# Values of all other keys must be equal.
TOLERANCES = {
    "start_mm": 0.75,
    "end_mm": 0.75,
    "deepest_at_mm": 0.75,
    "length_mm": 0.05,
    "across_mm": 0.15,
    "width_mm": 0.15,
    "depth_mm": 0.03,
    "coverage": 0.0005,
}
CASES = json.loads((STORED_DIRECTORY / "inspect-results.json").read_text())


def apply_tolerances(value, key=""):
    if isinstance(value, dict):
        return {name: apply_tolerances(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [apply_tolerances(item) for item in value]
    return pytest.approx(value, abs=TOLERANCES[key]) if key in TOLERANCES else value


def inspect_case(case, directory):
    billetscan(
        "simulate", directory, "--length-mm", 2000, "--seed", case["seed"], "--flaws", case["flaw_count"]
    )
    (path,) = directory.glob("*.npy")
    if missing_rows := case.get("missing_rows"):
        height_mm = np.load(path)
        height_mm[slice(*missing_rows)] = np.nan
        np.save(path, height_mm)
    result = json.loads(billetscan("inspect", path, *PITCH, "--json").stdout)
    assert result.pop("file") == str(path)
    assert isinstance(result.pop("seconds"), float)
    return result


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"seed {case['seed']}")
def test_inspect_gives_the_stored_result(case, tmp_path):
    assert inspect_case(case, tmp_path) == apply_tolerances(case["expected"])
