"""Which taught models stand in for the recipes' own. A file of its own, so that a backup takes it along."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from os.path import realpath
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.files import write_whole

FILE_NAME = "activated.json"

_MODELS_KEPT = 5  # for each recipe

log = logging.getLogger(__name__)


class _Activation(Struct, frozen=True):
    configured: str  # they lapse when the configuration names another model
    models: tuple[str, ...]


class _File(Struct, frozen=True):
    version: Literal[1]
    recipes: dict[str, _Activation]


class Activations:
    def __init__(self, config: Config) -> None:
        self.models: dict[str, tuple[str, ...]] = {}  # by recipe: the last is in use, the others came before
        self.lapsed: list[str] = []
        self.failing = False
        self._recipes, self._path = config.recipes, Path(config.state_dir, FILE_NAME)
        self._saver = ThreadPoolExecutor(1, "activations")  # no alarm waits for the disk
        self._saving: Future[None] | None = None
        for name, each in self._load().items():
            recipe = self._recipes.get(name)
            # A model's path is spelled as the configuration's was, which may be through a link or `..`.
            if recipe and realpath(recipe.model) == realpath(each.configured) and each.models:
                self.models[name] = each.models
            else:
                self.lapsed.append(name)

    @property
    def is_saving(self) -> bool:
        return bool(self._saving and not self._saving.done())

    def activate(self, recipe: str, model: str) -> None:
        if model in self._of(recipe)[-1:]:
            raise InputError(f"{model} is active already")
        self._set(recipe, (*self._of(recipe), model)[-_MODELS_KEPT:])

    def roll_back(self, recipe: str) -> None:
        if not self._of(recipe):
            raise InputError(f"recipe {recipe!r} has its configured model already")
        self._set(recipe, self._of(recipe)[:-1])

    def save(self) -> None:
        recipes = {name: _Activation(self._recipes[name].model, each) for name, each in self.models.items()}
        self._saving = self._saver.submit(self._write, msgspec.json.encode(_File(1, recipes)))

    def _of(self, recipe: str) -> tuple[str, ...]:
        if recipe not in self._recipes:
            raise InputError(f"there is no recipe {recipe!r}")
        return self.models.get(recipe, ())

    def _set(self, recipe: str, models: tuple[str, ...]) -> None:
        self.models = {name: each for name, each in (self.models | {recipe: models}).items() if each}
        self.save()

    def _load(self) -> dict[str, _Activation]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_File).recipes
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            log.error("cannot read %s, so every recipe has its configured model: %s", self._path, error)
            self.failing = True
        return {}

    def _write(self, content: bytes) -> None:
        try:
            write_whole(self._path, content)
            self.failing = False
        except OSError as error:
            log.error("cannot write %s, so a restart would undo the change: %s", self._path, error)
            self.failing = True
