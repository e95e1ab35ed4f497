"""The parts of the panel, put together."""

import asyncio
import socket

from billetscan.config.schema import Config
from billetscan.panel.liaison import Liaison
from billetscan.panel.library import Library
from billetscan.panel.lock import Lock
from billetscan.panel.lookout import Lookout
from billetscan.panel.recording import Recording
from billetscan.panel.teaching import Teaching
from billetscan.runtime.tap import Tap


class Panel:
    def __init__(self, config: Config, channel: socket.socket, taps: dict[str, Tap]) -> None:
        self.config = config
        self.summing = asyncio.Lock()  # trends take long, and must leave threads for the rest
        self.lock = Lock(config.state_dir)
        self.liaison = Liaison(channel)
        self.library = Library(config)
        self.recording = Recording(config, self.library)
        self.lookout = Lookout(config, self.liaison, taps, self.recording)
        self.teaching = Teaching(config, self.library, self.liaison)
