"""`billetscan faults` on the line, and the audit that it relies on."""

import subprocess

import pytest
from msgspec.structs import replace

from billetscan.config.schema import Config
from billetscan.plc.registers import VERDICT_CODES
from billetscan.results import Verdict
from billetscan_tools.faults.line_audit import audit_outcome
from billetscan_tools.faults.line_trials import FAULTS
from billetscan_tools.faults.virtual_box import run_timeline
from tests.line.scenarios import START_MM, TIMING, create_billet, create_timeline
from tests.support import BILLETSCAN


def test_one_random_trial_of_each_fault_gives_no_breach():
    options = ["--rounds=0", f"--line-faults={len(FAULTS)}", "--sound-trials=1"]
    output = subprocess.run(
        [BILLETSCAN, "faults", *options], capture_output=True, text=True, check=True
    ).stdout
    assert all(name in output for name in FAULTS)
    assert "12 of 12" in output.partition("\nnone")[2]
    assert output.endswith("Breaches: 0.\n")


@pytest.mark.parametrize(
    ("cracks_mm", "is_dark", "length_mm", "message"),
    [([500], False, 2500, "has a flaw"), ([], True, 2500, "were not seen"), ([], False, 2000, "matches no")],
)
def test_the_audit_finds_a_wrong_good(cracks_mm, is_dark, length_mm, message):
    timeline = create_timeline(create_billet(cracks_mm=cracks_mm))
    timeline.signals[0].is_dark[timeline.find_rows(START_MM + 900, START_MM + 910)] = is_dark
    outcome = run_timeline(timeline, Config(timeline.heads), TIMING)
    outcome.verdicts[1] = replace(
        outcome.verdicts[1], verdict=VERDICT_CODES[Verdict.GOOD], length_mm=length_mm
    )
    (breach,) = audit_outcome(timeline, outcome).breaches
    assert message in breach


def test_the_audit_finds_a_misplaced_mark():
    timeline = create_timeline(create_billet(cracks_mm=[500]))
    outcome = run_timeline(timeline, Config(timeline.heads), TIMING)
    timeline.travel_mm -= 30  # the encoder has counted 30 mm too much since the PLC anchored the billet
    outcome.alarms = {1: replace(outcome.alarms[1], start_mm=530, end_mm=536)}
    (breach,) = audit_outcome(timeline, outcome).breaches
    assert "mm off" in breach
