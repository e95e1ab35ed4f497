"""Options that subcommands share: numbers in a range, and what a scan file leaves unsaid."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import click

from billetscan.scan_files.settings import Reading


class NumberRange(click.FloatRange):
    """click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def _positive(_context: click.Context, _option: click.Parameter, length_mm: float | None) -> float | None:
    if length_mm is not None and not 0 < length_mm < math.inf:
        raise click.BadParameter(f"{length_mm:g} is not a length above 0")
    return length_mm


_length_option = functools.partial(click.option, type=float, metavar="MM", callback=_positive)


def scan_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command what they amount to as `reading`."""

    @_length_option("--dx", "dx_mm", help="Pitch across, between points, in place of the file's.")
    @_length_option("--dy", "dy_mm", help="Pitch along, between profiles, in place of the file's.")
    @_length_option("--dz", "dz_mm", help="Height of one stored unit, in place of the file's.")
    @click.option(
        "--missing", type=float, multiple=True, metavar="CODE", help="A stored value that means no return."
    )
    @click.option("--z-away", is_flag=True, help="Stored values grow away from the head.")
    @click.option(
        "--empty-rows",
        type=click.Choice(["skip", "blind"]),
        help="Whether a CSV line of bare separators is nothing, or a profile that saw nothing.",
    )
    @functools.wraps(command)
    def with_reading(**options: Any) -> None:
        reading = Reading(**{field.name: options.pop(field.name) for field in dataclasses.fields(Reading)})
        command(reading=reading, **options)

    return with_reading
