import inspect
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.heads.namespace import NoNamespaceError, run_in_namespace

# On a busy machine, OpenMP's waiting threads make a short training ten times slower.
os.environ["OMP_NUM_THREADS"] = "1"

pytest.register_assert_rewrite("tests.support", "tests.inspection.streams")

# The same examples on every run, and no verdicts on speed.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture
def mbpoll():
    """The path of an independent Modbus client."""
    if path := shutil.which("mbpoll"):
        return path
    return give_up("mbpoll is missing: sudo apt-get install mbpoll")


def give_up(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def pytest_configure(config):
    config.addinivalue_line("markers", "gige: needs Aravis, and runs in a network namespace of its own")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("gige"):
        return None
    if not shutil.which("arv-tool-0.8"):
        give_up("Aravis is missing: sudo apt-get install libaravis-0.8-0 aravis-tools-cli")
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
    try:
        run_in_namespace(lambda: pyfuncitem.obj(**arguments))
    except NoNamespaceError as error:
        give_up(str(error))
    return True
