"""The zones on and around a region, and what is read from several of them."""

from billetscan.arrays import Doubles, Floats, Ints
from billetscan.kernels.depth_map import points_in
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.jit import index, kernel, subroutine
from billetscan.kernels.regions import BOTTOM, TOP
from billetscan.kernels.zones import (
    LEVEL,
    MISSING,
    STEEL,
    tally_zone,
)

# Rows of the `zones` scratch, [ZONES, STATISTICS].
INSIDE, LEFT_BANK, RIGHT_BANK, BEFORE, AFTER, HALO, _FAR_LEFT, _FAR_RIGHT, WALLS, TIPS = range(10)
ZONES = 10


@kernel("void(f4[:, ::1], i4[::1], i4[:, ::1], f8, f8, f8[:, ::1])")
def tally_zones(
    depth: Floats, region: Ints, outline: Ints, dx_mm: float, dy_mm: float, zones: Doubles
) -> None:
    top, bottom = index(region[TOP]), index(region[BOTTOM])
    wall, bank, halo = points_in(0.15, dx_mm), points_in(1.3, dx_mm), points_in(3.0, dx_mm)
    near, far = points_in(5.4, dx_mm), points_in(7.0, dx_mm)
    lag, end, around = points_in(0.6, dy_mm), points_in(2.5, dy_mm), points_in(7.0, dy_mm)
    own, wide = (top, bottom), (top - around, bottom + around)
    tally_zone(depth, region, outline, own, (LEFT, 0, RIGHT, 0), lag, 4.0, zones[INSIDE])
    tally_zone(depth, region, outline, own, (LEFT, -wall, RIGHT, wall), lag, 4.0, zones[WALLS])
    tally_zone(depth, region, outline, (top - lag, bottom + lag), (LEFT, 0, RIGHT, 0), lag, 4.0, zones[TIPS])
    for zone, rows, edges in (
        (LEFT_BANK, own, (LEFT, -bank, LEFT, -wall)),
        (RIGHT_BANK, own, (RIGHT, wall, RIGHT, bank)),
        (BEFORE, (top - end, top), (LEFT, -wall, RIGHT, wall)),
        (AFTER, (bottom, bottom + end), (LEFT, -wall, RIGHT, wall)),
        (HALO, wide, (LEFT, -halo, RIGHT, halo)),
        (_FAR_LEFT, wide, (LEFT, -far, LEFT, -near)),
        (_FAR_RIGHT, wide, (RIGHT, near, RIGHT, far)),
    ):
        tally_zone(depth, region, outline, rows, edges, lag, 0.8, zones[zone])


@subroutine
def share_around(zones: Doubles, statistic: int) -> float:
    """A share in the halo, without the region itself."""
    halo, inside = zones[HALO], zones[INSIDE]
    count = halo[statistic] * halo[STEEL] - inside[statistic] * inside[STEEL]
    return float(max(count, 0) / max(halo[STEEL] - inside[STEEL], 1))


@subroutine
def rim_level(zones: Doubles, zone: int) -> float:
    """The level of the rim that a zone has beyond the region: a real flaw slopes there, a speck does not."""
    whole, inside = zones[zone], zones[INSIDE]
    seen, seen_inside = whole[STEEL] * (1 - whole[MISSING]), inside[STEEL] * (1 - inside[MISSING])
    return float((whole[LEVEL] * seen - inside[LEVEL] * seen_inside) / max(seen - seen_inside, 1))


@subroutine
def background(zones: Doubles, statistic: int) -> float:
    """The quieter of the two far zones; near the edge of the view, the one that is on steel."""
    left, right = zones[_FAR_LEFT], zones[_FAR_RIGHT]
    if min(left[STEEL], right[STEEL]) < 20:
        return float((left if left[STEEL] > right[STEEL] else right)[statistic])
    return float(min(left[statistic], right[statistic]))
