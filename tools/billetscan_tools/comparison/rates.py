"""A classification rate as the papers give it: the mean and the standard deviation of the folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from billetscan.arrays import Flags


@dataclass(frozen=True)
class Rate:
    percent: float
    deviation: float

    @classmethod
    def over(cls, right_by_fold: Sequence[Flags]) -> "Rate":
        percents = [100 * float(right.mean()) for right in right_by_fold]
        return cls(fmean(percents), stdev(percents))

    def __str__(self) -> str:
        return f"{self.percent:.2f} ± {self.deviation:.2f}"
