"""X3P (ISO 25178-72): a zip archive of main.xml and the points, in metres, with x running fastest."""

import math
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Doubles
from billetscan.scan_files.orientation import rotate_grid
from billetscan.scan_files.scan import ScanError, check_size
from billetscan.scan_files.settings import Reading
from billetscan.scan_files.stored import Stored

MOST_XML_BYTES = 64 << 20

_DATA_TYPES = {"I": "<i2", "L": "<i4", "F": "<f4", "D": "<f8"}
_METRE_MM = 1000.0
_FLATTEST_MM = 0.001


def read_x3p(path: Path, reading: Reading) -> Stored:
    try:
        with zipfile.ZipFile(path) as archive:
            stored = _Document(archive).surface()
    except (zipfile.BadZipFile, zlib.error, EOFError, ElementTree.ParseError, ValueError) as error:
        raise ScanError(f"is not a whole X3P file: {error}") from error
    except (RuntimeError, LookupError) as error:  # a password, or an unknown encoding
        raise ScanError(f"cannot be unpacked: {error}") from error
    if reading.dz_mm is None:
        _check_scale(stored)
    return stored


def _check_scale(stored: Stored) -> None:
    """Some programs store metres, and their resolution as the increment. Scaled by it, all would be flat."""
    if stored.values.dtype.kind == "f" and stored.dz_mm and abs(stored.dz_mm) < _METRE_MM:
        seen = stored.values[np.isfinite(stored.values)]
        if len(seen) and 0 < np.ptp(seen) * abs(stored.dz_mm) < _FLATTEST_MM:
            raise ScanError("is flat to a micron at its CZ Increment; give --dz (1000 if it stores metres)")


class _Document:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {_member_path(member.filename): member for member in archive.infolist()}
        mains = [name for name in self._members if name.name == "main.xml"]
        if len(mains) != 1:
            raise ScanError(f"holds {len(mains)} files named main.xml; an X3P file holds one")
        self._folder = mains[0].parent
        self._root = ElementTree.fromstring(self._unpack("main.xml", MOST_XML_BYTES))

    def surface(self) -> Stored:
        if any(self._text(f"{axis}/AxisType") != "I" for axis in ("CX", "CY")) or self._text("ListDimension"):
            raise ScanError("holds a point cloud; resample it to an even grid")
        if (layers := self._number("SizeZ", 1)) != 1:
            raise ScanError(f"has {layers:g} layers; save each as a file of its own")
        shape = int(self._number("SizeY")), int(self._number("SizeX"))
        check_size(shape)
        values = self._values(math.prod(shape)).reshape(shape)
        missing = None
        if link := self._text("ValidPointsLink"):
            bits = self._array(link, "u1", math.ceil(values.size / 8))
            missing = np.unpackbits(bits, count=values.size, bitorder="little").reshape(shape) == 0
        if not (dz_mm := self._number("CZ/Increment", 1) * _METRE_MM):
            raise ScanError("has a CZ Increment of 0")
        dx_mm, dy_mm = (self._number(f"{axis}/Increment", 0) * _METRE_MM for axis in ("CX", "CY"))
        stored = Stored(values, dx_mm, dy_mm, dz_mm, self._number("CZ/Offset", 0) * _METRE_MM, missing)
        return rotate_grid(stored, self._read_rotation())

    def _read_rotation(self) -> Doubles:
        """R in Q = R * P + T, where P is a stored point and T holds the axes' offsets."""
        tags = [f"Rotation/r{row}{column}" for row in "123" for column in "123"]
        if not any(map(self._text, tags)):
            return np.eye(3)
        return np.array([self._number(tag) for tag in tags]).reshape(3, 3)

    def _values(self, count: int) -> NDArray[Any]:
        if link := self._text("PointDataLink"):
            if (letter := self._text("CZ/DataType")) not in _DATA_TYPES:
                raise ScanError(f"has the CZ DataType {letter!r}; expected I, L, F or D")
            return self._array(link, _DATA_TYPES[letter], count)
        listed = [(datum.text or "").strip() or "nan" for datum in self._root.iterfind(".//{*}Datum")]
        if len(listed) != count:
            raise ValueError(f"it lists {len(listed):,} of {count:,} points")
        return np.array(listed, np.float64)

    def _array(self, link: str, dtype: str, count: int) -> NDArray[Any]:
        size = count * np.dtype(dtype).itemsize
        content = self._unpack(link, size + 8)  # a mask may be padded to whole words
        if len(content) < size:
            raise ValueError(f"{link} has {len(content):,} of {size:,} bytes")
        return np.frombuffer(content, dtype, count)

    def _unpack(self, link: str, most_bytes: int) -> bytes:
        if (member := self._members.get(self._folder / _member_path(link))) is None:
            raise ValueError(f"{link!r} is absent")
        if member.file_size > most_bytes:
            raise ScanError(f"{link} inflates to {member.file_size:,} bytes; its limit is {most_bytes:,}")
        # Only deflate can be stopped at the stated size, should that be false.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ScanError(f"{link} is packed by another method than deflate")
        with self._archive.open(member) as stream:
            return stream.read(member.file_size)

    def _text(self, tags: str) -> str:
        return self._root.findtext(".//{*}" + tags.replace("/", "/{*}"), "").strip()

    def _number(self, tags: str, default: float | None = None) -> float:
        text = self._text(tags)
        number = float(text) if text else default
        if number is None or not math.isfinite(number):
            raise ValueError(f"main.xml has no number for {tags}")
        return number


def _member_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lower())
