import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.scan_files.samples import assert_reads, counts, read, refusal, surface


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("dtype", ["u2", "i2", "u4", "i4", "f4", "f8"])
def test_a_tiff_of_any_type(tmp_path, order, compression, dtype):
    tifffile.imwrite(path := tmp_path / "a.TIF", counts(0, dtype), byteorder=order, compression=compression)
    if compression and (dtype == "f8" or (order == ">" and dtype != "u2")):
        assert "without compression" in refusal(path)
    else:
        assert_reads(path, surface(), dz_mm=0.001)


def test_a_float_tiff_is_in_mm(tmp_path):
    Image.fromarray(surface().astype("f4")).save(path := tmp_path / "a.tiff", compression="tiff_lzw")
    assert_reads(path, surface())


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize(("dpi", "pitch_mm"), [((72, 72), None), ((96, 96), None), ((254, 50.8), (0.1, 0.5))])
def test_a_default_resolution_is_no_pitch(tmp_path, name, dpi, pitch_mm):
    Image.fromarray(counts()).save(path := tmp_path / name, dpi=dpi)
    assert "--dz" in refusal(path)
    assert_reads(path, surface(), pitch_mm, dz_mm=0.001)
    assert read(path, dz_mm=1, dx_mm=0.2).dx_mm == 0.2


def test_imagej_gives_the_unit_and_gdal_the_code(tmp_path):
    values = np.nan_to_num(surface(), nan=19).astype("f4")
    options = {"imagej": True, "metadata": {"unit": "mm"}, "extratags": [(42113, "s", 0, "19")]}
    tifffile.imwrite(path := tmp_path / "a.tif", values, resolution=(10, 2), **options)
    assert_reads(path, surface(), (0.1, 0.5))


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_an_intensity_page_is_passed_over_but_a_second_scan_is_refused(tmp_path, compression):
    path = tmp_path / "a.tif"
    for page in (counts().astype("u1"), counts()):
        tifffile.imwrite(path, page, append=True, compression=compression)
    assert_reads(path, surface(), dz_mm=0.001)
    tifffile.imwrite(path, counts(), append=True)
    assert "several pages" in refusal(path, dz_mm=0.001)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("mode", ["L", "RGB", "P"])
def test_a_picture_is_refused(tmp_path, name, mode):
    Image.new(mode, (40, 12)).save(tmp_path / name)
    assert "8-bit or colour" in refusal(tmp_path / name, dz_mm=0.1)


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"})]
)
def test_an_image_cut_anywhere_is_refused(tmp_path, name, options):
    Image.fromarray(counts()).save(path := tmp_path / name, **options)
    whole = path.read_bytes()
    for size in range(0, len(whole) - 30, 7):
        path.write_bytes(whole[:size])
        refusal(path, dz_mm=0.001)


def test_a_png_that_would_inflate_past_the_limit_is_refused_by_its_header(tmp_path):
    Image.fromarray(counts()).save(path := tmp_path / "a.png")
    whole = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 8000, 1_000_000) + whole[24:29]
    path.write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    assert "the limit is" in refusal(path, dz_mm=0.001)
