"""A computed billet whose flaws are known, to tell whether the installed code judges rightly."""

import numpy as np

from billetscan.arrays import Floats
from billetscan.inspection.model import load_model
from billetscan.inspection.scans import inspect_batches, scan_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.profiles import HeadGeometry
from billetscan.results import Verdict

HEAD = HeadGeometry("known", 512, 0.1, 0.7)
LENGTH_MM = 1000.0

_FLAWS_MM = ((250.0, 280.0, -4.0), (500.0, 512.0, 3.0), (750.0, 790.0, 0.0))  # start, end, from the ridge
_FLAW_WIDTH_MM, _FLAW_DEPTH_MM = 1.6, 2.0
_CORNER_RADIUS_MM = 15.0
_NOISE_MM, _SHAKE_MM = 0.04, 0.5
_ALONG_TOLERANCE_MM, _DEPTH_TOLERANCE_MM = 4.0, 0.5


def known_scan(head: HeadGeometry = HEAD) -> Floats:
    along_mm = np.arange(round(LENGTH_MM / head.dy_mm))[:, None] * head.dy_mm
    across_mm = (np.arange(head.points) - head.points / 2) * head.dx_mm
    on_arc_mm = np.minimum(np.abs(across_mm), _CORNER_RADIUS_MM / np.sqrt(2))
    corner_mm = np.sqrt(_CORNER_RADIUS_MM**2 - on_arc_mm**2) - (np.abs(across_mm) - on_arc_mm)
    height_mm = 100 + corner_mm + _SHAKE_MM * np.sin(along_mm / 40)
    height_mm += np.random.default_rng(0).normal(0, _NOISE_MM, height_mm.shape)
    for start_mm, end_mm, centre_mm in _FLAWS_MM:
        groove = np.clip(3 * (1 - np.abs(across_mm - centre_mm) / (_FLAW_WIDTH_MM / 2)), 0, 1)
        height_mm -= _FLAW_DEPTH_MM * groove * ((start_mm <= along_mm) & (along_mm < end_mm))
    return np.asarray(height_mm, np.float32)


def misjudgement() -> str | None:
    """What the shipped model gets wrong about the known billet, if anything."""
    batches = scan_batches(HEAD, known_scan())
    results = inspect_batches(HEAD, batches, load_model("default"), Recipe(), Tracking())
    found = sorted((flaw.start_mm, flaw.end_mm, flaw.depth_mm) for each in results for flaw in each.flaws)
    known = [(start_mm, end_mm, _FLAW_DEPTH_MM) for start_mm, end_mm, _ in _FLAWS_MM]
    tolerance_mm = _ALONG_TOLERANCE_MM, _ALONG_TOLERANCE_MM, _DEPTH_TOLERANCE_MM
    if len(found) != len(known) or not (np.abs(np.subtract(found, known)) <= tolerance_mm).all():
        return f"the known billet has the flaws {known} (start, end and depth in mm), but {found} were found"
    if [(each.verdict, each.uninspected) for each in results] != [(Verdict.DEFECTIVE, ())]:
        return "the known billet was not inspected in one piece"
    return None
