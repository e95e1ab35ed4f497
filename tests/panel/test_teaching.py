"""From recording to rollback, on a running box."""

import dataclasses
import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from billetscan.inspection.model import load_model, save_model
from billetscan.panel.library import CARD, TaughtModel
from billetscan.results import Kind
from billetscan.runtime.model_files import model_path
from billetscan_tools.labels import labels_path, read_labels
from tests.commands import billetscan
from tests.panel.plant import PASSWORD
from tests.support import eventually


@pytest.fixture(scope="module")
def api(plant):
    plant.connect_head()
    return plant.api.unlock()


def loaded(api):
    return api.get("teaching")["recipes"][0]["loaded"]


def ended(api):
    return eventually(lambda: (now := api.get("teaching"))["job"]["state"] != "running" and now)


def teachers(plant):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"teach\0{plant.folder}".encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def shelve_a_model(plant):
    """One that finds nothing."""
    card = TaughtModel("default", 0, [], "", name="20270101-000000")
    (path := model_path(plant.config, card.name)).parent.mkdir(parents=True)
    save_model(dataclasses.replace(load_model("default"), window_threshold=1e30), path)
    path.with_name(CARD).write_bytes(msgspec.json.encode(card))
    return msgspec.to_builtins(card)


def restart(plant):
    plant.process.terminate()
    plant.process.wait()
    plant.start()


def test_a_test_mark_reaches_the_plc_once_and_leaves_the_billet_good(plant, api):
    api("PUT", "test-mark", {"head": "top", "start_mm": 400, "length_mm": 50})
    billet = plant.convey(1, length_mm=1000)
    marks = [(mark.billet, mark.kind, mark.head, mark.start_mm, mark.end_mm) for mark in plant.plc.marks]
    assert (marks, billet["verdict"]) == ([(billet["billet"], Kind.TEST, 1, 400, 450)], "good")
    assert api.get("registers")["test_mark"] is None

    def counted():
        families = text_string_to_metric_families(api.raw("GET", "/metrics")[1])
        samples = {
            (each.name, *each.labels.values()): each.value for family in families for each in family.samples
        }
        return samples["billetscan_billets_total", "good"] == 1 and samples

    samples = eventually(counted)
    assert (samples["billetscan_state", "normal"], samples["billetscan_reason", "head_failed"]) == (1, 0)


def test_a_model_is_compared_activated_kept_and_rolled_back(plant, api, page):
    page.expected = ["ERR_", "401", "503"]
    api("PUT", "recording", {"billets": 1})
    # A billet is recorded only with the empty conveyor before it, so it must not be about to arrive.
    billet = plant.convey(0, flaws=2, length_mm=1800, ahead_mm=4000)
    (recorded,) = eventually(lambda: api.get("teaching")["recordings"])
    scan = plant.folder / "recordings" / recorded["name"] / "head1.bsrec"
    replayed = json.loads(billetscan("inspect", scan, "--json").stdout)
    assert (replayed["uninspected"], replayed["length_mm"]) == ([], pytest.approx(billet["length_mm"]))
    assert [flaw["start_mm"] for flaw in replayed["flaws"]] == [flaw["start_mm"] for flaw in billet["flaws"]]
    for flaw in billet["flaws"]:
        api("PUT", f"billets/{billet['id']}/flaws/{flaw['id']}/review", {"is_real": True})

    # A whole teaching takes too long for here: the panel's benchmark runs one.
    api("POST", "models", {"recordings": [recorded["name"]]})
    assert "is running" in api.raw("DELETE", f"/api/recordings/{recorded['name']}")[1]
    eventually(lambda: [os.sched_getscheduler(pid) for pid in teachers(plant)] == [os.SCHED_IDLE] * 2)
    assert len(read_labels(labels_path(scan))) == 2
    model = shelve_a_model(plant)
    with plant.favouring_new_panel():
        os.kill(plant.pid("panel"), signal.SIGKILL)
    eventually(lambda: not teachers(plant))
    api.shows("normal")
    assert [path.name for path in (plant.folder / "taught").iterdir()] == [model["name"]]

    api.unlock()("POST", "models", {"recordings": [recorded["name"]]})
    assert ended(api)["job"]["state"] == "failed"
    assert "teaching needs 2000 mm" in api.get("teaching")["job"]["text"]
    assert "compare it" in api.raw("POST", f"/api/models/{model['name']}/activate")[1]
    api("POST", f"models/{model['name']}/compare")
    (compared,) = ended(api)["models"][0]["comparison"]
    assert (compared["real"], compared["old"]["real_found"], compared["new"]["real_found"]) == (2, 2, 0)

    page.goto(f"{plant.url}#/review?teach")
    expect(page.get_by_text("The new model misses real flaws")).to_be_visible()
    page.get_by_role("button", name="Activate").click()
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    eventually(lambda: loaded(api) == model["name"])
    assert "in use" in api.raw("DELETE", f"/api/models/{model['name']}")[1]

    restart(plant)
    api.shows("normal")
    assert loaded(api) == model["name"]
    assert plant.convey(1, length_mm=1000)["model"] != billet["model"]

    (plant.folder / "taught" / model["name"] / "model.json").write_text("damaged")
    os.kill(plant.pid("inspector"), signal.SIGKILL)
    assert api.shows("maintenance_required")["reasons"][0]["name"] == "model_unusable"
    page.get_by_role("button", name="Roll back").click()
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    api.shows("normal")
    assert plant.convey(1, length_mm=1000)["model"] == billet["model"]
    deeds = " ".join(each["text"] for each in api.get("events?count=1000"))
    assert all(
        deed in deeds for deed in ("recording of 1", "teaching recipe", "was activated", "rolled back")
    )
