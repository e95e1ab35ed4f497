import importlib
import json
import mmap
import os
import subprocess
import sys

import numpy as np
import pytest

from billetscan.scan_files.reading import read_scans
from billetscan.scan_files.settings import Reading
from billetscan_tools.bench import table
from billetscan_tools.bench.figure import Figure
from billetscan_tools.bench.memory import held_mb
from billetscan_tools.bench.parts import PARTS, Outcome
from billetscan_tools.bench.samples import FORMATS
from billetscan_tools.simulator.billet import draw_billet
from tests.commands import billetscan
from tests.conftest import give_up
from tests.support import BILLETSCAN


def parts_of(*arguments):
    printed = subprocess.check_output([BILLETSCAN, "bench", "--json", *arguments])
    return {part["part"]: part for part in json.loads(printed)["parts"]}


def test_the_table_names_the_machine_and_holds_each_figure_against_its_target():
    figures = [
        Figure("Rate", np.float32(59.44), "Mpoints/s", at_least=59),
        Figure("Lost", 1200, "profiles", "in 9 s", at_most=0),
        Figure("Delay", 0.012345, "s"),
    ]
    machine, outcomes = table.this_machine(), [Outcome("gige", figures)]
    lines = [" ".join(line.split()) for line in table.as_text(machine, outcomes).splitlines()]
    assert lines[0].startswith(" ".join(machine.processor.split()))
    assert lines[-3:] == [
        "Rate 59.4 Mpoints/s met >= 59",
        "Lost 1,200 profiles MISSED <= 0 in 9 s",
        "Delay 0.0123 s",
    ]
    (part,) = json.loads(table.as_json(machine, outcomes))["parts"]
    assert [figure["met"] for figure in part["figures"]] == [True, False, None]


def test_a_part_that_lacks_something_is_skipped_and_the_others_run(monkeypatch):
    monkeypatch.setattr("billetscan.heads.gige.aravis.LIBRARY", "absent.so")
    monkeypatch.setitem(sys.modules, "hmmlearn.base", None)
    monkeypatch.setitem(sys.modules, "hmmlearn.hmm", None)
    for module in ("chmm", "hmmlearn_peer"):
        monkeypatch.delitem(sys.modules, f"billetscan_tools.bench.{module}", raising=False)
    result = billetscan("bench", "chmm", "gige", "pipeline", "--billets", 1)
    assert (result.exit_code, result.stdout.count("skipped: "), "Mpoints/s" in result.stdout) == (0, 2, True)
    assert "skipped: hmmlearn" in result.stdout


def test_a_part_that_fails_costs_no_other_its_figures(monkeypatch):
    monkeypatch.setattr("billetscan_tools.bench.start._PATIENCE_S", 0)
    result = billetscan("bench", "start", "serial", "--live-billets", 0)
    assert result.exit_code == 1
    assert "FAILED: the box did not start within 0 s" in result.stdout
    assert "skipped: --live-billets is 0" in result.stdout


def test_every_part_names_a_function():
    for part in PARTS.values():
        module, function = part.source.split(":")
        assert callable(getattr(importlib.import_module(f"billetscan_tools.bench.{module}"), function))


def test_four_heads_are_timed_through_the_real_processes():
    (part,) = parts_of("alarms", "--live-billets", "1").values()
    if part["skipped"]:
        give_up(part["skipped"])
    figures = {figure["name"]: figure for figure in part["figures"]}
    assert figures["Marked to their end"]["remark"] == "of 400"
    assert "Flaw's end to alarm read, 99.9%" not in figures  # too few to say
    assert figures["Flaw's end to alarm read, longest"]["at_most"] == 108
    assert figures["Modbus read, 99%"]["value"] > 0


@pytest.mark.parametrize("name", FORMATS)
def test_each_sample_holds_the_same_steel(tmp_path, name):
    form, height_mm = FORMATS[name], draw_billet(1, length_mm=200, flaws=1).scan()
    form.save(path := tmp_path / f"a{form.suffix}", height_mm)
    (scan,) = read_scans(path, Reading(*map(float, form.options[1::2])))
    assert (scan.head.dx_mm, scan.head.dy_mm) == pytest.approx((0.1, 0.7))
    np.testing.assert_allclose(*(it - np.nanmin(it) for it in (scan.height_mm, height_mm)), atol=0.006)


def test_shared_memory_counts_once_and_own_memory_for_each():
    twins = {"one": os.getpid(), "other": os.getpid()}
    with mmap.mmap(-1, 10**8) as shared, mmap.mmap(-1, 10**8, mmap.MAP_PRIVATE) as own:
        before = held_mb(twins)
        for memory in (shared, own):
            memory[::512] = b"x" * len(memory[::512])
        grown = held_mb(twins) - before
    assert grown == pytest.approx({"one": 100, "other": 100, "mapped": 100}, abs=15)
