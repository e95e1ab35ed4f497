"""Runs a box on stored state and requests every readable route, with its optional parts filled."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing

from msgspec.structs import replace

from billetscan_tools.faults.box import Box
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import draw_billet
from billetscan_tools.simulator.plc import SimulatedPlc
from billetscan_tools.simulator.serial_head import PROFILES_PER_WRITE, SimulatedHead
from tests.panel.plant import PASSWORD, Api
from tests.support import eventually

JOURNAL_ROUTES = ("billets/2", "billets/2/flaws/1", "unreviewed", "events")


def _has_live_measurements(reply):
    (head,) = reply["heads"]
    return head["gauge"] and None not in head["gauge"].values() and any(head["profile_mm"] or ())


def collect_replies(state_directory):
    """Returns the decoded JSON by route, and the text of `/metrics` and `billets.csv`."""
    with ExitStack() as stack:
        box = Box(state_directory, stack)
        box.start()
        api = Api(box.config.panel)
        replies = {"POST session": eventually(lambda: api("POST", "session", {"password": PASSWORD}))}
        api.token = replies["POST session"]["token"]

        def request_until(route, is_complete, before_request=lambda: None):
            def request_route():
                before_request()
                replies[route] = api.get(route)
                return is_complete(replies[route])

            eventually(request_route)

        # Before a PLC connects, the alarms and verdicts of the stored queue file still wait.
        request_until("state", lambda reply: reply["plc"] and reply["state"] == "failure")
        replies["state without a head"] = replies["state"]
        api("PUT", "test-mark", {"head": "top", "start_mm": 400, "length_mm": 50})
        request_until("registers", lambda reply: reply["test_mark"])
        request_until("billets", lambda reply: all(billet["verdict"] for billet in reply))
        replies |= {route: api.get(route) for route in ("box", "session", *JOURNAL_ROUTES)}
        replies["error"] = json.loads(api.raw("GET", "/api/billets/999")[1])

        head = box.config.heads[0]
        belt, start_s = Belt(head.speed_mm_s), time.monotonic()
        simulated_head = stack.enter_context(closing(SimulatedHead(head, buffer_s=float("inf"))))
        simulated_head.show(belt.batches(head.geometry, head.rate_hz, PROFILES_PER_WRITE, start_s))
        simulated_head.start(start_s)
        plc = stack.enter_context(closing(SimulatedPlc(box.config.plc)))
        plc.outputs = replace(plc.outputs, recipe=1, line_speed_mm_s=round(head.speed_mm_s))
        request_until("state", lambda reply: reply["state"] == "normal", plc.cycle)

        billet = draw_billet(1, length_mm=600, flaws=1)
        scan = next(billet.batches(billet.profiles))

        def keep_billet_on_belt():
            """The panel samples live profiles, so on a loaded machine it may miss a whole billet."""
            nonlocal loaded_count
            plc.cycle()
            api.get("map")
            if loaded_count <= sum(judgement.billet > last_billet for judgement in plc.judgements):
                belt.load({"top": scan}, 600)
                loaded_count += 1

        loaded_count, last_billet = 0, replies["billets"][0]["billet"]
        for route, is_complete in (
            ("heads", _has_live_measurements),
            ("map", lambda reply: reply["alarms"] and reply["billet"]["verdict"]),
            ("state", lambda reply: reply["billet"]["verdict"] and reply["plc"]["line_speed_mm_s"]),
        ):
            request_until(route, is_complete, keep_billet_on_belt)
        # Trends cover the last 24 h, so move the stored rows into that interval.
        with closing(sqlite3.connect(state_directory / "journal.sqlite")) as database, database:
            database.execute("UPDATE billets SET started_unix_s = ?", (time.time(),))
            database.execute("UPDATE readings SET unix_s = ?", (time.time(),))
        replies["trends"] = api.get("trends")
        request_until("teaching", lambda reply: reply["recipes"][0]["loaded"])
        return replies | {path: api.raw("GET", path)[1] for path in ("/metrics", "/api/billets.csv")}
