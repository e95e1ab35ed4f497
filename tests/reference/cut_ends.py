"""How far a billet's cut reaches into each column, by NumPy and SciPy."""

import numpy as np
from scipy import ndimage


def leading(flags):
    return np.logical_and.accumulate(flags, axis=0).sum(axis=0)


def reach_of_cut(zone, dx_mm, dy_mm):
    off = ~(np.abs(zone) < 0.45)
    goes_on = ndimage.maximum_filter1d(off[len(zone) // 2 :].mean(axis=0) > 0.7, 2 * round(1 / dx_mm) + 1)
    if goes_on.all():
        return np.zeros(zone.shape[1], int)
    whole_rows = leading(off[:, ~goes_on].mean(axis=1) > 0.2)
    reach, half = np.where(goes_on, 0, leading(off[whole_rows:])), round(4 / dx_mm)
    reach = whole_rows + ndimage.maximum_filter1d(ndimage.minimum_filter1d(reach, 2 * half + 1), 2 * half + 3)
    return np.where(reach > 0, reach + round(1 / dy_mm), 0).clip(max=len(zone))
