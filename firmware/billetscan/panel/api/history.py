"""What the journal holds: billets, flaws, reviews, trends and events."""

import io
import math
import time
from datetime import date
from typing import Annotated, Any

from aiohttp import hdrs, web
from msgspec import Meta, Struct, to_builtins

from billetscan.errors import InputError
from billetscan.journal import trends
from billetscan.journal.entries import Review
from billetscan.journal.export import described, local_time, write_csv
from billetscan.journal.reader import Journal, Search, StoredBillet
from billetscan.panel.api.common import answer, body_of, enact, from_journal, panel_of, query_of
from billetscan.panel.depth_map import depth_map
from billetscan.plc.requests import FileReview
from billetscan.results import Flaw, Verdict

routes = web.RouteTableDef()

_BILLET = r"/api/billets/{id:[0-9]{1,18}}"
_FLAW = _BILLET + r"/flaws/{flaw:[0-9]{1,9}}"
_LISTED = "id billet piece_id verdict length_mm coverage flaws recipe shadow too_late overflow"
_EXPORT_PAGE = 200
_TREND_STEPS_S = (60, 600, 1800, 3600, 6 * 3600, 86_400, 7 * 86_400)
_MOST_TREND_STEPS = 60


class _Page(Struct, forbid_unknown_fields=True):
    count: Annotated[int, Meta(ge=1, le=1000)] = 50


class _Wanted(_Page):
    piece: Annotated[str, Meta(max_length=100)] | None = None
    since: date | None = None
    until: date | None = None
    verdict: Verdict | None = None
    before: Annotated[int, Meta(ge=1, le=2**62)] = 2**62

    @property
    def search(self) -> Search:
        if self.since and self.until and self.since > self.until:
            raise InputError("the first day is later than the last")
        return Search.of_days(self.piece, self.since, self.until, self.verdict)


class _Span(Struct, forbid_unknown_fields=True):
    hours: Annotated[int, Meta(ge=1, le=366 * 24)] = 24


class _Opinion(Struct, forbid_unknown_fields=True):
    is_real: bool | None
    note: Annotated[str, Meta(max_length=500, pattern=r"\A[^\x00-\x1f\x7f]*\Z")] = ""


@routes.get("/api/billets")
async def billets(request: web.Request) -> web.Response:
    wanted = query_of(request, _Wanted)
    found = await from_journal(request, lambda it: it.latest(wanted.search, wanted.count, wanted.before))
    return answer([_listed(billet) for billet in found])


@routes.get("/api/billets.csv")
async def export(request: web.Request) -> web.StreamResponse:
    """A page at a time, so that a slow reader holds neither a thread nor the journal."""
    search, last_id = query_of(request, _Wanted).search, 0

    def next_page(journal: Journal) -> bytes:
        nonlocal last_id
        page, text = journal.earliest(search, _EXPORT_PAGE, last_id), io.StringIO()
        write_csv((described(journal, billet) for billet in page), text, header=not last_id)
        last_id = page[-1].id if page else 2**62
        return text.getvalue().encode()

    rows = await from_journal(request, next_page)
    response = web.StreamResponse(headers={"Content-Disposition": 'attachment; filename="billets.csv"'})
    response.content_type, response.charset = "text/csv", "utf-8"
    await response.prepare(request)
    try:
        while rows and request.method != hdrs.METH_HEAD:
            await response.write(rows)
            rows = await from_journal(request, next_page)
    except (InputError, ConnectionError):
        if request.transport:
            request.transport.abort()  # so that half a file does not pass for a whole one
    return response


@routes.get(_BILLET)
async def billet(request: web.Request) -> web.Response:
    def look_up(journal: Journal) -> dict[str, Any]:
        found = _billet(request, journal)
        return {"id": found.id} | described(journal, found)

    return answer(await from_journal(request, look_up))


@routes.get(_FLAW)
async def flaw(request: web.Request) -> web.Response:
    def look_up(journal: Journal) -> dict[str, Any]:
        on, found = _flaw(request, journal)
        excerpt = journal.excerpt(on, found.id)
        return {"flaw": found, "map": excerpt and depth_map(excerpt, found)}

    return answer(await from_journal(request, look_up))


@routes.put(_FLAW + "/review")
async def review(request: web.Request) -> web.Response:
    opinion = await body_of(request, _Opinion)
    on, found = await from_journal(request, lambda journal: _flaw(request, journal))
    filed = Review(on.run, on.billet, found.id, time.time(), opinion.is_real, opinion.note)
    word = {True: "real", False: "false", None: "undecided"}[opinion.is_real]
    await enact(request, f"flaw {found.id} of billet {on.billet} was reviewed as {word}", FileReview(filed))
    return answer({})


@routes.get("/api/unreviewed")
async def unreviewed(request: web.Request) -> web.Response:
    count = query_of(request, _Page).count

    def look_up(journal: Journal) -> list[dict[str, Any]]:
        waiting, listed = journal.unreviewed(count), []
        for on in filter(None, map(journal.billet, dict.fromkeys(billet_id for billet_id, _ in waiting))):
            listed += [
                {"billet": _listed(on), "flaw": it} for it in journal.flaws(on) if (on.id, it.id) in waiting
            ]
        return listed

    return answer(await from_journal(request, look_up))


@routes.get("/api/trends")
async def trend(request: web.Request) -> web.Response:
    span_s, offset_s = query_of(request, _Span).hours * 3600, time.localtime().tm_gmtoff
    step_s = next(each for each in _TREND_STEPS_S if span_s / each <= _MOST_TREND_STEPS)
    steps = math.ceil(span_s / step_s)
    since_s = ((time.time() + offset_s) // step_s + 1 - steps) * step_s - offset_s  # days begin at midnight
    async with panel_of(request).summing:
        return answer(await from_journal(request, lambda it: trends.trends(it, since_s, step_s, steps)))


@routes.get("/api/events")
async def events(request: web.Request) -> web.Response:
    count = query_of(request, _Page).count
    found = await from_journal(request, lambda journal: journal.events(count))
    return answer([{"time": local_time(each.unix_s), "kind": each.kind, "text": each.text} for each in found])


def _listed(billet: StoredBillet) -> dict[str, Any]:
    record = to_builtins(billet)
    return {name: record[name] for name in _LISTED.split()} | {"started": local_time(billet.started_unix_s)}


def _billet(request: web.Request, journal: Journal) -> StoredBillet:
    if found := journal.billet(int(request.match_info["id"])):
        return found
    raise web.HTTPNotFound(text="the journal has no such billet")


def _flaw(request: web.Request, journal: Journal) -> tuple[StoredBillet, Flaw]:
    on = _billet(request, journal)
    for found in journal.flaws(on):
        if found.id == int(request.match_info["flaw"]):
            return on, found
    raise web.HTTPNotFound(text="this billet has no such flaw")
