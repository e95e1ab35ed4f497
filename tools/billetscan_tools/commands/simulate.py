"""`billetscan simulate`: writes simulated billets and their true flaws."""

from pathlib import Path

import click

from billetscan.commands.options import NumberRange
from billetscan.errors import InputError


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False))
@click.option("--billets", type=click.IntRange(1, 10_000), default=1, help="How many to write.")
@click.option("--flaws", type=click.IntRange(0, 1000), default=5, help="On each billet.")
@click.option("--seed", type=click.IntRange(0, 1 << 32), default=0, help="Of the first; the others count on.")
@click.option("--length-mm", type=NumberRange(20, 100_000), default=10_000.0)
@click.option("--points", type=click.IntRange(200, 4096), default=512, help="In each profile.")
@click.option("--dx", "dx_mm", type=NumberRange(0.05, 0.3), default=0.1, help="Pitch across, in mm.")
@click.option("--dy", "dy_mm", type=NumberRange(0.1, 1), default=0.7, help="Pitch along, in mm.")
@click.option(
    "--roughness",
    type=NumberRange(0.1, 5),
    help="Noise and scale as a multiple of the envelope's middle. Otherwise each billet draws its own.",
)
def simulate(
    folder: Path,
    billets: int,
    flaws: int,
    seed: int,
    length_mm: float,
    points: int,
    dx_mm: float,
    dy_mm: float,
    roughness: float | None,
) -> None:
    """Write simulated billets into FOLDER as .npy scans, each with a list of its flaws."""
    import numpy as np

    from billetscan.profiles import HeadGeometry
    from billetscan.scan_files.scan import check_shape
    from billetscan_tools.labels import labels_path, write_labels
    from billetscan_tools.simulator.billet import draw_billet

    head = HeadGeometry("head", points, dx_mm, dy_mm)
    if flaws * 10 > length_mm:
        raise InputError(f"{flaws} flaws do not fit on {length_mm:g} mm; each needs 10 mm")
    paths = {number: folder / f"billet-{number:04}.npy" for number in range(seed, seed + billets)}
    check_shape(paths[seed], (round(length_mm / dy_mm), points))
    try:
        for path in paths.values():
            if path.exists() or labels_path(path).exists():
                raise InputError(f"{path}: exists already; choose another folder or --seed")
        folder.mkdir(parents=True, exist_ok=True)
        for number, path in paths.items():
            billet = draw_billet(number, head, length_mm, flaws, roughness=roughness)
            np.save(path, billet.scan())
            write_labels(labels_path(path), billet.flaws)
            click.echo(f"{path}: simulated, {billet.length_mm:.0f} mm, flaws: {flaws}")
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from error
    click.echo(f"To inspect them: billetscan inspect {folder}/*.npy --dx {dx_mm:g} --dy {dy_mm:g}")
