"""Where training starts: k-means sorts the segments into states, and each state's into components.

All chains are clustered together. Their inner tables are tied, so a state must mean the same in each.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from billetscan.arrays import Doubles, Floats, Ints
from billetscan.inspection.chmm import LEAST_VARIANCE, Chmm, transition_shapes
from billetscan.kernels.emissions import LARGEST_FEATURE

_MOST_SEGMENTS = 30_000  # a sample of this many places the centres well enough
_TAIL = 0.001  # the share at each end that is clipped, so that no lone outlier takes a state or sets a scale


def cluster(windows: Floats, states: int, mixtures: int, seed: int) -> tuple[Chmm, Ints]:
    """A model, and the state of each segment. State 0 is the commonest, and takes the absent segments.

    The model has the centres as means, the features' overall variances, and even odds for everything.
    """
    present = ~np.isnan(windows).any(axis=-1)
    segments = np.clip(windows[present], -LARGEST_FEATURE, LARGEST_FEATURE)
    sample = np.random.default_rng(seed).choice(segments, min(len(segments), _MOST_SEGMENTS), replace=False)
    low, high = np.quantile(sample.astype(np.float64), [_TAIL, 1 - _TAIL], axis=0)
    sample = np.clip(sample, low, high)
    spread = np.sqrt(np.maximum(sample.var(axis=0), LEAST_VARIANCE))
    sample = (sample - low) / spread

    paths = np.zeros(present.shape, np.int32)
    with threadpool_limits(1):  # threads would add in varying order, and a seed not fix the result
        centres, labels = _k_means(sample, states, seed)
        members = [sample[labels == state] for state in range(states)]
        means = np.array([_k_means(own if len(own) else sample, mixtures, seed)[0] for own in members])
        paths[present] = pairwise_distances_argmin((np.clip(segments, low, high) - low) / spread, centres)

    shape = (windows.shape[2], *means.shape)
    model = Chmm(
        start=_even(shape[:2]),
        **{name: _even(table) for name, table in transition_shapes(*shape[:2]).items()},
        weights=_even(shape[:3]),
        means=np.broadcast_to(np.clip(low + means * spread, low, high), shape),
        variances=np.broadcast_to(np.maximum(spread**2, LEAST_VARIANCE), shape),
    )
    return model, paths


def _k_means(points: Doubles, count: int, seed: int) -> tuple[Doubles, Ints]:
    """Centres, the largest cluster's first, and labels. Too few distinct points give repeated centres."""
    distinct = len(np.unique(points, axis=0))
    found = KMeans(min(count, distinct), n_init=3, random_state=seed).fit(points)
    order = np.argsort(-np.bincount(found.labels_), kind="stable")
    return found.cluster_centers_[np.resize(order, count)], np.argsort(order).astype(np.int32)[found.labels_]


def _even(shape: tuple[int, ...]) -> Doubles:
    return np.ones(shape) / max(shape[-1], 1)
