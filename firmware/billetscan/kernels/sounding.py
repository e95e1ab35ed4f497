"""How deep a flaw is below the steel right beside it, which scale may have raised."""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.depth_map import OUTSIDE, points_in
from billetscan.kernels.floor_trace import (
    FLOOR_START,
    FLOOR_STOP,
    GLARE_RADIUS_MM,
    IS_GLARE,
    MISSING_COUNT,
    POINT_COUNT,
    find_deepest_spot,
    has_occlusion,
    trace_floor,
)
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.jit import index, subroutine
from billetscan.kernels.regions import BOTTOM, TOP

_SLOPES = 0.55  # a region ends halfway up its slopes, so the surface is this share of its size farther out
_SOUNDING_MM = 1.2
_QUANTILE = 0.85
# Soundings this near to each other are of one floor, which scale makes as uneven as the surface beside it.
_LEAST_BAND, _BAND_PER_UNEVENNESS, _PIT_BAND_PER_UNEVENNESS = 0.05, 2.0, 1.2
_HIGHEST_SURFACE = 0.6  # beyond this a bank is glare, or more of the flaw
_MIN_CLEAR_LENGTH_MM = 10.0  # a crack with less than this free of glare is sounded in the glare too
_MAX_SCALE_ERROR = 0.5  # what scale and noise can add to a single spot's depth
_MIN_SPOT_EXCESS = 0.12  # as a fraction of the depth around it: a torn floor is this uneven
_MAX_MISSING_FRACTION = 0.2  # of a visible floor, beyond the fraction that is missing on its banks


@subroutine
def mean_level(depth: Floats, top: int, bottom: int, left: int, right: int) -> float:
    level, seen = 0.0, 0
    for row in range(max(top, 0), min(bottom, len(depth))):
        for column in range(max(left, 0), min(right, depth.shape[1])):
            if depth[row, column] < OUTSIDE:
                level, seen = level + depth[row, column], seen + 1
    return level / seen if seen else np.nan


@subroutine
def _between(one: float, other: float) -> float:
    one_counts, other_counts = abs(one) < _HIGHEST_SURFACE, abs(other) < _HIGHEST_SURFACE
    if one_counts and other_counts:
        return (one + other) / 2
    return one if one_counts else other if other_counts else 0.0


@subroutine
def _find_surface(
    depth: Floats,
    region: Ints,
    outline: Ints,
    width_mm: float,
    pitch_mm: tuple[float, float],
    banks: float,
    surface: Floats,
) -> None:
    """The surface over a point is `surface[0, row] + surface[1, column]`: from the banks of a crack along
    the billet, from the ends of one across it, and from both for a pit."""
    dx_mm, dy_mm = pitch_mm
    top, bottom = region[TOP], region[BOTTOM]
    length_mm = (bottom - top) * dy_mm
    surface[0, top:bottom] = surface[1, region[LEFT] : region[RIGHT]] = 0
    gap, band = points_in(0.1 + min(_SLOPES * width_mm, 2.5), dx_mm), points_in(0.4, dx_mm)
    for row in range(top, bottom if banks > 0 else top):
        left, right = outline[row, LEFT] - gap, outline[row, RIGHT] + gap
        surface[0, row] = banks * _between(
            mean_level(depth, row - 1, row + 2, left - band, left),
            mean_level(depth, row - 1, row + 2, right, right + band),
        )
    gap, band = points_in(min(_SLOPES * length_mm, 3.0), dy_mm), points_in(0.7, dy_mm)
    for column in range(region[LEFT], region[RIGHT] if banks < 1 else 0):
        surface[1, column] = (1 - banks) * _between(
            mean_level(depth, top - gap - band, top - gap, column - 3, column + 4),
            mean_level(depth, bottom + gap, bottom + gap + band, column - 3, column + 4),
        )


@subroutine
def _floor_in(
    depth: Floats,
    agreed: Floats,
    outline: Ints,
    surface: Floats,
    box: tuple[int, int, int, int],
    scatter: float,
) -> float:
    """The mean of the points near the deepest, so that noise adds little however large the floor is."""
    top, bottom, left, right = box
    deepest = 0.0
    for row in range(top, bottom):
        for column in range(max(left, outline[row, LEFT]), min(right, outline[row, RIGHT])):
            own = surface[0, row] + surface[1, column] - agreed[row, column]
            if own > deepest and not np.isnan(depth[row, column]):
                deepest = own
    band, near, summed = scatter + 0.03 * deepest, 0, 0.0
    for row in range(top, bottom):
        for column in range(max(left, outline[row, LEFT]), min(right, outline[row, RIGHT])):
            own = surface[0, row] + surface[1, column] - depth[row, column]
            if deepest - band < own < deepest * 1.5:
                near, summed = near + 1, summed + own
    return summed / near if near else deepest


