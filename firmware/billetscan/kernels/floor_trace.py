"""Traces a flaw's floor section by section, to tell real depth and occlusion from glare.

A section is a cut through the flaw: a row of a longitudinal flaw, or a column of a transverse one. A real
section is a single valley, and its floor continues in the next section. Glare scatters points up and down.
`pitch_mm` here is the distance between the points of a section, and then between sections.
"""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.kernels.depth_map import OUTSIDE, points_in
from billetscan.kernels.hollows import LEFT, RIGHT
from billetscan.kernels.jit import index, subroutine
from billetscan.kernels.regions import BOTTOM, TOP
from billetscan.kernels.zones import SPIKE_MM

# Rows of the `trace` array, which has a column for each section.
FLOOR_LEVEL = 0  # in the depth map; NaN if every point is missing
FLOOR_START, FLOOR_STOP = 1, 2  # the points near the lowest one
GAP_START, GAP_STOP = 3, 4  # the longest run of missing points
POINT_COUNT, MISSING_COUNT = 5, 6
HAS_SECOND_VALLEY, HAS_SPIKE = 7, 8  # a spike is a second valley, a false high point, or a jump of the floor
IS_GLARE = 9  # several sections nearby have spikes
TRACE_ROWS = 10

_BANK_WIDTH_MM = 1.0
_MAX_FLOOR_RELIEF = 0.4  # as a fraction of the depth; a larger drop is a second valley
_MAX_FLOOR_JUMP = 0.5  # of one section's floor above or below both of its neighbours
_FLOOR_FRACTION = 0.8  # of the lowest point's depth: deeper points are floor
GLARE_RADIUS_MM = 2.8
_MAX_SPIKE_FRACTION = 0.2  # of the sections within GLARE_RADIUS_MM, for lone spikes
_MIN_SPOT_LENGTH_MM, _MIN_SPOT_LENGTH_IN_GLARE_MM = 1.4, 2.8
_MAX_SPREAD_IN_GLARE = 0.1  # of a spot's floor, as a fraction of its depth, in addition to noise
_MIN_GAP_WIDTH_MM = 0.2  # a shorter run of missing points is scatter
_MIN_OCCLUSION_LENGTH_MM = 2.1
_MAX_SHIFT_MM = 0.3  # of the floor between successive sections


@subroutine
def _get_level(depth: Floats, is_transverse: bool, section: int, point: int) -> float:
    return float(depth[point, section] if is_transverse else depth[section, point])


@subroutine
def _find_spikes(
    depth: Floats, is_transverse: bool, section: int, lowest_point: int, stop: int, step: int
) -> tuple[bool, bool]:
    """Whether there is a second valley, and a false high point, between `lowest_point` and `stop`."""
    highest = _get_level(depth, is_transverse, section, lowest_point)
    max_drop = max(SPIKE_MM, -_MAX_FLOOR_RELIEF * highest)
    has_second_valley = has_high_point = False
    for point in range(lowest_point, stop, step):
        level = _get_level(depth, is_transverse, section, point)
        has_second_valley |= level < highest - max_drop
        has_high_point |= SPIKE_MM < level < OUTSIDE
        if highest < level <= SPIKE_MM:
            highest = min(level, 0.0)
    return has_second_valley, has_high_point


