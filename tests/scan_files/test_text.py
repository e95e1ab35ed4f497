import tracemalloc

import numpy as np
import pytest

from billetscan.scan_files.scan import MOST_TEXT_BYTES
from tests.scan_files.samples import POINTS, ROWS, assert_reads, read, refusal, surface


def lines_of(height_mm, missing):
    return [",".join(missing if np.isnan(z) else f"{z:.3f}" for z in row) for row in height_mm]


def plain(missing="-999.999", height_mm=None):
    return "\n".join(lines_of(surface() if height_mm is None else height_mm, missing)) + "\n"


def gocator(height_mm, dx_mm=0.15):
    return "\n".join(
        [
            *("Info", "CSV Version,Sensor Count,XResolution,YResolution", "2,1,0.15,0.936", "End", ""),
            *("DeviceInfo", "ID,Model,Version", "1,2350,4.8.2.29", "End", ""),
            *("RecordingFilter", "Type,Enabled", "Any Data,No", "End", ""),
            *("Part", "Frame,Source,Row Count,Column Count", f"0,0,{ROWS},{POINTS}"),
            "Y\\X," + ",".join(f"{x * dx_mm - 3:.3f}" for x in range(POINTS)),
            *(f"{y * 0.936 - 5:.3f},{line}" for y, line in enumerate(lines_of(height_mm, ""))),
            "End\n",
        ]
    )


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


HABITS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", ", "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(lambda line: '"' + line.replace(",", '","').replace(".", ",") + '"'),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "title": lambda text: "Billet 7; Prüfung, 2026, 3\n\n" + text,
    "padded title": lambda text: "2026" + "," * POINTS + "\n" + text,
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing separators": each_line(lambda line: line + ","),
    "no last line end": str.rstrip,
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "SCAN.CSV").write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("missing", ["-999.999", "", "NaN"])
def test_a_grid_reads_the_same_however_it_is_saved(saved, habit, missing):
    assert_reads(saved(HABITS[habit](plain(missing))), surface())


@pytest.mark.parametrize("habit", HABITS)
def test_a_gocator_export_keeps_its_blind_profile_however_it_is_saved(saved, habit):
    height_mm = surface()
    height_mm[5] = height_mm[:, -1] = np.nan
    assert_reads(saved(HABITS[habit](gocator(height_mm))), height_mm, (0.15, 0.936))


def test_padding_columns_are_dropped_but_a_blind_margin_is_kept(saved):
    pad = each_line(lambda line: f",{line},,,")
    assert_reads(saved(pad(plain())), surface())
    assert_reads(saved(pad(plain(""))), np.pad(surface(), ((0, 0), (1, 3)), constant_values=np.nan))


def test_spaces_separate_too(saved):
    assert_reads(saved(plain().replace(",", "  ").replace(".", ",")), surface())


def test_a_resampled_gocator_surface_has_the_pitch_of_its_axis(saved):
    assert_reads(saved(gocator(surface(), dx_mm=0.3)), surface(), (0.3, 0.936))


def with_row(text, at, row):
    lines = text.splitlines()
    return "\n".join([*lines[:at], row, *lines[at:]])


def test_bare_separators_are_an_empty_row_where_a_counter_shows_no_gap(saved):
    text = "\n".join(f"{index},{line}" for index, line in enumerate(plain().splitlines()))
    assert_reads(saved(with_row(text, 4, "," * POINTS)), surface())


@pytest.mark.parametrize("missing", ["", "-999.999", "NaN"])
@pytest.mark.parametrize("holes", [True, False])
def test_bare_separators_that_may_be_a_blind_profile_need_the_option(saved, holes, missing):
    height_mm = surface(holes=holes)
    path = saved(with_row(plain(missing, height_mm), 4, "," * (POINTS - 1)))
    assert "line 5 is an empty row" in refusal(path)
    assert_reads(path, height_mm, empty_rows="skip")
    assert_reads(path, np.insert(height_mm, 4, np.nan, axis=0), empty_rows="blind")


def test_bare_spaces_are_an_empty_row_in_a_space_separated_grid(saved):
    text = plain("-999.999").replace(",", " ")
    path = saved(with_row(text, 4, " " * (POINTS - 1)))
    assert "line 5 is an empty row" in refusal(path)
    assert_reads(path, np.insert(surface(), 4, np.nan, axis=0), empty_rows="blind")


@pytest.mark.parametrize(("separator", "space_count"), [(" ", 2), (",", POINTS)])
def test_other_lines_of_spaces_are_blank(saved, separator, space_count):
    text = with_row(plain("-999.999").replace(",", separator), 4, " " * space_count)
    assert_reads(saved(f"  \n{text}"), surface(), empty_rows="blind")


