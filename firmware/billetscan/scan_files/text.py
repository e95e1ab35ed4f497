"""Lines, cells and numbers of a text export, whatever its separator and decimal mark."""

import csv
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from billetscan.arrays import Doubles
from billetscan.scan_files.scan import POINTS, ScanError, check_text_size

SEPARATORS = ";", "\t", "|", ",", " "  # the comma comes late, because it may be the decimal mark
EMPTY = -np.inf  # the value of an empty cell, which unlike NaN may be mere padding

_LONGEST_LINE = 64 * POINTS[-1]
_MOST_LINES = 1 << 21
_WORDS = {"": EMPTY} | dict.fromkeys(("na", "n/a", "#n/a", "#nv", "null", "none", "-", "-nan(ind)"), np.nan)


class Line(NamedTuple):
    number: int
    text: str

    def cells(self, separator: str) -> list[str]:
        """With every decimal comma made a point."""
        if '"' in self.text:
            try:
                cells = next(csv.reader([self.text], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ScanError(f"line {self.number}: {error}") from error
            return [cell.replace(",", ".") for cell in cells]
        text = self.text if separator == "," else self.text.replace(",", ".")
        return text.split() if separator == " " else text.split(separator)

    def numbers(self, cells: list[str]) -> Doubles:
        try:
            return np.array(cells if all(cells) else [cell or EMPTY for cell in cells], np.float64)
        except ValueError:
            values = [number(cell) for cell in cells]
        if None in values:
            column = values.index(None)
            raise ScanError(f"line {self.number}, cell {column + 1}: {cells[column][:40]!r} is not a number")
        return np.array(values, np.float64)


def number(cell: str) -> float | None:
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return _WORDS.get(cell.strip().lower())


def read_lines(path: Path) -> Generator[Line]:
    """All but those of length 0. Spaces alone may be the separators of an empty row."""
    check_text_size(path)
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        for count, text in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), ""), 1):
            if "\0" in text:
                raise ScanError(f"line {count} is binary or UTF-16; save the file as UTF-8 text")
            if len(text) == _LONGEST_LINE:
                raise ScanError(f"line {count} is too long; the limit is {_LONGEST_LINE:,} characters")
            if count > _MOST_LINES:
                raise ScanError(f"has too many lines; the limit is {_MOST_LINES:,}")
            if text != "\n":
                yield Line(count, text.rstrip("\n"))


def even_step(axis: Doubles, name: str) -> float | None:
    """The mean step. A gap is refused, for closing it would pass over steel that was never seen."""
    if not np.isfinite(axis).all():
        raise ScanError(f"{name} lacks its position number {np.isfinite(axis).argmin() + 1}")
    steps = np.diff(axis)
    if not len(steps):
        return None
    usual = np.median(steps)
    odd = ~(np.abs(steps - usual) < 0.5 * abs(usual))
    if odd.any():
        at = odd.argmax()
        raise ScanError(f"{name} goes from {axis[at]:.14g} to {axis[at + 1]:.14g}; a scan has even steps")
    return abs(float(steps.mean()))
