"""A simulated PLC: reads the box over Modbus TCP, paints its alarms and acknowledges them."""

import time
from dataclasses import dataclass

from msgspec.structs import replace

from billetscan.config.plc import PlcConfig
from billetscan.plc import registers
from billetscan.plc.client import Client
from billetscan.plc.registers import Status, WriteBlock
from billetscan.results import Kind, Verdict

_KINDS = {code: kind for kind, code in registers.KIND_CODES.items()}
_VERDICTS = {code: verdict for verdict, code in registers.VERDICT_CODES.items()}


@dataclass(frozen=True, slots=True)
class Mark:
    billet: int
    head: int
    kind: Kind
    start_mm: int
    end_mm: int
    depth_mm: float
    read_monotonic_s: float


@dataclass(frozen=True, slots=True)
class Judgement:
    billet: int
    verdict: Verdict
    length_mm: int
    coverage: float


class SimulatedPlc(Client):
    """Follows the cycle in docs/plc.md."""

    def __init__(self, box: PlcConfig, timeout_s: float = 5) -> None:
        super().__init__(box, timeout_s)
        self.marks: list[Mark] = []
        self.judgements: list[Judgement] = []
        self.outputs = WriteBlock()  # set the commands here; each cycle adds acknowledgements and heartbeat
        self._previous_alarms: set[int] = set()
        self._previous_verdicts: set[int] = set()
        self._cycles = 0
        self._passing_monotonic_s: tuple[float, float] | None = None

    def announce(self, piece_id: str, head_end_monotonic_s: float, tail_monotonic_s: float) -> None:
        """Name the next billet, and say billet present while it passes the reference point."""
        self.outputs = replace(self.outputs, piece_id=piece_id.encode("latin-1"))
        self._passing_monotonic_s = head_end_monotonic_s, tail_monotonic_s

    def cycle(self) -> Status:
        block, now_s = self.read(), time.monotonic()
        # An entry that was in the previous read too is one whose acknowledgement went astray.
        self.marks += [
            Mark(a.billet, a.head, _KINDS[a.kind], a.start_mm, a.end_mm, a.depth_um / 1000, now_s)
            for a in block.alarms
            if a.sequence not in self._previous_alarms
        ]
        self.judgements += [
            Judgement(v.billet, _VERDICTS[v.verdict], v.length_mm, v.coverage_permille / 1000)
            for v in block.verdicts
            if v.sequence not in self._previous_verdicts
        ]
        self._previous_alarms = {slot.sequence for slot in block.alarms}
        self._previous_verdicts = {slot.sequence for slot in block.verdicts}
        if self._passing_monotonic_s:
            head_end_s, tail_s = self._passing_monotonic_s
            present = registers.PRESENCE_CODES[head_end_s <= now_s < tail_s]
            self.outputs = replace(self.outputs, billet_present=present)
        self._cycles += 1
        alarm, verdict = (slots[-1].sequence if slots else 0 for slots in (block.alarms, block.verdicts))
        beat = self._cycles % 2**16
        self.write(replace(self.outputs, alarm_sequence=alarm, verdict_sequence=verdict, plc_heartbeat=beat))
        return block.status
