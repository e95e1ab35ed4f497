"""Serves the registers over Modbus RTU, on a bus that other devices may share.

pymodbus's serial server neither shares a bus nor recovers from replugging, so only its PDUs are used.
"""

import asyncio
import logging
import os
import termios
import time

import serial
from pymodbus.constants import ExcCodes
from pymodbus.framer.base import FramerRTU
from pymodbus.pdu import ModbusPdu, PDUexception

from billetscan.config.plc import RtuConfig
from billetscan.plc.link import Link
from billetscan.plc.modbus import FUNCTIONS, answer
from billetscan.plc.rtu_parser import RtuFrameParser

_PARITIES = {"even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD, "none": serial.PARITY_NONE}
_REOPEN_INTERVAL_S = 0.25

log = logging.getLogger(__name__)


async def serve_rtu(link: Link, config: RtuConfig) -> None:
    """Until cancelled. A port that is missing or unplugged is shown in the state, and opened again."""
    while True:
        try:
            with await asyncio.to_thread(_open, config) as port:
                link.rtu_port_failed = False
                await _converse(link, config, port.fileno())
        except (OSError, ValueError, termios.error) as error:
            if not link.rtu_port_failed:
                log.error("Modbus RTU on %s: %s", config.port, error)
            link.rtu_port_failed = True
        await asyncio.sleep(_REOPEN_INTERVAL_S)


def _open(config: RtuConfig) -> serial.Serial:
    parity = _PARITIES[config.parity]
    return serial.Serial(config.port, config.baud, parity=parity, stopbits=config.stop_bits, exclusive=True)


async def _converse(link: Link, config: RtuConfig, descriptor: int) -> None:
    parser = RtuFrameParser(config.unit)
    turnaround_s = max(3.5 * 11 / config.baud, 0.00175)  # the silence that RTU demands between frames
    while True:
        await _readable(descriptor)
        if not (chunk := os.read(descriptor, 4096)):
            raise OSError("the port was unplugged")
        if request := parser.feed_bytes(chunk, time.monotonic()):
            await asyncio.sleep(turnaround_s)
            response = FramerRTU(False, None).buildFrame(answer(link, _decoded(config.unit, request)))
            os.write(descriptor, response)
            parser.record_response(response, time.monotonic())


def _decoded(unit: int, request: bytes) -> ModbusPdu:
    if request[0] not in FUNCTIONS:
        return PDUexception(unit, request[0], ExcCodes.ILLEGAL_FUNCTION)
    pdu = FUNCTIONS[request[0]](True, unit)
    complaint = pdu.from_bytes(bytes([unit]) + request)
    return pdu.respondExp(ExcCodes.ILLEGAL_VALUE) if complaint else pdu


async def _readable(descriptor: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)
