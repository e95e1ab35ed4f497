"""Arrays for the kernels to work in."""

import numpy as np

from billetscan.arrays import Floats
from billetscan.inspection.packing import lane_zeros
from billetscan.kernels.lanes import LANES


def aligned(rows: int, columns: int, value: float) -> Floats:
    """Rows that each start on a cache line. `columns` is a multiple of LANES."""
    array = lane_zeros(rows, columns // LANES).reshape(rows, columns)
    array.fill(np.float32(value))
    return array
