"""The first release's default model stands for all that plants have taught from it."""

import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from billetscan.inspection.model import load_model
from billetscan.results import Verdict
from billetscan_tools.simulator import mishaps
from billetscan_tools.simulator.flaws import TrueFlaw
from tests.inspection.streams import HEAD, assert_spans, crack, inspect, shipped, steel


@pytest.fixture(params=["stored", "shipped"])
def model(request, tmp_path):
    if request.param == "shipped":
        return shipped("default")
    path = tmp_path / "model.json"
    path.write_bytes(lzma.decompress((Path(__file__).parents[1] / "stored/model-1.json.xz").read_bytes()))
    return load_model(str(path))


def test_it_finds_each_kind(model):
    truths = [
        crack(100, 3, width_mm=0.5, depth_mm=1),
        replace(crack(200), floor_visible=False),
        TrueFlaw("pit", "round", 300, 310, 25, 7, 2),
        TrueFlaw("transverse", "box", 400, 402, 25, 35, 1.5),
        TrueFlaw("seam", "box", 500, 900, 18, 1, 1.5),
    ]
    assert_spans(inspect(steel(1000, truths), model=model).flaws, [(t.start_mm, t.end_mm) for t in truths], 3)


@pytest.mark.parametrize("seed", range(3))
def test_it_leaves_rattling_and_broken_profiles_unmarked(model, seed):
    scan, random = steel(1500, seed=seed), np.random.default_rng(seed)
    mishaps.rattle(random, scan)
    mishaps.break_profiles(random, scan, HEAD)
    assert inspect(scan, model=model).verdict == Verdict.GOOD
