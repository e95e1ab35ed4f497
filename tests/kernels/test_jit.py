import os
import subprocess
import sys

import pytest

CALLER = """
from billetscan.kernels.jit import kernel
from billetscan_between import factor

@kernel("i8(i8)")
def scaled(value):
    return factor() * value
"""
CALLEE = """
from billetscan.kernels.jit import subroutine

@subroutine
def factor():
    return {}
"""
PROBE = "from billetscan_caller import scaled; print(scaled(7), len(scaled.stats.cache_hits))"
COMPILED, LOADED = 0, 1


@pytest.fixture
def run(tmp_path):
    (tmp_path / "billetscan_caller.py").write_text(CALLER)
    (tmp_path / "billetscan_between.py").write_text("from billetscan_callee import factor")

    def run(factor=2, wrapper=(), **settings):
        (tmp_path / "billetscan_callee.py").write_text(CALLEE.format(factor))
        environment = os.environ | {"BILLETSCAN_CACHE": str(tmp_path / "cache")} | settings
        command = [*wrapper, sys.executable, "-B", "-c", PROBE]
        return tuple(map(int, subprocess.check_output(command, cwd=tmp_path, env=environment).split()))

    return run


def cached(tmp_path):
    return {path for path in (tmp_path / "cache").rglob("*") if path.is_file()}


def test_stale_corrupt_and_foreign_code_is_rebuilt(run, tmp_path):
    assert run(factor=3) == (21, COMPILED)
    (file,) = cached(tmp_path)
    assert run() == (14, COMPILED)

    damaged = bytearray(file.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    file.write_bytes(damaged)
    assert run() == (14, COMPILED)

    assert run(NUMBA_CPU_NAME="generic") == (14, COMPILED)
    (foreign,) = cached(tmp_path) - {file}
    foreign.replace(file)
    assert [run(), run()] == [(14, COMPILED), (14, LOADED)]


def test_a_read_only_cache_is_used_and_never_fatal(run, tmp_path):
    run()
    for path in (tmp_path / "cache").rglob("*"):
        path.chmod(0o555)
    as_user = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    assert run(wrapper=as_user) == (14, LOADED)
    (file,) = cached(tmp_path)
    before = file.read_bytes()
    assert run(factor=3, wrapper=as_user) == (21, COMPILED)
    assert file.read_bytes() == before
