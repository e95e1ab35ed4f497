"""Gives back the depth of a crack across much of the view, which the fit of a profile takes for a bounce.

A billet moves smoothly, so the profiles before and after say where this one should have lain. It is fitted
again from there, held by springs as stiff as the motion is calm, and with what intact steel it shows.
"""

import numpy as np

from billetscan.arrays import Floats
from billetscan.kernels.depth_map import points_in
from billetscan.kernels.jit import single, subroutine
from billetscan.kernels.lanes import LANES, greater, lesser, load, splat, store, total, where
from billetscan.kernels.poses import (
    BEND,
    FIT,
    LIFT,
    SHIFT,
    TILT,
    Pose,
    improve,
    misfit,
    pose_at,
    within_reach,
)

_LONGEST_MM = 3.5
_LEVER_MM = 2.1  # from the nearer of the profiles that predict a pose to the farther
_LEAST_DIP_MM = 0.1
_POOR_FIT = 0.75  # of that of the profiles around
_CLEARLY = 0.85  # farther profiles predict worse, so they must show a clearly deeper dip

_SAMPLE_ERROR_MM = 0.25  # more than the noise, because neighbouring samples share their scale
_JITTER_MM = 0.06
_LARGEST_JOLT_MM = 0.4
_TOLERANCES_MM = 0.25, 0.55  # for a sample below and above the surface
_STEPS = 5

_CRACK, _CRACK_SHARE = 0.45, 0.1  # in units of the least flaw depth, and of the samples
_FAINTEST = 0.75  # of that, at the pose that is expected
_INTACT_MM, _INTACT_SHARE = 0.2, 0.05
_SHALLOWEST_MM = 0.7  # with no intact steel in view


@subroutine
def rows_ahead(dy_mm: float) -> int:
    """How many later profiles it takes to judge one."""
    return points_in(_LONGEST_MM, dy_mm) + points_in(_LEVER_MM, dy_mm)


@subroutine
def _expected(poses: Floats, row: int, near: int, lever: int, column: int) -> float:
    """By the cubic through two profiles on either side. NaN if one of them shows no steel."""
    far = near + lever
    if min(poses[row - far, FIT], poses[row - near, FIT], poses[row + near, FIT], poses[row + far, FIT]) <= 0:
        return single(np.nan)
    inner = (poses[row - near, column] + poses[row + near, column]) * single(0.5)
    outer = (poses[row - far, column] + poses[row + far, column]) * single(0.5)
    return single(inner + (inner - outer) * single(near * near / (far * far - near * near)))