@subroutine
def _average_upper_quantile(sorted_depths: Floats, band: float) -> float:
    """The mean of the depths within `band` of the _QUANTILE."""
    anchor = sorted_depths[int(len(sorted_depths) * _QUANTILE)]
    near_count, depth_sum = 0, 0.0
    for floor in sorted_depths:
        if abs(floor - anchor) <= band:
            near_count, depth_sum = near_count + 1, depth_sum + floor
    return depth_sum / near_count


@subroutine
def _measure_scale_error(surface: Floats, trace: Floats, sections: tuple[int, int], noise: float) -> float:
    """The most that noise, and scale that lies on the banks but not on the floor, add to one section.

    `surface` is the mean of two banks, so the edge of a patch of scale moves it by half of its thickness.
    """
    lowest, highest = np.inf, -np.inf
    for section in range(*sections):
        if not trace[IS_GLARE, section]:
            lowest, highest = min(lowest, surface[section]), max(highest, surface[section])
    return min(2 * (max(highest - lowest, 0.0) + noise), _MAX_SCALE_ERROR)


@subroutine
def measure_floor(
    depth: Floats,
    agreed: Floats,
    region: Ints,
    outline: Ints,
    width_mm: float,
    pitch_mm: tuple[float, float],
    bank_statistics: tuple[float, float],
    surface: Floats,
    trace: Floats,
) -> tuple[float, float, int, bool, bool]:
    """The greatest depth, how much of it is not due to glare, its row, whether the floor is visible, and
    whether `trace[IS_GLARE]` flags any rows.

    `bank_statistics` is the noise and the fraction of missing points beside the flaw.

    The max of many noisy soundings is biased. So a crack's depth is the mean of its deeper soundings, unless
    a spot exceeds that by more than noise and scale can explain. A pit is a single sounding.
    """
    top, bottom, left, right = (
        index(region[TOP]),
        index(region[BOTTOM]),
        index(region[LEFT]),
        index(region[RIGHT]),
    )
    noise, bank_missing_fraction = bank_statistics
    length_mm = (bottom - top) * pitch_mm[1]
    banks = 1.0 if length_mm > 2.5 * width_mm else 0.0 if width_mm > 1.5 * length_mm else 0.6
    is_transverse, is_pit = banks == 0, 0 < banks < 1
    _find_surface(depth, region, outline, width_mm, pitch_mm, banks, surface)
    unevenness = surface[0, top:bottom].std() + surface[1, left:right].std()
    section_pitch_mm = (pitch_mm[1], pitch_mm[0]) if is_transverse else pitch_mm
    first, stop = sections = trace_floor(
        depth, region, outline, is_transverse, section_pitch_mm, noise, trace
    )
    glare_count = trace[IS_GLARE, first:stop].sum()
    clear_length_mm = (stop - first - glare_count) * section_pitch_mm[1]
    is_in_glare = glare_count > 0 and (is_pit or clear_length_mm < _MIN_CLEAR_LENGTH_MM)

    step = stop - first if is_pit else points_in(_SOUNDING_MM, section_pitch_mm[1])
    scatter = 1.5 * noise + (_PIT_BAND_PER_UNEVENNESS * unevenness if is_pit else 0.0)
    floors, count, point_count, missing_count = surface[2], 0, 0.0, 0.0
    for start in range(first, stop, step):
        end = min(start + step, stop)
        if is_in_glare or trace[IS_GLARE, start:end].sum() < end - start:
            box = (top, bottom, start, end) if is_transverse else (start, end, left, right)
            floor, position = _floor_in(depth, agreed, outline, surface, box, scatter), count
            while position and floors[position - 1] > floor:
                floors[position], position = floors[position - 1], position - 1
            floors[position], count = floor, count + 1
            point_count += trace[POINT_COUNT, start:end].sum()
            missing_count += trace[MISSING_COUNT, start:end].sum()
    floor = _average_upper_quantile(floors[:count], _LEAST_BAND + _BAND_PER_UNEVENNESS * unevenness)

    section_surface = surface[int(is_transverse)]
    # Glare may lie just beyond the first and last rows, which the neighbouring depth maps overlap.
    margin = points_in(GLARE_RADIUS_MM, pitch_mm[1])
    searched = sections if is_transverse else (max(first, margin), min(stop, len(depth) - margin))
    spot, section = find_deepest_spot(trace, section_surface, searched, section_pitch_mm, noise)
    scale_error = _measure_scale_error(section_surface, trace, sections, noise)
    if spot > floor + max(scale_error, _MIN_SPOT_EXCESS * floor):
        floor = spot
    confirmed = min(floor, spot) if is_in_glare else floor
    row = int(trace[FLOOR_START, section] + trace[FLOOR_STOP, section]) // 2 if is_transverse else section
    is_visible = missing_count < (_MAX_MISSING_FRACTION + bank_missing_fraction) * point_count
    is_visible &= not has_occlusion(trace, sections, section_pitch_mm)
    return floor, confirmed, min(max(row, top), bottom - 1), is_visible, glare_count > 0 and not is_transverse
