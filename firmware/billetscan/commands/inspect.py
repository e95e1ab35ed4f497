"""`billetscan inspect`: judges stored scans exactly as the line would."""

import json
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from pathlib import Path

import click
import msgspec

from billetscan.cli import describe_memory_error
from billetscan.commands.options import scan_options
from billetscan.commands.recipe_options import Judging, recipe_options
from billetscan.errors import InputError
from billetscan.profiles import HeadGeometry
from billetscan.results import BilletResult, Flaw
from billetscan.scan_files.scan import Scan
from billetscan.scan_files.settings import Reading

_ROW = "  {:<12}{:>20}{:>12}{:>10}{:>10}  {:<{note_width}}"
_LONG_FLAW_MM = 50.0  # from this length, the report says where a flaw is deepest


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@scan_options
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each billet.")
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="OUT.png",
    help="Draw the depth map with the flaws. Several scans get OUT-1.png, OUT-2.png and so on.",
)
@recipe_options
def inspect(
    paths: tuple[Path, ...], reading: Reading, as_json: bool, plot: Path | None, judging: Judging
) -> None:
    """Inspect stored scans. Exits with 0 whatever the verdict, and with 2 if a file is unreadable."""
    from billetscan.scan_files.reading import without_labels

    if plot and plot.suffix.lower() != ".png":
        raise InputError(f"{plot}: --plot needs a name that ends in .png")
    status, scans = 0, without_labels(paths)
    for number, path in enumerate(scans, 1):
        try:
            _inspect(path, reading, judging, as_json, plot and _numbered(plot, number, len(scans)))
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            status = 2
        except MemoryError as error:
            click.echo(f"Error: {path}: {describe_memory_error(error)}", err=True)
            status = 2
    raise SystemExit(status)


def _inspect(path: Path, reading: Reading, judging: Judging, as_json: bool, plot: Path | None) -> None:
    from billetscan.commands.judging import judge_file, judge_scan
    from billetscan.scan_files.reading import read_scans

    judged = warning = None
    results = []
    for number, judged in enumerate(judge_file(path, reading, judging)):
        warning = warning if number else _warn_if_coarse(path, judged.heads, judging)
        if as_json:
            click.echo(_json(path, judged.result, judged.seconds, warning))
        else:
            title = str(path) if judged.is_alone else f"{path}, billet {judged.result.billet}"
            click.echo("\n".join(_report(title, judged.result, name_heads=len(judged.heads) > 1)))
        if judged.scan:
            results.append(judged.result)
    if judged is None:
        click.echo(f"Warning: {path}: no head saw a billet", err=True)
    if plot and judged and judged.scan:
        _plot(path, [(judged.scan, results)], judging, plot)
    elif plot:  # each head of a recording is drawn, and so judged, on a grid of its own
        _plot(path, [(scan, judge_scan(scan, judging)) for scan in read_scans(path, reading)], judging, plot)


def _warn_if_coarse(path: Path, heads: Sequence[HeadGeometry], judging: Judging) -> str | None:
    from billetscan.inspection.fitness import too_coarse

    warning = "; ".join(
        f"{head.name}: {limit}" if len(heads) > 1 else limit
        for head in heads
        if (limit := too_coarse(head, judging.recipe))
    )
    if warning:
        click.echo(f"Warning: {path}: {warning}", err=True)
    return warning or None


def _plot(path: Path, scans: list[tuple[Scan, list[BilletResult]]], judging: Judging, plot: Path) -> None:
    # Drawing belongs to the tools, which the firmware does not import.
    plot_scan = entry_points(group="billetscan.plots")["depth_map"].load()
    for number, (scan, results) in enumerate(scans, 1):
        title = f"{path.name}, {scan.head.name}" if len(scans) > 1 else path.name
        plot_scan(scan, results, judging, title, _numbered(plot, number, len(scans)))


def _numbered(path: Path, number: int, count: int) -> Path:
    return path.with_stem(f"{path.stem}-{number}") if count > 1 else path


def _json(path: Path, result: BilletResult, seconds: float, warning: str | None) -> str:
    record = {
        "file": str(path),
        **msgspec.to_builtins(result),
        "seconds": round(seconds, 5),
        "warning": warning,
    }
    del record["type"]
    return json.dumps(record)


def _report(title: str, result: BilletResult, name_heads: bool) -> Iterator[str]:
    yield f"{title}: {result.verdict.upper()}, {result.length_mm:.1f} mm, coverage {result.coverage:.2%}"
    rows = [(flaw.head, _format_flaw_cells(flaw)) for flaw in result.flaws]
    for stretch in result.uninspected:
        along = f"{stretch.start_mm:.1f} to {stretch.end_mm:.1f}"
        rows.append((stretch.head, ("uninspected", along, "", "", "", stretch.cause)))
    if rows:
        note_width = max(len(cells[-1]) for _, cells in rows)
        for head, cells in [("head", ("mm", "along", "across", "wide", "deep", "")), *rows]:
            yield (_ROW.format(*cells, note_width=note_width) + (f"  {head}" if name_heads else "")).rstrip()


def _format_flaw_cells(flaw: Flaw) -> tuple[str, ...]:
    along = f"{flaw.start_mm:.1f} to {flaw.end_mm:.1f}"
    depth = f"{flaw.depth_mm:.1f}" if flaw.floor_seen else f"over {flaw.depth_mm:.1f}"
    is_long = flaw.end_mm - flaw.start_mm >= _LONG_FLAW_MM
    note = f"deepest at {flaw.deepest_at_mm:.1f}" if is_long and flaw.deepest_at_mm is not None else ""
    return flaw.kind, along, f"{flaw.across_mm:.1f}", f"{flaw.width_mm:.1f}", depth, note
