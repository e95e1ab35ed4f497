import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from billetscan_tools.bench.pages import QUIET
from tests.conftest import give_up
from tests.panel.plant import Plant
from tests.support import PATIENCE_S


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """Its head is not connected yet."""
    with ExitStack() as stack:
        yield (running := Plant(tmp_path_factory.mktemp("plant"), stack))
    assert "Traceback" not in running.log


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        give_up("Chromium is missing: sudo apt-get install chromium")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails on any error in the console, except those that the test names in `page.expected`."""
    page, errors = browser.new_page(viewport={"width": 1024, "height": 768}), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.expected = []
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("dialog", lambda question: question.accept())
    yield page
    page.close()
    assert [error for error in errors if not any(part in error for part in page.expected)] == []
