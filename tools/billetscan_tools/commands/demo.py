"""`billetscan demo`: simulated billets through the real runtime, as a simulated PLC sees them."""

import itertools
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from billetscan.commands.options import NumberRange

if TYPE_CHECKING:
    from billetscan_tools.simulator.outcome import Passage
    from billetscan_tools.simulator.plc import Mark

_FLAWS_PER_BILLET = (4, 0, 6)  # in turn
_WIRES = {"serial": "a pty", "gige": "GigE Vision"}
_SEEDS_PER_CORNER = 1 << 32
_ROW = "  {:<6}{:<12}{:>15}{:>10}   {:<14}{:>15}{:>10}{:>18}"


@click.command()
@click.option("--billets", type=click.IntRange(min=0), default=3, help="How many to run; 0 for no end.")
@click.option("--modbus-port", type=click.IntRange(0, 65_535), default=5020, help="0 takes any free port.")
@click.option("--panel-port", type=click.IntRange(0, 65_535), default=0, help="0 takes any free port.")
@click.option("--length-mm", type=NumberRange(1000, 20_000), default=10_000, help="Of each billet.")
@click.option("--head", "kind", type=click.Choice(["serial", "gige"]), default="serial", help="Their wire.")
@click.option("--heads", type=click.IntRange(1, 4), default=1, help="One for each corner.")
@click.option("--loss-percent", type=NumberRange(0, 50), default=0.0, help="Of GigE packets to drop.")
@click.option("--model", metavar="M", default="default", help="A shipped model's name or a model file.")
def demo(
    billets: int,
    modbus_port: int,
    panel_port: int,
    length_mm: float,
    kind: str,
    heads: int,
    loss_percent: float,
    model: str,
) -> None:
    """Run simulated billets past simulated heads, the real runtime and a simulated PLC."""
    from billetscan.inspection.model import load_model
    from billetscan.runtime.child import start_logging
    from billetscan_tools.simulator.billet import draw_billet
    from billetscan_tools.simulator.rig import CONFIG_NAME, running_rig

    if loss_percent and kind != "gige":
        raise click.UsageError("--loss-percent needs --head gige")
    load_model(model)  # so that a bad one is refused before anything starts
    start_logging("supervisor", "WARNING")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    totals = _Totals()
    with (
        suppress(KeyboardInterrupt),
        running_rig(
            modbus_port, kind=kind, heads=heads, loss=loss_percent / 100, panel_port=panel_port, model=model
        ) as rig,
    ):
        head, plc = rig.config.heads[0], rig.config.plc
        click.echo(
            f"Simulated heads: {heads} on {_WIRES[kind]}, {head.points} points, "
            f"{head.rate_hz:,.0f} profiles/s, "
            f"{head.speed_mm_s / 1000:.2f} m/s. A simulated PLC paints the alarms.\n"
            f"The panel: {rig.config.panel.url}\n"
            f"To make changes there: billetscan password {rig.config.state_dir}/{CONFIG_NAME}\n"
            f"Read the registers meanwhile: mbpoll -1 -0 -r 0 -c 15 -p {plc.port} {plc.address}\n"
            "Positions are from the billet's head end.\n"
            "The delay is from a flaw's end passing the laser to the PLC reading its alarm."
        )
        for seed, flaws in itertools.islice(enumerate(itertools.cycle(_FLAWS_PER_BILLET)), billets or None):
            corners = (
                draw_billet(
                    seed + at * _SEEDS_PER_CORNER, length_mm=length_mm, flaws=len(range(at, flaws, heads))
                )
                for at in range(heads)
            )
            passage = rig.convey(*corners, piece_id=f"DEMO-{seed + 1}")
            click.echo("\n".join(_report(passage)))
            totals.add(passage)
    click.echo(f"\n{totals}")


@dataclass
class _Totals:
    billets: int = 0
    flaws: int = 0
    painted: int = 0
    other_marks: int = 0
    lost_profiles: int = 0
    longest_delay: tuple[float, float] | None = None

    def add(self, passage: "Passage") -> None:
        self.billets += 1
        self.other_marks += len(passage.other_marks)
        self.lost_profiles += passage.lost_profiles
        for finding in passage.findings:
            self.flaws += 1
            self.painted += bool(finding.marks)
            if finding.delay_s is not None and finding.delay_mm is not None:
                delay = finding.delay_s, finding.delay_mm
                self.longest_delay = max(delay, self.longest_delay or delay)

    def __str__(self) -> str:
        return (
            f"Billets: {self.billets}. Flaws painted: {self.painted} of {self.flaws}. "
            f"Other marks: {self.other_marks}. Lost profiles: {self.lost_profiles}."
        ) + (f" Longest delay: {_delay(*self.longest_delay)}." if self.longest_delay else "")


def _report(passage: "Passage") -> Iterator[str]:
    judged = passage.judgement
    yield (
        f"\nBillet {judged.billet}: {judged.verdict.upper()}, {judged.length_mm} mm, "
        f"coverage {judged.coverage:.1%}, lost profiles: {passage.lost_profiles}"
    )
    if not passage.findings and not passage.other_marks:
        yield "  It has no flaw, and nothing was painted."
        return
    yield _ROW.format("head", "true", "along, mm", "deep, mm", "painted", "along, mm", "deep, mm", "delay")
    for finding in sorted(passage.findings, key=lambda finding: finding.flaw.start_mm):
        flaw = finding.flaw
        true = finding.head, flaw.kind, f"{flaw.start_mm:.0f} to {flaw.end_mm:.0f}", f"{flaw.depth_mm:.1f}"
        yield _ROW.format(*true, *_painted(finding.marks), _delay(finding.delay_s, finding.delay_mm)).rstrip()
    for mark in passage.other_marks:
        yield _ROW.format(mark.head, "no flaw", "", "", *_painted([mark]), "").rstrip()


def _painted(marks: Sequence["Mark"]) -> tuple[str, str, str]:
    if not marks:
        return "MISSED", "", ""
    kind = f"{marks[-1].kind} x{len(marks)}" if len(marks) > 1 else marks[0].kind
    along = f"{min(mark.start_mm for mark in marks)} to {max(mark.end_mm for mark in marks)}"
    return kind, along, f"{max(mark.depth_mm for mark in marks):.1f}"


def _delay(delay_s: float | None, delay_mm: float | None) -> str:
    return "" if delay_s is None else f"{delay_s * 1000:.0f} ms = {delay_mm:.0f} mm"
