"""The PLC's commands, overload and a flood of flaws, on the real processes."""

import os
import signal
import sqlite3
import threading
import time
from contextlib import closing

import numpy as np
from msgspec.structs import replace

from billetscan.config.schema import Config
from billetscan.inspection.model import load_model
from billetscan.inspection.orders import fingerprint
from billetscan.inspection.scans import scan_batches
from billetscan.inspection.settings import BilletLength, Recipe
from billetscan.plc.registers import WriteBlock
from billetscan.plc.states import Reason, State
from billetscan.profiles import ProfileBatch
from billetscan.results import Kind, Verdict
from billetscan.runtime.backlog import Backlog
from billetscan.runtime.intake import Intake
from billetscan.runtime.tap import open_taps
from billetscan.runtime.watch import Watch
from billetscan_tools.faults.soak import record
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.serial_head import empty_conveyor, serial_config
from tests.inspection.streams import HEAD, batches, new_line, on_conveyor, results, steel
from tests.panel.plant import Api
from tests.runtime.test_run import convey_pitted_billet, verdicts
from tests.support import PATIENCE_S, eventually


def journal(box, query):
    with closing(sqlite3.connect(box.folder / "journal.sqlite")) as connection:
        return connection.execute(query).fetchall()


def written(api):
    return {each["name"]: each["value"] for each in api.get("registers")["written"]}


def cycled_until(box, holds):
    return eventually(lambda: holds(status := box.plc.cycle()) and status)


def test_the_plc_names_the_piece_chooses_the_recipe_and_exposes_a_dead_laser(box):
    head = box.plug_in()
    box.start(
        recipes={"default": Recipe(), "coarse": Recipe(min_depth_mm=8, billet_length=BilletLength(780, 820))}
    )
    box.shows(state=State.NORMAL)
    for number, (piece_id, recipe) in enumerate([(b"H17-1", 2), (b"H17-2", 1)], start=1):
        box.plc.outputs = WriteBlock(piece_id=piece_id, recipe=recipe)
        box.plc.cycle()
        head.show(empty_conveyor(PAPERS_HEAD, 1000))
        convey_pitted_billet(head)
        verdicts(box, number)
    box.plc.outputs = WriteBlock(piece_id=b"H17-3", billet_present=2)
    assert cycled_until(box, lambda status: status.reason == Reason.DEAD_LASER).reason_head == 1
    box.plc.outputs = WriteBlock(billet_present=1)
    assert verdicts(box, 3) == [(1, Verdict.GOOD), (2, Verdict.DEFECTIVE), (3, Verdict.UNINSPECTED)]
    assert (box.plc.marks[-1].billet, box.plc.marks[-1].kind) == (3, Kind.UNINSPECTED)
    model = fingerprint(load_model("default"))
    expected = [("H17-1", "coarse", model), ("H17-2", "default", model), ("H17-3", "default", model)]
    eventually(
        lambda: journal(box, "select piece_id, recipe, model from billets order by billet") == expected
    )
    eventually(lambda: journal(box, "select count(*) from excerpts") == [(1,)])

    # The panel advises by the recipe in force, also once the PLC no longer names it.
    api = Api(box.config.panel)
    for recipe in (2, 0):
        box.plc.outputs = WriteBlock(recipe=recipe)
        eventually(lambda recipe=recipe: box.plc.cycle() and written(api)["recipe"] == recipe)
        eventually(lambda: box.plc.cycle() and api.get("heads")["recipe"] == "coarse")


