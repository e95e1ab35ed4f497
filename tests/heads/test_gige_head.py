"""One head at a time: the receiver against the simulated head."""

import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from billetscan.heads.conveyor import Conveyor
from billetscan.heads.gige import stream
from billetscan.heads.gige.head import GigeHead
from billetscan.heads.head import HeadError
from billetscan.profiles import ProfileBatch
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.gige.head import SimulatedGigeHead, gige_config
from billetscan_tools.simulator.gige.payload import Build
from tests.heads.namespace import set_loopback_mtu
from tests.support import PATIENCE_S, eventually

pytestmark = pytest.mark.gige

ROWS = 200
WITH_REFLECTANCE = [{"ComponentSelector": "Reflectance", "ComponentEnable": "True"}]


def noise():
    rng = np.random.default_rng(0)
    height_mm = (10 + 0.005 * rng.integers(1, 2000, (ROWS, 512))).astype(np.float32)
    height_mm[rng.random(height_mm.shape) < 0.05] = np.nan
    return ProfileBatch("head", np.arange(ROWS) * 0.7, height_mm, rng.integers(0, 256, (ROWS, 512), np.uint8))


@contextmanager
def connected(build=None, expecting=None, **keys):
    config, belt = gige_config(PAPERS_HEAD, "127.0.0.2", **{"timeout_s": 10, **keys}), Belt(1820)
    with (
        closing(SimulatedGigeHead(config, belt, build)) as simulated,
        closing(GigeHead(msgspec.structs.replace(config, **expecting or {}), Conveyor())) as head,
    ):
        yield belt, simulated, head


def next_batch(head):
    deadline_s = time.monotonic() + PATIENCE_S
    while not ((batch := head.read()) and len(batch.position_mm)):
        assert time.monotonic() < deadline_s
    shine = None if batch.reflectance is None else batch.reflectance.copy()
    return replace(batch, height_mm=batch.height_mm.copy(), reflectance=shine)


def pass_noise(belt, head, meanwhile=lambda: None):
    """The rows with steel, and the profiles lost on the way."""
    batches = [next_batch(head)]
    belt.load({"head": noise()}, 60)
    meanwhile()
    while not batches[-1].missing.all() or all(batch.missing.all() for batch in batches):
        batches.append(next_batch(head))
    steel = ~np.concatenate([batch.missing for batch in batches]).all(axis=1)

    def joined(name):
        parts = [getattr(batch, name) for batch in batches]
        return None if parts[0] is None else np.concatenate(parts)[steel]

    lost = sum(batch.lost for batch in batches)
    return ProfileBatch("head", joined("position_mm"), joined("height_mm"), joined("reflectance"), lost)


def assert_whole(got):
    np.testing.assert_allclose(got.height_mm, noise().height_mm, atol=1e-3)
    np.testing.assert_allclose(np.diff(got.position_mm), 0.7, atol=0.011)
    assert got.lost == 0


def pixel_format(name, *more):
    return {"features": [{"PixelFormat": name}, *more]}


MAKES = {
    "C16 with offset and another invalid value": (Build(offset_mm=-50, invalid=65_535), {}),
    "Mono16 from an AT head": (Build(spare_lines=5), {"chunks": "at", **pixel_format("Mono16")}),
    "C12p": (Build(offset_mm=5), pixel_format("Coord3D_C12p")),
    "Mono12p at a fixed speed": (
        Build(offset_mm=5),
        {"chunks": "none", "position": "fixed", "line_speed_mm_s": 1820, **pixel_format("Mono12p")},
    ),
    "XZ": (Build(x_counts=8), pixel_format("Coord3D_AC16")),
    "XZ with reflectance": (
        Build(),
        {"reflectance": True, **pixel_format("Coord3D_AC16", *WITH_REFLECTANCE)},
    ),
    "multipart": (Build(), {"reflectance": True, "features": WITH_REFLECTANCE}),
    "scale in padded chunks": (Build(offset_mm=3, scale_in_chunks=True, padding_bytes=40), {}),
    "Z grows away": (Build(offset_mm=-100), {"z_grows_away": True, "encoder_counts_down": True}),
    "counters wrap": (Build(first_count=2**31 - 20_000, first_frame=65_530), {"frame_profiles": 64}),
}


@pytest.mark.parametrize(("build", "keys"), MAKES.values(), ids=MAKES)
def test_every_make_delivers_the_heights_that_it_saw_despite_loss(build, keys):
    with connected(build, **keys) as (belt, simulated, head):
        simulated.loss = 0.03
        got = pass_noise(belt, head)
    assert_whole(got)
    assert simulated.dropped
    if keys.get("reflectance"):
        np.testing.assert_array_equal(got.reflectance[~got.missing], noise().reflectance[~got.missing])


