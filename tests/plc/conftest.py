from contextlib import ExitStack, closing

import pytest

from billetscan.plc import queue
from tests.plc.bench import Bench


@pytest.fixture
def make_bench(tmp_path):
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(closing(Bench(tmp_path, **changes)))


@pytest.fixture
def bench(make_bench):
    return make_bench()


@pytest.fixture
def short_queues(monkeypatch):
    monkeypatch.setattr(queue, "CAPACITY", 10)
