"""The HTTP server: its routes, its limits and its port."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from billetscan.config.schema import PanelConfig
from billetscan.panel import metrics
from billetscan.panel.api import history, live, models, plc, session
from billetscan.panel.api.common import PANEL
from billetscan.panel.guard import add_headers, guard
from billetscan.panel.panel import Panel

_STATIC = Path(__file__).with_name("static")
_MOST_BODY_BYTES = 64 << 10
_IDLE_CONNECTION_S = 30
_RETRY_S = 2.0

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(panel: Panel) -> AsyncIterator[None]:
    app = web.Application(middlewares=[guard], client_max_size=_MOST_BODY_BYTES)
    app[PANEL] = panel
    app.on_response_prepare.append(add_headers)
    for part in (live, history, plc, models, session, metrics):
        app.add_routes(part.routes)
    app.add_routes([web.get("/", _page), web.static("/static", _STATIC)])
    runner = web.AppRunner(
        app,
        access_log=None,
        shutdown_timeout=0.5,
        keepalive_timeout=_IDLE_CONNECTION_S,
        auto_decompress=False,
    )
    await runner.setup()
    listening = asyncio.create_task(_listen(runner, panel.config.panel))
    try:
        yield
    finally:
        listening.cancel()
        await runner.cleanup()


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _listen(runner: web.AppRunner, config: PanelConfig) -> None:
    """Keeps trying: the address may come up later, and the line does not depend on the panel."""
    told = ""
    while True:
        try:
            await web.TCPSite(runner, config.address, config.port, ssl_context=_tls(config)).start()
        except OSError as error:
            for site in runner.sites:
                await site.stop()
            if str(error) != told:
                log.error("cannot serve %s, and will keep trying: %s", config.url, told := str(error))
            await asyncio.sleep(_RETRY_S)
        else:
            log.info("serving %s", config.url)
            return


def _tls(config: PanelConfig) -> ssl.SSLContext | None:
    if config.certificate is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(config.certificate, password="")
    except OSError as error:
        raise OSError(f"panel.certificate, {config.certificate}: {error.strerror}") from error
    return context
