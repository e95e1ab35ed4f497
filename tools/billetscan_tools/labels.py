"""The list of a scan's true flaws: a CSV file beside the scan."""

import csv
import glob
import math
import re
from collections.abc import Sequence
from pathlib import Path

from billetscan.errors import InputError
from billetscan.scan_files.reading import LABELS_SUFFIX
from billetscan_tools.simulator.flaws import TrueFlaw

_NEEDED = ("start_mm", "end_mm", "across_mm")
_MEASURES = (*_NEEDED, "width_mm", "depth_mm")
_DEFAULTS = {"width_mm": 1.0, "depth_mm": 0.0}  # a depth of 0 is one that nobody measured
_LARGEST_FILE_BYTES = 4 << 20
_ALONG = ("start_mm", "end_mm")  # only these reach into the thousands
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3}\.|\.\d{3},)\d*")

_Cells = dict[str, str]


def labels_path(scan: Path, suffix: str = LABELS_SUFFIX) -> Path:
    """Its suffix may be in either case, as the scan's may."""
    any_case = "".join(f"[{letter}{letter.upper()}]" for letter in suffix)
    return max(scan.parent.glob(glob.escape(scan.stem) + any_case), default=scan.with_suffix(suffix))


def write_labels(path: Path, flaws: Sequence[TrueFlaw]) -> None:
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow((*_MEASURES, "kind"))
        for flaw in flaws:
            measures = [f"{getattr(flaw, name):.2f}" for name in _MEASURES]
            writer.writerow((*measures[:-1], measures[-1] if flaw.floor_visible else "", flaw.kind))


def read_labels(path: Path) -> tuple[TrueFlaw, ...]:
    """A file of just the header says that the scan has no flaw."""
    try:
        if path.stat().st_size > _LARGEST_FILE_BYTES:
            raise InputError(f"{path}: a list of flaws has at most {_LARGEST_FILE_BYTES >> 20} MB")
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error

    for title_lines, line in enumerate(lines):
        separator = max(",;\t|", key=line.count)
        rows = csv.reader(lines[title_lines:], delimiter=separator, skipinitialspace=True)
        try:
            names = ["_".join(re.findall(r"[^\W_]+", name.lower())) for name in next(rows)]
            if set(_NEEDED) <= set(names):
                if twice := next((name for name in _MEASURES if names.count(name) > 1), None):
                    raise InputError(f"{path}:{title_lines + 1}: has two columns named {twice}")
                places = ((f"{path}:{title_lines + rows.line_num}", row) for row in rows)
                return _flaws({place: _cells(place, names, row) for place, row in places}, separator)
        except csv.Error as error:
            raise InputError(f"{path}:{title_lines + rows.line_num}: {error}") from error
        if title_lines > 20:
            break
    raise InputError(f"{path}: has no header with the columns {', '.join(_NEEDED)}")


def _cells(place: str, names: list[str], row: list[str]) -> _Cells:
    """Those that say something, which a row of units does not."""
    if "".join(row[len(names) :]).strip():
        raise InputError(f"{place}: has {len(row)} cells under a header of {len(names)}")
    cells = {name: cell.strip() for name, cell in zip(names, row, strict=False)}
    if all(cells.get(name, "").strip("[]()").lower() == "mm" for name in _NEEDED):
        return {}
    cells |= {name: re.sub(r"(?i)\s(?=\d{3}\b)|\s*mm$", "", cells.get(name, "")) for name in _MEASURES}
    return {name: cell for name, cell in cells.items() if cell}


def _flaws(rows: dict[str, _Cells], separator: str) -> tuple[TrueFlaw, ...]:
    plain = (
        cell
        for cells in rows.values()
        for name, cell in cells.items()
        if name in _MEASURES and not _is_ambiguous(name, cell)
    )
    marks = {mark for cell in plain for mark in re.findall("[.,]", cell)[-1:]}
    if not marks and separator == ",":
        marks = {"."}
    decimal_mark = marks.pop() if len(marks) == 1 else None
    return tuple(_flaw(place, cells, decimal_mark) for place, cells in rows.items() if cells)


def _is_ambiguous(name: str, cell: str) -> bool:
    return name in _ALONG and bool(_THOUSANDS.fullmatch(cell))


def _flaw(place: str, cells: _Cells, decimal_mark: str | None) -> TrueFlaw:
    start_mm, end_mm, across_mm, width_mm, depth_mm = (
        _measure(place, name, cells.get(name, ""), decimal_mark) for name in _MEASURES
    )
    if end_mm <= start_mm:
        raise InputError(f"{place}: end_mm is {end_mm:g}; expected more than start_mm, {start_mm:g}")
    kind = cells.get("kind", "flaw").lower()
    return TrueFlaw(kind, "labelled", start_mm, end_mm, across_mm, width_mm, depth_mm)


def _measure(place: str, name: str, cell: str, decimal_mark: str | None) -> float:
    """`decimal_mark` is the one that the file's other numbers have, if they agree."""
    if not cell and name in _DEFAULTS:
        return _DEFAULTS[name]
    if _is_ambiguous(name, cell) and not decimal_mark:
        raise InputError(
            f"{place}: {name} is {cell!r}, which may be thousands or decimals; "
            "write it without a mark for thousands, and with one or two decimals"
        )
    is_grouped = _GROUPED.fullmatch(cell) or (_is_ambiguous(name, cell) and cell[-4] != decimal_mark)
    try:
        value = float((re.sub("[.,]", "", cell, count=1) if is_grouped else cell).replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{place}: {name} is {cell!r}; expected a number of mm, 0 or more")
    return value
