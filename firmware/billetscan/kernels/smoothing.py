"""Draws a smooth curve through heights, passing over grooves and bumps as if they were not there."""

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, is_nan, load, put, store, where
from billetscan.kernels.quantile import MOST_VALUES, quantiles

# Rows of `lines`, each as long as the section plus BORDER on either side.
HEIGHT, WEIGHT, _SLOPE, _BASE, _REST = range(5)
LINES = 5
BORDER = 2 * LANES

_SLOPE_REACH_MM = 4.0
_LEVEL_REACH_MM = 11.0  # so a groove up to this wide stays out of the section
_OUTLIER_MM = 0.3
_OUTLIER_WEIGHT = 0.03
_STIFFNESS_MM = 1.2
_UNSEEN_WEIGHT = 1e-6


@subroutine
def _running_median(
    lines: Floats, line: int, first: int, stop: int, reach: int, even: bool, stack: Floats
) -> None:
    """Into the _BASE line. An `even` window shrinks on both sides at an end, and so keeps a ramp as it is."""
    for node in range(first, stop, LANES):
        for offset in range(-reach, reach + 1):
            value = load(lines, (line, node + offset))
            if even and abs(offset) > 2:
                value = where(is_nan(load(lines, (line, node - offset))), np.nan, value)
            put(stack, offset + reach, value)
        store(lines, (_BASE, node), quantiles(stack, 2 * reach + 1, 0.5, 0.5)[0])


@subroutine
def _bridge_gaps(height: Floats, first: int, stop: int) -> None:
    known = first
    for node in range(first + 1, stop):
        if not np.isnan(height[node]):
            for between in range(known + 1, node):
                height[between] = height[known] + (height[node] - height[known]) * (between - known) / (
                    node - known
                )
            known = node


@subroutine
def _replace_outliers(lines: Floats, first: int, stop: int, node_mm: float, stack: Floats) -> None:
    # An intact section's slope only falls, or only rises, so a running median of the slope keeps its
    # shape exactly. A running median of the heights would flatten the corner.
    height, weight = lines[HEIGHT], lines[WEIGHT]
    lines[_SLOPE:] = np.nan
    for node in range(first + 1, stop):
        lines[_SLOPE, node] = height[node] - height[node - 1]
    _running_median(
        lines, _SLOPE, first, stop, min(round(_SLOPE_REACH_MM / node_mm), MOST_VALUES // 2), True, stack
    )
    shape = height[first]
    for node in range(first, stop):
        shape += lines[_BASE, node] if node > first else 0
        lines[_REST, node] = height[node] - shape
    for beyond in range(
        min(LANES, stop - first)
    ):  # mirrored, or a groove near the edge would outvote the steel
        lines[_REST, first - 1 - beyond] = lines[_REST, first + beyond]
        lines[_REST, stop + beyond] = lines[_REST, stop - 1 - beyond]
    _running_median(
        lines, _REST, first, stop, min(round(_LEVEL_REACH_MM / node_mm), MOST_VALUES // 2), False, stack
    )
    for node in range(first, stop):
        outlier_mm = lines[_REST, node] - lines[_BASE, node]
        if abs(outlier_mm) > _OUTLIER_MM or weight[node] == 0:
            height[node] -= outlier_mm
            weight[node] = _OUTLIER_WEIGHT


@subroutine
def _whittaker(height: Floats, weight: Floats, stiffness: float, bands: Doubles, curve: Floats) -> None:
    """Least squares with a penalty on third differences, by a banded LDL factorisation."""
    nodes = len(curve)
    bands[:] = 0
    difference = (-1.0, 3.0, -3.0, 1.0)
    for node in range(nodes):
        bands[node, 0] += weight[node]
        bands[node, 4] = weight[node] * height[node]
        if node + 3 < nodes:
            for one in range(4):
                for other in range(one, 4):
                    bands[node + one, other - one] += stiffness * difference[one] * difference[other]
    for node in range(nodes):
        inverse = 1 / bands[node, 0]
        for one in range(1, 4):
            factor = bands[node, one] * inverse
            for other in range(one, 4):
                bands[node + one, other - one] -= factor * bands[node, other]
            bands[node + one, 4] -= factor * bands[node, 4]
        bands[node, 0] = inverse
    for node in range(nodes - 1, -1, -1):
        for one in range(1, 4):
            bands[node, 4] -= bands[node, one] * bands[node + one, 4]
        bands[node, 4] *= bands[node, 0]
        curve[node] = bands[node, 4]


@kernel("void(f4[:, ::1], f8, f4[:, ::1], f8[:, ::1], f4[::1])")
def smooth(lines: Floats, node_mm: float, stack: Floats, bands: Doubles, curve: Floats) -> None:
    """Fit `curve` to the HEIGHT line (NaN: unseen) by its WEIGHT. If too little is seen, leave it as it is.

    Scratch: `stack` is [MOST_VALUES, LANES] and `bands` is [nodes + 3, 5].
    """
    height, weight = lines[HEIGHT], lines[WEIGHT]
    first, stop, seen = len(height), 0, 0
    for node in range(BORDER, BORDER + len(curve)):
        if np.isnan(height[node]):
            weight[node] = 0
        else:
            first, stop, seen = min(first, node), node + 1, seen + 1
    if seen < 4:
        return
    _bridge_gaps(height, first, stop)
    _replace_outliers(lines, first, stop, node_mm, stack)

    # Beyond the view a flank most likely goes on straight.
    lever = min(4, stop - first - 1)
    for node in range(BORDER, first):
        height[node] = height[first] + (height[first] - height[first + lever]) * (first - node) / lever
        weight[node] = _UNSEEN_WEIGHT * (first - node) ** 3
    for node in range(stop, BORDER + len(curve)):
        height[node] = (
            height[stop - 1] + (height[stop - 1] - height[stop - 1 - lever]) * (node + 1 - stop) / lever
        )
        weight[node] = _UNSEEN_WEIGHT * (node + 1 - stop) ** 3
    _whittaker(height[BORDER:], weight[BORDER:], (_STIFFNESS_MM / node_mm) ** 6, bands, curve)
