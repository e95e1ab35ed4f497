"""A line of simulated GigE heads in the test's own process, and what the same billet gives from files."""

import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from billetscan.config.schema import Config
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.recorder import Recorder
from billetscan.heads.sources import open_sources
from billetscan.inspection.line import Line
from billetscan.inspection.model import load_model
from billetscan.inspection.scans import inspect_batches, scan_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.results import BilletResult
from billetscan.runtime.intake import Intake
from billetscan.runtime.watch import Watch
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.gige.head import SimulatedGigeHead, gige_config
from billetscan_tools.simulator.gige.payload import Build
from billetscan_tools.simulator.rig import corner_geometries
from tests.support import eventually


def new_line(geometries):
    return Line(geometries, load_model("default"), Recipe(), Tracking())


def corner_scans(heads, length_mm, flaws=3):
    """By head, in whole counts, as a head would store them."""
    scans = {}
    for seed, head in enumerate(corner_geometries(PAPERS_HEAD, heads)):
        billet = draw_billet(seed, length_mm=length_mm, flaws=flaws)
        scan = next(billet.batches(billet.profiles))
        counts = np.clip(np.rint(scan.height_mm / 0.005), 1, 0xFFFE)
        scans[head.name] = replace(scan, height_mm=counts * np.float32(0.005))
    return scans


def flaws_from_files(scans):
    flaws = []
    for name, scan in scans.items():
        head = replace(PAPERS_HEAD, name=name)
        batches = scan_batches(head, scan.height_mm)
        (result,) = inspect_batches(head, batches, load_model("default"), Recipe(), Tracking())
        flaws += result.flaws
    return flaws


def assert_same_flaws(got, expected, along_mm):
    assert len(got) == len(expected) > 0, (got, expected)
    for one, other in zip(
        *(sorted(each, key=lambda f: (f.head, f.start_mm)) for each in (got, expected)), strict=True
    ):
        assert (one.head, one.kind) == (other.head, other.kind)
        assert (one.start_mm, one.end_mm) == pytest.approx((other.start_mm, other.end_mm), abs=along_mm)
        sizes = [(flaw.across_mm, flaw.width_mm, flaw.depth_mm) for flaw in (one, other)]
        assert sizes[0] == pytest.approx(sizes[1], abs=0.011)


@contextmanager
def gige_line(heads, recording=None, loss=0, **keys):
    geometries = corner_geometries(PAPERS_HEAD, heads)
    configs = [
        gige_config(each, f"127.0.0.{at + 2}", **{"timeout_s": 5, **keys})
        for at, each in enumerate(geometries)
    ]
    belt, watch, events = Belt(1820), Watch(configs), []
    with ExitStack() as stack:
        simulated = [
            stack.enter_context(closing(SimulatedGigeHead(config, belt, Build(first_count=at * 10**9), loss)))
            for at, config in enumerate(configs)
        ]
        recorder = recording and stack.enter_context(closing(Recorder(recording, geometries)))
        line = new_line(geometries)
        intake = Intake(Config(configs), line, watch, events.extend, recorder)
        stack.enter_context(intake.running(open_sources(configs, Conveyor()), threading.Event()))
        eventually(lambda: not watch.never_delivered)

        def result():
            return eventually(lambda: next((each for each in events if isinstance(each, BilletResult)), None))

        yield SimpleNamespace(
            belt=belt,
            heads=simulated,
            get_condition=lambda: watch.get_condition(line, time.monotonic()),
            events=events,
            result=result,
        )
