"""Cracks across the view, which the fit of a profile would take for a bounce, and motion that is no crack."""

import numpy as np
import pytest

from billetscan.inspection.grid import Grid
from billetscan.inspection.runs import Profiles
from billetscan.inspection.sheet import Sheet
from billetscan.kernels.relief import LOWERED
from billetscan.profiles import HeadGeometry
from tests.reference.sections import corner

GRID = Grid.of(HeadGeometry("head", points=400, dx_mm=0.1, dy_mm=0.5), steps=5)
ROWS, POINTS = 5 * GRID.block_rows, GRID.head.points
ROW = np.arange(ROWS)[:, None]
ACROSS_MM = (np.arange(POINTS) - POINTS / 2) * 0.1 + np.sin(ROW / 30)
SHAKEN_MM = 100 + corner(ACROSS_MM, 12) + np.sin(ROW / 12)
NORMAL = 1 / np.hypot(1, np.gradient(SHAKEN_MM, 0.1, axis=1))


def developed(height_mm, gain=1.0):
    """The depth in mm and how far each row was lowered, but for the last rows."""
    sheet, cores = Sheet(GRID, "section", gain, cut_end_mm=0), []
    height_mm = (height_mm + np.random.default_rng(0).normal(0, 0.03, height_mm.shape)).astype(np.float32)
    spans = np.tile(np.array([0, POINTS, POINTS], np.int32), (GRID.block_rows, 1))
    for block in np.split(height_mm, 5):
        sheet.add_steel(Profiles(np.zeros(len(block)), block, spans, None), 0)
        sheet.develop()
        cores.append((sheet.depth[GRID.core, :POINTS] / gain, sheet.refits[GRID.core, LOWERED].copy()))
    return (np.concatenate(part)[GRID.core.start :] for part in zip(*cores, strict=True))


@pytest.mark.parametrize("gain", [1.0, 2.5])
@pytest.mark.parametrize("columns", [np.s_[40:350], np.s_[:300], np.s_[90:], np.s_[:]])
@pytest.mark.parametrize("first_row", [200, 2 * GRID.block_rows - 2, 3 * GRID.block_rows - 13])
def test_a_crack_across_gets_its_depth_back(first_row, columns, gain):
    relief_mm = np.zeros((ROWS, POINTS))
    relief_mm[first_row : first_row + 4, columns] = -1.2
    depth_mm, lowered_mm = developed(SHAKEN_MM + relief_mm / NORMAL, gain)
    assert np.abs(depth_mm - relief_mm[: len(depth_mm)]).mean(axis=1).max() < 0.12
    assert np.flatnonzero(lowered_mm).tolist() == list(range(first_row, first_row + 4))


def test_the_steel_before_a_deep_crack_keeps_its_place():
    height_mm = SHAKEN_MM.copy()
    height_mm[200:206] -= 4
    assert np.flatnonzero(tuple(developed(height_mm))[1]).tolist() == list(range(200, 206))


@pytest.mark.parametrize(
    "motion_mm",
    [[-0.3] * 3, [-0.3, -0.6, -0.3], [-1.5] * 200, [1.5] * 40, 0.8 * np.sin(np.arange(200) / 4)],
    ids=["jolt", "jolts", "drop", "leap", "ringing"],
)
def test_motion_is_no_crack(motion_mm):
    height_mm = SHAKEN_MM.copy()
    height_mm[200 : 200 + len(motion_mm)] += np.array(motion_mm)[:, None]
    depth_mm, _ = developed(height_mm)
    assert np.abs(depth_mm.mean(axis=1)).max() < 0.1


@pytest.mark.parametrize("rows", [2, 6, GRID.block_rows // 3])
def test_the_last_few_profiles_of_a_billet_keep_their_droop(rows):
    last = slice(3 * GRID.block_rows, 3 * GRID.block_rows + rows)
    relief_mm = np.zeros((ROWS, POINTS))
    relief_mm[last, 220:] = -1.5 * np.sin(np.linspace(0, np.pi, POINTS - 220)) ** 2
    relief_mm[last.stop :] = np.nan
    depth_mm, _ = developed(SHAKEN_MM + relief_mm / NORMAL)
    assert depth_mm[last, 304:316].mean() < -1.1
