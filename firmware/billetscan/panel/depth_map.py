"""A flaw's excerpt as a map of depths, ready to draw."""

import numpy as np
from msgspec import Struct

from billetscan.panel.relief import relief_mm
from billetscan.results import Excerpt, Flaw

_RIM_MM = 0.7  # a flaw's walls reach a little past its measured extent


class DepthMap(Struct, frozen=True):
    start_mm: float
    across_mm: float
    dx_mm: float
    dy_mm: float
    depth_mm: list[list[float]]  # a row for each profile; positive is into the steel, NaN is no return


def depth_map(excerpt: Excerpt, flaw: Flaw) -> DepthMap:
    height_mm = np.frombuffer(excerpt.heights_mm, "<f4").reshape(-1, excerpt.columns)
    along_mm = excerpt.start_mm + np.arange(len(height_mm)) * excerpt.dy_mm
    across_mm = excerpt.across_mm + np.arange(excerpt.columns) * excerpt.dx_mm
    flawed = np.outer(
        (along_mm >= flaw.start_mm - _RIM_MM) & (along_mm <= flaw.end_mm + _RIM_MM),
        np.abs(across_mm - flaw.across_mm) <= flaw.width_mm / 2 + _RIM_MM,
    )
    depth_mm = -relief_mm(height_mm, excerpt.dx_mm, flawed).astype(np.float64).round(2)
    return DepthMap(excerpt.start_mm, excerpt.across_mm, excerpt.dx_mm, excerpt.dy_mm, depth_mm.tolist())
