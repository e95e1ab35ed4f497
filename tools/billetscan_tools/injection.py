"""Cuts simulated flaws into a real scan, so that a model is taught and tested on the plant's own surface."""

import dataclasses
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from billetscan.arrays import Doubles, Floats
from billetscan.errors import InputError
from billetscan.inspection.model import Pipeline
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan_tools.onlooking import look_on, scan_rows
from billetscan_tools.simulator.flaws import TrueFlaw, carve
from billetscan_tools.simulator.patch import Indices
from billetscan_tools.simulator.placement import FlawMix, place_flaws
from billetscan_tools.specimen import Specimen

_EDGE_MM = 2.5
_SLOPE_OVER_MM = 3.0
_STEEPEST = 2.0
_CLEAR_OF_FLAWS_MM = 25.0
_SPIKE_MM = 0.8
_MOST_SPOILED = 0.25


def inject(rng: Generator, specimen: Specimen, count: int, mix: FlawMix) -> Specimen:
    """A copy with up to `count` more flaws: none near a known one, or where glare would bury it."""
    head, height_mm = specimen.head, specimen.height_mm.astype(np.float32)
    seen = np.isfinite(height_mm[:: max(1, len(height_mm) // 500)])
    seen = seen[seen.any(axis=1)]
    steel = np.flatnonzero(seen.mean(axis=0) > 0.7) if len(seen) else np.array([])
    if len(steel) * head.dx_mm < 3 * _EDGE_MM:
        raise InputError(f"a scan shows less than {3 * _EDGE_MM:g} mm of steel across: no room for a flaw")
    # A seam that kept its columns while the billet swayed would be dirt on the window.
    sway_mm = _sway_mm(specimen) if "seam" in mix.kinds else np.zeros(len(height_mm))
    edge_mm = min(_EDGE_MM + np.ptp(sway_mm) / 2, len(steel) * head.dx_mm / 3)
    across_mm = steel[0] * head.dx_mm + edge_mm, steel[-1] * head.dx_mm - edge_mm

    def slope(rows: Indices, columns: Indices) -> Doubles:
        return np.asarray(_slopes(specimen.height_mm, rows, head.dx_mm).take(columns, mode="clip"))

    flaws, patches = list(specimen.flaws), list(specimen.flaw_patches)
    for flaw in place_flaws(rng, count, mix, head, specimen.length_mm, across_mm):
        if not _is_near(flaw, specimen.flaws) and _is_in_plain_view(flaw, specimen):
            cut, patch = carve(rng, flaw, head, sway_mm, slope)
            patch.apply(height_mm)
            flaws.append(cut)
            patches.append(patch)
    return dataclasses.replace(specimen, height_mm=height_mm, flaws=tuple(flaws), flaw_patches=tuple(patches))


class _SwayGatherer:
    def __init__(self, rows: int) -> None:
        self.sway_mm = np.full(rows, np.nan)

    def reset(self) -> None:
        pass

    def examine(self, sheet: Sheet) -> list[Piece]:
        if (sway_mm := sheet.sway_mm()) is not None and not sheet.has_gap:
            self.sway_mm[scan_rows(sheet)[sheet.fresh]] = sway_mm
        return []


def _sway_mm(specimen: Specimen) -> Doubles:
    """How far sideways each profile lies, as far as the fit can tell."""
    gatherer = _SwayGatherer(len(specimen.height_mm))
    look_on(specimen, Pipeline(), Recipe(), Tracking(), gatherer)
    sway_mm = gatherer.sway_mm
    known = np.flatnonzero(np.isfinite(sway_mm))
    return np.interp(np.arange(len(sway_mm)), known, sway_mm[known]) if len(known) else np.zeros(len(sway_mm))


def _slopes(height_mm: Floats, rows: Indices, dx_mm: float) -> Doubles:
    """Of the surface at each column, over these rows."""
    profiles = height_mm[rows[:: max(1, len(rows) // 9)]]
    lag = max(1, round(_SLOPE_OVER_MM / dx_mm / 2))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # columns that are never seen
        slopes = np.nanmedian(profiles[:, 2 * lag :] - profiles[:, : -2 * lag], axis=0) / (2 * lag * dx_mm)
    slopes = ndimage.median_filter(np.nan_to_num(slopes), 4 * lag + 1, mode="nearest")
    return np.asarray(np.pad(np.clip(slopes, -_STEEPEST, _STEEPEST), lag, mode="edge"), np.float64)


def _is_near(flaw: TrueFlaw, others: Sequence[TrueFlaw]) -> bool:
    return any(
        other.start_mm - _CLEAR_OF_FLAWS_MM < flaw.end_mm
        and flaw.start_mm < other.end_mm + _CLEAR_OF_FLAWS_MM
        and abs(flaw.across_mm - other.across_mm)
        < (flaw.width_mm + other.width_mm) / 2 + _CLEAR_OF_FLAWS_MM / 2
        for other in others
    )


def _is_in_plain_view(flaw: TrueFlaw, specimen: Specimen) -> bool:
    head = specimen.head
    reach_mm = flaw.width_mm / 2 + 0.5
    columns = slice(
        max(0, int((flaw.across_mm - reach_mm) / head.dx_mm)),
        int((flaw.across_mm + reach_mm) / head.dx_mm) + 2,
    )
    place = specimen.height_mm[int(flaw.start_mm / head.dy_mm) : int(flaw.end_mm / head.dy_mm) + 1, columns]
    missing, spiking = np.isnan(place).mean(), (np.abs(np.diff(place, axis=1)) > _SPIKE_MM).mean()
    return bool(missing < _MOST_SPOILED and spiking < _MOST_SPOILED / 5)
