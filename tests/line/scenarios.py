"""Builds timelines of plain simulated billets, and summarizes what the PLC was told."""

import functools
from dataclasses import replace
from pathlib import Path

import msgspec

from billetscan.config.schema import Config
from billetscan.plc.registers import KIND_CODES, Flag
from billetscan.plc.states import Reason
from billetscan.results import Kind
from billetscan_tools.faults.line_audit import audit_outcome
from billetscan_tools.faults.timeline import FULL_SPEED_MM_S, Leg, Timeline, TrueBillet
from billetscan_tools.faults.virtual_box import PlcTiming, run_timeline
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.serial_head import serial_config
from tests.inspection.streams import crack, results, steel

START_MM, LENGTH_MM = 1200, 2500
END_MM = START_MM + LENGTH_MM
TIMING = PlcTiming(lag_s=0.1)


@functools.cache
def render_scan(length_mm, flaws):
    return steel(length_mm, flaws, PAPERS_HEAD)


def create_billet(start_mm=START_MM, length_mm=LENGTH_MM, cracks_mm=(), head_count=1, **fields):
    """Every head sees a crack of 2 mm depth at each of `cracks_mm`."""
    flaws = tuple(crack(position_mm, length_mm=6) for position_mm in cracks_mm)
    scan = render_scan(length_mm, flaws)
    return TrueBillet(
        start_mm, len(scan) * PAPERS_HEAD.dy_mm, [scan] * head_count, [flaws] * head_count, **fields
    )


def create_timeline(*billets, offsets_mm=(0,), legs=(), has_presence=True, has_speed=True, **head_keys):
    geometries = [
        replace(PAPERS_HEAD, name=name, offset_mm=each) for name, each in zip("ab", offsets_mm, strict=False)
    ]
    heads = [
        msgspec.structs.replace(serial_config(each, Path(each.name)), **head_keys) for each in geometries
    ]
    final_speed_mm_s = legs[-1].speed_mm_s if legs and legs[-1].speed_mm_s > 0 else FULL_SPEED_MM_S
    timeline = Timeline(heads, [*legs, Leg(final_speed_mm_s, billets[-1].end_mm + max(offsets_mm) + 1200)])
    for billet in billets:
        timeline.add_billet(billet)
    timeline.plc_presence *= has_presence
    timeline.plc_speed_mm_s *= has_speed
    return timeline


def run_scenario(timeline, timing=TIMING, **config_keys):
    """Also asserts that no billet was wrongly good, and that no mark was misplaced without a flag."""
    outcome = run_timeline(timeline, Config(timeline.heads, **config_keys), timing)
    assert audit_outcome(timeline, outcome).breaches == []
    return outcome


def get_verdicts(outcome):
    assert len(outcome.verdicts) == len(results(outcome.events))
    return [result.verdict for result in results(outcome.events)]


def get_causes(outcome):
    return {stretch.cause for result in results(outcome.events) for stretch in result.uninspected}


def get_reasons(outcome):
    return {Reason(status.reason) for _, status in outcome.statuses}


def is_flagged(outcome, billet=1):
    return bool(outcome.verdicts[billet].flags & Flag.POSITION_UNCERTAIN)


def list_paint(outcome, kind=Kind.UNINSPECTED):
    """The marks of one kind in true conveyor travel, with those that touch joined."""
    joined = []
    for start_mm, end_mm in sorted(
        (
            outcome.anchors[alarm.billet].origin_mm + alarm.start_mm,
            outcome.anchors[alarm.billet].origin_mm + alarm.end_mm,
        )
        for alarm in outcome.alarms.values()
        if alarm.kind == KIND_CODES[kind]
    ):
        if joined and start_mm <= joined[-1][1] + 5:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_mm)
        else:
            joined.append((start_mm, end_mm))
    return joined


def is_painted(outcome, start_mm, end_mm):
    """As uninspected, to within 20 mm at each end."""
    return any(
        first_mm <= start_mm + 20 and last_mm >= end_mm - 20 for first_mm, last_mm in list_paint(outcome)
    )