@pytest.mark.parametrize("level_mm", [0, 20])
@pytest.mark.parametrize("corner", [None, "", "mm", "0"])
@pytest.mark.parametrize("step", [1, 0.1012])
def test_axes_are_not_heights(saved, level_mm, corner, step):
    header = ",".join(f"{x * step:.3f}" for x in range(POINTS))
    lines = lines_of(surface(level_mm), "nan")
    if corner is not None:
        header, lines = f"{corner},{header}", [f"{y * step:.3f},{line}" for y, line in enumerate(lines)]
    assert_reads(saved("\n".join([header, *lines])), surface(level_mm))


def test_named_columns_a_counter_and_a_clock_are_not_heights(saved):
    header = "n,time," + ",".join(f"z{x}" for x in range(POINTS))
    lines = [f"{y},{9000 + y * y},{line}" for y, line in enumerate(plain().splitlines())]
    assert_reads(saved("\n".join([header, *lines])), surface())


def test_a_clock_keeps_its_steps_however_late_it_is(saved):
    lines = [f"{1.8e9 + y / 100:.2f},{line}" for y, line in enumerate(plain().splitlines())]
    assert_reads(saved("\n".join(lines)), surface())


@pytest.mark.parametrize("corner", ["", "Y\\X"])
def test_axes_are_found_among_empty_rows(saved, corner):
    header, bare = ",".join([corner, *map(str, range(POINTS))]), "," * POINTS
    lines = [f"{y},{line}" for y, line in enumerate(lines_of(surface(), ""))]
    pitch_mm = (1, 1) if corner else None
    assert_reads(saved("\n".join(["Heat 7", bare, header, *lines])), surface(), pitch_mm)
    blind_end = np.pad(surface(), ((0, 1), (0, 0)), constant_values=np.nan)
    assert_reads(saved("\n".join([bare, header, *lines, bare])), blind_end, pitch_mm, empty_rows="blind")


def test_reading_takes_little_more_memory_than_the_scan(saved):
    block = plain(height_mm=np.tile(surface(), 25))
    path = saved(block * 40)
    tracemalloc.start()
    height_mm = read(path).height_mm
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.isnan(height_mm).sum() == 6 * 25 * 40
    assert peak_bytes < 1.3 * height_mm.nbytes + 3e6  # the opening lines, and a block


def test_a_sloping_plane_is_not_an_axis(saved):
    height_mm = np.add.outer(np.arange(ROWS) * 0.25, np.arange(POINTS) * 0.1) + 1
    assert_reads(saved(plain("", height_mm)), height_mm)


def test_whole_numbers_need_a_scale(saved):
    path = saved(plain("0", np.round(surface() * 1000)))
    assert "--dz" in refusal(path)
    assert_reads(path, surface(), dz_mm=0.001)


GOCATOR = gocator(surface())
FAULTS = {
    "no grid": "",
    "not a list of points": "1.5,2.5,3.5\n" * 50,
    "line 12 has": plain()[:-50],
    "line 1, cell 3: 'ERR'": "1.5,1.5,ERR" + ",1.5" * (POINTS - 3) + "\n" + plain(),
    "begins with 'ERR'": "ERR" + plain().removeprefix("-999.999"),
    "decimal commas": plain().replace(".", ","),
    "limit is 8,192": "1.5," * 9000,
    "too long": "1" * 600_000,
    "goes from 5 to 9": "\n".join(f"{y + 3 * (y > 5)},{row}" for y, row in enumerate(plain().splitlines())),
    "cut short": GOCATOR.removesuffix("End\n"),
    "X axis has 40": GOCATOR[:-50],
    "announces 13": GOCATOR.replace("0,0,12,", "0,0,13,"),
    "no Part section": GOCATOR.replace("Part", "RawProfile"),
    "several Part": GOCATOR + GOCATOR,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_refusal_names_the_cause(saved, cause):
    assert cause in refusal(saved(FAULTS[cause]))


def test_utf_16_is_named(saved):
    assert "UTF-16" in refusal(saved(plain(), "utf-16"))


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_too_large_a_text_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(MOST_TEXT_BYTES + 1)
    assert "too large" in refusal(tmp_path / name)


def test_too_many_points_are_refused_before_their_numbers_are_read(tmp_path):
    (path := tmp_path / "a.csv").write_text("1.5," * 8192 + "\nnot read\n" + ",\n" * 70_000)
    assert refusal(path) == "has 573,456,384 points; the limit is 536,870,912"
