"""The line as it is now: its state, the passing billet and the heads."""

import socket
import time
from importlib.metadata import version
from typing import Any

from aiohttp import web
from msgspec import to_builtins
from msgspec.structs import replace

from billetscan.inspection.fitness import NARROWEST_FLAW_MM
from billetscan.panel import strips
from billetscan.panel.advice import advise
from billetscan.panel.api.common import answer, panel_of
from billetscan.plc.registers import TO_THE_TAIL_MM, Flag
from billetscan.plc.requests import View
from billetscan.plc.states import Reason, State
from billetscan.results import Alarm

routes = web.RouteTableDef()

_PROFILE_SHOWN_S = 1.0
_LINK_SILENT = {
    "state": State.NOT_INSPECTING.key,
    "reasons": [{"name": "link_silent", "text": "The PLC link does not answer", "heads": []}],
    "plc": None,
    "billet": None,
}


@routes.get("/api/box")
async def box(request: web.Request) -> web.Response:
    config = panel_of(request).config
    return answer(
        {
            "name": socket.gethostname(),
            "software": version("billetscan"),
            "heads": [head.geometry for head in config.heads],
            "recipes": list(config.recipes),
            "active_recipe": config.active_recipe,
            "utc_offset_s": time.localtime().tm_gmtoff,
        }
    )


@routes.get("/api/state")
async def state(request: web.Request) -> web.Response:
    view = panel_of(request).liaison.view
    if view is None:
        return answer(_LINK_SILENT)
    status = view.read.status
    return answer(
        {
            "state": State(status.state).key,
            "reasons": describe_reasons(view),
            "plc": {
                "heartbeat": not status.flags & Flag.PLC_SILENT,
                "alarms_waiting": status.alarms_waiting,
                "verdicts_waiting": status.verdicts_waiting,
                "lost_profiles": status.lost_profiles,
                "line_speed_mm_s": view.commands.line_speed_mm_s,
            },
            "billet": _billet(view),
        }
    )


@routes.get("/api/map")
async def billet_map(request: web.Request) -> web.Response:
    panel = panel_of(request)
    panel.lookout.watch(mapping=True)
    view = panel.liaison.view
    billet = view and _billet(view)
    number = billet["billet"] if billet else None
    return answer(
        {
            "billet": billet,
            "alarms": get_latest_alarms(view) if view else [],
            "cell_mm": strips.CELL_MM,
            "lanes": strips.LANES,
            "step_mm": strips.STEP_MM,
            "strips": {
                name: sight.strip.cells if sight.strip and panel.lookout.mapped_billet == number else b""
                for name, sight in panel.lookout.sights.items()
            },
        }
    )


@routes.get("/api/heads")
async def heads(request: web.Request) -> web.Response:
    panel = panel_of(request)
    panel.lookout.watch(mapping=False)
    view, config, now_s = panel.liaison.view, panel.config, time.monotonic()
    name = (view and view.condition.recipe) or config.active_recipe
    recipe, described = config.recipes[name], []
    for sight in panel.lookout.sights.values():
        is_live = now_s - sight.profile_monotonic_s < _PROFILE_SHOWN_S
        profile_mm, gauge = sight.profile_mm if is_live else None, sight.gauge
        described.append(
            {
                "head": sight.head,
                "profile_mm": None if profile_mm is None else profile_mm.astype(float).round(2).tolist(),
                "gauge": gauge,
                "gauge_age_s": gauge and now_s - sight.gauged_monotonic_s,
                "advice": advise(sight.head, recipe, gauge, _trouble(view, sight.head.name), is_live),
            }
        )
    flaw = {
        "length_mm": recipe.shortest_flaw_mm,
        "width_mm": NARROWEST_FLAW_MM,
        "depth_mm": recipe.min_depth_mm,
    }
    return answer({"recipe": name, "minimum_flaw": flaw, "heads": described})


def get_latest_alarms(view: View) -> list[Alarm]:
    """The latest billet's alarms. One to the tail ends at the billet's length, or its travel so far."""
    if not view.billets:
        return []
    record = view.billets[-1].record
    tail_mm = record.length_mm if record.verdict else view.read.status.position_mm
    return [
        replace(alarm, end_mm=max(alarm.start_mm, tail_mm)) if alarm.end_mm >= TO_THE_TAIL_MM else alarm
        for alarm in view.alarms
        if alarm.billet == record.billet
    ]


def describe_reasons(view: View) -> list[dict[str, Any]]:
    """Each reason once, gravest first, with all heads that have it."""
    return [
        {
            "name": reason.key,
            "text": reason.meaning,
            "heads": [fault.head for fault in view.faults if fault.reason == reason and fault.head],
        }
        for reason in dict.fromkeys(fault.reason for fault in view.faults) or [Reason.NONE]
    ]


def _trouble(view: View | None, head: str) -> str:
    if view is None or view.read.status.state == State.NOT_INSPECTING:
        return "The box is not inspecting"
    return ". ".join(fault.reason.meaning for fault in view.faults if fault.head == head)


def _billet(view: View) -> dict[str, Any] | None:
    if not view.billets:
        return None
    record = to_builtins(view.billets[-1].record)
    fields = "billet", "piece_id", "recipe", "model", "verdict", "length_mm", "coverage", "flaws"
    return {name: record[name] for name in fields} | {"position_mm": view.read.status.position_mm}
