"""The benchmark's figures as a table or as JSON, with the machine that they are from."""

import json
import math
import os
import platform
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

from billetscan_tools.bench.figure import Figure
from billetscan_tools.bench.parts import PARTS, Outcome

_VECTORS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}  # the widest first
_DIGITS = 3


@dataclass(frozen=True)
class Machine:
    processor: str
    vectors: str
    cores: int
    is_virtual: bool
    memory_gb: float
    load: float  # before the run: other work spoils every figure that is not processor time
    software: str


def this_machine() -> Machine:
    # lscpu, because /proc/cpuinfo names no ARM processor.
    lines = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"}).splitlines()
    facts = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    flags = facts.get("Flags", "").split()
    packages = (f"{name} {version(name)}" for name in ("billetscan", "numba", "numpy"))
    return Machine(
        processor=f"{facts.get('Model name', 'unnamed')} ({platform.machine()})",
        vectors=next((name for flag, name in _VECTORS.items() if flag in flags), "no wide vectors"),
        cores=len(os.sched_getaffinity(0)),
        is_virtual="Hypervisor vendor" in facts,
        memory_gb=round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9, 1),
        load=round(os.getloadavg()[0], 2),
        software=", ".join((*packages, f"Python {platform.python_version()}")),
    )


def as_json(machine: Machine, outcomes: Sequence[Outcome]) -> str:
    parts = [
        asdict(outcome) | {"figures": [asdict(each) | {"met": each.is_met} for each in outcome.figures]}
        for outcome in outcomes
    ]
    return json.dumps({"machine": asdict(machine), "parts": parts}, indent=1, default=float)


def as_text(machine: Machine, outcomes: Sequence[Outcome]) -> str:
    return "\n".join(_lines(machine, outcomes))


def _lines(machine: Machine, outcomes: Sequence[Outcome]) -> Iterator[str]:
    yield (
        f"{machine.processor}, {machine.vectors}, {machine.cores} {'virtual ' * machine.is_virtual}cores, "
        f"{machine.memory_gb:g} GB, load {machine.load:g} at the start"
    )
    yield f"{machine.software}. All billets and heads are simulated."
    rows = [_cells(figure) for outcome in outcomes for figure in outcome.figures]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for outcome in outcomes:
        yield f"\n{outcome.part}: {PARTS[outcome.part].title}"
        for name, value, unit, target, remark in map(_cells, outcome.figures):
            figure = f"{name:<{widths[0]}}  {value:>{widths[1]}} {unit:<{widths[2]}}"
            yield f"  {figure}  {target:<{widths[3]}}  {remark}".rstrip()
        if outcome.skipped or outcome.failed:
            yield f"  FAILED: {outcome.failed}" if outcome.failed else f"  skipped: {outcome.skipped}"


def _cells(figure: Figure) -> tuple[str, str, str, str, str]:
    target = ""
    if figure.is_met is not None:
        bound = f"<= {figure.at_most:g}" if figure.at_least is None else f">= {figure.at_least:g}"
        target = f"{'met' if figure.is_met else 'MISSED'} {bound}"
    return figure.name, _rounded(figure.value), figure.unit, target, figure.remark


def _rounded(value: float) -> str:
    if isinstance(value, int) or not value:
        return f"{value:,.0f}"
    return f"{value:,.{max(0, _DIGITS - 1 - math.floor(math.log10(abs(value))))}f}"
