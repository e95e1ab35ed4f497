"""How a subcommand that judges stored scans is told the recipe."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from billetscan.errors import InputError
from billetscan.inspection.settings import Recipe, Tracking

if TYPE_CHECKING:
    from billetscan.inspection.model import Model


@dataclass(frozen=True)
class Judging:
    model: "Model"
    recipe: Recipe
    tracking: Tracking


def recipe_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes the command what they amount to as `judging`."""

    @click.option(
        "--model", metavar="M", help="A shipped model's name or a model file, in place of the recipe's."
    )
    @click.option(
        "--config", type=click.Path(path_type=Path), help="Judge as the box with this YAML file would."
    )
    @click.option("--recipe", metavar="NAME", help="One of that file's recipes, in place of the active one.")
    @functools.wraps(command)
    def with_judging(model: str | None, config: Path | None, recipe: str | None, **others: Any) -> None:
        from billetscan.inspection.model import load_model

        chosen, tracking = _settings(config, recipe, model)
        command(judging=Judging(load_model(chosen.model), chosen, tracking), **others)

    return with_judging


def _settings(path: Path | None, name: str | None, model: str | None) -> tuple[Recipe, Tracking]:
    if path is None:
        if name:
            raise InputError("--recipe needs --config, the file that holds it")
        return Recipe(model) if model else Recipe(), Tracking()
    from billetscan.config.expected import suggestion
    from billetscan.config.loading import load_config
    from billetscan.runtime.model_files import model_in_force

    config = load_config(path)
    if name and name not in config.recipes:
        raise InputError(f"{path}: has no recipe {name!r}; {suggestion(name, config.recipes)}")
    name = name or config.active_recipe
    return replace(config.recipes[name], model=model or model_in_force(config, name)), config.tracking
