"""`billetscan backup` and `billetscan restore`: a spare box from one file."""

from pathlib import Path

import click


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.argument("out", metavar="OUT.zip", type=click.Path(path_type=Path))
@click.option("--recordings", is_flag=True, help="Add the panel's recordings, which may take gigabytes.")
def backup(config: Path, out: Path, recordings: bool) -> None:
    """Write the settings, models, journal and panel password into one file. The box may be running."""
    from billetscan.appliance.backups import write_backup

    names = write_backup(config, out, recordings)
    click.echo("\n".join((f"{out}: {out.stat().st_size / 1e6:.1f} MB", *(f"  {name}" for name in names))))
    if not recordings:
        click.echo("The panel's recordings are left out; --recordings adds them.")


@click.command()
@click.argument("file", metavar="BACKUP.zip", type=click.Path(path_type=Path))
@click.argument("config", type=click.Path(path_type=Path, dir_okay=False))
def restore(file: Path, config: Path) -> None:
    """Put a backup in place, with its configuration at CONFIG. What it replaces is kept."""
    from billetscan.appliance.restoring import restore_backup

    for folder in restore_backup(file, config):
        click.echo(f"What was there before is in {folder}")
    click.echo(f"Restored. Start the box, then: billetscan doctor {config}")
