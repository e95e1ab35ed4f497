"""`billetscan record`: inspects what the heads deliver, and keeps it in a file."""

import signal
import threading
from contextlib import closing
from pathlib import Path

import click

from billetscan.commands.options import NumberRange
from billetscan.errors import InputError


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
@click.argument("out", metavar="OUT.bsrec", type=click.Path(path_type=Path))
@click.option("--billets", type=click.IntRange(min=1), help="Stop after this many verdicts.")
@click.option("--seconds", type=NumberRange(0, 1e6, min_open=True), help="Stop after this long.")
@click.option("--speed-mm-s", type=NumberRange(2, 20_000), help="Stands in for the PLC's line speed.")
@click.option("--json", "as_json", is_flag=True, help="Print each billet's whole result as a line of JSON.")
def record(
    path: Path, out: Path, billets: int | None, seconds: float | None, speed_mm_s: float | None, as_json: bool
) -> None:
    """Record the heads of a configuration, until Ctrl-C. The PLC is not served meanwhile."""
    import msgspec

    from billetscan.config.loading import load_config
    from billetscan.heads.conveyor import Conveyor
    from billetscan.heads.recorder import Recorder
    from billetscan.heads.recording import SUFFIX
    from billetscan.heads.sources import open_sources
    from billetscan.inspection.line import Line
    from billetscan.inspection.model import load_model
    from billetscan.results import BilletResult, Event, Excerpt
    from billetscan.runtime.child import start_logging
    from billetscan.runtime.intake import Intake
    from billetscan.runtime.model_files import model_in_force
    from billetscan.runtime.watch import Watch

    config = load_config(path)
    if out.suffix.lower() != SUFFIX:
        raise InputError(f"{out}: the name of a recording ends in {SUFFIX}")
    if config.heads[0].position == "plc" and config.heads[0].type != "replay" and not speed_mm_s:
        raise InputError(f"{path}: position is plc, and the PLC is not served meanwhile; give --speed-mm-s")
    conveyor, geometries = Conveyor(), [head.geometry for head in config.heads]
    conveyor.follow_plc(speed_mm_s, conveyor.started_monotonic_s)
    sources = open_sources(config.heads, conveyor)
    model = load_model(model_in_force(config, config.active_recipe))
    line = Line(geometries, model, config.recipe, config.tracking)
    stopping, watch = threading.Event(), Watch(config.heads)

    def post(events: list[Event | Excerpt]) -> None:
        for result in (event for event in events if isinstance(event, BilletResult)):
            if as_json:
                click.echo(msgspec.json.encode(result))
            if result.billet == billets:
                stopping.set()

    start_logging("record", "INFO")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with (
        closing(Recorder(out, geometries)) as recorder,
        Intake(config, line, watch, post, recorder).running(sources, stopping),
    ):
        stopping.wait(seconds)
    if silent := watch.never_delivered:
        raise InputError(f"{out} holds no profile of head {', '.join(silent)}")
    click.echo(f"Wrote {out}: {out.stat().st_size / 1e6:.1f} MB", err=True)
