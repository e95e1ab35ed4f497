"""The 40 features of one segment, from NumPy, SciPy, PyWavelets and scikit-image."""

import numpy as np
import pywt
from scipy import fft, ndimage, stats
from skimage.measure import regionprops


def features(height_mm, depth, dx_mm, dy_mm, detail_threshold, depth_threshold):
    block = filled(height_mm.astype(float))
    block -= block.min()
    to_papers = 30 / np.sqrt(block.size)
    details = pywt.dwt(block, "db4", axis=1)[1]
    cosines = fft.dctn(block, norm="ortho") * to_papers
    sunken = depth < -depth_threshold
    likelihood = ndimage.gaussian_filter(
        sunken.astype(float), (1.5 / dy_mm, 0.25 / dx_mm), mode="constant", truncate=2
    )
    return np.array(
        [
            *np.linalg.svd(block, compute_uv=False)[1:4] * to_papers,
            details.max(),
            details.min(),
            *shape(details > detail_threshold, 2 * dx_mm, dy_mm)[:2],
            *shape(details < -detail_threshold, 2 * dx_mm, dy_mm)[:2],
            *cosines[0, :4],
            *cosines[1:4, 0],
            *statistics(depth[np.isfinite(depth)].astype(float)),
            likelihood.max(),
            *shape(depth > depth_threshold, dx_mm, dy_mm),
            *shape(sunken, dx_mm, dy_mm),
        ]
    )


def filled(block):
    seen, points = np.isfinite(block), np.arange(block.shape[1])
    shown = np.flatnonzero(seen.any(axis=1))
    if not len(shown):
        return np.zeros_like(block)
    sources = [shown[shown <= row].max(initial=shown[0]) for row in range(len(block))]
    return np.array([np.interp(points, points[seen[row]], block[row, seen[row]]) for row in sources])


def statistics(values):
    if not len(values):
        return [0] * 5
    moments = (stats.skew(values), stats.kurtosis(values, fisher=False)) if np.ptp(values) else (0, 0)
    return [values.std(), *moments, values.max(), values.min()]


def shape(marked, dx_mm, dy_mm):
    if not marked.any():
        return [0] * 9
    (region,) = regionprops(marked.astype(int), spacing=(dy_mm, dx_mm))
    return [
        region.area,
        np.linalg.norm(region.coords_scaled - region.centroid, axis=1).mean(),
        region.euler_number,
        region.eccentricity,
        region.axis_major_length,
        region.axis_minor_length,
        region.orientation if region.eccentricity > 1e-6 else 0,  # a round region has none
        region.equivalent_diameter_area,
        region.extent,
    ]
