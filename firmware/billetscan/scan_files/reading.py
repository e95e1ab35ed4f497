"""Opens a stored scan with the reader that its suffix names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from billetscan.errors import InputError
from billetscan.heads.recording import SUFFIX, Recording, read_recording
from billetscan.scan_files.npy import read_npy
from billetscan.scan_files.scan import HeightMap, Scan, ScanError, head_of
from billetscan.scan_files.settings import Reading
from billetscan.scan_files.sick import read_sick
from billetscan.scan_files.stored import Stored
from billetscan.scan_files.text_grid import read_text_grid
from billetscan.scan_files.units import infer_unit
from billetscan.scan_files.x3p import read_x3p

LABELS_SUFFIX, GLARE_SUFFIX = ".flaws.csv", ".glare.csv"


def is_recording(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def without_labels(paths: Sequence[Path]) -> list[Path]:
    """A pattern such as *.csv also catches the lists of flaws beside the scans."""
    return [path for path in paths if not _is_labels(path)] or list(paths)


def _is_labels(path: Path) -> bool:
    return path.name.lower().endswith((LABELS_SUFFIX, GLARE_SUFFIX))


def read_scans(path: Path, reading: Reading) -> list[Scan]:
    """A scan for each head in the file, fit for inspection. A recording says all that `reading` could."""
    if is_recording(path):
        from billetscan.scan_files.recordings import recorded_scans

        recording = open_recording(path)
        return recorded_scans(recording, recording.heads)
    # Before and after a billet, blind profiles are empty conveyor, and change no result.
    heights = read_heights(path, replace(reading, empty_rows=reading.empty_rows or "skip outer"))
    head = head_of(path, heights.height_mm.shape[1], heights.dx_mm, heights.dy_mm)
    if heights.is_unit_stated:
        return [Scan(head, heights.height_mm)]
    try:
        return [Scan(head, heights.height_mm, unit_ambiguity=infer_unit(heights.height_mm, head.dx_mm))]
    except ScanError as error:
        raise InputError(f"{path}: {error}") from error


def open_recording(path: Path) -> Recording:
    """Refuses one whose heads are not fit for inspection."""
    recording = read_recording(path)
    for head in recording.heads:
        head_of(path, head.points, head.dx_mm, head.dy_mm)
    return recording


def read_heights(path: Path, reading: Reading) -> HeightMap:
    """Of any file but a recording."""
    try:
        path.open("rb").close()  # so that no reader takes an absent file for a damaged one
        return _read_stored(path, reading).in_mm(reading)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except ScanError as error:
        raise InputError(f"{path}: {error}") from error


def _read_stored(path: Path, reading: Reading) -> Stored:
    if _is_labels(path):
        raise ScanError("is named as a list of flaws; give the scan beside it")
    match path.suffix.lower():
        case ".npy":
            return read_npy(path)
        case ".csv" | ".tsv" | ".txt":
            return read_text_grid(path, reading)
        case ".json":
            return read_sick(path)
        case ".x3p":
            return read_x3p(path, reading)
        case ".tif" | ".tiff":
            from billetscan.scan_files.images import read_tiff

            return read_tiff(path)
        case ".png":
            from billetscan.scan_files.images import read_png

            return read_png(path)
    raise ScanError("has no known suffix: .bsrec, .npy, .tif, .tiff, .png, .csv, .tsv, .txt, .json or .x3p")
