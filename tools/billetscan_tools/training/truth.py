"""Sends a specimen down the line's own path, and lays what is known of it over each sheet."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from billetscan.arrays import Flags
from billetscan.inspection.detector import Examiner
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Pipeline
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sheet import Sheet
from billetscan_tools.onlooking import look_on, scan_rows
from billetscan_tools.specimen import Specimen

Gatherer = TypeVar("Gatherer", bound=Examiner)

_FLAWED_DEPTH = 0.45  # of the least flaw depth: a flaw's points that are shallower look like any steel


def flaw_maps(specimen: Specimen, recipe: Recipe) -> tuple[Flags, Flags]:
    """The points that are plainly flawed, and all that a flaw touches."""
    return specimen.flawed_points(_FLAWED_DEPTH / recipe.depth_gain), specimen.flawed_points(0.0)


def under(points: Flags, sheet: Sheet, part: slice = slice(None)) -> Flags:
    """The specimen's `points` in these rows of the sheet."""
    rows = scan_rows(sheet)[part]
    return np.asarray(points.take(rows, axis=0, mode="clip") & sheet.steel[part, 1:].astype(np.bool_))


def stream(
    specimen: Specimen, pipeline: Pipeline, recipe: Recipe, make: Callable[[Grid], Gatherer]
) -> Gatherer:
    gatherer = make(Grid.of(specimen.head, pipeline.steps))
    look_on(specimen, pipeline, recipe, Tracking(), gatherer)
    return gatherer
