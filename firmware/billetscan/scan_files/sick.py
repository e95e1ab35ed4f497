"""SICK AppSpace JSON: a list of objects, of which the first image is the height."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Struct, field

from billetscan.scan_files.scan import ScanError, check_size, check_text_size
from billetscan.scan_files.stored import Stored


class _Object(Struct):
    kind: str = field(name="class")
    data: msgspec.Raw


class _PixelSize(Struct):
    x: float
    y: float
    z: Annotated[float, msgspec.Meta(gt=0)]


class _Origin(Struct):
    z: float = 0.0


class _Pixels(Struct):
    endian: Literal["big", "little", "neutral"]
    data: bytes


class _Data(Struct, rename="pascal"):
    image_type: Literal["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
    width: int
    height: int
    pixels: _Pixels


class _Image(Struct, rename="pascal"):
    pixel_size: _PixelSize
    data: _Data
    origin: _Origin = field(default_factory=_Origin)


def read_sick(path: Path) -> Stored:
    check_text_size(path)
    image = _first_image(path.read_text(encoding="utf-8-sig", errors="replace"))
    data, size = image.data, image.pixel_size
    check_size((data.height, data.width))
    dtype = np.dtype(data.image_type).newbyteorder(">" if data.pixels.endian == "big" else "<")
    if dtype.itemsize == 1:
        raise ScanError("begins with an 8-bit picture; the first image must be the height")
    if len(data.pixels.data) != data.height * data.width * dtype.itemsize:
        raise ScanError(
            f"has {len(data.pixels.data):,} bytes of pixels, "
            f"which are not {data.height} x {data.width} of {data.image_type}"
        )
    values = np.frombuffer(data.pixels.data, dtype).reshape(data.height, data.width)
    return Stored(values, size.x, size.y, size.z, image.origin.z, missing=values == 0)


def _first_image(text: str) -> _Image:
    try:
        found = msgspec.json.decode(text, type=list[_Object] | _Object)
        for item in found if isinstance(found, list) else [found]:
            if item.kind == "Image":
                return msgspec.json.decode(item.data, type=_Image)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ScanError(f"is not a whole SICK AppSpace JSON file: {error}") from error
    raise ScanError("holds no SICK AppSpace image")
