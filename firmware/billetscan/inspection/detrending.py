"""Removes the billet's shape and its shaking from a block of profiles, and leaves the relief."""

from typing import Protocol

import numpy as np

from billetscan.arrays import Flags, Floats, Ints
from billetscan.inspection.buffers import aligned
from billetscan.inspection.grid import Grid
from billetscan.kernels.fill import fill_missing
from billetscan.kernels.lanes import LANES, padded
from billetscan.kernels.poses import POSE_COLUMNS, SHIFT
from billetscan.kernels.quantile import MOST_VALUES
from billetscan.kernels.relief import detrend_block, restore_dips
from billetscan.kernels.sag import deepest_sag
from billetscan.kernels.section import VOTERS
from billetscan.kernels.smoothing import BORDER, LINES
from billetscan.kernels.svd import subtract_rank2

_NODE_MM = 0.8
_FEWEST_NODES = 48
_SWAY_MM = 12.0
_TALLEST_MM = 120.0
_SWAY_STEP_MM = 0.2  # a billet moves less between profiles; more is a fit that mistakes roll for sway
_CORNER_SLOPES = 0.8  # a section whose slope varies less looks the same when shifted


class Detrender(Protocol):
    def detrend(self, height_mm: Floats, is_new: bool, depth: Floats) -> None:
        """Move the sheet's `depth` up, and append the block's relief. `is_new` forgets the blocks before."""

    def restore_dips(self, steel: Ints, is_cut: Flags, depth: Floats, refits: Floats) -> None:
        """On the whole sheet, deepen the cracks across it that the last `detrend` sank into."""

    def section(self) -> tuple[Floats, float]:
        """The last block's smooth cross-section, and the spacing of its heights in mm."""

    def sag_mm(self, steel: Ints) -> float:
        """The depth of a groove that the last block's section has taken in, if the fit can tell. Else 0."""

    def sway_mm(self) -> Floats | None:
        """How far sideways each profile of the last block lay, if the fit can tell."""


class SectionFit:
    """Fits one smooth cross-section to each profile. Unlike the SVD, it leaves a seam its depth."""

    def __init__(self, grid: Grid, gain: float) -> None:
        self._head, self._gain, self._fresh = grid.head, float(gain), grid.sheet_rows - grid.block_rows
        self._stride = max(1, min(round(_NODE_MM / grid.head.dx_mm), grid.head.points // _FEWEST_NODES))
        self._node_mm = self._stride * grid.head.dx_mm
        samples = padded(-(-grid.head.points // self._stride))
        nodes = samples + padded(round(2 * max(_SWAY_MM / self._node_mm, 4)))
        self._samples = aligned(grid.sheet_rows, samples, np.nan)
        self._bare = aligned(1, samples, np.nan)
        self._section = aligned(1, nodes, 0)[0]
        self._poses = np.zeros((grid.sheet_rows, POSE_COLUMNS), np.float32)
        self._recentred_nodes = 0
        self._fine = aligned(2, padded(nodes * self._stride) + 4 * LANES, 0)
        self._scratch = (
            aligned(VOTERS, nodes + 2 * BORDER, np.nan),
            aligned(LINES, nodes + 2 * BORDER, np.nan),
            aligned(MOST_VALUES, LANES, 0),
            np.zeros((nodes + 3, 5)),
        )

    def detrend(self, height_mm: Floats, is_new: bool, depth: Floats) -> None:
        sampling, scales = (self._head.points, self._stride), (self._head.dx_mm, self._gain)
        state = self._samples, self._section, self._poses, self._fine, self._scratch
        self._recentred_nodes += detrend_block(height_mm, is_new, sampling, scales, *state, depth)

    def restore_dips(self, steel: Ints, is_cut: Flags, depth: Floats, refits: Floats) -> None:
        scales = self._node_mm, self._head.dy_mm, 1 / self._gain
        restore_dips(
            self._samples,
            self._section,
            self._poses,
            self._fine,
            self._stride,
            scales,
            self._bare,
            steel,
            is_cut,
            self._fresh,
            depth,
            refits,
        )

    def section(self) -> tuple[Floats, float]:
        first = (len(self._section) - self._samples.shape[1]) // 2
        return self._section[first : first + self._head.points // self._stride], self._node_mm

    def sag_mm(self, steel: Ints) -> float:
        return deepest_sag(self.section()[0], self._stride, self._head.dx_mm, steel)

    def sway_mm(self) -> Floats | None:
        is_corner = np.ptp(np.diff(self.section()[0])) > _CORNER_SLOPES * self._node_mm
        sway_mm = (self._poses[self._fresh :, SHIFT] + np.float32(self._recentred_nodes)) * np.float32(
            -self._node_mm
        )
        return sway_mm if is_corner and np.abs(np.diff(sway_mm)).mean() < _SWAY_STEP_MM else None


class RankTwoSvd:
    """The papers' method: fill the holes, then subtract the best approximation of rank 2."""

    def __init__(self, grid: Grid, gain: float) -> None:
        self._points, self._gain = grid.head.points, np.float32(gain)
        self._dx_mm, self._stride = grid.head.dx_mm, grid.points_in(_NODE_MM)
        self._last_mm = aligned(grid.block_rows, grid.columns, 0)

    def detrend(self, height_mm: Floats, is_new: bool, depth: Floats) -> None:
        depth[: -len(height_mm)] = depth[len(height_mm) :]
        depth = depth[-len(height_mm) :]
        self._last_mm[:] = height_mm  # the sheet's heights stay raw
        height_mm = self._last_mm
        sample = height_mm[:, ::16]
        finite = sample[np.isfinite(sample)]
        # A level patch of absurd heights has rank 1, and would vanish into the shape.
        missing = ~(np.abs(height_mm - (np.median(finite) if len(finite) else 0)) < _TALLEST_MM)
        height_mm[missing] = np.nan
        fill_missing(height_mm, self._points)
        subtract_rank2(height_mm, self._points, depth)
        depth *= self._gain
        # Filling bridges scattered points, but it must not pass a hole off as good steel.
        depth[1:-1][missing[:-2] & missing[1:-1] & missing[2:]] = np.nan

    def restore_dips(self, steel: Ints, is_cut: Flags, depth: Floats, refits: Floats) -> None:
        pass

    def section(self) -> tuple[Floats, float]:
        profiles = self._last_mm[:, : self._points : self._stride]
        shown = profiles[profiles.any(axis=1)]  # filling makes zeros of a profile with no steel
        return shown.sum(axis=0) / max(1, len(shown)), self._stride * self._dx_mm

    def sag_mm(self, steel: Ints) -> float:
        return 0.0

    def sway_mm(self) -> None:
        return None


DETRENDERS: dict[str, type[SectionFit] | type[RankTwoSvd]] = {"section": SectionFit, "svd": RankTwoSvd}
