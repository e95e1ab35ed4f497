"""Describes each candidate region and its surroundings, for the second stage to tell flaws from glare."""

import numpy as np

from billetscan.arrays import Bytes, Doubles, Floats, Ints
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.jit import kernel
from billetscan.kernels.outlines import by_rows, course, saturation, solid_holes, unbroken_rows, widest_row
from billetscan.kernels.regions import BOTTOM, POINTS, TOP, trace_outline
from billetscan.kernels.relief import LOWERED, UNREST
from billetscan.kernels.surroundings import (
    AFTER,
    BEFORE,
    HALO,
    INSIDE,
    LEFT_BANK,
    RIGHT_BANK,
    TIPS,
    WALLS,
    background,
    rim_level,
    share_around,
    tally_zones,
)
from billetscan.kernels.zones import (
    EVEN_FLOOR,
    HOLES,
    LEVEL,
    MISSING,
    RAISED,
    ROUGHNESS_ACROSS,
    ROUGHNESS_ALONG,
    STEEL,
    SUNKEN,
)


@kernel(
    "void(f4[:, ::1], f4[:, ::1], u1[:, ::1], f4[:, ::1], i4[:, ::1], i4[:, ::1], UniTuple(f8, 2), "
    "i4[:, ::1], f8[:, ::1], f4[:, ::1])"
)
def describe(
    depth: Floats,
    agreed: Floats,
    reflectance: Bytes,
    refits: Floats,
    runs: Ints,
    regions: Ints,
    pitch_mm: tuple[float, float],
    outline: Ints,
    zones: Doubles,
    traits: Floats,
) -> None:
    """Fill a row of `traits` for each region, in the order of `inspection.second_stage.TRAITS`.

    `reflectance` has no rows if the head sends none.
    """
    dx_mm, dy_mm = pitch_mm
    inside, left, right = zones[INSIDE], zones[LEFT_BANK], zones[RIGHT_BANK]
    before, after = zones[BEFORE], zones[AFTER]
    for number in range(len(regions)):
        region = regions[number]
        trace_outline(runs, region, outline)
        tally_zones(depth, region, outline, dx_mm, dy_mm, zones)
        floor, typical_floor, flicker, width, jitter, clean_rows, clean_run = by_rows(
            depth, agreed, region, outline, dx_mm
        )
        rows, widest = region[BOTTOM] - region[TOP], widest_row(region, outline)
        banks, ends = min(left[LEVEL], right[LEVEL]), min(before[LEVEL], after[LEVEL])
        noise = background(zones, ROUGHNESS_ACROSS)
        slant, turn, change, end_width = course(region, outline)
        narrowest_hole, widest_hole, mean_hole = solid_holes(depth, region, outline)
        lowest = region[TOP] + refits[region[TOP] : region[BOTTOM], LOWERED].argmax()
        values = (
            rows * dy_mm,
            width * dx_mm,
            (region[RIGHT] - region[LEFT]) * dx_mm,
            rows * dy_mm / (width * dx_mm),
            region[POINTS] * dx_mm * dy_mm,
            float(region[POINTS]),
            float(rows),
            region[POINTS] / (width * rows),
            jitter * dx_mm,
            floor,
            typical_floor,
            flicker,
            floor + banks,
            floor + ends,
            typical_floor + max(banks, ends),
            (typical_floor + max(banks, ends)) / (noise + 0.02),
            -inside[LEVEL],
            inside[MISSING],
            inside[RAISED],
            inside[SUNKEN],
            inside[ROUGHNESS_ACROSS] / max(typical_floor, 0.3),
            inside[ROUGHNESS_ALONG] / max(typical_floor, 0.3),
            clean_rows / rows,
            clean_run * dy_mm,
            min(left[RAISED], right[RAISED]),
            max(left[RAISED], right[RAISED]),
            min(left[MISSING], right[MISSING]),
            max(left[MISSING], right[MISSING]),
            min(left[ROUGHNESS_ACROSS], right[ROUGHNESS_ACROSS]) - noise,
            max(left[ROUGHNESS_ACROSS], right[ROUGHNESS_ACROSS]) - noise,
            max(left[LEVEL], right[LEVEL]),
            (before[RAISED] + after[RAISED]) / 2,
            (before[MISSING] + after[MISSING]) / 2,
            (before[SUNKEN] + after[SUNKEN] + left[SUNKEN] + right[SUNKEN]) / 4,
            share_around(zones, RAISED),
            share_around(zones, SUNKEN),
            share_around(zones, MISSING),
            zones[HALO, ROUGHNESS_ACROSS] - noise,
            background(zones, MISSING),
            noise,
            min(left[STEEL], right[STEEL]) / rows * dx_mm,
            saturation(reflectance, region, outline),
            inside[EVEN_FLOOR],
            inside[EVEN_FLOOR] * inside[STEEL] * dx_mm * dy_mm,
            (left[LEVEL] + right[LEVEL]) / 2 - rim_level(zones, WALLS),
            (left[LEVEL] + right[LEVEL]) / 2 - rim_level(zones, TIPS),
            unbroken_rows(runs, region) * dy_mm,
            unbroken_rows(runs, region) / rows,
            (share_around(zones, RAISED) + share_around(zones, SUNKEN)) * zones[HALO, STEEL],
            background(zones, LEVEL) - rim_level(zones, WALLS),
            background(zones, LEVEL) - rim_level(zones, TIPS),
            widest * dx_mm,
            width / widest,
            share_around(zones, HOLES) * zones[HALO, STEEL] * dx_mm * dy_mm,
            background(zones, HOLES),
            (left[HOLES] + right[HOLES]) / 2,
            (before[HOLES] + after[HOLES]) / 2,
            min(before[STEEL], after[STEEL]) / max(before[STEEL], after[STEEL], 1),
            floor + rim_level(zones, HALO),
            slant * dx_mm / dy_mm,
            turn * dx_mm,
            change / width,
            end_width / widest,
            np.float64(refits[lowest, LOWERED]),
            np.float64(refits[lowest, UNREST]),
            narrowest_hole * dx_mm,
            widest_hole * dx_mm,
            mean_hole / max(widest_hole, 1),
        )
        for trait, value in enumerate(values):
            traits[number, trait] = value
