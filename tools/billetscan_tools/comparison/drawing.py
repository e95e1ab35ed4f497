"""Draws a network: parents to the left of their children."""

import graphlib
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from billetscan.errors import InputError
from billetscan_tools.comparison.segment_methods import CLASS_NODE


def draw_network(arcs: Sequence[tuple[str, str]], path: Path) -> None:
    layers = _layers(arcs)
    tallest = max(map(len, layers))
    figure = Figure(figsize=(2.8 * len(layers), 0.6 * tallest + 0.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(-0.5, len(layers) - 0.5), ylim=(-tallest / 2 - 0.3, tallest / 2 + 0.3))
    axes.set_axis_off()
    boxes = {
        name: axes.text(
            column,
            (len(layer) - 1) / 2 - row,
            name,
            ha="center",
            va="center",
            bbox={"boxstyle": "round", "facecolor": "gold" if name == CLASS_NODE else "white"},
        )
        for column, layer in enumerate(layers)
        for row, name in enumerate(layer)
    }
    for parent, child in arcs:
        # An arc that skips a layer bends, or it would seem to end at the box in its way.
        skips = boxes[child].get_position()[0] - boxes[parent].get_position()[0] > 1
        axes.annotate(
            "",
            (0, 0.5),
            (1, 0.5),
            xycoords=boxes[child],
            textcoords=boxes[parent],
            zorder=1,
            arrowprops={"arrowstyle": "->", "shrinkB": 5, "connectionstyle": f"arc3,rad={0.15 * skips}"},
        )
    try:
        figure.savefig(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _layers(arcs: Sequence[tuple[str, str]]) -> list[list[str]]:
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter({CLASS_NODE: ()})
    for parent, child in arcs:
        sorter.add(child, parent)
    sorter.prepare()
    layers = []
    while layer := sorter.get_ready():
        layers.append(list(layer))
        sorter.done(*layer)
    return layers
