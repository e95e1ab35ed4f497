"""`billetscan teach`: makes a model from a plant's own scans."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from billetscan.commands.options import NumberRange, scan_options
from billetscan.commands.recipe_options import Judging, recipe_options
from billetscan.scan_files.settings import Reading

if TYPE_CHECKING:
    from billetscan_tools.plant import PlantBillet
    from billetscan_tools.training.teaching import Taught

_MOST_LISTED = 20


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), required=True, help="The model file.")
@click.option(
    "--false-marks",
    type=NumberRange(1e-4, 10),
    default=0.01,
    help="The most to allow on a good billet of 10 m, under one head.",
)
@recipe_options
@scan_options
def teach(paths: tuple[Path, ...], out: Path, false_marks: float, judging: Judging, reading: Reading) -> None:
    """Make a model from a few billets of your own. They need no labels, and some may have flaws.

    It starts from the recipe's model. A scan's flaws may be listed in NAME.flaws.csv beside it.
    """
    from billetscan.inspection.fitness import too_coarse
    from billetscan.inspection.model import check_destination, save_model
    from billetscan_tools.plant import load_plant
    from billetscan_tools.training import teaching

    def announce(step: str) -> None:
        click.echo(step, err=True)

    check_destination(out)
    billets = load_plant(paths, reading, judging.tracking)
    for warning in {too_coarse(billet.specimen.head, judging.recipe) for billet in billets} - {None}:
        announce(f"Warning: {warning}")
    taught = teaching.teach(billets, judging.model, judging.recipe, judging.tracking, false_marks, announce)
    save_model(taught.model, out)
    click.echo(
        "\n".join((f"Wrote {out}.", *_abilities(taught, false_marks), *_suspects(billets, taught, judging)))
    )


def _abilities(taught: "Taught", false_marks: float) -> Iterator[str]:
    from billetscan_tools.evaluation.report import LEGEND, kind_table, table_as_text

    billets = taught.calibration.billets
    yield "\nWhat it finds, of simulated flaws injected into steel that was held out:"
    yield from table_as_text(kind_table(taught.held_out))
    yield f"\nThe threshold is set for at most {false_marks:g} false marks a billet."
    if taught.calibration.is_extrapolated:
        yield (
            f"That rate is extrapolated from {billets:.3g} billets, not counted: to prove it, "
            f"run `billetscan evaluate` on {3 / false_marks:.0f} good billets or more."
        )
    else:
        yield f"That rate was counted on {billets:.3g} billets that were held out."
    yield f"\n{LEGEND}"


def _suspects(billets: list["PlantBillet"], taught: "Taught", judging: Judging) -> Iterator[str]:
    from billetscan_tools.training.screening import inspect_all

    unlabelled = [billet for billet in billets if not billet.is_labelled]
    results = inspect_all(unlabelled, taught.model, judging.recipe, judging.tracking)
    places = [
        f"  {billet.name}: {flaw.kind}, {flaw.start_mm:.0f} to {flaw.end_mm:.0f} mm"
        for billet, result in zip(unlabelled, results, strict=True)
        for flaw in result.flaws
    ]
    if places:
        yield f"\n{len(places)} places were taken for real flaws, and are not in that rate."
        yield "If any is not a flaw, list the scan's true flaws in NAME.flaws.csv and teach again."
        yield from places[:_MOST_LISTED]
        yield from ["  and more: `billetscan inspect` lists them all"] if places[_MOST_LISTED:] else []
