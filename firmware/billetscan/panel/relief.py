"""Takes shape and shaking out of raw heights, for the eye. Nothing is judged by it."""

import numpy as np
from numpy.polynomial import Chebyshev

from billetscan.arrays import Doubles, Flags, Floats

_OUTLIER_MM = 0.3
_MM_PER_DEGREE = 4.0  # of the polynomial across: it follows a corner, and bridges a groove
_MOST_DEGREE = 14
_FEWEST_POINTS = 8
_STEEL_SHARE = 0.1


def shows_steel(height_mm: Floats) -> Flags:
    return np.asarray(np.isfinite(height_mm).mean(axis=1) > _STEEL_SHARE)


def median(values: Floats, axis: int) -> Floats:
    """Of what is not NaN. Several times faster than `np.nanmedian`, and silent where there is nothing."""
    middle = np.maximum(np.count_nonzero(~np.isnan(values), axis=axis, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=axis), middle, axis).squeeze(axis)


def relief_mm(height_mm: Floats, dx_mm: float, flawed: Flags | None = None) -> Floats:
    """Height above the sound surface, along its normal. `flawed` points do not count towards that surface."""
    sound = height_mm if flawed is None else np.where(flawed, np.float32(np.nan), height_mm)
    across_mm = np.arange(height_mm.shape[1], dtype=np.float64) * dx_mm
    lift = median(sound - median(sound, 0), 1)
    typical = median(sound - lift[:, None], 0)
    seen = np.isfinite(typical)
    if np.count_nonzero(seen) < _FEWEST_POINTS:
        return np.full_like(height_mm, np.nan)
    section = _section(across_mm[seen], typical[seen].astype(np.float64))
    inside_mm = across_mm.clip(*section.domain)
    slope = section.deriv()(inside_mm)
    # A profile may be lifted, tilted and shifted sideways; the last two terms are the shift.
    basis = np.stack([np.ones_like(slope), inside_mm - inside_mm.mean(), slope, section.deriv(2)(inside_mm)])
    rest = np.where(across_mm == inside_mm, height_mm - section(inside_mm), np.nan)
    fitted = _fit_rows(np.where(np.isfinite(sound), rest, np.nan), basis)
    return np.asarray((rest - fitted) / np.hypot(1, slope), np.float32)


def _section(across_mm: Doubles, height_mm: Doubles) -> Chebyshev:
    degree = int(min(2 + np.ptp(across_mm) // _MM_PER_DEGREE, _MOST_DEGREE, len(across_mm) // 4))
    weights = np.ones_like(height_mm)
    for _ in range(4):
        section, _ = Chebyshev.fit(across_mm, height_mm, degree, w=weights, full=True)
        weights = 1 / np.hypot(1, (height_mm - section(across_mm)) / (_OUTLIER_MM / 3))
    return section


def _fit_rows(rest: Doubles, basis: Doubles) -> Doubles:
    """Robustly, row by row. A row with too few points lies between its neighbours."""
    known, terms = np.isfinite(rest), len(basis)
    firm = np.flatnonzero(known.sum(axis=1) >= _FEWEST_POINTS)
    if not len(firm):
        return np.full_like(rest, np.nan)
    values, known = np.nan_to_num(rest[firm], posinf=0, neginf=0), known[firm]
    products = (basis[:, None] * basis).reshape(terms * terms, -1).T
    weights = known.astype(np.float64)
    for _ in range(4):
        normal = (weights @ products).reshape(-1, terms, terms) + 1e-3 * np.eye(terms)
        poses = np.linalg.solve(normal, ((weights * values) @ basis.T)[..., None])[..., 0]
        weights = known / (1 + ((values - poses @ basis) / _OUTLIER_MM) ** 2)
    every = np.stack([np.interp(np.arange(len(rest)), firm, term) for term in poses.T], axis=1)
    return np.asarray(every @ basis)
