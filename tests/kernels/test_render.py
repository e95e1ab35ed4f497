import numpy as np
import pytest
from numpy.testing import assert_allclose

from billetscan_tools.simulator.render import render
from tests.reference.steel import rendered


@pytest.mark.parametrize(
    ("points", "curvature"), [(208, 1 / 8), (512, 1 / 25), (48, 1 / 300), (208, -1 / 300)]
)
@pytest.mark.parametrize("step_mm", [0.001, 0.1])
def test_rendered_steel_matches_the_reference(points, curvature, step_mm):
    random, rows, view_mm = np.random.default_rng(points), 40, points * 0.1
    sway_mm, ones = random.uniform(-2, 2, rows), np.ones(rows)
    shape = np.outer(ones, [curvature, 0.7, 0.85, 0.05])
    poses = np.column_stack([view_mm / 2 + sway_mm, 120 + sway_mm, shape, sway_mm, np.arange(rows) * 0.7])
    inputs = (
        np.array([0.1, 0.4 * view_mm, 0.05, step_mm, 0.04, 0.4, 0.3, 1.5, 21], "f"),
        random.standard_normal((3, 5, points + 42), np.float32),
        np.array([9, 2.5, 30], "f"),
        random.standard_normal((2, 1000 + points), np.float32),
    )
    poses, picks = poses.astype("f"), random.integers(0, 1000, (rows, 4), np.int32)
    heights = np.empty((rows, points), "f")
    render(poses, *inputs, picks, heights)
    expected = [rendered(pose, *inputs, own, points) for pose, own in zip(poses, picks, strict=True)]
    assert_allclose(heights, expected, rtol=0, atol=step_mm / 2 + 1e-4)
    assert np.nanmax(abs(heights - np.round(heights / step_mm) * step_mm)) < 1e-4
