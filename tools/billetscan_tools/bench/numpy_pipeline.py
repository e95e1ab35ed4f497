"""The papers' whole pipeline in vectorised float32 NumPy and BLAS: the peer for the product's speed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from billetscan.arrays import Floats
from billetscan.inspection.chmm import Chmm
from billetscan.inspection.windows import window_starts
from billetscan_tools.bench.blas_forward import BlasForward

BLOCK_PROFILES = 60
STRIDE = 15  # a segment is two strides square
HOP_STEPS = 4

_CHUNK_PROFILES = 4 * BLOCK_PROFILES  # few enough to stay in cache from filling to summing
_CHUNK_HOPS = 32


def papers_pipeline(
    heights: Floats, flaw: Chmm, intact: Chmm, steps: int, *, plain_svd: bool = False
) -> Floats:
    """`margins[hop, window across]`: the flaw model's log likelihood less the intact model's.

    `plain_svd` calls `np.linalg.svd`, as the papers' text suggests. That alone takes most of the time, so by
    default the same vectors come from the eigenvectors of each block's Gram matrix.
    """
    if len(heights) < (steps + 1) * STRIDE or heights.shape[1] < (flaw.chains + 1) * STRIDE:
        raise ValueError(f"a scan of {heights.shape} is smaller than a window")
    tiles = [
        tile_statistics(depth_map(filled(heights[first : first + _CHUNK_PROFILES]), plain_svd))
        for first in range(0, len(heights) - STRIDE + 1, _CHUNK_PROFILES)
    ]
    features = segment_features(np.concatenate(tiles, axis=1))
    return window_likelihoods(features, flaw, steps) - window_likelihoods(features, intact, steps)


def filled(heights: Floats) -> Floats:
    """Holes interpolated across. Only they and their neighbours are touched."""
    result = np.array(heights, np.float32, order="C")
    flat, points = result.ravel(), result.shape[1]
    holes = np.flatnonzero(np.isnan(flat))
    if not len(holes):
        return result
    opens = (np.diff(holes, prepend=-2) > 1) | (holes % points == 0)
    first, last = holes[opens], holes[np.roll(opens, -1)]
    left = np.where(first % points > 0, flat[first - 1], np.nan)
    right = np.where((last + 1) % points > 0, flat[(last + 1) % len(flat)], left)
    left, right = np.nan_to_num(np.where(np.isnan(left), right, left)), np.nan_to_num(right)
    gap = np.cumsum(opens) - 1
    flat[holes] = left[gap] + ((right - left) / (last - first + 2))[gap] * (holes - first[gap] + 1)
    return result


def depth_map(heights: Floats, plain_svd: bool) -> Floats:
    """Each block less its rank-2 approximation. Rows of zeros complete the last block and change nothing."""
    rows, points = heights.shape
    if short := -rows % BLOCK_PROFILES:
        heights = np.pad(heights, ((0, short), (0, 0)))
    blocks = heights.reshape(-1, BLOCK_PROFILES, points)
    if plain_svd:
        leading = np.linalg.svd(blocks, full_matrices=False).U[..., :2]
    else:
        precise = blocks.astype(np.float64)  # squaring the heights' offset would round the flaws away
        leading = np.linalg.eigh(precise @ precise.mT).eigenvectors[..., -2:].astype(np.float32)
    depth: Floats = blocks - leading @ (leading.mT @ blocks)
    return depth.reshape(-1, points)[:rows]


def tile_statistics(depth: Floats) -> Floats:
    """[sums of the four powers, maximum, minimum; tile along; tile across]. Four tiles make a segment."""
    along, across = len(depth) // STRIDE, depth.shape[1] // STRIDE
    bands = depth[: along * STRIDE].reshape(along, STRIDE, -1)
    squares = bands * bands
    sums = [
        bands.sum(axis=1),
        squares.sum(axis=1),
        np.einsum("brp,brp->bp", squares, bands),
        np.einsum("brp,brp->bp", squares, squares),
    ]
    columns = np.stack([*sums, bands.max(axis=1), bands.min(axis=1)])[..., : across * STRIDE]
    tiles = np.ascontiguousarray(np.moveaxis(columns.reshape(6, along, across, STRIDE), -1, 0))
    return np.concatenate([tiles[:, :4].sum(axis=0), tiles[:, 4:5].max(axis=0), tiles[:, 5:].min(axis=0)])


def segment_features(tiles: Floats) -> Floats:
    """[standard deviation, skewness, kurtosis, maximum, minimum; segment along; segment across]."""
    corners = np.stack([tiles[:, :-1, :-1], tiles[:, :-1, 1:], tiles[:, 1:, :-1], tiles[:, 1:, 1:]])
    mean, second, third, fourth = corners[:, :4].sum(axis=0) / (2 * STRIDE) ** 2
    square = mean * mean
    variance = np.maximum(second - square, 1e-12)
    deviation = np.sqrt(variance)
    skewness = (third - mean * (3 * second - 2 * square)) / (variance * deviation)
    kurtosis = (fourth - 4 * mean * third + square * (6 * second - 3 * square)) / (variance * variance)
    return np.stack([deviation, skewness, kurtosis, corners[:, 4].max(axis=0), corners[:, 5].min(axis=0)])


def window_likelihoods(features: Floats, model: Chmm, steps: int) -> Floats:
    """[hop, window across]. Emissions are computed once, for all the windows that overlap along."""
    peer = BlasForward(model)
    segments = np.arange(model.chains)[:, None] + window_starts(features.shape[2], model.chains)
    by_chain = features[:, :, segments].transpose(2, 0, 1, 3)  # [chain, feature, row, window across]
    emissions = peer.log_emissions(by_chain.reshape(1, *by_chain.shape[:2], -1))
    emissions = emissions.reshape(model.chains, model.states, *by_chain.shape[2:])
    windows = np.moveaxis(sliding_window_view(emissions, steps, axis=2)[:, :, ::HOP_STEPS], -1, 0)
    likelihoods = [
        peer.likelihoods(windows[:, :, :, first : first + _CHUNK_HOPS].reshape(*windows.shape[:3], -1))
        for first in range(0, windows.shape[3], _CHUNK_HOPS)
    ]
    return np.concatenate(likelihoods).reshape(windows.shape[3:])
