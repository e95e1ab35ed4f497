"""Height images: TIFF and PNG."""

import logging
import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from billetscan.scan_files.scan import MOST_POINTS, ScanError, check_size
from billetscan.scan_files.stored import Stored

Image.MAX_IMAGE_PIXELS = MOST_POINTS
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # a refusal is one line

_DAMAGE = OSError, ValueError, SyntaxError, TypeError, LookupError, ArithmeticError, struct.error
_EXPORT_HEIGHTS = "export the heights as one channel of 16 bits or floats"
_INCH_MM = 25.4
_UNIT_MM = {2: _INCH_MM, 3: 10.0, 4: 1.0, 5: 0.001, "mm": 1.0, "cm": 10.0, "micron": 0.001, "um": 0.001}
# What programs write when nobody has told them a pitch.
_DEFAULT_DPI = 72, 75, 96, 100, 120, 144, 150, 200, 300, 600
_MOST_PAGES = 16


def read_png(path: Path) -> Stored:
    try:
        with PngImagePlugin.PngImageFile(path) as image:
            check_size((image.height, image.width))
            if image.mode != "I;16":
                raise ScanError(f"is an 8-bit or colour picture ({image.mode}); {_EXPORT_HEIGHTS}")
            codes = (image.info["transparency"],) if "transparency" in image.info else ()
            return Stored(np.asarray(image), *_pitch_mm(image.info.get("dpi", (0, 0)), _INCH_MM), codes=codes)
    except _DAMAGE as error:
        raise ScanError(f"is not a whole PNG file: {error}") from error


def read_tiff(path: Path) -> Stored:
    try:
        with tifffile.TiffFile(path) as tiff:
            page = _height_page(tiff)
            unit = (tiff.imagej_metadata or {}).get("unit", page.resolutionunit)
            pitch_mm = _pitch_mm(page.resolution, _UNIT_MM.get(unit, 0.0))
            no_data = page.tags.valueof("GDAL_NODATA")
            values = page.asarray() if page.compression == 1 else _decompress(path, page)
            return Stored(values, *pitch_mm, codes=() if no_data is None else (float(no_data),))
    except _DAMAGE as error:
        raise ScanError(f"is not a whole TIFF file: {error}") from error


def _height_page(tiff: tifffile.TiffFile) -> tifffile.TiffPage:
    """The one page that can hold heights. Previews and 8-bit intensity pages may come with it."""
    pages = [page.aspage() for _, page in zip(range(_MOST_PAGES + 1), tiff.pages, strict=False)]
    if not pages:
        raise ValueError("it has no page")
    deep = [page for page in pages if page.bitspersample > 8 and page.samplesperpixel == 1]
    deep = [page for page in deep if not page.is_reduced]
    if not deep:
        raise ScanError(f"is an 8-bit or colour picture; {_EXPORT_HEIGHTS}")
    if len(deep) > 1 or len(pages) > _MOST_PAGES or (tiff.imagej_metadata or {}).get("images", 1) > 1:
        raise ScanError("has several pages that could be heights; save each scan as a file of its own")
    (page,) = deep
    check_size(page.shape)
    if page.tags.valueof("Orientation", 1) != 1:
        raise ScanError("is stored turned or mirrored (Orientation); save it with a row for each profile")
    ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > tiff.filehandle.size or not all(page.databytecounts):
        raise ValueError("part of the image is absent")
    return page


def _decompress(path: Path, page: tifffile.TiffPage) -> NDArray[Any]:
    """tifffile leaves codecs to a package four times the size of Pillow, which has them too."""
    # Pillow has no 64-bit pixels, and swaps the bytes of the other big-endian types twice.
    if page.bitspersample > 32 or (page.parent.byteorder == ">" and page.dtype != np.uint16):
        order = "big-endian " if page.parent.byteorder == ">" else ""
        raise ScanError(f"holds compressed {order}{page.dtype} values; save it without compression")
    with Image.open(path, formats=["TIFF"]) as image:
        image.seek(page.index)
        return np.asarray(image).astype(page.dtype, copy=False)


def _pitch_mm(per_unit: tuple[float, float], unit_mm: float) -> tuple[float | None, float | None]:
    across, along = map(float, per_unit)
    if not (across and along and unit_mm):
        return None, None
    dpi = across * _INCH_MM / unit_mm
    if across == along and (across == 1 or any(math.isclose(dpi, d, rel_tol=1e-3) for d in _DEFAULT_DPI)):
        return None, None
    return unit_mm / across, unit_mm / along
