"""Position from encoder and speed, for one head and for several, on made-up clocks."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from billetscan.heads.clock import ArrivalClock, HeadClock
from billetscan.heads.conveyor import Conveyor, Trail
from billetscan.heads.head import HeadError
from billetscan.heads.odometer import Odometer
from billetscan.heads.travel import WRAP, Stamps
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.serial_head import serial_config

CONFIG = serial_config(PAPERS_HEAD, Path("unused"))


def place(odometer, counter, encoder, at_s=0.0):
    counter = np.array(counter)
    stamps = Stamps(counter % WRAP, np.array(encoder) % WRAP, counter / 2600, at_s)
    return odometer.place(stamps, np.full((len(counter), CONFIG.points), np.nan, np.float32), None)


def frame(number):
    return np.arange(32 * number, 32 * number + 32)


@pytest.fixture
def conveyor():
    return Conveyor()


@pytest.fixture
def odometer(conveyor):
    return Odometer(CONFIG, conveyor)


@pytest.mark.parametrize("start", [0, WRAP // 2 - 100, WRAP - 100])
def test_wraps_stops_and_reversals_keep_the_position(odometer, start):
    steps = [0, 70, 140, 140, 70, -70, 210]
    batches = [place(odometer, [at - 3], [start + step]) for at, step in enumerate(steps)]
    moved_mm = [batch.position_mm[0] - batches[0].position_mm[0] for batch in batches]
    assert moved_mm == pytest.approx([step / 100 for step in steps], abs=1e-6)
    assert not any(batch.lost for batch in batches)


def test_a_gap_in_the_counter_is_lost_profiles(odometer):
    place(odometer, [-2], [0])
    batch = place(odometer, [3, 5], [350, 490])
    assert (batch.position_mm, batch.lost) == (pytest.approx([3.5, 4.9]), 5)


def test_a_lone_head_that_restarts_is_taken_to_have_missed_steel_at_full_speed(odometer):
    before = place(odometer, [0], [350_000], at_s=10)
    odometer.restart()
    after = place(odometer, [0, 1], [0, 70], at_s=12)
    assert (after.position_mm - before.position_mm, after.lost) == (pytest.approx([3640, 3640.7]), 5199)


@pytest.mark.parametrize("restarting", [0, 1])
def test_heads_share_one_scale_whatever_they_count_from_and_whichever_restarts(conveyor, restarting):
    heads, origins, compared = [Odometer(CONFIG, conveyor) for _ in range(2)], [123_456, -99], []
    for number in range(60):
        travel = np.rint(70 * frame(number) - 0.015 * frame(number) ** 2).astype(int)  # slowing down
        if 20 <= number < 30:
            heads[restarting].restart()
            origins[restarting] = -travel[-1]
            place(heads[1 - restarting], frame(number), travel + origins[1 - restarting])
            continue
        batches = [place(head, frame(number), travel + at) for head, at in zip(heads, origins, strict=True)]
        if all(batches):
            compared.append(number)
            for batch in batches:
                np.testing.assert_allclose(batch.position_mm, (travel + 123_456) / 100, atol=0.02)
    assert len(compared) >= 49


def test_an_encoder_that_drifts_is_kept_in_step(conveyor, odometer):
    other = Odometer(CONFIG, conveyor)
    for number in range(1000):
        true = place(odometer, frame(number), 70 * frame(number))
        drifting = place(other, frame(number), (70.2 * frame(number)).astype(int))
        np.testing.assert_allclose(drifting.position_mm, true.position_mm, atol=2.5)


def run_for(odometers, counts_per_profile, frames):
    for number in range(frames):
        for odometer, counts in zip(odometers, counts_per_profile, strict=True):
            place(odometer, frame(number), counts * frame(number))


@pytest.mark.parametrize(
    ("counts", "message"), [([70, 0], "disagrees with head"), ([-70], "counts backwards"), ([7000], "jumps")]
)
def test_an_encoder_that_is_stuck_reversed_or_wild_is_a_failure(conveyor, counts, message):
    with pytest.raises(HeadError, match=message):
        run_for([Odometer(CONFIG, conveyor) for _ in counts], counts, 700)


def test_the_speed_of_the_plc_counts_from_when_it_was_heard(conveyor):
    odometer, start_s = Odometer(replace(CONFIG, position="plc"), conveyor), conveyor.started_monotonic_s
    with pytest.raises(HeadError, match="PLC gives no line speed"):
        place(odometer, [0], [0], start_s)
    for after_s, speed_mm_s in enumerate([1000, 1, 500]):
        conveyor.follow_plc(speed_mm_s, start_s + after_s)
    batch = place(odometer, 1300 * np.arange(7), np.zeros(7, int), start_s)
    assert batch.position_mm == pytest.approx([0, 500, 1000, 1000, 1000, 1250, 1500], abs=1e-3)


def test_correcting_a_clock_moves_no_steel(conveyor):
    odometer = Odometer(replace(CONFIG, position="fixed", line_speed_mm_s=1300), conveyor)
    first, second = place(odometer, [0], [0], at_s=5.04), place(odometer, [1], [0], at_s=5)
    assert second.position_mm - first.position_mm == pytest.approx(0.5)


def test_a_clock_is_set_by_its_promptest_reading_and_notices_being_set_back():
    clock = HeadClock()
    for head_s, delay_s in enumerate([0.05, 0.001, 0.3]):
        clock.compare(head_s, 100 + head_s + delay_s)
    assert clock.behind_s == pytest.approx(100.001, abs=0.0005)
    clock.compare(0, 103 + 10)
    assert clock.behind_s == 113


@pytest.mark.parametrize("batch", [1, 13, 64])
def test_a_trail_keeps_its_latest_samples_in_order(batch):
    trail, moments_s = Trail("top"), np.arange(20_000.0)
    for at in range(0, len(moments_s), batch):
        trail.extend(moments_s[at : at + batch], 2 * moments_s[at : at + batch])
        assert len(trail.own_mm) >= min(at + 1, 4096)
    np.testing.assert_array_equal(trail.own_mm, 2 * moments_s[-len(trail.own_mm) :])
    trail.extend(np.array([5.0]), np.array([7.0]))  # the head's clock was corrected
    assert (trail.monotonic_s[-1], trail.at(19_000.5)) == (19_999, 38_001)


@pytest.mark.parametrize("rate_fraction", [1, 0.5, 0.004])
def test_an_arrival_clock_removes_jitter_at_any_profile_rate(rate_fraction):
    clock, random = ArrivalClock(), np.random.default_rng(0)
    for true_s in np.arange(0, 3, 0.008 if rate_fraction > 0.1 else 0.1):
        is_stalled = rate_fraction == 1 and 2 < true_s < 2.2
        arrival_s = 2.2 if is_stalled else true_s + random.uniform(0, 0.003)
        clock.compare(rate_fraction * true_s, 100 + arrival_s, has_backlog=is_stalled)
        if true_s > 0.5:
            assert rate_fraction * true_s + clock.behind_s - 100 == pytest.approx(true_s, abs=clock.error_s)
    assert (clock.error_s < 0.01) == (rate_fraction == 1)
