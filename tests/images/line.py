"""A simulated billet for an emulated box, and the flaws that the box should find on it."""

import json
import time
from contextlib import closing, contextmanager

import pytest

from billetscan.config.plc import PlcConfig
from billetscan.config.schema import PanelConfig
from billetscan.heads import recording_format
from billetscan.profiles import ProfileBatch
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.plc import SimulatedPlc
from billetscan_tools.simulator.serial_head import empty_conveyor
from tests.commands import billetscan
from tests.images.emulator import ADDRESS, HOST_ADDRESS, MAC
from tests.panel.plant import PASSWORD, Api

BOX = f"""
hostname: line-3
timezone: Europe/Vienna
kernels: portable
network:
  - port: {MAC}
    address: {ADDRESS}/24
"""
SCAN = "/media/setup/billet.bsrec"

_SPEED_MM_S = 150  # an emulated CPU is slow


def config_text(scan=SCAN, address=ADDRESS):
    return f"""
heads:
  - {{name: {PAPERS_HEAD.name}, type: replay, file: {scan}, loop: true,
     points: 512, dx_mm: 0.1, dy_mm: 0.7, rate_hz: 2600}}
plc: {{address: {address}, port: 502, clients: [{HOST_ADDRESS}]}}
panel: {{address: {address}}}
"""


def as_notepad_saves(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def recording(billet, speed_mm_s):
    content, rows = [recording_format.start_bytes([PAPERS_HEAD])], 0
    for batch in (*empty_conveyor(PAPERS_HEAD, 600), *billet.batches(32), *empty_conveyor(PAPERS_HEAD, 600)):
        position_mm = batch.position_mm - batch.position_mm[0] + rows * PAPERS_HEAD.dy_mm
        placed = ProfileBatch(batch.head, position_mm, batch.height_mm)
        content.append(recording_format.entry_bytes(float(position_mm[-1]) / speed_mm_s, placed))
        rows += len(position_mm)
    return b"".join(content) + recording_format.END


def commission(box):
    (box.folder / "billet.bsrec").write_bytes(recording(draw_billet(1, length_mm=2000, flaws=8), _SPEED_MM_S))
    box.put("billet.bsrec", (box.folder / "billet.bsrec").read_bytes())
    box.put("billetscan.yaml", as_notepad_saves(config_text()))
    box.put("box.yaml", as_notepad_saves(BOX))


def flaws_on_this_host(box):
    flaws = json.loads(billetscan("inspect", "--json", box.folder / "billet.bsrec").stdout)["flaws"]
    assert flaws
    return flaws


def assert_paints_the_billet(box):
    flaws = flaws_on_this_host(box)
    with box.tunnel(502) as port, closing(SimulatedPlc(PlcConfig(port=port), timeout_s=30)) as plc:
        deadline_s = time.monotonic() + 300
        while not (judged := [each for each in plc.judgements if each.verdict == "defective"]):
            assert time.monotonic() < deadline_s, plc.judgements
            plc.cycle()
            time.sleep(0.5)
    marks = [mark for mark in plc.marks if mark.billet == judged[0].billet]
    print(judged[0], [(mark.start_mm, mark.end_mm) for mark in marks])
    for flaw in flaws:
        assert any(mark.start_mm < flaw["end_mm"] and flaw["start_mm"] < mark.end_mm for mark in marks)
    assert "uninspected" not in {mark.kind for mark in marks}


def assert_finds_what_this_host_finds(box):
    there, here = json.loads(box.run(f"billetscan inspect --json {SCAN}"))["flaws"], flaws_on_this_host(box)
    print(json.dumps(there), "identical" if there == here else f"close to {json.dumps(here)}")
    assert there == [pytest.approx(flaw, abs=0.011) for flaw in here]


def set_password(box):
    box.run(f"yes '{PASSWORD}' | billetscan password /etc/billetscan/billetscan.yaml")


@contextmanager
def unlocked_panel(box):
    box.wait_for("ss -ltn | grep -q ':8080 '")
    with box.tunnel(8080) as port:
        yield box.patiently(Api(PanelConfig(port=port)).unlock)
