"""Fits the billet's cross-section to each profile, unmoved by flaws and glare.

The fit sees `samples`: every few points of each profile. `section` holds heights at the same spacing, with
as many spare nodes on the left as on the right for the billet to sway into.
"""

import numpy as np

from billetscan.arrays import Floats
from billetscan.kernels.jit import kernel, single, subroutine
from billetscan.kernels.lanes import LANES, Lanes, lane_numbers, load, splat, total, where

# Columns of `poses`. SHIFT is in nodes; BEND scales the section; FIT is near 1 where the profile matches it.
LIFT, TILT, SHIFT, BEND, FIT = range(5)
POSE_COLUMNS = 5

Pose = tuple[float, float, float, float]

_TOLERANCE_MM = 0.55  # a point this far off has a quarter of the weight: scale counts, a flaw does not
_SINKING_TOLERANCE_MM = 0.35  # at first sight, so that the fit does not drop into a wide crack
_SETTLED_MM = 0.05
_LOST_FIT = 0.1
_MOST_STEPS = 8
_FEWEST_SAMPLES = 4


@subroutine
def spare_nodes(samples: Floats, section: Floats) -> int:
    return int((len(section) - samples.shape[1]) // 2)


@subroutine
def within_reach(samples: Floats, section: Floats, shift: float) -> float:
    """A farther shift would read past the section."""
    reach = spare_nodes(samples, section) - 2
    return single(min(max(shift, -reach), reach))


@subroutine
def misfit(
    samples: Floats, row: int, sample: int, section: Floats, pose: Pose
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Sixteen samples less the posed section, and how that section moves with tilt, shift and bend."""
    lift, tilt, shift, bend = pose
    whole = np.floor(shift)
    node = sample + spare_nodes(samples, section) + int(whole)
    before = load(section, node)
    rise = load(section, node + 1) - before
    height = before + rise * (shift - whole)
    lever = (lane_numbers() + sample) * (2 / samples.shape[1]) - 1
    return load(samples, (row, sample)) - (height * (1 + bend) + lever * tilt + lift), lever, rise, height


@subroutine
def improve(
    samples: Floats,
    row: int,
    section: Floats,
    pose: Pose,
    before: Pose,
    holds: Pose,
    tolerances: tuple[float, float],
) -> tuple[Pose, float, float]:
    """One reweighted least-squares step. Gives the new pose, the fit of the old one, and the move in mm.

    `holds` pull it toward `before`, each as hard as that many samples would.
    """
    count = w = wt = ws = wb = wtt = wts = wtb = wss = wsb = wbb = wr = wtr = wsr = wbr = splat(0)
    for sample in range(0, samples.shape[1], LANES):
        residual, tilt, shift, bend = misfit(samples, row, sample, section, pose)
        seen = abs(residual) < 1000
        residual = where(seen, residual, 0)
        off = residual * where(residual < 0, 1 / tolerances[0], 1 / tolerances[1])
        spread = 1 + off * off
        weight = where(seen, 1 / (spread * spread), 0)
        count += where(seen, 1, 0)
        by_tilt, by_shift, by_bend = weight * tilt, weight * shift, weight * bend
        w, wt, ws, wb = w + weight, wt + by_tilt, ws + by_shift, wb + by_bend
        wtt, wts, wtb = wtt + by_tilt * tilt, wts + by_tilt * shift, wtb + by_tilt * bend
        wss, wsb, wbb = wss + by_shift * shift, wsb + by_shift * bend, wbb + by_bend * bend
        wr, wtr = wr + weight * residual, wtr + by_tilt * residual
        wsr, wbr = wsr + by_shift * residual, wbr + by_bend * residual
    seen_samples, mass = total(count), total(w)
    if seen_samples < _FEWEST_SAMPLES or mass < 1e-12:
        return pose, single(0), single(0)

    # Taking out the weighted means leaves three unknowns, and the lift follows from them.
    share = 1 / (mass + holds[LIFT])
    t, s, b = total(wt) * share, total(ws) * share, total(wb) * share
    r = (total(wr) + holds[LIFT] * (before[LIFT] - pose[LIFT])) * share
    tt, ts, tb = total(wtt) * share - t * t, total(wts) * share - t * s, total(wtb) * share - t * b
    ss, sb, bb = total(wss) * share - s * s, total(wsb) * share - s * b, total(wbb) * share - b * b
    tr, sr, br = total(wtr) * share - t * r, total(wsr) * share - s * r, total(wbr) * share - b * r
    # Springs to the previous pose hold what the profile cannot show, such as the shift of a flat face.
    # The bend's is stiff, or it would take up a crack across the corner.
    tilt_spring, shift_spring = 0.01 + holds[TILT] * share, 0.002 + holds[SHIFT] * share
    bend_spring = 20 * (bb + b * b) + 1 + holds[BEND] * share
    tt, tr = tt + tilt_spring, tr + tilt_spring * (before[TILT] - pose[TILT])
    ss, sr = ss + shift_spring, sr + shift_spring * (before[SHIFT] - pose[SHIFT])
    bb, br = bb + bend_spring, br + bend_spring * (0.99 * before[BEND] - pose[BEND])

    st, bt = ts / tt, tb / tt
    ss_left, sb_left, sr_left = ss - st * ts, sb - st * tb, sr - st * tr
    bs = sb_left / ss_left
    by_bend = (br - bt * tr - bs * sr_left) / (bb - bt * tb - bs * sb_left)
    by_shift = sr_left / ss_left - bs * by_bend
    by_tilt = tr / tt - st * by_shift - bt * by_bend
    moved = (
        single(pose[LIFT] + r - t * by_tilt - s * by_shift - b * by_bend),
        single(pose[TILT] + by_tilt),
        within_reach(samples, section, pose[SHIFT] + by_shift),
        single(min(max(pose[BEND] + by_bend, -0.3), 0.3)),
    )
    move_mm = np.sqrt(abs(r * r + by_tilt * tr + by_shift * sr + by_bend * br))
    return moved, single(mass / seen_samples), single(move_mm)


@subroutine
def pose_at(poses: Floats, row: int) -> Pose:
    return poses[row, LIFT], poses[row, TILT], poses[row, SHIFT], poses[row, BEND]


@kernel("f4(f4[:, ::1], f4[::1], f4[:, ::1], i8, i8, i8, i8)")
def fit_poses(
    samples: Floats, section: Floats, poses: Floats, known: int, start: int, stop: int, step: int
) -> float:
    """Fit the rows of `range(start, stop, step)`, each from the one before and the first from row `known`.

    Returns the mean fit of the rows that show any steel, or 1 if none does.
    """
    pose = pose_at(poses, known)
    fits, fitted, free = 0.0, 0, (single(0), single(0), single(0), single(0))
    for row in range(start, stop, step):
        before, fit = pose, single(0)
        tolerances = _SINKING_TOLERANCE_MM, _TOLERANCE_MM
        slack = 1.0
        for attempt in range(_MOST_STEPS):
            moved, fit, move_mm = improve(samples, row, section, pose, before, free, tolerances)
            if attempt == 0 and 0 < fit < _LOST_FIT:
                slack = 16.0  # the billet is far from where it was: start coarse
            else:
                pose = moved
                if fit == 0 or (slack == 1 and attempt > 0 and move_mm < _SETTLED_MM):
                    break
                slack = max(1.0, slack / 2)
            tolerances = _TOLERANCE_MM * slack, _TOLERANCE_MM * slack
        poses[row, LIFT], poses[row, TILT], poses[row, SHIFT], poses[row, BEND] = pose
        poses[row, FIT] = fit
        fits, fitted = fits + fit, fitted + (fit > 0)
    return fits / fitted if fitted else 1.0
