"""Times the coupled HMM's kernels beside hmmlearn and BLAS, on one core in one run."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

from billetscan.arrays import Floats
from billetscan.inspection.chmm import LEAST_VARIANCE, Chmm
from billetscan.inspection.inference import forward, viterbi
from billetscan.inspection.model import load_model
from billetscan_tools.bench.blas_forward import BlasForward
from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.hmmlearn_peer import FlatHmm, as_sequences
from billetscan_tools.training.expectation import Counter
from billetscan_tools.training.maximisation import maximise

_HMMLEARN_WINDOWS = 64  # it takes one window at a time, so more would only lengthen the run
_LEAST_SPEEDUPS = {
    ("Viterbi", "hmmlearn"): 100,
    ("forward", "hmmlearn"): 100,
    ("forward", "BLAS"): 3,
    ("EM iteration", "hmmlearn"): 20,
}


@dataclass(frozen=True)
class Race:
    """Median CPU time for one window and one model, emissions included."""

    work: str
    peer: str
    ours_us: float
    peer_us: float

    @property
    def speedup(self) -> float:
        return self.peer_us / self.ours_us


def figures(_: Effort) -> Iterator[Figure]:
    model = load_model("papers")  # the line's own is smaller, and would be no fair race
    for race in race_chmm(model.chmms()[0], model.pipeline.steps):
        times = f"{race.ours_us:.1f} against {race.peer_us:.1f} microseconds a window"
        least = _LEAST_SPEEDUPS[race.work, race.peer]
        yield Figure(f"{race.work}, against {race.peer}", race.speedup, "times", times, at_least=least)


def race_chmm(model: Chmm, steps: int = 10, windows: int = 2048, repeats: int = 5) -> list[Race]:
    """Race a trained model on windows scattered about its own means."""
    random = np.random.default_rng(0)
    shape = (windows, steps, model.chains)
    source = (
        np.arange(model.chains),
        random.integers(model.states, size=shape),
        random.integers(model.mixtures, size=shape),
    )
    many: Floats = random.normal(model.means[source], np.sqrt(model.variances[source])).astype(np.float32)
    few = as_sequences(many[:_HMMLEARN_WINDOWS])
    counter, blas, flat = Counter(many), BlasForward(model), FlatHmm(model)

    def time_us(work: Callable[[], object], count: int = windows) -> float:
        seconds = []
        for _ in range(repeats):
            started = time.thread_time()
            work()
            seconds.append(time.thread_time() - started)
        return 1e6 * median(seconds) / count

    def hmmlearn_us(work: Callable[..., object]) -> float:
        return time_us(lambda: work(*few), len(few[1]))

    def iterate() -> Chmm:
        return maximise(model, counter.over_all_paths(model)[0], np.array(LEAST_VARIANCE))

    with threadpool_limits(1):
        forward_us = time_us(lambda: forward(model, many))
        return [
            Race("Viterbi", "hmmlearn", time_us(lambda: viterbi(model, many)), hmmlearn_us(flat.decode)),
            Race("forward", "hmmlearn", forward_us, hmmlearn_us(flat.score)),
            Race("forward", "BLAS", forward_us, time_us(lambda: blas(many))),
            Race(
                "EM iteration", "hmmlearn", time_us(iterate), hmmlearn_us(lambda *x: FlatHmm(model).fit(*x))
            ),
        ]
