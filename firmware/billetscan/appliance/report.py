"""Says how the boot went, on the console and in STATUS.txt on the setup partition."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from billetscan.appliance import places
from billetscan.appliance.files import write_with_folder
from billetscan.appliance.readiness import awaited_trouble


def network_ports() -> dict[str, str]:
    """The MAC address of each, by its name."""
    ports = sorted(device.parent for device in Path("/sys/class/net").glob("*/device"))
    return {port.name: places.text_of(port / "address") for port in ports}


def publish(state: str) -> None:
    addresses = subprocess.run(["ip", "-brief", "address"], capture_output=True, text=True).stdout
    states = {name: rest for name, *rest in map(str.split, addresses.splitlines())}
    ports = (f"  {name}  {mac}  {' '.join(states.get(name, ()))}" for name, mac in network_ports().items())
    paragraphs = (
        f"{socket.gethostname()}, version {places.text_of(places.VERSION)}, at {time.strftime('%F %T %Z')}",
        state,
        places.text_of(places.SETUP_NOTES),
        places.text_of(places.UPDATE_OUTCOME),
        "\n".join(("Network ports:", *ports)),
    )
    text = "\n\n".join(filter(None, paragraphs)) + "\n\n"
    places.CONSOLE_NOTICE.write_text(text.replace("\\", "\\\\"))  # agetty has escapes
    with suppress(OSError):  # the notes already say that the partition is unusable
        write_with_folder(places.SETUP_PARTITION / "STATUS.txt", text.encode())
    os.sync()  # the next thing may be a pulled plug, to read this on a laptop


if __name__ == "__main__":
    trouble = awaited_trouble()
    publish(
        f"NOT INSPECTING: {trouble}" if trouble else "Started. The PLC and the panel show each head's state."
    )
    subprocess.run(["agetty", "--reload"])
