"""Slides windows along a billet's segments, and asks of each whether the flaw model explains it better."""

import numpy as np

from billetscan.arrays import Floats, Ints
from billetscan.inspection.chmm import Chmm
from billetscan.inspection.packing import lane_zeros, pack_mixtures, pack_trellis
from billetscan.kernels.judge import WINDOWS_PER_GROUP, Windows, judge_hop


def window_starts(segments_across: int, chains: int) -> Ints:
    """Each window's first segment. Neighbours share a chain, and the last window is flush with the edge."""
    last = max(segments_across - chains, 0)
    return np.array([*range(0, last, max(chains - 1, 1)), last], np.int32)


class WindowJudge:
    """Judges the windows that span the last `steps` rows of segments. `judge` rewrites in place:

    `margins[window]`: the flaw model's Viterbi score less the intact model's. Above `threshold` it alarms.

    `evidence[step, segment across]`, oldest row first: in a window that alarms, the segment's log emission on
    the flaw model's path less that on the intact model's (the greater, where windows overlap). Else -inf.
    """

    def __init__(self, flaw: Chmm, intact: Chmm, steps: int, segments_across: int, threshold: float) -> None:
        if flaw.means.shape != intact.means.shape:
            raise ValueError(
                "the flaw and intact models differ in chains, states, components or features: "
                f"{flaw.means.shape} and {intact.means.shape}"
            )
        if steps < 1 or segments_across < 1:
            raise ValueError(f"cannot judge {steps} steps of {segments_across} segments")
        self.threshold = float(threshold)
        self.starts = window_starts(segments_across, flaw.chains)
        self.margins: Floats = np.empty(len(self.starts), np.float32)
        self.evidence: Floats = np.empty((steps, segments_across), np.float32)
        self._row_shape = (segments_across, flaw.features)
        self._mixtures = pack_mixtures([flaw, intact])
        self._trellis = pack_trellis([flaw, intact], steps, in_logs=True)
        groups = -(-len(self.starts) // WINDOWS_PER_GROUP)
        self._windows = Windows(
            starts=self.starts,
            emissions=lane_zeros(groups, steps, flaw.chains, flaw.states + 1),
            margins=self.margins,
            evidence=self.evidence,
            features=lane_zeros(steps, flaw.chains, flaw.features),
            scores=lane_zeros(1),
            paths=lane_zeros(steps, flaw.chains),
        )
        self.reset()

    def reset(self) -> None:
        """Make every row so far absent, as before a new billet."""
        self._windows.emissions.fill(0)
        self.margins.fill(-np.inf)
        self.evidence.fill(-np.inf)

    def judge(self, features: Floats) -> bool:
        """Append `features[row, segment across, feature]` (NaN: absent). True if any window now alarms."""
        if features.shape[1:] != self._row_shape or len(features) > len(self.evidence):
            raise ValueError(
                f"features have shape {features.shape}, "
                f"not up to {len(self.evidence)} rows of {self._row_shape}"
            )
        rows = np.ascontiguousarray(features, np.float32)
        return judge_hop(self._mixtures, self._trellis, self._windows, rows, self.threshold)
