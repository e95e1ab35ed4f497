"""A segment's wavelet details and its lowest cosine coefficients."""

import numpy as np

from billetscan.arrays import Doubles
from billetscan.kernels.jit import allocating_subroutine

# The high-pass filter of Daubechies' wavelet with four vanishing moments.
_DB4 = (
    -0.2303778133088965,
    0.7148465705529157,
    -0.6308807679298589,
    -0.027983769416859854,
    0.18703481171909309,
    0.030841381835560764,
    -0.0328830116668852,
    -0.010597401785069032,
)
_TAPS = len(_DB4)
_FREQUENCIES = 4


@allocating_subroutine
def wavelet_details(block: Doubles) -> Doubles:
    """The first level, profile by profile. A profile is mirrored at its ends."""
    rows, points = block.shape
    details = np.zeros((rows, (points + _TAPS - 1) // 2))
    for detail in range(details.shape[1]):
        for tap in range(_TAPS):
            point = (2 * detail + 1 - tap) % (2 * points)
            point, weight = min(point, 2 * points - 1 - point), _DB4[tap]
            for row in range(rows):
                details[row, detail] += weight * block[row, point]
    return details


@allocating_subroutine
def _cosine(sums: Doubles, frequency: int) -> float:
    total = 0.0
    for at in range(len(sums)):
        total += sums[at] * np.cos(np.pi * frequency * (at + 0.5) / len(sums))
    return float(total * np.sqrt(2.0 if frequency else 1.0))


@allocating_subroutine
def lowest_cosines(block: Doubles, coefficients: Doubles) -> None:
    """Of the orthonormal DCT-II: B00 to B03, then B10 to B30. Each is level one way, so sums will do."""
    rows, points = block.shape
    of_columns, of_rows = np.zeros(points), np.zeros(rows)
    for row in range(rows):
        for point in range(points):
            of_columns[point] += block[row, point]
            of_rows[row] += block[row, point]
    for frequency in range(_FREQUENCIES):
        coefficients[frequency] = _cosine(of_columns, frequency) / np.sqrt(block.size)
    for frequency in range(1, _FREQUENCIES):
        coefficients[_FREQUENCIES - 1 + frequency] = _cosine(of_rows, frequency) / np.sqrt(block.size)
