"""Draws a scan's depth map with its flaws, for `billetscan inspect --plot`."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from billetscan.arrays import Floats
from billetscan.commands.recipe_options import Judging
from billetscan.errors import InputError
from billetscan.files import guard_against_overwriting
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.profiles import HeadGeometry
from billetscan.results import BilletResult, Flaw
from billetscan.scan_files.scan import Scan
from billetscan_tools.onlooking import look_on, scan_rows
from billetscan_tools.specimen import Specimen

_SIGNATURE = "billetscan plot"
_RANGE_MM = 1.5
_CLOSE_UPS, _CLOSE_UPS_ACROSS = 12, 6
_OVERVIEW_PIXELS = 1500, 200


def plot_scan(scan: Scan, results: list[BilletResult], judging: Judging, title: str, path: Path) -> None:
    guard_against_overwriting(path, _SIGNATURE, "an earlier plot")  # a scan can be a PNG too
    head = scan.head
    depth_mm, origins_mm = _depth_map(scan, judging)
    billets = list(zip(origins_mm or [0.0], results, strict=True))
    flaws = [(origin_mm, flaw) for origin_mm, result in billets for flaw in result.flaws]

    rows = -(-min(len(flaws), _CLOSE_UPS) // _CLOSE_UPS_ACROSS)
    figure = Figure(figsize=(16, 3.4 + 2.7 * rows), layout="constrained")
    grid = figure.add_gridspec(1 + rows, _CLOSE_UPS_ACROSS)
    overview = figure.add_subplot(grid[0, :])
    image = _show(overview, _shrunk(depth_mm), (0, scan.length_mm), (0, head.points * head.dx_mm))
    verdicts = ", ".join(f"{result.verdict} (coverage {result.coverage:.1%})" for result in results)
    overview.set_title(f"{title}: {verdicts}", parse_math=False)
    overview.set(xlabel="along the scan, mm (grey: no return; hatched: uninspected)", ylabel="across, mm")
    for origin_mm, result in billets:
        for stretch in result.uninspected:
            overview.axvspan(origin_mm + stretch.start_mm, origin_mm + stretch.end_mm, fill=False, hatch="//")
    for number, (origin_mm, flaw) in enumerate(flaws, 1):
        _outline(overview, flaw, origin_mm, scan.length_mm / 300)
        if number <= _CLOSE_UPS:
            overview.annotate(
                str(number), (origin_mm + flaw.end_mm, flaw.across_mm), (9, 4), textcoords="offset points"
            )
            place = grid[divmod(number - 1 + _CLOSE_UPS_ACROSS, _CLOSE_UPS_ACROSS)]
            _close_up(figure.add_subplot(place), depth_mm, head, origin_mm, flaw, number)
    figure.colorbar(image, ax=overview, label="relief, mm", pad=0.01, extend="both")
    try:
        figure.savefig(path, format="png", dpi=100, metadata={"Software": _SIGNATURE})
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


class _DepthGatherer:
    def __init__(self, scan: Scan) -> None:
        self.depth_mm = np.full(scan.height_mm.shape, np.nan, np.float32)

    def reset(self) -> None:
        pass

    def examine(self, sheet: Sheet) -> list[Piece]:
        head, core = sheet.grid.head, sheet.grid.core
        shown = sheet.steel[core].any(axis=1)
        rows = scan_rows(sheet)[core][shown]
        depth = sheet.depth[core][shown, : head.points]
        self.depth_mm[rows] = np.where(np.isfinite(depth), depth / sheet.gain, np.nan)
        return []


def _depth_map(scan: Scan, judging: Judging) -> tuple[Floats, list[float]]:
    """As the detector sees it, and where each billet begins."""
    gatherer = _DepthGatherer(scan)
    specimen = Specimen(scan.head, scan.height_mm)
    spans_mm = look_on(specimen, judging.model.pipeline, judging.recipe, judging.tracking, gatherer)
    return gatherer.depth_mm, [start_mm for start_mm, _ in spans_mm]


def _shrunk(depth_mm: Floats) -> Floats:
    """Each pixel shows the deepest of its points, or a crack would vanish between pixels."""
    for axis, pixels in enumerate(_OVERVIEW_PIXELS):
        starts = np.unique(np.arange(pixels) * depth_mm.shape[axis] // pixels)
        depth_mm = np.fmin.reduceat(depth_mm, starts, axis)
    return depth_mm


def _show(
    axes: Axes, depth_mm: Floats, along_mm: tuple[float, float], across_mm: tuple[float, float]
) -> AxesImage:
    return axes.imshow(
        depth_mm.T,
        cmap=colormaps["RdBu"].with_extremes(bad="0.6"),
        vmin=-_RANGE_MM,
        vmax=_RANGE_MM,
        extent=(*along_mm, *across_mm),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )


def _outline(axes: Axes, flaw: Flaw, origin_mm: float, margin_mm: float) -> None:
    corner = origin_mm + flaw.start_mm - margin_mm, flaw.across_mm - flaw.width_mm / 2 - 1
    length_mm = flaw.end_mm - flaw.start_mm + 2 * margin_mm
    axes.add_patch(Rectangle(corner, length_mm, flaw.width_mm + 2, fill=False, edgecolor="black"))


def _close_up(
    axes: Axes, depth_mm: Floats, head: HeadGeometry, origin_mm: float, flaw: Flaw, number: int
) -> None:
    def span(low_mm: float, high_mm: float, pitch_mm: float, most: int) -> slice:
        return slice(max(0, int(low_mm / pitch_mm)), min(most, int(high_mm / pitch_mm) + 1))

    reach_mm = flaw.width_mm / 2 + 5
    rows = span(origin_mm + flaw.start_mm - 10, origin_mm + flaw.end_mm + 10, head.dy_mm, len(depth_mm))
    columns = span(flaw.across_mm - reach_mm, flaw.across_mm + reach_mm, head.dx_mm, head.points)
    along_mm = rows.start * head.dy_mm - origin_mm, rows.stop * head.dy_mm - origin_mm
    _show(
        axes,
        _shrunk(depth_mm[rows, columns]),
        along_mm,
        (columns.start * head.dx_mm, columns.stop * head.dx_mm),
    )
    depth = f"{flaw.depth_mm:.1f} mm deep" if flaw.floor_seen else "floor hidden"
    axes.set_title(f"{number}: {flaw.kind}, {depth}", fontsize=10)
    axes.set_xlabel("from the head end, mm", fontsize=8)
