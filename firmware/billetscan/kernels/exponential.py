"""exp and log on lanes, to within a few float32 roundings. Neither makes a denormal or a NaN."""

import math

from billetscan.kernels.jit import subroutine
from billetscan.kernels.lanes import Lanes, floor, from_pattern, greater, to_pattern

_LEAST_EXPONENT = -80.0

_OCTAVE = 2.0**23  # what a float's bit pattern gains when the float doubles
_BIAS = 127
_LOG_2 = math.log(2)
_LOG_2_HIGH = 355 / 512  # so few bits that its multiples are exact
_LOG_2_LOW = _LOG_2 - _LOG_2_HIGH


@subroutine
def exp(x: Lanes) -> Lanes:
    """For x below 88. NaN and anything below -80 count as -80."""
    x = greater(x, _LEAST_EXPONENT)
    octaves = floor(x * (1 / _LOG_2) + 0.5)
    rest = x - octaves * _LOG_2_HIGH - octaves * _LOG_2_LOW
    series = 1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * (1 / 720)))
    series = 1 + rest * (1 + rest * (1 / 2 + rest * series))
    return series * from_pattern(octaves * _OCTAVE + _BIAS * _OCTAVE)


@subroutine
def log(x: Lanes) -> Lanes:
    """For x from 1e-37 to 1e37."""
    octaves = floor(to_pattern(x) * (1 / _OCTAVE) + (2 - math.sqrt(2) - _BIAS))
    rest = x * from_pattern(_BIAS * _OCTAVE - octaves * _OCTAVE)  # within a factor of sqrt(2) of 1
    ratio = (rest - 1) / (rest + 1)
    square = ratio * ratio
    return octaves * _LOG_2 + ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


@subroutine
def log_add(a: Lanes, b: Lanes) -> Lanes:
    """log(exp(a) + exp(b)); either or both may be -inf."""
    return greater(a, b) + log(1 + exp(-abs(a - b)))
