"""The shape of all the points of an image that lie past a threshold, taken together. Sizes are in mm."""

import numpy as np

from billetscan.arrays import Doubles, Flags
from billetscan.kernels.jit import allocating_subroutine

SHAPE_MEASURES = 9

# The error likelihood's Gaussian is long and narrow, as cracks are.
_SPREAD_ALONG_MM, _SPREAD_ACROSS_MM = 1.5, 0.25
_REACH = 2.0  # in spreads


@allocating_subroutine
def past(image: Doubles, threshold: float) -> Flags:
    """Above a positive threshold or below a negative one, inside a clear border of one point."""
    rows, points = image.shape
    marked = np.zeros((rows + 2, points + 2), np.bool_)
    for row in range(rows):
        for point in range(points):
            marked[row + 1, point + 1] = image[row, point] * np.sign(threshold) > abs(threshold)
    return marked


@allocating_subroutine
def _euler_number(marked: Flags) -> int:
    """Regions less holes, where corners join regions, from the patterns of 2 x 2 points."""
    quarters = 0
    for row in range(len(marked) - 1):
        for point in range(marked.shape[1] - 1):
            a, b = np.int64(marked[row, point]), np.int64(marked[row, point + 1])
            c, d = np.int64(marked[row + 1, point]), np.int64(marked[row + 1, point + 1])
            count = a + b + c + d
            quarters += int(count == 1) - int(count == 3) - 2 * int((count == 2) & (a == d))
    return quarters // 4


@allocating_subroutine
def _ellipse(rows: Doubles, points: Doubles, dx_mm: float, dy_mm: float) -> tuple[float, float, float]:
    """The axes and the angle of the ellipse with the same second moments. Sums of whole numbers are exact."""
    count, row_sum, point_sum = len(rows), rows.sum(), points.sum()
    along = (count * (rows * rows).sum() - row_sum**2) * (dy_mm / count) ** 2
    across = (count * (points * points).sum() - point_sum**2) * (dx_mm / count) ** 2
    both = (count * (rows * points).sum() - row_sum * point_sum) * dx_mm * dy_mm / count**2
    middle, half_gap = (along + across) / 2, np.hypot((along - across) / 2, both)
    angle = np.arctan2(2 * both, along - across) / 2
    return 4 * np.sqrt(middle + half_gap), 4 * np.sqrt(max(0.0, middle - half_gap)), angle


@allocating_subroutine
def measure_shape(marked: Flags, dx_mm: float, dy_mm: float, shape: Doubles) -> None:
    """Area and polar mean distance; where `shape` has room, then Euler number, eccentricity, major and
    minor axis, orientation, equivalent diameter and extent. With no point marked, all are 0.
    """
    shape[:] = 0
    if not marked.any():
        return
    row_numbers, point_numbers = np.nonzero(marked)
    rows, points = row_numbers.astype(np.float64), point_numbers.astype(np.float64)
    shape[0] = len(rows) * dx_mm * dy_mm
    shape[1] = np.sqrt(((rows - rows.mean()) * dy_mm) ** 2 + ((points - points.mean()) * dx_mm) ** 2).mean()
    if len(shape) < SHAPE_MEASURES:
        return
    major, minor, angle = _ellipse(rows, points, dx_mm, dy_mm)
    shape[2] = _euler_number(marked)
    shape[3] = np.sqrt(1 - (minor / major) ** 2) if major else 0.0
    shape[4], shape[5], shape[6] = major, minor, angle
    shape[7] = np.sqrt(4 * shape[0] / np.pi)
    shape[8] = len(rows) / ((rows.max() - rows.min() + 1) * (points.max() - points.min() + 1))


@allocating_subroutine
def _blurred_and_turned(image: Doubles, spread: float) -> Doubles:
    """Each row under a Gaussian of `spread` points, as a column."""
    reach = int(_REACH * spread + 0.5)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / spread) ** 2)
    weights /= weights.sum()
    rows, points = image.shape
    blurred = np.zeros((points, rows))
    for row in range(rows):
        for point in range(points):
            if image[row, point]:
                for near in range(max(0, point - reach), min(points, point + reach + 1)):
                    blurred[near, row] += image[row, point] * weights[near - point + reach]
    return blurred


@allocating_subroutine
def error_likelihood(sunken: Flags, dx_mm: float, dy_mm: float) -> float:
    """The greatest weighted share of sunken points around any place, from 0 to 1."""
    if not sunken.any():
        return 0.0
    across = _blurred_and_turned(sunken.astype(np.float64), _SPREAD_ACROSS_MM / dx_mm)
    return float(_blurred_and_turned(across, _SPREAD_ALONG_MM / dy_mm).max())
