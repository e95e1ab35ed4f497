"""`billetscan bench`: this machine's speed, part by part, in one table."""

import click

from billetscan_tools.bench.figure import Effort
from billetscan_tools.bench.parts import PARTS, run_part

_LISTED = "\n".join(f"{name:<15}{part.title}{' (slow)' * part.is_slow}" for name, part in PARTS.items())


@click.command(epilog=f"\b\n{_LISTED}")
@click.argument("names", metavar="[PART...]", nargs=-1, type=click.Choice([*PARTS, "all"]))
@click.option("--billets", type=click.IntRange(1, 1000), default=9, help="Simulated billets to time.")
@click.option(
    "--live-billets",
    type=click.IntRange(0, 1000),
    default=3,
    help="To run at line speed. 0 skips the parts that would.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def bench(names: tuple[str, ...], billets: int, live_billets: int, as_json: bool) -> None:
    """Time this machine. Runs the named parts, or `all`, or else all but the slow ones.

    Exits with 1 if a part could not finish, and with 0 whether or not the targets are met.
    """
    from billetscan_tools.bench import table

    usual = [name for name, part in PARTS.items() if not part.is_slow]
    machine, outcomes = table.this_machine(), []
    for name in PARTS if "all" in names else dict.fromkeys(names or usual):
        click.echo(f"{name} ... ", nl=False, err=True)
        outcomes.append(run_part(name, Effort(billets, live_billets)))
        click.echo(f"{outcomes[-1].seconds:.0f} s", err=True)
    click.echo((table.as_json if as_json else table.as_text)(machine, outcomes))
    raise SystemExit(1 if any(outcome.failed for outcome in outcomes) else 0)
