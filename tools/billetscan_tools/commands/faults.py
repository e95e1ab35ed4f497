"""`billetscan faults`: faults of the line in simulated time, then the fault matrix on the real processes."""

import itertools
import logging
import statistics
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from billetscan_tools.faults.line_audit import Audit

_ROW = "{:<12}{:<9}{:>8}{:>26}{:>26}"
_LINE_ROW = "{:<26}{:>7}{:>9}{:>16}{:>17}{:>10}"
_MIN_GOOD_FRACTION = 0.99  # of sound billets, without faults


@click.command()
@click.option("--rounds", type=click.IntRange(0, 1000), default=100, help="Strikes per process and signal.")
@click.option("--line-faults", type=click.IntRange(0, 100_000), default=500, help="Trials with a line fault.")
@click.option("--sound-trials", type=click.IntRange(0, 100_000), default=100, help="Trials with no fault.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of the first trial, and of the moments.")
def faults(rounds: int, line_faults: int, sound_trials: int, seed: int) -> None:
    """Inject faults into a simulated line and into the box's processes. Exits 1 on a breach."""
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    breaches = _run_line_trials(line_faults, sound_trials, seed) if line_faults or sound_trials else []
    breaches += _run_matrix(rounds, seed) if rounds else []
    click.echo(f"Breaches: {len(breaches)}.")
    for breach in breaches:
        click.echo(f"  {breach}")
    raise SystemExit(1 if breaches else 0)


def _run_line_trials(fault_count: int, sound_count: int, seed: int) -> list[str]:
    from billetscan_tools.faults.line_audit import END_ZONE_MM
    from billetscan_tools.faults.line_trials import FAULTS, run_trial
    from billetscan_tools.parallel import each

    logging.getLogger("billetscan").setLevel(logging.CRITICAL)  # it would log every injected fault
    names = [*itertools.islice(itertools.cycle(FAULTS), fault_count), *[None] * sound_count]
    audits = list(each(lambda trial: run_trial(*trial), list(enumerate(names, seed)), "line faults"))
    click.echo(
        _LINE_ROW.format(
            "simulated fault", "trials", "billets", "good, of sound", "worst mark, mm", "breaches"
        )
    )
    for name in dict.fromkeys(names):
        click.echo(
            _format_row(
                name or "none", [audit for own, audit in zip(names, audits, strict=True) if own == name]
            )
        )
    click.echo(
        f"Good with unseen steel within {END_ZONE_MM:g} mm of an end: "
        f"{sum(audit.dark_end_count for audit in audits)}. "
        f"False marks of the detector: {sum(audit.false_mark_count for audit in audits)}.\n"
    )
    breaches = [breach for audit in audits for breach in audit.breaches]
    good, sound = (
        sum(getattr(audit, name) for audit in audits[fault_count:]) for name in ("good_count", "sound_count")
    )
    if good < _MIN_GOOD_FRACTION * sound:
        breaches.append(f"without faults, only {good} of {sound} sound billets are good")
    return breaches


def _format_row(name: str, audits: Sequence["Audit"]) -> str:
    worst_mm = max((error_mm for audit in audits for error_mm in audit.mark_errors_mm), default=None)
    return _LINE_ROW.format(
        name,
        len(audits),
        sum(audit.billet_count for audit in audits),
        f"{sum(audit.good_count for audit in audits)} of {sum(audit.sound_count for audit in audits)}",
        "-" if worst_mm is None else f"{worst_mm:.0f}",
        sum(len(audit.breaches) for audit in audits),
    )


def _run_matrix(rounds: int, seed: int) -> list[str]:
    from billetscan_tools.faults.auditor import Auditor
    from billetscan_tools.faults.box import Box
    from billetscan_tools.faults.matrix import PLC_TIMEOUT_S, PROCESSES, SIGNALS, Matrix

    with ExitStack() as stack:
        box = Box(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="billetscan-"))), stack)
        plc = stack.enter_context(closing(Auditor(box.config.plc, PLC_TIMEOUT_S)))
        matrix = Matrix(box, plc, seed)
        click.echo(
            _ROW.format("process", "signal", "strikes", "shown, s: median, worst", "back, s: median, worst")
        )
        for process, blow in itertools.product(PROCESSES, SIGNALS):
            outcomes = [matrix.strike(process, blow) for _ in range(rounds)]
            shown, back = (
                _spread([each.shown_s for each in outcomes]),
                _spread([each.back_s for each in outcomes]),
            )
            click.echo(_ROW.format(process, blow.name, rounds, shown, back))
        matrix.finish()
    click.echo(f"Alarms: {len(plc.alarms)}. Verdicts: {len(plc.verdicts)}.")
    return list(plc.breaches())


def _spread(times_s: list[float | None]) -> str:
    known = [time_s for time_s in times_s if time_s is not None]
    return f"{statistics.median(known):.2f}, {max(known):.2f}" if known else "-"
