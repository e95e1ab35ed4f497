"""Inspects a stored scan by streaming it down the same line as a live head."""

from collections.abc import Iterable, Iterator

import numpy as np

from billetscan.arrays import Bytes, Floats
from billetscan.inspection.line import Line
from billetscan.inspection.model import Model
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.results import BilletResult, Event, Stretch, Verdict

_BATCH_POINTS = 1 << 18


def scan_batches(
    head: HeadGeometry, height_mm: Floats, reflectance: Bytes | None = None
) -> Iterator[ProfileBatch]:
    rows = max(1, _BATCH_POINTS // head.points)
    for first in range(0, len(height_mm), rows):
        part = slice(first, min(first + rows, len(height_mm)))
        position_mm = np.arange(part.start, part.stop, dtype=np.float64) * head.dy_mm
        yield ProfileBatch(
            head.name, position_mm, height_mm[part], None if reflectance is None else reflectance[part]
        )


def inspect_batches(
    head: HeadGeometry, batches: Iterable[ProfileBatch], model: Model, recipe: Recipe, tracking: Tracking
) -> list[BilletResult]:
    """A result for each billet of a whole scan that starts at 0. A scan of no steel is uninspected."""
    line = Line([head], model, recipe, tracking)
    line.assume_empty_conveyor()
    events: list[Event] = []
    length_mm = 0.0
    for batch in batches:
        events += line.feed(batch)
        length_mm = max(length_mm, round(float(batch.position_mm.max(initial=-np.inf)) + head.dy_mm, 2))
    events += line.finish(at_tail=True)
    nothing_seen = BilletResult(
        1,
        Verdict.UNINSPECTED,
        length_mm,
        0.0,
        (),
        (Stretch(head.name, 0.0, length_mm, Reason.DEAD_LASER.key),),
    )
    return [event for event in events if isinstance(event, BilletResult)] or [nothing_seen]
