"""Checks the kernels, and whether this CPU keeps up with the configured heads."""

import math
import os
import time
from collections.abc import Iterator

from billetscan.config.heads import HeadConfig
from billetscan.config.schema import Config
from billetscan.doctor.findings import Finding, Grade
from billetscan.doctor.known_billet import known_scan, misjudgement
from billetscan.errors import InputError
from billetscan.inspection.model import Model, load_model
from billetscan.inspection.scans import inspect_batches, scan_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.kernels import cache

# Shares of the CPU for inspection alone. Receiving, rough steel and the other processes need the rest.
_COMFORTABLE_LOAD, _HIGHEST_LOAD = 0.4, 0.8
_RUNS = 3


def kernels() -> Iterator[Finding]:
    if cache.unsaved:
        remedy = f"let this user write to {cache.cache_folders()[-1]}, or name a folder in BILLETSCAN_CACHE"
        yield Finding("kernels", Grade.FAULT, "cannot be kept, so every start compiles them", remedy)
    elif cache.compiled:
        text = f"{len(cache.compiled)} were missing, stale or damaged, and are now compiled"
        yield Finding("kernels", Grade.WARNING, text, "none, unless it happens again: then suspect the disk")
    else:
        yield Finding("kernels", Grade.OK, "were compiled already")
    try:
        wrong = misjudgement()
    except InputError as error:
        wrong = str(error)
    remedy = "install again; if that does not help, test the box's memory"
    yield Finding(
        "kernels", Grade.FAULT if wrong else Grade.OK, wrong or "judge a known billet rightly", remedy
    )


def headroom(config: Config) -> Iterator[Finding]:
    loads_by_model = {}  # the PLC may choose any recipe
    for name, recipe in config.recipes.items():
        try:
            if recipe.model not in loads_by_model:
                model = load_model(recipe.model)
                loads_by_model[recipe.model] = [
                    _cores_needed(head, model, recipe, config.tracking) for head in config.heads
                ]
        except InputError as error:
            yield Finding(
                "model", Grade.FAULT, str(error), f"copy the file there, or mend recipes.{name}.model"
            )
    if loads_by_model:
        yield judged_load(max(loads_by_model.values(), key=sum), len(os.sched_getaffinity(0)))


def judged_load(loads: list[float], cores: int) -> Finding:
    load = max(*loads, sum(loads) / cores)  # a head has one thread, so it cannot use a second core
    grade = Grade.OK if load < _COMFORTABLE_LOAD else Grade.WARNING if load < _HIGHEST_LOAD else Grade.FAULT
    shares = ", ".join(f"{each:.1%}" for each in loads)
    text = f"at full line speed the heads need {shares} of a core, out of {cores}"
    return Finding("CPU", grade, text, "lower the heads' points or rate_hz, or use a faster box")


def _cores_needed(head: HeadConfig, model: Model, recipe: Recipe, tracking: Tracking) -> float:
    """In CPU time, which a box that is running beside this does not lengthen."""
    scan, fastest_s = known_scan(head.geometry), math.inf
    for _ in range(_RUNS):
        started_s = time.thread_time()
        inspect_batches(head.geometry, scan_batches(head.geometry, scan), model, recipe, tracking)
        fastest_s = min(fastest_s, time.thread_time() - started_s)
    return fastest_s / len(scan) * head.rate_hz
