import itertools
import json
import os
import signal
import socket
import time
from pathlib import Path

from msgspec.structs import replace

from billetscan.inspection.settings import Recipe
from billetscan.plc.registers import ALL_HEADS, TO_THE_TAIL_MM
from billetscan.plc.states import Reason, State
from billetscan.results import Kind, Verdict
from billetscan_tools.faults.box import has_ended
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.flaws import TrueFlaw
from billetscan_tools.simulator.serial_head import empty_conveyor
from tests.support import PATIENCE_S, eventually

PIT = TrueFlaw("pit", "bowl", start_mm=400, end_mm=410, across_mm=25, width_mm=7, depth_mm=2.5)
INSPECTING_REASONS = Reason.NONE, Reason.PLC_NOT_ACKNOWLEDGING  # while the test acknowledges nothing


def convey_pitted_billet(head):
    head.show(empty_conveyor(PAPERS_HEAD, 600))
    head.show(draw_billet(1, length_mm=800, flaws=[PIT]).batches(8))


def convey_endless_billet(head):
    head.show(empty_conveyor(PAPERS_HEAD, 600))
    middle = list(draw_billet(2, length_mm=2000).batches(8))[10:-10]
    head.show(itertools.cycle(middle))


def verdicts(box, count):
    eventually(lambda: box.plc.cycle().alarms_waiting == 0 and len(box.plc.judgements) >= count)
    return [(each.billet, each.verdict) for each in box.plc.judgements]


def test_alarms_outlast_the_death_of_either_process(box):
    head = box.plug_in()
    box.start()
    box.shows(state=State.NORMAL)
    assert "llvmlite" not in Path(f"/proc/{box.pid('link')}/maps").read_text()
    convey_pitted_billet(head)
    box.shows(verdicts_waiting=1)
    before = box.plc.read()

    for name in ("link", "inspector"):
        os.kill(box.pid(name), signal.SIGKILL)
        eventually(lambda name=name: f"the {name} ended" in box.log)
        number = 1 if name == "link" else 0
        eventually(lambda number=number: box.shows(billet=number).reason in INSPECTING_REASONS)
    after = box.plc.read()
    assert (after.alarms, after.verdicts) == (before.alarms, before.verdicts)

    convey_pitted_billet(head)
    assert verdicts(box, 2) == [(1, Verdict.DEFECTIVE), (2, Verdict.DEFECTIVE)]
    on_the_pit = [mark for mark in box.plc.marks if 390 < mark.start_mm < mark.end_mm < 420]
    assert [mark.billet for mark in on_the_pit] == [1, 2]
    assert box.plc.read().status.lost_profiles == 0

    def exported_flaws():
        lines = box.command("export", "--json").stdout.splitlines()
        return [[flaw["kind"] for flaw in json.loads(line)["flaws"]] for line in lines]

    eventually(lambda: exported_flaws() == [["pit"], ["pit"]])
    status = box.command("status")
    assert (status.exit_code, status.stdout.splitlines()[0]) == (
        0,
        "State: normal. Every head is being inspected.",
    )
    assert "2: defective, 1 flaws" in status.stdout


def test_a_hung_inspector_shows_and_is_replaced_and_its_billet_is_not_forgotten(box):
    head = box.plug_in()
    box.start()
    box.shows(state=State.NORMAL)
    convey_endless_billet(head)
    box.shows(billet=1)

    os.kill(inspector := box.pid("inspector"), signal.SIGSTOP)
    silent = box.shows(state=State.NOT_INSPECTING, reason=Reason.INSPECTOR_SILENT)
    assert silent.heartbeat > 0
    assert verdicts(box, 1) == [(1, Verdict.UNINSPECTED)]
    assert has_ended(inspector)
    assert (1, ALL_HEADS, TO_THE_TAIL_MM) in [(mark.billet, mark.head, mark.end_mm) for mark in box.plc.marks]
    box.shows(billet=2, boot_count=2)


def test_a_head_that_is_missing_or_unplugged_is_a_failure_until_it_is_back(box):
    box.start()
    box.shows(state=State.FAILURE, reason=Reason.HEAD_FAILED)
    time.sleep(0.3)
    box.shows(heartbeat=0, verdicts_waiting=0)
    assert box.log.count(f"head top: cannot open {box.folder}/port: No such file or directory\n") == 1

    head = box.plug_in()
    box.shows(state=State.NORMAL)
    convey_endless_billet(head)
    box.shows(billet=1)
    head.close()
    box.shows(state=State.FAILURE, reason=Reason.HEAD_FAILED)
    assert box.command("status").exit_code == 1
    box.plug_in()
    eventually(lambda: box.plc.cycle().state == State.NORMAL)
    assert verdicts(box, 1)[0][1] != Verdict.GOOD
    assert any(mark.kind == Kind.UNINSPECTED for mark in box.plc.marks)


def test_one_head_goes_on_without_the_other_whose_side_is_uninspected(box):
    head = box.plug_in()
    (top,) = box.config.heads
    box.start(heads=[replace(top, name="side", port="absent"), top])
    eventually(lambda: box.shows(state=State.FAILURE).heartbeat > 0)
    convey_pitted_billet(head)
    assert verdicts(box, 1)[0][1] != Verdict.GOOD
    assert {mark.head for mark in box.plc.marks if mark.kind != Kind.UNINSPECTED} == {2}
    unseen = [mark for mark in box.plc.marks if (mark.head, mark.kind) == (1, Kind.UNINSPECTED)]
    assert sum(mark.end_mm - mark.start_mm for mark in unseen) > 750


def test_stopping_leaves_no_process_and_keeps_the_last_verdict(box):
    head = box.plug_in()
    box.start()
    box.shows(state=State.NORMAL)
    convey_endless_billet(head)
    eventually(lambda: box.shows(billet=1).position_mm > 300)
    children = box.pid("link"), box.pid("inspector")
    for pid in (*children, box.process.pid):  # all at once, as a service manager does
        os.kill(pid, signal.SIGTERM)
    assert box.process.wait(PATIENCE_S) == 0
    assert all(map(has_ended, children))

    head.close()
    box.start()
    assert verdicts(box, 1)[0][1] != Verdict.GOOD
    assert box.plc.judgements[0].length_mm > 250

    box.shows(reason=Reason.HEAD_FAILED)
    children = box.pid("link"), box.pid("inspector")
    box.process.kill()
    eventually(lambda: all(map(has_ended, children)))


def test_a_corrupt_model_is_refused_in_one_line(box):
    (box.folder / "own.json").write_text("not a model")
    box.start(recipes={"default": Recipe(model="own.json")})
    assert box.process.wait(PATIENCE_S) == 2
    (line,) = box.log.splitlines()
    assert "own.json" in line


def test_a_modbus_port_in_use_is_refused_in_one_line(box):
    port = box.config.plc.port
    with socket.create_server(("127.0.0.1", port)):
        box.start()
        assert box.process.wait(PATIENCE_S) == 2
    assert box.log == f"Error: cannot serve Modbus on 127.0.0.1:{port}: Address already in use\n"
