"""`billetscan evaluate`: how well a model finds flaws, and how often it marks good steel."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from billetscan.commands.options import NumberRange, scan_options
from billetscan.commands.recipe_options import Judging, recipe_options
from billetscan.errors import InputError
from billetscan.files import guard_against_overwriting
from billetscan.scan_files.settings import Reading

if TYPE_CHECKING:
    from billetscan.inspection.model import Model

_ALWAYS = -1e30


@click.command()
@click.argument("paths", metavar="[FILE...]", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--inject", is_flag=True, help="Cut simulated flaws into the scans, in place of reading labels."
)
@click.option(
    "--flaws", type=click.IntRange(1, 100_000), default=300, help="Of each kind, simulated or injected."
)
@click.option("--billets", type=click.IntRange(1, 100_000), default=500, help="Good billets to simulate.")
@click.option("--seed", type=click.IntRange(0, 1 << 32), default=1_000_000)
@click.option(
    "--any-head", is_flag=True, help="Simulate heads of many pitches and widths, not the papers' one."
)
@click.option(
    "--held-out", is_flag=True, help="Simulate only flaw and glare shapes that training never sees."
)
@click.option("--roughness", type=NumberRange(0.1, 5), help="As for `simulate`.")
@click.option(
    "--beside", metavar="M", multiple=True, default=["papers"], help="A model to compare with, or `none`."
)
@click.option(
    "--ablation", is_flag=True, help="Also run the model without its CHMM, and without its second stage."
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option(
    "--report", type=click.Path(path_type=Path, dir_okay=False), metavar="OUT.html", help="Also write a page."
)
@recipe_options
@scan_options
def evaluate(
    paths: tuple[Path, ...],
    inject: bool,
    flaws: int,
    billets: int,
    seed: int,
    any_head: bool,
    held_out: bool,
    roughness: float | None,
    beside: tuple[str, ...],
    ablation: bool,
    as_json: bool,
    report: Path | None,
    judging: Judging,
    reading: Reading,
) -> None:
    """Measure detection and false marks: on simulated billets, or on the scans given.

    Each scan needs its flaws listed in NAME.flaws.csv beside it, unless you use --inject.
    """
    from billetscan_tools.evaluation import trials
    from billetscan_tools.evaluation.figures import sum_up
    from billetscan_tools.evaluation.report import Evaluation, as_text
    from billetscan_tools.plant import load_plant

    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report}: --report needs a name that ends in .html")
        guard_against_overwriting(report, "<title>billetscan evaluation", "an earlier report")
    if not paths and reading != Reading():
        raise InputError("--dx, --dy and the other options of a scan file need FILE; simulation ignores them")
    if (inject and not paths) or (paths and (any_head or held_out or roughness)):
        raise InputError("--inject is for scans; --any-head, --held-out and --roughness are for simulation")
    models = _models(judging, beside, ablation)

    if paths:
        plant = load_plant(paths, reading, judging.tracking)
        specimens = [billet.specimen for billet in plant]
        cases, data = trials.plain_cases(specimens), f"labelled scans of {len(plant)} billets"
        if inject:
            cases += trials.injected_cases(specimens, flaws, seed, judging.recipe)
            data = f"scans of {len(plant)} billets, with simulated flaws injected"
        elif bare := next((billet for billet in plant if not billet.is_labelled), None):
            raise InputError(f"{bare.name}: has no .flaws.csv beside it; add one, or use --inject")
    else:
        plan = trials.Simulation(billets, flaws, seed, any_head, held_out, roughness)
        cases, data = trials.simulated_cases(plan, judging.recipe), f"simulated billets, seeds from {seed}"

    results = trials.run_trials(cases, models, judging.recipe, judging.tracking)
    evaluation = Evaluation(data, {name: sum_up(each) for name, each in results.items()})
    click.echo(msgspec.json.encode(evaluation) if as_json else "\n".join(as_text(evaluation)))
    if report:
        from billetscan_tools.evaluation.page import as_html

        try:
            report.write_text(as_html(evaluation), "utf-8")
        except OSError as error:
            raise InputError(f"{report}: cannot be written: {error.strerror}") from error


def _models(judging: Judging, beside: tuple[str, ...], ablation: bool) -> dict[str, "Model"]:
    from billetscan.inspection.model import load_model

    name, model = judging.recipe.model, judging.model
    models = {name: model}
    if ablation:
        models[f"{name} without the CHMM"] = dataclasses.replace(
            model, window_threshold=_ALWAYS, segment_threshold=_ALWAYS
        )
        models[f"{name} without the second stage"] = dataclasses.replace(model, second_stage=None)
    return models | {other: load_model(other) for other in beside if other != "none"}
