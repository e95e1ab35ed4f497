import numpy as np
import pytest

from billetscan.errors import InputError
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.scan_files.reading import read_scans
from billetscan.scan_files.settings import Reading
from tests.scan_files.samples import record

HEAD = HeadGeometry("top", 32, 0.1, 1.0)


def scan_of(tmp_path, *positions_mm):
    """Each profile is as high as its position."""
    batches = [
        ProfileBatch("top", np.array(at_mm, "f8"), np.outer(at_mm, np.ones(32)).astype("f4"))
        for at_mm in positions_mm
    ]
    (scan,) = read_scans(record(tmp_path / "a.BSREC", [HEAD], batches), Reading())
    assert scan.head == HEAD
    return scan.height_mm[:, 0]


def test_lost_profiles_are_blind_and_stops_and_reversals_are_dropped(tmp_path):
    heights = scan_of(tmp_path, [10, 11, 11, 12], [11, 10], [11, 12, 13, 16], [18])
    np.testing.assert_array_equal(heights, [10, 11, 12, 13, np.nan, np.nan, 16, np.nan, 18])


@pytest.mark.parametrize("spacing_mm", [0.3, 0.8, 1.3])
def test_another_speed_neither_shifts_nor_blinds(tmp_path, spacing_mm):
    heights = scan_of(tmp_path, np.arange(0, 100, spacing_mm))
    np.testing.assert_allclose(heights, np.arange(len(heights)), atol=1)
    assert len(heights) == pytest.approx(100, abs=1)


def test_a_leap_past_the_limit_is_refused_before_it_is_filled(tmp_path):
    with pytest.raises(InputError, match="limit"):
        scan_of(tmp_path, [0, 1e12])


def test_a_long_recording_is_refused_before_its_profiles_are_gathered(tmp_path, monkeypatch):
    monkeypatch.setattr("billetscan.scan_files.recordings.MOST_POINTS", 32 * 500)
    assert len(scan_of(tmp_path, *np.arange(500)[:, None])) == 500
    monkeypatch.delattr("billetscan.scan_files.recordings._Grid")
    with pytest.raises(InputError, match="limit of 16,000"):
        scan_of(tmp_path, *np.arange(700)[:, None])
