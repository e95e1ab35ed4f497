"""SICK AppSpace JSON and X3P."""

import base64
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.scan_files.samples import POINTS, ROWS, assert_reads, counts, read, refusal, surface

REAL_SCANS = Path(__file__).parents[3] / "shared" / "scans"
needs_real_scans = pytest.mark.skipif(not REAL_SCANS.is_dir(), reason="../shared/scans is absent")


@needs_real_scans
@pytest.mark.parametrize(
    ("name", "shape", "missing", "statistic", "expected_mm", "pitch_mm"),
    [
        ("sick_strip.json", (550, 648), 130_223, np.nanmean, 72.9026, (0.101185, 0.1)),
        ("sick_round_part.json", (808, 800), 119_801, np.nanmean, 112.0373, (0.215568, 0.21)),
        ("bullet_land.x3p", (256, 918), 25_292, np.nanstd, 0.03433, (0.00258, 0.00258)),
    ],
)
def test_real_exports(name, shape, missing, statistic, expected_mm, pitch_mm):
    heights = read(REAL_SCANS / "originals" / name)
    assert (heights.height_mm.shape, np.isnan(heights.height_mm).sum()) == (shape, missing)
    assert statistic(heights.height_mm, dtype="f8") == pytest.approx(expected_mm, rel=1e-6, abs=1e-5)
    assert (heights.dx_mm, heights.dy_mm) == pytest.approx(pitch_mm, rel=1e-5)


@needs_real_scans
@pytest.mark.parametrize("name", ["strip_land", "moulded_plate", "strip_groove", "tyre_slits"])
def test_no_real_height_is_taken_for_a_code(name):
    path = REAL_SCANS / f"{name}.npy"
    np.testing.assert_array_equal(read(path).height_mm, np.load(path))


def sick(endian="little", rows=ROWS):
    pixels = base64.b64encode(counts(0, ">u2" if endian == "big" else "<u2").tobytes()).decode()
    data = {"ImageType": "uint16", "Width": POINTS, "Height": rows}
    image = {
        "PixelSize": {"x": 0.1, "y": 0.7, "z": 0.001},
        "Origin": {"z": 5},
        "Data": {**data, "Pixels": {"endian": endian, "data": pixels}},
    }
    return json.dumps([{"class": "SensorData", "data": {}}, {"class": "Image", "data": image}])


@pytest.mark.parametrize("endian", ["little", "big"])
def test_sick(tmp_path, endian):
    (path := tmp_path / "a.json").write_text(sick(endian), "utf-8-sig")
    assert_reads(path, surface() + 5, (0.1, 0.7))


SICK_FAULTS = {
    "not a whole": sick()[:500],
    "not 13 x 40": sick(rows=13),
    "the limit is": sick(rows=1 << 30),
    "no SICK AppSpace image": "[]",
    "endian": sick("middle"),
}


@pytest.mark.parametrize("cause", SICK_FAULTS)
def test_a_bad_sick_file(tmp_path, cause):
    (path := tmp_path / "a.json").write_text(SICK_FAULTS[cause])
    assert cause in refusal(path)


