"""Asks a head whether it is there, without the seconds that Aravis waits for a dead one."""

import math
import select
import socket
import struct
import time
from contextlib import suppress

from billetscan.heads.gige.protocol import (
    ANSWER,
    COMMAND,
    CONTROL_PORT,
    KEY,
    READ_REGISTER,
    WANTS_ANSWER,
    Register,
)

_IP_MTU = 14  # Linux; the socket module has no name for it
_WORD = struct.Struct(">I")


class Probe:
    """Raises OSError if there is no route to the address."""

    def __init__(self, address: str) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        try:
            self._socket.connect((address, CONTROL_PORT))
        except OSError:
            self._socket.close()
            raise
        self.own_address: str = self._socket.getsockname()[0]
        self.mtu_bytes = self._socket.getsockopt(socket.IPPROTO_IP, _IP_MTU)
        self.answered_monotonic_s = -math.inf
        self.is_controlled = False  # by any program, as of that answer
        self._request = 0

    def ask(self, patience_s: float = 0) -> None:
        """An answer that comes after `patience_s` is taken by the next call."""
        self._request = self._request % 0xFFFF + 1
        command = COMMAND.pack(KEY, WANTS_ANSWER, READ_REGISTER, _WORD.size, self._request)
        with suppress(OSError):  # whatever the cause, there is no answer
            self._socket.send(command + _WORD.pack(Register.CONTROL_PRIVILEGE))
            select.select([self._socket], [], [], patience_s)
            while len(answer := self._socket.recv(576)) >= ANSWER.size:
                # Under exclusive control, a head refuses even this question.
                is_refusal = ANSWER.unpack_from(answer)[0] != 0
                self.is_controlled = is_refusal or any(byte & 3 for byte in answer[ANSWER.size + 3 :][:1])
                self.answered_monotonic_s = time.monotonic()

    def close(self) -> None:
        self._socket.close()
