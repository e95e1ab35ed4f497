"""The cells of a text export, in hardly more memory than the scan that they become."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from billetscan.arrays import Doubles, Floats

RowNumbers = NDArray[np.intp]

_EXACT_COLUMNS = 8  # they may hold a clock or a position, whose steps are lost in float32
_POINTS_AT_ONCE = 1 << 16


def blocks(grid: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views of some rows at a time, so that no mask or copy is as large as the scan."""
    rows = max(1, _POINTS_AT_ONCE // grid.shape[1])
    return (grid[at : at + rows] for at in range(0, len(grid), rows))


class Table:
    def __init__(self, rows: Iterable[Doubles], width: int) -> None:
        cells, margin = bytearray(), bytearray()  # np.fromiter would fill half as much memory again
        with np.errstate(over="ignore"):  # what overflows is a code
            for row in rows:
                cells += row.astype(np.float32).tobytes()
                margin += row[:_EXACT_COLUMNS].tobytes()
        self.cells: Floats = np.frombuffer(cells, np.float32).reshape(-1, width)
        self._margin = np.frombuffer(margin).reshape(-1, min(width, _EXACT_COLUMNS))

    def column(self, number: int) -> Doubles:
        return np.asarray((self._margin if number < _EXACT_COLUMNS else self.cells)[:, number], np.float64)

    def take(self, rows: Iterable[int], columns: slice) -> Floats:
        """Moves these rows, which must ascend, to the front of the table's own memory. That spends it."""
        width, flat, end = self.cells[:, columns].shape[1], self.cells.ravel(), 0
        for row in rows:
            flat[end : end + width] = self.cells[row, columns]
            end += width
        return flat[:end].reshape(-1, width)
