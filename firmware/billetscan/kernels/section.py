"""Learns the billet's cross-section from its profiles, and follows it as it drifts."""

import numpy as np

from billetscan.arrays import Doubles, Floats
from billetscan.kernels.jit import kernel, subroutine
from billetscan.kernels.lanes import LANES, greater, lesser, load, put, store, where
from billetscan.kernels.poses import FIT, LIFT, SHIFT, fit_poses, misfit, pose_at, spare_nodes
from billetscan.kernels.quantile import present, quantiles
from billetscan.kernels.smoothing import BORDER, HEIGHT, WEIGHT, smooth

VOTERS = 15  # profiles of each block that shape the section

# `votes` is [VOTERS, nodes + 2 BORDER]; the others are as `smooth` describes them.
Scratch = tuple[Floats, Floats, Floats, Doubles]
SCRATCH = "Tuple((f4[:, ::1], f4[:, ::1], f4[:, ::1], f8[:, ::1]))"

_DISSENT = 0.3  # the section moves only where more than 70% of the voters pull the same way
_POOR_FIT = 0.45


@subroutine
def _collect_votes(samples: Floats, section: Floats, poses: Floats, votes: Floats) -> int:
    """Lay the misfits of evenly spread profiles on the section's nodes. Returns how many profiles voted."""
    usable = 0
    for row in range(len(samples)):
        usable += poses[row, FIT] > 0
    voters = min(VOTERS, usable)
    votes[:] = np.nan
    voter = passed = 0
    for row in range(len(samples)):
        passed += poses[row, FIT] > 0
        if voter < voters and 2 * voters * passed > (2 * voter + 1) * usable:
            node = BORDER + spare_nodes(samples, section) + round(poses[row, SHIFT])
            for sample in range(0, samples.shape[1], LANES):
                residual = misfit(samples, row, sample, section, pose_at(poses, row))[0]
                store(votes, (voter, node + sample), where(abs(residual) < 1000, residual, np.nan))
            voter += 1
    return voters


@kernel(f"void(f4[:, ::1], f4[::1], f4[:, ::1], f8, f8, {SCRATCH})")
def _revise(
    samples: Floats, section: Floats, poses: Floats, node_mm: float, dissent: float, scratch: Scratch
) -> None:
    votes, lines, stack, bands = scratch
    voters = _collect_votes(samples, section, poses, votes)
    for node in range(0, len(section), LANES):
        for voter in range(voters):
            put(stack, voter, load(votes, (voter, BORDER + node)))
        turnout = present(stack, voters)
        low, high = quantiles(stack, voters, dissent, 1 - dissent)
        height = load(section, node) + lesser(greater(0, low), high)
        store(lines, (HEIGHT, BORDER + node), where(turnout >= min(2, voters), height, np.nan))
        store(lines, (WEIGHT, BORDER + node), turnout / max(voters, 1))
    smooth(lines, node_mm, stack, bands, section)


@subroutine
def _start_afresh(samples: Floats, section: Floats, poses: Floats, node_mm: float, scratch: Scratch) -> None:
    """Take the section from one well-seen profile, then let the whole block correct it."""
    _, lines, stack, bands = scratch
    seed, best = 0, -np.inf
    for row in range(len(samples)):
        # Late rows are preferred, because a billet's first profiles show its cut end.
        merit = -0.2 * abs(row / len(samples) - 0.7)
        for sample in range(samples.shape[1]):
            merit += np.isfinite(samples[row, sample]) / samples.shape[1]
        if merit > best:
            seed, best = row, merit
    spare = spare_nodes(samples, section)
    lines[HEIGHT], lines[WEIGHT] = np.nan, 1
    for sample in range(samples.shape[1]):
        if abs(samples[seed, sample]) < 1e6:
            lines[HEIGHT, BORDER + spare + sample] = samples[seed, sample]
    smooth(lines, node_mm, stack, bands, section)
    poses[seed] = 0
    poses[seed, LIFT] = section[spare:-spare].mean()
    for node in range(len(section)):
        section[node] -= poses[seed, LIFT]
    for _ in range(3):
        fit_poses(samples, section, poses, seed, seed, len(samples), 1)
        fit_poses(samples, section, poses, seed, seed - 1, -1, -1)
        _revise(samples, section, poses, node_mm, 0.5, scratch)


@subroutine
def _recentre(section: Floats, poses: Floats, spare: int) -> None:
    """Move the section to where the billet last lay, so that it has all its spare nodes to sway into."""
    nodes = round(poses[-1, SHIFT])
    for row in range(len(poses)):
        poses[row, SHIFT] -= nodes
        if abs(poses[row, SHIFT]) > spare - 2:
            poses[row, SHIFT] = poses[row, FIT] = 0
    last = len(section) - 1
    for step in range(len(section)):
        node = step if nodes > 0 else last - step
        source = node + nodes
        if 0 <= source <= last:
            section[node] = section[source]
        else:
            inward = -1 if nodes > 0 else 1
            section[node] = 2 * section[node + inward] - section[node + 2 * inward]


@subroutine
def _is_stub(samples: Floats) -> bool:
    """Whether the steel ends early in the block. Its few profiles would pass the cut's droop off as shape."""
    for row in range(len(samples) // 3, len(samples)):
        for sample in range(samples.shape[1]):
            if np.isfinite(samples[row, sample]):
                return False
    return True


@subroutine
def follow(
    samples: Floats,
    section: Floats,
    poses: Floats,
    fresh: int,
    node_mm: float,
    is_new: bool,
    scratch: Scratch,
) -> None:
    """Fit the rows from `fresh` on, and update `section`. Those before count unless the billet `is_new`."""
    if not is_new:
        _recentre(section, poses[:fresh], spare_nodes(samples, section))
        fit = fit_poses(samples, section, poses, fresh - 1, fresh, len(poses), 1)
        if _is_stub(samples[fresh:]):
            return
        if fit > _POOR_FIT:
            _revise(samples[fresh:], section, poses[fresh:], node_mm, _DISSENT, scratch)
            return
    poses[:fresh] = 0
    _start_afresh(samples[fresh:], section, poses[fresh:], node_mm, scratch)
