import json
from dataclasses import fields

import numpy as np
import pytest

from billetscan.errors import InputError
from billetscan.inspection.model import LARGEST_FILE_BYTES, load_model, save_model
from billetscan.inspection.second_stage import TRAITS
from billetscan.inspection.shipped_models import SHIPPED
from tests.inspection.streams import crack, inspect, shipped, steel

STUMP = {"roots": [0], "asks": [0, -1, -1], "values": [1, -1, 1], "right": [2, 0, 0], "threshold": 0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "own.json"


def edited(path, keys, value):
    """The shipped model, with one small tree for its second stage and one entry replaced."""
    content = parent = json.loads((SHIPPED / "default.json").read_text())
    content["model"]["second_stage"] = STUMP | {"kind": "trees"}
    *outer, last = keys.split(".")
    for key in outer:
        parent = parent[key]
    parent[last] = value
    path.write_text(json.dumps(content))
    return path


def assert_refused(path, words):
    with pytest.raises(InputError, match=words) as refusal:
        load_model(str(path))
    (line,) = str(refusal.value).splitlines()
    assert line.startswith(f"{path}: ")


@pytest.mark.parametrize("name", ["default", "papers"])
def test_a_saved_model_is_the_same_model(path, name):
    model, scan = shipped(name), steel(flaws=[crack(300)])
    save_model(model, path)
    again = load_model(str(path))
    for part in filter(lambda part: getattr(model, part), ("flaw", "intact", "second_stage")):
        for field in fields(getattr(model, part)):
            np.testing.assert_array_equal(
                *(getattr(getattr(each, part), field.name) for each in (again, model))
            )
    assert (again.pipeline, again.origin) == (model.pipeline, model.origin)
    assert inspect(scan, model=again) == inspect(scan, model=model)
    assert list(path.parent.iterdir()) == [path]


def test_a_model_that_cannot_be_written_leaves_nothing_behind(path):
    path.mkdir()
    (path.parent / "file").touch()
    for place in (path, path / "absent" / "own.json", path.parent / "file" / "own.json"):
        with pytest.raises(InputError, match="cannot write"):
            save_model(shipped("papers"), place)
    assert sorted(each.name for each in path.parent.rglob("*")) == ["file", "own.json"]


def test_a_missing_model_names_the_shipped_ones(path):
    assert_refused(path, "No such file.*default")
    assert_refused(path.parent, "cannot read")


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"{}", b"\x80\x04\x95pickle", b'{"model":' + b"[" * 100_000], ids=len
)
def test_other_files_are_refused(path, content):
    path.write_bytes(content)
    assert_refused(path, "not a usable model")


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9999])
def test_a_truncated_model_is_refused(path, share):
    content = (SHIPPED / "default.json").read_bytes().strip()
    path.write_bytes(content[: int(share * len(content))])
    assert_refused(path, "truncated")


def test_too_large_a_file_is_refused(path):
    path.write_bytes((SHIPPED / "default.json").read_bytes().ljust(LARGEST_FILE_BYTES + 1))
    assert_refused(path, "at most 32 MB")


def test_the_file_that_the_cases_below_spoil_is_sound(path):
    assert load_model(str(edited(path, "model.second_stage.threshold", 2))).second_stage.threshold == 2


@pytest.mark.parametrize(
    ("keys", "value", "words"),
    [
        ("version", 2, "version 2, not"),
        ("format", "other", "is 'other'"),
        ("model", None, "Expected `object`"),
        ("model.window_threshold", "high", "window_threshold"),
        ("model.segment_threshold", 10**400, "segment_threshold"),
        ("model.pipeline.steps", 1, "2 to 64 steps"),
        ("model.pipeline.steps", 10**6, "2 to 64 steps"),
        ("model.pipeline.detrending", "magic", "detrending"),
        ("model.flaw.means", [[1], [1, 2]], "means"),
        ("model.flaw.means", {"a": 1}, "means"),
        ("model.intact.start", None, "start"),
        ("model.second_stage.roots", [], "roots"),
        ("model.second_stage.roots", [3], "roots"),
        ("model.second_stage.roots", [-1], "roots"),
        ("model.second_stage.roots", None, "not a usable model"),
        ("model.second_stage.asks", [len(TRAITS), -1, -1], "asks"),
        ("model.second_stage.asks", [-2, -1, -1], "asks"),
        ("model.second_stage.asks", [0, -1, 0], "later node"),
        ("model.second_stage.asks", 0, "not a usable model"),
        ("model.second_stage.right", [0, 0, 0], "later node"),
        ("model.second_stage.right", [3, 0, 0], "later node"),
        ("model.second_stage.right", [2, 0], "one length"),
        ("model.second_stage.values", [1, 1e300, 1], "values"),
        ("model.second_stage.values", [1, None, 1], "values"),
        ("model.second_stage.values", [1, {}, 1], "not a usable model"),
    ],
    ids=lambda value: str(value)[:30],
)
@pytest.mark.filterwarnings("error")
def test_a_spoilt_entry_is_refused_in_one_line(path, keys, value, words):
    assert_refused(edited(path, keys, value), words)