@subroutine
def _clear_of_crack(poses: Floats, row: int, lag: int, lever: int) -> int:
    """How far off the nearest sound profiles are, if this one dips or fits badly. Otherwise 0."""
    if poses[row, FIT] <= 0:
        return 0
    near, dip_mm = 0, _CLEARLY * _LEAST_DIP_MM
    for reach in (lag // 3 + 1, lag // 2 + 1, lag):
        # Beside a deep crack the cubic overshoots, and the chord does not.
        chord_mm = (poses[row - reach, LIFT] + poses[row + reach, LIFT]) * single(0.5)
        if _CLEARLY * (chord_mm - poses[row, LIFT]) > dip_mm:
            below_mm = np.minimum(chord_mm, _expected(poses, row, reach, lever, LIFT)) - poses[row, LIFT]
            if _CLEARLY * below_mm > dip_mm:
                near, dip_mm = reach, below_mm
    fits_badly = poses[row, FIT] < _POOR_FIT * min(poses[row - lag, FIT], poses[row + lag, FIT])
    return lag if fits_badly and not near and _expected(poses, row, lag, lever, LIFT) < np.inf else near


@subroutine
def _onward(poses: Floats, row: int, near: int, lever: int) -> float:
    """The lift that the profiles on one side lead to. Unlike a crack, a billet that drops stays down."""
    nearer, farther = poses[row + near, LIFT], poses[row + near + lever, LIFT]
    return float(nearer + (nearer - farther) * near / lever)


@subroutine
def _unrest(poses: Floats, row: int, near: int, lever: int, column: int, most: float) -> float:
    """The mean error of `_expected`, on profiles that are clear of this one."""
    far, errors, count = near + lever, 0.0, 0
    for other in range(far, len(poses) - far, lever):
        error = abs(poses[other, column] - _expected(poses, other, near, lever, column))
        if abs(other - row) > far + near and error < np.inf and poses[other, FIT] > 0:
            errors, count = errors + min(error, most), count + 1
    return errors / count if count else most


@subroutine
def _without_scale(samples: Floats, row: int, lag: int, section: Floats, poses: Floats, bare: Floats) -> None:
    """Take off the relief that the steel has both before and after."""
    for sample in range(0, samples.shape[1], LANES):
        before = misfit(samples, row - lag, sample, section, pose_at(poses, row - lag))[0]
        after = misfit(samples, row + lag, sample, section, pose_at(poses, row + lag))[0]
        relief = greater(lesser(before, after), lesser(greater(before, after), 0))
        relief = where(abs(relief) < _TOLERANCES_MM[1], relief, 0)
        store(bare, (0, sample), load(samples, (row, sample)) - relief)


@subroutine
def _shares(bare: Floats, section: Floats, pose: Pose, crack_mm: float) -> tuple[float, float]:
    """Of the samples that are seen: those in a crack, and those on the surface."""
    seen = sunken = intact = splat(0)
    for sample in range(0, bare.shape[1], LANES):
        residual = misfit(bare, 0, sample, section, pose)[0]
        seen += where(abs(residual) < np.inf, 1, 0)
        sunken += where(residual < -crack_mm, 1, 0)
        intact += where(abs(residual) < _INTACT_MM, 1, 0)
    return total(sunken) / total(seen), total(intact) / total(seen)


@subroutine
def _hold(unrest_mm: float) -> float:
    return single(_SAMPLE_ERROR_MM**2 / (_JITTER_MM**2 + 2 * unrest_mm**2))


@subroutine
def refit_dip(
    samples: Floats,
    row: int,
    section: Floats,
    poses: Floats,
    scales: tuple[float, float, float],
    bare: Floats,
) -> tuple[Pose, float]:
    """The pose that shows a crack in this row, and the unrest of the billet's height in mm; else NaN for it.

    `scales` is the spacing of the nodes and of the profiles, and the least flaw's depth, all in mm.
    """
    node_mm, dy_mm, least_mm = scales
    lag, lever = points_in(_LONGEST_MM, dy_mm), points_in(_LEVER_MM, dy_mm)
    pose, near = pose_at(poses, row), _clear_of_crack(poses, row, lag, lever)
    if not near:
        return pose, np.nan

    expected = (
        _expected(poses, row, near, lever, LIFT),
        _expected(poses, row, near, lever, TILT),
        within_reach(samples, section, _expected(poses, row, near, lever, SHIFT)),
        poses[row - near, BEND],
    )
    _without_scale(samples, row, lag, section, poses, bare)
    if not _shares(bare, section, expected, _FAINTEST * _CRACK * least_mm)[0] > _CRACK_SHARE:
        return pose, np.nan
    unrest_mm = _unrest(poses, row, near, lever, LIFT, _LARGEST_JOLT_MM)
    holds = (
        _hold(unrest_mm),
        _hold(_unrest(poses, row, near, lever, TILT, _LARGEST_JOLT_MM)),
        single(_hold(node_mm * _unrest(poses, row, near, lever, SHIFT, _LARGEST_JOLT_MM)) * node_mm**2),
        single(1e6),
    )
    refit = expected
    for _ in range(_STEPS):
        refit = improve(bare, 0, section, refit, expected, holds, _TOLERANCES_MM)[0]
    lowered_mm = refit[LIFT] - pose[LIFT]
    sunken, intact = _shares(bare, section, refit, _CRACK * least_mm + unrest_mm)
    is_told = intact > _INTACT_SHARE or (
        lowered_mm > _SHALLOWEST_MM + 4 * unrest_mm
        and min(_onward(poses, row, near, lever), _onward(poses, row, -near, -lever))
        > pose[LIFT] + lowered_mm / 3
    )
    return refit, unrest_mm if sunken > _CRACK_SHARE and is_told else np.nan
