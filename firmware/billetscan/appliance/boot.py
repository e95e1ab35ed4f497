"""The image's first step, before the network is up: takes the settings and applies box.yaml."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from billetscan.appliance import places
from billetscan.appliance.box import Box, load_box
from billetscan.appliance.report import network_ports, publish
from billetscan.appliance.setup_partition import synchronise
from billetscan.errors import InputError
from billetscan.files import write_whole


def _take_settings() -> Iterator[str]:
    if not places.SETUP_PARTITION.is_mount():
        yield "The setup partition is damaged or missing. The box goes on with the settings that it has."
        return
    try:
        yield from synchronise(places.SETUP_PARTITION, places.CONFIG)
    except Exception as error:  # noqa: BLE001  whatever it is, the box must get its addresses
        yield f"The settings were not all taken: {error}"


def _latest_good_box(path: Path) -> tuple[Box, list[str]]:
    """The file may have been edited over SSH, where nothing checks it."""
    last_good = path.with_name(f".good-{path.name}")
    try:
        box = load_box(path)
    except InputError as error:
        with suppress(InputError):
            return load_box(last_good), [f"{error}. The box goes on without this change."]
        return Box(), [f"{error}. Every port asks for an address by DHCP."]
    with suppress(OSError):  # a full disk must not take the box off the network
        if not last_good.exists() or last_good.read_bytes() != path.read_bytes():
            write_whole(last_good, path.read_bytes())
    return box, []


def _apply(box: Box, portable_cpu: str) -> Iterator[str]:
    socket.sethostname(box.hostname)
    Path("/run/billetscan-localtime").unlink(missing_ok=True)
    Path("/run/billetscan-localtime").symlink_to(f"/usr/share/zoneinfo/{box.timezone}")
    portable = f"NUMBA_CPU_NAME={portable_cpu}\nNUMBA_CPU_FEATURES=\n"
    Path("/run/billetscan-environment").write_text(portable if box.kernels == "portable" else "")
    networkd = Path("/run/systemd/network")
    networkd.mkdir(exist_ok=True)
    present = {word for port in network_ports().items() for word in port}
    for at, port in enumerate(box.network):
        (networkd / f"50-billetscan-{at:02}.network").write_text(port.networkd_file())
        if port.identity not in present:
            yield f"{places.BOX_FILE} names the port {port.port}, which this box does not have."


def main(portable_cpu: str) -> None:
    notes = list(_take_settings())
    os.umask(0o022)  # what follows is read by other services
    box, refusals = _latest_good_box(places.CONFIG.with_name(places.BOX_FILE))
    notes += [*refusals, *_apply(box, portable_cpu)]
    places.SETUP_NOTES.write_text("\n".join(notes), errors="replace")
    print(*notes, sep="\n")
    publish("Starting. The first start of a version compiles for this CPU, which takes a few minutes.")


if __name__ == "__main__":
    main(sys.argv[1])
