"""Times `billetscan run` from its launch until the PLC reads that it inspects, with the kernels compiled."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from statistics import median

from billetscan.errors import InputError
from billetscan.plc.client import UNREACHABLE, Client
from billetscan.plc.states import State
from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.live import new_box

_STARTS = 3
_MOST_S = 3
_PATIENCE_S = 60
_POLL_S = 0.02
_HEAD_BUFFER_S = 0.05


def figures(_: Effort) -> Iterator[Figure]:
    answering_s, inspecting_s = zip(*(_start() for _ in range(_STARTS)), strict=True)
    yield Figure("Modbus answers", median(answering_s), "s")
    remark = f"median of {_STARTS} starts with a serial head; longest {max(inspecting_s):.2f}"
    yield Figure("Inspecting", median(inspecting_s), "s", remark, at_most=_MOST_S)


def _start() -> tuple[float, float]:
    with new_box() as (box, _), closing(Client(box.config.plc)) as plc:
        box.plug_in(_HEAD_BUFFER_S)
        started_s, answers_s = time.monotonic(), []
        box.start()
        while time.monotonic() < started_s + _PATIENCE_S:
            with suppress(*UNREACHABLE):
                status = plc.read().status
                answers_s.append(time.monotonic() - started_s)
                if status.state != State.NOT_INSPECTING and status.heartbeat:
                    return answers_s[0], answers_s[-1]
            time.sleep(_POLL_S)
        raise InputError(f"the box did not start within {_PATIENCE_S} s: {box.log.strip()[-300:]}")
