"""The memory of all the box's processes, with four heads and somebody watching the panel.

A page that several of them share counts once. The sum of their RSS would count it for each, and their PSS
would charge part of every library to the benchmark, which has the same ones loaded.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.live import gige_line, process_ids, repeating
from billetscan_tools.bench.visitor import Visitor
from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet
from billetscan_tools.simulator.rig import rendered

_SEED = 930_000
_HEADS = 4
_MOST_MB = 400
_SAMPLE_S = 0.5
_MAPPING = re.compile(r"^\w+-\w+ \S+ (\w+ \S+ \d+).*?^Rss: +(\d+).*?^Anonymous: +(\d+)", re.M | re.S)


def figures(_: Effort) -> Iterator[Figure]:
    samples: list[Counter[str]] = []
    with gige_line(PAPERS_HEAD, _HEADS) as (box, rig):
        pids = process_ids(box)
        with Visitor(box.config).watching(), repeating(lambda: samples.append(held_mb(pids)), _SAMPLE_S):
            for length_m in (10, 100):
                corner = draw_billet(_SEED, length_mm=1000 * length_m, flaws=length_m)
                samples.clear()
                rig.convey(*[corner] * _HEADS, stored=[rendered(corner)] * _HEADS)
                peak = max(samples, key=Counter.total)
                remark = ", ".join(f"{name} {mb:.0f}" for name, mb in peak.most_common())
                yield Figure(f"Peak on a {length_m} m piece", peak.total(), "MB", remark, at_most=_MOST_MB)


def held_mb(pids: Mapping[str, int]) -> Counter[str]:
    """Each process's own pages, and as `mapped` those of files and shared memory."""
    held_kib: Counter[str] = Counter()
    mapped_kib: Counter[str] = Counter()
    for name, pid in pids.items():
        for place, resident_kib, own_kib in _MAPPING.findall(Path(f"/proc/{pid}/smaps").read_text()):
            held_kib[name] += int(own_kib)
            mapped_kib[place] = max(mapped_kib[place], int(resident_kib) - int(own_kib))
    held_kib["mapped"] = mapped_kib.total()
    return Counter({name: round(kib * 1024 / 1e6) for name, kib in held_kib.items()})
