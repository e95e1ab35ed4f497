"""A plant's own scans, as one specimen for each billet under each head."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from billetscan.errors import InputError
from billetscan.inspection.model import Pipeline
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.scan_files.reading import read_scans, without_labels
from billetscan.scan_files.settings import Reading
from billetscan_tools.labels import labels_path, read_labels
from billetscan_tools.onlooking import look_on
from billetscan_tools.specimen import Specimen

MOST_POINTS = 1 << 30  # of all scans together: 4 GB, or about 140 billets under the papers' head

_LABEL_TOLERANCE_MM = 10.0


@dataclass(frozen=True)
class PlantBillet:
    name: str
    specimen: Specimen
    is_labelled: bool


def load_plant(paths: Sequence[Path], reading: Reading, tracking: Tracking) -> list[PlantBillet]:
    billets: dict[bytes, PlantBillet] = {}
    for path in without_labels(paths):
        for billet in _billets_of(path, reading, tracking):
            # Counted twice, a billet would vouch for itself.
            first = billets.setdefault(hashlib.blake2b(billet.specimen.height_mm.data).digest(), billet)
            if first is not billet:
                raise InputError(f"{billet.name}: is the same scan as {first.name}; give each only once")
        if sum(billet.specimen.height_mm.size for billet in billets.values()) > MOST_POINTS:
            raise InputError(f"{path}: takes the scans past {MOST_POINTS:,} points in all; give fewer")
    return list(billets.values())


def _billets_of(path: Path, reading: Reading, tracking: Tracking) -> list[PlantBillet]:
    specimens = [
        part
        for scan in read_scans(path, reading)
        for part in _split(
            Specimen(scan.head, np.ascontiguousarray(scan.height_mm, np.float32), scan.reflectance), tracking
        )
    ]
    if not specimens:
        raise InputError(f"{path}: shows no steel")
    labels = labels_path(path)
    if not labels.exists():
        names = (
            [f"{path}, part {number}" for number in range(1, len(specimens) + 1)]
            if specimens[1:]
            else [str(path)]
        )
        return [PlantBillet(name, specimen, False) for name, specimen in zip(names, specimens, strict=True)]

    flaws = read_labels(labels)
    if flaws and len(specimens) > 1:
        raise InputError(
            f"{labels}: lists the flaws of one billet under one head, but {path} holds {len(specimens)}"
        )
    for flaw in flaws:
        length_mm, width_mm = specimens[0].length_mm, specimens[0].head.points * specimens[0].head.dx_mm
        if (
            flaw.end_mm > length_mm + _LABEL_TOLERANCE_MM
            or flaw.start_mm >= length_mm
            or flaw.across_mm > width_mm
        ):
            raise InputError(
                f"{labels}: the flaw from {flaw.start_mm:g} to {flaw.end_mm:g} mm, "
                f"{flaw.across_mm:g} mm across, is off the billet of {length_mm:.0f} x {width_mm:.0f} mm"
            )
    return [PlantBillet(str(path), specimen.with_known(flaws), True) for specimen in specimens]


class _Onlooker:
    def reset(self) -> None:
        pass

    def examine(self, sheet: Sheet) -> list[Piece]:
        return []


def _split(scan: Specimen, tracking: Tracking) -> Iterator[Specimen]:
    for span_mm in look_on(scan, Pipeline(), Recipe(), tracking, _Onlooker()):
        yield scan.part(slice(*(round(at_mm / scan.head.dy_mm) for at_mm in span_mm)))
