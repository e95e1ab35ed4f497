"""A point in the middle of each region that lies on it, however the region bends."""

from billetscan.arrays import Ints
from billetscan.kernels.hollows import LEFT, NEXT, RIGHT, ROW
from billetscan.kernels.jit import kernel
from billetscan.kernels.regions import FIRST_RUN, POINTS


@kernel("void(i4[:, ::1], i4[:, ::1], i4[:, ::1])")
def find_middles(runs: Ints, regions: Ints, middles: Ints) -> None:
    """Write the row and the central column of the run that holds each region's median point."""
    for region in range(len(regions)):
        run, before = regions[region, FIRST_RUN], regions[region, POINTS] // 2
        while before >= runs[run, RIGHT] - runs[run, LEFT]:
            run, before = runs[run, NEXT], before - (runs[run, RIGHT] - runs[run, LEFT])
        middles[region, 0], middles[region, 1] = runs[run, ROW], (runs[run, LEFT] + runs[run, RIGHT]) // 2
