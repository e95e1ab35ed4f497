"""Keeps the inspector's models in step with those that were activated from the panel."""

import logging
import threading

from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.inspection.model import load_model
from billetscan.runtime.dispatch import Dispatch
from billetscan.runtime.model_files import model_path

log = logging.getLogger(__name__)


class TaughtModels:
    def __init__(self, config: Config, dispatch: Dispatch) -> None:
        self.loaded: dict[str, str | None] = {}  # as in `Condition.models`
        self._config, self._dispatch = config, dispatch
        self._wanted: dict[str, str] = {}
        self._loader: threading.Thread | None = None

    def follow(self, wanted: dict[str, str] | None) -> None:
        """In a thread, so that no alarm waits for a file."""
        if wanted not in (None, self._wanted) and not (self._loader and self._loader.is_alive()):
            self._loader = threading.Thread(target=self.load, args=(wanted,), name="models", daemon=True)
            self._loader.start()

    def load(self, wanted: dict[str, str] | None) -> None:
        """A recipe whose taught model is unusable has its configured one."""
        self._wanted = wanted or {}
        loaded = {recipe: self._swap(recipe, name) for recipe, name in self._wanted.items()}
        for recipe in self._config.recipes:
            if not loaded.get(recipe):
                self._dispatch.restore_model(recipe)
        self.loaded = loaded

    def _swap(self, recipe: str, name: str) -> str | None:
        if self.loaded.get(recipe) != name:
            try:
                self._dispatch.swap_model(recipe, load_model(str(model_path(self._config, name))))
            except InputError as error:
                log.error("recipe %s: %s", recipe, error)
                return None
        return name
