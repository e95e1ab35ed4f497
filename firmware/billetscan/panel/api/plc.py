"""The registers by name, and the test mark."""

from collections.abc import Iterator
from typing import Any

from aiohttp import web

from billetscan.config.plc import PlcConfig
from billetscan.panel.api.common import answer, body_of, enact, panel_of
from billetscan.plc import registers
from billetscan.plc.piece_id import decode_piece_id
from billetscan.plc.record import Record, layout
from billetscan.plc.requests import MarkNext, Unmark
from billetscan.plc.states import Reason, State

routes = web.RouteTableDef()

_WORDS: dict[str, dict[int, str]] = {
    "word_order_probe": {registers.WORD_ORDER_PROBE: f"{registers.WORD_ORDER_PROBE:#x}"},
    "state": {state: state.key for state in State},
    "reason": {reason: reason.key for reason in Reason},
    "kind": {code: kind for kind, code in registers.KIND_CODES.items()},
    "verdict": {code: verdict for verdict, code in registers.VERDICT_CODES.items()},
    "billet_present": dict(zip(registers.PRESENCE_CODES.values(), ("unknown", "no", "yes"), strict=True)),
}


@routes.get("/api/registers")
async def register_map(request: web.Request) -> web.Response:
    panel = panel_of(request)
    view, server = panel.liaison.current_view(), panel.config.plc
    alarms = zip(view.read.alarms, registers.ALARM_ADDRESSES, strict=False)
    verdicts = zip(view.read.verdicts, registers.VERDICT_ADDRESSES, strict=False)
    return answer(
        {
            "server": f"{server.address}:{server.port}",
            "word_order": server.word_order,
            "status": list(_named(view.read.status, 0, server)),
            "alarms": [list(_named(slot, address, server)) for slot, address in alarms],
            "verdicts": [list(_named(slot, address, server)) for slot, address in verdicts],
            "written": list(_named(view.written, registers.WRITE_ADDRESS, server)),
            "test_mark": view.test_mark,
        }
    )


@routes.put("/api/test-mark")
async def mark(request: web.Request) -> web.Response:
    wanted = await body_of(request, MarkNext)
    deed = f"a test mark of {wanted.length_mm} mm at {wanted.start_mm} mm was ordered for {wanted.head}"
    await enact(request, deed, wanted)
    return answer({})


@routes.delete("/api/test-mark")
async def unmark(request: web.Request) -> web.Response:
    await enact(request, "the test mark was withdrawn", Unmark())
    return answer({})


def _named(record: Record, address: int, config: PlcConfig) -> Iterator[dict[str, Any]]:
    for field in layout(type(record)):
        value = getattr(record, field.attribute_name)
        if isinstance(value, bytes):
            value = decode_piece_id(value, config)
        word = _WORDS.get(field.name, {}).get(value, "")
        if field.name == "flags":
            word = ", ".join(registers.FLAG_KEYS[flag] for flag in registers.Flag(value))
        yield {
            "address": address + field.offset,
            "name": field.name,
            "value": value,
            "word": word,
            "meaning": field.meaning,
        }
