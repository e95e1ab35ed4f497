"""Says what confirms a billet's ends and the encoder in a configuration, for `check` and `doctor`."""

from collections.abc import Iterator

from billetscan.config.schema import Config
from billetscan.doctor.findings import Finding, Grade
from billetscan.plc.registers import PRESENCE_CODES, WriteBlock

_ENDS_REMEDY = (
    "have the PLC write plc_heartbeat and billet_present (1 no, 2 yes), add a second head, "
    "set min_height_mm above a conveyor that the head sees, or give each recipe a billet_length"
)


def list_cross_checks(config: Config, written: WriteBlock | None = None) -> Iterator[Finding]:
    """`written` is what the PLC writes to a running box: all zeros if it is silent, None if not known."""
    yield _check_ends(config, written)
    if config.heads[0].position == "encoder":
        yield _check_encoder(config, written)


def _check_ends(config: Config, written: WriteBlock | None) -> Finding:
    sources = []
    if written and written.billet_present in (PRESENCE_CODES[False], PRESENCE_CODES[True]):
        sources.append("billet present from the PLC")
    if len(config.heads) > 1:
        sources.append("a second head")
    elif config.heads[0].has_background:
        sources.append("the background below min_height_mm")
    unranged = [name for name, recipe in config.recipes.items() if not recipe.billet_length]
    if not unranged:
        sources.append("each recipe's billet_length")
    offsets_mm = [head.offset_mm for head in config.heads]
    if sources == ["a second head"] and max(offsets_mm) - min(offsets_mm) <= config.tracking.cut_end_mm:
        text = (
            "confirmed by a second head at the same offset_mm, so lasers that fail at once look like a tail"
        )
        return Finding("ends", Grade.WARNING, text, "stagger the heads, or have the PLC write billet_present")
    if sources:
        return Finding("ends", Grade.OK, f"confirmed by {' and by '.join(sources)}")
    scope = "" if len(unranged) == len(config.recipes) else f" of recipe {', '.join(unranged)}"
    if written:
        text = f"rely on billet present, which the PLC does not write, so no billet{scope} is good"
        return Finding("ends", Grade.FAULT, text, _ENDS_REMEDY)
    text = f"rely on billet present from the PLC; without it no billet{scope} is good"
    return Finding("ends", Grade.WARNING, text, _ENDS_REMEDY)


def _check_encoder(config: Config, written: WriteBlock | None) -> Finding:
    text = "checked against the surface" + (", the other heads" if len(config.heads) > 1 else "")
    if written is None:
        return Finding("encoder", Grade.OK, f"{text} and the line speed, if the PLC writes it")
    if written.line_speed_mm_s:
        return Finding("encoder", Grade.OK, f"{text} and the PLC's line speed")
    remedy = "have the PLC write plc_heartbeat and line_speed_mm_s"
    return Finding("encoder", Grade.WARNING, f"{text}, which may not show a gradual slip", remedy)
