"""The panel's end of its channel to the PLC link."""

import asyncio
import secrets
import socket
import time
from collections.abc import Sequence

from billetscan.errors import InputError
from billetscan.journal.entries import HeadReading
from billetscan.plc.messages import received, send
from billetscan.plc.requests import Change, Reply, Request, View

STALE_S = 1.5  # an older view is not shown

_EXPIRY_S = 1.0
_PATIENCE_S = 2.0


class LinkSilentError(Exception):
    pass


class Liaison:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._view: View | None = None
        self._viewed_monotonic_s = 0.0
        self._turn = asyncio.Lock()  # one request at a time, however many browsers there are

    @property
    def view(self) -> View | None:
        """None while the link does not answer."""
        return self._view if time.monotonic() - self._viewed_monotonic_s < STALE_S else None

    def current_view(self) -> View:
        if view := self.view:
            return view
        raise LinkSilentError

    async def look(self, readings: Sequence[HeadReading] = ()) -> View:
        return (await self._ask("", None, readings)).view

    async def change(self, deed: str, change: Change | None = None) -> None:
        """Returns once the deed is on the disk, unless that is slow."""
        reply = await self._ask(deed, change, ())
        if reply.refusal:
            raise InputError(reply.refusal)
        view, deadline_s = reply.view, time.monotonic() + _PATIENCE_S
        while view.is_saving and time.monotonic() < deadline_s:
            await asyncio.sleep(0.02)
            view = self._view or view

    async def _ask(self, deed: str, change: Change | None, readings: Sequence[HeadReading]) -> Reply:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        async with self._turn:
            asked_s = time.monotonic()
            request = Request(secrets.randbits(63), asked_s + _EXPIRY_S, deed, change, list(readings))
            send(self._channel, request)
            loop.add_reader(self._channel, readable.set)
            try:
                async with asyncio.timeout(_PATIENCE_S):
                    while True:
                        await readable.wait()
                        readable.clear()
                        for reply in received(self._channel, Reply):
                            if reply.number == request.number:
                                self._view, self._viewed_monotonic_s = reply.view, asked_s
                                return reply
            except TimeoutError:
                raise LinkSilentError from None
            finally:
                loop.remove_reader(self._channel)
