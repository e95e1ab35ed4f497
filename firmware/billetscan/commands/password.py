"""`billetscan password`: lets the panel change things."""

from pathlib import Path

import click


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
@click.option("--remove", is_flag=True, help="Remove it, so that the panel only shows.")
def password(path: Path, remove: bool) -> None:
    """Set the password that every change from the panel needs. It holds at once, and locks open panels."""
    from billetscan.config.loading import load_config
    from billetscan.panel.password import set_password

    state_dir = load_config(path).state_dir
    new = None if remove else click.prompt("New password", hide_input=True, confirmation_prompt=True)
    set_password(state_dir, new)
    click.echo("The password is removed." if remove else "The password is set.")
