import csv
import io
import json
import time
from datetime import datetime

import msgspec
import pytest
from click.testing import CliRunner

from billetscan.cli import main
from billetscan.journal.reader import Search, reading
from billetscan.journal.schema import FILE_NAME
from tests.plc.bench import billet


@pytest.fixture
def command(bench, tmp_path):
    (tmp_path / "box.yaml").write_bytes(msgspec.yaml.encode(bench.config))
    return lambda name, *options: CliRunner().invoke(main, [name, str(tmp_path / "box.yaml"), *options])


@pytest.fixture
def three_billets(bench, monkeypatch):
    moments = "2027-03-01 23:59:59", "2027-03-02 00:00:00", "2027-03-03 12:00:00"
    for number, (moment, piece) in enumerate(zip(moments, ("H1_a", "H1-a", "H2%"), strict=True), start=1):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", datetime.fromisoformat(moment).timestamp)
            bench.deliver(*billet(number, flaws=number - 1, piece_id=piece))
    bench.file_evidence()


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode("utf-8-sig"))))


def test_billets_are_found_by_piece_date_and_verdict(command, three_billets):
    searches = {
        "": [1, 2, 3],
        "--piece h1_A": [1],
        "--piece H1*": [1, 2],
        "--piece %": [],
        "--piece '--": [],
        "--date 2027-03-01": [1],
        "--since 2027-03-02": [2, 3],
        "--until 2027-03-02 --verdict defective": [2],
    }
    for options, billets in searches.items():
        lines = command("export", "--json", *options.split()).stdout.splitlines()
        assert [json.loads(line)["billet"] for line in lines] == billets, options


def test_pages_run_from_the_newest(bench, three_billets):
    with reading(bench.config.state_dir) as journal:
        first = journal.latest(Search(), 2)
        assert [each.billet for each in first + journal.latest(Search(), 2, first[-1].id)] == [3, 2, 1]


def test_the_table_has_a_row_for_each_flaw_and_for_a_billet_without_any(command, three_billets):
    rows = [(row["billet"], row["verdict"], row["flaw"], row["start_mm"]) for row in table(command("export"))]
    assert rows == [
        ("1", "good", "", ""),
        ("2", "defective", "1", "10.0"),
        ("3", "defective", "1", "10.0"),
        ("3", "defective", "2", "20.0"),
    ]


def test_a_piece_id_stays_text_in_a_spreadsheet_and_unchanged_in_json(bench, command):
    guarded = ["=1+1", "+1", "-1", "@A1", "0042", "1E5", "MAR-1", "TRUE", '"=1']
    cells = {piece: f"'{piece}" for piece in guarded} | {'Süd, "7"': 'Süd, "7"', "a;=1+1": "a;'=1+1"}
    for number, piece in enumerate(cells, start=1):
        bench.deliver(*billet(number, flaws=1, piece_id=piece))
    bench.file_evidence()
    assert [row["piece_id"] for row in table(command("export"))] == list(cells.values())
    lines = command("export", "--json").stdout.splitlines()
    assert [json.loads(line)["piece_id"] for line in lines] == list(cells)


def test_a_damaged_or_missing_journal_and_impossible_dates_are_refused(bench, command, tmp_path):
    def refusal(*options):
        result = command("export", *options)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "later than" in refusal("--since", "2027-03-02", "--until", "2027-03-01")
    assert "out of range" in refusal("--date", "9999-12-31")
    bench.journal.close()
    (tmp_path / FILE_NAME).write_text("not a database" * 100)
    assert "cannot read the journal" in refusal()
    (tmp_path / FILE_NAME).unlink()
    assert "there is no journal" in refusal()


def test_status_of_a_stopped_box_still_shows_its_billets(bench, command, three_billets):
    bench.journal.close()
    result = command("status")
    assert (result.exit_code, result.stdout.startswith("State: not running")) == (1, True)
    assert "3 H2%: defective, 2 flaws" in result.stdout
