"""Cross-sections, their poses and their smoothing, by dense algebra in float64."""

import numpy as np


def corner(across_mm, radius_mm=12):
    """An arc between flanks of 45 degrees."""
    on_arc = np.clip(across_mm, -radius_mm / 2**0.5, radius_mm / 2**0.5)
    return np.sqrt(radius_mm**2 - on_arc**2) - radius_mm - abs(across_mm - on_arc)


def whittaker(height, weight, stiffness):
    penalty = np.sqrt(stiffness) * np.diff(np.eye(len(height)), 3, axis=0)
    design = np.vstack([np.diag(np.sqrt(weight)), penalty])
    return np.linalg.lstsq(design, np.r_[np.sqrt(weight) * height, np.zeros(len(penalty))])[0]


def posed(section, samples, pose, at):
    """The section's height at the places `at`, which count samples."""
    lift, tilt, shift, bend = pose[:4]
    height = np.interp(at + (len(section) - samples) // 2 + shift, np.arange(len(section)), section)
    return lift + tilt * (2 * at / samples - 1) + (1 + bend) * height


def solid_span(profile):
    """First and stop of the columns within runs of three or more returns, and the count of all returns."""
    seen = abs(profile) < 1e6
    starts = [column for column in range(len(seen) - 2) if seen[column : column + 3].all()]
    return (starts[0], starts[-1] + 3, seen.sum()) if starts else (0, 0, seen.sum())
