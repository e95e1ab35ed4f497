import numpy as np
import pytest

from tests.scan_files.samples import assert_reads, counts, refusal, surface


@pytest.fixture
def saved(tmp_path):
    def save(values):
        np.save(tmp_path / "a.npy", values)
        return tmp_path / "a.npy"

    return save


CODES = [-999.999, -999.997, -999.9999, -99.9999, -999, -9999, 9999, 999.999, -32768, -327.68, 0, -3.4e38]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("code", [*CODES, np.inf])
def test_a_code_is_never_a_depth(saved, code, dtype):
    assert_reads(saved(np.nan_to_num(surface(), nan=code).astype(dtype)), surface())


def test_several_codes_may_touch(saved):
    values = np.nan_to_num(surface(), nan=-999.999)
    values[3, 6] = -999.997
    assert_reads(saved(values), surface())


def test_a_file_of_nothing_but_codes_is_blind(saved):
    assert_reads(saved(np.full((5, 40), -999.999)), np.full((5, 40), np.nan))


@pytest.mark.parametrize("level_mm", [0, -99.995, 999])
def test_a_surface_may_run_through_the_value_of_a_code(saved, level_mm):
    height_mm = surface(level_mm)
    height_mm[5, 10:20] = level_mm
    assert_reads(saved(height_mm), height_mm)


def test_a_drawn_plate_at_zero_keeps_its_groove(saved):
    height_mm = np.zeros((12, 40))
    height_mm[:, 10:15] = -25
    assert_reads(saved(height_mm), height_mm)


@pytest.mark.parametrize(("code", "dtype"), [(0, "u2"), (65535, "u2"), (-32768, "i2"), (-(2**31), "i4")])
def test_the_ends_of_an_integer_range_are_missing(saved, code, dtype):
    assert_reads(saved(counts(code, dtype)), surface(), dz_mm=0.001)


def test_the_options_give_another_code_a_scale_and_a_direction(saved):
    path = saved(counts(19_000))
    assert "--dz" in refusal(path)
    assert_reads(path, -surface(), dz_mm=0.001, missing=(19_000,), z_away=True)


def test_a_pit_in_unsigned_counts_may_be_any_number_deep(saved):
    values = counts()
    values[5, 10:13] = 9999, 1000, 999
    assert_reads(saved(values), np.where(values, values / 1000, np.nan), dz_mm=0.001)
