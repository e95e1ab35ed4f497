"""Saves a scan of the papers' head in each format that `inspect` reads."""

import base64
import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

from billetscan.arrays import Floats
from billetscan.profiles import ProfileBatch
from billetscan_tools.faults.soak import record
from billetscan_tools.simulator.billet import PAPERS_HEAD

_HEAD = PAPERS_HEAD
_STEP_MM = 0.005
_ROWS_PER_BATCH = 32
_AXIS = "<C{0}><AxisType>I</AxisType><Increment>{1}</Increment></C{0}>"


@dataclass(frozen=True)
class Format:
    suffix: str
    save: Callable[[Path, Floats], object]
    options: tuple[str, ...] = ()


def _counts(height_mm: Floats) -> NDArray[np.uint16]:
    """0 is no return."""
    return np.asarray(np.nan_to_num(np.rint((height_mm - np.nanmin(height_mm)) / _STEP_MM) + 1), "<u2")


def _save_csv(path: Path, height_mm: Floats) -> None:
    np.savetxt(path, np.nan_to_num(height_mm, nan=-999.999), "%.3f", ",")


def _save_gocator(path: Path, height_mm: Floats) -> None:
    x_mm = ",".join(f"{column * _HEAD.dx_mm:.3f}" for column in range(_HEAD.points))
    with path.open("w") as file:
        file.write(f"Info\nXResolution,YResolution\n{_HEAD.dx_mm},{_HEAD.dy_mm}\nEnd\n")
        file.write(f"Part\nRow Count,Column Count\n{len(height_mm)},{_HEAD.points}\nY\\X,{x_mm}\n")
        layout = ",".join(["%.3f"] * (_HEAD.points + 1)) + "\n"
        for row, profile_mm in enumerate(height_mm):
            file.write((layout % (row * _HEAD.dy_mm, *profile_mm.tolist())).replace("nan", ""))
        file.write("End\n")


def _save_sick(path: Path, height_mm: Floats) -> None:
    pixels = {"endian": "little", "data": base64.b64encode(_counts(height_mm).tobytes()).decode()}
    data = {"ImageType": "uint16", "Width": _HEAD.points, "Height": len(height_mm), "Pixels": pixels}
    image = {"PixelSize": {"x": _HEAD.dx_mm, "y": _HEAD.dy_mm, "z": _STEP_MM}, "Data": data}
    path.write_text(json.dumps([{"class": "Image", "data": image}]))


def _save_x3p(path: Path, height_mm: Floats) -> None:
    axes = _AXIS.format("X", _HEAD.dx_mm / 1000) + _AXIS.format("Y", _HEAD.dy_mm / 1000)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(
            "main.xml",
            f"<ISO5436_2>{axes}<CZ><DataType>F</DataType></CZ><SizeX>{_HEAD.points}</SizeX>"
            f"<SizeY>{len(height_mm)}</SizeY><PointDataLink>data.bin</PointDataLink></ISO5436_2>",
        )
        archive.writestr("data.bin", (height_mm / 1000).astype("<f4").tobytes())


def _save_recording(path: Path, height_mm: Floats) -> None:
    parts = np.split(height_mm, range(_ROWS_PER_BATCH, len(height_mm), _ROWS_PER_BATCH))
    record(
        path,
        _HEAD,
        (ProfileBatch(_HEAD.name, np.arange(len(it), dtype=np.float64) * _HEAD.dy_mm, it) for it in parts),
    )


PITCH = "--dx", str(_HEAD.dx_mm), "--dy", str(_HEAD.dy_mm)
_SCALE = *PITCH, "--dz", str(_STEP_MM)

FORMATS = {
    ".npy": Format(".npy", np.save, PITCH),
    "float TIFF": Format(".tif", tifffile.imwrite, PITCH),
    "LZW TIFF": Format(
        ".tif", lambda path, it: Image.fromarray(_counts(it)).save(path, compression="tiff_lzw"), _SCALE
    ),
    "PNG": Format(".png", lambda path, it: Image.fromarray(_counts(it)).save(path, compress_level=1), _SCALE),
    "CSV": Format(".csv", _save_csv, PITCH),
    "Gocator CSV": Format(".csv", _save_gocator),
    "SICK JSON": Format(".json", _save_sick),
    "X3P": Format(".x3p", _save_x3p),
    "recording": Format(".bsrec", _save_recording),
}
