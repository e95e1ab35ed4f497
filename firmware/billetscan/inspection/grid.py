"""How a head's points are divided into cells, segments and blocks of the same size in mm for every head."""

from dataclasses import dataclass
from functools import cached_property

from billetscan.kernels.lanes import LANES, padded
from billetscan.profiles import HeadGeometry

# Half the papers' segment of 30 x 30 points.
_CELL_LENGTH_MM = 10.5
_CELL_WIDTH_MM = 1.5
_LONGEST_HOP = 4
CONTEXT_CELLS = 2


@dataclass(frozen=True)
class Grid:
    """A sheet is a core of `hop` rows of cells with CONTEXT_CELLS on either side. It moves by a core."""

    head: HeadGeometry
    cell_rows: int
    cell_points: int
    hop: int

    @classmethod
    def of(cls, head: HeadGeometry, steps: int) -> "Grid":
        """`steps` is the length of the CHMM's windows, which must span a core."""
        cell_rows, cell_points = round(_CELL_LENGTH_MM / head.dy_mm), round(_CELL_WIDTH_MM / head.dx_mm)
        return cls(head, max(2, cell_rows), max(2, cell_points), min(_LONGEST_HOP, steps - 1))

    @cached_property
    def columns(self) -> int:
        return padded(self.head.points) + LANES

    @cached_property
    def cells_across(self) -> int:
        """The last cell takes up the remainder, because a sliver of its own could cost a further window."""
        return max(2, round(self.head.points / self.cell_points))

    @cached_property
    def segments_across(self) -> int:
        return self.cells_across - 1

    @cached_property
    def block_rows(self) -> int:
        return self.hop * self.cell_rows

    @cached_property
    def sheet_rows(self) -> int:
        return (self.hop + 2 * CONTEXT_CELLS) * self.cell_rows

    @cached_property
    def core(self) -> slice:
        return slice(CONTEXT_CELLS * self.cell_rows, (CONTEXT_CELLS + self.hop) * self.cell_rows)

    def rows_in(self, length_mm: float) -> int:
        return max(1, round(length_mm / self.head.dy_mm))

    def points_in(self, width_mm: float) -> int:
        return max(1, round(width_mm / self.head.dx_mm))
