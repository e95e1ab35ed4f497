"""A head that fills a gigabit link, with the whole box on one core and the head and the PLC on another."""

import os
import time
from collections.abc import Iterator, Sequence

import numpy as np

from billetscan.profiles import HeadGeometry
from billetscan.runtime.processes import cpu_s
from billetscan_tools.bench.figure import Effort, Figure, LackingError
from billetscan_tools.bench.live import gige_line, marked_delays_s, process_ids, repeating
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.outcome import Passage
from billetscan_tools.simulator.rig import rendered

HEAD = HeadGeometry("head", points=2048, dx_mm=0.05, dy_mm=0.1)
KEYS = {"rate_hz": 29_000, "frame_profiles": 64, "packet_bytes": 9000}

_SEED = 920_000
_LENGTH_MM = 5000  # 400 MB
_FLAWS = 10
_LAPS_PER_BILLET = 2
_SAMPLE_S = 1.0


def figures(effort: Effort) -> Iterator[Figure]:
    if len(cores := sorted(os.sched_getaffinity(0))) < 2:
        raise LackingError("this takes two cores")
    os.sched_setaffinity(0, cores[:1])
    billet = draw_billet(_SEED, HEAD, _LENGTH_MM, _FLAWS)
    stored, samples = [rendered(billet)], []
    with gige_line(HEAD, 1, ("taskset", "--cpu-list", str(cores[-1])), **KEYS) as (box, rig):
        pids = process_ids(box).values()
        with repeating(
            lambda: samples.append((time.monotonic(), sum(map(cpu_s, pids)), time.process_time())), _SAMPLE_S
        ):
            passages = [
                rig.convey(billet, stored=stored) for _ in range(_LAPS_PER_BILLET * effort.live_billets)
            ]

    passed_s, box_s, head_s = np.diff(samples, axis=0).T
    yield from _throughput(passages, passed_s.sum())
    remark = f"mean {box_s.sum() / passed_s.sum():.0%}; the head's core {head_s.sum() / passed_s.sum():.0%}"
    yield Figure("The box's core, busiest second", 100 * (box_s / passed_s).max(), "%", remark)


def _throughput(passages: Sequence[Passage], passed_s: float) -> Iterator[Figure]:
    findings = [finding for passage in passages for finding in passage.findings]
    delays_s = marked_delays_s(passages)
    lost = sum(passage.lost_profiles for passage in passages)
    # The belt keeps real time. If the head or the box cannot, the last alarms come later than the first.
    slip_s = max(0.0, min(delays_s[-_FLAWS:]) - min(delays_s[:_FLAWS]))
    rate_hz = (KEYS["rate_hz"] * passed_s - lost) / (passed_s + slip_s)
    remark = f"{HEAD.points} points at {KEYS['rate_hz']:,} Hz, in packets of {KEYS['packet_bytes']} bytes"
    yield Figure("Received and inspected", HEAD.points * rate_hz / 1e6, "Mpoints/s", remark, at_least=59)
    yield Figure("Lost", lost, "profiles", f"in {passed_s:.0f} s", at_most=0)
    judged_mm = min(each.judgement.length_mm * each.judgement.coverage for each in passages)
    remark = f"{len(delays_s)} of {len(findings)} flaws marked, each within {1000 * max(delays_s):.0f} ms"
    yield Figure("Judged, of the worst billet", 100 * judged_mm / _LENGTH_MM, "%", remark, at_least=96)
