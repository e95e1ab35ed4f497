"""`convert`, and `inspect` on what is not an array."""

import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from PIL import Image

from billetscan.heads.head import HeadFailure
from billetscan.heads.recording import deliver
from billetscan.inspection.line import Line
from billetscan.inspection.model import load_model
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.results import BilletResult
from tests.commands import billetscan
from tests.scan_files.samples import counts, record, surface

PITCH = ("--dx", "0.1", "--dy", "0.7")


@pytest.fixture
def png(tmp_path):
    Image.fromarray(counts()).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_convert_needs_no_pitch(png, tmp_path):
    result = billetscan("convert", png, tmp_path / "OUT.NPY", "--dz", 0.001, "--dx", 0.1)
    assert result.stdout.endswith("12 profiles x 40 points, 6 missing, dx 0.1 mm, dy unknown\n")
    np.testing.assert_allclose(np.load(tmp_path / "OUT.NPY"), surface(), atol=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["OUT.NPY", "a.png"]


@pytest.mark.parametrize("target", ["a.npy", "link.npy", "a.csv", "absent/b.npy", "a.npy/b.npy"])
def test_convert_spares_its_input(tmp_path, target):
    np.save(tmp_path / "a.npy", surface())
    (tmp_path / "link.npy").symlink_to("a.npy")
    result = billetscan("convert", tmp_path / "a.npy", tmp_path / target, "--z-away")
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), surface())


def test_a_plot_never_replaces_a_scan(png):
    before = png.read_bytes()
    assert billetscan("inspect", png, *PITCH, "--dz", 0.001, "--plot", png).exit_code == 2
    assert png.read_bytes() == before


def test_inspect_needs_none_of_the_tools(png):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['billetscan_tools', 'matplotlib', 'sklearn']));"
        "from billetscan.cli import main; main()"
    )
    words = [sys.executable, "-c", script, "inspect", png, *PITCH, "--dz", "0.001", "--json"]
    assert json.loads(subprocess.check_output(words))["file"] == str(png)


@pytest.fixture(scope="module")
def two_heads(tmp_path_factory):
    """A recording in which the second head fails, what it holds, and the first head's heights."""
    folder = tmp_path_factory.mktemp("recording")
    billetscan("simulate", folder, "--length-mm", 1000, "--flaws", 3, "--seed", 7)
    height_mm = np.pad(np.load(folder / "billet-0007.npy"), ((800, 800), (0, 0)), constant_values=np.nan)
    heads = [HeadGeometry(name, height_mm.shape[1], 0.1, 0.7) for name in ("left", "right")]
    position_mm = np.arange(len(height_mm)) * 0.7
    deliveries = []
    for row in range(0, len(height_mm), 50):
        for name in ("left", "right") if row < 1500 else ("left",):
            deliveries.append(ProfileBatch(name, position_mm[row : row + 50], height_mm[row : row + 50]))
        deliveries += [HeadFailure("right", "unplugged")] * (row == 1500)
    return record(folder / "a.bsrec", heads, deliveries), heads, deliveries, height_mm


def test_inspect_gives_a_recordings_live_result(two_heads):
    path, heads, deliveries, _ = two_heads
    line = Line(heads, load_model(Recipe().model), Recipe(), Tracking())
    events = [event for delivery in deliveries for event in deliver(delivery, line)] + line.finish()
    (live,) = (json.loads(msgspec.json.encode(event)) for event in events if isinstance(event, BilletResult))
    del live["type"]

    assert json.loads(billetscan("inspect", path, "--json").stdout).items() >= live.items()
    assert live["flaws"]
    assert billetscan("inspect", path).stdout.endswith("  right\n")


def test_convert_takes_one_head_of_a_recording(two_heads, tmp_path):
    path, *_, height_mm = two_heads
    assert "'left', 'right'" in billetscan("convert", path, tmp_path / "a.npy").stderr
    assert billetscan("convert", path, tmp_path / "a.npy", "--head", "left").exit_code == 0
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), height_mm)
