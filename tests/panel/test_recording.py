"""Which profiles end up in a billet's recording."""

import numpy as np
import pytest
from msgspec.structs import replace

from billetscan.heads.recording import read_recording
from billetscan.panel.library import Library
from billetscan.panel.recording import Recording
from billetscan.plc.desk import Desk
from billetscan.plc.requests import Request
from billetscan.profiles import ProfileBatch
from billetscan.results import BilletResult, BilletStarted, Verdict
from tests.plc.bench import INSPECTING
from tests.plc.conftest import bench as bench
from tests.plc.conftest import make_bench as make_bench

HEAD_END_MM, LENGTH_MM, STEP_MM = 1000, 2000, 50
JUDGED = BilletResult(1, Verdict.GOOD, LENGTH_MM, 1, (), ())


class Belt:
    """Two heads, 450 mm apart, with a profile for each mm."""

    def __init__(self, bench):
        first, second = bench.config.heads
        config = replace(bench.config, heads=[first, replace(second, offset_mm=450)])
        self.bench, self.desk, self.library = bench, Desk(bench.link, bench.journal), Library(config)
        self.recording, self.travel_mm = Recording(config, self.library), 0
        self.recording.wanted = 1

    def show(self, position_mm, *events):
        condition = replace(INSPECTING, billet=1, position_mm=float(self.travel_mm - HEAD_END_MM))
        self.bench.deliver(*events, condition=condition)
        height_mm = np.zeros((len(position_mm), 512), np.float32)
        batches = [ProfileBatch(head.name, position_mm, height_mm) for head in self.bench.config.heads]
        self.recording.follow(batches, self.desk.answer(Request(1, 1), 0).view)

    def run_to(self, travel_mm, *events):
        while self.travel_mm < travel_mm:
            self.travel_mm += STEP_MM
            self.show(self.travel_mm - np.arange(STEP_MM, 0, -1.0) + 1)
        self.show(np.array([travel_mm], float), *events)

    def recorded_mm(self):
        (card,) = self.library.billets
        return np.concatenate(
            [batch.position_mm for batch in read_recording(self.library.scan_path(card.name, 0))]
        )


@pytest.fixture
def belt(bench):
    (belt := Belt(bench)).run_to(HEAD_END_MM + STEP_MM, BilletStarted(1, HEAD_END_MM))
    return belt


def test_a_line_that_stands_and_trembles_leaves_no_hole(belt, monkeypatch):
    monkeypatch.setattr("billetscan.panel.recording._MOST_HELD_BYTES", 5 << 20)
    belt.run_to(2000)
    for _ in range(30):
        belt.show(2000 - np.arange(130) % 2 * 0.01)
    belt.run_to(4000, JUDGED)
    assert np.diff(belt.recorded_mm()).max() == pytest.approx(1, abs=0.02)


def test_a_billet_whose_profiles_do_not_fit_in_memory_is_left_out(belt, monkeypatch):
    monkeypatch.setattr("billetscan.panel.recording._MOST_HELD_BYTES", 500 << 10)
    belt.run_to(4000, JUDGED)
    assert (belt.library.billets, list(belt.library.billets.folder.iterdir())) == ([], [])
    assert "left out" in belt.recording.note


def test_the_next_billet_may_be_told_before_its_position(belt):
    belt.run_to(3600, BilletStarted(2, 3590))
    belt.run_to(4000, JUDGED)
    assert belt.recorded_mm().max() < 3590