def test_a_billet_with_ten_thousand_flaws_is_painted_and_recorded_whole(box):
    head = box.config.heads[0]
    scan = steel(20_000, head=head.geometry)
    for first in range(70, 70 + 2020 * 14, 14):
        for column in range(70, 470, 80):
            scan[first : first + 5, column : column + 10] -= 2.5
    path = box.folder / "flood.bsrec"
    stream = on_conveyor(scan, head=head.geometry)
    record(path, head.geometry, scan_batches(head.geometry, stream))
    box.start(heads=[replace(head, type="replay", file=str(path), full_speed=True)])
    assert verdicts_at_speed(box) == [Verdict.DEFECTIVE]
    ((flaws,),) = eventually(lambda: journal(box, "select flaws from billets where verdict is not null"))
    assert flaws >= 10_000
    eventually(lambda: journal(box, "select count(*) from flaws") == [(flaws,)])
    painted = np.zeros(20_200, bool)
    for mark in box.plc.marks:
        painted[max(0, mark.start_mm) : mark.end_mm + 1] = True
    assert painted[np.rint((np.arange(70, 70 + 2020 * 14, 14) + 2) * 0.7).astype(int)].all()


def verdicts_at_speed(box):
    def drained():
        while box.plc.cycle().alarms_waiting:
            pass
        return box.plc.judgements and not box.plc.cycle().alarms_waiting

    eventually(drained)
    return [each.verdict for each in box.plc.judgements]


def test_a_starved_inspector_sheds_steel_as_uninspected_and_recovers(box):
    head, scan = box.plug_in(), steel(2000, head=PAPERS_HEAD)[100:-100]
    box.start(heads=[replace(box.config.heads[0], timeout_s=0.5)])
    box.shows(state=State.NORMAL)
    head.show(empty_conveyor(PAPERS_HEAD, 600))
    starving, inspector = True, box.pid("inspector")

    def endless():
        while starving:
            yield from (
                ProfileBatch("top", np.zeros(8), part) for part in np.array_split(scan, len(scan) // 8)
            )

    def overloaded():  # a stopped process gets no CPU, however many cores there are
        os.kill(inspector, signal.SIGSTOP)
        time.sleep(0.3)
        os.kill(inspector, signal.SIGCONT)
        time.sleep(0.01)
        return box.plc.cycle().reason == Reason.OVERLOAD or "inspection is behind" in box.log

    head.show(endless())
    box.shows(billet=1)
    eventually(overloaded)
    cycled_until(box, lambda _: Kind.UNINSPECTED in [mark.kind for mark in box.plc.marks])
    starving = False
    cycled_until(box, lambda status: status.state == State.NORMAL and box.plc.judgements)
    assert Verdict.GOOD not in [each.verdict for each in box.plc.judgements]
    assert box.pid("inspector") == inspector


def test_steel_that_is_shed_still_reaches_the_panels_recording(tmp_path):
    head = replace(serial_config(HEAD, tmp_path), rate_hz=1e9, timeout_s=1e-6)  # any work is too slow
    config, stopping, events = Config([head]), threading.Event(), []
    scan = on_conveyor(steel())

    def source():
        yield from batches(scan)
        stopping.set()
        yield None

    with (tmp_path / "tap").open("w+b") as memory:
        taps = open_taps(memory.fileno(), config.heads)
    taps["head"].take(is_recording=True)
    intake = Intake(config, new_line(), Watch(config.heads), events.extend, taps=taps)
    with intake.running([source()], stopping):
        assert stopping.wait(PATIENCE_S)
    assert [result.verdict for result in results(events)] == [Verdict.UNINSPECTED]
    np.testing.assert_array_equal(taps["head"].take(is_recording=True).height_mm, scan)


def test_a_backlog_stays_bounded_at_a_third_of_the_speed_needed(tmp_path):
    backlog = Backlog(serial_config(PAPERS_HEAD, tmp_path))
    batch = ProfileBatch("head", np.zeros(26), np.zeros((26, 512), np.float32))  # 10 ms of steel
    shed = []
    for _ in range(3000):
        shed.append(backlog.sheds(batch))
        backlog.note(batch, 0.001 if shed[-1] else 0.03)
        assert backlog.behind_s * 1820 < 1000
    assert 0.6 < np.mean(shed) < 0.8
    for _ in range(100):
        backlog.note(batch, 0.001)
    assert (backlog.sheds(batch), backlog.behind_s) == (False, 0)
