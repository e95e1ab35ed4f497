"""`billetscan check`: validates a configuration without touching a head or the PLC."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from billetscan.errors import InputError

if TYPE_CHECKING:
    from billetscan.config.heads import HeadConfig


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
def check(path: Path) -> None:
    """Validate a YAML configuration and the models and the recording that it names."""
    from billetscan.config.loading import load_config
    from billetscan.doctor.cross_checks import list_cross_checks
    from billetscan.doctor.findings import Grade
    from billetscan.heads.conveyor import Conveyor
    from billetscan.heads.replay import validate_recording
    from billetscan.heads.sources import open_sources
    from billetscan.inspection.fitness import too_coarse
    from billetscan.inspection.model import load_model
    from billetscan.inspection.speed_limit import widest_pitch_mm

    config = load_config(path)
    load = functools.cache(load_model)
    for name, recipe in config.recipes.items():
        try:
            load(recipe.model)
        except InputError as error:
            raise InputError(f"{path}: recipes.{name}.model: {error}") from error

    open_sources(config.heads, Conveyor())  # refuses a missing library or recording
    if config.heads[0].type == "replay":
        validate_recording(config.heads)
    for head in config.heads:
        limit_mm_s = widest_pitch_mm(head.geometry, config.recipe) * head.rate_hz
        click.echo(
            f"head {head.name}: {head.points * head.dx_mm:g} mm wide, "
            f"{head.speed_mm_s / 1000:g} m/s, {_wire(head)}"
        )
        if head.line_speed_mm_s > limit_mm_s:
            click.echo(f"  warning: too fast; above {limit_mm_s:.0f} mm/s all steel is uninspected")
    for name, recipe in config.recipes.items():
        click.echo(
            f"recipe {name}{' (active)' if name == config.active_recipe else ''}: flaws from "
            f"{recipe.min_length_mm:g} mm long and {recipe.min_depth_mm:g} mm deep, model {recipe.model}"
        )
        for head in config.heads:
            if warning := too_coarse(head.geometry, recipe):
                click.echo(f"  warning: {warning}")
    if config.panel.has_unreadable_certificate():
        certificate = config.panel.certificate
        click.echo(f"warning: panel.certificate, {certificate}, cannot be read, so the panel will not start")
    for finding in list_cross_checks(config):
        click.echo(f"{finding.subject}: {finding.text}")
        if finding.grade != Grade.OK:
            click.echo(f"  remedy: {finding.remedy}")
    click.echo(f"PLC: Modbus TCP on {config.plc.address}:{config.plc.port}")
    click.echo("The configuration is valid.")


def _wire(head: "HeadConfig") -> str:
    from billetscan.config.heads import needed_baud

    if head.type == "serial":
        return f"{needed_baud(head) / 1e6:.3g} Mbit/s on {head.port}"
    if head.type == "gige":
        bits = head.points * head.rate_hz * (24 if head.reflectance else 16)
        return f"{bits / 1e6:.3g} Mbit/s of 16-bit heights from {head.address}"
    return f"played from {head.file}"
