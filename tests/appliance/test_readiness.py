"""What decides about an update, against a service that is played on a made-up clock."""

import os
from types import SimpleNamespace

import pytest

from billetscan.appliance import places, readiness, selftest
from billetscan.plc.states import Reason


@pytest.fixture
def played(config, monkeypatch):
    def played(refused_s=(), started_s=0, reason_at=lambda _: Reason.NONE):
        def sleep(seconds):
            clock.now_s += seconds
            if clock.now_s >= started_s:
                places.REFUSAL.unlink(missing_ok=True)

        def changed_ns(path):
            return max(at_s for at_s in refused_s if at_s <= clock.now_s) if path.exists() else None

        def status_of(_):
            return SimpleNamespace(state=reason_at(clock.now_s).state, reason=reason_at(clock.now_s))

        clock = SimpleNamespace(now_s=0, monotonic=lambda: clock.now_s, sleep=sleep)
        monkeypatch.setattr(readiness, "time", clock)
        monkeypatch.setattr(readiness, "status_of", status_of)
        monkeypatch.setattr(readiness, "BUSY_STARTING_S", max(started_s, 60))
        monkeypatch.setattr(places, "changed_ns", changed_ns)
        if refused_s:
            places.REFUSAL.write_text("no such address")
        return clock

    monkeypatch.setattr(places, "CONFIG", config)
    monkeypatch.setattr(places, "REFUSAL", config.with_name("refusal"))
    monkeypatch.setattr(places, "OLD_REFUSAL", config.with_name("was-refusing"))
    return played


def test_early_refusals_do_not_count_against_a_start_that_compiles_for_minutes(played):
    clock = played(refused_s=[0, 1, 4], started_s=300)
    assert (readiness.awaited_trouble(), clock.now_s) == (None, 300)


def test_a_service_that_goes_on_refusing_is_given_up(played):
    clock = played(refused_s=[0, 1, 4, 8, 16, 32], started_s=300)
    assert (readiness.awaited_trouble(), clock.now_s) == ("no such address", 18)


def test_an_update_whose_inspector_keeps_dying_fails(played):
    played(reason_at=lambda now_s: Reason.NONE if now_s % 5 < 4 else Reason.INSPECTOR_SILENT)
    assert selftest.failure() == Reason.INSPECTOR_SILENT.meaning


def test_neither_one_stumble_nor_a_dead_head_counts_against_an_update(played):
    played(reason_at=lambda now_s: Reason.INSPECTOR_SILENT if 2 < now_s < 4 else Reason.HEAD_FAILED)
    assert selftest.failure() is None


def test_a_refusal_is_excused_only_for_the_configuration_that_the_old_version_refused(played, config):
    def failure():
        played(refused_s=range(0, 60, 2), started_s=300)
        return selftest.failure()

    assert failure() == "no such address"
    places.OLD_REFUSAL.touch()
    assert failure() is None
    os.utime(config, (0, places.OLD_REFUSAL.stat().st_mtime + 1))
    assert failure() == "no such address"
