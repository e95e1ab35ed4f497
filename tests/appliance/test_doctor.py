import os
import socket
import time
from contextlib import closing

import pytest
from msgspec.structs import replace

from billetscan.appliance import places
from billetscan.config.loading import load_config
from billetscan.config.schema import Config
from billetscan.doctor import computing, known_billet, wiring
from billetscan.doctor.computing import judged_load
from billetscan.doctor.findings import Grade
from billetscan.inspection.shipped_models import SHIPPED
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.gige.head import SimulatedGigeHead, gige_config
from billetscan_tools.simulator.serial_head import Pty
from tests.commands import billetscan
from tests.heads.namespace import set_loopback_mtu
from tests.support import eventually


def faults(config):
    result = billetscan("doctor", config)
    lines = result.stdout.splitlines()
    found = {line: lines[at + 1] for at, line in enumerate(lines) if line.startswith("FAULT")}
    assert all("Remedy: " in remedy for remedy in found.values())
    assert result.exit_code == bool(found)
    return [line for line in found if "CPU" not in line]  # which depends on the machine


def test_a_sound_box_has_no_fault(config):
    with closing(Pty(config.with_name("port"))):
        assert faults(config) == []


def test_every_fault_is_named_in_one_run(config):
    config.write_text(config.read_text() + "recipes: {default: {}, other: {model: gone.json}}\n")
    (journal := config.parent / "state/journal.sqlite").parent.mkdir()
    journal.touch()
    os.utime(journal, (0, time.time() + 86_400))
    with socket.create_server(("127.0.0.1", load_config(config).plc.port)):
        model, head, port, clock = faults(config)
    assert "gone.json" in model
    assert "is no serial port" in head
    assert "Address already in use" in port
    assert "earlier than the box's own files" in clock


def test_a_bad_config_and_an_unusable_disk_are_faults(config):
    config.with_name("state").touch()
    assert "cannot write to" in faults(config)[-1]
    config.write_text("haeds: 1")
    assert "haeds is not a known key" in faults(config)[0]


def test_a_service_that_refuses_to_start_is_a_fault_of_its_own_configuration(config, monkeypatch):
    monkeypatch.setattr(places, "REFUSAL", config.with_name("refusal"))
    places.REFUSAL.write_text("the alarm queue is damaged")
    with closing(Pty(config.with_name("port"))):
        assert faults(config) == []
        monkeypatch.setattr(places, "CONFIG", config)
        (fault,) = faults(config)
    assert "the alarm queue is damaged" in fault


def test_a_certificate_that_the_panel_cannot_read_is_named(config):
    config.write_text(config.read_text().replace("panel: {", "panel: {certificate: panel.pem, "))
    found = wiring.plc(load_config(config), None, refusal="")
    assert [each.grade for each in found if "panel.pem" in each.text] == [Grade.WARNING]


def test_a_model_that_finds_nothing_misjudges_the_known_billet(tmp_path, monkeypatch):
    text = (SHIPPED / "default.json").read_text()
    before, _, after = text.partition('"window_threshold":')
    (tmp_path / "default.json").write_text(f'{before}"window_threshold":1e9,{after.partition(",")[2]}')
    monkeypatch.setattr("billetscan.inspection.shipped_models.SHIPPED", tmp_path)
    assert "but [] were found" in known_billet.misjudgement()


@pytest.mark.parametrize(
    ("loads", "cores", "grade"),
    [([0.3] * 4, 4, Grade.OK), ([0.3] * 4, 2, Grade.WARNING), ([0.9], 8, Grade.FAULT)],
)
def test_heads_share_the_cores_but_none_can_use_two(loads, cores, grade):
    assert judged_load(loads, cores).grade == grade


def test_the_cpu_must_keep_up_with_any_recipe_that_the_plc_may_choose(config, monkeypatch):
    config.write_text(config.read_text() + "recipes: {default: {}, slow: {model: papers}}\n")
    loads = iter([0.1, 0.9])
    monkeypatch.setattr(computing, "_cores_needed", lambda *_: next(loads))
    assert [each.grade for each in computing.headroom(load_config(config))] == [Grade.FAULT]


@pytest.mark.gige
def test_gige_heads_are_asked_and_their_packets_measured():
    def troubles(head):
        found = wiring.heads(Config(heads=[head]), is_running=False)
        return [each.text for each in found if each.grade != Grade.OK and each.subject != "network"]

    head = gige_config(PAPERS_HEAD, "127.0.0.2")
    set_loopback_mtu(1500)
    assert troubles(head) == ["127.0.0.2 does not answer"]
    with closing(SimulatedGigeHead(head, Belt(1820))):
        eventually(lambda: troubles(head) == [])
        assert troubles(replace(head, packet_bytes=8000))[-1].endswith("on a link whose MTU is 1500")
