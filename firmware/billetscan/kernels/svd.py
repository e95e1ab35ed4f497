"""The papers' detrending: what is left of a block of profiles after its best rank-2 approximation.

Subspace iteration finds the leading singular vectors. It follows four of them, because the second and third
(shake and roll) are often too alike to part quickly, and it never squares the block, because float32 could
not hold the square of the heights' offset beside that of a flaw.
"""

import numpy as np
from numba import float32, int64, void

from billetscan.arrays import Floats
from billetscan.kernels.jit import allocating_subroutine, kernel, subroutine
from billetscan.kernels.lanes import LANES, lane_numbers, load, splat, store, total, where

_RANK, _FOLLOWED = 2, 4
_MOST_ITERATIONS = 24  # reached only when the second vector is noise, and then any will do
_MOST_SWEEPS = 8
_PRIMES = (2, 3, 5, 7)
_ROUNDING = 1e-7
_SETTLED = 1e-6


@subroutine
def _dot(a: Floats, a_row: int, b: Floats, b_row: int) -> float:
    products = splat(0)
    for at in range(0, b.shape[1], LANES):
        products += load(a, (a_row, at)) * load(b, (b_row, at))
    return float(np.float64(total(products)))


@subroutine
def _rotate_apart(vectors: Floats, first: int, second: int) -> bool:
    """Make two vectors orthogonal, the longer one first. False if they already were."""
    a, b = _dot(vectors, first, vectors, first), _dot(vectors, second, vectors, second)
    overlap = _dot(vectors, first, vectors, second)
    if a >= b and (b <= _ROUNDING**2 * a or overlap**2 <= _SETTLED**2 * a * b):
        return False
    angle = 0.5 * np.arctan2(2 * overlap, a - b)
    cosine, sine = np.cos(angle), np.sin(angle)
    for at in range(0, vectors.shape[1], LANES):
        x, y = load(vectors, (first, at)), load(vectors, (second, at))
        store(vectors, (first, at), cosine * x + sine * y)
        store(vectors, (second, at), cosine * y - sine * x)
    return True


@subroutine
def _orthonormalise(vectors: Floats, lengths: Floats) -> None:
    """One-sided Jacobi: leaves the principal axes, longest first. One that is rounding error becomes 0."""
    for _ in range(_MOST_SWEEPS):
        rotated = False
        for first in range(_FOLLOWED):
            for second in range(first + 1, _FOLLOWED):
                rotated |= _rotate_apart(vectors, first, second)
        if not rotated:
            break
    for vector in range(_FOLLOWED):
        lengths[vector] = np.sqrt(_dot(vectors, vector, vectors, vector))
        scale = 1 / lengths[vector] if lengths[vector] > 2 * _ROUNDING * lengths[0] else 0
        for at in range(0, vectors.shape[1], LANES):
            store(vectors, (vector, at), load(vectors, (vector, at)) * scale)


@subroutine
def _mix_rows(block: Floats, along: Floats, across: Floats) -> None:
    """across = along @ block"""
    for at in range(0, across.shape[1], LANES):
        a = b = c = d = splat(0)
        for row in range(len(block)):
            values = load(block, (row, at))
            a, b = a + values * along[0, row], b + values * along[1, row]
            c, d = c + values * along[2, row], d + values * along[3, row]
        for vector, mixed in enumerate((a, b, c, d)):
            store(across, (vector, at), mixed)


@subroutine
def _project_rows(block: Floats, across: Floats, along: Floats) -> None:
    """along = across @ block.T"""
    for row in range(len(block)):
        a = b = c = d = splat(0)
        for at in range(0, across.shape[1], LANES):
            values = load(block, (row, at))
            a, b = a + values * load(across, (0, at)), b + values * load(across, (1, at))
            c, d = c + values * load(across, (2, at)), d + values * load(across, (3, at))
        for vector, products in enumerate((a, b, c, d)):
            along[vector, row] = total(products)


@allocating_subroutine
def _leading_profiles(block: Floats, width: int) -> Floats:
    across = np.empty((_FOLLOWED, width), np.float32)
    along = np.zeros((_FOLLOWED, -(-len(block) // LANES) * LANES), np.float32)
    for vector, row in np.ndindex(_FOLLOWED, len(block)):
        along[vector, row] = np.sqrt(_PRIMES[vector]) * (row + 1) ** 2 % 1 - 0.4  # as good as random
    lengths = np.zeros(_FOLLOWED, np.float32)
    previous = -np.inf
    for _ in range(_MOST_ITERATIONS):
        _mix_rows(block, along, across)
        _orthonormalise(across, lengths)
        if abs(lengths[1] - previous) <= _SETTLED * lengths[1] + 0.01 * _ROUNDING * lengths[0]:
            break
        previous = lengths[1]
        _project_rows(block, across, along)
        _orthonormalise(along, lengths)
    return across


@kernel(void(float32[:, ::1], int64, float32[:, ::1]), allocates=True)
def subtract_rank2(heights: Floats, points: int, depth: Floats) -> None:
    """Write the first `points` columns' residual to as many rows of `depth`, and zeros up to the next lane.

    Fill the holes first. What is still missing counts as 0, so a missing profile has a residual of 0.
    """
    block, width = depth[: len(heights)], -(-points // LANES) * LANES
    for row in range(len(block)):
        for at in range(0, width, LANES):
            values = load(heights, (row, at))
            store(block, (row, at), where((lane_numbers() < points - at) & (abs(values) < np.inf), values, 0))
    profiles = _leading_profiles(block, width)
    for row, vector in np.ndindex(len(block), _RANK):
        amount = _dot(block, row, profiles, vector)
        for at in range(0, width, LANES):
            store(block, (row, at), load(block, (row, at)) - amount * load(profiles, (vector, at)))
