"""A stored scan, and the limits that every reader keeps to."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from billetscan.errors import InputError
from billetscan.profiles import HeadGeometry

if TYPE_CHECKING:
    from billetscan.arrays import Bytes, Floats

POINTS = range(32, 8192 + 1)
MOST_POINTS = 1 << 29
MOST_TEXT_BYTES = 1 << 30
DX_MM = 0.02, 1.0
DY_MM = 0.05, 5.0


class ScanError(InputError):
    """A reader's refusal. The message goes on from the file's name, which `reading` puts before it."""


@dataclass(frozen=True)
class UnitAmbiguity:
    """Why heights that were read as mm may be in another unit."""

    alternative_units_mm: tuple[float, ...] = ()
    is_noiseless: bool = False  # rounding in a large unit may have removed all relief


@dataclass(frozen=True)
class Scan:
    head: HeadGeometry
    height_mm: Floats
    reflectance: Bytes | None = None
    unit_ambiguity: UnitAmbiguity = field(default=UnitAmbiguity(), kw_only=True)

    @property
    def length_mm(self) -> float:
        return len(self.height_mm) * self.head.dy_mm


@dataclass(frozen=True)
class HeightMap:
    """Heights that need not be fit for inspection: the pitch may be unknown, or that of a microscope."""

    height_mm: Floats
    dx_mm: float | None
    dy_mm: float | None
    is_unit_stated: bool = True


def check_size(shape: tuple[int, ...]) -> None:
    """Call this before reading the points, so that too large a file is refused at once."""
    if len(shape) != 2:
        raise ScanError(f"has {len(shape)} axes; a scan has 2, with a row for each profile")
    profiles, points = shape
    if min(shape) < 1:
        raise ScanError(f"is empty ({profiles} profiles of {points} points)")
    if points > POINTS[-1]:
        raise ScanError(f"has {points:,} points in a profile; the limit is {POINTS[-1]:,}")
    if profiles * points > MOST_POINTS:
        raise ScanError(f"has {profiles * points:,} points; the limit is {MOST_POINTS:,}")


def check_text_size(path: Path) -> None:
    if (size := path.stat().st_size) > MOST_TEXT_BYTES:
        raise ScanError(f"is too large at {size:,} bytes; the limit for text is {MOST_TEXT_BYTES:,}")


def check_shape(path: Path, shape: tuple[int, ...]) -> None:
    """Whether a scan of this shape can be inspected."""
    try:
        check_size(shape)
    except ScanError as error:
        raise InputError(f"{path}: {error}") from error
    if shape[1] not in POINTS:
        raise InputError(f"{path}: has {shape[1]} points in a profile; expected {POINTS[0]} or more")


def head_of(path: Path, points: int, dx_mm: float | None, dy_mm: float | None) -> HeadGeometry:
    check_shape(path, (1, points))

    def pitch(way: str, option: str, pitch_mm: float | None, least: float, most: float) -> float:
        if pitch_mm is None:
            raise InputError(f"{path}: does not hold its pitch; give --dx (across) and --dy (along) in mm")
        if not least <= round(pitch_mm, 6) <= most:
            raise InputError(
                f"{path}: the pitch {way} ({option}) is {pitch_mm:g}; expected {least:g} to {most:g} mm"
            )
        return pitch_mm

    return HeadGeometry(
        "head", points, pitch("across", "--dx", dx_mm, *DX_MM), pitch("along", "--dy", dy_mm, *DY_MM)
    )
