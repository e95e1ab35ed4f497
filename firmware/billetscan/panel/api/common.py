"""What the routes share: typed input, JSON output, the journal, and changes."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

import msgspec
from aiohttp import hdrs, web

from billetscan.errors import InputError
from billetscan.journal.reader import Journal, reading
from billetscan.panel.panel import Panel
from billetscan.plc.requests import Change

PANEL = web.AppKey("panel", Panel)

Value = TypeVar("Value")


def panel_of(request: web.Request) -> Panel:
    return request.app[PANEL]


def token_of(request: web.Request) -> str:
    return request.headers.get(hdrs.AUTHORIZATION, "").removeprefix("Bearer ")


def answer(content: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), status=status, content_type="application/json")


async def body_of(request: web.Request, kind: type[Value]) -> Value:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(str(error)) from error


def query_of(request: web.Request, kind: type[Value]) -> Value:
    """A field that a form left empty is not given."""
    try:
        given = {name: text.strip() for name, text in request.query.items() if text.strip()}
        return msgspec.convert(given, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(str(error)) from error


async def from_journal(request: web.Request, look_up: Callable[[Journal], Value]) -> Value:
    """In a thread, so that a long query holds up no live page."""

    def read() -> Value:
        with reading(panel_of(request).config.state_dir) as journal:
            return look_up(journal)

    return await asyncio.to_thread(read)


async def enact(request: web.Request, deed: str, change: Change | None = None) -> None:
    """Every change goes through here first, so none is made that the journal does not get."""
    await panel_of(request).liaison.change(f"{deed} (from {request.remote})", change)
