"""LMI Gocator CSV, version 2: named sections, each closed by `End`. `Part` holds the surface."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from billetscan.arrays import Doubles
from billetscan.scan_files.scan import ScanError, check_size
from billetscan.scan_files.stored import Stored
from billetscan.scan_files.table import Table
from billetscan.scan_files.text import EMPTY, SEPARATORS, Line, even_step, number

_PADDING = "".join(SEPARATORS) + '"'
_CUT_SHORT = "is cut short: a section has no End"


def is_gocator(opening: Iterable[Line]) -> bool:
    return any(
        _word(title) == "info" and "resolution" in names.text.lower()
        for title, names in pairwise(filter(_word, opening))
    )


def read_gocator(all_lines: Iterable[Line]) -> Stored:
    lines = filter(_word, all_lines)  # a blind profile has its y, so it is not dropped here
    try:
        _skip_past(lines, "info")
        names = next(lines)
        separator = next(separator for separator in SEPARATORS if separator in names.text)
        info = _fields(names, next(lines), separator)
        if not _skip_past(lines, "part"):
            raise ScanError("is a Gocator export with no Part section; export a uniform surface")
        part = _fields(next(lines), next(lines), separator)
        x_mm = _x_axis(lines, separator)
        check_size((int(part.get("rowcount", 1)), len(x_mm)))
        table = Table(_rows(lines, separator, len(x_mm)), len(x_mm) + 1)
    except StopIteration:
        raise ScanError(_CUT_SHORT) from None
    for name, count in (("row", len(table.cells)), ("column", len(x_mm))):
        if (stated := part.get(f"{name}count", count)) != count:
            raise ScanError(f"has {count} {name}s in its Part section, which announces {stated:g}")
    if _skip_past(lines, "part"):
        raise ScanError("has several Part sections; export each as a file of its own")
    dx_mm = _pitch_mm(even_step(x_mm, "X"), info.get("xresolution"))
    dy_mm = _pitch_mm(even_step(table.column(0), "Y"), info.get("yresolution"))
    return Stored(table.take(range(len(table.cells)), slice(1, None)), dx_mm, dy_mm, dz_mm=1.0)


def _word(line: Line) -> str:
    return line.text.strip(_PADDING)[:8].lower()


def _skip_past(lines: Iterator[Line], title: str) -> bool:
    return any(_word(line) == title for line in lines)


def _fields(names: Line, values: Line, separator: str) -> dict[str, float]:
    pairs = zip(names.cells(separator), map(number, values.cells(separator)), strict=False)
    return {"".join(name.lower().split()): value for name, value in pairs if value and np.isfinite(value)}


def _x_axis(lines: Iterator[Line], separator: str) -> Doubles:
    line = next((line for line in lines if _word(line).startswith("y\\x")), None)
    if line is None:
        raise ScanError("has no X axis, a line that begins with Y\\X, in its Part section")
    x_mm = line.numbers(["", *line.cells(separator)[1:]])
    return x_mm[1 : np.flatnonzero(x_mm != EMPTY).max(initial=0) + 1]


def _rows(lines: Iterator[Line], separator: str, points: int) -> Iterator[Doubles]:
    for count, line in enumerate(lines):
        if _word(line) == "end":
            check_size((count, points))
            return
        row = line.numbers(line.cells(separator))
        if len(row) <= points or (row[points + 1 :] != EMPTY).any():
            raise ScanError(f"line {line.number} has {len(row) - 1} heights, and the X axis has {points}")
        check_size((count + 1, points))
        yield row[: points + 1]
    raise ScanError(_CUT_SHORT)


def _pitch_mm(of_axis: float | None, of_head: float | None) -> float | None:
    """The axis is rounded, but right even where the surface was resampled to another pitch."""
    if of_axis and of_head and abs(of_axis - of_head) < 0.01 * of_head:
        return of_head
    return of_axis or of_head
