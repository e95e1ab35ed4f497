"""Opens the heads of a configuration, whatever their kind."""

from collections.abc import Generator, Sequence
from contextlib import closing

from billetscan.config.heads import HeadConfig
from billetscan.heads.conveyor import Conveyor
from billetscan.heads.gige.head import GigeHead
from billetscan.heads.head import Delivery, Head, HeadError
from billetscan.heads.replay import matching_recording, played
from billetscan.heads.serial_head import SerialHead

# Endless, and wants a thread of its own. It yields None while it waits, so that the thread can be stopped.
Source = Generator[Delivery | None, None, None]


def open_sources(heads: Sequence[HeadConfig], conveyor: Conveyor) -> list[Source]:
    """Touches no head yet. Raises `InputError` for what no waiting would mend."""
    if heads[0].type == "replay":
        return [played(matching_recording(heads), heads, conveyor)]
    return [
        _live(head.name, GigeHead(head, conveyor) if head.type == "gige" else SerialHead(head, conveyor))
        for head in heads
    ]


def _live(name: str, head: Head) -> Source:
    with closing(head):
        while True:
            try:
                yield head.read()
            except HeadError as error:
                yield error.to_failure(name)
