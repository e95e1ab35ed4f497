"""Sends a scan down the line's own path, with an onlooker in the detector's place."""

import numpy as np
from numpy.typing import NDArray

from billetscan.inspection.detector import Examiner
from billetscan.inspection.health import Health
from billetscan.inspection.model import Pipeline
from billetscan.inspection.passage import new_passage
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Entered, Left
from billetscan.inspection.tracker import Tracker
from billetscan_tools.specimen import Specimen


def look_on(
    scan: Specimen, pipeline: Pipeline, recipe: Recipe, tracking: Tracking, onlooker: Examiner
) -> list[tuple[float, float]]:
    """Returns where on the scan each billet starts and ends, in mm."""
    head, health = scan.head, Health(scan.head, tracking.dim_reflectance)
    passage = new_passage(head, pipeline, recipe, tracking, lambda _: onlooker, health, clips=False)
    tracker = Tracker(passage, tracking.min_spacing_mm, lambda _: passage)
    sightings = [each for batch in scan.batches() for each in tracker.feed(batch)]
    sightings += tracker.stop(at_tail=True)
    starts_mm = [each.start_mm + head.offset_mm for each in sightings if isinstance(each, Entered)]
    ends_mm = [each.end_mm + head.offset_mm for each in sightings if isinstance(each, Left)]
    return list(zip(starts_mm, ends_mm, strict=True))


def scan_rows(sheet: Sheet) -> NDArray[np.intp]:
    """Where in the scan each row of the sheet lies. Its own positions are at the line's reference point."""
    head = sheet.grid.head
    return np.rint((sheet.position_mm + head.offset_mm) / head.dy_mm).astype(np.intp)
