"""Each screen in Chromium, against a running box."""

import os
import signal
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from billetscan.journal.entries import BilletRecord, UninspectedBillet
from billetscan.journal.schema import FILE_NAME, connect
from billetscan.journal.store import store
from billetscan.results import Verdict
from tests.panel.plant import PASSWORD
from tests.support import eventually

MARKUP = "=<img src=x onerror=alert(1)>"


def visit(page, name):
    link = page.get_by_role("link", name=name, exact=True)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")  # or the old screen could answer what follows


def sees(page, text):
    expect(page.locator("main").get_by_text(text).first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def give_password(page, password=PASSWORD):
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def colours_on(canvas):
    row = "it.getContext('2d').getImageData(0, it.height / 3, it.width, 1).data.buffer"
    return canvas.evaluate(f"it => new Set(new Uint32Array({row})).size")


@pytest.fixture(scope="module")
def running(plant):
    plant.connect_head()
    return plant


def test_every_screen_with_a_dead_head_and_no_billet(plant, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(plant.url)
    expect(page.locator("#state")).to_contain_text(
        "FailureA head is missing, silent or sends nothing usable: top"
    )
    screens = {
        "Line": "No billet yet",
        "Align": "A head is missing",
        "Billets": "No billet has passed yet",
        "Trends": "No billet was judged",
        "PLC": "head failed",
        "Review": "No flaw waits",
    }
    for name, text in screens.items():
        visit(page, name)
        sees(page, text)
    press(page, "Record and teach")
    sees(page, "No model has been taught")
    assert all(url.startswith(plant.url) for url in requested)


def test_a_billet_is_watched_found_reviewed_and_reported(running, page):
    page.expected = ["401", "willReadFrequently"]
    page.goto(running.url)
    sees(page, "Running")
    billet = running.convey(0, flaws=2, length_mm=2000, piece_id=MARKUP)
    expect(page.locator("#state strong")).to_have_text("Normal")
    expect(page.locator("h1")).to_have_text(f"Billet 1 · {MARKUP} Defective")
    eventually(lambda: colours_on(page.locator("canvas")) > 20)

    visit(page, "Align")
    sees(page, "Vibration margin")
    expect(page.locator("meter")).to_have_count(4)

    visit(page, "Review")
    page.get_by_label("Note").fill(MARKUP)
    press(page, "False mark")
    give_password(page, "not this one")
    expect(page.get_by_text("The password is wrong")).to_be_visible()
    give_password(page)
    expect(page.locator("tbody tr")).to_have_count(len(billet["flaws"]) - 1)

    visit(page, "Billets")
    page.get_by_label("Piece").fill("other")
    sees(page, "No billet matches")
    page.get_by_label("Piece").fill("=<IMG*")
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    assert download.value.path().read_text().count(f'"\'{MARKUP}"') == len(billet["flaws"]) + 1
    page.get_by_text(MARKUP).click()
    sees(page, f"False: {MARKUP}")
    sees(page, "Deepest at")
    eventually(lambda: colours_on(page.get_by_label("Depth map")) > 10)  # it is painted once laid out
    press(page, "Print report")
    page.emulate_media(media="print")
    expect(page.get_by_label("Cross-section").filter(visible=True)).to_have_count(len(billet["flaws"]))
    expect(page.locator("nav")).to_be_hidden()
    page.emulate_media(media="screen")

    visit(page, "Trends")
    expect(page.locator("main")).to_contain_text("Reviewed as false1")
    sees(page, "Flaws by corner")

    visit(page, "PLC")
    press(page, "Paint the next billet")
    sees(page, "Waiting for a billet: 100 mm at 1000 mm on top")
    press(page, "Withdraw")
    sees(page, "the test mark was withdrawn (from 127.0.0.1)")
    assert page.locator("main img").count() == 0


def test_a_page_that_loses_the_box_says_so_and_recovers(running, page):
    page.expected = ["ERR_"]
    page.goto(running.url)
    state = page.locator("#state strong")
    expect(state).to_have_text("Normal")
    page.route("**/api/**", lambda _: None)  # as with a pulled cable: no answer and no error
    expect(state).to_have_text("No connection")
    expect(page.get_by_text("Running")).to_have_count(0)
    page.unroute_all()
    os.kill(running.pid("panel"), signal.SIGKILL)
    eventually(lambda: "the panel ended" in running.log)
    expect(state).to_have_text("Normal")


def test_an_uninspected_billet_shows_its_cause_and_an_unknown_length(running, page):
    record = BilletRecord(1, 900, time.time(), "", "default", "", "", verdict=Verdict.UNINSPECTED)
    with closing(connect(running.folder / FILE_NAME, writing=True)) as database:
        store(database, [record, UninspectedBillet(1, 900, ("top",), 0, "inspector_silent")], 1e9)
    (billet,) = eventually(lambda: running.api.get("billets?count=1"))  # an earlier test restarts the panel
    page.goto(f"{running.url}#/billet?id={billet['id']}")
    sees(page, "The inspector ended during this billet")
    sees(page, "0 to the tail")
