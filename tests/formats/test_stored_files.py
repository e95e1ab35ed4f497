"""Files that release c1e9a8f wrote open whole.

Structs are compared by their encoded names. The expected keys are file formats: after renaming a Python
field, give it `field(name=...)` and leave the keys here unchanged.
"""

import json
import math
import zipfile
from contextlib import closing
from pathlib import Path
from unittest.mock import ANY

import msgspec
import numpy as np
import pytest
from msgspec import to_builtins

from billetscan.appliance.backups import Manifest
from billetscan.heads.recording import read_recording
from billetscan.inspection.model import load_model, save_model
from billetscan.inspection.orders import fingerprint
from billetscan.journal.reader import Search, reading
from billetscan.journal.writer import Writer
from billetscan.panel.library import Library
from billetscan.panel.password import stored_password
from billetscan.plc.activations import Activations
from billetscan.plc.ledger import Ledger
from billetscan.plc.queue_file import QueueFile
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry
from billetscan.runtime.model_files import model_in_force, model_path
from tests.formats.fixture_files import STORED_DIRECTORY, decompress_fixture

RECORDING_NAME = "20260921-141320-2"
NETWORK_MODEL_NAME, TREE_MODEL_NAME = "20260921-150000", "20260921-160000"
RECORD_KEYS = (
    *("run", "billet", "started_unix_s", "piece_id", "recipe", "model", "setup"),
    *("shadow", "verdict", "length_mm", "coverage", "flaws", "too_late", "overflow"),
)
START_S, MODEL, SETUP, SHADOW_SETUP = 1790000000.5, "a06c16575c9bee73", "f6d96999fea45eed", "491a9d36b608cb2a"
RECORDS = [
    dict(zip(RECORD_KEYS, (77, billet, START_S, *values), strict=True))
    for billet, *values in (
        (1, "H17-1", "default", MODEL, SETUP, False, "good", 9999.5, 0.998, 0, False, False),
        (2, "H17-2", "rebar", MODEL, SETUP, False, "defective", 9000.0, 0.9, 2, True, False),
        (3, "H17-3", "default", MODEL, SETUP, False, None, 0.0, 0.0, 0, False, True),
        (4, "H17-4", "default", MODEL, SHADOW_SETUP, True, None, 0.0, 0.0, 0, False, False),
    )
]