def x3p(folder, points, letter="D", increment=1.0, valid=None, listed="", edit=("", "")):
    mask_link = "" if valid is None else "<ValidPointsLink>bindata/valid.bin</ValidPointsLink>"
    link = f"<DataLink><PointDataLink>bindata/data.bin</PointDataLink>{mask_link}</DataLink>"
    main = f"""<p:ISO5436_2 xmlns:p="http://www.opengps.eu/2008/ISO5436_2"><Record1><Axes>
        <CX><AxisType>I</AxisType><Increment>1e-4</Increment></CX>
        <CY><AxisType>I</AxisType><Increment>7e-4</Increment></CY>
        <CZ><DataType>{letter}</DataType><Increment>{increment}</Increment><Offset>0.005</Offset></CZ>
        </Axes></Record1><Record3>
        <MatrixDimension><SizeX>{POINTS}</SizeX><SizeY>{ROWS}</SizeY><SizeZ>1</SizeZ></MatrixDimension>
        {listed or link}</Record3></p:ISO5436_2>"""
    with zipfile.ZipFile(folder / "a.x3p", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("main.xml", main.replace(*edit))
        archive.writestr("bindata/data.bin", points.tobytes())
        if valid is not None:
            archive.writestr("bindata/valid.bin", np.packbits(valid, bitorder="little").tobytes())
    return folder / "a.x3p"


@pytest.mark.parametrize(("letter", "dtype"), [("I", "<i2"), ("L", "<i4"), ("F", "<f4"), ("D", "<f8")])
def test_x3p_with_a_mask(tmp_path, letter, dtype):
    path = x3p(tmp_path, -counts(20_000, dtype), letter, 1e-6, valid=~np.isnan(surface()))
    assert_reads(path, 5 - surface(), (0.1, 0.7))


def test_x3p_with_its_points_in_the_xml(tmp_path):
    data = "".join(f"<Datum>{z}</Datum>" for z in surface().ravel() / 1000).replace("nan", "")
    assert_reads(x3p(tmp_path, np.empty(0), listed=f"<DataList>{data}</DataList>"), surface() + 5, (0.1, 0.7))


def test_x3p_in_metres_with_an_increment_is_not_read_as_flat(tmp_path):
    path = x3p(tmp_path, surface() / 1000, increment=1e-6)
    assert "--dz" in refusal(path)
    assert_reads(path, surface() + 5, (0.1, 0.7), dz_mm=1000)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("<SizeY>12", "<SizeY>13"), "3,840 of 4,160 bytes"),
        (("<SizeY>12", "<SizeY>1"), "inflates to"),
        (("<SizeY>12", "<SizeY>99999999"), "the limit is"),
        (("<SizeY>12", "<SizeY>"), "no number for SizeY"),
        (("<SizeZ>1", "<SizeZ>2"), "2 layers"),
        (("<AxisType>I", "<AxisType>A"), "point cloud"),
        (("data.bin", "other.bin"), "absent"),
        (("</Record3>", ""), "not a whole X3P"),
        (("</Record3>", "</Record3>" + " " * (64 << 20)), "main.xml inflates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_x3p_file(tmp_path, edit, cause):
    assert cause in refusal(x3p(tmp_path, surface() / 1000, edit=edit))


def write_rotated_x3p(directory, rotation, has_mask=False):
    elements = "".join(
        f"<r{i + 1}{j + 1}>{value}</r{i + 1}{j + 1}>" for (i, j), value in np.ndenumerate(rotation)
    )
    edit = "</Axes>", f"<Rotation>{elements}</Rotation></Axes>"
    if has_mask:
        return x3p(directory, counts(0, "<i2"), "I", 1e-6, valid=~np.isnan(surface()), edit=edit)
    return x3p(directory, surface() / 1000, edit=edit)


@pytest.mark.parametrize("has_mask", [False, True])
@pytest.mark.parametrize("z_sign", [1, -1])
@pytest.mark.parametrize(("cosine", "sine"), [(1, 0), (0, 1), (-1, 0), (0, -1)])
def test_x3p_points_are_where_their_rotation_puts_them(tmp_path, cosine, sine, z_sign, has_mask):
    rotation = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]) @ np.diag([1, z_sign, z_sign])
    rows, columns = np.indices((ROWS, POINTS))
    x, y = np.tensordot(rotation[:2, :2], [columns, rows], 1)
    expected_mm = np.empty((np.ptp(y) + 1, np.ptp(x) + 1))
    expected_mm[y - y.min(), x - x.min()] = z_sign * surface() + 5
    path, pitch_mm = write_rotated_x3p(tmp_path, rotation, has_mask), (0.1, 0.7) if cosine else (0.7, 0.1)
    assert_reads(path, expected_mm, pitch_mm)
    assert_reads(path, expected_mm, pitch_mm, dz_mm=0.001 if has_mask else 1000)


def get_rotation_about_y(angle_deg):
    cosine, sine = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    return np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]]).round(5)


def test_a_tilted_x3p_keeps_its_grid_and_its_upper_side(tmp_path):
    assert_reads(write_rotated_x3p(tmp_path, get_rotation_about_y(10)), surface() + 5, (0.1, 0.7))
    assert_reads(write_rotated_x3p(tmp_path, get_rotation_about_y(170)), 5 - surface()[:, ::-1], (0.1, 0.7))


@pytest.mark.parametrize(
    ("rotation", "cause"),
    [(get_rotation_about_y(80), "by 80 degrees"), (2 * np.eye(3), "not orthonormal"), (np.eye(2), "r13")],
)
def test_an_unusable_x3p_rotation_is_refused(tmp_path, rotation, cause):
    assert cause in refusal(write_rotated_x3p(tmp_path, rotation))
