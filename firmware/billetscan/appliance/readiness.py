"""Waits for the installed service to run: its inspector alive, and its PLC link answering."""

import time

from billetscan.appliance import places
from billetscan.config.loading import load_config
from billetscan.errors import InputError
from billetscan.plc.client import status_of
from billetscan.plc.states import Reason, State
from billetscan.runtime.ward import BUSY_STARTING_S

_REFUSAL_PATIENCE_S = 10.0  # at boot, the service may be refused an address that is about to come up
_POLL_S = 3.0
_STEADY_POLL_S = 0.25  # less than it takes to replace an inspector


def awaited_trouble(steady_s: float = 0) -> str | None:
    """None once it has run for `steady_s` on end. A failed head is no trouble: it may be switched off."""
    started_s = unrefused_s = time.monotonic()
    refused_ns = None
    while (trouble := _trouble_within(steady_s)) and time.monotonic() < started_s + BUSY_STARTING_S:
        earlier_ns, refused_ns = refused_ns, places.changed_ns(places.REFUSAL)
        if refused_ns is None:
            unrefused_s = time.monotonic()
        # Only a new refusal counts: an old one stands while the next try compiles the kernels.
        elif refused_ns != earlier_ns and time.monotonic() > unrefused_s + _REFUSAL_PATIENCE_S:
            break
        time.sleep(_POLL_S)
    return trouble


def _trouble_within(span_s: float) -> str | None:
    until_s = time.monotonic() + span_s
    while not (trouble := _trouble()) and time.monotonic() < until_s:
        time.sleep(_STEADY_POLL_S)
    return trouble


def _trouble() -> str | None:
    if refusal := places.text_of(places.REFUSAL):
        return refusal
    try:
        status = status_of(load_config(places.CONFIG).plc)
    except InputError as error:
        return str(error)
    if status is None:
        return "the service does not answer on Modbus"
    return Reason(status.reason).meaning if status.state == State.NOT_INSPECTING else None
