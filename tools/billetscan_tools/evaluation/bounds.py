"""Confidence bounds on counts, and the size that is found nine times in ten (MIL-HDBK-1823A, hit/miss)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from billetscan.arrays import Doubles, Flags

CONFIDENCE = 0.95  # one-sided throughout

_FEWEST_OF_EACH = 5  # hits and misses: with fewer, no curve can be fitted
_LOGIT_90 = math.log(9)


def least_share(hits: int, trials: int) -> float:
    """The Clopper-Pearson lower bound."""
    return float(stats.beta.ppf(1 - CONFIDENCE, hits, trials - hits + 1)) if hits else 0.0


def most_events(count: int) -> float:
    """The upper bound on the mean of a Poisson count."""
    return float(stats.gamma.ppf(CONFIDENCE, count + 1))


@dataclass(frozen=True)
class DetectionCurve:
    """The log odds of detection rise in a line with the log of the size."""

    a50: float
    a90: float
    a90_95: float | None  # None if the trials cannot bound it

    def probability(self, size: Doubles) -> Doubles:
        return np.asarray(special.expit(_LOGIT_90 * np.log(size / self.a50) / math.log(self.a90 / self.a50)))


def fit_curve(sizes: Doubles, found: Flags) -> DetectionCurve | None:
    """By maximum likelihood, with a likelihood-ratio bound. None unless detection rises through 90%."""
    if min(found.sum(), (~found).sum()) < _FEWEST_OF_EACH:
        return None
    log_sizes, sign = np.log(sizes), np.where(found, 1, -1)

    def best_slope(log_a90: float) -> tuple[float, float]:
        def misfit(log_slope: float) -> float:
            return float(
                -special.log_expit(sign * (_LOGIT_90 + math.exp(log_slope) * (log_sizes - log_a90))).sum()
            )

        fit = optimize.minimize_scalar(misfit, bounds=(-3, 6), method="bounded", options={"xatol": 1e-7})
        return float(fit.fun), math.exp(fit.x)

    low, high = float(log_sizes.min()), float(log_sizes.max())
    fit = optimize.minimize_scalar(
        lambda log_a90: best_slope(log_a90)[0],
        bounds=(low - 1, high + 1),
        method="bounded",
        options={"xatol": 1e-7},
    )
    if not low < fit.x < high:
        return None

    def excess(log_a90: float) -> float:
        return float(2 * (best_slope(log_a90)[0] - fit.fun) - stats.norm.ppf(CONFIDENCE) ** 2)

    bound = math.exp(optimize.brentq(excess, fit.x, high)) if excess(high) > 0 else None
    return DetectionCurve(math.exp(fit.x - _LOGIT_90 / best_slope(fit.x)[1]), math.exp(fit.x), bound)
