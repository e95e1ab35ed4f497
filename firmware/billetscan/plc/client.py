"""Reads and writes the box's registers from outside, as a PLC does."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu

from billetscan.config.plc import PlcConfig
from billetscan.plc.registers import READ_SIZE, WRITE_ADDRESS, Flag, ReadBlock, Status, WriteBlock

UNREACHABLE = (ModbusException, ConnectionError)


class Client:
    """While the box is away, its methods raise one of `UNREACHABLE`. The next call connects again."""

    def __init__(self, box: PlcConfig, timeout_s: float = 5) -> None:
        self._order = box.word_order
        self._modbus = ModbusTcpClient(box.address, port=box.port, timeout=timeout_s, retries=0)

    def read(self) -> ReadBlock:
        with self._closing_on_failure():
            response = _accepted(self._modbus.read_holding_registers(0, count=READ_SIZE))
        return ReadBlock.from_registers(response.registers, self._order)

    def read_write_block(self) -> WriteBlock:
        with self._closing_on_failure():
            response = _accepted(self._modbus.read_holding_registers(WRITE_ADDRESS, count=WriteBlock.SIZE))
        return WriteBlock.from_registers(response.registers, self._order)

    def write(self, block: WriteBlock) -> None:
        with self._closing_on_failure():
            _accepted(self._modbus.write_registers(WRITE_ADDRESS, block.to_registers(self._order)))

    def close(self) -> None:
        self._modbus.close()

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except UNREACHABLE:
            self.close()  # pymodbus would keep a broken connection
            raise


def _accepted(response: ModbusPdu) -> ModbusPdu:
    if response.isError():
        raise ModbusException(f"the request was refused: {response}")
    return response


def status_of(plc: PlcConfig) -> Status | None:
    """Asks a running box once. None if nothing answers."""
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it would repeat what the caller says
    try:
        with closing(Client(plc, timeout_s=2)) as client:
            return client.read().status
    except UNREACHABLE:
        return None


def read_plc_commands(plc: PlcConfig) -> WriteBlock | None:
    """What the PLC writes to a running box: zeros while its heartbeat stands, None if nothing answers."""
    try:
        with closing(Client(plc, timeout_s=2)) as client:
            return WriteBlock() if client.read().status.flags & Flag.PLC_SILENT else client.read_write_block()
    except UNREACHABLE:
        return None
