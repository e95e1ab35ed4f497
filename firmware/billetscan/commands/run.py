"""`billetscan run`: the box."""

import signal
import time
from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
def run(path: Path) -> None:
    """Inspect billets and serve the PLC, until interrupted."""
    from billetscan.config.loading import load_config
    from billetscan.runtime.child import start_logging
    from billetscan.runtime.supervisor import LOOK_INTERVAL_S, supervised

    config = load_config(path)
    start_logging("supervisor", "INFO")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), supervised(config, "INFO") as revive:
        while True:
            time.sleep(LOOK_INTERVAL_S)
            revive()
