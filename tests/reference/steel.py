"""The simulator's intact steel, a profile at a time, in float64."""

import numpy as np


def rendered(pose, look, relief, grain_mm, normals, picks, points):
    """Heights before they are rounded to the head's step. The curvature must not be 0."""
    centre, lift, curvature, left_flank, right_flank, tilt, sway, along = pose.astype(float)
    dx, half_width, noise, _, waviness, scale, scale_level, missing_level, margin = look.astype(float)
    across, radius = np.arange(points) * dx - centre, 1 / abs(curvature)
    on_arc = np.clip(across, -radius * np.sin(left_flank), radius * np.sin(right_flank))
    arc = np.sign(curvature) * (np.sqrt(radius**2 - on_arc**2) - radius)
    flanks = abs(across - on_arc) * np.tan(np.where(across < 0, left_flank, right_flank))

    def field(layer):
        row, between = divmod(along / grain_mm[layer], 1)
        before, after = relief[layer].take([int(row), int(row) + 1], axis=0, mode="wrap")
        return (before + (after - before) * (3 * between**2 - 2 * between**3))[
            int(margin - round(sway / dx)) :
        ][:points]

    def gaussian(table):
        return sum(normals[table, pick : pick + points] for pick in picks[2 * table : 2 * table + 2]) / 2**0.5

    crust = (field(0) + field(1) / 4 > scale_level) * scale * np.minimum(1, 0.95 + 0.15 * field(2))
    height = lift + tilt * across + arc - flanks + crust + waviness * field(2) + noise * gaussian(0)
    return np.where((gaussian(1) > missing_level) | (abs(across) > half_width), np.nan, height)
