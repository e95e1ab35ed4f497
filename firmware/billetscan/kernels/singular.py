"""Singular values of a small block, from the eigenvalues of its Gram matrix. numba's own would need SciPy."""

import numpy as np

from billetscan.arrays import Doubles
from billetscan.kernels.jit import allocating_subroutine

_HALVINGS = 52  # the bits of a double
_TINY = 1e-300


@allocating_subroutine
def _gram(block: Doubles) -> Doubles:
    columns = block.shape[1]
    gram = np.zeros((columns, columns))
    for row in range(len(block)):
        for one in range(columns):
            factor = block[row, one]
            for other in range(columns):
                gram[one, other] += factor * block[row, other]
    return gram


@allocating_subroutine
def _tridiagonalise(matrix: Doubles, couplings: Doubles) -> None:
    """Householder's reflections. They leave the diagonal, and `couplings` takes the squares beside it."""
    mirror, image = np.empty(len(matrix)), np.empty(len(matrix))
    for size in range(len(matrix) - 1, 0, -1):
        square = 0.0
        for at in range(size):
            mirror[at], image[at] = matrix[size, at], 0.0
            square += mirror[at] ** 2
        couplings[size] = square
        if square < _TINY:
            continue
        length = np.copysign(np.sqrt(square), mirror[size - 1])
        scale = 1 / (square + length * mirror[size - 1])
        mirror[size - 1] += length
        for row in range(size):
            factor = scale * mirror[row]
            for at in range(size):
                image[at] += factor * matrix[row, at]
        overlap = 0.0
        for at in range(size):
            overlap += image[at] * mirror[at]
        for at in range(size):
            image[at] -= scale * overlap / 2 * mirror[at]
        for row in range(size):
            own_mirror, own_image = mirror[row], image[row]
            for at in range(size):
                matrix[row, at] -= own_mirror * image[at] + own_image * mirror[at]


@allocating_subroutine
def lesser_singular_values(block: Doubles, values: Doubles) -> None:
    """The second greatest, the third, and so on, by bisection on Sturm's count of eigenvalues."""
    gram, couplings = _gram(block), np.zeros(block.shape[1])
    step = np.trace(gram) / 2  # no eigenvalue but the first can be greater
    _tridiagonalise(gram, couplings)
    squares, pivots, above = np.zeros(len(values)), np.ones(len(values)), np.empty(len(values))
    for _ in range(_HALVINGS):
        step /= 2
        above[:] = 0
        for at in range(len(gram)):
            for which in range(len(values)):  # innermost, so that the divisions overlap
                pivot = gram[at, at] - squares[which] - step - couplings[at] / pivots[which]
                pivots[which] = pivot if abs(pivot) > _TINY else -_TINY
                above[which] += pivots[which] > 0
        for which in range(len(values)):
            squares[which] += step if above[which] > which + 1 else 0.0
    for which in range(len(values)):
        values[which] = np.sqrt(squares[which])
