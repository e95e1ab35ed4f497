"""Loads a configuration: anchors its paths, and checks the keys against each other."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from billetscan.config.expected import suggestion
from billetscan.config.heads import anchored_head, find_head_on_port, head_conflicts
from billetscan.config.plc import plc_conflicts
from billetscan.config.reader import read_yaml
from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.inspection.shipped_models import list_shipped_models


def load_config(path: Path) -> Config:
    config = _anchored(read_yaml(path, Config), path.absolute().parent)
    if conflict := next(_conflicts(config), None):
        raise InputError(f"{path}: {conflict}")
    return config


def _anchored(config: Config, folder: Path) -> Config:
    def model(name: str) -> str:
        return name if name in list_shipped_models() else str(folder / name)

    rtu, certificate = config.plc.rtu, config.panel.certificate
    return replace(
        config,
        plc=replace(config.plc, rtu=rtu and replace(rtu, port=str(folder / rtu.port))),
        panel=replace(config.panel, certificate=certificate and str(folder / certificate)),
        heads=[anchored_head(head, folder) for head in config.heads],
        recipes={name: replace(each, model=model(each.model)) for name, each in config.recipes.items()},
        state_dir=str(folder / config.state_dir),
    )


def _conflicts(config: Config) -> Iterator[str]:
    if config.active_recipe not in config.recipes:
        hint = suggestion(config.active_recipe, config.recipes)
        yield f"active_recipe is {config.active_recipe!r}, which is not among the recipes; {hint}"
    for name, recipe in config.recipes.items():
        if (length := recipe.billet_length) and length.min_mm >= length.max_mm:
            yield f"recipes.{name}.billet_length.min_mm is {length.min_mm:g}; expected less than max_mm"
    yield from head_conflicts(config.heads)
    yield from plc_conflicts(config.plc)
    if (rtu := config.plc.rtu) and (head := find_head_on_port(config.heads, rtu.port)):
        yield f"plc.rtu.port is {rtu.port!r}, which is the port of head {head.name!r}"
    addresses = {config.plc.address, config.panel.address}
    if config.panel.port == config.plc.port and (len(addresses) == 1 or "0.0.0.0" in addresses):
        yield f"panel.port is {config.panel.port}, and so is plc.port; expected a port for each"
    gun_mm, last_head_mm = config.marks.gun_distance_mm, max(head.offset_mm for head in config.heads)
    if gun_mm is not None and gun_mm <= last_head_mm:
        yield f"marks.gun_distance_mm is {gun_mm:g}; expected it past the last head, at {last_head_mm:g} mm"
