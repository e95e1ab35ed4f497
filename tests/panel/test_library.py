"""The panel deletes only the files that it created."""

import shutil

import pytest

from billetscan.config.loading import load_config
from billetscan.journal.entries import BilletRecord
from billetscan.panel.comparison import Evidence
from billetscan.panel.library import Library, RecordedBillet
from billetscan.panel.teaching import _write_labels
from billetscan.results import Flaw, Kind
from tests.support import sample_config_in

NAME = "20270301-120000-7"
BILLET = RecordedBillet(BilletRecord(1, 7, 0.0, "", "standard", "", ""), ["top"], 1.0, name=NAME)


@pytest.fixture
def config(tmp_path):
    return load_config(sample_config_in(tmp_path))


def start_recording(config):
    library = Library(config)
    directory = library.billets.create_directory(NAME)
    library.scan_path(NAME, 0).write_text("profiles")
    return library, directory


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.mark.parametrize("name", ["2027-03-01", "20270301-120000", NAME])
@pytest.mark.parametrize("file", ["recordings/{}/head1.bsrec", "taught/{}/model.json"])
def test_startup_keeps_a_directory_that_the_panel_did_not_create(config, tmp_path, name, file):
    (path := tmp_path / file.format(name)).parent.mkdir(parents=True)
    path.write_text("the user's")
    Library(config)
    assert path.read_text() == "the user's"


def test_startup_deletes_an_unfinished_recording_but_not_a_copy_of_it(config):
    _, directory = start_recording(config)
    copy = shutil.copytree(directory, directory.with_name("2027-03-01"))
    Library(config)
    assert (directory.exists(), (copy / "head1.bsrec").exists()) == (False, True)


def test_startup_keeps_a_finished_recording_even_without_its_card(config):
    library, directory = start_recording(config)
    library.billets.put(BILLET)
    assert Library(config).billets == [BILLET]
    (directory / "card.json").unlink()
    Library(config)
    assert list_names(directory) == ["head1.bsrec"]


def test_deleting_a_recording_keeps_the_users_files_in_its_directory(config):
    library, directory = start_recording(config)
    library.billets.put(BILLET)
    (directory / "head1-copy.bsrec").write_text("the user's")
    library.billets.discard(NAME)
    assert (list_names(directory), Library(config).billets) == (["head1-copy.bsrec"], [])


def test_deleting_a_linked_recording_keeps_the_target(config, tmp_path):
    library, directory = start_recording(config)
    library.billets.put(BILLET)
    directory.symlink_to(archive := directory.rename(tmp_path / "archive"))
    library.billets.discard(NAME)
    assert (list_names(archive), Library(config).billets) == (["card.json", "head1.bsrec"], [])


def write_labels(library, flaw_count):
    flaws = [Flaw(index, "top", Kind.PIT, 10, 20, 5, 2, 1.5, True) for index in range(flaw_count)]
    _write_labels(Evidence(BILLET, {"top": library.scan_path(NAME, 0)}, flaws, [], []))


@pytest.mark.parametrize("flaw_count", [0, 1])
def test_teaching_replaces_its_own_labels_and_renames_edited_ones(config, flaw_count):
    library, directory = start_recording(config)
    write_labels(library, 2)
    write_labels(library, 3)
    (directory / "head1.flaws.csv").write_text("the user's")
    write_labels(library, flaw_count)
    assert [path.read_text() for path in directory.glob("*.edited-*")] == ["the user's"]
    assert (directory / "head1.flaws.csv").exists() == bool(flaw_count)


def test_deleting_a_recording_removes_all_that_the_panel_wrote(config):
    library, directory = start_recording(config)
    library.billets.put(BILLET)
    write_labels(library, 1)
    library.billets.discard(NAME)
    assert not directory.exists()
