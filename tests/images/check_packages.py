"""The two ways to install with pip. Each fetches the dependencies and compiles the kernels."""

import re
import subprocess
import sys

import pytest

from tests.support import REPOSITORY


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(way, tmp_path, tmp_path_factory, monkeypatch):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("BILLETSCAN_CACHE", str(tmp_path_factory.getbasetemp() / "kernels"))
    run(sys.executable, "-m", "venv", "venv")
    source = f"git+{REPOSITORY.as_uri()}"
    if way == "wheel":
        run("venv/bin/pip", "wheel", "--no-deps", source)
        (source,) = tmp_path.glob("billetscan-*.whl")
    run("venv/bin/pip", "install", "--no-compile", source)
    print(report := run("venv/bin/billetscan", "demo", "--billets", "1", "--modbus-port", "0"))
    assert re.search(r"Flaws painted: ([1-9]\d*) of \1\.", report)