@pytest.mark.parametrize(("rate_hz", "has_packet_socket"), [(2600, False), (10_000, True)])
def test_only_a_fast_head_gets_a_packet_socket(monkeypatch, rate_hz, has_packet_socket):
    monkeypatch.setattr(stream, "allowed_buffer_bytes", lambda: stream.SOCKET_BUFFER_BYTES)
    with connected(expecting={"rate_hz": rate_hz}) as (belt, simulated, head):
        simulated.loss = 0.03
        assert_whole(pass_noise(belt, head))
        assert ("socket:[" in Path("/proc/self/maps").read_text()) == has_packet_socket


def test_the_configuration_overrides_the_scale_and_cuts_off_the_conveyor():
    keys = {"height_step_mm": 0.01, "height_offset_mm": 1.0, "min_height_mm": 25.005, "max_height_mm": 35.005}
    with connected(**keys) as (belt, _, head):
        got = pass_noise(belt, head)
    expected_mm = 2 * noise().height_mm + 1
    expected_mm[(expected_mm < 25.005) | (expected_mm > 35.005)] = np.nan
    np.testing.assert_allclose(got.height_mm, expected_mm, atol=1e-4)


def test_frames_that_never_come_are_counted_and_leave_their_gap():
    with connected(timeout_s=2) as (_, simulated, head):
        batches = [next_batch(head)]
        simulated.loss = 1
        eventually(lambda: simulated.dropped > 100)
        simulated.loss = 0
        while not batches[-1].lost:
            batches.append(next_batch(head))
    gap_mm = batches[-1].position_mm[0] - batches[-2].position_mm[-1]
    assert gap_mm == pytest.approx((batches[-1].lost + 1) * 0.7, abs=0.02)


def test_a_pause_inside_a_frame_loses_nothing():
    with connected(trigger="encoder", timeout_s=1.5) as (belt, simulated, head):
        assert_whole(pass_noise(belt, head, lambda: simulated.pause(1)))


def test_a_standing_line_is_told_from_a_dead_head():
    with connected(trigger="encoder", timeout_s=1) as (belt, simulated, head):
        next_batch(head)
        belt.drive(0, stopped_s := time.monotonic())
        eventually(
            lambda: (
                (batch := head.read()) and not len(batch.position_mm) and time.monotonic() > stopped_s + 1.2
            )
        )
        simulated.power_off()
        with pytest.raises(HeadError, match=r"^127.0.0.2 does not answer$"):
            next_batch(head)


@pytest.mark.parametrize(
    ("is_dead", "message"), [(True, "does not answer"), (False, "sends no whole frames")]
)
def test_a_dead_head_is_told_from_a_blocked_stream(is_dead, message):
    with connected(timeout_s=1) as (_, simulated, head):
        next_batch(head)
        simulated.loss = 1
        if is_dead:
            simulated.power_off()
        with pytest.raises(HeadError, match=message):
            eventually(lambda: head.read() and False)


def test_a_head_that_restarts_is_set_up_again():
    with connected(**pixel_format("Coord3D_AC16")) as (belt, simulated, head):
        before = next_batch(head)
        simulated.power_on()
        with pytest.raises(HeadError, match="has restarted"):
            eventually(lambda: head.read() and False)
        after = next_batch(head)
        assert after.position_mm[0] - before.position_mm[-1] > 0.7 * after.lost > 300
        assert_whole(pass_noise(belt, head))


@pytest.mark.parametrize(
    ("expecting", "message"),
    [
        ({"packet_bytes": 9000}, "packets of 9000 bytes over a link whose MTU is 1500"),
        ({"dx_mm": 0.2}, "has its points 0.1 mm apart"),
        ({"features": [{"Scan3dOutputMode": "UncalibratedC"}]}, "set the key height_step_mm"),
        ({"points": 256}, "sends 512 points"),
        ({"chunks": "at"}, "sends no chunk 0x11119999"),
        ({"reflectance": True}, "no Mono8 reflectance"),
        ({"address": "127.0.0.9", "timeout_s": 0.2}, "does not answer"),
        ({"address": "192.0.2.1"}, "cannot be reached: Network is unreachable"),
        ({"features": [{"Exposure": "5"}]}, "has no feature Exposure"),
        ({"features": [{"ExposureTime": "1,5"}]}, "refuses ExposureTime: 1,5"),
        (pixel_format("Mono99"), "refuses PixelFormat: Mono99"),
        (pixel_format("Mono8"), "sends the pixel format 0x01080001"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_head_that_does_not_fit_says_why(expecting, message):
    set_loopback_mtu(1500)
    with connected(expecting=expecting) as (_, _, head), pytest.raises(HeadError, match=message):
        next_batch(head)


def test_a_head_is_not_shared():
    with connected() as (_, _, head):
        next_batch(head)
        with pytest.raises(HeadError, match="controlled by another program"):
            GigeHead(gige_config(PAPERS_HEAD, "127.0.0.2", timeout_s=10), Conveyor()).read()
        assert next_batch(head).lost == 0
