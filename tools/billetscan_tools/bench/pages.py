"""Times the panel's searches over HTTP, and its screens in Chromium, on a day's journal and on ten days'."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median
from typing import TYPE_CHECKING

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan_tools.bench.figure import Effort, Figure, LackingError
from billetscan_tools.bench.journal import DAY_BILLETS, make_up_journal
from billetscan_tools.bench.live import new_box
from billetscan_tools.bench.visitor import Visitor
from billetscan_tools.simulator.rig import is_listening

if TYPE_CHECKING:
    from playwright.sync_api import Browser

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]

_SEARCHES = ("", "piece=H0000007", "piece=*X*", "until=1970-01-01", "piece=H*&verdict=uninspected")
# Each screen, and an element that it has once its data has come.
_SCREENS = {
    "Billets": ("billets", "td"),
    "A billet": ("billet?id=4", "td"),
    "Line": ("line", "td"),
    "Review": ("review", "td"),
    "Trends": ("trends", "canvas"),
    "Trends of 30 days": ("trends?hours=720", "canvas"),
}
# In the page, because Playwright's own waiting looks ever less often.
_SHOW = """async ([route, sign]) => {
    const frame = () => new Promise(requestAnimationFrame), deadline = performance.now() + 60000;
    if (route) document.querySelector("main").replaceChildren(), (location.hash = `#/${route}`);
    do await frame();
    while (!document.querySelector(`main ${sign}`) && performance.now() < deadline);
    if (performance.now() >= deadline) throw new Error(`the screen ${route} shows no ${sign}`);
}"""
_REPEATS = 3
_PATIENCE_S = 60


def figures(_: Effort) -> Iterator[Figure]:
    with ExitStack() as stack:
        boxes = {count: stack.enter_context(_serving(count)) for count in (DAY_BILLETS, 10 * DAY_BILLETS)}
        for count, config in boxes.items():
            searches = (partial(Visitor(config).call, "GET", f"billets?{query}") for query in _SEARCHES)
            slowest_ms = max(median(_lap_ms(search) for _ in range(_REPEATS)) for search in searches)
            yield Figure(f"Search in {count:,} billets", slowest_ms, "ms", f"the slowest of {len(_SEARCHES)}")
        browser = stack.enter_context(_browser())
        with browser.new_page() as page:  # so that no screen waits for Chromium's own start
            page.goto(boxes[DAY_BILLETS].panel.url)
        day, tenfold = (dict(_screens_ms(browser, config)) for config in boxes.values())
        for name in day:
            yield Figure(
                f"Screen: {name}", day[name], "ms", f"{tenfold[name]:.0f} ms with ten times the billets"
            )


def _screens_ms(browser: "Browser", config: Config) -> Iterator[tuple[str, float]]:
    page = browser.new_page()

    def load() -> None:
        page.goto(config.panel.url)
        page.evaluate(_SHOW, ["", "td"])

    yield "the first, with its scripts", _lap_ms(load)
    rounds = [
        [_lap_ms(partial(page.evaluate, _SHOW, list(it))) for it in _SCREENS.values()]
        for _ in range(_REPEATS)
    ]
    yield from zip(_SCREENS, map(median, zip(*rounds, strict=True)), strict=True)
    page.close()


@contextmanager
def _serving(billets: int) -> Iterator[Config]:
    with new_box() as (box, _):
        make_up_journal(box.folder, billets)
        box.start()
        deadline_s = time.monotonic() + _PATIENCE_S
        while not is_listening(box.config.panel):
            if time.monotonic() > deadline_s:
                raise InputError(f"the panel did not start within {_PATIENCE_S} s: {box.log.strip()[-300:]}")
            time.sleep(0.1)
        yield box.config


@contextmanager
def _browser() -> Iterator["Browser"]:
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise LackingError("the screens need Chromium: sudo apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


def _lap_ms(action: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started_s)
