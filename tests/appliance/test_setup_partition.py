import subprocess
import sys
from pathlib import Path

import pytest

from billetscan.appliance.backups import write_backup
from billetscan.appliance.box import load_box
from billetscan.appliance.setup_partition import synchronise
from billetscan.errors import InputError
from tests.support import REPOSITORY, after_mounting

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBERERERERERERERERERERERERERERERERERERERERER me@laptop\r\n"


@pytest.fixture
def fat(tmp_path):
    (tmp_path / "fat").mkdir()
    return tmp_path / "fat"


def test_the_side_that_was_edited_wins_and_the_loser_is_kept(fat, config):
    def boot(*notes):
        assert tuple(synchronise(fat, config)) == notes
        return (fat / config.name).read_text(), config.read_text()

    config.unlink()
    (fat / config.name).write_text("laptop")
    assert boot() == ("laptop", "laptop")
    config.write_text("ssh")
    assert boot() == ("ssh", "ssh")
    config.write_text("ssh again")
    (fat / config.name).write_text("laptop again")
    loser = config.parent / "previous" / config.name
    note = f"billetscan.yaml was changed on the box too. Those changes are undone, and kept in {loser}."
    assert boot(note) == ("laptop again", "laptop again")
    assert loser.read_text() == "ssh again"
    (fat / config.name).write_text("laptop alone")
    assert boot() == ("laptop alone", "laptop alone")


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("")])
@pytest.mark.parametrize("side", ["fat", "box"])
def test_a_file_that_one_side_has_lost_comes_back(fat, config, config_text, tmp_path, side, lose):
    list(synchronise(fat, config))
    lose(tmp_path / side / config.name)
    assert list(synchronise(fat, config)) == []
    assert (fat / config.name).read_text() == config.read_text() == config_text


def test_a_bad_box_file_leaves_the_network_as_it_was(fat, config):
    (fat / "box.yaml").write_text("hostname: one")
    list(synchronise(fat, config))
    (fat / "box.yaml").write_text("hostnmae: two")
    (fat / "box.yaml.txt").touch()
    for _ in range(2):
        stray, refusal = synchronise(fat, config)
        assert "box.yaml.txt is ignored" in stray
        assert "hostnmae is not a known key" in refusal
    assert load_box(config.with_name("box.yaml")).hostname == "one"
    assert (fat / "box.yaml").read_text() == "hostnmae: two"


@pytest.mark.parametrize(
    "saved",
    [KEY.encode("utf-8-sig"), KEY.encode("utf-16"), b"# Keys\n" + KEY.encode("utf-16")],
    ids=["Notepad", "PowerShell's >", "PowerShell's >>"],
)
def test_keys_are_taken_as_windows_saves_them(fat, config, saved):
    (fat / "authorized_keys.txt").write_bytes(saved)
    for _ in range(2):
        assert list(synchronise(fat, config)) == []
        assert config.with_name("authorized_keys.txt").read_bytes().removeprefix(b"# Keys\n") == KEY.encode()


def test_a_key_in_puttys_own_format_is_reported(fat, config):
    (fat / "authorized_keys.txt").write_text(f"# Keys\n\n{KEY}---- BEGIN SSH2 PUBLIC KEY ----\nAAAAC3Nza\n")
    (note,) = synchronise(fat, config)
    assert note.startswith("authorized_keys.txt:4: not a public key")


@pytest.mark.parametrize(
    "name", ["Box.YAML.TXT", "box.yml", "billetscan.txt", "authorized_keys", "Restore.zip.zip"]
)
def test_a_file_of_nearly_the_right_name_is_reported(fat, config, name):
    for each in name, "billetscan.pem", "STATUS.txt":
        (fat / each).touch()
    (note,) = synchronise(fat, config)
    assert note.startswith(f"{name} is ignored")


