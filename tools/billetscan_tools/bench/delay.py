"""Measures how far a flaw travels before the PLC can read its alarm, through the real processes."""

import itertools
import multiprocessing
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import numpy as np

from billetscan.config.plc import PlcConfig
from billetscan.plc.client import Client
from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.live import gige_line, marked_delays_s
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.envelope import LINE_SPEED_MM_S
from billetscan_tools.simulator.outcome import Passage
from billetscan_tools.simulator.rig import rendered, running_rig

_FIRST_SEED = 910_000
_SERIAL_FLAWS = 25
_GIGE_FLAWS = 100  # under each head, so that three billets give over 1,000 alarms
_MOST_DELAY_MS = 108  # 200 mm
_MOST_READ_MS = 5
_READ_INTERVAL_S = 0.01


def one_serial_head(effort: Effort) -> Iterator[Figure]:
    seeds = range(_FIRST_SEED, _FIRST_SEED + effort.live_billets)
    with running_rig() as rig:
        passages = [rig.convey(draw_billet(seed, flaws=_SERIAL_FLAWS)) for seed in seeds]
    yield from _delays(passages)


def four_gige_heads(effort: Effort) -> Iterator[Figure]:
    seeds, passages, reads_ms = itertools.count(_FIRST_SEED), [], []
    # The reads are timed from a process of their own, where they do not wait for the simulated heads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as second_plc:
        second_plc.submit(int).result()  # forks before there are threads
        with gige_line(PAPERS_HEAD, 4) as (box, rig):
            for _ in range(effort.live_billets):
                corners = [draw_billet(next(seeds), flaws=_GIGE_FLAWS) for _ in box.config.heads]
                stored = list(map(rendered, corners))
                reads = second_plc.submit(
                    _time_reads_ms, box.config.plc, corners[0].length_mm / LINE_SPEED_MM_S
                )
                passages.append(rig.convey(*corners, stored=stored))
                reads_ms += reads.result()
    yield from _delays(passages)
    remark = f"of {len(reads_ms):,} reads; median {np.median(reads_ms):.2f}, longest {max(reads_ms):.1f}"
    yield Figure("Modbus read, 99%", _percentile(reads_ms, 99), "ms", remark, at_most=_MOST_READ_MS)


def _delays(passages: Sequence[Passage]) -> Iterator[Figure]:
    findings = [finding for passage in passages for finding in passage.findings]
    delays_ms = [1000 * delay_s for delay_s in marked_delays_s(passages)]
    shares = {"median": 50, "99.9%": 99.9, "longest": 100}
    if len(delays_ms) < 1000:
        del shares["99.9%"]
    for name, share in shares.items():
        delay_ms = _percentile(delays_ms, share)
        remark = f"{delay_ms * LINE_SPEED_MM_S / 1000:.0f} mm"
        target_ms = _MOST_DELAY_MS if name == list(shares)[1] else None
        yield Figure(f"Flaw's end to alarm read, {name}", delay_ms, "ms", remark, at_most=target_ms)
    yield Figure("Marked to their end", len(delays_ms), "flaws", f"of {len(findings):,}")
    yield Figure("Lost", sum(passage.lost_profiles for passage in passages), "profiles", at_most=0)


def _percentile(values: Sequence[float], share: float) -> float:
    return float(np.percentile(values, share, method="inverted_cdf"))


def _time_reads_ms(box: PlcConfig, for_s: float) -> list[float]:
    reads_ms, until_s = [], time.monotonic() + for_s
    with closing(Client(box)) as client:
        client.read()  # connects
        while (asked_s := time.monotonic()) < until_s:
            client.read()
            reads_ms.append(1000 * (time.monotonic() - asked_s))
            time.sleep(_READ_INTERVAL_S)
    return reads_ms
