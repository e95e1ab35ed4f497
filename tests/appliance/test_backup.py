import os
import shutil
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from billetscan.config.loading import load_config
from billetscan.inspection.shipped_models import SHIPPED
from billetscan.journal import schema
from billetscan.panel.library import Library
from billetscan.panel.password import set_password, stored_password
from billetscan.plc.activations import Activations
from billetscan.plc.queue_file import QueueFile
from tests.commands import billetscan
from tests.support import eventually


def open_journal(config, text):
    """Its last event is only in the write-ahead log, as in a running box."""
    (config.parent / "state").mkdir(exist_ok=True)
    journal = schema.connect(config.parent / "state" / schema.FILE_NAME, writing=True)
    with journal:
        journal.execute("INSERT INTO events (unix_s, kind, text) VALUES (0, 'test', ?)", (text,))
    return closing(journal)


def events(folder):
    with closing(schema.connect(folder / schema.FILE_NAME, writing=False)) as journal:
        return [text for (text,) in journal.execute("SELECT text FROM events")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def backup(config, tmp_path):
    config.write_text(config.read_text() + "recipes: {default: {model: ours.json}}\n")
    config.write_text(config.read_text().replace("panel: {", "panel: {certificate: panel.pem, "))
    config.with_name("panel.pem").touch()
    shutil.copy(SHIPPED / "papers.json", config.with_name("ours.json"))
    with open_journal(config, "first"), closing(QueueFile(config.parent / "state/queue")):
        (config.parent / "state/taught").mkdir()
        (config.parent / "state/taught/a.json").write_text("taught")
        assert billetscan("backup", config, tmp_path / "backup.zip").exit_code == 0
    return tmp_path / "backup.zip"


def test_a_spare_box_gets_all_but_the_waiting_alarms(config, backup, tmp_path):
    spare = tmp_path / "spare" / "line.yaml"
    assert billetscan("restore", backup, spare).exit_code == 0
    names = {str(path.relative_to(spare.parent)) for path in contents(spare.parent)}
    assert names == {"line.yaml", "ours.json", "panel.pem", "state/journal.sqlite", "state/taught/a.json"}
    assert spare.read_bytes() == config.read_bytes()
    assert events(spare.parent / "state") == ["first"]
    assert billetscan("check", spare).exit_code == 0
    assert backup.stat().st_mode & 0o077 == 0


def test_the_password_comes_along_and_stays_private(config, tmp_path):
    set_password(str(config.parent / "state"), "a long password")
    billetscan("backup", config, tmp_path / "b.zip")
    billetscan("restore", tmp_path / "b.zip", tmp_path / "spare/line.yaml")
    assert stored_password(str(tmp_path / "spare/state")).matches("a long password")
    assert [path.stat().st_mode & 0o077 for path in (tmp_path / "spare/state").iterdir()] == [0]


@pytest.mark.parametrize(("options", "restored"), [((), []), (("--recordings",), [b"profiles"])])
def test_recordings_come_along_on_request_and_a_damaged_journal_never(config, tmp_path, options, restored):
    (scan := Library(load_config(config)).scan_path("1-1", 0)).parent.mkdir(parents=True)
    scan.write_bytes(b"profiles")
    (config.parent / "state/damaged-1").write_bytes(b"damaged")
    billetscan("backup", config, tmp_path / "b.zip", *options)
    assert billetscan("restore", tmp_path / "b.zip", tmp_path / "spare/line.yaml").exit_code == 0
    assert list(contents(tmp_path / "spare/state").values()) == restored


def test_a_restore_withdraws_a_model_that_was_activated_since(config, backup):
    (activations := Activations(load_config(config))).activate("default", "later")
    eventually(lambda: not activations.is_saving)
    assert Activations(load_config(config)).models
    assert billetscan("restore", backup, config).exit_code == 0
    assert not Activations(load_config(config)).models


def test_a_restore_keeps_what_it_replaces(config, backup, tmp_path):
    crashed = tmp_path / "crashed" / config.name
    with open_journal(config, "second"):
        shutil.copytree(config.parent, crashed.parent)
    crashed.write_text("newer")
    assert billetscan("restore", backup, crashed).exit_code == 0
    assert events(crashed.parent / "state") == ["first"]
    (kept_state,), (kept,) = crashed.parent.glob("state/replaced-*"), crashed.parent.glob("replaced-*")
    assert events(kept_state) == ["first", "second"]
    assert (kept / config.name).read_text() == "newer"


def rewritten(backup, changes):
    with zipfile.ZipFile(backup) as file:
        members = {name: file.read(name) for name in file.namelist()} | changes
    with zipfile.ZipFile(backup, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


def flipped(backup):
    rewritten(backup, {})
    backup.write_bytes(backup.read_bytes().replace(b"SQLite format", b"SQLite formaT"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda backup: backup.write_bytes(backup.read_bytes()[:-100]), "not a backup, or a damaged one"),
        (flipped, "Bad CRC-32"),
        (lambda backup: backup.unlink(), "No such file"),
        (
            lambda it: rewritten(it, {"manifest.json": '{"format":"billetscan backup","version":2}'}),
            "version 2",
        ),
        (lambda backup: rewritten(backup, {"state/../../out": ""}), "points out of its folder"),
        (
            lambda backup: rewritten(backup, {"settings/billetscan.yaml": "haeds: 1"}),
            "haeds is not a known key",
        ),
    ],
)
def test_a_bad_backup_changes_nothing(config, backup, spoil, cause):
    spoil(backup)
    before, result = contents(config.parent), billetscan("restore", backup, config)
    assert (result.exit_code, cause in result.stderr, contents(config.parent)) == (2, True, before)


def test_a_running_box_is_not_restored_over_and_no_file_is_overwritten(config, backup):
    with closing(QueueFile(config.parent / "state/queue")):
        assert "the box is running" in billetscan("restore", backup, config).stderr
    assert "exists already" in billetscan("backup", config, backup).stderr


def test_a_configuration_may_be_named_by_way_of_a_parent_folder(config, backup, tmp_path):
    result = billetscan("backup", config.parent / "state/.." / config.name, tmp_path / "b.zip")
    assert "  settings/ours.json" in result.stdout.splitlines()


def test_a_backup_is_not_restored_over_itself(backup):
    before = backup.read_bytes()
    assert "ending in .yaml" in billetscan("restore", backup, backup).stderr
    assert backup.read_bytes() == before


def test_a_model_that_a_spare_would_lack_is_refused(config, tmp_path):
    config.write_text(config.read_text() + "recipes: {default: {model: ../far.json}}\n")
    assert "which a spare box would lack" in billetscan("backup", config, tmp_path / "b.zip").stderr


@pytest.mark.parametrize("place", ["state/monday.zip", "state/taught/monday", "models/Monday.ZIP"])
def test_an_earlier_backup_is_not_taken_into_a_later_one(config, backup, tmp_path, place):
    (config.parent / place).parent.mkdir(exist_ok=True)
    shutil.copy(backup, config.parent / place)
    zipfile.ZipFile(config.parent / "state/manuals.zip", "w").close()
    names = billetscan("backup", config, tmp_path / "b.zip").stdout.lower()
    assert ("monday" in names, "state/manuals.zip" in names) == (False, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give state_dir to another user")
def test_root_restores_state_with_no_more_rights_than_its_owner(backup):
    with tempfile.TemporaryDirectory() as name:  # no other user can enter tmp_path
        (folder := Path(name)).chmod(0o755)
        (state := folder / "state").mkdir()
        os.chown(state, 4321, 4321)
        (roots := folder / "roots").mkdir()
        roots.chmod(0o775)
        (state / "taught").symlink_to(roots)
        assert "Permission denied" in billetscan("restore", backup, folder / "line.yaml").stderr
        assert list(roots.iterdir()) == []

        (state / "taught").unlink()
        assert billetscan("restore", backup, folder / "line.yaml").exit_code == 0
        assert {(path.stat().st_uid, path.stat().st_gid) for path in state.rglob("*")} == {(4321, 4321)}
        assert (folder / "line.yaml").stat().st_uid == 0
