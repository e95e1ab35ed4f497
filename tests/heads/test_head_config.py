import pytest

from billetscan.config.loading import load_config
from billetscan.errors import InputError
from tests.support import SAMPLE_CONFIG

SAMPLE = SAMPLE_CONFIG.with_name("four-corners.yaml")


def test_the_sample_has_four_corners_and_keeps_its_features_as_text_in_order():
    heads = load_config(SAMPLE).heads
    assert [head.offset_mm for head in heads] == [0, 150, 300, 450]
    assert heads[0].features == [{"PixelFormat": "Coord3D_C16"}, {"ExposureTime": "150"}]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("address: 192.168.10.11", "", r"heads\[0\].address is missing, and type: gige needs it"),
        ("10.12", "10.11", r"heads\[1\].address is '192.168.10.11', which an earlier"),
        ("trigger: free", "baud: 9600", "baud is a key of type: serial, not of gige"),
        ("chunks: sick", "", "no encoder count arrives"),
        ("encoder_step_mm: 0.01", "", "encoder_step_mm is missing, and position: encoder"),
        ("trigger: free", "position: fixed", "line_speed_mm_s is missing"),
        ("trigger: free", "line_speed_mm_s: 900", "has no effect with position: encoder"),
        ("trigger: free", "position: plc", r"heads\[1\].position differs"),
        ("trigger: free", "max_height_mm: 5", "expected less than max_height_mm"),
        ("trigger: free", "frame_profiles: 100", "from 1 to 64"),
        ("type: gige", "type: replay\n    file: a.bsrec", "cannot share a line"),
    ],
)
def test_keys_that_do_not_fit_together_are_named(tmp_path, old, new, message):
    (tmp_path / "box.yaml").write_text(SAMPLE.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "box.yaml")
