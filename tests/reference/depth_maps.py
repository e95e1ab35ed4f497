"""What the kernels make of a depth map, by NumPy and SciPy. NaN is missing, infinity is outside."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from billetscan.kernels.lanes import LANES, padded
from tests.reference.papers import five_features


def in_sheet(values):
    """Laid out as the sheet is: padded with outside, and with a row of it before the first."""
    rows, points = np.shape(values)
    sheet = np.full((rows + 1, padded(points) + LANES), np.inf, np.float32)[1:]
    sheet[:, :points] = values
    return sheet


def rough_sheet(random, rows, points, noise_mm=0.5):
    """With scattered missing points, a hole, and a corner with no steel."""
    values = random.normal(0, noise_mm, (rows, points))
    values[random.random(values.shape) < 0.08] = np.nan
    values[rows // 2 : rows // 2 + 4, points // 2 : points // 2 + 4] = np.nan
    values[: rows // 2, : points // 4] = np.inf
    return in_sheet(values)


def agreed(depth, mm_per_neighbour, side_weight=1):
    around = sliding_window_view(np.pad(depth, 1, constant_values=np.inf), (3, 3)).reshape(*depth.shape, 9)
    around = np.delete(around, 4, axis=-1)
    missing = np.isnan(around) @ np.array([1, 2, 1, side_weight, side_weight, 1, 2, 1])
    clipped = np.clip(depth, np.fmin.reduce(around, axis=-1), np.fmax.reduce(around, axis=-1))
    hole = np.where(missing >= 3, -np.minimum(mm_per_neighbour * missing, 1.2), np.nan)
    return np.select([np.isinf(depth), np.isnan(depth), missing >= 3], [np.nan, hole, depth], clipped)


def cell_columns(cell, cells, cell_points):
    return slice(cell * cell_points, (cell + 1) * cell_points if cell + 1 < cells else None)


def segment_features(values, cell_rows, cell_points, cells, compressed):
    """The first segments have only one row of cells."""
    features = np.full((len(values) // cell_rows, cells - 1, 5), np.nan)
    for step, segment in np.ndindex(features.shape[:2]):
        rows = slice(max(step - 1, 0) * cell_rows, (step + 1) * cell_rows)
        points = values[rows, segment * cell_points : cell_columns(segment + 1, cells, cell_points).stop]
        points = points[np.isfinite(points)].astype(float)
        if len(points) < 4:
            continue
        deviation, skewness, kurtosis, highest, lowest = features[step, segment] = five_features(points)
        if compressed:
            features[step, segment] = (
                deviation**0.5,
                skewness / (1 + abs(skewness)) ** 0.5,
                kurtosis**0.25,
                (highest - points.mean()) ** 0.5,
                -((max(points.mean(), 0) - lowest) ** 0.5),
            )
    return features


def spoiled_shares(depth, cell_rows, cell_points, cells):
    spoiled = np.isnan(depth) | (np.isfinite(depth) & (abs(depth) >= 0.9))
    by_cell_row = spoiled.reshape(-1, cell_rows, depth.shape[1]).sum(axis=1)
    counts = [by_cell_row[:, cell_columns(cell, cells, cell_points)].sum(axis=1) for cell in range(cells)]
    return np.transpose(counts) / (cell_rows * cell_points)


def blind_rows(shares, added, longest, widest):
    blind = np.zeros(len(shares), bool)
    labels, _ = ndimage.label(shares > 0.25)
    for label, (rows, cells) in enumerate(ndimage.find_objects(labels), 1):
        blind[rows] |= rows.stop > len(shares) - added and (
            shares[labels == label].sum() > longest * widest
            or rows.stop - rows.start - 1 > 2 * longest
            or cells.stop - cells.start > 2 * widest
        )
    for column in shares.T:
        for (rows,) in ndimage.find_objects(ndimage.label(column > 0.85)[0]):
            lead = column[rows.start - 1] if rows.start else 0
            if rows.stop > len(shares) - added and rows.stop - rows.start + lead > longest:
                blind[rows.start - int(lead > 0) : rows.stop] = True
    return blind


def boxes(hollow, gap, rows_back):
    """Top, left, right and bottom of each group of points up to `gap` columns and `rows_back` rows apart."""
    grown = ndimage.binary_dilation(np.pad(hollow, 20), np.ones((rows_back, gap + 1), bool))
    labels = ndimage.label(grown, np.ones((3, 3)))[0][20:-20, 20:-20] * hollow
    return [(rows.start, cols.start, cols.stop, rows.stop) for rows, cols in ndimage.find_objects(labels)]


def zone_statistics(depth, inside, lag, clip_mm):
    """Points of steel; their missing, raised and sunken shares; level; roughness across and along."""
    steel = depth[inside & ~np.isinf(depth)]
    seen = np.where(inside & np.isfinite(depth), depth, np.nan)
    return [
        len(steel),
        np.isnan(steel).mean(),
        (steel > 0.7).mean(),
        (steel < -0.7).mean(),
        np.nanmean(seen.clip(-clip_mm, clip_mm)),
        np.nanmean(np.minimum(abs(np.diff(seen)), clip_mm)),
        np.nanmean(np.minimum(abs(seen[lag:] - seen[:-lag]), clip_mm)),
    ]
