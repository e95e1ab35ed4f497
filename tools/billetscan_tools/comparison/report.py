"""A comparison's result, and its tables beside the published figures."""

from collections.abc import Iterator
from dataclasses import dataclass

from billetscan_tools.comparison.segment_methods import SegmentResult
from billetscan_tools.comparison.window_methods import WindowResult
from billetscan_tools.evaluation.report import table_as_text

DRAWN = "CFS-SUN"

# Percent of samples, percent of segments, parameters.
_PUBLISHED_WINDOWS = {
    "CHMM-2": (98.10, None, 372),
    "CHMM-3": (98.57, None, 645),
    "HMM-2": (93.33, None, 72),
    "HMM-3": (94.76, None, 111),
    "HMM25-2": (93.75, None, 312),
    "HMM25-3": (93.32, None, 471),
    "3NN": (91.19, 99.67, 84_000),
    "5NN": (79.28, 99.02, 84_000),
    "7NN": (75.00, 98.64, 84_000),
    "SVM": (96.19, 99.80, 26_000),
    "NB": (49.05, 85.83, 22),
}
# Percent of the folds and of the hold-out, arcs, features, evaluations, parameters.
_PUBLISHED_SEGMENTS = {
    "NB": (89.11, 95.45, 40, 40, 1, 275),
    "CFS-SNB": (96.44, 96.96, 20, 20, 2098, 122),
    "HCS-TAN": (97.11, 96.96, 52, 40, 17_893, 533),
    "CFS-TAN": (97.11, 96.96, 52, 40, 17_958, 533),
    "CFS-SUN": (98.66, 98.48, 14, 12, 4097, 230),
}


@dataclass(frozen=True)
class Comparison:
    data: str
    pipeline: str
    window_count: int
    segment_count: int
    classes: int
    windows: dict[str, WindowResult]
    segments: dict[str, SegmentResult]


def as_text(comparison: Comparison) -> Iterator[str]:
    yield f"Data: {comparison.data}. Pipeline: {comparison.pipeline}."
    yield "The published figures, in brackets, are from other data. Times are of the processor."
    yield f"\nCoupled HMMs: {comparison.window_count} windows in five folds"
    header = "method", "samples, %", "segments, %", "parameters", "training, s", "a window, us"
    yield from table_as_text([header, *(_window_row(*each) for each in comparison.windows.items())])
    yield (
        f"\nBayesian networks: {comparison.segment_count} segments of {comparison.classes} classes, "
        "in five folds and a hold-out"
    )
    titles = "method", "folds, %", "hold-out, %", "arcs", "features", "evaluations", "parameters", "search, s"
    yield from table_as_text([titles, *(_segment_row(*each) for each in comparison.segments.items())])
    yield f"\nThe {DRAWN} network"
    yield from (f"  {parent} -> {child}" for parent, child in comparison.segments[DRAWN].arcs)


def _window_row(method: str, ours: WindowResult) -> tuple[str, ...]:
    cells = map(_beside, (ours.samples, ours.segments, ours.parameters), _PUBLISHED_WINDOWS[method])
    return method, *cells, f"{ours.training_s:.2f}", f"{ours.window_us:.0f}"


def _segment_row(method: str, ours: SegmentResult) -> tuple[str, ...]:
    figures = (
        ours.folds,
        ours.hold_out_percent,
        len(ours.arcs),
        ours.features,
        ours.evaluations,
        ours.parameters,
    )
    return method, *map(_beside, figures, _PUBLISHED_SEGMENTS[method]), f"{ours.search_s:.2f}"


def _beside(ours: object, published: float | None) -> str:
    shown = [f"{figure:.2f}" if isinstance(figure, float) else str(figure) for figure in (ours, published)]
    return "-" if ours is None else "{} ({})".format(*shown)
