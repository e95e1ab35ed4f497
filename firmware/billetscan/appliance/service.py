"""What systemd runs: the box, or while it cannot start, a web page that says why."""

import logging
import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from billetscan.appliance import places
from billetscan.appliance.notice import showing
from billetscan.config.loading import load_config
from billetscan.errors import InputError
from billetscan.runtime.child import start_logging
from billetscan.runtime.supervisor import LOOK_INTERVAL_S, supervised
from billetscan.runtime.systemd import Watchdog, notify

_LONGEST_PAUSE_S = 60.0

log = logging.getLogger(__name__)


def serve(config: Path, refusal: Path, notice_address: tuple[str, int]) -> NoReturn:
    """Tries again and again: the cause may be an address that is not up yet, or a file that gets mended."""
    pause_s = 0.5
    while True:
        edited_ns = places.changed_ns(config)
        try:
            with supervised(load_config(config), "INFO") as revive:
                refusal.unlink(missing_ok=True)
                while True:
                    time.sleep(LOOK_INTERVAL_S)
                    revive()
        except InputError as error:
            cause = str(error)
        log.error("not inspecting: %s", cause)
        refusal.write_text(cause, errors="replace")
        with ExitStack() as stack:
            notice = f"This box is NOT INSPECTING.\n\n{cause}\n\n{places.text_of(places.SETUP_NOTES)}"
            try:
                stack.enter_context(showing(notice, notice_address))
            except OSError as error:
                log.warning("cannot show that on port %d: %s", notice_address[1], error.strerror)
            notify("READY=1", f"STATUS=Not inspecting: {cause}")
            watchdog, retry_monotonic_s = Watchdog(), time.monotonic() + pause_s
            while time.monotonic() < retry_monotonic_s and places.changed_ns(config) == edited_ns:
                watchdog.feed()
                time.sleep(LOOK_INTERVAL_S)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)


if __name__ == "__main__":
    start_logging("supervisor", "INFO")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve(places.CONFIG, places.REFUSAL, ("", 80))
