import sys
import time
from contextlib import closing

import pytest

from billetscan.runtime import ward
from billetscan.runtime.child import Orders
from tests.support import eventually


@pytest.mark.parametrize(("work", "is_killed"), [("while :; do :; done", False), ("exec sleep 60", True)])
def test_a_silent_child_is_given_time_only_while_it_wants_the_cpu(box, monkeypatch, caplog, work, is_killed):
    (box.folder / "log").touch()
    (program := box.folder / "child").write_text(f"#!/bin/sh\n{work}\n")
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.setattr(ward, "HUNG_S", 0.2)
    monkeypatch.setattr(ward, "STOP_TIMEOUT_S", 0)
    with closing(ward.Ward(Orders("link", box.config, "INFO", 0), [])) as child:

        def hangs():
            child.look_after(child.silence_s)
            return "hangs" in caplog.text

        if not is_killed:
            deadline_s = time.monotonic() + 0.6
            eventually(lambda: hangs() or time.monotonic() > deadline_s)
            assert "hangs" not in caplog.text
            monkeypatch.setattr(ward, "BUSY_STARTING_S", 0.6)
        eventually(hangs)
