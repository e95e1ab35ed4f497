"""Answers a request that pymodbus has decoded, whichever wire brought it."""

import time

from pymodbus.constants import ExcCodes
from pymodbus.pdu import DefinePDU, ModbusPdu
from pymodbus.pdu.data_message import PDUreadWriteMultipleRegisters

from billetscan.plc.link import Link
from billetscan.plc.registers import READ_SIZE, WRITE_ADDRESS, WriteBlock

READ, WRITE_SINGLE, WRITE_MULTIPLE, WRITE_AND_READ = 3, 6, 16, 23
FUNCTIONS = {code: DefinePDU.pdu_table[code] for code in (READ, WRITE_SINGLE, WRITE_MULTIPLE, WRITE_AND_READ)}


def answer(link: Link, request: ModbusPdu) -> ModbusPdu:
    """It never yields to the event loop, so every read is one snapshot and every write one change."""
    if request.isError():
        return request  # the decoder has put its refusal in the request's place
    if request.function_code not in FUNCTIONS:
        return request.respondExp(ExcCodes.ILLEGAL_FUNCTION)
    address, count = request.address, request.count
    is_read, is_write = request.function_code in (READ, WRITE_AND_READ), request.function_code != READ
    write_address = request.write_address if isinstance(request, PDUreadWriteMultipleRegisters) else address
    # Both ranges are checked first, so that a refused function 23 writes nothing.
    if is_read and address + count > READ_SIZE and not _is_in_write_block(address, count):
        return request.respondExp(ExcCodes.ILLEGAL_ADDRESS)
    if is_write and not _is_in_write_block(write_address, len(request.registers)):
        return request.respondExp(ExcCodes.ILLEGAL_ADDRESS)
    if is_write:
        link.write(write_address - WRITE_ADDRESS, request.registers, time.monotonic())
    if is_read:
        request.registers = _read_registers(link, address)[:count]
    request.is_request = False  # in pymodbus, a request becomes its own response
    return request


def _is_in_write_block(address: int, count: int) -> bool:
    return WRITE_ADDRESS <= address <= WRITE_ADDRESS + WriteBlock.SIZE - count


def _read_registers(link: Link, address: int) -> list[int]:
    """From `address` to the end of its block."""
    if address >= WRITE_ADDRESS:
        return link.inbox.registers[address - WRITE_ADDRESS :]
    return link.read_block(time.monotonic()).to_registers(link.config.plc.word_order)[address:]
