"""Finds Modbus RTU requests in the bytes of a serial port, among noise, other devices' frames and echoes."""

from pymodbus.framer.base import FramerRTU

from billetscan.plc.modbus import FUNCTIONS, WRITE_SINGLE

_CRC_BYTES = 2
_MIN_FRAME_BYTES = 4
_MAX_FRAME_BYTES = 256
_EXCEPTION = 0x80  # added to the function's code
_PAUSE_S = 0.05  # longer than a USB adapter holds bytes back
_ECHO_TIMEOUT_S = 2 * _PAUSE_S
# An RS-485 driver that switches on or off can put one stray byte on the bus, usually one of these.
_STRAY_BYTES = b"\x00\xff"
_MAX_ECHO_OFFSET = 2  # a stray byte from the PLC's driver, and one from the box's


def build_frame(unit: int, pdu: bytes) -> bytes:
    addressed = bytes([unit]) + pdu
    return addressed + FramerRTU.compute_CRC(addressed).to_bytes(_CRC_BYTES)


def _has_valid_crc(frame: bytes) -> bool:
    return build_frame(frame[0], frame[1:-_CRC_BYTES]) == frame


class RtuFrameParser:
    """Matches requests by length and CRC, because USB adapters blur the pauses between frames.

    A response to function 6 equals its request, so its echo equals a repeated request. The parser therefore
    learns from the other responses whether the adapter echoes. Use a new parser each time the port is opened.
    """

    def __init__(self, unit: int) -> None:
        self._unit = unit
        self._buffer = b""  # since the latest request
        self._received_monotonic_s = 0.0
        # Indices into `_buffer`. They become negative as old bytes are dropped.
        self._pause_index = 0
        self._echo_end_index: int | None = None
        self._response = b""  # the latest one sent
        self._sent_monotonic_s = 0.0
        self._is_echo_pending = False
        self._does_adapter_echo: bool | None = None

    def record_response(self, frame: bytes, monotonic_s: float) -> None:
        """Call this with the response to each request, before the next `feed_bytes`."""
        self._response, self._sent_monotonic_s, self._is_echo_pending = frame, monotonic_s, True

    def feed_bytes(self, chunk: bytes, monotonic_s: float) -> bytes | None:
        """Returns the PDU of a request for this unit that ends with `chunk`, or one stray byte earlier."""
        if monotonic_s - self._received_monotonic_s > _PAUSE_S:
            self._pause_index = len(self._buffer)
        self._buffer += chunk
        self._received_monotonic_s = monotonic_s
        if self._is_echo_pending:
            self._match_echo(monotonic_s)
        if self._is_echo_pending:
            return None
        self._detect_absent_echo()
        self._trim_buffer()
        for end in len(self._buffer), len(self._buffer) - 1:
            # A valid frame followed by 0x00 has a valid CRC too, so the echo includes one more byte.
            if self._echo_end_index is not None and end <= self._echo_end_index + 1:
                break
            for start in range(end - _MIN_FRAME_BYTES + 1):
                if self._buffer[start] == self._unit and self._is_request(start, end):
                    return self._take_request(start, end)
        return None

    def _match_echo(self, monotonic_s: float) -> None:
        offset = self._buffer.find(self._response, 0, _MAX_ECHO_OFFSET + len(self._response))
        if offset >= 0:
            self._is_echo_pending = False
            is_echo = self._does_adapter_echo
            if is_echo is None:
                is_echo = monotonic_s - self._sent_monotonic_s < _ECHO_TIMEOUT_S
            if is_echo or self._response[1] != WRITE_SINGLE:
                self._echo_end_index = offset + len(self._response)
        elif not any(self._response.startswith(self._buffer[n:]) for n in range(_MAX_ECHO_OFFSET + 1)):
            self._is_echo_pending = False

    def _detect_absent_echo(self) -> None:
        """Only an intact frame in the echo's position is evidence: other bytes may be a corrupted echo."""
        if self._does_adapter_echo is not None or not self._response or self._echo_end_index is not None:
            return
        content = self._buffer.lstrip(_STRAY_BYTES)
        if any(len(frame) >= _MIN_FRAME_BYTES and _has_valid_crc(frame) for frame in (content, content[:-1])):
            self._does_adapter_echo = False

    def _trim_buffer(self) -> None:
        excess_bytes = max(0, len(self._buffer) - _MAX_FRAME_BYTES - 1)
        self._buffer = self._buffer[excess_bytes:]
        self._pause_index -= excess_bytes
        if self._echo_end_index is not None:
            self._echo_end_index -= excess_bytes

    def _is_request(self, start: int, end: int) -> bool:
        frame = self._buffer[start:end]
        if function := FUNCTIONS.get(frame[1]):
            is_plausible = function.calculatePduSize(True, frame) == len(frame) - _CRC_BYTES
        else:
            # An unknown function has no known length, so it counts only where a frame must start.
            boundary = self._pause_index
            if self._echo_end_index is not None:
                boundary = max(boundary, self._echo_end_index)
            is_plausible = (
                frame[1] < _EXCEPTION
                and 0 <= boundary <= start
                and not self._buffer[boundary:start].strip(_STRAY_BYTES)
            )
        return is_plausible and _has_valid_crc(frame)

    def _take_request(self, start: int, end: int) -> bytes:
        # A copy alone proves no echo: a function 16 request can begin with the previous response.
        is_after_copy = self._echo_end_index is not None and self._echo_end_index <= start
        if is_after_copy and self._response[1] != WRITE_SINGLE:
            self._does_adapter_echo = True
        request = self._buffer[start + 1 : end - _CRC_BYTES]
        self._buffer, self._pause_index, self._echo_end_index = b"", 0, None
        return request
