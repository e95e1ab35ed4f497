"""The tap, and what the panel works out from raw heights."""

import dataclasses
import os

import numpy as np
import pytest

from billetscan.heads.head import no_profiles
from billetscan.inspection.settings import Recipe
from billetscan.panel import strips
from billetscan.panel.advice import advise
from billetscan.panel.depth_map import depth_map
from billetscan.panel.gauging import gauge
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.results import Excerpt, Flaw, Kind
from billetscan.runtime import tap
from billetscan_tools.simulator.serial_head import serial_config

HEAD = HeadGeometry("top", 512, 0.1, 0.7)
ACROSS_MM = np.arange(512) * 0.1


def corner(rows=200, noise_mm=0.0, jolt_mm=0.0, missing=0.0, pitch_mm=0.7, crown_mm=25.55):
    """Of radius 15 mm with flanks at 45 degrees, its crown at a height of 100 mm."""
    rng = np.random.default_rng(1)
    off_mm, tangent_mm = np.abs(ACROSS_MM - crown_mm), 15 / np.sqrt(2)
    arc_mm = np.sqrt(15**2 - np.minimum(off_mm, tangent_mm) ** 2)
    section = 85 + arc_mm - np.maximum(off_mm - tangent_mm, 0)
    height = (
        section
        + rng.normal(0, noise_mm, (rows, 512)) * 15 / arc_mm
        + jolt_mm * (np.arange(rows) % 2)[:, None]
    )
    height[rng.random(height.shape) < missing] = np.nan
    return ProfileBatch("top", np.arange(rows) * pitch_mm, height.astype(np.float32))


def test_a_gauge_reads_what_was_put_in():
    read = gauge(corner(noise_mm=0.05, missing=0.04, crown_mm=27.55), HEAD)
    assert (read.height_mm, read.off_centre_mm, read.angle_deg) == pytest.approx((100, 2, 0), abs=0.3)
    assert (read.noise_mm, read.missing_share, read.pitch_mm) == pytest.approx((0.05, 0.04, 0.7), rel=0.2)
    assert gauge(corner(jolt_mm=0.4), HEAD).jolt_mm == pytest.approx(0.4 / np.sqrt(2), rel=0.05)
    assert gauge(corner(missing=1), HEAD) is None


@pytest.mark.parametrize(
    ("changes", "failing"),
    [
        ({"noise_mm": 0.05}, []),
        ({"noise_mm": 0.2}, ["noise_mm"]),
        ({"missing": 0.3}, ["missing_share"]),
        ({"jolt_mm": 0.9}, ["jolt_mm"]),
        ({"pitch_mm": 2}, ["pitch_mm"]),
    ],
)
def test_the_answer_names_what_is_wrong(changes, failing):
    advice = advise(HEAD, Recipe(), gauge(corner(**changes), HEAD), "", is_live=True)
    assert [check.name for check in advice.checks if not check.passed] == failing
    assert advice.answer == ("no" if failing else "yes")


def test_lost_profiles_are_not_taken_for_vibration():
    batch = corner()
    for row in range(20, 200, 20):
        batch.position_mm[row:] += 30
        batch.height_mm[row:] += 1
    assert gauge(batch, HEAD).jolt_mm < 0.01


def test_the_answer_is_never_yes_without_evidence():
    sound = gauge(corner(), HEAD)
    assert advise(HEAD, Recipe(), None, "", is_live=True).answer == "unknown"
    assert advise(HEAD, Recipe(), sound, "", is_live=False).answer == "unknown"
    assert advise(HEAD, Recipe(), sound, "It is frozen", is_live=True).answer == "no"
    assert advise(HeadGeometry("top", 512, 0.3, 0.7), Recipe(), None, "", is_live=True).answer == "no"


