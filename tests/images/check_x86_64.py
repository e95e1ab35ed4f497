"""One box's life, in order: each check starts from where the one before left it."""

import base64
import json
import subprocess
from http.client import HTTPConnection

import pytest

from tests.images.emulator import BOOT_PARTITION
from tests.images.line import (
    as_notepad_saves,
    assert_finds_what_this_host_finds,
    assert_paints_the_billet,
    config_text,
    set_password,
    unlocked_panel,
)
from tests.support import REPOSITORY

UPDATE = "/var/updates/update.raucb"
JOURNAL = (
    "python3 -c \"import sqlite3; journal = sqlite3.connect('/var/lib/billetscan/journal.sqlite'); "
    "print(*journal.execute('PRAGMA integrity_check').fetchone(), "
    "*journal.execute('SELECT id, started_unix_s FROM billets'), sep=chr(10))\""
)


@pytest.fixture(scope="module")
def box(flashed):
    with flashed("x86-64") as box:
        yield box


def slot(box):
    return box.run(r"grep -oP 'rauc.slot=\K.' /proc/cmdline").strip()


def signed(box, root, keys):
    update = box.folder / "update.raucb"
    subprocess.run([REPOSITORY / "board/image/update.sh", "x86-64", root, "test", keys, update], check=True)
    return update


def garbage(box):
    (box.folder / "garbage.img").write_bytes(b"\xff" * (1 << 20))
    return box.folder / "garbage.img"


def test_the_first_boot_takes_the_settings_and_paints(box):
    assert box.run("hostname; date +%Z").split() in (["line-3", "CET"], ["line-3", "CEST"])
    assert box.run("systemctl --failed --no-legend") == ""
    assert_paints_the_billet(box)
    assert_finds_what_this_host_finds(box)


def test_it_is_locked_down_grown_and_watched(box):
    assert box.run("findmnt -no FSTYPE /") == "squashfs\n"
    assert int(box.run("df --output=size -BG /var | tr -dc 0-9")) >= 3
    assert box.run("find /media/setup -perm /o=r") == ""
    assert box.run("cut -d: -f2 /etc/shadow | tr -d '*!\\n'") == ""
    assert box.run("cat /sys/class/watchdog/watchdog0/state") == "active\n"
    assert box.run("stat -c %U /proc/$(systemctl show -P MainPID billetscan)") == "billetscan\n"
    assert box.run("find /var/lib/billetscan -path '*.cache/billetscan*'") == ""  # nothing was compiled
    print(report := box.run("billetscan doctor", check=False))
    assert "were compiled already" in report
    assert "judge a known billet rightly" in report


def test_the_panel_shows_the_billets_and_takes_a_change(box):
    set_password(box)
    with unlocked_panel(box) as api:
        assert "<title>" in api.raw("GET", "/")[1]
        billet = api.get("billets?verdict=defective")[0]["id"]
        flaw = f"billets/{billet}/flaws/{api.get(f'billets/{billet}')['flaws'][0]['id']}"
        api("PUT", f"{flaw}/review", {"is_real": True, "note": "seen on the box"})
        box.patiently(lambda: "seen on the box" in str(api.get(f"billets/{billet}")))


def test_it_is_backed_up_while_it_runs(box):
    box.run("billetscan backup /etc/billetscan/billetscan.yaml /var/updates/line-3.zip")
    (box.folder / "line-3.zip").write_bytes(base64.b64decode(box.run("base64 /var/updates/line-3.zip")))


def test_a_process_that_is_killed_for_memory_does_not_stop_the_service(box):
    supervisor = box.run("systemctl show -P MainPID billetscan")
    box.run(
        "choom -n 1000 sleep 600 & echo $! >/sys/fs/cgroup/system.slice/billetscan.service/cgroup.procs; "
        "until grep -q 1000 /proc/$!/oom_score_adj; do sleep 1; done; echo f >/proc/sysrq-trigger"
    )
    box.wait_for("journalctl -u billetscan | grep -q 'OOM killer'")
    assert box.run("systemctl show -P MainPID -P SubState billetscan") == f"{supervisor}running\n"


def test_systemd_replaces_a_hung_supervisor(box):
    hung = box.run("systemctl show -P MainPID billetscan").strip()
    box.run(f"kill -STOP {hung}")
    box.wait_for(f"[ ! -d /proc/{hung} ] && systemctl -q is-active billetscan")
    assert "Watchdog timeout" in box.run("journalctl -u billetscan")


def test_unsigned_and_foreign_updates_are_refused(box):
    stranger = box.folder / "stranger"
    stranger.mkdir()
    request = "openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=other -keyout key.pem -out certificate.pem"
    subprocess.run(request.split(), cwd=stranger, check=True, capture_output=True)
    foreign = signed(box, garbage(box), stranger)
    box.send(foreign, UPDATE)
    assert "signature verification failed" in box.run(f"rauc install {UPDATE}", check=False)

    content = foreign.read_bytes()
    foreign.write_bytes(content[: -8 - int.from_bytes(content[-8:])] + bytes(8))
    box.send(foreign, UPDATE)
    assert "Signature size is 0" in box.run(f"rauc install {UPDATE}", check=False)
    assert "ORDER=A B" in box.run("grub-editenv /efi/EFI/BOOT/grubenv list")


