"""What every request passes: the checks of host, origin and token, and errors as JSON."""

from ipaddress import ip_address

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from billetscan.errors import InputError
from billetscan.panel.api.common import answer, panel_of, token_of
from billetscan.panel.liaison import LinkSilentError
from billetscan.panel.lock import LockedError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        _check_host(request)
        if request.method not in (hdrs.METH_GET, hdrs.METH_HEAD):
            _check_origin(request)
            if request.path != "/api/session":
                panel_of(request).lock.check(token_of(request))
        return await handler(request)
    except LockedError as error:
        return answer({"error": str(error)}, error.status)
    except InputError as error:
        return answer({"error": str(error)}, 400)
    except LinkSilentError:
        return answer({"error": "the PLC link does not answer"}, 503)
    except web.HTTPError as error:
        return answer({"error": error.text}, error.status)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _check_host(request: web.Request) -> None:
    """Against DNS rebinding: a stranger's page can point its own name at the box, but must send that name."""
    name = request.headers.get(hdrs.HOST, "").partition(":")[0].lower().removesuffix(".")
    try:
        ip_address(name)
    except ValueError:
        if name not in ("localhost", *map(str.lower, panel_of(request).config.panel.names)):
            raise LockedError(421, "this host name is not in panel.names; use the box's address") from None


def _check_origin(request: web.Request) -> None:
    """There is no cookie for a stranger's page to ride on. This also keeps it from guessing the password."""
    origin = request.headers.get(hdrs.ORIGIN)
    if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
        raise LockedError(403, "the request comes from another site")
    if request.body_exists and request.content_type != "application/json":
        raise LockedError(415, "the body must be application/json")