def assert_contains(actual, expected, path="value"):
    """Asserts equality, except that a dict in `actual` may have keys that were added since the release."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{path} has no key {key!r}"
            assert_contains(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{path}[{index}]")
    else:
        assert actual == expected, path


def read_queue_content(name, directory):
    with closing(QueueFile(decompress_fixture(name, directory / "queue"))) as queue_file:
        return queue_file.load()


def test_queue_file_has_its_alarms_verdicts_and_counters(tmp_path):
    ledger = msgspec.msgpack.decode(read_queue_content("queue-1-all-fields.xz", tmp_path), type=Ledger)
    billets = zip(RECORDS, (100.5, 11000.25, 21000.0, 32000.0), (False, True, True, True), strict=True)
    expected = {
        "alarms": {
            "waiting": [
                [1, 1, 2, 10, 13, 1, 1250, 2, 0],
                [2, 2, 2, 700, 950, 2, 2500, 0, 0],
                [3, 3, 2, 40, 2050, 0, 1500, 1, 1],
            ],
            "last_sequence": 3,
        },
        "verdicts": {
            "waiting": [[1, 1, 1, 10000, 998, 0, 0, 0, 1], [2, 2, 2, 9000, 900, 2, 2, 0, 2]],
            "last_sequence": 2,
        },
        "due_mm": {2: 16700.25, 3: 18000.25},
        "latest_marks": [
            [0, 1, 2, 10, 13, 1, 1250, 0, 0],
            [0, 2, 2, 700, 950, 2, 2500, 0, 0],
            [0, 5, 2, 2000, 2050, 2, 0, 0, 0],
            [0, 3, 3, 40, 44, 1, 1500, 0, 0],
        ],
        "billets": {
            record["billet"]: {"record": record, "head_end_mm": head_end_mm, "doubtful": doubtful}
            for record, head_end_mm, doubtful in billets
        },
        "run": 77,
        "confirmed": 10,
        "last_billet": 4,
        "boot_count": 1,
        "machine_boot": "00000000-0000-4000-8000-000000000001\n",
        "unknown_recipe": 9,
    }
    assert_contains(to_builtins(ledger), expected)


@pytest.mark.parametrize("name", ["queue-1.xz", "queue-1-all-fields.xz"])
def test_decoding_a_queue_file_drops_no_key(name, tmp_path):
    content = read_queue_content(name, tmp_path)
    stored = msgspec.msgpack.decode(content)
    assert stored["alarms"]["waiting"]
    assert stored["verdicts"]["waiting"]
    assert_contains(to_builtins(msgspec.msgpack.decode(content, type=Ledger)), stored)


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_journal_has_every_row_of_every_table(restored_config, is_upgraded):
    if is_upgraded:
        Writer(restored_config).close()
    with reading(restored_config.state_dir) as journal:
        billets = list(journal.every(Search()))
        billet = billets[1]
        actual = {
            "billets": billets,
            "flaws": journal.flaws(billet),
            "uninspected": journal.uninspected(billet),
            "reviews": journal.reviews(billet),
            "excerpt": journal.excerpt(billet, 1),
            "setup": journal.setup(billet),
            "events": journal.events(10),
            "readings": journal.table("SELECT * FROM readings"),
        }
    flaw_keys = "id", "head", "kind", "start_mm", "end_mm", "across_mm", "width_mm", "depth_mm", "floor_seen"
    flaws = (
        (1, "top", "crack", 10.0, 13.0, 25.5, 0.5, 1.25, True),
        (2, "side", "seam", 700.0, 950.0, 12.5, 0.75, 2.5, False),
    )
    heights_mm = np.tile(50 + np.arange(40) / 64, (24, 1))
    heights_mm[10:15, 18:23] -= 1.25
    heights_mm[0, 1] = math.nan
    expected = {
        "billets": [record | {"id": record["billet"]} for record in RECORDS],
        "flaws": [dict(zip(flaw_keys, flaw, strict=True), deepest_at_mm=None) for flaw in flaws],
        "uninspected": [{"head": "side", "start_mm": 2000.0, "end_mm": 2050.0, "cause": ""}],
        "reviews": {
            1: {
                "run": 77,
                "billet": 2,
                "flaw": 1,
                "unix_s": 1790000060,
                "is_real": True,
                "note": "ground out",
            }
        },
        "excerpt": {"billet": 2, "flaw": 1, "start_mm": 3.0, "across_mm": 23.5, "dx_mm": 0.1, "dy_mm": 0.7}
        | {"columns": 40, "heights_mm": heights_mm.astype("<f4").tobytes()},
        "setup": {"fingerprint": SETUP, "software": "0.1.0", "config": ANY},
        "events": [
            {"unix_s": 1790000080, "kind": "panel", "text": "flaw 1 of billet 2 was reviewed as real"}
        ],
        "readings": [
            {"id": 1, "unix_s": 1790000070, "head": "top", "height_mm": 51.5, "noise_mm": 0.03}
            | {"missing_share": 0.002, "jolt_mm": 0.04}
        ],
    }
    actual = to_builtins(actual, builtin_types=(bytes,))
    assert_contains(actual, expected)

    # The setup holds the backup's configuration with every released key and default.
    stored_config = json.loads(actual["setup"]["config"])
    assert stored_config.pop("state_dir") == "/var/lib/billetscan/state"
    assert_contains(to_builtins(restored_config), stored_config)


def test_recording_has_reflectance_lost_profiles_and_a_failure():
    recording = read_recording(STORED_DIRECTORY / "recording-1.bsrec")
    assert recording.heads == (HeadGeometry("top", 3, 0.1, 0.7), HeadGeometry("side", 2, 0.2, 0.5, 150.0))
    assert not recording.is_cut
    times_s, (first, second, failure, third) = zip(*recording.timed(), strict=True)
    assert times_s == (0.25, 0.5, 0.75, 1.0)
    assert (failure.head, failure.cause) == ("side", "no profile for 2 s")
    assert (failure.reason, failure.last_valid) == (Reason.HEAD_FAILED, None)
    for batch, expected in (
        (first, ("top", [0, 0.7], [[50, 50.5, math.nan], [51, -1.25, 52]], [[0, 100, 255], [1, 2, 3]], 0)),
        (second, ("side", [4], [[20, 21]], None, 7)),
        (third, ("top", [3.5], [[53, 54, 55]], [[4, 5, 6]], 3)),
    ):
        actual = batch.head, batch.position_mm, batch.height_mm, batch.reflectance, batch.lost
        np.testing.assert_equal(actual, expected)
        assert batch.has_background is None


def load_and_encode_model(path, directory):
    """Returns the loaded model's fingerprint, and its content as `save_model` writes it."""
    model = load_model(str(path))
    save_model(model, directory / "saved.json")
    return fingerprint(model), json.loads((directory / "saved.json").read_text())


