"""An evaluation's result, and its tables for the terminal and the HTML page."""

from collections.abc import Iterator
from dataclasses import dataclass

from billetscan_tools.evaluation.figures import Figures, KindFigures, Share

LEGEND = """Bounds are one-sided, at 95% confidence. A billet is 10 m under one head.
Found: marked within 10 mm, and a flaw of over 100 mm along 90% of its length.
a90/95: the depth from which 9 in 10 are found.
Placed: start and end within 5 mm. Sounded: a visible floor's depth within 0.2 mm or 15%."""


@dataclass(frozen=True)
class Evaluation:
    data: str  # what kind of data all of the figures come from
    models: dict[str, Figures]


def kind_table(kinds: dict[str, KindFigures]) -> list[tuple[str, ...]]:
    header = "kind", "found", "share", "at least", "a90/95", "placed", "95% within", "sounded", "95% within"
    return [header, *((kind, *_kind_cells(each)) for kind, each in kinds.items())]


def good_steel_lines(figures: Figures) -> Iterator[str]:
    marks = figures.false_marks
    yield (
        f"False marks: {marks.count} on {marks.billets:.4g} {figures.false_marks_on}, "
        f"or {marks.per_billet:.3g} a billet (at most {marks.at_most:.3g})."
    )
    if good := figures.judged_good:
        yield f"Good billets judged good: {good.count} of {good.of} (at least {good.at_least:.1%})."


def as_text(evaluation: Evaluation) -> Iterator[str]:
    yield f"Data: {evaluation.data}."
    for name, figures in evaluation.models.items():
        yield f"\nModel: {name}"
        yield from table_as_text(kind_table(figures.kinds))
        yield from (f"  {line}" for line in good_steel_lines(figures))
    yield f"\n{LEGEND}"


def table_as_text(rows: list[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        yield "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])


def percent(share: Share | None) -> str:
    return f"{share.share:.1%}" if share else "-"


def _kind_cells(kind: KindFigures) -> tuple[str, ...]:
    found = kind.found
    return (
        f"{found.count}/{found.of}" if found else "-",
        percent(found),
        f"{found.at_least:.1%}" if found else "-",
        _mm(kind.depth_curve.a90_95 if kind.depth_curve else None, 2),
        percent(kind.placed),
        _mm(kind.position_error_mm_95, 1),
        percent(kind.sounded),
        _mm(kind.depth_error_mm_95, 2),
    )


def _mm(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f} mm"
