"""Recording billets, teaching from them, and putting a model to work."""

from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct, to_builtins

from billetscan.config.values import Name
from billetscan.errors import InputError
from billetscan.journal.export import local_time
from billetscan.panel.api.common import answer, body_of, enact, panel_of
from billetscan.panel.teaching import MOST_MODELS
from billetscan.plc.requests import Activate, Deferrable, RollBack

routes = web.RouteTableDef()


class _Record(Struct, forbid_unknown_fields=True):
    billets: Annotated[int, Meta(ge=0, le=100)]


class _Teach(Struct, forbid_unknown_fields=True):
    recordings: Annotated[set[str], Meta(min_length=1, max_length=200)]


class _Recipe(Struct, forbid_unknown_fields=True):
    recipe: Name


@routes.get("/api/teaching")
async def overview(request: web.Request) -> web.Response:
    panel = panel_of(request)
    view = panel.liaison.current_view()
    return answer(
        {
            "recording": {"wanted": panel.recording.wanted, "note": panel.recording.note},
            "recordings": [
                {
                    "name": each.name,
                    "size_mb": each.size_mb,
                    "started": local_time(each.record.started_unix_s),
                }
                | {
                    name: to_builtins(each.record)[name]
                    for name in ("billet", "piece_id", "recipe", "verdict", "flaws")
                }
                for each in panel.library.billets
            ],
            "job": panel.teaching.job,
            "models": list(panel.library.models),
            "recipes": [
                {
                    "name": name,
                    "configured": recipe.model,
                    "activated": view.activated.get(name, ()),
                    "loaded": view.condition.models.get(name),
                }
                for name, recipe in panel.config.recipes.items()
            ],
        }
    )


@routes.put("/api/recording")
async def record(request: web.Request) -> web.Response:
    billets, recording = (await body_of(request, _Record)).billets, panel_of(request).recording
    await enact(
        request, f"recording of {billets} billets was ordered" if billets else "recording was stopped"
    )
    recording.wanted, recording.note = billets, ""
    return answer({})


@routes.delete("/api/recordings/{name}")
async def discard_recording(request: web.Request) -> web.Response:
    panel = panel_of(request)
    name = panel.library.billets.named(request.match_info["name"]).name
    panel.teaching.check_idle()
    await enact(request, f"recording {name} was deleted", Deferrable())
    panel.library.billets.discard(name)
    return answer({})


@routes.post("/api/models")
async def teach(request: web.Request) -> web.Response:
    panel = panel_of(request)
    billets = [
        panel.library.billets.named(name) for name in sorted((await body_of(request, _Teach)).recordings)
    ]
    recipe, *others = {billet.record.recipe for billet in billets}
    if others or recipe not in panel.config.recipes:
        raise InputError("choose billets that were all judged by one of the configured recipes")
    if len(panel.library.models) >= MOST_MODELS:
        raise InputError(f"there are {MOST_MODELS} taught models; delete one first")
    panel.teaching.check_idle()
    await enact(request, f"teaching recipe {recipe} from {len(billets)} billets was started")
    panel.teaching.teach(recipe, billets)
    return answer({}, 202)


@routes.post("/api/models/{name}/compare")
async def compare(request: web.Request) -> web.Response:
    panel = panel_of(request)
    model = panel.library.models.named(request.match_info["name"])
    if model.recipe not in panel.config.recipes:
        raise InputError(f"recipe {model.recipe!r} is no longer configured")
    panel.teaching.check_idle()
    await enact(request, f"a comparison of model {model.name} was started")
    panel.teaching.compare(model)
    return answer({}, 202)


@routes.delete("/api/job")
async def cancel(request: web.Request) -> web.Response:
    await enact(request, "the job was cancelled", Deferrable())
    panel_of(request).teaching.cancel()
    return answer({})


@routes.post("/api/models/{name}/activate")
async def activate(request: web.Request) -> web.Response:
    model = panel_of(request).library.models.named(request.match_info["name"])
    if not model.comparison:
        raise InputError("compare it with the model in use first")
    deed = f"model {model.name} was activated for recipe {model.recipe}"
    await enact(request, deed, Activate(model.recipe, model.name))
    return answer({})


@routes.post("/api/rollback")
async def roll_back(request: web.Request) -> web.Response:
    recipe = (await body_of(request, _Recipe)).recipe
    await enact(request, f"the model of recipe {recipe} was rolled back", RollBack(recipe))
    return answer({})


@routes.delete("/api/models/{name}")
async def discard_model(request: web.Request) -> web.Response:
    panel = panel_of(request)
    model = panel.library.models.named(request.match_info["name"])
    if model.name in panel.liaison.current_view().activated.get(model.recipe, ()):
        raise InputError("it is in use, or kept to roll back to")
    panel.teaching.check_idle()
    await enact(request, f"model {model.name} was deleted", Deferrable())
    panel.library.models.discard(model.name)
    return answer({})
