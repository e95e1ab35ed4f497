from pathlib import Path

import numpy as np
import pytest

from billetscan.heads.head import HeadFailure
from billetscan.plc.states import Reason
from billetscan.profiles import HeadGeometry, ProfileBatch
from billetscan.runtime.watch import LOSS_SHOWN_S, Watch
from billetscan_tools.simulator.serial_head import serial_config
from tests.inspection.streams import new_line

LINE = new_line()


@pytest.fixture
def watch():
    return Watch([serial_config(HeadGeometry(name, 512, 0.1, 0.7), Path(name)) for name in "ab"])


def deliver(watch, heads, now_s, lost=0):
    for head in heads:
        watch.judged(ProfileBatch(head, np.array([1500.0]), np.zeros((1, 512), np.float32), lost=lost), now_s)


def shown(watch, now_s):
    condition = watch.get_condition(LINE, now_s)
    return condition.reason, condition.inspecting


def test_normal_needs_every_head(watch):
    assert shown(watch, 0) == (Reason.STARTING, False)
    deliver(watch, "a", 0)
    assert shown(watch, 0) == (Reason.STARTING, True)
    deliver(watch, "b", 0)
    assert shown(watch, 0) == (Reason.NONE, True)
    watch.failed(HeadFailure("a", "unplugged"), 0)
    assert shown(watch, 0) == (Reason.HEAD_FAILED, True)
    deliver(watch, "a", 0)
    assert shown(watch, 0) == (Reason.NONE, True)


def test_threads_that_hang_stop_the_heartbeat(watch):
    deliver(watch, "ab", 0)
    assert shown(watch, 0.6) == (Reason.HEAD_FAILED, False)


def test_lost_profiles_show_for_a_while_and_stay_counted(watch):
    deliver(watch, "ab", 0, lost=3)
    assert shown(watch, 0.1) == (Reason.PROFILES_LOST, True)
    deliver(watch, "ab", LOSS_SHOWN_S)
    assert (shown(watch, LOSS_SHOWN_S), watch.get_condition(LINE, 9).lost_profiles) == (
        (Reason.NONE, True),
        6,
    )


def test_every_fault_of_every_head_is_reported(watch):
    deliver(watch, "ab", 0, lost=1)
    watch.judged(
        ProfileBatch("b", np.zeros(1), np.zeros((1, 512), np.float32)), 0, ailments=[Reason.DIM_LASER]
    )
    watch.failed(HeadFailure("a", "stalls", Reason.ENCODER_FAULT), 0)
    condition = watch.get_condition(LINE, 0)
    assert (condition.reason, condition.head) == (Reason.ENCODER_FAULT, "a")
    assert condition.head_reasons == {
        "a": (Reason.ENCODER_FAULT,),
        "b": (Reason.PROFILES_LOST, Reason.DIM_LASER),
    }
