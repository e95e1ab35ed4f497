"""Finds the codes for "no return" in formats that do not declare theirs.

Most codes could also be a height. They differ in their surroundings: a surface runs smoothly through a
height, and jumps to a code.
"""

from collections.abc import Sequence

import numpy as np

from billetscan.arrays import Flags, Floats
from billetscan.scan_files.table import blocks

_Band = tuple[float, float]  # the least and the most

# Ranges of stored values. Keyence has several codes, one for each cause, just above a power of ten.
_USUAL_CODES = (
    (-99.99995, -99.99),
    (-1000, -999.9),
    (999.9, 999.99995),
    (-10_000, -9999),
    (9999, 9999.9995),
    (-32_768, -32_767),
    (-(2**31), -(2**31) + 8),
    *((code, code) for code in (-999, 999, -99_999, 99_999, -999_999, 999_999, 32_767, 65_535)),
)
_STEP_MM = 1.0  # more than a surface changes from point to point
_CLIFF_MM = 20.0  # more than a flaw or glare does
_COMMON_SHARE = 0.001
_FEWEST_LEVELS = 16


def blank_codes(height_mm: Floats, dz_mm: float, is_unsigned: bool) -> None:
    """Makes them NaN. The heights are the stored values times `dz_mm`, with no offset yet."""
    if not is_unsigned:  # unsigned counts run through 999 and 9999 at will
        _blank(height_mm, _usual_codes(height_mm, dz_mm))
    _blank(height_mm, _fillers(height_mm))


def extremes(height_mm: Floats) -> tuple[float, float]:
    """Of the points that were seen; NaN if none was."""
    return float(np.fmin.reduce(height_mm, axis=None)), float(np.fmax.reduce(height_mm, axis=None))


def _usual_codes(height_mm: Floats, dz_mm: float) -> list[_Band]:
    lowest, highest = extremes(height_mm)
    bands = [(least * dz_mm, most * dz_mm) for least, most in _USUAL_CODES]
    bands = [(least, most) for least, most in bands if least <= highest + 1 and most >= lowest - 1]
    suspects = [band for band in bands if _count(height_mm, band)]
    return [band for band in suspects if _jump_mm(height_mm, band, suspects) > _STEP_MM]


def _fillers(height_mm: Floats) -> list[_Band]:
    """Zero, and the lowest value. Both are ordinary heights in a drawn test shape, which has few others."""
    if not _is_measured(height_mm):
        return []
    lowest, _ = extremes(height_mm)
    codes = []
    for value, common_mm, rare_mm in ((0.0, _STEP_MM, _CLIFF_MM), (lowest, _CLIFF_MM, np.inf)):
        count = _count(height_mm, band := (value, value))
        least_mm = common_mm if count > _COMMON_SHARE * height_mm.size else rare_mm
        if count and least_mm < np.inf and _jump_mm(height_mm, band, [band]) > least_mm:
            codes.append(band)
    return codes


def _within(heights: Floats, band: _Band) -> Flags:
    return (heights >= band[0]) & (heights <= band[1])


def _count(height_mm: Floats, band: _Band) -> int:
    return sum(int(np.count_nonzero(_within(block, band))) for block in blocks(height_mm))


def _blank(height_mm: Floats, bands: Sequence[_Band]) -> None:
    for band in bands:
        for block in blocks(height_mm):
            block[_within(block, band)] = np.nan


def _is_measured(height_mm: Floats) -> bool:
    stride, levels = height_mm.size // 100_000 | 1, set()
    for block in blocks(height_mm):
        levels.update(block[~np.isnan(block)][::stride].tolist())
        if len(levels) > _FEWEST_LEVELS:
            return True
    return False


def _jump_mm(height_mm: Floats, band: _Band, suspects: Sequence[_Band]) -> float:
    """The typical step from a point in the band to a plain one beside it; infinite if none touch."""
    steps = []
    for heights in map(np.ravel, blocks(height_mm)):
        suspect, plain = _within(heights, band), ~np.isnan(heights)
        for other in suspects:
            plain &= ~_within(heights, other)
        borders = np.flatnonzero((suspect[:-1] & plain[1:]) | (plain[:-1] & suspect[1:]))
        steps.append(np.abs(heights[borders + 1] - heights[borders]))
    return float(np.median(np.concatenate(steps), overwrite_input=True)) if any(map(len, steps)) else np.inf
