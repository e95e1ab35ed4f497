"""`check` and `doctor` say what confirms a billet's ends."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from billetscan.cli import main
from billetscan.config.schema import Config
from billetscan.doctor.cross_checks import list_cross_checks
from billetscan.doctor.findings import Grade
from billetscan.inspection.settings import BilletLength, Recipe
from billetscan.plc.registers import WriteBlock
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.serial_head import serial_config
from tests.support import sample_config_in

HEAD = serial_config(PAPERS_HEAD, Path("port"))
RANGED = Recipe(billet_length=BilletLength(9950, 10_050))


@pytest.mark.parametrize(
    ("config", "written", "grade", "text"),
    [
        (Config([HEAD]), None, Grade.WARNING, "rely on billet present"),
        (Config([HEAD]), WriteBlock(), Grade.FAULT, "no billet is good"),
        (Config([HEAD]), WriteBlock(billet_present=1), Grade.OK, "billet present"),
        (Config([HEAD, replace(HEAD, offset_mm=200)]), None, Grade.OK, "a second head"),
        (Config([HEAD, HEAD]), None, Grade.WARNING, "same offset_mm"),
        (Config([replace(HEAD, min_height_mm=5)]), None, Grade.OK, "background"),
        (Config([HEAD], recipes={"default": RANGED}), None, Grade.OK, "billet_length"),
        (Config([HEAD], recipes={"default": RANGED, "bar": Recipe()}), None, Grade.WARNING, "of recipe bar"),
    ],
)
def test_the_source_of_confirmation_is_named(config, written, grade, text):
    finding = next(list_cross_checks(config, written))
    assert (finding.grade, text in finding.text) == (grade, True)


def test_check_prints_it_and_refuses_an_empty_length_range(tmp_path):
    path = sample_config_in(tmp_path)
    assert "ends: rely on billet present" in CliRunner().invoke(main, ["check", str(path)]).output
    path.write_text(
        path.read_text().replace("  rebar:\n", "  rebar:\n    billet_length: {min_mm: 900, max_mm: 800}\n")
    )
    result = CliRunner().invoke(main, ["check", str(path)])
    assert (result.exit_code, "recipes.rebar.billet_length.min_mm is 900" in result.output) == (2, True)
