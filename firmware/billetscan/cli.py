"""The `billetscan` command. Subcommands are entry points, imported only when asked for."""

from importlib.metadata import entry_points
from typing import Any, cast

import click

from billetscan.errors import InputError

_COMMANDS = "billetscan.commands"


def describe_memory_error(error: MemoryError) -> str:
    """NumPy's message names the size of the allocation. Python's own is empty."""
    return f"out of memory: {error}" if str(error) else "out of memory"


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group=_COMMANDS).names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for entry in entry_points(group=_COMMANDS, name=cmd_name):
            return cast(click.Command, entry.load())
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _Refusal(str(error)) from error
        except MemoryError as error:
            raise _Refusal(describe_memory_error(error)) from error
        except ModuleNotFoundError as error:
            raise _Refusal(
                f"this command needs {error.name}: run ./install.sh, or install with the extra `tools`"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="billetscan")
def main() -> None:
    """Find surface flaws on steel billets and tell the PLC where to paint."""