def test_a_backup_on_a_new_partition_makes_a_spare_once(fat, config, config_text, tmp_path):
    config.with_name("box.yaml").write_text("hostname: line-3")
    write_backup(config, fat / "restore.zip")
    (fat / config.name).write_text("the sample")
    (fat / "box.yaml").write_text("hostname: billetscan")
    spare = tmp_path / "spare" / config.name
    assert [len(list(synchronise(fat, spare))) for _ in range(2)] == [1, 0]
    assert spare.read_text() == (fat / config.name).read_text() == config_text
    assert load_box(fat / "box.yaml").hostname == "line-3"


def test_a_second_restore_keeps_the_first_backup(fat, config):
    (fat / "restored.zip").write_text("the first backup")
    write_backup(config, fat / "restore.zip")
    assert "restore.zip was restored, and is now named restored-2.zip." in list(synchronise(fat, config))
    assert (fat / "restored.zip").read_text() == "the first backup"


def test_a_backup_that_could_not_be_renamed_is_not_restored_at_every_boot(fat, config):
    read_only = after_mounting('mount --bind -o ro "$0" "$0"', fat)
    list(synchronise(fat, config))
    write_backup(config, fat / "restore.zip")
    program = f"import pathlib, sys, {synchronise.__module__} as setup\n"
    program += "print(*setup.synchronise(*map(pathlib.Path, sys.argv[1:])))"
    notes = subprocess.check_output([*read_only, sys.executable, "-c", program, fat, config], text=True)
    assert "Nothing was restored: the setup partition is read-only" in notes
    assert not list(config.parent.rglob("replaced-*"))


def test_the_sample_box_file_works_with_its_comments_taken_away(tmp_path):
    sample = REPOSITORY / "board/image/setup/box.yaml"
    assert load_box(sample).network == []
    (tmp_path / "box.yaml").write_text(
        sample.read_text().replace("# network", "network").replace("#   ", "  ")
    )
    towards_plc, towards_heads = (port.networkd_file() for port in load_box(tmp_path / "box.yaml").network)
    assert {"Name=enp1s0", "Address=192.168.0.20/24", "Gateway=192.168.0.1"} < set(towards_plc.split())
    assert "MTUBytes=9000" in towards_heads
    assert "Gateway" not in towards_heads


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("timezone: Vienna", "expected one such as Europe/Vienna"),
        ("network: [{port: eth0, address: 10.0.0.2}]", "as in 10.0.0.2/24"),
        ("network: [{port: eth0, address: 10.0.0.0/24}]", "the whole subnet"),
        ("network: [{port: eth0, address: 10.0.0.2/32}]", "as in 10.0.0.2/24"),
        ("network: [{port: eth0, address: 127.0.0.1/24}]", "no other device can reach"),
        ("network: [{port: eth0, address: 255.255.255.0/16}]", "no other device can reach"),
        ("network: [{port: eth0, address: 10.0.0.2/24, gateway: 10.0.1.1}]", "an address in 10.0.0.0/24"),
        (
            "network: [{port: eth0, address: 10.0.0.2/24}, {port: eth1, address: 10.0.0.3/8}]",
            "subnet of eth0",
        ),
        (
            "network: [{port: eth0, address: 10.0.0.2/24}, {port: eth0, address: 10.0.1.3/24}]",
            "already listed",
        ),
    ],
)
def test_a_network_that_cannot_work_is_refused(tmp_path, text, cause):
    (tmp_path / "box.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_box(tmp_path / "box.yaml")


@pytest.mark.parametrize(
    ("port", "match"),
    [("enP4p65s0", "Name=enP4p65s0"), ("52-54-00-AB-CD-EF", "MACAddress=52:54:00:ab:cd:ef")],
)
def test_a_port_is_matched_as_linux_writes_it(tmp_path, port, match):
    (tmp_path / "box.yaml").write_text(f"network: [{{port: {port}, address: 10.0.0.2/24}}]")
    assert match in load_box(tmp_path / "box.yaml").network[0].networkd_file().split()
