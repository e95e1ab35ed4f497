"""`billetscan doctor`: is this box fit to inspect, and if not, what would mend it?"""

import os
from collections.abc import Iterator
from pathlib import Path

import click

from billetscan.appliance import places
from billetscan.doctor.findings import Finding, Grade
from billetscan.errors import InputError


@click.command()
@click.argument("path", metavar="[CONFIG]", type=click.Path(path_type=Path), default=places.CONFIG)
def doctor(path: Path) -> None:
    """Check kernels, CPU, heads, ports, disk and clock. Exits 1 on a fault. The box may be running.

    CONFIG is the appliance's, unless you name another.
    """
    grades = []
    for finding in _findings(path):
        click.echo(finding)
        grades.append(finding.grade)
    click.echo(f"\nFaults: {grades.count(Grade.FAULT)}. Warnings: {grades.count(Grade.WARNING)}.")
    raise SystemExit(1 if Grade.FAULT in grades else 0)


def _findings(path: Path) -> Iterator[Finding]:
    from billetscan.config.loading import load_config
    from billetscan.doctor import computing, housekeeping, wiring
    from billetscan.doctor.cross_checks import list_cross_checks
    from billetscan.plc.client import read_plc_commands, status_of

    yield from computing.kernels()
    try:
        config = load_config(path)
    except InputError as error:
        yield Finding("config", Grade.FAULT, str(error), "mend that; the other checks need the configuration")
        return
    status = status_of(config.plc)
    yield from computing.headroom(config)
    yield from wiring.heads(config, is_running=status is not None)
    is_the_services = os.path.realpath(path) == os.path.realpath(places.CONFIG)
    yield from wiring.plc(config, status, places.text_of(places.REFUSAL) if is_the_services else "")
    yield from list_cross_checks(config, read_plc_commands(config.plc) if status else None)
    yield from housekeeping.disk(config)
    yield from housekeeping.clock(config)
