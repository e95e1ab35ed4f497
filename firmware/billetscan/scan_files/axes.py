"""Tells a text grid's heights from the positions, counters and times in its first row and columns."""

import numpy as np

from billetscan.arrays import Doubles
from billetscan.scan_files.scan import ScanError
from billetscan.scan_files.table import RowNumbers, Table
from billetscan.scan_files.text import even_step

_MOST_AXIS_COLUMNS = 4
_FEWEST_STEPS = 4  # fewer may all rise by chance
_APART = 5.0  # no two neighbouring rows or columns of heights differ by as many mm throughout


def names_lengths(corner: str) -> bool:
    """`corner` is the text in the first cell. Only `Y\\X` says that the axes are lengths."""
    return corner.upper() in ("Y\\X", "Y/X")


def has_header(table: Table, filled: RowNumbers, columns: slice, corner: str) -> bool:
    """Whether the first of the `filled` rows is an axis."""
    first_two = table.cells[filled[:2], columns][:, 1:].astype(np.float64)
    if len(filled) > 1 and (names_lengths(corner) or _is_axis(*first_two)):
        return True
    if corner:
        raise ScanError(f"its first line of numbers begins with {corner[:40]!r}, which is not a number")
    return False


def past_axes(table: Table, filled: RowNumbers, columns: slice) -> slice:
    """Those of the columns that hold heights."""
    for first in range(min(columns.start + _MOST_AXIS_COLUMNS, columns.stop - 1), columns.start, -1):
        if _is_axis(table.column(first - 1)[filled], table.column(first)[filled]):
            even_step(table.column(columns.start)[filled], "the first column")
            return slice(first, columns.stop)
    return columns


def _is_axis(values: Doubles, inner: Doubles) -> bool:
    """An axis runs one way. So may a sloping surface, but then the line inside it runs alongside."""
    if len(values) <= _FEWEST_STEPS or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    if not ((steps > 0).all() or (steps < 0).all()):
        return False
    gaps = (values - inner)[np.isfinite(inner)]
    if len(gaps) < 2 or np.median(np.abs(gaps)) > _APART:
        return True
    step = np.median(steps)
    is_even = np.median(np.abs(steps - step)) <= 0.02 * abs(step)
    return bool(is_even and np.median(np.abs(np.diff(gaps))) > 0.25 * abs(step))
