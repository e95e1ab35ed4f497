"""Somebody at the panel, by way of its API."""

import json
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from billetscan.config.schema import Config
from billetscan.panel.password import set_password
from billetscan_tools.bench.live import repeating

_PASSWORD = "for the benchmark"
_POLLS_S = {"state": 0.3, "map": 0.12, "billets?count=6": 1.0}  # as the Line screen, which asks the most


class Visitor:
    def __init__(self, config: Config) -> None:
        self._config, self._token = config, ""
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # the panel is local

    def log_in(self) -> None:
        set_password(self._config.state_dir, _PASSWORD)
        self._token = self.call("POST", "session", {"password": _PASSWORD})["token"]

    def call(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._token}"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self._config.panel.url}api/{path}", data, headers, method=method)
        with self._opener.open(request, timeout=30) as response:
            return json.load(response)

    @contextmanager
    def watching(self, screens: int = 1) -> Iterator[None]:
        with ExitStack() as stack:
            for path, interval_s in _POLLS_S.items():
                stack.enter_context(repeating(partial(self.call, "GET", path), interval_s, screens))
            yield
