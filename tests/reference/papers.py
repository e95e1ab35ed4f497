"""The papers' detrending and features, a profile or a segment at a time, in float64."""

import numpy as np
from scipy.stats import kurtosis, skew


def shaken_corner(random, rows, points, offset_mm=150.0):
    """Heights of a rounded corner that bounces, sways and rolls."""
    across_mm, row = (np.arange(points) - points / 2) * 0.1, np.arange(rows)[:, None]
    corner = -np.hypot(across_mm + 2 * np.sin(row / 37), 8)
    motion = np.sin(row / 23) + 0.02 * np.sin(row / 11) * across_mm
    return (offset_mm + corner + motion + random.normal(0, 0.05, (rows, points))).astype(np.float32)


def filled(heights):
    result = np.zeros(heights.shape)
    for target, profile in zip(result, heights, strict=True):
        seen = np.flatnonzero(np.isfinite(profile))
        if len(seen):
            target[:] = np.interp(np.arange(len(profile)), seen, profile[seen])
    return result


def rank2_residual(block):
    left, values, right = np.linalg.svd(block.astype(float), full_matrices=False)
    return block - (left[:, :2] * values[:2]) @ right[:2]


def five_features(segment):
    depths = segment.ravel()
    return [depths.std(), skew(depths), kurtosis(depths, fisher=False), depths.max(), depths.min()]
