"""A slow reference for the glare flags and the deepest spot of a straight crack on a noiseless surface."""

import numpy as np


def has_second_valley(profile):
    lowest = int(profile.argmin())
    max_drop = max(0.7, -0.4 * profile[lowest])
    for side in (profile[lowest:], profile[lowest::-1]):
        side = side[side <= 0.7].clip(max=0)
        if (np.maximum.accumulate(side) - side > max_drop).any():
            return True
    return False


def find_glare_rows(depth, radius):
    """`depth` holds the crack's rows with their banks."""
    floors = depth.min(axis=1)
    has_spike = np.array([has_second_valley(profile) or profile.max() > 0.7 for profile in depth])
    medians = np.median([floors[:-2], floors[1:-1], floors[2:]], axis=0)
    has_spike[1:-1] |= abs(floors[1:-1] - medians) > np.maximum(0.5, -0.2 * floors[1:-1])
    windows = [has_spike[max(0, row - radius) : row + radius + 1] for row in range(len(depth))]
    return np.array([window.sum() > max(1, 0.2 * len(window)) for window in windows])


def find_deepest_spot(depth, row_count):
    """The depth and middle row, on a crack without glare."""
    depths = np.lib.stride_tricks.sliding_window_view(-depth.min(axis=1), row_count).min(axis=1)
    return depths.max(), int(depths.argmax()) + row_count // 2
