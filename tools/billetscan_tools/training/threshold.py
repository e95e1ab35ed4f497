"""Sets the second stage's threshold for a wanted rate of false marks, from its scores on good steel."""

import math
from dataclasses import dataclass

import numpy as np

from billetscan.arrays import Floats

BILLET_MM = 10_000.0  # rates are per billet of this length under one head

_COUNTABLE_MARKS = 3  # with fewer marks expected on the steel at hand, the rate cannot be counted
_TAIL, _HIGHEST = 30, 4  # scores that give the decay, and where to start from
# Scores are log odds, so near a flaw's they thin out e times with each unit. A few billets show only far
# lower ones, whose slower decay would throw the threshold above every flaw.
_SLOWEST_DECAY = 1.0


@dataclass(frozen=True)
class Calibration:
    threshold: float
    billets: float
    is_extrapolated: bool


def calibrate(scores: Floats, length_mm: float, marks_per_billet: float) -> Calibration:
    """`scores` are those of every region on `length_mm` of good steel that the model was not fitted to."""
    billets = length_mm / BILLET_MM
    allowed = marks_per_billet * billets
    ranked = np.sort(scores.astype(np.float64))[::-1]
    if allowed >= _COUNTABLE_MARKS:
        return Calibration(
            float(ranked[int(allowed)]) if len(ranked) > allowed else -math.inf, billets, False
        )
    tail = ranked[: _TAIL + 1]
    if len(tail) < 2:
        return Calibration(float(tail.max(initial=-math.inf)), billets, True)
    # Above a high level, scores thin out exponentially. Follow that out to where `allowed` are left.
    decay, highest = min(_SLOWEST_DECAY, float(np.mean(tail[:-1] - tail[-1]))), tail[:_HIGHEST]
    extrapolated = highest[-1] + decay * math.log(len(highest) / allowed)
    return Calibration(float(max(tail[0], extrapolated)), billets, True)
