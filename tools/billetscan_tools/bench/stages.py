"""Where the time of an inspection goes: in the kernels of each stage, and in the Python between them."""

import cProfile
import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from billetscan.inspection.model import load_model
from billetscan_tools.bench.figure import Effort, Figure
from billetscan_tools.bench.pipeline import cpu_seconds, inspect_whole, usual_billet

# The modules in `kernels` that Python calls for each.
STAGES = {
    "Track, and copy in": ("survey", "rows"),
    "Detrend": ("relief", "depth_map", "cut_ends"),
    "Features": ("segments",),
    "Coupled HMMs": ("judge",),
    "Locate hollows": ("regions",),
    "Second stage": ("traits", "trees"),
    "Measure flaws": ("measure",),
    "Coverage and health": ("spoil", "health"),
}


def figures(effort: Effort) -> Iterator[Figure]:
    """The profiler slows Python and not the kernels, so Python's share is what they leave of a plain run."""
    model, profiler = load_model("default"), cProfile.Profile()
    whole_s, points = 0.0, 0
    for number in range(effort.billets):
        height_mm = usual_billet(number).scan()
        inspect = functools.partial(inspect_whole, height_mm, model)
        profiler.runcall(inspect)
        whole_s, points = whole_s + cpu_seconds(inspect), points + height_mm.size

    by_module: Counter[str] = Counter()
    for entry in profiler.getstats():
        if (
            not isinstance(entry.code, str)
            and (path := Path(entry.code.co_filename)).parent.name == "kernels"
        ):
            by_module[path.stem] += round(1e9 * entry.inlinetime)
    spent_s = {stage: sum(by_module[module] for module in modules) / 1e9 for stage, modules in STAGES.items()}
    spent_s |= {"Python and NumPy between them": whole_s - sum(spent_s.values()), "All, on average": whole_s}
    for stage, seconds in spent_s.items():
        yield Figure(stage, 1e9 * seconds / points, "ns a point", f"{seconds / whole_s:.0%}")
