import math
import time
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from billetscan.heads.conveyor import Conveyor
from billetscan.heads.head import HeadError
from billetscan.heads.serial_head import SerialHead
from billetscan.heads.serial_protocol import Frame, encode
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.serial_head import Pty, SimulatedHead, serial_config
from tests.support import PATIENCE_S, eventually


@pytest.fixture
def config(tmp_path):
    return replace(serial_config(PAPERS_HEAD, tmp_path / "port"), timeout_s=PATIENCE_S)


@pytest.fixture
def head(config):
    with closing(SerialHead(config, Conveyor())) as head:
        yield head


@pytest.fixture
def cable(config):
    with closing(Pty(config.port)) as cable:
        yield cable


def profile(counter, points=512):
    return encode(Frame(1, counter, counter * 70, np.full(points, 20_000, "<u2").tobytes()))


def send(cable, data):
    while data:
        data = cable.write(data, timeout_s=1)


def read_until(head, enough):
    batches = []

    def read():
        batches.extend(filter(None, [head.read()]))
        return batches and enough(batches)

    eventually(read)
    return batches


def joined(batches, name):
    return np.concatenate([getattr(batch, name) for batch in batches])


def test_a_simulated_billet_arrives_whole_and_no_sooner_than_it_is_scanned(config):
    config = replace(config, reflectance=True)
    billet = draw_billet(1, length_mm=500, flaws=1, reflectance=True)
    with (
        closing(SimulatedHead(config, buffer_s=math.inf).start()) as simulated,
        closing(SerialHead(config, Conveyor())) as head,
    ):
        read_until(head, any)
        head_end_s = simulated.show(billet.batches(8))
        batches = read_until(head, lambda seen: seen[-1].missing.all() and not joined(seen, "missing").all())
    assert time.monotonic() - head_end_s.result() > (billet.profiles - 8) / 2600

    def steel(missing):
        rows = np.flatnonzero(~missing.all(axis=1))
        return slice(rows[0], rows[-1] + 1)

    got, sent = steel(joined(batches, "missing")), steel(np.isnan(billet.scan()))
    np.testing.assert_allclose(joined(batches, "height_mm")[got], billet.scan()[sent], atol=0.0026)
    reflectance = joined(list(billet.batches(8)), "reflectance")
    np.testing.assert_array_equal(joined(batches, "reflectance")[got], reflectance[sent])
    np.testing.assert_allclose(np.diff(joined(batches, "position_mm")), 0.7)
    assert batches[0].height_mm.dtype == np.float32
    assert not any(batch.lost for batch in batches)


def test_a_reader_that_falls_behind_counts_what_it_lost(config, head):
    with closing(SimulatedHead(config, buffer_s=0.1).start()):
        first = read_until(head, any)
        time.sleep(0.4)
        batches = first + read_until(head, lambda seen: seen[-1].lost)
    position_mm = joined(batches, "position_mm")
    taken = round((position_mm[-1] - position_mm[0]) / 0.7) + 1
    assert sum(batch.lost for batch in batches) == taken - len(position_mm) > 0


def test_garbage_costs_only_the_profiles_that_it_touches(head, cable):
    head.read()
    send(cable, b"\x55\0login: \0" + profile(0) + profile(1)[:300] + profile(2) + profile(3))
    batches = read_until(head, lambda seen: seen[-1].position_mm[-1] > 2)
    np.testing.assert_allclose(joined(batches, "position_mm"), [0, 2.1])
    np.testing.assert_allclose(joined(batches, "height_mm"), 100)
    assert sum(batch.lost for batch in batches) == 2


def test_a_port_that_is_missing_or_vanishes_is_opened_when_it_is_back(config, head):
    for counter, lost in ((0, 0), (100, 99)):
        with pytest.raises(HeadError, match=r"cannot open .*port: No such file or directory$"):
            head.read()
        with closing(Pty(config.port)) as cable:
            head.read()
            send(cable, profile(counter))
            batch = eventually(head.read)
            assert (batch.position_mm[0], batch.lost) == (pytest.approx(counter * 0.7), lost)
        with pytest.raises(HeadError, match=r"^lost "):
            eventually(head.read)


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "no profiles"), (b"noise\0", "damaged frames"), (profile(0, points=256), "256 points without")],
    ids=["silence", "noise", "another head"],
)
def test_a_head_that_sends_nothing_usable_says_why(config, cable, data, message):
    def complaint():
        send(cable, data)
        try:
            assert head.read() is None
        except HeadError as error:
            return message in str(error)
        return False

    with closing(SerialHead(replace(config, timeout_s=0.2), Conveyor())) as head:
        eventually(complaint)


def test_a_port_is_not_shared(config, head, cable):
    head.read()
    with pytest.raises(HeadError, match="in use by another program"):
        SerialHead(config, Conveyor()).read()


def test_a_plain_file_is_no_port(config, head, tmp_path):
    (tmp_path / "port").touch()
    with pytest.raises(HeadError, match="cannot open"):
        head.read()