def test_network_model_has_every_value_and_its_fingerprint(restored_config, tmp_path):
    network = {"cuts": [[0], [0.5]], "levels": [2, 2], "parents": [[-1], [0]], "kind": "network"}
    network["tables"] = [-0.5, -1, -0.25, -1.5, -2, -0.125]
    expected = {
        "pipeline": {"detrending": "svd", "agreed_depth": False, "steps": 8, "side_weight": 1.5}
        | {"features": {"depth_mm": 0.75, "detail_mm": 0.125}},
        "flaw": None,
        "intact": None,
        "window_threshold": 1.5,
        "segment_threshold": 2.5,
        "second_stage": network | {"asks": [-1, 4], "threshold": 0.25, "inputs": "traits"},
        "origin": {"data": "simulated"},
        "segment_classifier": network | {"asks": [-1, 7], "threshold": -0.5, "inputs": "features"},
    }
    assert load_and_encode_model(model_path(restored_config, NETWORK_MODEL_NAME), tmp_path) == (
        "366ea28d0fe6c342",
        {"format": "billetscan model", "version": 1, "model": expected},
    )


def test_tree_model_has_every_value_and_its_fingerprint(restored_config, tmp_path):
    path = model_path(restored_config, TREE_MODEL_NAME)
    actual_fingerprint, content = load_and_encode_model(path, tmp_path)
    assert (actual_fingerprint, content) == ("d50551e88efdc980", json.loads(path.read_text()))
    assert content["model"]["second_stage"] == {
        "roots": [0, 3],
        "asks": [0, -1, -1, -1],
        "values": [2.5, -1, 1.5, 0.125],
        "right": [2, 0, 0, 0],
        "threshold": 0.75,
        "kind": "trees",
    }


def test_model_without_side_weight_has_every_value_and_its_fingerprint(tmp_path):
    path = decompress_fixture("model-1.json.xz", tmp_path / "model.json")
    actual_fingerprint, content = load_and_encode_model(path, tmp_path)
    assert actual_fingerprint == "ebf5ca1f885f4848"
    assert_contains(content, json.loads(path.read_text()))


def test_backup_restores_every_file(restored_config, tmp_path):
    with zipfile.ZipFile(STORED_DIRECTORY / "backup-1.zip") as backup:
        members = {name.removeprefix("settings/"): backup.read(name) for name in backup.namelist()}
    assert to_builtins(msgspec.json.decode(members.pop("manifest.json"), type=Manifest)) == {
        "format": "billetscan backup",
        "version": 1,
        "software": "0.1.0",
        "made": "2027-01-08 13:49:13 +0000",
        "config_name": "billetscan.yaml",
    }
    assert len(members) == 11
    restored_paths = (path for path in tmp_path.rglob("*") if path.is_file())
    assert {str(path.relative_to(tmp_path)): path.read_bytes() for path in restored_paths} == members


def test_activated_models_stay_activated(restored_config):
    activations = Activations(restored_config)
    assert activations.models == {"default": (NETWORK_MODEL_NAME, TREE_MODEL_NAME)}
    assert (activations.lapsed, activations.failing) == ([], False)
    expected_path = Path(restored_config.state_dir, "taught/20260921-160000/model.json")
    assert model_in_force(restored_config, "default") == str(expected_path)


def test_password_still_matches(restored_config):
    password_hash = stored_password(restored_config.state_dir)
    assert password_hash.matches("hot rolled 150")
    assert not password_hash.matches("hot rolled 151")


def test_recorded_billet_has_its_card_and_scans(restored_config):
    library = Library(restored_config)
    expected = {"version": 1, "name": RECORDING_NAME, "record": RECORDS[1]}
    assert_contains(
        to_builtins(list(library.billets)), [expected | {"heads": ["top", "side"], "size_mb": 0.25}]
    )
    scans = [read_recording(library.scan_path(RECORDING_NAME, head_index)) for head_index in (0, 1)]
    assert [(batch.head, batch.height_mm[0, 0]) for scan in scans for batch in scan] == [
        ("top", 50),
        ("side", 20),
    ]


def test_taught_models_have_their_cards(restored_config):
    comparison = {"billet": 2, "piece_id": "H17-2", "was_taught": True, "real": 9, "false": 10}
    comparison["old"] = {"flaws": 1, "real_found": 2, "false_marked": 3, "uninspected": 4}
    comparison["new"] = {"flaws": 5, "real_found": 6, "false_marked": 7, "uninspected": 8}
    card = {
        "version": 1,
        "recipe": "default",
        "taught_unix_s": 1790003000.0,
        "taught_from": [RECORDING_NAME],
        "report": "12 lessons",
        "compared_with": "default",
        "comparison": [comparison],
    }
    expected = [card | {"name": name} for name in (TREE_MODEL_NAME, NETWORK_MODEL_NAME)]
    assert_contains(to_builtins(list(Library(restored_config).models)), expected)
