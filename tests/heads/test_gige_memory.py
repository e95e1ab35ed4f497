"""A reconnect releases the frame buffers of the previous connection."""

import gc
from pathlib import Path

import pytest

from billetscan.heads.head import HeadError
from tests.heads.test_gige_head import connected, next_batch
from tests.support import eventually

pytestmark = pytest.mark.gige

RECONNECT_COUNT = 4
BATCH_COUNT = 24  # of 64 profiles, which fill 1.5 MB of frame buffers


def get_anonymous_memory_mb():
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) / 1000


def test_memory_does_not_grow_with_reconnects():
    gc.disable()  # a long-running inspector rarely does a full collection. This test has its own process
    memory_mb = []
    with connected(frame_profiles=64) as (_, simulated, head):
        for _ in range(RECONNECT_COUNT + 1):
            for _ in range(BATCH_COUNT):
                next_batch(head)
            simulated.power_on()
            with pytest.raises(HeadError, match="has restarted"):
                eventually(lambda: head.read() and False)
            head.close()
            memory_mb.append(get_anonymous_memory_mb())
    assert memory_mb[-1] - memory_mb[1] < 2, memory_mb
