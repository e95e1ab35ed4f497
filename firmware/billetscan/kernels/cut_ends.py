"""Takes a billet's ragged, drooping cut out of the depth map, and leaves the flaws that reach it."""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.depth_map import OUTSIDE, points_in
from billetscan.kernels.jit import allocating_subroutine, kernel

_OFF_SURFACE_MM = 0.45
_ROW_SHARE = 0.2
_LASTING_SHARE = 0.7
_NARROWEST_MM = 8.0  # a narrower notch in the cut is a flaw
_ALLOWANCE_MM = 1.0


@allocating_subroutine
def _running_greatest(values: Ints, half: int) -> Ints:
    greatest = np.empty_like(values)
    for at in range(len(values)):
        near, most = values[max(0, at - half) : at + half + 1], values[at]
        for other in range(len(near)):
            most = max(most, near[other])
        greatest[at] = most
    return greatest


@kernel("i8(f4[:, :], f8, f8)", allocates=True)
def mask_cut_end(zone: Floats, dx_mm: float, dy_mm: float) -> int:
    """`zone` holds the rows that the cut may reach, outermost first. Returns how many it does reach."""
    rows, points = zone.shape
    off = ~(np.abs(zone) < _OFF_SURFACE_MM)
    # What goes on past the zone is a seam, a groove or the view beside the billet.
    lasting = off[rows // 2 :].sum(axis=0) > _LASTING_SHARE * (rows - rows // 2)
    counts = _running_greatest(lasting.astype(np.int32), points_in(_ALLOWANCE_MM, dx_mm)) == 0
    if not counts.any():
        return 0

    whole_rows = 0
    while whole_rows < rows and (off[whole_rows] & counts).sum() > _ROW_SHARE * counts.sum():
        whole_rows += 1
    reach = np.zeros(points, np.int32)
    for column in range(points):
        while (
            counts[column] and whole_rows + reach[column] < rows and off[whole_rows + reach[column], column]
        ):
            reach[column] += 1
    half, farthest = points_in(_NARROWEST_MM / 2, dx_mm), 0
    reach = _running_greatest(-_running_greatest(-reach, half), half + 1)
    for column in range(points):
        if whole_rows + reach[column]:
            stop = min(rows, whole_rows + reach[column] + points_in(_ALLOWANCE_MM, dy_mm))
            zone[:stop, column], farthest = OUTSIDE, max(farthest, stop)
    return farthest
