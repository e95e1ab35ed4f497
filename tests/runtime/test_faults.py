import errno
import itertools
import os
from contextlib import closing
from pathlib import Path

import pytest

from billetscan.config.plc import PlcConfig
from billetscan.journal.entries import BilletRecord
from billetscan.panel.library import RecordedBillet, Shelf
from billetscan.panel.password import set_password
from billetscan.plc.registers import AlarmSlot, VerdictSlot
from billetscan.plc.states import Reason, State
from billetscan.results import Verdict
from billetscan_tools.faults.auditor import Auditor
from billetscan_tools.faults.matrix import PLC_TIMEOUT_S, PROCESSES, SIGNALS, Matrix
from tests.panel.plant import PASSWORD, Api
from tests.runtime.test_run import convey_pitted_billet, verdicts
from tests.support import after_mounting, eventually


def test_no_alarm_is_lost_or_doubled_when_each_process_is_killed_and_frozen(box):
    with closing(Auditor(box.config.plc, PLC_TIMEOUT_S)) as plc:
        matrix = Matrix(box, plc, seed=1)
        for process, blow in itertools.product(PROCESSES, SIGNALS):
            matrix.strike(process, blow)
        matrix.finish()
    assert list(plc.breaches()) == []
    assert len(plc.alarms) >= len(plc.verdicts) >= 5


def test_the_auditor_notices_each_kind_of_breach():
    with closing(Auditor(PlcConfig(), PLC_TIMEOUT_S)) as plc:
        plc.alarms = {
            AlarmSlot(sequence, 3, 1, start_mm, 9, 1, 0) for sequence, start_mm in ((1, 0), (3, 0), (3, 5))
        }
        plc.verdicts = {VerdictSlot(1, 1, 1, 800, 999, 0), VerdictSlot(2, 2, 3, 800, 999, 1)}
    breaches = "\n".join(plc.breaches())
    for breach in (
        "3 changed",
        "2 was lost",
        "under 2 numbers",
        "2 has 0 verdicts",
        "called good",
        "is missing",
    ):
        assert breach in breaches


def test_alarms_go_on_while_the_disk_is_full_and_the_panel_makes_room(box):
    (disk := box.folder / "disk").mkdir()
    set_password(stored := f"{disk}.stored", PASSWORD)
    shelf = Shelf(Path(stored, "recordings"), RecordedBillet)
    (shelf.folder / "1-1").mkdir(parents=True)
    shelf.put(RecordedBillet(BilletRecord(1, 1, 0.0, "", "default", "", ""), ["top"], 8.0, name="1-1"))
    on_small_disk = after_mounting('mount -t tmpfs -o size=8m none "$0" && cp -rT "$0.stored" "$0"', disk)
    head = box.plug_in()
    box.start(on_small_disk, state_dir=str(disk))
    box.shows(state=State.NORMAL)
    state = Path(f"/proc/{box.process.pid}/root{disk}")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        (state / "recordings/1-1/head1.bsrec").write_bytes(bytes(8 << 20))

    convey_pitted_billet(head)
    assert verdicts(box, 1) == [(1, Verdict.DEFECTIVE)]
    assert box.plc.marks
    box.shows(state=State.MAINTENANCE_REQUIRED, reason=Reason.DISK_FULL)
    eventually(lambda: "serving http" in box.log)
    api = Api(box.config.panel).unlock()
    assert "too full" in api.raw("PUT", "/api/recording", {"billets": 1})[1]
    api("DELETE", "recordings/1-1")
    box.shows(state=State.NORMAL)
    for entry in (b"pit", b"unlocked", b"recording 1-1 was deleted"):
        eventually(lambda entry=entry: entry in (state / "journal.sqlite-wal").read_bytes())
