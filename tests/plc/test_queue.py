import tempfile
from contextlib import closing
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from billetscan.config.plc import MarksConfig
from billetscan.plc import marks, queue
from billetscan.plc.ledger import Ledger
from billetscan.plc.link import Link
from billetscan.plc.queue import LAST_SEQUENCE, Queue
from billetscan.plc.registers import ALL_HEADS, AlarmSlot, Flag
from billetscan.plc.states import Reason, State
from billetscan.results import BilletStarted
from tests.plc.bench import INSPECTING, Bench, alarm, billet


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_every_alarm_arrives_once_under_one_number_whatever_is_lost_late_or_restarted(random):
    with tempfile.TemporaryDirectory() as folder, closing(Bench(folder)) as bench:
        outbox, posted, reports, receipts, acknowledgements, seen = bench.outbox, 0, [], [], [0], {}

        def plc_reads():
            for slot in bench.link.read_block(0).alarms:
                assert seen.setdefault(slot.sequence, slot.start_mm) == slot.start_mm
                acknowledgements.append(slot.sequence)

        for step in random.choices(["post", "report", "receive", "confirm", "read", "ack", "crash"], k=150):
            if step == "post":
                outbox.post([alarm(10 * (posted := posted + 1))])
            elif step == "report":
                reports.append(outbox.report(INSPECTING))
            elif step == "receive" and reports:
                receipts.append(bench.link.receive(random.choice(reports[-3:])))
            elif step == "confirm" and receipts:
                outbox.confirm(random.choice(receipts))
            elif step == "read":
                plc_reads()
            elif step == "ack":
                bench.write(alarm_sequence=random.choice(acknowledgements[-9:]))
            elif step == "crash":
                bench.link = Link(bench.config, bench.file, bench.journal)
        bench.deliver()
        for _ in range(posted):
            plc_reads()
            bench.write(alarm_sequence=acknowledgements[-1])
        assert seen == {number: 10 * number for number in range(1, posted + 1)}
        bench.restart_link()
        assert bench.read().alarms == []


@given(st.randoms(use_true_random=True), st.sampled_from([0, 50, 500]), st.sampled_from([1, 65_530]))
def test_every_mark_stays_covered_and_none_changes_once_shown(random, merge_distance_mm, last_sequence):
    ledger, wanted, seen = Ledger(Queue([], last_sequence)), [], {}

    def plc_cycle():
        for slot in (shown := ledger.alarms.waiting[:6]):
            assert seen.setdefault(slot.sequence, slot) == slot
        ledger.take_alarms(random.choice(shown).sequence if shown else 0)

    with patch.object(queue, "CAPACITY", 10):
        for step in range(120):
            start_mm, number = random.randrange(3000), 1 + step // 10 + random.randrange(2)
            wanted.append(
                AlarmSlot(0, random.choice([1, 5]), number, start_mm, start_mm + 9, random.randint(1, 2), 0)
            )
            ledger.queue_mark(wanted[-1], merge_distance_mm, None)
            assert len(ledger.alarms.waiting) <= 10
            if random.random() < 0.15:
                plc_cycle()
    while ledger.alarms.waiting:
        plc_cycle()
    for mark in wanted:
        assert any(
            slot.billet <= mark.billet <= slot.billet + slot.further_billets
            and slot.head in (mark.head, ALL_HEADS)
            and slot.start_mm <= mark.start_mm <= mark.end_mm <= slot.end_mm
            for slot in seen.values()
        )


def test_only_a_number_on_show_acknowledges(bench):
    bench.deliver(*billet(1, flaws=10))
    for sequence, waiting in ((0, 10), (7, 10), (999, 10), (2, 8), (2, 8), (1, 8), (8, 2)):
        bench.write(alarm_sequence=sequence)
        assert bench.read().status.alarms_waiting == waiting


def test_a_number_that_the_plc_keeps_writing_does_not_remove_an_alarm_that_it_never_read(bench):
    bench.write(alarm_sequence=1)
    bench.deliver(*billet(1, flaws=1))
    bench.write(alarm_sequence=1)
    assert bench.read().status.alarms_waiting == 1


def test_sequence_numbers_wrap_past_zero():
    alarms = Queue([], last_sequence=LAST_SEQUENCE - 1)
    for _ in range(3):
        alarms.push(marks.whole_billet(1, 10), marks.merged)
    assert [slot.sequence for slot in alarms.waiting] == [65_535, 1, 2]
    assert alarms.acknowledge(1, shown=2)
    assert [slot.sequence for slot in alarms.waiting] == [2]


def test_numbers_that_a_power_cut_may_have_lost_are_not_used_again(bench, tmp_path, monkeypatch):
    bench.deliver(*billet(1, flaws=1))
    (tmp_path / "boot_id").write_text("another boot")
    monkeypatch.setattr("billetscan.plc.link.BOOT_ID", tmp_path / "boot_id")
    for _ in range(2):
        bench.restart_link()
        bench.deliver()
        bench.deliver(*billet(bench.outbox.next_billet, flaws=1))
    for slots in bench.take_all():
        assert [(slot.sequence, slot.billet) for slot in slots] == [(1, 1), (102, 102), (103, 103)]


def test_full_queues_merge_into_their_last_entry_and_call_nothing_in_it_good(bench, short_queues):
    bench.deliver(*(event for number in range(1, 15) for event in billet(number, flaws=2 * (number % 2))))
    status = bench.read().status
    assert (status.state, status.reason, status.flags & Flag.OVERFLOW) == (
        State.FAILURE,
        Reason.QUEUE_FULL,
        1,
    )
    alarms, verdicts = bench.take_all()
    assert alarms[-1] == AlarmSlot(10, 1, 9, 10, 23, 1, 1000, Flag.OVERFLOW, further_billets=4)
    last = verdicts[-1]
    assert (last.billet, last.further_billets, last.verdict, last.flags) == (10, 4, 0, Flag.OVERFLOW)
    assert bench.read().status.state == State.NORMAL


def test_a_plc_that_was_away_for_ten_minutes_gets_everything(make_bench):
    bench = make_bench(marks=MarksConfig(gun_distance_mm=2000))
    for number in range(1, 101):  # one every 6 s
        events = [BilletStarted(number, 11_000 * number), *billet(number, flaws=20)[1:]]
        bench.deliver(
            *events, condition=replace(INSPECTING, monotonic_s=6 * number, billet=number, position_mm=1e4)
        )
    bench.restart_link()
    alarms, verdicts = bench.take_all()
    assert [(slot.billet, slot.start_mm) for slot in alarms] == [
        (number, 10 * flaw) for number in range(1, 101) for flaw in range(1, 21)
    ]
    assert [slot.billet for slot in verdicts] == list(range(1, 101))
    assert {slot.flags for slot in alarms + verdicts} == {Flag.TOO_LATE}