@pytest.mark.parametrize(
    ("rows", "columns"),
    [(slice(10, 15), slice(45, 55)), (slice(0, 30), slice(45, 55)), (slice(12, 15), slice(0, 100))],
)
def test_a_depth_map_gives_a_pit_seam_or_transverse_crack_its_depth_along_the_normal(rows, columns):
    height = corner(30, noise_mm=0.01).height_mm[:, 20:120] + np.linspace(0, 2, 30, dtype=np.float32)[:, None]
    height[rows, columns] -= 1.5 * np.sqrt(2)
    middle_mm, width_mm = (columns.start + columns.stop - 1) * 0.05, (columns.stop - columns.start) * 0.1
    flaw = Flaw(1, "top", Kind.PIT, rows.start * 0.7, (rows.stop - 1) * 0.7, middle_mm, width_mm, 1.5, True)
    expected = np.zeros(height.shape)
    expected[rows, columns] = 1.5
    shown = depth_map(Excerpt(1, 1, 0, 0, 0.1, 0.7, 100, height.tobytes()), flaw)
    np.testing.assert_allclose(shown.depth_mm, expected, atol=0.1)


def test_a_strip_shows_a_pit_in_its_place_and_never_invents_steel():
    batch, strip = corner(400, noise_mm=0.03), strips.Strip(HEAD, head_end_mm=-100)
    batch.height_mm[143:157, 240:270] -= 1
    batch.height_mm[200:229] = np.nan
    strip.add(batch)
    cells = np.frombuffer(strip.cells, np.uint8).reshape(-1, strips.LANES)
    assert (cells[20, 19] - float(strips.LEVEL)) * strips.STEP_MM == pytest.approx(-1, abs=0.15)
    assert (set(cells[:10].flat), set(cells[24:26].flat)) == ({strips.UNWATCHED}, {strips.NO_RETURN})
    assert np.abs(cells[10:20] - float(strips.LEVEL)).max() * strips.STEP_MM < 0.2


@pytest.fixture
def descriptor():
    yield (opened := os.memfd_create("tap"))
    os.close(opened)


@pytest.fixture
def ends(descriptor, tmp_path, monkeypatch):
    monkeypatch.setattr(tap, "_WANTED_FOR_S", 1000)
    return [tap.open_taps(descriptor, [serial_config(HEAD, tmp_path)])["top"] for _ in range(2)]


def test_the_tap_is_idle_until_asked_and_tells_what_a_slow_reader_missed(ends, descriptor):
    writer, reader = ends
    writer.offer(batch := corner(1000, noise_mm=0.1, missing=0.1))
    assert os.fstat(descriptor).st_blocks * 512 < batch.height_mm.nbytes / 10
    for is_recording in (False, True, False):
        assert reader.take(is_recording) is None
        writer.offer(batch)
        assert reader.take(is_recording).lost
        for _ in range(12):  # round the ring's end
            writer.offer(batch)
            taken = reader.take(is_recording)
            assert (taken.height_mm.tobytes(), taken.lost) == (batch.height_mm.tobytes(), 0)
        for _ in range(12):
            writer.offer(batch)
        taken = reader.take(is_recording)
        kept = 10_400 if is_recording else 1300
        assert (len(taken.position_mm), taken.lost) == (kept, 12_000 - kept)
        assert os.fstat(descriptor).st_blocks * 512 < 1.1 * taken.height_mm.nbytes


def test_a_pause_of_the_head_takes_no_reflectance_from_the_profiles_before_it(ends):
    writer, reader = ends
    reader.take(True)
    writer.offer(dataclasses.replace(corner(), reflectance=np.full((200, 512), 7, np.uint8)))
    writer.offer(no_profiles(HEAD))
    np.testing.assert_array_equal(reader.take(True).reflectance, 7)


def test_a_batch_that_was_being_written_while_its_ring_was_given_back_is_not_taken(ends, monkeypatch):
    writer, reader = ends
    reader.take(False)

    def interrupted(*arguments, put=tap._put):
        put(*arguments)
        reader.take(True)
        reader.take(False)

    with monkeypatch.context() as patch:
        patch.setattr(tap, "_put", interrupted)
        writer.offer(batch := corner())
    writer.offer(batch)
    taken = reader.take(False)
    assert (len(taken.height_mm), bool(taken.lost)) == (len(batch.height_mm), True)
    np.testing.assert_array_equal(taken.height_mm, batch.height_mm)
