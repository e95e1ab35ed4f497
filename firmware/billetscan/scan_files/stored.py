"""A grid of values as a file stores it, and its way into mm."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Flags, Floats
from billetscan.scan_files.missing import blank_codes
from billetscan.scan_files.scan import HeightMap, ScanError
from billetscan.scan_files.settings import Reading
from billetscan.scan_files.table import blocks

_FARTHEST_MM = 1e6  # beyond this lie only codes, such as the largest float


@dataclass(frozen=True)
class Stored:
    """What a reader finds. None is what the file does not say."""

    values: NDArray[Any]
    dx_mm: float | None = None
    dy_mm: float | None = None
    dz_mm: float | None = None
    offset_mm: float = 0.0
    missing: Flags | None = None  # where the format has its own way to say so, no codes are looked for
    codes: tuple[float, ...] = ()

    def in_mm(self, reading: Reading) -> HeightMap:
        """It may work in the memory of `values`, so call it once."""
        values = self.values
        if values.dtype.kind not in "fiu":
            raise ScanError(f"holds {values.dtype} values; a scan holds numbers")
        dz_mm = reading.dz_mm or self.dz_mm or (1.0 if values.dtype.kind == "f" else None)
        if dz_mm is None:
            raise ScanError(
                f"holds {values.dtype.name} counts and no scale; give --dz, the height of a count in mm"
            )
        codes = [*self.codes, *reading.missing]
        if self.missing is None and values.dtype.kind != "f":
            codes += np.iinfo(values.dtype).min, np.iinfo(values.dtype).max
        with np.errstate(over="ignore", invalid="ignore"):  # what overflows is a code
            height_mm = _scaled(values, abs(dz_mm), codes)
            if self.missing is None:
                blank_codes(height_mm, abs(dz_mm), is_unsigned=values.dtype.kind == "u")
            else:
                height_mm[self.missing] = np.nan
        sign = -1 if reading.z_away else 1
        if sign * (self.dz_mm or 1) < 0:  # --dz replaces the scale, and not the direction
            np.negative(height_mm, out=height_mm)
        if self.offset_mm:
            height_mm += sign * self.offset_mm
        pitch_mm = reading.dx_mm or _known(self.dx_mm), reading.dy_mm or _known(self.dy_mm)
        return HeightMap(height_mm, *pitch_mm, is_unit_stated=bool(reading.dz_mm or self.dz_mm))


def _scaled(values: NDArray[Any], dz_mm: float, codes: list[float]) -> Floats:
    is_reusable = values.dtype == np.float32 and values.flags.carray
    height_mm = values if is_reusable else np.empty(values.shape, np.float32)
    for stored, heights in zip(blocks(values), blocks(height_mm), strict=True):
        coded = [stored == code for code in codes]
        np.multiply(stored, dz_mm, out=heights, dtype=np.float64, casting="same_kind")
        for missing in (*coded, np.abs(heights) >= _FARTHEST_MM):
            heights[missing] = np.nan
    return height_mm


def _known(pitch_mm: float | None) -> float | None:
    return abs(pitch_mm) if pitch_mm and math.isfinite(pitch_mm) else None
