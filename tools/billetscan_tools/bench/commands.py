"""Times the commands that a user waits for, each from its launch to its exit."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from billetscan.errors import InputError
from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.journal import DAY_BILLETS, make_up_journal
from billetscan_tools.bench.live import new_box
from billetscan_tools.bench.samples import FORMATS, PITCH
from billetscan_tools.faults.box import BILLETSCAN
from billetscan_tools.faults.soak import record_billets
from billetscan_tools.labels import labels_path, write_labels
from billetscan_tools.simulator.billet import draw_billet

_FIRST_SEED = 940_000
_BILLET_M = 10
_FLAWS = 3  # on each billet
_OWN_BILLETS = 3  # to teach from
# From a small process, because a child's peak memory counts that of its parent.
_METER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""


def everyday(_: Effort) -> Iterator[Figure]:
    yield timed("--help", "--help")
    yield from _on_the_box(1)
    yield from _inspecting(1)


def tenfold(_: Effort) -> Iterator[Figure]:
    yield from _on_the_box(10)
    yield from _inspecting(10)


def learning(_: Effort) -> Iterator[Figure]:
    yield from _learning(1)


def long_learning(_: Effort) -> Iterator[Figure]:
    yield from _learning(10)
    yield timed("evaluate, on simulated billets", "evaluate")


def timed(name: str, *arguments: str | Path) -> Figure:
    started_s = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-IS", "-c", _METER, BILLETSCAN, *arguments],
        capture_output=True,
        text=True,
        check=False,
    )
    wall_s = time.perf_counter() - started_s
    if ended.returncode:
        raise InputError(f"{name}: {ended.stderr.strip()[-300:]}")
    cpu_s, peak_kib = map(float, ended.stdout.split())
    return Figure(name, wall_s, "s", f"{cpu_s:.2f} s of processor time, {peak_kib * 1024 / 1e6:,.0f} MB")


def _on_the_box(times: int) -> Iterator[Figure]:
    with new_box() as (box, _):
        path, head, recorded = box.folder / "box.yaml", box.config.heads[0], box.folder / "billets.bsrec"
        record_billets(recorded, head.geometry, 1000 * _BILLET_M)
        looped = msgspec.structs.replace(head, type="replay", file=str(recorded), loop=True, full_speed=True)
        recipes = {"default": box.config.recipe} | {f"r{n}": box.config.recipe for n in range(1, 5 * times)}
        path.write_bytes(
            msgspec.yaml.encode(msgspec.structs.replace(box.config, heads=[looped], recipes=recipes))
        )
        yield timed(f"check, {len(recipes)} recipes", "check", path)
        name = f"record, {times * _BILLET_M} m from a replay"
        yield timed(name, "record", path, box.folder / "out.bsrec", "--billets", str(times))
        make_up_journal(box.folder, billets := times * DAY_BILLETS)
        yield timed(f"export, {billets:,} billets as CSV", "export", path)
        yield timed(f"export, {billets:,} billets as JSON", "export", path, "--json")


def _inspecting(times: int) -> Iterator[Figure]:
    height_mm = draw_billet(_FIRST_SEED, length_mm=times * 1000 * _BILLET_M, flaws=times * _FLAWS).scan()
    for name, form in FORMATS.items():
        with tempfile.TemporaryDirectory(prefix="billetscan-") as folder:
            form.save(path := Path(folder, f"scan{form.suffix}"), height_mm)
            yield timed(f"inspect, {times * _BILLET_M} m as {name}", "inspect", path, *form.options)


def _learning(times: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(prefix="billetscan-") as folder:
        paths = [Path(folder, f"{number}.npy") for number in range(times * _OWN_BILLETS)]
        for seed, path in enumerate(paths, _FIRST_SEED):
            billet = draw_billet(seed, flaws=_FLAWS)
            np.save(path, billet.scan())
            write_labels(labels_path(path), billet.flaws)
        yield timed(f"evaluate, {len(paths)} labelled billets", "evaluate", *paths, *PITCH)
        yield timed(
            f"teach, {len(paths)} billets", "teach", *paths, *PITCH, "--out", Path(folder, "model.json")
        )
