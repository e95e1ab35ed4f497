"""The `heads` section of the configuration, and the checks of its keys against each other."""

from collections.abc import Iterator, Sequence
from os.path import realpath
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import fields, replace

from billetscan.config.values import Address, FilePath, Name
from billetscan.heads.serial_protocol import frame_bytes
from billetscan.profiles import HeadGeometry

_BITS_PER_BYTE = 10  # with the start and stop bits of 8N1

_Auto = Literal["auto"]
_Coordinate = Annotated[float, Meta(ge=-100_000, le=100_000)]
_Step = Annotated[float, Meta(ge=0.0001, le=1)]
_Features = Annotated[dict[str, str], Meta(min_length=1, max_length=200)]


class HeadConfig(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A default of 0 or of no text stands for a key that is not set."""

    name: Name
    type: Literal["gige", "serial", "replay"]
    points: Annotated[int, Meta(ge=200, le=4096)]
    dx_mm: Annotated[float, Meta(ge=0.02, le=1)]
    dy_mm: Annotated[float, Meta(ge=0.05, le=5)]
    rate_hz: Annotated[float, Meta(ge=10, le=50_000)]  # profiles a second at full line speed
    offset_mm: Annotated[float, Meta(ge=0, le=20_000)] = 0.0
    timeout_s: Annotated[float, Meta(ge=0.2, le=60)] = 0.5
    reflectance: bool = False
    height_step_mm: _Step | _Auto = "auto"
    min_height_mm: _Coordinate = -100_000.0
    max_height_mm: _Coordinate = 100_000.0
    position: Literal["encoder", "fixed", "plc"] = "encoder"
    encoder_step_mm: Annotated[float, Meta(ge=0.0001, le=5)] = 0.0
    encoder_counts_down: bool = False
    line_speed_mm_s: Annotated[float, Meta(ge=1, le=20_000)] = 0.0

    port: FilePath = ""
    baud: Annotated[int, Meta(ge=9600, le=100_000_000)] | Literal["unlimited"] = 0

    address: Address = ""
    chunks: Literal["none", "sick", "at"] = "none"
    trigger: Literal["free", "encoder"] = "free"
    frame_profiles: Annotated[int, Meta(ge=1, le=64)] = 32
    packet_bytes: Annotated[int, Meta(ge=576, le=16_000)] = 1500
    height_offset_mm: _Coordinate | _Auto = "auto"
    invalid_value: Annotated[int, Meta(ge=0, le=65_535)] | Literal["auto", "none"] = "auto"
    z_grows_away: bool = False
    x_step_mm: _Step | _Auto = "auto"
    left_mm: _Coordinate | _Auto = "auto"
    features: Annotated[list[_Features], Meta(min_length=0, max_length=200)] = []

    file: FilePath = ""
    loop: bool = False
    full_speed: bool = False

    @property
    def geometry(self) -> HeadGeometry:
        return HeadGeometry(self.name, self.points, self.dx_mm, self.dy_mm, self.offset_mm)

    @property
    def has_background(self) -> bool:
        """Whether returns from the empty conveyor are expected, and told from steel by `min_height_mm`."""
        return _has(self, "min_height_mm")

    @property
    def speed_mm_s(self) -> float:
        return self.rate_hz * self.dy_mm


_DEFAULTS: dict[str, object] = {field.name: field.default for field in fields(HeadConfig)} | {"features": []}
_OWN_KEYS = {
    "serial": ("port", "baud"),
    "gige": (
        *("address", "chunks", "trigger", "frame_profiles", "packet_bytes", "features"),
        *("height_offset_mm", "invalid_value", "z_grows_away", "x_step_mm", "left_mm"),
    ),
    "replay": ("file", "loop", "full_speed"),
}
_NEEDED_KEYS = {
    ("type", "serial"): ("port", "baud", "height_step_mm"),
    ("type", "gige"): ("address",),
    ("type", "replay"): ("file",),
    ("position", "encoder"): ("encoder_step_mm",),
    ("position", "fixed"): ("line_speed_mm_s",),
}


def needed_baud(head: HeadConfig) -> int:
    return round(frame_bytes(head.points, head.reflectance) * head.rate_hz * _BITS_PER_BYTE)


def anchored_head(head: HeadConfig, folder: Path) -> HeadConfig:
    return replace(
        head, **{key: str(folder / getattr(head, key)) for key in ("port", "file") if _has(head, key)}
    )


def head_conflicts(heads: Sequence[HeadConfig]) -> Iterator[str]:
    for at, head in enumerate(heads):
        for conflict in (*_missing_keys(head), *_wire_conflicts(head), *_clashes(head, heads[:at])):
            yield f"heads[{at}].{conflict}"


def find_head_on_port(heads: Sequence[HeadConfig], port: str) -> HeadConfig | None:
    """The first serial head that opens the device `port`, by that name or through a symbolic link."""
    serial_heads = (head for head in heads if head.type == "serial" and head.port)
    return next((head for head in serial_heads if realpath(head.port) == realpath(port)), None)


def _has(head: HeadConfig, key: str) -> bool:
    return bool(getattr(head, key) != _DEFAULTS[key])


def _missing_keys(head: HeadConfig) -> Iterator[str]:
    for (choice, value), keys in _NEEDED_KEYS.items():
        if getattr(head, choice) == value and (head.type != "replay" or choice == "type"):
            yield from (
                f"{key} is missing, and {choice}: {value} needs it" for key in keys if not _has(head, key)
            )


def _wire_conflicts(head: HeadConfig) -> Iterator[str]:
    if head.type == "replay":  # it ignores the keys of the head that it stands in for
        return
    for kind, keys in _OWN_KEYS.items():
        if kind != head.type:
            yield from (
                f"{key} is a key of type: {kind}, not of {head.type}" for key in keys if _has(head, key)
            )
    if head.min_height_mm >= head.max_height_mm:
        yield f"min_height_mm is {head.min_height_mm:g}; expected less than max_height_mm"
    if head.encoder_step_mm > head.dy_mm:
        yield (
            f"encoder_step_mm is {head.encoder_step_mm:g}; "
            f"expected at most dy_mm, {head.dy_mm:g} mm, or profiles would share a position"
        )
    if head.line_speed_mm_s and head.position != "fixed":
        yield f"line_speed_mm_s has no effect with position: {head.position}; expected position: fixed"
    if head.type == "gige" and head.position == "encoder" and head.chunks == "none":
        yield "chunks is none, so no encoder count arrives; expected sick or at, or another position"
    if head.trigger == "encoder" and head.position != "encoder":
        yield f"trigger is encoder, which needs position: encoder, not {head.position}"
    if head.type == "serial" and isinstance(head.baud, int) and head.baud < needed_baud(head):
        yield (
            f"baud is {head.baud}, but {head.points} points at {head.rate_hz:g} Hz need "
            f"{needed_baud(head)} bit/s; lower points or rate_hz, or use a faster link"
        )


def _clashes(head: HeadConfig, earlier: Sequence[HeadConfig]) -> Iterator[str]:
    is_replay = head.type == "replay"
    for key in ("name",) if is_replay else ("name", "address"):
        if (value := getattr(head, key)) and value in (getattr(each, key) for each in earlier):
            yield f"{key} is {value!r}, which an earlier head already has"
    if head.type == "serial" and head.port and (owner := find_head_on_port(earlier, head.port)):
        yield f"port is {head.port!r}, which is the port of head {owner.name!r}"
    for first in earlier[:1]:
        if is_replay != (first.type == "replay"):
            yield f"type is {head.type}, but live heads and a replay cannot share a line"
        for key in _OWN_KEYS["replay"] if is_replay else ("position", "line_speed_mm_s"):
            if getattr(head, key) != getattr(first, key):
                yield f"{key} differs from that of the first head; expected the same on one line"
