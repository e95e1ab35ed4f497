"""The heads' threads: each takes what its head delivers through the line."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

from billetscan.config.schema import Config
from billetscan.heads.head import Delivery, HeadFailure
from billetscan.heads.recorder import Recorder
from billetscan.heads.recording import deliver
from billetscan.heads.sources import Source
from billetscan.inspection.line import Line
from billetscan.results import Event, Excerpt
from billetscan.runtime.backlog import Backlog
from billetscan.runtime.processes import SPINNING_S
from billetscan.runtime.stopwatch import Stopwatch
from billetscan.runtime.tap import Tap
from billetscan.runtime.watch import Watch, log_verdicts


class Intake:
    def __init__(
        self,
        config: Config,
        line: Line,
        watch: Watch,
        post: Callable[[list[Event | Excerpt]], None],
        recorder: Recorder | None = None,
        taps: Mapping[str, Tap] | None = None,
    ) -> None:
        self._backlogs = {head.name: Backlog(head) for head in config.heads}
        self._taps = taps
        self._begun_cpu_s: dict[int, float] = {}  # by a thread's clock: when it took up its present batch
        line.listener = self._publish
        self._line, self._watch, self._post, self._recorder = line, watch, post, recorder
        # A billet's origin and flaw ids depend on which head comes first, so a recording needs one order.
        self._turn: AbstractContextManager[object] = threading.Lock() if recorder else nullcontext()

    @property
    def is_spinning(self) -> bool:
        """Whether a head's thread is caught in a loop over one batch. The supervisor cannot see that."""
        begun_s = self._begun_cpu_s
        return any(time.clock_gettime(clock) - begun_s[clock] > SPINNING_S for clock in list(begun_s))

    @contextmanager
    def running(self, sources: Sequence[Source], stopping: threading.Event) -> Iterator[None]:
        """The line is finished after the block. An error in a thread sets `stopping`, and is raised then."""
        with ThreadPoolExecutor(len(sources), "head") as pool:
            threads = [pool.submit(self._drain, source, stopping) for source in sources]
            try:
                yield
            finally:
                stopping.set()
        for thread in threads:
            thread.result()
        self._line.finish()

    def _drain(self, source: Source, stopping: threading.Event) -> None:
        stopwatch, clock = Stopwatch(), time.pthread_getcpuclockid(threading.get_ident())
        try:
            with closing(source):
                while not stopping.is_set():
                    stopwatch.read(delivery := next(source))
                    if delivery:
                        self._begun_cpu_s[clock] = time.thread_time()
                        self._take(delivery, stopwatch)
                        self._begun_cpu_s[clock] = math.inf
        finally:
            stopping.set()

    def _take(self, delivery: Delivery, stopwatch: Stopwatch) -> None:
        if isinstance(delivery, HeadFailure):
            self._watch.failed(delivery, time.monotonic())
            self._inspect(delivery)
            return
        head, backlog = delivery.head, self._backlogs[delivery.head]
        is_too_fast = False
        if not len(delivery.position_mm):
            self._line.feed(delivery)
        elif backlog.sheds(delivery):
            self._line.note_shed(delivery)
        else:
            self._inspect(delivery)
            is_too_fast = self._line.is_too_fast(head)
        if self._taps:  # also what is shed, or a recording would have a hole
            self._taps[head].offer(delivery)
        backlog.note(delivery, stopwatch.inspected())
        self._watch.judged(
            delivery, time.monotonic(), is_too_fast, backlog.is_overloaded, self._line.ailments(head)
        )

    def _inspect(self, delivery: Delivery) -> None:
        with self._turn:
            if self._recorder:
                self._recorder.write(delivery)
            deliver(delivery, self._line)

    def _publish(self, events: list[Event | Excerpt]) -> None:
        self._post(events)
        log_verdicts(events)
