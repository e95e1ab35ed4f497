"""Turns a frame's images into heights and reflectance."""

from collections.abc import Callable

import numpy as np

from billetscan.arrays import Bytes, Floats
from billetscan.config.heads import HeadConfig
from billetscan.heads.gige.protocol import PixelFormat
from billetscan.heads.gige.stream import Image
from billetscan.heads.head import HeadError
from billetscan.kernels.decode import decode_12p, decode_16, decode_xz

_EVEN_COLUMNS = {
    PixelFormat.Coord3D_C16: decode_16,
    PixelFormat.Mono16: decode_16,
    PixelFormat.Coord3D_C12p: decode_12p,
    PixelFormat.Mono12p: decode_12p,
}
_RANGE_FORMATS = (PixelFormat.Coord3D_AC16, *_EVEN_COLUMNS)
_NO_LINES = np.empty((0, 0), np.uint8)


class Pixels:
    """The arrays that it returns are valid until the next call. `calibrate` is told whether there is an X."""

    def __init__(self, config: HeadConfig, calibrate: Callable[[bool], Floats]) -> None:
        self._config, self._calibrate = config, calibrate
        self._height_mm = np.empty((config.frame_profiles, config.points), np.float32)
        self._reflectance = np.empty(self._height_mm.shape, np.uint8)
        self._scale: Floats | None = None

    def range_image(self, images: list[Image]) -> Image:
        usable = [image for image in images if image.pixel_format in _RANGE_FORMATS]
        if not usable:
            sent = ", ".join(f"{image.pixel_format:#010x}" for image in images) or "of no image"
            known = ", ".join(each.name for each in _RANGE_FORMATS)
            raise HeadError(f"sends the pixel format {sent}; set the feature PixelFormat to one of {known}")
        # Beside a Coord3D image, a Mono one is reflectance or scatter.
        return min(usable, key=lambda image: PixelFormat(image.pixel_format).name.startswith("Mono"))

    def decode(self, image: Image, images: list[Image], rows: int) -> tuple[Floats, Bytes | None]:
        config, has_x = self._config, image.pixel_format == PixelFormat.Coord3D_AC16
        if rows > min(len(image.lines), config.frame_profiles):
            raise HeadError(
                f"sends frames of {rows} profiles, where frame_profiles is {config.frame_profiles}"
            )
        if self._scale is None:
            self._scale = self._calibrate(has_x)
        height_mm, reflectance = self._height_mm[:rows], self._reflectance[:rows]
        shine = self._shine(images, image.width, rows) if config.reflectance else _NO_LINES
        if has_x:
            decode_xz(image.lines, image.width, self._scale, height_mm, shine, reflectance)
            return height_mm, reflectance if config.reflectance else None
        decode = _EVEN_COLUMNS[PixelFormat(image.pixel_format)]
        if image.width != config.points:
            raise HeadError(f"sends {image.width} points; set the key points, or the feature Width, to match")
        if decode is decode_12p and image.width % 2:
            raise HeadError("sends an odd number of 12-bit points; make the feature Width even")
        decode(image.lines, self._scale, height_mm)
        if not config.reflectance:
            return height_mm, None
        reflectance[:] = shine[:rows, : image.width]
        return height_mm, reflectance

    def _shine(self, images: list[Image], width: int, rows: int) -> Bytes:
        for image in images:
            if (image.pixel_format, image.width) == (PixelFormat.Mono8, width) and len(image.lines) >= rows:
                return image.lines
        raise HeadError("sends no Mono8 reflectance; enable that component in features, or unset reflectance")
