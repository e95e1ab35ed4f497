"""A text file with a profile on each line, as Keyence's software, spreadsheets and scripts write it."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.scan_files.axes import has_header, names_lengths, past_axes
from billetscan.scan_files.gocator import is_gocator, read_gocator
from billetscan.scan_files.scan import ScanError, check_size
from billetscan.scan_files.settings import Reading
from billetscan.scan_files.stored import Stored
from billetscan.scan_files.table import RowNumbers, Table, blocks
from billetscan.scan_files.text import EMPTY, SEPARATORS, Line, even_step, number, read_lines

_MOST_TITLE_LINES = 200
_FEWEST_CELLS = 4  # three make a list of x, y and z
_KEYENCE_CODE = -999.0


def read_text_grid(path: Path, reading: Reading) -> Stored:
    with closing(read_lines(path)) as rest:
        opening = list(islice(rest, _MOST_TITLE_LINES))
        lines = chain(opening, rest)
        if is_gocator(opening):
            return read_gocator(lines)
        table, line_numbers, top, corner = _read_rows(path, lines)
    filled = np.flatnonzero(table.cells.max(axis=1) != EMPTY)
    columns = _without_padding(table.cells)
    is_headed = has_header(table, filled, columns, corner)
    rows = np.arange(filled[0] + 1 if is_headed else 0, len(table.cells))
    filled = filled[1:] if is_headed else filled
    if reading.empty_rows == "skip outer":
        rows = np.arange(filled[0], filled[-1] + 1)
    doubtful = _doubtful_rows(table.cells[:, columns], rows, filled)
    first_column = columns.start
    dx_mm = dy_mm = None
    if names_lengths(corner):
        dy_mm = even_step(table.column(columns.start)[filled], "Y")
        columns = slice(columns.start + 1, columns.stop)
        dx_mm = even_step(top[columns], "X")
    else:
        columns = past_axes(table, filled, columns)
    if columns.start > first_column:  # the axis has even steps, so no profile is absent inside the grid
        doubtful = doubtful[(doubtful < filled[0]) | (doubtful > filled[-1])]
    if len(doubtful) and reading.empty_rows not in ("skip", "blind"):
        raise ScanError(
            f"line {line_numbers[doubtful[0]]} is an empty row, or a profile that saw nothing; "
            "give --empty-rows skip or --empty-rows blind"
        )
    rows = rows if reading.empty_rows == "blind" else filled
    check_size((len(rows), columns.stop - columns.start))
    values = table.take(rows, columns)
    if reading.dz_mm is None:
        _check_not_counts(values)
    return Stored(values, dx_mm, dy_mm)


def _read_rows(path: Path, lines: Iterator[Line]) -> tuple[Table, list[int], Doubles, str]:
    """The cells, each row's line number, the first row of numbers, and the label before it, if any."""
    leading, first, separator = _skip_titles(lines)
    cells = first.cells(separator)
    corner = cells[0].strip() if number(cells[0]) is None else ""
    top = first.numbers(["", *cells[1:]] if corner else cells)
    width = len(top)
    check_size((1, width - 1))
    # Counting the lines is quick, and reading their numbers is not.
    check_size((len(leading) + sum(line.number >= first.number for line in read_lines(path)), width - 1))
    blank, line_numbers = np.full(width, EMPTY), [*leading, first.number]

    def fitted(line: Line) -> Doubles:
        row = line.numbers(line.cells(separator))
        line_numbers.append(line.number)
        if len(row) == width:
            return row
        # Only empty cells may differ: rows of them, or a separator at the end of some lines.
        fits = (row[width:] == EMPTY).all() and (top[len(row) :] == EMPTY).all() and len(row) >= width - 1
        if not fits and (row != EMPTY).any():
            raise ScanError(f"line {line.number} has {len(row)} cells, and line {first.number} has {width}")
        return np.concatenate([row[:width], blank[len(row) :]])

    def is_row(line: Line) -> bool:
        return bool(line.text.strip(" ")) or (separator == " " and len(line.text) >= width - 1)

    rows = chain([blank] * len(leading), [top], map(fitted, filter(is_row, lines)))
    return Table(rows, width), line_numbers, top, corner


def _skip_titles(lines: Iterator[Line]) -> tuple[list[int], Line, str]:
    """The numbers of the empty rows just above the first line of numbers; that line; its separator."""
    empty: list[int] = []
    titles = 0
    for line in lines:
        if not line.text.strip(" "):
            continue
        if not line.text.strip("".join(SEPARATORS) + '"'):
            empty.append(line.number)
            continue
        for separator in SEPARATORS:
            cells = line.cells(separator)
            filled = [number(cell) is not None for cell in cells if cell.strip()]
            # Mostly numbers will do, so that a bad cell is reported and not taken for a title.
            is_numbers = sum(filled) > 0.7 * len(filled) and any(cell.strip() for cell in cells[1:])
            if len(cells) >= _FEWEST_CELLS and is_numbers:
                return empty, line, separator
        empty.clear()
        if (titles := titles + 1) == _MOST_TITLE_LINES:
            break
    raise ScanError("holds no grid of heights; expected a profile on each line, not a list of points")


def _has_codes(cells: Floats) -> bool:
    """Whether the file has another way to say "no return" than an empty cell."""
    return not all(((block > _KEYENCE_CODE) | (block == EMPTY)).all() for block in blocks(cells))


def _without_padding(cells: Floats) -> slice:
    """Empty columns at the sides are stray separators, or else the conveyor beside the billet."""
    width = cells.shape[1]
    if not len(used := np.flatnonzero(cells.max(axis=0) != EMPTY).tolist()):
        raise ScanError("holds no finite number")
    if used[-1] - used[0] + 1 < width and _has_codes(cells):
        return slice(used[0], used[-1] + 1)
    return slice(0, width - 1 if used[-1] == width - 2 else width)


def _doubtful_rows(cells: Floats, rows: RowNumbers, filled: RowNumbers) -> RowNumbers:
    """A line of bare separators is a spreadsheet's empty row, or a profile that saw nothing."""
    empty: RowNumbers = np.setdiff1d(rows, filled)
    if not len(empty) or (np.fmin.reduce(cells, axis=1)[filled] == EMPTY).any():
        return empty
    return np.extract((filled[0] < empty) & (empty < filled[-1]), empty)


def _check_not_counts(values: Floats) -> None:
    levels: set[float] = set()
    for block in blocks(values):
        seen = block[np.isfinite(block)]
        if (seen != np.round(seen)).any():
            return
        levels.update((seen.min(), seen.max()) if len(seen) else ())
    if len(levels) > 1:
        raise ScanError(
            "holds only whole numbers; give --dz, the height of one in mm, "
            "or if they have decimal commas, save it with another separator"
        )
