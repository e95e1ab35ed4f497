"""`billetscan convert`: writes any readable scan as an array in mm."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from billetscan.commands.options import scan_options
from billetscan.errors import InputError
from billetscan.files import check_writable
from billetscan.scan_files.scan import HeightMap
from billetscan.scan_files.settings import Reading

if TYPE_CHECKING:
    from billetscan.arrays import Floats


@click.command()
@click.argument("source", metavar="IN", type=click.Path(path_type=Path, readable=False))
@click.argument("target", metavar="OUT.npy", type=click.Path(path_type=Path, readable=False))
@scan_options
@click.option("--head", metavar="NAME", help="Which head of a recording, if it has several.")
def convert(source: Path, target: Path, reading: Reading, head: str | None) -> None:
    """Write a scan as an array in mm: a row per profile, larger is nearer the head, NaN is no return."""
    import numpy as np

    from billetscan.scan_files.reading import is_recording, read_heights
    from billetscan.scan_files.table import blocks

    if target.suffix.lower() != ".npy":
        raise InputError(f"{target}: the name of the output must end in .npy")
    if os.path.realpath(source) == os.path.realpath(target):
        raise InputError(f"{target}: is the input; give the output another name")
    check_writable(target)
    if head and not is_recording(source):
        raise InputError(f"{source}: holds one scan; --head is for recordings")
    heights = _recorded(source, head) if is_recording(source) else read_heights(source, reading)
    _save(target, heights.height_mm)
    profiles, points = heights.height_mm.shape
    across, along = (f"{mm:.6g} mm" if mm else "unknown" for mm in (heights.dx_mm, heights.dy_mm))
    missing = sum(np.count_nonzero(np.isnan(block)) for block in blocks(heights.height_mm))
    click.echo(f"{target}: {profiles} profiles x {points} points, {missing} missing, dx {across}, dy {along}")


def _recorded(path: Path, name: str | None) -> HeightMap:
    from billetscan.heads.recording import read_recording
    from billetscan.scan_files.recordings import recorded_scans

    recording = read_recording(path)
    chosen = [head for head in recording.heads if name in (None, head.name)]
    if len(chosen) != 1:
        names = ", ".join(repr(head.name) for head in recording.heads)
        raise InputError(f"{path}: give --head with one of its heads: {names}")
    (scan,) = recorded_scans(recording, chosen)
    return HeightMap(scan.height_mm, scan.head.dx_mm, scan.head.dy_mm)


def _save(path: Path, height_mm: "Floats") -> None:
    """By way of a draft, so that a full disk leaves an older file whole."""
    import numpy as np

    draft = path.with_name(f".billetscan-{os.getpid()}.npy")
    try:
        try:
            np.save(draft, height_mm)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
