"""Applies a file's rotation matrix to its grid, without resampling."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Doubles
from billetscan.scan_files.scan import ScanError, check_size
from billetscan.scan_files.stored import Stored

_ORTHONORMAL_TOLERANCE = 0.01  # the elements may be rounded
_MAX_TILT_DEG = 45


def rotate_grid(stored: Stored, rotation: Doubles) -> Stored:
    """Applies the axis-aligned rotation nearest to `rotation`, a 3 x 3 matrix that multiplies (x, y, z).

    The remainder is a rigid tilt or yaw, which changes no flaw. As in X3P, `offset_mm` is added afterwards.
    """
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=_ORTHONORMAL_TOLERANCE):
        raise ScanError(f"has a Rotation that is not orthonormal: {rotation.tolist()}")
    tilt_deg = math.degrees(math.acos(min(1.0, abs(rotation[2, 2]))))
    if tilt_deg > _MAX_TILT_DEG:
        raise ScanError(
            f"has a Rotation that tilts z by {tilt_deg:.0f} degrees, so its upper side is unknown; "
            f"the limit is {_MAX_TILT_DEG}"
        )
    (r11, r12), (r21, r22) = rotation[:2, :2]
    is_transposed = abs(r12 * r21) > abs(r11 * r22)
    column_step, row_step = (
        1 if value > 0 else -1 for value in ((r12, r21) if is_transposed else (r11, r22))
    )

    def reorder(grid: NDArray[Any]) -> NDArray[Any]:
        return (grid.T if is_transposed else grid)[::row_step, ::column_step]

    check_size((values := reorder(stored.values)).shape)
    return replace(
        stored,
        values=values,
        missing=None if stored.missing is None else reorder(stored.missing),
        dx_mm=stored.dy_mm if is_transposed else stored.dx_mm,
        dy_mm=stored.dx_mm if is_transposed else stored.dy_mm,
        dz_mm=stored.dz_mm and stored.dz_mm * math.copysign(1, rotation[2, 2]),
    )
