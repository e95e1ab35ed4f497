import pytest

from billetscan.errors import InputError
from billetscan_tools.labels import labels_path, read_labels

CLEAN = "start_mm,end_mm,across_mm,width_mm,depth_mm,kind\n10.5,14,20,0.5,1.25,crack\n300,900.5,7,,,\n"


def read(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    return [
        (flaw.start_mm, flaw.end_mm, flaw.across_mm, flaw.width_mm, flaw.depth_mm, flaw.kind)
        for flaw in read_labels(tmp_path / "a.csv")
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace(",", ", ").replace("_", " "),
        CLEAN.replace("_mm", " (mm)"),
        CLEAN.replace("kind\n", "kind\nmm,mm,mm,mm,mm,\n").replace("10.5,14,", "10.5 mm,14mm,"),
        "Heat 7, strand 2\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        "Kind,across_mm,note,start_mm,end_mm,depth_mm,width_mm\n"
        'crack,20,"a, b",10.5,14,1.25,0.5\n,7,,300,900.5',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [(10.5, 14, 20, 0.5, 1.25, "crack"), (300, 900.5, 7, 1, 0, "flaw")]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("1.250;1.300;20,5", (1250, 1300, 20.5)),
        ("1,250;1,300;20.5", (1250, 1300, 20.5)),
        ("1,250;1,300;20,500", (1.25, 1.3, 20.5)),
        ("1.250;1.300;20.500", (1.25, 1.3, 20.5)),
        ("1.250,5;1\N{NO-BREAK SPACE}300;20", (1250.5, 1300, 20)),
    ],
)
def test_the_other_numbers_tell_thousands_from_decimals(tmp_path, row, expected):
    assert read(tmp_path, f"start_mm;end_mm;across_mm\n{row}")[0][:3] == expected


def test_a_list_is_found_with_its_suffix_in_capitals(tmp_path):
    (tmp_path / "A[1].FLAWS.CSV").touch()
    assert labels_path(tmp_path / "A[1].CSV") == tmp_path / "A[1].FLAWS.CSV"


def test_a_bare_header_means_no_flaw(tmp_path):
    assert read(tmp_path, "start_mm,end_mm,across_mm\n") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("10,14,20\n", "no header"),
        ("start_mm,end_mm,across_mm\n\n10,x,20\n", r"a.csv:3: end_mm is 'x'"),
        ("start_mm,end_mm,across_mm\n10,nan,20\n", "end_mm is 'nan'"),
        ("start_mm,end_mm,across_mm\n14,10,20\n", "more than start_mm"),
        ("start_mm,end_mm,across_mm\n10,5,14,5,20,5\n", "6 cells"),
        ("start_mm;end_mm;across_mm\n1,250;1300;20\n", "thousands or decimals"),
        ("start_mm;end_mm;across_mm\n1.250;1.300;20\n", "thousands or decimals"),
        ("start_mm,end_mm,across_mm,end_mm\n1,2,3,4\n", "two columns named end_mm"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
