"""The position register, and marks whose position is uncertain or that reach to the tail."""

import pytest
from msgspec.structs import replace

from billetscan.config.plc import MarksConfig
from billetscan.journal.reader import Search, reading
from billetscan.plc.registers import TO_THE_TAIL_MM, Flag
from billetscan.results import BilletStarted, Kind, PositionUncertain, Verdict
from tests.plc.bench import INSPECTING, alarm, billet
from tests.support import eventually

UNCERTAIN = Flag.POSITION_UNCERTAIN | Flag.TOO_LATE


def test_uncertain_position_flags_earlier_and_later_marks_and_the_verdict_of_that_billet_only(bench):
    bench.deliver(*billet(1, flaws=1), BilletStarted(2, 0), alarm(100, 2), PositionUncertain(2))
    bench.restart_link()
    bench.deliver(alarm(500, 2), billet(2, flaws=2)[-1], *billet(3, flaws=1))
    alarms, verdicts = bench.take_all()
    assert [slot.flags for slot in alarms] == [0, UNCERTAIN, UNCERTAIN, 0]
    assert [(slot.verdict, slot.flags) for slot in verdicts] == [(2, 0), (2, UNCERTAIN), (2, 0)]


@pytest.mark.parametrize("index", [1, 2], ids=["before the verdict", "after the verdict"])
def test_a_billet_of_uncertain_position_is_never_good(bench, index):
    events = billet(1)
    events.insert(index, PositionUncertain(1))
    bench.deliver(*events)
    assert [(slot.verdict, slot.flags) for slot in bench.read().verdicts] == [(0, UNCERTAIN)]
    eventually(lambda: not bench.journal.is_behind)
    with reading(bench.config.state_dir) as journal:
        (record,) = journal.every(Search())
    assert (record.verdict, record.too_late) == (Verdict.UNINSPECTED, True)


@pytest.mark.parametrize("index", [0, 1], ids=["before the mark", "after the mark"])
def test_an_overflow_entry_takes_the_flags_of_a_further_billet(bench, short_queues, index):
    events = [alarm(5, 2)]
    events.insert(index, PositionUncertain(2))
    bench.deliver(*billet(1, flaws=10), BilletStarted(2, 0), *events)
    assert [slot.flags for slot in bench.take_all()[0]] == [0] * 9 + [UNCERTAIN | Flag.OVERFLOW]


def test_the_position_is_extrapolated_to_the_read_and_flagged_if_stale_or_estimated(bench):
    def read_position(monotonic_s):
        status = bench.read(monotonic_s).status
        return status.position_mm, bool(status.flags & Flag.POSITION_UNCERTAIN)

    assert read_position(0) == (0, False)
    moving = replace(INSPECTING, monotonic_s=10, billet=1, position_mm=1000, speed_mm_s=2000)
    bench.exchange(moving)
    assert list(map(read_position, (9.9, 10.03, 10.3))) == [(1000, False), (1060, False), (1200, True)]
    bench.exchange(replace(moving, speed_mm_s=0))
    assert read_position(10.3) == (1000, False)
    bench.exchange(replace(moving, speed_mm_s=-500, is_position_estimated=True))
    assert read_position(10.02) == (990, True)


@pytest.mark.parametrize(("earlier_mark_count", "expected_starts_mm"), [(0, [970, 1960]), (6, [970])])
def test_a_mark_to_the_tail_keeps_its_end_through_margins_and_merging(
    make_bench, earlier_mark_count, expected_starts_mm
):
    bench = make_bench(marks=MarksConfig(margin_mm=20, slip_percent=1, merge_distance_mm=50))
    bench.deliver(*(alarm(1000 * index, head="side") for index in range(earlier_mark_count)))
    to_the_tail = replace(alarm(1000, kind=Kind.UNINSPECTED), end_mm=TO_THE_TAIL_MM)
    bench.deliver(to_the_tail, alarm(2000, kind=Kind.UNINSPECTED))
    slots = bench.take_all()[0][earlier_mark_count:]
    assert ([slot.start_mm for slot in slots], slots[0].end_mm) == (expected_starts_mm, TO_THE_TAIL_MM)
