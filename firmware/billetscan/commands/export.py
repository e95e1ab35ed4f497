"""`billetscan export`: billets and their flaws, out of the journal."""

from datetime import datetime
from pathlib import Path

import click

from billetscan.errors import InputError
from billetscan.results import Verdict

_DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
@click.option("--piece", metavar="ID", help="Only this piece id; * stands for any text.")
@click.option("--date", type=_DAY, metavar="YYYY-MM-DD", help="Only this day, in the box's time zone.")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="From this day on.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Up to and including this day.")
@click.option("--verdict", type=click.Choice(Verdict, case_sensitive=False), help="Only this verdict.")
@click.option("--json", "as_json", is_flag=True, help="A line of JSON for each billet, in place of CSV.")
def export(
    path: Path,
    piece: str | None,
    date: datetime | None,
    since: datetime | None,
    until: datetime | None,
    verdict: Verdict | None,
    as_json: bool,
) -> None:
    """Print billets and their flaws from the journal, as CSV or JSON."""
    from billetscan.config.loading import load_config
    from billetscan.journal.export import described, write_csv, write_json
    from billetscan.journal.reader import Search, reading

    if date and (since or until):
        raise InputError("give either --date, or --since and --until")
    first, last = date or since, date or until
    if first and last and first > last:
        raise InputError("--since is later than --until")
    search = Search.of_days(piece, first, last, verdict)
    with reading(load_config(path).state_dir) as journal:
        if not journal.latest(search, 1):
            click.echo("No billet in the journal matches.", err=True)
        billets = (described(journal, billet) for billet in journal.every(search))
        (write_json if as_json else write_csv)(billets, click.open_file("-", "w", "utf-8"))
