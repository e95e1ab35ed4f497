"""The decoding kernels against slow twins."""

import numpy as np
import pytest

from billetscan.kernels.decode import decode_12p, decode_16, decode_xz

NO_LINES = np.empty((0, 0), np.uint8)


@pytest.mark.parametrize(("decode", "bits"), [(decode_16, 16), (decode_12p, 12)])
@pytest.mark.parametrize("points", [2, 200, 518])
def test_counts_are_bits_in_a_row_lowest_first(decode, bits, points):
    lines = np.random.default_rng(points).integers(0, 256, (5, points * bits // 8 + 3), np.uint8)
    counts = np.array(
        [
            [int.from_bytes(line, "little") >> bits * at & 2**bits - 1 for at in range(points)]
            for line in lines
        ]
    )
    lowest_mm, highest_mm = 7 - 0.2 * 2**bits, 7 - 0.05 * 2**bits
    expected_mm = 7 - 0.25 * counts
    expected_mm[expected_mm < lowest_mm] = -np.inf
    expected_mm[(counts == counts[0, 0]) | (expected_mm > highest_mm)] = np.nan
    height_mm = np.empty(counts.shape, np.float32)
    decode(lines, np.array([-0.25, 7, counts[0, 0], lowest_mm, highest_mm], np.float32), height_mm)
    np.testing.assert_array_equal(height_mm, expected_mm)


def resampled(x, z, columns):
    height_mm = np.empty((1, columns), np.float32)
    lines = np.stack((x, z), axis=-1).astype("<u2").view(np.uint8).reshape(1, -1)
    decode_xz(
        lines, len(x), np.array([1, 0, 0, -1e5, 1e5, 0.125, -10], np.float32), height_mm, NO_LINES, NO_LINES
    )
    return height_mm[0]


@pytest.mark.parametrize("direction", [1, -1])
def test_uneven_points_are_interpolated_and_those_outside_are_left_out(direction):
    rng = np.random.default_rng(0)
    x, z = np.cumsum(rng.integers(3, 20, 300)), rng.integers(1, 1000, 300)
    expected_mm = np.interp(np.arange(200), x / 8 - 10, z)
    np.testing.assert_allclose(resampled(x[::direction], z[::direction], 200), expected_mm, atol=0.01)


def test_neither_a_missing_point_nor_a_shadow_is_bridged():
    x, z = 80 + 8 * np.array([0, 1, 2, 3, 4, 10, 11]), [5, 5, 0, 5, 5, 9, 9]
    assert np.flatnonzero(~np.isnan(resampled(x, z, 14))).tolist() == [0, 1, 3, 4, 10, 11]
