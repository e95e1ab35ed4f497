"""Unlocking and locking."""

from contextlib import suppress
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from billetscan.errors import InputError
from billetscan.panel.api.common import answer, body_of, enact, panel_of, token_of
from billetscan.panel.liaison import LinkSilentError
from billetscan.panel.lock import IDLE_S, LockedError
from billetscan.panel.password import LONGEST, stored_password
from billetscan.plc.requests import Deferrable

routes = web.RouteTableDef()


class _Login(Struct):
    password: Annotated[str, Meta(max_length=LONGEST)]


@routes.get("/api/session")
async def is_possible(request: web.Request) -> web.Response:
    return answer({"has_password": stored_password(panel_of(request).config.state_dir) is not None})


@routes.post("/api/session")
async def unlock(request: web.Request) -> web.Response:
    login = await body_of(request, _Login)
    try:
        token = await panel_of(request).lock.open(login.password, request.remote or "")
    except LockedError as error:
        if error.status == 401:
            with suppress(InputError, LinkSilentError):
                await enact(request, "a wrong password was given", Deferrable())
        raise
    await enact(request, "unlocked", Deferrable())
    return answer({"token": token, "idle_s": IDLE_S})


@routes.delete("/api/session")
async def lock(request: web.Request) -> web.Response:
    panel_of(request).lock.close(token_of(request))
    return answer({})
