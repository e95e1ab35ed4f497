"""A small rough surface, and ways to read it back."""

import numpy as np
import pytest

from billetscan.errors import InputError
from billetscan.heads.recording_format import END, entry_bytes, start_bytes
from billetscan.scan_files.reading import read_heights
from billetscan.scan_files.settings import Reading

ROWS, POINTS = 12, 40


def surface(level_mm=20.0, holes=True):
    """Whole microns, so that every format can hold it."""
    height_mm = np.round(level_mm + np.random.default_rng(1).normal(0, 0.05, (ROWS, POINTS)), 3)
    if holes:
        height_mm[3, 5:9] = height_mm[0, 0] = height_mm[7, -1] = np.nan
    return height_mm


def counts(missing=0, dtype="u2"):
    """`surface()` in microns."""
    return np.nan_to_num(np.round(surface() * 1000), nan=missing).astype(dtype)


def record(path, heads, deliveries):
    path.write_bytes(start_bytes(heads) + b"".join(entry_bytes(0.0, each) for each in deliveries) + END)
    return path


def read(path, **options):
    return read_heights(path, Reading(**options))


def assert_reads(path, expected_mm, pitch_mm=None, **options):
    heights = read(path, **options)
    assert heights.height_mm.dtype == np.float32
    assert heights.height_mm.shape == expected_mm.shape
    np.testing.assert_allclose(heights.height_mm, expected_mm, atol=1e-4)
    assert (heights.dx_mm, heights.dy_mm) == (pytest.approx(pitch_mm, rel=1e-3) if pitch_mm else (None, None))


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read(path, **options)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}: ")
    return line.removeprefix(f"{path}: ")
