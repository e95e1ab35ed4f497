import pytest
from msgspec.structs import replace

from billetscan.config.plc import MarksConfig
from billetscan.plc.registers import TO_THE_TAIL_MM, AlarmSlot, Flag
from billetscan.plc.states import Reason
from billetscan.results import BilletStarted, Kind
from billetscan.runtime.outbox import Outbox
from tests.plc.bench import INSPECTING, alarm, billet


def spans(bench):
    return [(slot.start_mm, slot.end_mm) for slot in bench.take_all()[0]]


def test_marks_are_rounded_outwards_and_wild_values_are_clamped(bench):
    seam = alarm(-0.2, 70_000, 10.3, "side", Kind.SEAM, 1.25)
    bench.deliver(seam, alarm(0, 1, 1e12, "top", Kind.UNINSPECTED, float("nan")))
    assert bench.read().alarms == [
        AlarmSlot(1, 2, 70_000, -1, 11, 2, 1250),
        AlarmSlot(2, 5, 1, 0, TO_THE_TAIL_MM, 1, 0),
    ]


@pytest.mark.parametrize(
    ("settings", "span"),
    [
        ({"margin_mm": 20}, (4980, 5030)),
        ({"slip_percent": 1}, (4950, 5061)),
        ({"min_length_mm": 100}, (4955, 5055)),
        ({"min_length_mm": 40, "margin_mm": 20}, (4980, 5030)),
    ],
)
def test_a_mark_grows_as_configured(make_bench, settings, span):
    bench = make_bench(marks=MarksConfig(**settings))
    bench.deliver(alarm(5000, length_mm=10))
    assert spans(bench) == [span]


def test_a_mark_reaches_back_to_a_near_one_that_the_plc_already_has(make_bench):
    bench = make_bench(marks=MarksConfig(merge_distance_mm=50))
    bench.deliver(alarm(100))
    assert spans(bench) == [(100, 103)]
    others = alarm(120, head="side"), alarm(120, billet=2), alarm(120, kind=Kind.UNINSPECTED)
    bench.deliver(*others, alarm(153), alarm(207))
    assert spans(bench) == [(120, 123)] * 3 + [(103, 156), (207, 210)]


def test_near_marks_that_are_not_yet_shown_become_one(make_bench):
    bench = make_bench(marks=MarksConfig(merge_distance_mm=50))
    bench.deliver(*billet(1, flaws=10_000))
    alarms, (verdict,) = bench.take_all()
    assert (len(alarms), alarms[-1].start_mm, alarms[-1].end_mm, verdict.flaws) == (7, 63, 100_003, 10_000)


def test_a_mark_is_too_late_only_if_it_reaches_the_gun_unacknowledged(make_bench):
    bench = make_bench(marks=MarksConfig(gun_distance_mm=2000))

    def at(position_mm, *events):
        bench.deliver(*events, condition=replace(INSPECTING, billet=1, position_mm=position_mm))
        block = bench.read()
        return block.status.reason, [slot.flags for slot in block.alarms]

    assert at(600, BilletStarted(1, 77_000), alarm(100), alarm(300), alarm(500)) == (Reason.NONE, [0, 0, 0])
    bench.write(alarm_sequence=1)
    assert at(2299) == (Reason.NONE, [0, 0])
    assert at(2300, billet(1, flaws=3)[-1]) == (Reason.MARK_TOO_LATE, [Flag.TOO_LATE, 0])
    assert bench.read().verdicts[0].flags == Flag.TOO_LATE
    bench.outbox = Outbox()  # a new inspector counts the conveyor's travel afresh
    bench.deliver(condition=replace(INSPECTING, monotonic_s=9))
    assert [slot.flags for slot in bench.read(9).alarms] == [Flag.TOO_LATE] * 2
