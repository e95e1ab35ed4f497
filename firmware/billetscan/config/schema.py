"""Every key of the configuration, with its range and default. A key's suffix is its unit."""

import os
from typing import Annotated

from msgspec import Meta, Struct, field

from billetscan.config.heads import HeadConfig
from billetscan.config.plc import MarksConfig, PlcConfig
from billetscan.config.values import Address, FilePath, HostName, Name
from billetscan.inspection.settings import Recipe, Tracking

_MIN_PLC_LAG_S = 0.2  # allowed for, however fast the heads are


class JournalConfig(Struct, frozen=True):
    max_mb: Annotated[float, Meta(ge=10, le=1_000_000)] = 2000.0


class PanelConfig(Struct, frozen=True):
    address: Address = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] = 8080
    names: Annotated[list[HostName], Meta(min_length=0, max_length=16)] = []
    certificate: FilePath | None = None
    recordings_mb: Annotated[float, Meta(ge=10, le=1_000_000)] = 2000.0

    @property
    def url(self) -> str:
        return f"{'https' if self.certificate else 'http'}://{self.address}:{self.port}/"

    def has_unreadable_certificate(self) -> bool:
        return bool(self.certificate and not os.access(self.certificate, os.R_OK))


class Config(Struct, frozen=True):
    heads: Annotated[list[HeadConfig], Meta(min_length=1, max_length=4)]
    tracking: Tracking = Tracking()
    recipes: Annotated[dict[Name, Recipe], Meta(min_length=1, max_length=100)] = field(
        default_factory=lambda: {"default": Recipe()}
    )
    active_recipe: Name = "default"
    plc: PlcConfig = PlcConfig()
    marks: MarksConfig = MarksConfig()
    journal: JournalConfig = JournalConfig()
    panel: PanelConfig = PanelConfig()
    state_dir: FilePath = "/var/lib/billetscan"

    @property
    def recipe(self) -> Recipe:
        return self.recipes[self.active_recipe]

    @property
    def max_plc_lag_s(self) -> float:
        """How late the PLC's billet present and line speed may be."""
        return max(_MIN_PLC_LAG_S, self.tracking.presence_slack_mm / self.heads[0].speed_mm_s)

    def head_number(self, name: str) -> int:
        """How the PLC knows a head: by its place, from 1. 0 for a name that no head has."""
        return _place(name, [head.name for head in self.heads])

    def recipe_number(self, name: str) -> int:
        return _place(name, list(self.recipes))


def _place(name: str, names: list[str]) -> int:
    return names.index(name) + 1 if name in names else 0
