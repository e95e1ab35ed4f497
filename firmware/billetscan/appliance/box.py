"""box.yaml: the name, time zone and network of a box that runs the image.

It is apart from billetscan.yaml, so that a mistake in there cannot take the box off the network.
"""

import re
import zoneinfo
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Interface
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from billetscan.config.reader import read_yaml
from billetscan.config.values import Address, Network
from billetscan.errors import InputError

_MAC = r"([0-9A-Fa-f]{2}[:-]){5}[0-9A-Fa-f]{2}"

_Hostname = Annotated[
    str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]{0,62}$", description="letters, digits and hyphens")
]
_PortName = Annotated[
    str,
    Meta(
        pattern=rf"^({_MAC}|[a-z][A-Za-z0-9]{{1,14}})$", description="a name such as enp1s0, or a MAC address"
    ),
]


class Port(Struct, frozen=True):
    port: _PortName
    address: Network
    gateway: Address | None = None
    time_server: Address | None = None
    mtu_bytes: Annotated[int, Meta(ge=1280, le=9216)] = 1500

    @property
    def is_by_mac(self) -> bool:
        return bool(re.fullmatch(_MAC, self.port))

    @property
    def identity(self) -> str:
        """As Linux writes it. Windows and labels write a MAC address in capitals, with hyphens."""
        return self.port.lower().replace("-", ":") if self.is_by_mac else self.port

    def networkd_file(self) -> str:
        lines = [
            "[Match]",
            f"{'MACAddress' if self.is_by_mac else 'Name'}={self.identity}",
            "[Link]",
            f"MTUBytes={self.mtu_bytes}",
            "[Network]",
            f"Address={self.address}",
            "ConfigureWithoutCarrier=yes",  # Modbus can then be served while the cable is out
            self.gateway and f"Gateway={self.gateway}",
            self.time_server and f"NTP={self.time_server}",
        ]
        return "\n".join(filter(None, lines)) + "\n"


class Box(Struct, frozen=True):
    hostname: _Hostname = "billetscan"
    timezone: str = "UTC"
    network: Annotated[list[Port], Meta(min_length=0, max_length=16)] = []
    kernels: Literal["native", "portable"] = "native"


def load_box(path: Path) -> Box:
    box = read_yaml(path, Box)
    if box.timezone not in zoneinfo.available_timezones() - {"localtime"}:
        raise InputError(f"{path}: timezone is {box.timezone!r}; expected one such as Europe/Vienna")
    for at, port in enumerate(box.network):
        if conflict := next(_conflicts(port, box.network[:at]), None):
            raise InputError(f"{path}: network[{at}].{conflict}")
    return box


def _conflicts(port: Port, earlier: list[Port]) -> Iterator[str]:
    own = IPv4Interface(port.address)
    subnet = own.network
    if subnet.num_addresses == 1:
        yield f"address is {port.address}; expected the length of its subnet too, as in {own.ip}/24"
    if own.ip.is_loopback or own.ip.is_multicast or own.ip.is_reserved:
        yield f"address is {port.address}, which no other device can reach; expected one such as 10.0.0.2/24"
    if subnet.num_addresses > 2 and own.ip in (subnet.network_address, subnet.broadcast_address):
        yield f"address is {port.address}, which stands for the whole subnet; expected one address in it"
    if port.gateway and IPv4Address(port.gateway) not in subnet:
        yield f"gateway is {port.gateway}; expected an address in {subnet}"
    for other in earlier:
        if other.identity == port.identity:
            yield f"port is {port.port}, which is already listed"
        if IPv4Interface(other.address).network.overlaps(subnet):
            yield f"address is in the subnet of {other.port}; expected a subnet for each port"
