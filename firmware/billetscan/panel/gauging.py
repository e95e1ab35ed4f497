"""Measures how a head sees the steel, from a run of its profiles."""

import math

import numpy as np
from msgspec import Struct

from billetscan.arrays import Floats
from billetscan.panel.relief import median, shows_steel
from billetscan.profiles import HeadGeometry, ProfileBatch

_FEWEST_PROFILES = 16
_MOST_PROFILES = 256
_FEWEST_COLUMNS = 20


class Gauge(Struct, frozen=True):
    height_mm: float  # of the steel's nearest point, on the head's own scale
    off_centre_mm: float  # of that point, from the middle of the view
    angle_deg: float  # of the mean of both flanks; positive where the last column is nearer
    width_mm: float  # of steel in view
    noise_mm: float  # standard deviation along the normal
    missing_share: float  # of the points on steel
    jolt_mm: float  # along the normal, from one profile to the next: the 99th percentile
    pitch_mm: float


def gauge(batch: ProfileBatch, head: HeadGeometry) -> Gauge | None:
    """None without enough steel, or at a billet's end."""
    profiles = batch.height_mm[-_MOST_PROFILES:]
    if len(profiles) < _FEWEST_PROFILES or not shows_steel(profiles).all():
        return None
    section = median(profiles, 0)
    seen = np.flatnonzero(np.isfinite(profiles).mean(axis=0) > 0.3)
    if len(seen) < _FEWEST_COLUMNS:
        return None
    across_mm, quarter = seen * head.dx_mm, len(seen) // 4
    left, right = (
        math.atan(np.polyfit(across_mm[flank], section[seen][flank], 1)[0])
        for flank in (slice(quarter), slice(-quarter, None))
    )
    top_mm = float(np.quantile(section[seen], 0.98))
    crown_mm = float(np.median(across_mm[section[seen] > top_mm - 0.3]))
    steps_mm = np.diff(batch.position_mm[-_MOST_PROFILES:])
    pitch_mm = float(np.median(steps_mm))
    moves = np.diff(profiles, axis=0)[
        np.abs(steps_mm - pitch_mm) <= abs(pitch_mm) / 2
    ]  # not over lost profiles
    jolts = np.fmax(
        np.abs(median(moves[:, seen[:quarter]], 1)) * math.cos(left),
        np.abs(median(moves[:, seen[-quarter:]], 1)) * math.cos(right),
    )
    returned = np.isfinite(profiles)
    spans = head.points - returned.argmax(axis=1) - returned[:, ::-1].argmax(axis=1)
    upright = np.cos(np.interp(np.arange(head.points - 2), seen[[quarter, -quarter]], [left, right]))
    return Gauge(
        height_mm=top_mm,
        off_centre_mm=crown_mm - (head.points - 1) * head.dx_mm / 2,
        angle_deg=math.degrees(left + right) / 2,
        width_mm=float(np.median(spans)) * head.dx_mm,
        noise_mm=_deviation(np.diff(profiles, 2, axis=1) * upright.astype(np.float32)) / math.sqrt(6),
        missing_share=float(1 - returned.sum() / spans.sum()),
        jolt_mm=float(np.quantile(np.nan_to_num(jolts), 0.99)) if len(jolts) else math.nan,
        pitch_mm=pitch_mm,
    )


def _deviation(values: Floats) -> float:
    """Without spikes and the edges of scale. A median would read 0 on a head with coarse height steps."""
    sizes = np.abs(values[np.isfinite(values)])
    if not len(sizes):
        return math.nan
    return float(np.sqrt(np.mean(sizes[sizes <= 2.5 * np.quantile(sizes, 0.9)] ** 2)))
