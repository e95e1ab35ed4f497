"""A whole box with simulated heads and PLC, and a plain HTTP client for its panel."""

import http.client
import json
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from billetscan.config.schema import PanelConfig
from billetscan.inspection.settings import BilletLength, Recipe
from billetscan.panel.password import set_password
from billetscan.plc.client import UNREACHABLE
from billetscan_tools.faults.box import Box
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.plc import SimulatedPlc
from billetscan_tools.simulator.serial_head import PROFILES_PER_WRITE, SimulatedHead
from tests.support import PATIENCE_S, eventually

PASSWORD = "hot rolled 150"


class Api:
    def __init__(self, panel: PanelConfig):
        self.panel, self.token = panel, None

    def raw(self, method, path, body=None, **headers):
        usual = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self.token}"} if self.token else {}
        )
        with closing(
            http.client.HTTPConnection(self.panel.address, self.panel.port, timeout=PATIENCE_S)
        ) as link:
            link.request(method, path, None if body is None else json.dumps(body), usual | headers)
            response = link.getresponse()
            return response.status, response.read().decode()

    def __call__(self, method, path, body=None):
        status, text = self.raw(method, f"/api/{path}", body)
        assert status < 300, text
        return json.loads(text)

    def get(self, path):
        return self("GET", path)

    def unlock(self):
        self.token = self("POST", "session", {"password": PASSWORD})["token"]
        return self

    def shows(self, state):
        return eventually(lambda: (now := self.get("state"))["state"] == state and now)


class Plant(Box):
    def __init__(self, folder, stack):
        super().__init__(folder, stack)
        self.api, self.url = Api(self.config.panel), self.config.panel.url
        self.config = replace(self.config, panel=replace(self.config.panel, names=["Box7.mill"]))
        # Confirms the ends of any billet, so that the PLC's thread need not keep time with the belt.
        self.config = replace(
            self.config, recipes={"default": Recipe(billet_length=BilletLength(100, 20_000))}
        )
        self.belt = Belt(self.config.heads[0].speed_mm_s)
        self.plc = stack.enter_context(closing(SimulatedPlc(self.config.plc)))
        set_password(str(folder), PASSWORD)
        self.start()
        self.api.shows("failure")
        stopping = threading.Event()
        (cycling := threading.Thread(target=self._cycle, args=(stopping,))).start()
        stack.callback(cycling.join)
        stack.callback(stopping.set)

    def start(self):
        with self.favouring_new_panel():
            super().start()

    @contextmanager
    def favouring_new_panel(self):
        """A loaded machine would never get round to a panel of low priority, or to its teaching."""
        (self.folder / "log").touch()
        logged = len(self.log)
        yield
        eventually(lambda: f"serving {self.url}" in self.log[logged:])
        with suppress(OSError):
            Path(f"/proc/{self.pid('panel')}/autogroup").write_text("0")

    def connect_head(self):
        head, now_s = self.config.heads[0], time.monotonic()
        self.head = self._stack.enter_context(closing(SimulatedHead(head, buffer_s=float("inf"))))
        self.head.show(self.belt.batches(head.geometry, head.rate_hz, PROFILES_PER_WRITE, now_s))
        self.head.start(now_s)
        self.api.shows("normal")

    def convey(self, seed, flaws=0, length_mm=1500, piece_id="", ahead_mm=600):
        """Returns the billet as the API tells it, once its flaws are in the journal."""
        billet, judged = draw_billet(seed, length_mm=length_mm, flaws=flaws), len(self.plc.judgements)
        self.plc.outputs = replace(self.plc.outputs, piece_id=piece_id.encode())
        eventually(lambda: self.api.get("registers")["written"][-1]["value"] == piece_id)
        self.belt.load({"top": next(billet.batches(billet.profiles))}, ahead_mm)
        number = eventually(lambda: self.plc.judgements[judged:])[0].billet

        def filed():
            latest = [each for each in self.api.get("billets?count=1") if each["billet"] == number]
            found = latest and self.api.get(f"billets/{latest[0]['id']}")
            return found and found["verdict"] and len(found["flaws"]) == found["flaw_count"] and found

        return eventually(filed)

    def _cycle(self, stopping):
        while not stopping.wait(0.02):
            with suppress(*UNREACHABLE):
                self.plc.cycle()