@subroutine
def _trace_section(
    depth: Floats,
    is_transverse: bool,
    section: int,
    bounds: tuple[int, int, int],
    noise: float,
    trace: Floats,
) -> None:
    """`bounds` is the flaw's first point, its stop, and the number of points in a bank."""
    start, stop, bank = bounds
    trace[:, section] = 0
    trace[POINT_COUNT, section] = stop - start
    lowest, lowest_point, gap_start = OUTSIDE, start, start
    for point in range(start, stop):
        level = _get_level(depth, is_transverse, section, point)
        if np.isnan(level):
            trace[MISSING_COUNT, section] += 1
            if point + 1 - gap_start > trace[GAP_STOP, section] - trace[GAP_START, section]:
                trace[GAP_START, section], trace[GAP_STOP, section] = gap_start, point + 1
        else:
            gap_start = point + 1
            if level < lowest:
                lowest, lowest_point = level, point
    if lowest == OUTSIDE:
        trace[FLOOR_LEVEL, section] = np.nan
        return

    level_sum, level_count, floor_start, floor_stop = 0.0, 0, lowest_point, lowest_point + 1
    for point in range(start, stop):
        level = _get_level(depth, is_transverse, section, point)
        if level <= lowest + 3 * noise + 0.03 * abs(lowest):
            level_sum, level_count = level_sum + level, level_count + 1
        if level < _FLOOR_FRACTION * lowest:
            floor_start, floor_stop = min(floor_start, point), max(floor_stop, point + 1)
    trace[FLOOR_LEVEL, section] = level_sum / level_count
    trace[FLOOR_START, section], trace[FLOOR_STOP, section] = floor_start, floor_stop

    size = depth.shape[0] if is_transverse else depth.shape[1]
    before = _find_spikes(depth, is_transverse, section, lowest_point, max(0, start - bank) - 1, -1)
    after = _find_spikes(depth, is_transverse, section, lowest_point, min(size, stop + bank), 1)
    trace[HAS_SECOND_VALLEY, section] = before[0] or after[0]
    trace[HAS_SPIKE, section] = before[0] or after[0] or before[1] or after[1]


@subroutine
def _is_frequent(
    flags: Floats, section: int, sections: tuple[int, int], pitch_mm: tuple[float, float]
) -> bool:
    """Whether `flags` is set more often near `section` than lone spikes explain."""
    radius = points_in(GLARE_RADIUS_MM, pitch_mm[1])
    neighbors = flags[max(sections[0], section - radius) : min(sections[1], section + radius + 1)]
    return bool(neighbors.sum() > max(1, _MAX_SPIKE_FRACTION * len(neighbors)))


@subroutine
def _adjoins_previous(starts: Floats, stops: Floats, section: int, pitch_mm: tuple[float, float]) -> bool:
    max_shift = points_in(_MAX_SHIFT_MM, pitch_mm[0])
    return bool(max(starts[section] - stops[section - 1], starts[section - 1] - stops[section]) < max_shift)


@subroutine
def trace_floor(
    depth: Floats,
    region: Ints,
    outline: Ints,
    is_transverse: bool,
    pitch_mm: tuple[float, float],
    noise: float,
    trace: Floats,
) -> tuple[int, int]:
    """Fill the region's columns of `trace`, and return the first one and the stop."""
    first = index(region[LEFT] if is_transverse else region[TOP])
    stop = index(region[RIGHT] if is_transverse else region[BOTTOM])
    bank = points_in(_BANK_WIDTH_MM, pitch_mm[0])
    for section in range(first, stop):
        start = index(region[TOP] if is_transverse else outline[section, LEFT])
        end = index(region[BOTTOM] if is_transverse else outline[section, RIGHT])
        _trace_section(depth, is_transverse, section, (start, end, bank), noise, trace)
    for section in range(first + 1, stop - 1):
        before, level, after = trace[FLOOR_LEVEL, section - 1 : section + 2]
        jump = max(min(before - level, after - level), min(level - before, level - after))
        if jump > max(_MAX_FLOOR_JUMP, -_MAX_FLOOR_RELIEF / 2 * level):
            trace[HAS_SPIKE, section] = True
    for section in range(first, stop):
        trace[IS_GLARE, section] = _is_frequent(trace[HAS_SPIKE], section, (first, stop), pitch_mm)
    return first, stop


@subroutine
def _has_gap(trace: Floats, section: int, pitch_mm: tuple[float, float]) -> bool:
    return bool(
        trace[GAP_STOP, section] - trace[GAP_START, section] >= points_in(_MIN_GAP_WIDTH_MM, pitch_mm[0])
    )


