"""The write block: what the PLC last wrote, and what that means for inspection."""

import math
from collections import deque
from collections.abc import Sequence

from billetscan.config.schema import Config
from billetscan.plc.messages import Commands, PresenceEdge
from billetscan.plc.piece_id import decode_piece_id
from billetscan.plc.record import layout
from billetscan.plc.registers import PRESENCE_CODES, WriteBlock

_PRESENCES = {code: present for present, code in PRESENCE_CODES.items()}
_PRESENCE_OFFSET = next(field.offset for field in layout(WriteBlock) if field.name == "billet_present")
_MAX_EDGES = 16  # the inspector collects them every 20 ms
_MAX_CYCLIC_CHANGES = 2  # in a row, across a gap that lasts for one write


class _EdgeDetector:
    """Timestamps the changes of billet present, and measures how often the PLC writes it."""

    def __init__(self) -> None:
        self.edges: deque[PresenceEdge] = deque(maxlen=_MAX_EDGES)
        self._is_present: bool | None = None
        self._written_monotonic_s = -math.inf
        self._previous_interval_s = 0.0
        self._change_count = _MAX_CYCLIC_CHANGES  # of the latest consecutive writes that changed the value

    def add_write(self, is_present: bool | None, monotonic_s: float) -> None:
        interval_s = monotonic_s - self._written_monotonic_s
        has_changed = is_present != self._is_present
        if has_changed and is_present is not None and self._is_present is not None:
            # A PLC that writes only changes is as precise as its lag is constant. For a cyclic PLC the
            # previous interval counts too, because a delayed write carries an old sample.
            is_cyclic = self._change_count < _MAX_CYCLIC_CHANGES
            uncertainty_s = max(interval_s, self._previous_interval_s) if is_cyclic else 0.0
            self.edges.append(PresenceEdge(is_present, monotonic_s, uncertainty_s))
        self._is_present, self._written_monotonic_s = is_present, monotonic_s
        self._previous_interval_s, self._change_count = interval_s, (self._change_count + 1) * has_changed


class Inbox:
    def __init__(self, config: Config) -> None:
        self._block = WriteBlock()
        self.registers = self._block.to_registers()
        self._config = config.plc
        self._beat_monotonic_s = self._written_monotonic_s = -math.inf
        self._presence = _EdgeDetector()

    def write(self, offset: int, values: Sequence[int], monotonic_s: float) -> tuple[int, int]:
        """Returns the alarm and the verdict that are newly acknowledged, or 0.

        Only a change counts. A PLC that keeps writing an old number must not remove an entry that it has not
        read, when that number comes round again.
        """
        self.registers[offset : offset + len(values)] = values
        old, new = self._block, WriteBlock.from_registers(self.registers, self._config.word_order)
        self._block, self._written_monotonic_s = new, monotonic_s
        if offset <= _PRESENCE_OFFSET < offset + len(values):
            self._presence.add_write(_PRESENCES.get(new.billet_present), monotonic_s)
        if new.plc_heartbeat != old.plc_heartbeat:
            self._beat_monotonic_s = monotonic_s
        return (
            new.alarm_sequence if new.alarm_sequence != old.alarm_sequence else 0,
            new.verdict_sequence if new.verdict_sequence != old.verdict_sequence else 0,
        )

    def silent(self, monotonic_s: float) -> bool:
        return monotonic_s - self._beat_monotonic_s > self._config.heartbeat_timeout_s

    @property
    def recipe_number(self) -> int:
        return self._block.recipe

    def commands(self, monotonic_s: float) -> Commands:
        """Without the recipe, which outlasts the heartbeat: see `RecipeSelection`."""
        if self.silent(monotonic_s):
            return Commands()
        block = self._block
        return Commands(
            billet_present=_PRESENCES.get(block.billet_present),
            piece_id=decode_piece_id(block.piece_id, self._config) or None,
            line_speed_mm_s=block.line_speed_mm_s or None,
            presence_edges=tuple(self._presence.edges),
            written_monotonic_s=self._written_monotonic_s,
        )
