"""The appliance on an ordinary Debian system, in order: each check starts where the one before left it."""

import shutil
import subprocess
import zipfile

import pytest

from billetscan_tools.simulator.billet import draw_billet
from tests.images.container import Container
from tests.images.line import config_text, recording, set_password, unlocked_panel
from tests.inspection.streams import PLAIN
from tests.support import REPOSITORY

BUNDLE = "billetscan-x86-64"
# With the image's kernels the installer compiles nothing, and the service meets a CPU that is new to it.
PORTABLE = "BILLETSCAN_CACHE=/kernels NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES="
INSTALL = f"{PORTABLE} /{BUNDLE}/install.sh appliance"
CONFIG, UNIT = "/etc/billetscan/billetscan.yaml", "/etc/systemd/system/billetscan.service"
OWN = f"cd /var/lib/billetscan; md5sum {CONFIG} password.json activated.json taught/*/model.json"
KERNELS = "find /var/lib/billetscan/.cache/billetscan -type f -printf '%p %T@\\n' | sort"
JUDGED = f'billetscan export {CONFIG} --json | sed -En \'/"verdict":"(good|defective)/p\''
RELEASE = "readlink /opt/billetscan/current"


@pytest.fixture(scope="module")
def box(built, out, tmp_path_factory):
    bundle, root = built("x86-64").with_suffix(".tar"), tmp_path_factory.mktemp("install") / "root"
    box = Container(root)
    subprocess.run(["cp", "-a", out / "cache/x86-64-debian", root], check=True)
    subprocess.run(["tar", "-x", "-f", bundle, "-C", root], check=True)
    shutil.copytree(out / "cache/x86-64-kernels", root / "kernels")
    try:
        box.power_on()
        yield box
    finally:
        box.shut_down()
    shutil.rmtree(root)


def assert_inspects(box):
    box.run("systemctl is-active billetscan; [ ! -e /run/billetscan/refusal ]")
    earlier = box.run(JUDGED)
    box.patiently(lambda: box.run(JUDGED) != earlier)


def test_the_offline_bundle_needs_no_python_and_compiles_once_for_this_cpu(box):
    box.run("apt-get -qq purge --autoremove python3-minimal libaravis-0.8-0; [ ! -e /usr/bin/python3 ]")
    box.run(INSTALL)
    assert box.run("systemctl show -P NRestarts billetscan") == "0\n"
    assert (compiled := box.run(KERNELS))

    (box.root / "billet.bsrec").write_bytes(
        recording(draw_billet(2, length_mm=3000, conditions=PLAIN), speed_mm_s=1000)
    )
    (box.root / CONFIG[1:]).write_text(config_text("/billet.bsrec", "127.0.0.1"))
    box.run("systemctl restart billetscan")
    assert_inspects(box)
    assert box.run(KERNELS) == compiled


def test_the_panel_records_teaches_and_activates_under_the_hardened_unit(box):
    set_password(box)
    with unlocked_panel(box) as api:
        # Or a host with other work would never get round to the teaching.
        box.run("echo 0 >/proc/$(pgrep -f 'panel_mai[n]')/autogroup", check=False)
        api("PUT", "recording", {"billets": 1})
        (recorded,) = box.patiently(lambda: api.get("teaching")["recordings"])
        api("POST", "models", {"recordings": [recorded["name"]]})
        now = box.patiently(lambda: (now := api.get("teaching"))["job"]["state"] != "running" and now)
        assert now["job"] == {"state": "done", "text": "Finished"}
        (model,) = now["models"]
        api.unlock()("POST", f"models/{model['name']}/activate")
        box.patiently(lambda: api.get("teaching")["recipes"][0]["loaded"] == model["name"])


def test_an_upgrade_keeps_what_is_the_mills(box):
    own, first, billets = box.run(OWN), box.run(RELEASE), box.run(JUDGED)
    box.run(INSTALL)
    assert box.run(RELEASE) != first
    assert box.run(OWN) == own
    assert box.run(JUDGED).startswith(billets)
    assert_inspects(box)


def truncated_wheel(bundle):
    next(bundle.glob("wheels/billetscan-*.whl")).write_bytes(b"PK")


def dying_inspector(bundle):
    (wheel,) = bundle.glob("wheels/billetscan-*.whl")
    with zipfile.ZipFile(wheel) as file:
        members = {name: file.read(name) for name in file.namelist()}
    members["billetscan/runtime/inspector_main.py"] = b"assert __name__ != '__main__'"
    with zipfile.ZipFile(wheel, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


def broken_unit(bundle):
    unit = bundle / f"board/appliance/files{UNIT}"
    unit.write_text(unit.read_text().replace("User=billetscan", "User=absent"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(truncated_wheel, "is invalid"), (dying_inspector, "old one is back"), (broken_unit, "old one is back")],
)
def test_a_failed_upgrade_leaves_the_old_release_running(box, spoil, cause):
    state = f"{RELEASE}; ls /opt/billetscan/releases; cat {UNIT}"
    before = box.run(f"rm -rf /spoilt; cp -r /{BUNDLE} /spoilt; {state}")
    spoil(box.root / "spoilt")
    assert cause in box.run(f"! {INSTALL.replace(BUNDLE, 'spoilt')} 2>&1")
    assert box.run(state) == before
    assert_inspects(box)


def test_an_uninstall_and_an_online_install_keep_what_is_the_mills(box):
    own = box.run(OWN)
    box.run(f"{INSTALL} uninstall; ! pgrep -u billetscan")
    left = "find /etc /opt /usr/local -name initramfs-tools -prune -o -name '*billetscan*' -prune -print"
    assert box.run(left) == "/etc/billetscan\n"

    box.shut_down()
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, box.root / "checkout"], check=True)
    box.run_online(INSTALL.replace(BUNDLE, "checkout"))
    box.power_on()
    assert_inspects(box)
    assert box.run(OWN) == own
