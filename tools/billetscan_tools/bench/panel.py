"""What the panel costs the line: the longest flaw to alarm while it is watched, records, teaches and dies."""

import itertools
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress

from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.live import repeating
from billetscan_tools.bench.visitor import Visitor
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.rig import running_rig

_BILLETS = 2
_VIEWERS = 10


def figures(_: Effort) -> Iterator[Figure]:
    with running_rig() as rig:
        visitor, seeds = Visitor(rig.config), itertools.count()

        def convey(case: str, until_idle: bool = False) -> Figure:
            billets, lost, delays_s = 0, 0, [0.0]
            while billets < _BILLETS or (until_idle and _is_busy(visitor)):
                passage = rig.convey(draw_billet(next(seeds), flaws=4))
                billets, lost = billets + 1, lost + passage.lost_profiles
                delays_s += [finding.delay_s or 0.0 for finding in passage.findings]
            return Figure(case, 1000 * max(delays_s), "ms", f"{billets} billets, {lost} profiles lost")

        visitor.log_in()
        yield convey("Nobody looks")
        with visitor.watching(_VIEWERS):
            yield convey(f"{_VIEWERS} viewers")
        visitor.call("PUT", "recording", {"billets": _BILLETS})
        yield convey("Recording", until_idle=True)
        recordings = [each["name"] for each in visitor.call("GET", "teaching")["recordings"]]
        visitor.call("POST", "models", {"recordings": recordings})
        yield convey("Teaching and comparing", until_idle=True)
        (model,) = visitor.call("GET", "teaching")["models"]
        threading.Timer(2, visitor.call, ("POST", f"models/{model['name']}/activate")).start()
        yield convey("Activating its model")
        with visitor.watching(_VIEWERS), repeating(_kill_panel, 3):
            yield convey("The panel killed every 3 s")
        yield convey("Afterwards")


def _is_busy(visitor: Visitor) -> bool:
    with suppress(OSError):
        now = visitor.call("GET", "teaching")
        return bool(now["recording"]["wanted"] or now["job"]["state"] == "running")
    return True


def _kill_panel() -> None:
    own = ["pgrep", "--parent", str(os.getpid()), "--full", "panel_main"]
    for pid in subprocess.run(own, capture_output=True, check=False).stdout.split():
        os.kill(int(pid), signal.SIGKILL)
