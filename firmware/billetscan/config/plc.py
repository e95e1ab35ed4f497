"""The `plc` and `marks` sections of the configuration."""

from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import Annotated, Literal

from msgspec import Meta, Struct

from billetscan.config.values import Address, FilePath, Network

WordOrder = Literal["high_first", "low_first"]


class RtuConfig(Struct, frozen=True):
    port: FilePath
    baud: Annotated[int, Meta(ge=9600, le=4_000_000)] = 19_200
    parity: Literal["even", "odd", "none"] = "even"
    stop_bits: Annotated[int, Meta(ge=1, le=2)] = 1
    unit: Annotated[int, Meta(ge=1, le=247)] = 1


class PlcConfig(Struct, frozen=True):
    address: Address = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] = 5020
    clients: Annotated[list[Network], Meta(min_length=0, max_length=64)] = []
    word_order: WordOrder = "high_first"
    heartbeat_timeout_s: Annotated[float, Meta(ge=0.1, le=60)] = 2.0
    rtu: RtuConfig | None = None
    piece_id_byte_order: Literal["high_first", "low_first"] = "high_first"
    piece_id_format: Literal["zero_terminated", "siemens_string"] = "zero_terminated"


class MarksConfig(Struct, frozen=True):
    """How a flaw's extent becomes a length to paint."""

    margin_mm: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    slip_percent: Annotated[float, Meta(ge=0, le=10)] = 0.0
    min_length_mm: Annotated[float, Meta(ge=0, le=2000)] = 0.0
    merge_distance_mm: Annotated[float, Meta(ge=0, le=5000)] = 0.0
    gun_distance_mm: Annotated[float, Meta(ge=1, le=200_000)] | None = None
    shadow: bool = False


def plc_conflicts(plc: PlcConfig) -> Iterator[str]:
    if not plc.clients and not IPv4Address(plc.address).is_loopback:
        yield (
            f"plc.address is {plc.address}, but plc.clients is empty, so no PLC could connect; "
            "list the PLC's address, as in clients: [192.168.0.10]"
        )
