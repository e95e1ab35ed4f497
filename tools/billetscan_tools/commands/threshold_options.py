"""How a subcommand is told the thresholds of the 40 features."""

import functools
from collections.abc import Callable
from typing import Any

import click

from billetscan.errors import InputError
from billetscan.inspection.features import Thresholds

_threshold_option = functools.partial(click.option, type=float, metavar="MM", show_default=True)


def threshold_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command what they amount to as `thresholds`."""

    @_threshold_option("--depth-threshold", default=Thresholds.depth_mm, help="T of features 22 to 40.")
    @_threshold_option("--detail-threshold", default=Thresholds.detail_mm, help="T of features 6 to 9.")
    @functools.wraps(command)
    def with_thresholds(depth_threshold: float, detail_threshold: float, **others: Any) -> None:
        try:
            thresholds = Thresholds(depth_threshold, detail_threshold)
        except ValueError as error:
            raise InputError(str(error)) from error
        command(thresholds=thresholds, **others)

    return with_thresholds
