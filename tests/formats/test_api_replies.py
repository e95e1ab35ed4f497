"""A running box answers with every key, type, metric and CSV column of release c1e9a8f."""

import csv
import json
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.formats.api_scenario import collect_replies
from tests.formats.fixture_files import decompress_fixture


def list_typed_paths(value, path):
    """Yields (path, type name) for each JSON value. A null only yields (path, "any")."""
    yield path, "any"
    if value is not None:
        yield path, type(value).__name__
    if isinstance(value, dict):
        for key, item in value.items():
            yield from list_typed_paths(item, f"{path}.{key}")
            if key == "type" or (key == "name" and path.startswith(("registers.", "heads."))):
                yield f"{path}.{key}", f"equal to {item}"
    elif isinstance(value, list):
        for item in value:
            yield from list_typed_paths(item, f"{path}[]")


def list_metric_series(text):
    return {
        (sample.name, family.type, *sorted(item for item in sample.labels.items() if item[0] != "version"))
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_replies_keep_the_released_keys_and_types(restored_config, tmp_path):
    expected = json.loads(decompress_fixture("api-replies.json.xz", tmp_path / "replies.json").read_text())
    state_directory = Path(restored_config.state_dir)
    decompress_fixture("queue-1-all-fields.xz", state_directory / "queue")
    actual = collect_replies(state_directory)

    assert actual.keys() == expected.keys()
    assert list_metric_series(expected.pop("/metrics")) - list_metric_series(actual["/metrics"]) == set()
    expected_columns = next(csv.reader(expected.pop("/api/billets.csv").splitlines()))
    actual_columns = next(csv.reader(actual["/api/billets.csv"].splitlines()))
    assert actual_columns[: len(expected_columns)] == expected_columns
    for route, reply in expected.items():
        assert set(list_typed_paths(reply, route)) - set(list_typed_paths(actual[route], route)) == set()
