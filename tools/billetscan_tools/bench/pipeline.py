"""Times the whole inspection beside the papers' pipeline in NumPy, on one core and the same billets."""

import time
from collections.abc import Callable, Iterator
from statistics import median

from threadpoolctl import threadpool_limits

from billetscan.arrays import Floats
from billetscan.inspection.model import Model, load_model
from billetscan.inspection.scans import inspect_batches, scan_batches
from billetscan.inspection.settings import Recipe, Tracking
from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.numpy_pipeline import papers_pipeline
from billetscan_tools.simulator.billet import PAPERS_HEAD, SimulatedBillet, draw_billet

PROFILES_PER_S = 2600

_FIRST_SEED = 900_000
_FLAWS = 3


def usual_billet(number: int) -> SimulatedBillet:
    return draw_billet(_FIRST_SEED + number, flaws=_FLAWS)


def inspect_whole(height_mm: Floats, model: Model) -> None:
    inspect_batches(PAPERS_HEAD, scan_batches(PAPERS_HEAD, height_mm), model, Recipe(), Tracking())


def cpu_seconds(work: Callable[[], object]) -> float:
    started_s = time.thread_time()
    work()
    return time.thread_time() - started_s


def figures(effort: Effort) -> Iterator[Figure]:
    model, papers = load_model("default"), load_model("papers")
    with threadpool_limits(1):
        laps = [_lap(model, papers, number) for number in range(effort.billets)]
    ours, svd, gram, simulator = map(median, zip(*laps, strict=True))
    for name, own in (("billetscan", ours), ("The simulator", simulator)):
        remark = f"{own / (PAPERS_HEAD.points * PROFILES_PER_S):.0f} times line speed"
        yield Figure(name, own / 1e6, "Mpoints/s", remark)
    for name, peer, least in (("np.linalg.svd", svd, 10), ("Gram matrix", gram, None)):
        remark = f"which does {peer / 1e6:.1f} Mpoints/s"
        yield Figure(f"Against the papers in NumPy, {name}", ours / peer, "times", remark, least)


def _lap(model: Model, papers: Model, number: int) -> list[float]:
    """Points a second of CPU time."""
    height_mm = usual_billet(number).scan()
    peer = height_mm, *papers.chmms(), papers.pipeline.steps
    runners: tuple[Callable[[], object], ...] = (
        lambda: inspect_whole(height_mm, model),
        lambda: papers_pipeline(*peer, plain_svd=True),
        lambda: papers_pipeline(*peer),
        lambda: sum(1 for _ in usual_billet(number).batches(64)),
    )
    return [height_mm.size / cpu_seconds(run) for run in runners]
