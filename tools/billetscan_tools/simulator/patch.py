"""A local change to a scan: how flaws, glare and cut ends get into simulated and real profiles alike."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Bytes, Doubles, Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Patch:
    """Points in order of their rows. A change of NaN makes the point missing."""

    rows: Indices
    columns: Indices
    change_mm: Floats
    reflectance: int | None = None

    @classmethod
    def of_grid(
        cls, rows: Indices, columns: Indices, change_mm: Doubles, points: int, reflectance: int | None = None
    ) -> "Patch":
        """From a grid whose rows may each start at another column. Points outside the view are dropped."""
        rows, columns, change_mm = np.broadcast_arrays(rows[:, None], columns, change_mm)
        kept = (change_mm != 0) & (columns >= 0) & (columns < points)
        return cls(rows[kept], columns[kept], change_mm[kept].astype(np.float32), reflectance)

    def apply(self, height_mm: Floats, first_row: int = 0, reflectance: Bytes | None = None) -> None:
        low, high = np.searchsorted(self.rows, (first_row, first_row + len(height_mm)))
        if low == high:
            return
        at = self.rows[low:high] - first_row, self.columns[low:high]
        height_mm[at] += self.change_mm[low:high]
        if reflectance is not None and self.reflectance is not None:
            reflectance[at] = self.reflectance


def footprint(centre_mm: Doubles, reach_mm: float, dx_mm: float) -> tuple[Indices, Doubles]:
    """The columns within reach of each row's centre, and their signed distance from it."""
    reach = int(reach_mm / dx_mm) + 1
    columns = np.rint(centre_mm / dx_mm).astype(np.intp)[:, None] + np.arange(-reach, reach + 1)
    return columns, columns * dx_mm - centre_mm[:, None]
