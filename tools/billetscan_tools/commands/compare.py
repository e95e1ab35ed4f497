"""`billetscan compare`: both papers' result tables, on simulated billets or on labelled scans."""

import dataclasses
from pathlib import Path

import click
import msgspec

from billetscan.commands.options import scan_options
from billetscan.errors import InputError
from billetscan.files import check_writable
from billetscan.inspection.features import Thresholds
from billetscan.inspection.settings import Tracking
from billetscan.scan_files.settings import Reading
from billetscan_tools.commands.threshold_options import threshold_options

_PICTURES = (".svg", ".png", ".pdf")


@click.command()
@click.argument("paths", metavar="[FILE...]", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option(
    "--pipeline",
    type=click.Choice(["papers", "default"]),
    default="papers",
    help="The depth map: the papers' SVD, or that of the default model.",
)
@click.option("--windows", type=click.IntRange(50, 5000), default=420, help="For the first paper's tables.")
@click.option("--segments", type=click.IntRange(60, 20_000), default=516, help="For the second paper's.")
@click.option("--billets", type=click.IntRange(6, 1000), default=120, help="Pieces of 2 m to simulate.")
@click.option("--seed", type=click.IntRange(0, 1 << 32), default=1_000_000)
@click.option(
    "--draw", type=click.Path(path_type=Path, dir_okay=False), help="Draw the learned network here."
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@threshold_options
@scan_options
def compare(
    paths: tuple[Path, ...],
    pipeline: str,
    windows: int,
    segments: int,
    billets: int,
    seed: int,
    draw: Path | None,
    as_json: bool,
    thresholds: Thresholds,
    reading: Reading,
) -> None:
    """Compare the classifiers of both papers: on simulated billets, or on the scans given.

    Each scan needs its flaws listed in NAME.flaws.csv beside it, and may have its glare in NAME.glare.csv.
    """
    import numpy as np
    from threadpoolctl import threadpool_limits

    from billetscan.inspection.model import PAPERS_PIPELINE, Pipeline
    from billetscan_tools.comparison import report, samples, segment_methods, window_methods
    from billetscan_tools.plant import load_plant

    if draw:
        if draw.suffix.lower() not in _PICTURES:
            raise InputError(f"{draw}: --draw needs a name that ends in {', '.join(_PICTURES)}")
        if draw.resolve() in map(Path.resolve, paths):
            raise InputError(f"{draw}: is one of the scans; choose another name for --draw")
        check_writable(draw)
    if paths:
        steel = samples.labelled_billets(load_plant(paths, reading, Tracking()))
        data = f"{len(steel)} labelled scans"
    else:
        steel, data = samples.simulated_billets(billets, seed), f"simulated billets, seeds from {seed}"

    chosen = dataclasses.replace(PAPERS_PIPELINE if pipeline == "papers" else Pipeline(), features=thresholds)
    rng = np.random.default_rng(seed)
    window_set = samples.draw_windows(steel, chosen, windows, rng)
    cases = samples.draw_segments(steel, chosen, segments, rng)
    with threadpool_limits(1):  # idle threads would count as time
        comparison = report.Comparison(
            data,
            pipeline,
            window_count=len(window_set.folds),
            segment_count=len(cases.labels),
            classes=int(cases.labels.max()) + 1,
            windows={
                name: window_methods.cross_validate(name, window_set) for name in window_methods.METHODS
            },
            segments={name: segment_methods.learn_and_test(name, cases) for name in segment_methods.METHODS},
        )
    click.echo(msgspec.json.encode(comparison) if as_json else "\n".join(report.as_text(comparison)))
    if draw:
        from billetscan_tools.comparison.drawing import draw_network

        draw_network(comparison.segments[report.DRAWN].arcs, draw)
