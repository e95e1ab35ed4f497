"""`billetscan run` as a user starts it, between simulated GigE heads and a simulated PLC."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from billetscan.errors import InputError
from billetscan.profiles import HeadGeometry
from billetscan_tools.faults.box import Box
from billetscan_tools.faults.matrix import PROCESSES
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.gige.head import SimulatedGigeHead, gige_config
from billetscan_tools.simulator.outcome import Passage
from billetscan_tools.simulator.plc import SimulatedPlc
from billetscan_tools.simulator.rig import Rig, corner_geometries


@contextmanager
def new_box() -> Iterator[tuple[Box, ExitStack]]:
    """Not yet started, in a temporary folder."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="billetscan-"))
        yield Box(Path(folder), stack), stack


@contextmanager
def gige_line(
    geometry: HeadGeometry, count: int, launcher: Sequence[str] = (), **keys: Any
) -> Iterator[tuple[Box, Rig]]:
    """Only in a network namespace. `keys` are those of each head's configuration."""
    heads = [
        gige_config(each, f"127.0.1.{number}", **keys)
        for number, each in enumerate(corner_geometries(geometry, count), start=1)
    ]
    with new_box() as (box, stack):
        box.config, belt = replace(box.config, heads=heads), Belt(heads[0].speed_mm_s)
        for head in heads:
            stack.enter_context(closing(SimulatedGigeHead(head, belt)))
        box.start(launcher)

        def check_alive() -> None:
            if box.process.poll() is not None:
                raise InputError(f"the box has ended: {box.log.strip()[-300:]}")

        plc = stack.enter_context(closing(SimulatedPlc(box.config.plc)))
        yield box, Rig(box.config, belt, plc, check_alive)


def marked_delays_s(passages: Sequence[Passage]) -> list[float]:
    """Of each flaw that was marked to its end, in order."""
    delays_s = [each.delay_s for passage in passages for each in passage.findings if each.delay_s is not None]
    if not delays_s:
        raise InputError("the box marked no flaw")
    return delays_s


def process_ids(box: Box) -> dict[str, int]:
    return {name: pid for name in (*PROCESSES, "panel") if (pid := box.pid(name))}


@contextmanager
def repeating(action: Callable[[], object], interval_s: float, threads: int = 1) -> Iterator[None]:
    """A turn that meets an `OSError` is left out."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.wait(interval_s):
            with suppress(OSError):
                action()

    for _ in range(threads):
        threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
