"""An evaluation as one HTML file that needs nothing beside it."""

import base64
import io
from importlib.resources import files

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from billetscan_tools.evaluation.figures import KindFigures, SizeBin
from billetscan_tools.evaluation.report import LEGEND, Evaluation, good_steel_lines, kind_table


def as_html(evaluation: Evaluation) -> str:
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    kinds = [kind for kind in next(iter(evaluation.models.values())).kinds if kind != "all"]
    page: jinja2.Template = jinja2.Template(template, autoescape=True)
    return page.render(
        evaluation=evaluation,
        legend=LEGEND,
        kind_table=kind_table,
        good_steel_lines=good_steel_lines,
        plots={kind: _plot(evaluation, kind) for kind in kinds},
    )


def _plot(evaluation: Evaluation, kind: str) -> str:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    by_depth, by_length = figure.subplots(1, 2, sharey=True)
    for number, (name, figures) in enumerate(evaluation.models.items()):
        _draw_model(by_depth, by_length, figures.kinds[kind], name, f"C{number}")
    by_depth.set(xlabel="depth, mm", ylabel="found", ylim=(-0.03, 1.03), xlim=(0, 3.2))
    by_length.set(xlabel="length, mm", xscale="log", xlim=(1, 10_000))
    by_depth.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (by_depth, by_length):
        axes.axhline(0.9, color="0.7", linewidth=0.8)
    for text in by_length.legend(loc="lower right", fontsize=8).get_texts():
        text.set_parse_math(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return base64.b64encode(image.getvalue()).decode()


def _draw_model(by_depth: Axes, by_length: Axes, kind: KindFigures, name: str, colour: str) -> None:
    _draw_bins(by_depth, kind.by_depth, name, colour)
    _draw_bins(by_length, kind.by_length, name, colour)
    if curve := kind.depth_curve:
        depths_mm = np.linspace(0.1, 3.2, 200)
        by_depth.plot(depths_mm, curve.probability(depths_mm), color=colour, linewidth=1)
        if curve.a90_95:
            by_depth.axvline(curve.a90_95, color=colour, linestyle=":")


def _draw_bins(axes: Axes, bins: list[SizeBin], name: str, colour: str) -> None:
    middles_mm = [each.mean_mm for each in bins]
    below = [each.found.share - each.found.at_least for each in bins]
    shares = [each.found.share for each in bins]
    axes.errorbar(
        middles_mm,
        shares,
        np.array([below, [0] * len(bins)]),
        fmt="o",
        markersize=4,
        color=colour,
        label=name,
    )
