"""`billetscan record`, and a recording in the place of its heads."""

import itertools
import math
import subprocess
import time
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from billetscan.cli import main
from billetscan.config.schema import Config
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import HeadFailure
from billetscan.heads.recorder import Recorder
from billetscan.heads.recording import read_recording
from billetscan.heads.recording_format import END, start_bytes
from billetscan.heads.sources import open_sources
from billetscan.plc.states import Reason
from billetscan.profiles import ProfileBatch, TravelSample
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.serial_head import SimulatedHead, empty_conveyor, serial_config
from tests.inspection.streams import HEAD, crack, on_conveyor, steel
from tests.support import BILLETSCAN, PATIENCE_S


def written(path, head):
    path.write_bytes(msgspec.yaml.encode(Config([head])))
    return path


@pytest.fixture
def live(tmp_path):
    return replace(serial_config(PAPERS_HEAD, tmp_path / "port"), timeout_s=30)


@pytest.fixture
def short(tmp_path, live):
    """A replay head of two batches, 0.2 s apart."""
    with closing(Recorder(tmp_path / "short.bsrec", [PAPERS_HEAD])) as recorder:
        for batch in empty_conveyor(PAPERS_HEAD, 11):
            recorder.write(batch)
            time.sleep(0.2)
    return replace(live, type="replay", file=str(tmp_path / "short.bsrec"))


def test_a_replay_as_a_head_prints_exactly_the_live_result(tmp_path, live):
    def record(head, name):
        return [
            BILLETSCAN,
            "record",
            written(tmp_path / "box.yaml", head),
            tmp_path / name,
            "--billets=1",
            "--json",
        ]

    with (
        closing(SimulatedHead(live, buffer_s=math.inf)) as head,
        subprocess.Popen(record(live, "a.bsrec"), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder,
    ):
        try:
            head.start()
            assert b"delivering" in recorder.stderr.readline()
            head.show(empty_conveyor(PAPERS_HEAD, 600))
            head.show(draw_billet(1, length_mm=800, flaws=3).batches(8))
            live_result, _ = recorder.communicate(timeout=PATIENCE_S)
        finally:
            recorder.kill()
    assert (recorder.returncode, msgspec.json.decode(live_result)["verdict"]) == (0, "defective")
    assert not read_recording(tmp_path / "a.bsrec").is_cut
    played = replace(live, type="replay", file="a.bsrec", full_speed=True)
    assert subprocess.check_output(record(played, "b.bsrec"), timeout=PATIENCE_S) == live_result


def test_a_loop_goes_on_where_it_ended(short):
    (source,) = open_sources([replace(short, loop=True, full_speed=True)], Conveyor())
    position_mm = np.concatenate([batch.position_mm for batch in itertools.islice(source, 6)])
    np.testing.assert_allclose(position_mm, 0.7 * np.arange(48))


def test_a_replay_keeps_the_recorded_pace_and_then_is_a_failed_head(short):
    (source,), started_s = open_sources([short], Conveyor()), time.monotonic()
    batches = list(itertools.takewhile(lambda each: not isinstance(each, HeadFailure), source))
    assert sum(len(each.position_mm) for each in batches if isinstance(each, ProfileBatch)) == 16
    assert time.monotonic() - started_s >= 0.2
    assert next(source).cause.endswith("short.bsrec has ended")


def test_check_says_what_a_recording_holds_if_not_the_head(tmp_path, short):
    result = CliRunner().invoke(
        main, ["check", str(written(tmp_path / "box.yaml", replace(short, dx_mm=0.2)))]
    )
    assert (result.exit_code, "It has head: points 512, dx_mm 0.1" in result.output) == (2, True)


def corrupt_last_batch(head):
    data = bytearray(Path(head.file).read_bytes())
    data[-len(END) - 8] ^= 0xFF
    Path(head.file).write_bytes(data)


def truncate_before_first_batch(head):
    Path(head.file).write_bytes(start_bytes([PAPERS_HEAD]) + b"junk" * 50)


@pytest.mark.parametrize(
    ("damage", "expected"),
    [(corrupt_last_batch, "damaged at byte"), (truncate_before_first_batch, "no profiles of head 'head'")],
)
def test_check_reads_the_whole_recording(tmp_path, short, damage, expected):
    damage(short)
    result = CliRunner().invoke(main, ["check", str(written(tmp_path / "box.yaml", short))])
    assert (result.exit_code, expected in result.output) == (2, True)


@pytest.mark.parametrize("loop", [False, True])
def test_a_damaged_replay_is_a_failed_head_with_that_cause(short, loop):
    corrupt_last_batch(short)
    (source,) = open_sources([replace(short, loop=loop, full_speed=True)], Conveyor())
    batch, *failures = itertools.islice(source, 3)
    assert isinstance(batch, ProfileBatch)
    assert all("short.bsrec: damaged at byte" in failure.cause for failure in failures)


def test_a_looped_replay_that_is_deleted_is_a_failed_head(short):
    (source,) = open_sources([replace(short, loop=True, full_speed=True)], Conveyor())
    next(source)
    Path(short.file).unlink()
    assert list(itertools.islice(source, 2))[-1].cause.endswith("No such file or directory")


def test_a_stalled_encoder_in_a_recording_is_not_good(tmp_path):
    scan = on_conveyor(steel(1200, [crack(600)]))
    position_mm = np.cumsum(~np.isin(np.arange(len(scan)), np.arange(2200, 2600))) * HEAD.dy_mm
    with closing(Recorder(tmp_path / "stall.bsrec", [HEAD])) as recorder:
        for rows in np.array_split(np.arange(len(scan)), 150):
            recorder.write(ProfileBatch(HEAD.name, position_mm[rows], scan[rows]))
    output = CliRunner().invoke(main, ["inspect", str(tmp_path / "stall.bsrec"), "--json"]).stdout
    assert ('"good"' in output, '"cause": "encoder_fault"' in output) == (False, True)


def test_a_recording_keeps_the_background_and_the_reason_of_a_failure(tmp_path):
    batch = ProfileBatch(
        "head", np.zeros(2), np.zeros((2, 512), np.float32), has_background=np.array([False, True])
    )
    with closing(Recorder(tmp_path / "a.bsrec", [PAPERS_HEAD])) as recorder:
        recorder.write(batch)
        recorder.write(HeadFailure("head", "stalls", Reason.ENCODER_FAULT, TravelSample(5.0, 70.0)))
    stored, failure = read_recording(tmp_path / "a.bsrec")
    assert stored.has_background.tolist() == [False, True]
    assert (failure.reason, failure.last_valid.travel_mm) == (Reason.ENCODER_FAULT, 70)
