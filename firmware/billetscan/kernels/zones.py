"""Statistics of the depth map in zones that follow a region's outline."""

from billetscan.arrays import Doubles, Floats, Ints
from billetscan.kernels.depth_map import OUTSIDE
from billetscan.kernels.jit import kernel
from billetscan.kernels.lanes import LANES, greater, is_nan, lane_numbers, lesser, load, splat, total, where
from billetscan.kernels.regions import BOTTOM, TOP

# Entries of a zone's statistics. The first counts points of steel; the next five are shares of them.
STEEL, MISSING, RAISED, SUNKEN, EVEN_FLOOR, HOLES, LEVEL, ROUGHNESS_ACROSS, ROUGHNESS_ALONG = range(9)
STATISTICS = 9

SPIKE_MM = 0.7  # higher than scale and noise
_EVEN_SHARE = 0.25  # of its depth: a sunken point whose next two neighbours are this near is on an even floor


@kernel("void(f4[:, ::1], i4[::1], i4[:, ::1], UniTuple(i8, 2), UniTuple(i8, 4), i8, f8, f8[::1])")
def tally_zone(
    depth: Floats,
    region: Ints,
    outline: Ints,
    rows: tuple[int, int],
    edges: tuple[int, int, int, int],
    lag: int,
    clip_mm: float,
    statistics: Doubles,
) -> None:
    """`edges` is an outline column and an offset from it, for the zone's left and then its right.

    Rows beyond the region follow its nearest row. Level and roughness take depths clipped to `clip_mm`.
    """
    seen = missing = raised = sunken = even = holes = level = splat(0)
    across = across_pairs = along = along_pairs = splat(0)
    for row in range(max(rows[0], 0), min(rows[1], len(depth) - lag)):
        nearest = min(max(row, region[TOP]), region[BOTTOM] - 1)
        stop = min(outline[nearest, edges[2]] + edges[3], depth.shape[1] - LANES)
        for column in range(max(outline[nearest, edges[0]] + edges[1], 0), stop, LANES):
            value = where(lane_numbers() < stop - column, load(depth, (row, column)), OUTSIDE)
            is_seen = value < OUTSIDE
            seen, missing = seen + where(is_seen, 1, 0), missing + where(is_nan(value), 1, 0)
            raised += where(is_seen & (value > SPIKE_MM), 1, 0)
            sunken += where(value < -SPIKE_MM, 1, 0)
            level += where(is_seen, lesser(clip_mm, greater(-clip_mm, value)), 0)

            beside = load(depth, (row, column + 1))
            holes += where(is_nan(value) & is_nan(beside), 1, 0)  # chance seldom takes two points together
            step = abs(value - beside)
            unevenness = greater(step, abs(value - load(depth, (row, column + 2))))
            even += where((value < -SPIKE_MM) & (step < OUTSIDE) & (unevenness < -_EVEN_SHARE * value), 1, 0)
            pair = (step < OUTSIDE) & (lane_numbers() < stop - column - 1)
            across, across_pairs = (
                across + where(pair, lesser(step, clip_mm), 0),
                across_pairs + where(pair, 1, 0),
            )
            step = abs(value - load(depth, (row + lag, column)))
            pair = step < (OUTSIDE if row + lag < rows[1] else 0)
            along, along_pairs = (
                along + where(pair, lesser(step, clip_mm), 0),
                along_pairs + where(pair, 1, 0),
            )

    steel = total(seen + missing)
    statistics[STEEL] = steel
    statistics[MISSING] = total(missing) / max(steel, 1)
    statistics[RAISED] = total(raised) / max(steel, 1)
    statistics[SUNKEN] = total(sunken) / max(steel, 1)
    statistics[EVEN_FLOOR] = total(even) / max(steel, 1)
    statistics[HOLES] = total(holes) / max(steel, 1)
    statistics[LEVEL] = total(level) / max(total(seen), 1)
    statistics[ROUGHNESS_ACROSS] = total(across) / max(total(across_pairs), 1)
    statistics[ROUGHNESS_ALONG] = total(along) / max(total(along_pairs), 1)
