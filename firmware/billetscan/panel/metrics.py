"""`/metrics`, for Prometheus."""

import math
from collections.abc import Iterator, Mapping
from importlib.metadata import version

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from billetscan.panel.api.common import panel_of
from billetscan.panel.panel import Panel
from billetscan.plc.registers import Flag
from billetscan.plc.requests import View
from billetscan.plc.states import Reason, State

routes = web.RouteTableDef()

_SOFTWARE = version("billetscan")
_HEAD_GAUGES = {  # Prometheus wants base units
    "head_noise_meters": ("noise_mm", 1e-3, "Noise along the surface normal"),
    "head_jolt_meters": ("jolt_mm", 1e-3, "Movement from one profile to the next"),
    "head_height_meters": ("height_mm", 1e-3, "The steel's nearest point, on the head's scale"),
    "head_missing_ratio": ("missing_share", 1, "The share of points on steel with no return"),
}


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    text = generate_latest(_Box(panel_of(request)))
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


class _Box(Collector):
    def __init__(self, panel: Panel) -> None:
        self._panel = panel

    def collect(self) -> Iterator[Metric]:
        view = self._panel.liaison.view
        shown = view.read.status.state if view else State.NOT_INSPECTING
        yield InfoMetricFamily("billetscan", "The software", {"version": _SOFTWARE})
        yield _gauge("link_up", "Whether the PLC link answers", view is not None)
        yield _gauges("state", "1 for the state", "state", {state.key: state == shown for state in State})
        if view:
            yield from collect_link_metrics(view)
        gauges = {name: gauge for name, sight in self._panel.lookout.sights.items() if (gauge := sight.gauge)}
        for name, (field, factor, meaning) in _HEAD_GAUGES.items():
            yield _gauges(
                name, meaning, "head", {head: getattr(it, field) * factor for head, it in gauges.items()}
            )


def collect_link_metrics(view: View) -> Iterator[Metric]:
    status = view.read.status
    active_reasons = {fault.reason for fault in view.faults}
    reasons = {reason.key: reason in active_reasons for reason in Reason if reason != Reason.NONE}
    yield _gauges("reason", "1 for each reason that holds", "reason", reasons)
    head_reasons = GaugeMetricFamily(
        "billetscan_head_reason", "1 for each reason of a head", labels=["head", "reason"]
    )
    for reason, head in view.faults:
        if head:
            head_reasons.add_metric([head, reason.key], 1)
    yield head_reasons
    yield _gauge("plc_up", "Whether the PLC's heartbeat runs", not status.flags & Flag.PLC_SILENT)
    yield _gauge("alarms_waiting", "Not yet acknowledged by the PLC", status.alarms_waiting)
    yield _gauge("verdicts_waiting", "Not yet acknowledged by the PLC", status.verdicts_waiting)
    coverages = [math.nan, *(each.record.coverage for each in view.billets if each.record.verdict)]
    yield _gauge("coverage_ratio", "Of the latest billet", coverages[-1])
    yield CounterMetricFamily("billetscan_lost_profiles", "Of all heads", status.lost_profiles)
    yield CounterMetricFamily("billetscan_inspector_starts", "Starts of the inspector", status.boot_count)
    billets = CounterMetricFamily("billetscan_billets", "Billets judged", labels=["verdict"])
    for verdict, count in view.verdicts.items():
        billets.add_metric([verdict], count)
    yield billets


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"billetscan_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"billetscan_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
