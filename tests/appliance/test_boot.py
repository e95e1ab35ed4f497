"""The image's first step, up to where it would change this machine."""

import os
import zipfile

import pytest

from billetscan.appliance import boot, places


@pytest.fixture
def booted(config, tmp_path, monkeypatch):
    def booted():
        boot.main("any")
        return applied.pop().hostname, places.text_of(places.SETUP_NOTES)

    applied = []
    (tmp_path / "fat").mkdir()
    monkeypatch.setattr(places, "CONFIG", config)
    monkeypatch.setattr(places, "SETUP_PARTITION", tmp_path / "fat")
    monkeypatch.setattr(places, "SETUP_NOTES", tmp_path / "notes")
    monkeypatch.setattr(type(tmp_path), "is_mount", lambda _: True)
    monkeypatch.setattr(os, "umask", lambda _: None)
    monkeypatch.setattr(boot, "_apply", lambda box, _: applied.append(box) or ())
    monkeypatch.setattr(boot, "publish", lambda _: None)
    return booted


def test_a_mistake_made_over_ssh_leaves_the_box_at_its_addresses(booted, config):
    config.with_name("box.yaml").write_text("hostname: one")
    assert booted() == ("one", "")
    config.with_name("box.yaml").write_text("hostnmae: two")
    for _ in range(2):
        hostname, notes = booted()
        assert (hostname, "hostnmae is not a known key" in notes) == ("one", True)
    (places.SETUP_PARTITION / "box.yaml").write_text("hostname: two")
    assert booted() == ("two", "")


def test_a_box_that_never_had_a_good_file_asks_by_dhcp(booted):
    (places.SETUP_PARTITION / "box.yaml").write_text("hostnmae: one")
    hostname, notes = booted()
    assert (hostname, notes.endswith("by DHCP.")) == ("billetscan", True)


def test_a_mangled_backup_leaves_the_box_at_its_addresses(booted):
    (places.SETUP_PARTITION / "box.yaml").write_text("hostname: one")
    with zipfile.ZipFile(backup := places.SETUP_PARTITION / "restore.zip", "w") as file:
        file.writestr("ö", "")
    backup.write_bytes(backup.read_bytes().replace("ö".encode(), b"\xff\xff"))
    hostname, notes = booted()
    assert (hostname, "not a backup, or a damaged one" in notes) == ("one", True)
