"""How hollow a cross-section is. A billet's bulges, or is nearly flat."""

from billetscan.arrays import Floats, Ints
from billetscan.kernels.depth_map import points_in
from billetscan.kernels.jit import kernel
from billetscan.kernels.survey import FIRST, STOP

_REACHES_MM = 5.0, 8.0, 12.0


@kernel("f8(f4[::1], i8, f8, i4[:, ::1])", brief=True)
def deepest_sag(section_mm: Floats, stride: int, dx_mm: float, steel: Ints) -> float:
    """The most that a height lies below the chord between two on either side of it.

    The section has a height for every `stride` columns. Beside the rows' `steel` it is a guess, and left out.
    """
    rows = first = stop = 0
    for row in range(len(steel)):
        if steel[row, STOP]:
            rows, first, stop = rows + 1, first + steel[row, FIRST], stop + steel[row, STOP]
    height_mm = section_mm[first // max(1, rows * stride) : stop // max(1, rows * stride)]
    deepest_mm = 0.0
    for reach_mm in _REACHES_MM:
        reach = points_in(reach_mm, stride * dx_mm)
        for node in range(reach, len(height_mm) - reach):
            chord_mm = (height_mm[node - reach] + height_mm[node + reach]) / 2
            deepest_mm = max(deepest_mm, chord_mm - height_mm[node])
    return deepest_mm
