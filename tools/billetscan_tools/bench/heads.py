"""How many heads this box can carry: by their width, by the state of the steel, and over two cores."""

import dataclasses
import functools
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np

from billetscan.inspection.line import Line
from billetscan.inspection.model import Model, load_model
from billetscan.inspection.settings import Recipe, Tracking
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan_tools.bench.figure import Effort, Figure, LackingError
from billetscan_tools.bench.pipeline import PROFILES_PER_S
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.envelope import draw_conditions

_FIRST_SEED = 920_000
_FRAME_PROFILES = 64
_LENGTH_MM = 5000.0
_HEADS = [HeadGeometry("head", *size, 0.7) for size in ((512, 0.1), (1024, 0.1), (2048, 0.05), (4096, 0.04))]
# Patches of glare, and flaws, on a metre of a view 50 mm wide.
_STEELS = {"clean": (0, 0), "usual": (4, 0.4), "all glare": (500, 0), "all flaws": (4, 60)}
_MOST_LOAD = 0.5  # the rest of the core receives the profiles and serves the PLC


def by_size(effort: Effort) -> Iterator[Figure]:
    """In frames as a live head sends them."""
    model = load_model("default")
    for head in _HEADS:
        speeds = {}
        for steel in _STEELS:
            streams = (_frames(head, steel, number) for number in range(-(-effort.billets // 3)))
            speeds[steel] = median(_points(frames) / _seconds([head], [frames], model) for frames in streams)
        line_points_per_s = head.points * PROFILES_PER_S
        for steel, speed in speeds.items():
            remark = f"{speed / 1e6:.0f} Mpoints/s"
            yield Figure(
                f"{head.points:,} points, {steel}", speed / line_points_per_s, "x line speed", remark, 1
            )
        carried = int(_MOST_LOAD * min(speeds.values()) / line_points_per_s)
        yield Figure(f"Heads of {head.points:,} points on a core", carried, "heads", "worst steel, half load")


def on_two_cores(effort: Effort) -> Iterator[Figure]:
    if len(os.sched_getaffinity(0)) < 2:
        raise LackingError("needs two cores")
    model = load_model("default")
    for head in _HEADS[::2]:
        heads = [dataclasses.replace(head, name=name) for name in ("one", "two")]
        threaded, apart = [], []
        for number in range(effort.billets):
            streams = [_frames(each, "usual", number) for each in heads]
            alone = functools.partial(_seconds, heads[:1], streams[:1], model)
            in_turn_s = 2 * alone()
            threaded.append(in_turn_s / _seconds(heads, streams, model))
            apart.append(in_turn_s / _beside_a_twin(alone))
        yield Figure(f"Two heads of {head.points:,} points", median(threaded), "times one", at_least=1.8)
        yield Figure("  the same in two processes", median(apart), "times one", "which share no GIL")


def _beside_a_twin(timed: Callable[[], float]) -> float:
    def repeat() -> None:
        while True:
            timed()

    twin = multiprocessing.get_context("fork").Process(target=repeat)
    twin.start()
    try:
        timed()  # copies the pages that the fork shares
        return timed()
    finally:
        twin.kill()
        twin.join()


def _frames(head: HeadGeometry, steel: str, number: int) -> list[ProfileBatch]:
    (glare_per_m, flaws_per_m), views = _STEELS[steel], head.points * head.dx_mm / 50
    conditions = draw_conditions(np.random.default_rng(_FIRST_SEED + number), head)
    surface = dataclasses.replace(conditions.surface, glare_per_m=glare_per_m * views)
    conditions = dataclasses.replace(conditions, surface=surface)
    flaws = round(flaws_per_m * views * _LENGTH_MM / 1000)
    billet = draw_billet(_FIRST_SEED + number, head, _LENGTH_MM, flaws, conditions=conditions)
    return list(billet.batches(_FRAME_PROFILES))


def _points(frames: list[ProfileBatch]) -> int:
    return sum(frame.height_mm.size for frame in frames)


def _seconds(heads: Sequence[HeadGeometry], streams: Sequence[list[ProfileBatch]], model: Model) -> float:
    """On the clock, with a thread for each head, as on the line."""
    line = Line(heads, model, Recipe(), Tracking(), excerpts=True)

    def feed(frames: list[ProfileBatch]) -> None:
        for frame in frames:
            line.feed(frame)

    with ThreadPoolExecutor(len(heads)) as threads:
        started_s = time.perf_counter()
        list(threads.map(feed, streams))
        return time.perf_counter() - started_s