@subroutine
def _is_near_glare(
    trace: Floats, spot: tuple[int, int], sections: tuple[int, int], pitch_mm: tuple[float, float]
) -> bool:
    """Glare thins out at its border, and some glare shows mostly as gaps."""
    radius = points_in(GLARE_RADIUS_MM / 2, pitch_mm[1])
    gap_count = 0
    for section in range(max(sections[0], spot[0] - radius), min(sections[1], spot[1] + radius)):
        if trace[IS_GLARE, section]:
            return True
        gap_count += _has_gap(trace, section, pitch_mm)
    return gap_count > radius


@subroutine
def _measure_spot(
    trace: Floats,
    surface: Floats,
    sections: tuple[int, int],
    pitch_mm: tuple[float, float],
    noise: float,
    is_glare: bool,
) -> float:
    """The min depth of the sections, or 0 unless they are single valleys with a connected floor.

    In glare the floor must also be even, and wider than one point.
    """
    min_depth, max_depth = np.inf, 0.0
    for section in range(*sections):
        floor = surface[section] - trace[FLOOR_LEVEL, section]
        is_connected = section == sections[0] or _adjoins_previous(
            trace[FLOOR_START], trace[FLOOR_STOP], section, pitch_mm
        )
        is_spike = is_glare and trace[FLOOR_STOP, section] - trace[FLOOR_START, section] < 2
        if np.isnan(floor) or trace[HAS_SECOND_VALLEY, section] or is_spike or not is_connected:
            return 0.0
        min_depth, max_depth = min(min_depth, floor), max(max_depth, floor)
    is_even = max_depth - min_depth < _MAX_SPREAD_IN_GLARE * min_depth + 2 * noise
    return min_depth if is_even or not is_glare else 0.0


@subroutine
def find_deepest_spot(
    trace: Floats,
    surface: Floats,
    sections: tuple[int, int],
    pitch_mm: tuple[float, float],
    noise: float,
) -> tuple[float, int]:
    """The greatest depth below `surface[section]` that successive sections confirm, and the middle section.

    It takes more sections in glare. The depth is 0 if nothing is confirmed.
    """
    first, stop = sections
    clear_length = max(2, points_in(_MIN_SPOT_LENGTH_MM, pitch_mm[1]))
    glare_length = max(4, points_in(_MIN_SPOT_LENGTH_IN_GLARE_MM, pitch_mm[1]))
    spot_depth, spot_section = 0.0, (first + stop) // 2
    for start in range(first, stop - clear_length + 1):
        if not surface[start] - trace[FLOOR_LEVEL, start] > spot_depth:
            continue
        is_glare = _is_near_glare(trace, (start, start + clear_length), sections, pitch_mm)
        end = start + (glare_length if is_glare else clear_length)
        if end <= stop:
            floor = _measure_spot(trace, surface, (start, end), pitch_mm, noise, is_glare)
            if floor > spot_depth:
                spot_depth, spot_section = floor, (start + end) // 2
    return spot_depth, spot_section


@subroutine
def has_occlusion(trace: Floats, sections: tuple[int, int], pitch_mm: tuple[float, float]) -> bool:
    """Whether runs of missing points adjoin over _MIN_OCCLUSION_LENGTH_MM, or twice that in glare."""
    min_length = max(3, points_in(_MIN_OCCLUSION_LENGTH_MM, pitch_mm[1]))
    length = 0
    for section in range(*sections):
        if not _has_gap(trace, section, pitch_mm) or _is_frequent(
            trace[HAS_SECOND_VALLEY], section, sections, pitch_mm
        ):
            length = 0
        elif length and _adjoins_previous(trace[GAP_START], trace[GAP_STOP], section, pitch_mm):
            length += 1
        else:
            length = 1
        if length >= (2 * min_length if trace[IS_GLARE, section] else min_length):
            return True
    return False
