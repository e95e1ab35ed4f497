"""Helpers for tests that involve real processes, ports and time."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from billetscan.plc.client import UNREACHABLE
from billetscan_tools.faults.box import BILLETSCAN as BILLETSCAN

REPOSITORY = Path(__file__).parents[1]
SAMPLE_CONFIG = REPOSITORY / "board" / "billetscan.yaml"
PATIENCE_S = 90  # spent only by a test that fails; a first start may have to compile the kernels


def sample_config_in(folder):
    """With its state beside it, so that no box on this machine has a say."""
    (path := folder / "box.yaml").write_text(SAMPLE_CONFIG.read_text().replace("/var/lib/billetscan", "."))
    return path


def after_mounting(script, folder):
    """The words that run a command in a namespace of its own, after `script` with the folder as $0."""
    launcher = ["unshare", "-rm", "sh", "-c", f'{script} && exec "$@"', folder]
    if subprocess.run([*launcher, "true"], check=False).returncode:
        pytest.skip("this system lets no user mount in a namespace")
    return launcher


def eventually(probe):
    """The first true result of `probe`, which may find the box unreachable meanwhile."""
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        with suppress(*UNREACHABLE):
            if result := probe():
                return result
        time.sleep(0.01)
    raise AssertionError("the condition never came true")
