"""Gathers what a first stage learns from: windows for the CHMM, and classed segments for a network."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from billetscan.arrays import Flags, Floats, Ints
from billetscan.inspection.describer import Describer
from billetscan.inspection.features import FEATURES
from billetscan.inspection.grid import Grid
from billetscan.inspection.model import Pipeline
from billetscan.inspection.segments import Segments
from billetscan.inspection.settings import Recipe
from billetscan.inspection.sheet import Sheet
from billetscan.inspection.sightings import Piece
from billetscan.inspection.windows import window_starts
from billetscan_tools.specimen import Specimen
from billetscan_tools.training.truth import flaw_maps, stream, under

CLASSES = ("flaw", "pseudo error", "intact")
FLAW, PSEUDO_ERROR, INTACT = range(len(CLASSES))

_LEAST_FLAW_MM2, _LEAST_GLARE_MM2 = 0.4, 1.0
_INTACT_SHARE = 0.03  # nearly all segments are intact, so only these are described


@dataclass(frozen=True)
class Windows:
    features: Floats  # [window, step, chain, feature]
    has_flaw: Flags  # [window, step, chain]
    has_glare: Flags

    def where(self, chosen: Flags | Ints) -> "Windows":
        return Windows(self.features[chosen], self.has_flaw[chosen], self.has_glare[chosen])


def harvest_windows(
    specimen: Specimen, pipeline: Pipeline, recipe: Recipe, chains: int
) -> tuple[Windows, Windows]:
    """The windows that the line would judge: those with a flaw in their core, and those with none at all."""
    gatherer = stream(
        specimen, pipeline, recipe, lambda grid: _WindowGatherer(grid, pipeline, specimen, recipe)
    )
    hop, steps = gatherer.grid.hop, pipeline.steps
    spare = max(0, chains - gatherer.grid.segments_across)
    features = np.pad(
        np.concatenate(gatherer.features), ((steps - 1, 0), (0, spare), (0, 0)), constant_values=np.nan
    )
    counts = np.pad(np.concatenate(gatherer.counts, axis=1), ((0, 0), (steps, 0), (0, spare)))
    across = window_starts(gatherer.grid.segments_across, chains)
    windows = sliding_window_view(features, (steps, chains), (0, 1))[hop - 1 :: hop][:, across]
    flawed, glare = sliding_window_view(counts, (steps + 1, chains + 1), (1, 2))[:, hop - 1 :: hop][
        :, :, across
    ]
    every = Windows(np.moveaxis(windows, 2, -1), _by_segment(flawed) > 0, _by_segment(glare) > 0)
    has_steel = ~np.isnan(windows).all(axis=(2, 3, 4))
    in_core = flawed[:, :, -hop - 1 : -1].sum(axis=(2, 3))
    return every.where(has_steel & (in_core >= 3)), every.where(has_steel & ~flawed.any(axis=(2, 3)))


def harvest_segments(
    specimen: Specimen, pipeline: Pipeline, recipe: Recipe, seed: int
) -> tuple[Floats, Ints]:
    """The 40 features and the class of segments. Those with a mere corner of flaw or glare are left out."""
    gatherer = stream(
        specimen, pipeline, recipe, lambda grid: _SegmentGatherer(grid, pipeline, specimen, recipe, seed)
    )
    return np.concatenate(gatherer.features), np.concatenate(gatherer.labels)


def _by_cell(points: Flags, grid: Grid) -> Ints:
    by_column = points.reshape(-1, grid.cell_rows, points.shape[1]).sum(axis=1, dtype=np.int32)
    return np.add.reduceat(by_column, np.arange(grid.cells_across) * grid.cell_points, axis=1)


def _by_segment(cells: Ints) -> Ints:
    return cells[..., :-1, :-1] + cells[..., :-1, 1:] + cells[..., 1:, :-1] + cells[..., 1:, 1:]


class _WindowGatherer:
    def __init__(self, grid: Grid, pipeline: Pipeline, specimen: Specimen, recipe: Recipe) -> None:
        self.grid, self._segments = grid, Segments(grid, pipeline)
        self._maps = flaw_maps(specimen, recipe)[0], specimen.glare_points()
        self.features = [np.full((grid.hop, grid.segments_across, 5), np.nan, np.float32)]
        self.counts = [np.zeros((len(self._maps), grid.hop, grid.cells_across), np.int32)]

    def reset(self) -> None:
        self._segments.reset()

    def examine(self, sheet: Sheet) -> list[Piece]:
        rows = slice(self._segments.first_row, self._segments.first_row + self.grid.block_rows)
        self.features.append(self._segments.advance(sheet).copy())
        self.counts.append(np.array([_by_cell(under(each, sheet, rows), self.grid) for each in self._maps]))
        return []


class _SegmentGatherer:
    def __init__(self, grid: Grid, pipeline: Pipeline, specimen: Specimen, recipe: Recipe, seed: int) -> None:
        self._describer, self._rng = Describer(grid, pipeline), np.random.default_rng(seed)
        self._maps = *flaw_maps(specimen, recipe), specimen.glare_points()
        self.features = [np.empty((0, len(FEATURES)), np.float32)]
        self.labels = [np.empty(0, np.int32)]

    def reset(self) -> None:
        pass

    def examine(self, sheet: Sheet) -> list[Piece]:
        grid = sheet.grid
        rows = slice(grid.core.start, grid.core.stop + grid.cell_rows)
        flawed_mm2, touched_mm2, glare_mm2, steel_mm2 = (
            _by_segment(_by_cell(points, grid)) * grid.head.dx_mm * grid.head.dy_mm
            for points in (
                *(under(each, sheet, rows) for each in self._maps),
                np.isfinite(sheet.depth[rows, : grid.head.points]),
            )
        )
        is_drawn = (steel_mm2 > 0) & (self._rng.random(steel_mm2.shape) < _INTACT_SHARE)
        labels = np.select(
            [
                flawed_mm2 >= _LEAST_FLAW_MM2,
                touched_mm2 > 0,
                glare_mm2 >= _LEAST_GLARE_MM2,
                glare_mm2 > 0,
                is_drawn,
            ],
            [FLAW, -1, PSEUDO_ERROR, -1, INTACT],
            default=-1,
        )
        self.features.append(self._describer.at(sheet, self._describer.fresh_corners[labels >= 0]))
        self.labels.append(labels[labels >= 0].astype(np.int32))
        return []
