"""A simulated PLC that also remembers every slot that it was shown, and holds them against the contract."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from billetscan.config.plc import PlcConfig
from billetscan.plc.registers import KIND_CODES, VERDICT_CODES, AlarmSlot, ReadBlock, VerdictSlot
from billetscan.results import Kind, Verdict
from billetscan_tools.simulator.plc import SimulatedPlc


class Auditor(SimulatedPlc):
    """For a line on which every billet has a flaw, and for fewer alarms than there are sequence numbers."""

    def __init__(self, box: PlcConfig, timeout_s: float) -> None:
        super().__init__(box, timeout_s)
        self.alarms: set[AlarmSlot] = set()
        self.verdicts: set[VerdictSlot] = set()

    def read(self) -> ReadBlock:
        block = super().read()
        self.alarms.update(block.alarms)
        self.verdicts.update(block.verdicts)
        return block

    def breaches(self) -> Iterator[str]:
        for name, slots in (("alarm", self.alarms), ("verdict", self.verdicts)):
            numbers = Counter(slot.sequence for slot in slots)
            yield from (f"{name} {n} changed after it was shown" for n, count in numbers.items() if count > 1)
            yield from (f"{name} {n} was lost" for n in range(1, max(numbers, default=0)) if n not in numbers)
        contents = Counter(replace(alarm, sequence=0) for alarm in self.alarms)
        yield from (f"{alarm} came under {count} numbers" for alarm, count in contents.items() if count > 1)
        billets = Counter(verdict.billet for verdict in self.verdicts)
        for billet in range(1, max(billets, default=0) + 1):
            if billets[billet] != 1:
                yield f"billet {billet} has {billets[billet]} verdicts"
        yield from self._unmarked()

    def _unmarked(self) -> Iterator[str]:
        marked = {alarm.billet for alarm in self.alarms}
        flaws = Counter(alarm.billet for alarm in self.alarms if alarm.kind != KIND_CODES[Kind.UNINSPECTED])
        for verdict in self.verdicts:
            if verdict.verdict == VERDICT_CODES[Verdict.GOOD]:
                yield f"billet {verdict.billet} has a flaw, and was called good"
            elif verdict.billet not in marked or flaws[verdict.billet] < min(verdict.flaws, 1):
                yield f"billet {verdict.billet} is not good, and its mark is missing"