def test_a_power_cut_in_mid_write_loses_neither_config_nor_journal(box, out):
    box.send(out / "billetscan-x86-64.raucb", UPDATE)
    box.run("sync")
    config, billets = box.run("cat /etc/billetscan/*.yaml"), box.run(JOURNAL).splitlines()
    box.run(f"systemd-run rauc install {UPDATE}")
    box.run("systemd-run sh -c 'while :; do dd if=/dev/zero of=/var/scratch bs=1M count=8 conv=fsync; done'")
    box.wait_for("head -c 4 /dev/disk/by-partlabel/billetscan-B | grep -q hsqs")
    assert "B_OK=0" in box.run("grub-editenv /efi/EFI/BOOT/grubenv list")
    box.pull_the_plug()
    box.power_on()
    assert (slot(box), box.run("cat /etc/billetscan/*.yaml")) == ("A", config)
    assert billets[0] == "ok"
    assert len(billets) > 1
    assert box.run(JOURNAL).splitlines()[: len(billets)] == billets


def test_a_signed_update_is_taken_and_confirmed(box):
    box.run(f"rauc install {UPDATE}")
    box.reboot()
    assert slot(box) == "B"
    assert "slot B passed its self-test" in box.run("cat /media/setup/STATUS.txt")


def test_an_update_that_fails_its_self_test_is_left_behind(box, out):
    """It boots, starts and answers Modbus, but its model never finds a flaw."""
    bundle, root = box.folder / "bundle", box.folder / "root"
    subprocess.run(["unsquashfs", "-q", "-n", "-d", bundle, out / "billetscan-x86-64.raucb"], check=True)
    subprocess.run(["unsquashfs", "-q", "-n", "-d", root, bundle / "root.img"], check=True)
    (model,) = root.glob("opt/billetscan/releases/*/lib/*/site-packages/billetscan/models/default.json")
    content = json.loads(model.read_text())
    content["model"]["window_threshold"] = 1e9
    model.write_text(json.dumps(content))
    squash = ["-noappend", "-comp", "gzip", "-Xcompression-level", "1", "-quiet", "-no-progress"]
    subprocess.run(["mksquashfs", root, bundle / "root.img", *squash], check=True)
    box.send(signed(box, bundle / "root.img", out / "keys"), UPDATE)
    subprocess.run(["rm", "-r", bundle, root], check=True)
    box.run(f"rauc install {UPDATE}")
    box.reboot()
    assert slot(box) == "B"
    assert "slot A failed, so slot B runs again: the known billet" in box.run("cat /media/setup/STATUS.txt")


def test_without_grubs_variables_it_returns_to_the_confirmed_slot(box):
    """GRUB then boots slot A, which holds the blind model."""
    box.pull_the_plug()
    box.put("EFI/BOOT/grubenv", bytes(1024), BOOT_PARTITION)
    box.power_on()
    assert slot(box) == "B"
    assert "The choice of slot was lost, and is B again" in box.run("cat /media/setup/STATUS.txt")


def test_after_an_unbootable_update_and_a_bad_config_it_is_reachable_and_says_why(box, out):
    box.send(signed(box, garbage(box), out / "keys"), UPDATE)
    box.run(f"rauc install {UPDATE} && sync")
    box.pull_the_plug()
    box.put("billetscan.yaml", as_notepad_saves(config_text().replace("points", "pionts")))
    box.put("box.yaml", b"network: [{port: eth0, address: 10.0.2.300/24}]")
    box.power_on()
    assert slot(box) == "B"
    with box.tunnel(80) as port:
        page = ""
        while not page:  # it is away while the service tries again
            try:
                (browser := HTTPConnection("127.0.0.1", port)).request("GET", "/")
                page = browser.getresponse().read().decode()
            except ConnectionError:
                box.wait_for("ss -ltn | grep -q ':80 '")
    box.wait_for("systemctl show -P SubState billetscan-confirm | grep -q exited")
    box.pull_the_plug()
    print(status := box.get("STATUS.txt"))
    assert "did not boot as far as its self-test" in status
    for text in page, status:
        assert "heads[0].pionts is not a known key" in text
        assert "network[0].address is '10.0.2.300/24'" in text


def test_a_spare_box_takes_its_place_from_one_file(box, built):
    box.pull_the_plug()
    box.flash(built("x86-64"))
    box.put("restore.zip", (box.folder / "line-3.zip").read_bytes())
    box.put("billet.bsrec", (box.folder / "billet.bsrec").read_bytes())  # stands for the heads
    box.power_on()
    assert (
        box.run("hostname; stat -c '%U %a' /var/lib/billetscan/password.json") == "line-3\nbilletscan 600\n"
    )
    assert_paints_the_billet(box)
    with unlocked_panel(box) as api:
        assert any("seen on the box" in str(api.get(f"billets/{each['id']}")) for each in api.get("billets"))
