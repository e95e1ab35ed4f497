"""`billetscan soak`: many billets through the real processes, which must not grow."""

import logging
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import click

from billetscan.commands.options import NumberRange

_JOURNAL_MB = 10  # the least allowed, so that retention has work to do


@click.command()
@click.option("--billets", type=click.IntRange(100, 2000), default=2000, help="How many to run.")
@click.option("--length-mm", type=NumberRange(1000, 20_000), default=10_000, help="Of each billet.")
def soak(billets: int, length_mm: float) -> None:
    """Loop simulated billets from a recording at full speed. Exits 1 on a leak or a lost alarm."""
    from msgspec.structs import replace

    from billetscan.config.schema import JournalConfig
    from billetscan_tools.faults import soak as soaking
    from billetscan_tools.faults.auditor import Auditor
    from billetscan_tools.faults.box import Box

    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        box = Box(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="billetscan-"))), stack)
        head, path = box.config.heads[0], box.folder / "billets.bsrec"
        soaking.record_billets(path, head.geometry, length_mm)
        looped = replace(head, type="replay", file=str(path), loop=True, full_speed=True)
        box.start(heads=[looped], journal=JournalConfig(_JOURNAL_MB))
        plc = stack.enter_context(closing(Auditor(box.config.plc, timeout_s=5)))
        taken = []
        for reading in soaking.readings(box, plc, billets):
            taken.append(reading)
            held = (
                f"{name} {mb:.1f} MB, {reading.descriptors[name]} open"
                for name, mb in reading.memory_mb.items()
            )
            click.echo(
                f"{reading.billets:>5} billets: {'; '.join(held)}; journal {reading.journal_mb:.1f} MB"
            )
        breaches = [*soaking.breaches(taken, _JOURNAL_MB), *plc.breaches()]
    click.echo(f"Alarms: {len(plc.alarms)}. Verdicts: {len(plc.verdicts)}. Breaches: {len(breaches)}.")
    for breach in breaches:
        click.echo(f"  {breach}")
    raise SystemExit(1 if breaches else 0)
