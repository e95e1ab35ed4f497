"""Cuts the raw heights around a flaw out of the sheet."""

import math

from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.results import Excerpt

_AROUND_MM = 4.0


def clip(sheet: Sheet, piece: Piece) -> Excerpt:
    """Still without its billet and flaw, and in conveyor travel."""
    head = sheet.grid.head
    first, stop = sheet.position_mm.searchsorted((piece.start_mm - _AROUND_MM, piece.end_mm + _AROUND_MM))
    left = max(0, int((piece.left_mm - _AROUND_MM) / head.dx_mm))
    right = min(head.points, math.ceil((piece.right_mm + _AROUND_MM) / head.dx_mm))
    height_mm = sheet.raw_mm(slice(left, right))[min(first, stop - 1) : stop]
    # A flaw keeps its points in the direction in which it has few.
    along = across = 1
    while (kept := height_mm[::along, ::across]).size > Excerpt.MAX_POINTS:
        along, across = (along + 1, across) if len(kept) > kept.shape[1] else (along, across + 1)
    start_mm = float(sheet.position_mm[stop - len(height_mm)])
    pitches_mm = across * head.dx_mm, along * head.dy_mm
    return Excerpt(
        0, 0, start_mm, left * head.dx_mm, *pitches_mm, kept.shape[1], kept.astype("<f4").tobytes()
    )
