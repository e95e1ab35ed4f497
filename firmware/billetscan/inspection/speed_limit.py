"""Notices a line that runs too fast for a head to catch the recipe's shortest flaw."""

import numpy as np

from billetscan.arrays import Doubles
from billetscan.inspection.fitness import PROFILES_ALONG
from billetscan.inspection.settings import Recipe
from billetscan.kernels.pitch import STEPS, usual_pitches
from billetscan.profiles import HeadGeometry

_JITTER = 1.05
_SKIPPING_PITCHES = 1.6  # from here on, inspection takes a profile to be missing


def widest_pitch_mm(head: HeadGeometry, recipe: Recipe) -> float:
    """A head that is too coarse even at its own pitch is warned of at the start instead."""
    widest_mm = min(recipe.shortest_flaw_mm / PROFILES_ALONG, _SKIPPING_PITCHES / _JITTER * head.dy_mm)
    return max(_JITTER * head.dy_mm, widest_mm)


class Speedometer:
    def __init__(self, head: HeadGeometry) -> None:
        self._own_pitch_mm, self._trail_mm = _JITTER * head.dy_mm, np.full(STEPS + 1, np.nan)
        self.widest_mm = 0.0  # of the latest pitches

    def pitches_mm(self, position_mm: Doubles) -> Doubles | None:
        """The usual step at each profile, or 0 where the head keeps its own pitch. None if it always does."""
        pitch_mm = np.empty(len(position_mm))
        self.widest_mm = usual_pitches(position_mm, self._own_pitch_mm, self._trail_mm, pitch_mm)
        return pitch_mm if self.widest_mm else None
