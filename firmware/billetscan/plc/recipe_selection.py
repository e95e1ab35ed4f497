"""The recipe that the PLC last selected. It is kept in the ledger, so no restart or zero undoes it."""

from billetscan.config.schema import Config
from billetscan.plc.ledger import Ledger


class RecipeSelection:
    def __init__(self, ledger: Ledger, config: Config) -> None:
        self._ledger, self._config = ledger, config
        self._names = dict(enumerate(config.recipes, start=1))

    @property
    def name(self) -> str | None:
        """The latest selection that is configured, if any."""
        return self._ledger.selected_recipe if self._ledger.selected_recipe in self._config.recipes else None

    @property
    def is_unknown(self) -> bool:
        return bool(self._ledger.unknown_recipe) or self._ledger.selected_recipe != self.name

    def select_number(self, number: int, has_heartbeat: bool) -> bool:
        """Applies the recipe register, in which 0 changes nothing. Returns whether the ledger changed."""
        ledger = self._ledger
        previous = ledger.selected_recipe, ledger.unknown_recipe
        if number in self._names:
            ledger.unknown_recipe = 0
            if has_heartbeat:
                ledger.selected_recipe = self._names[number]
        elif number:
            ledger.unknown_recipe = number
        return previous != (ledger.selected_recipe, ledger.unknown_recipe)

    def apply_config(self) -> str | None:
        """Adapts a loaded selection to the configuration. Returns a message if that discards it."""
        ledger, active_recipe = self._ledger, self._config.active_recipe
        self.select_number(ledger.unknown_recipe, has_heartbeat=True)  # it may have been added since
        selection = ledger.unknown_recipe or ledger.selected_recipe
        is_overridden = ledger.active_recipe not in (None, active_recipe)
        is_obsolete = len(self._names) == 1 and ledger.selected_recipe != self.name
        ledger.active_recipe = active_recipe
        if not selection or not (is_overridden or is_obsolete):
            return None
        ledger.selected_recipe, ledger.unknown_recipe = None, 0
        return f"the configuration changed, so {active_recipe!r} replaces the PLC's selection {selection!r}"
