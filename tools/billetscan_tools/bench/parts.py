"""The benchmark's parts, and how one is run."""

import importlib
import logging
import multiprocessing
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

from billetscan.errors import InputError
from billetscan_tools.bench.figure import Effort, Figure, LackingError


@dataclass(frozen=True)
class Part:
    source: str  # a function in this package that takes an `Effort` and yields `Figure`s
    title: str
    is_slow: bool = False  # runs only when named
    heads: Literal["serial", "gige"] | None = None  # that run at line speed


PARTS = {
    "pipeline": Part("pipeline:figures", "Array to verdict on one core"),
    "stages": Part("stages:figures", "Where that time goes"),
    "heads": Part("heads:by_size", "Heads at 2,600 profiles/s on one core, in frames of 64 profiles"),
    "cores": Part("heads:on_two_cores", "Two heads on two cores"),
    "chmm": Part("chmm:figures", "The coupled HMM on one core, emissions included"),
    "gige": Part("gigabit:figures", "A full gigabit link into one core", heads="gige"),
    "alarms": Part("delay:four_gige_heads", "Flaw to alarm, and Modbus, with four GigE heads", heads="gige"),
    "serial": Part("delay:one_serial_head", "Flaw to alarm with one serial head", heads="serial"),
    "memory": Part("memory:figures", "Memory of all processes with four GigE heads", heads="gige"),
    "start": Part("start:figures", "From `billetscan run` until it inspects"),
    "commands": Part("commands:everyday", "Commands on one billet, or a day's journal"),
    "learning": Part("commands:learning", "Teaching and evaluating on three billets"),
    "panel": Part("pages:figures", "The panel's searches and pages"),
    "tenfold": Part("commands:tenfold", "Commands on ten times as much", is_slow=True),
    "long-learning": Part("commands:long_learning", "Teaching and evaluating on far more", is_slow=True),
    "panel-load": Part("panel:figures", "What the panel costs the line", is_slow=True, heads="serial"),
}


@dataclass
class Outcome:
    part: str
    figures: list[Figure] = field(default_factory=list)  # also those from before a part gave up
    skipped: str = ""
    failed: str = ""
    seconds: float = 0.0


def run_part(name: str, effort: Effort) -> Outcome:
    """In a process of its own, so that its namespace, its cores and its memory end with it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(_run, name, effort).result()


def _run(name: str, effort: Effort) -> Outcome:
    part, outcome, started_s = PARTS[name], Outcome(name), time.monotonic()
    module, function = part.source.split(":")
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # a box that is starting does not answer
    try:
        if part.heads and not effort.live_billets:
            raise LackingError("--live-billets is 0")
        if part.heads == "gige":
            _prepare_for_gige()
        for figure in getattr(importlib.import_module(f"{__package__}.{module}"), function)(effort):
            outcome.figures.append(figure)
    except LackingError as error:
        outcome.skipped = str(error)
    except ModuleNotFoundError as error:
        outcome.skipped = f"{error.name} is missing: run ./install.sh"
    except InputError as error:
        outcome.failed = str(error)
    except Exception as error:  # noqa: BLE001 - minutes of other parts' figures must not go with it
        traceback.print_exc()
        outcome.failed = repr(error)
    outcome.seconds = time.monotonic() - started_s
    return outcome


def _prepare_for_gige() -> None:
    from billetscan_tools.simulator.namespace import NoNamespaceError, enter_namespace

    try:
        enter_namespace()  # first, as importing NumPy starts threads
        from billetscan.heads.gige.aravis import aravis

        aravis()
    except (NoNamespaceError, InputError) as error:
        raise LackingError(str(error)) from error
