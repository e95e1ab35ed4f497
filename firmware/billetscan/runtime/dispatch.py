"""Turns the PLC's commands into orders for the line."""

import functools

from billetscan.config.schema import Config
from billetscan.heads.conveyor import to_moving_speed_mm_s
from billetscan.inspection.line import Line
from billetscan.inspection.model import Model, load_model
from billetscan.inspection.orders import Order, Standard, fingerprint
from billetscan.plc.messages import Commands


class Dispatch:
    """Loads every recipe's model at once, so that no switch waits for a file or can fail on one."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._recipe, self._nominal_mm_s = config.active_recipe, config.heads[0].speed_mm_s
        self._standards: dict[str, Standard] = {}
        load = functools.cache(load_model)
        for name, recipe in config.recipes.items():
            self.swap_model(name, load(recipe.model))
        self._configured = dict(self._standards)

    @property
    def standard(self) -> Standard:
        return self._standards[self._recipe]

    def create_line(self, first_billet: int) -> Line:
        config, standard = self._config, self.standard
        heads = [head.geometry for head in config.heads]
        return Line(
            heads, standard.model, standard.recipe, config.tracking, first_billet, True, config.max_plc_lag_s
        )

    def swap_model(self, recipe: str, model: Model) -> None:
        """From any thread. It holds from the next billet of that recipe."""
        self._standards[recipe] = Standard(self._config.recipes[recipe], model, recipe, fingerprint(model))

    def restore_model(self, recipe: str) -> None:
        self._standards[recipe] = self._configured[recipe]

    def follow(self, commands: Commands, line: Line, now_s: float) -> None:
        # A silent PLC has not changed the product, but the next billet is surely not the piece it last named.
        self._recipe = commands.recipe or self._recipe
        speed_mm_s = to_moving_speed_mm_s(commands.line_speed_mm_s or self._nominal_mm_s)
        line.command(Order(self.standard, commands.piece_id or ""), commands, now_s, speed_mm_s)
