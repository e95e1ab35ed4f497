"""Lays a recording's profiles on an even grid along, a scan for each head."""

from collections.abc import Sequence

import numpy as np

from billetscan.arrays import Bytes, Floats
from billetscan.errors import InputError
from billetscan.heads.recording import Recording
from billetscan.kernels.survey import REPEAT, pace
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.scan_files.scan import MOST_POINTS, Scan

_SKIM_STRIDE = 61  # a prime, so that heads that take turns are all met


def recorded_scans(recording: Recording, heads: Sequence[HeadGeometry]) -> list[Scan]:
    """Each starts at its head's first profile. A head that delivered nothing has one blind row."""
    _check_span_at_a_glance(recording, heads)
    grids = {head.name: _Grid(head) for head in heads}
    for delivery in recording:
        if isinstance(delivery, ProfileBatch) and delivery.head in grids:
            grids[delivery.head].add(delivery)
            _check_points(recording, sum(grid.points for grid in grids.values()))
    return [grid.take_scan() for grid in grids.values()]


def _check_span_at_a_glance(recording: Recording, heads: Sequence[HeadGeometry]) -> None:
    points_per_mm = {head.name: head.points / head.dy_mm for head in heads}
    first_mm: dict[str, float] = {}
    points: dict[str, float] = {}
    for delivery in recording.skim(_SKIM_STRIDE):
        if isinstance(delivery, ProfileBatch) and (head := delivery.head) in points_per_mm:
            span_mm = delivery.position_mm[-1] - first_mm.setdefault(head, delivery.position_mm[0])
            points[head] = span_mm * points_per_mm[head]
            _check_points(recording, sum(points.values()))


def _check_points(recording: Recording, points: float) -> None:
    if points > MOST_POINTS:
        raise InputError(
            f"{recording.path}: spans more than the limit of {MOST_POINTS:,} points; "
            "only `inspect` takes so long a recording"
        )


class _Grid:
    def __init__(self, head: HeadGeometry) -> None:
        self._head = head
        self._origin_mm = self._reached_mm = 0.0
        self._last_row = -1
        self._pieces: list[tuple[list[int], Floats, Bytes | None]] = []

    @property
    def points(self) -> int:
        return (self._last_row + 1) * self._head.points

    def add(self, batch: ProfileBatch) -> None:
        dy_mm = self._head.dy_mm
        if not self._pieces:
            self._origin_mm = float(batch.position_mm[0])
            self._reached_mm = self._origin_mm - dy_mm
        skipped = np.empty(len(batch.position_mm), np.int32)
        self._reached_mm, _ = pace(batch.position_mm, self._reached_mm, dy_mm, skipped)
        rows: list[int] = []
        profiles: list[int] = []
        for profile in np.flatnonzero(skipped != REPEAT).tolist():
            row = round((batch.position_mm[profile] - self._origin_mm) / dy_mm)
            # Profiles a little over a pitch apart lose no steel, so the row between them is not blind.
            covered = range(row if skipped[profile] else self._last_row + 1, row + 1)
            rows += covered
            profiles += [profile] * len(covered)
            self._last_row = row
        if rows:
            shine = None if batch.reflectance is None else batch.reflectance[profiles]
            self._pieces.append((rows, batch.height_mm[profiles], shine))

    def take_scan(self) -> Scan:
        shape = max(self._last_row + 1, 1), self._head.points
        height_mm = np.full(shape, np.nan, np.float32)
        has_shine = any(shine is not None for _, _, shine in self._pieces)
        reflectance = np.zeros(shape, np.uint8) if has_shine else None
        for rows, heights, shine in self._pieces:
            height_mm[rows] = heights
            if reflectance is not None and shine is not None:
                reflectance[rows] = shine
        self._pieces.clear()
        return Scan(self._head, height_mm, reflectance)
