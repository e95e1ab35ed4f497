"""`billetscan status`: what the PLC sees now, and the latest of the journal."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from billetscan.errors import InputError
from billetscan.plc.states import Fault, Reason, State

if TYPE_CHECKING:
    from billetscan.config.schema import Config
    from billetscan.plc.registers import Status

_SHOWN = 5


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
def status(path: Path) -> None:
    """Show the box's state and its latest billets and events. Exits 0 only if the state is normal."""
    from billetscan.config.loading import load_config
    from billetscan.plc.client import status_of

    config = load_config(path)
    shown = status_of(config.plc)
    silence = f"State: not running. Nothing answers on {config.plc.address}:{config.plc.port}."
    click.echo("\n".join(_registers(shown, config)) if shown else silence)
    try:
        click.echo("\n".join(_journal(config)))
    except InputError as error:
        click.echo(error)
    raise SystemExit(0 if shown and shown.state == State.NORMAL else 1)


def _registers(shown: "Status", config: "Config") -> Iterator[str]:
    from billetscan.plc.fault_socket import request_faults
    from billetscan.plc.registers import FLAG_KEYS, Flag

    heads = {config.head_number(head.name): head.name for head in config.heads}
    state = State(shown.state).key.replace("_", " ")
    gravest = Fault(Reason(shown.reason), heads.get(shown.reason_head, ""))
    yield f"State: {state}. {_format_fault(gravest)}"
    yield from (f"Also: {_format_fault(fault)}" for fault in request_faults(config.plc) if fault != gravest)
    yield f"Billet: {shown.billet}, at {shown.position_mm} mm" if shown.billet else "Billet: none yet"
    yield f"Waiting for the PLC: {shown.alarms_waiting} alarms, {shown.verdicts_waiting} verdicts"
    yield f"Flags: {', '.join(FLAG_KEYS[flag] for flag in Flag(shown.flags)) or 'none'}"
    yield f"Lost profiles: {shown.lost_profiles}. Starts: {shown.boot_count}"


def _format_fault(fault: Fault) -> str:
    return fault.reason.meaning + (f" (head {fault.head})." if fault.head else ".")


def _journal(config: "Config") -> Iterator[str]:
    from billetscan.journal.export import local_time
    from billetscan.journal.reader import Search, reading

    with reading(config.state_dir) as journal:
        billets, events = journal.latest(Search(), _SHOWN), journal.events(_SHOWN)
    yield "\nLatest billets:" if billets else "\nNo billets yet."
    for billet in billets:
        outcome = f"{billet.verdict}, {billet.flaws} flaws, coverage {billet.coverage:.1%}"
        name = f"{billet.billet} {billet.piece_id}".strip()
        started = local_time(billet.started_unix_s)
        yield f"  {started}  {name}: {outcome if billet.verdict else 'no verdict yet'}"
    yield "Latest events:"
    for event in events:
        yield f"  {local_time(event.unix_s)}  {event.kind}: {event.text}"
