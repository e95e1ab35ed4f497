"""`billetscan train`: makes a model from simulated steel."""

from pathlib import Path
from typing import Literal

import click

from billetscan.commands.options import NumberRange
from billetscan.errors import InputError
from billetscan.inspection.features import Thresholds
from billetscan_tools.commands.threshold_options import threshold_options

_NETWORKS = ["nb", "snb", "tan", "sun", "chow-liu"]
# Chains and steps. The smaller window points to the same flaws, for a third of the time.
_PAPERS_WINDOW, _LINE_WINDOW = (5, 10), (3, 5)
_SIDE_WEIGHT = 1.75  # a crack across the billet may hide its floor from just one profile


@click.command()
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), required=True, help="The model file.")
@click.option("--papers", is_flag=True, help="The papers' pipeline: SVD, raw features and no second stage.")
@click.option(
    "--first-stage",
    type=click.Choice(["chmm", *_NETWORKS]),
    default="chmm",
    help="The CHMMs, or a network of this structure that classifies each segment.",
)
@click.option(
    "--second-stage",
    type=click.Choice(["trees", *_NETWORKS, "none"]),
    default="trees",
    help="Boosted trees, or a network of this structure.",
)
@click.option(
    "--inputs",
    type=click.Choice(["traits", "features"]),
    default="traits",
    help="What a network as the second stage reads: a region's traits, or the paper's 40 features.",
)
@click.option("--floating/--hill-climbing", default=True, help="The search for a network's structure.")
@click.option(
    "--false-marks",
    type=NumberRange(0.001, 10),
    default=0.007,
    help="For each good billet: what the second stage's threshold is set for.",
)
@threshold_options
@click.option("--detrending", type=click.Choice(["section", "svd"]), default="section")
@click.option(
    "--lessons", type=click.IntRange(20, 100_000), default=30_000, help="Simulated pieces to learn from."
)
@click.option("--chains", type=int, help="C: segments across a window: 3, or 5 with --papers.")
@click.option("--steps", type=int, help="T: segments along a window: 5, or 10 with --papers.")
@click.option("--states", type=click.IntRange(min=2), default=3, help="N: of each chain.")
@click.option("--mixtures", type=int, default=3, help="M: Gaussians in each state.")
def train(
    out: Path,
    papers: bool,
    first_stage: str,
    second_stage: str,
    inputs: Literal["traits", "features"],
    floating: bool,
    false_marks: float,
    thresholds: Thresholds,
    detrending: Literal["section", "svd"],
    lessons: int,
    chains: int | None,
    steps: int | None,
    states: int,
    mixtures: int,
) -> None:
    """Train a model on simulated billets. With no other option, this makes the shipped one."""
    from billetscan.inspection.chmm import check_sizes
    from billetscan.inspection.model import Pipeline, check_destination, save_model
    from billetscan_tools.training.pair import Sizes
    from billetscan_tools.training.shipped import Stages, train_on_simulation

    check_destination(out)
    stages = Stages(first_stage, "none" if papers else second_stage, inputs, floating, false_marks)
    if inputs == "features" and stages.second not in _NETWORKS:
        raise InputError("--inputs features needs a network as the second stage")
    in_use = thresholds if first_stage in _NETWORKS or inputs == "features" else None
    usual_chains, usual_steps = _PAPERS_WINDOW if papers else _LINE_WINDOW
    chains, steps = usual_chains if chains is None else chains, usual_steps if steps is None else steps
    try:
        check_sizes(chains, states, mixtures, features=1)
        pipeline = Pipeline(
            "svd" if papers else detrending, not papers, steps, in_use, 1.0 if papers else _SIDE_WEIGHT
        )
    except ValueError as error:
        raise InputError(str(error)) from error
    sizes = Sizes(chains, states, mixtures)
    save_model(train_on_simulation(pipeline, sizes, stages, lessons), out)
    click.echo(f"Wrote {out}, trained on simulated steel.")
