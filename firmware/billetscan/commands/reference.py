"""`billetscan reference`: proves the box on a bar with known notches."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from billetscan.commands.options import scan_options
from billetscan.commands.recipe_options import Judging, recipe_options
from billetscan.config.reader import read_yaml
from billetscan.errors import InputError
from billetscan.inspection.reference_bar import Bar, Check, check_bar
from billetscan.scan_files.settings import Reading


@click.command()
@click.argument("bar_path", metavar="BAR.yaml", type=click.Path(path_type=Path, readable=False))
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path, readable=False))
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON.")
@recipe_options
@scan_options
def reference(bar_path: Path, path: Path, as_json: bool, judging: Judging, reading: Reading) -> None:
    """Check a scan or recording of a reference bar against its notches. Exits with 1 if the box fails."""
    from billetscan.commands.judging import judge_file

    bar = read_yaml(bar_path, Bar)
    for name, notch in bar.notches.items():
        if not notch.start_mm < notch.end_mm <= bar.length_mm:
            raise InputError(f"{bar_path}: notches.{name}: expected start_mm < end_mm <= length_mm")
    passes = [list(check_bar(bar, judged.result)) for judged in judge_file(path, reading, judging)]
    passes = passes or [[Check("bar", False, "no head saw it")]]
    passed = all(check.passed for checks in passes for check in checks)

    if as_json:
        click.echo(json.dumps({"passed": passed, "passes": [[*map(asdict, checks)] for checks in passes]}))
    else:
        for number, checks in enumerate(passes, 1):
            click.echo(f"{path}, pass {number}" if passes[1:] else path)
            for check in checks:
                click.echo(f"  {'ok' if check.passed else 'FAILED':<8}{check.what:<16} {check.seen}")
        click.echo("The box PASSES." if passed else "The box FAILS.")
    raise SystemExit(0 if passed else 1)
