"""Spreads independent jobs over the cores, in order, with a progress bar."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")

_work: Callable[[Any], Any]


def each(work: Callable[[Job], Result], jobs: Sequence[Job], label: str) -> Iterator[Result]:
    """The workers are forked, so `work` may be a closure over scans that are too large to send."""
    global _work
    _work = work
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("fork")) as pool:
        results = pool.map(_run, jobs, chunksize=max(1, min(16, len(jobs) // 50)))
        yield from tqdm(results, label, len(jobs), leave=False, disable=None)


def _run(job: Any) -> Any:
    return _work(job)
