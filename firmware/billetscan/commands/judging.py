"""Judges the billets in a stored file, as the line would have."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from billetscan.commands.recipe_options import Judging
from billetscan.errors import InputError
from billetscan.heads.recording import replay
from billetscan.inspection.line import Line
from billetscan.inspection.scans import inspect_batches, scan_batches
from billetscan.profiles import HeadGeometry
from billetscan.results import BilletResult, Verdict
from billetscan.scan_files.reading import is_recording, open_recording, read_scans
from billetscan.scan_files.scan import Scan
from billetscan.scan_files.settings import Reading
from billetscan.scan_files.units import UNIT_HINT, UNIT_NAMES


@dataclass(frozen=True)
class JudgedBillet:
    result: BilletResult
    heads: tuple[HeadGeometry, ...]
    seconds: float
    is_alone: bool  # the file is known to hold no other billet
    scan: Scan | None  # a recording is streamed, and never held whole


def judge_file(path: Path, reading: Reading, judging: Judging) -> Iterator[JudgedBillet]:
    if is_recording(path):
        recording = open_recording(path)
        started_s = time.perf_counter()
        for event in replay(
            recording, Line(recording.heads, judging.model, judging.recipe, judging.tracking)
        ):
            if isinstance(event, BilletResult):
                yield JudgedBillet(event, recording.heads, time.perf_counter() - started_s, False, None)
                started_s = time.perf_counter()
    else:
        (scan,) = read_scans(path, reading)
        started_s = time.perf_counter()
        results = judge_scan(scan, judging)
        seconds = time.perf_counter() - started_s
        if any(result.verdict == Verdict.GOOD for result in results):
            _check_alternative_units(path, scan, results, judging)
        yield from (JudgedBillet(each, (scan.head,), seconds, len(results) == 1, scan) for each in results)


def _check_alternative_units(path: Path, scan: Scan, results: list[BilletResult], judging: Judging) -> None:
    """Raises `InputError` if a billet is good in mm, but not in another unit that the scan may have."""
    if scan.unit_ambiguity.is_noiseless:
        raise InputError(f"{path}: has no noise at all, as after rounding in metres; {UNIT_HINT}")
    for unit_mm in scan.unit_ambiguity.alternative_units_mm:
        rescaled = judge_scan(replace(scan, height_mm=scan.height_mm * unit_mm), judging)
        good_billets = {result.billet for result in rescaled if result.verdict == Verdict.GOOD}
        if any(result.verdict == Verdict.GOOD and result.billet not in good_billets for result in results):
            raise InputError(
                f"{path}: is good if its heights are mm, but not if they are {UNIT_NAMES[unit_mm]}, "
                f"and both are possible; {UNIT_HINT}"
            )


def judge_scan(scan: Scan, judging: Judging) -> list[BilletResult]:
    batches = scan_batches(scan.head, scan.height_mm, scan.reflectance)
    return inspect_batches(scan.head, batches, judging.model, judging.recipe, judging.tracking)
