"""Runs a test in a network namespace of its own, as `unshare -rn` would, with only loopback up."""

import multiprocessing
import traceback

import pytest

from billetscan_tools.simulator.namespace import NoNamespaceError, configure_loopback, enter_namespace

_SET_MTU = 0x8922
_PATIENCE_S = 240


def set_loopback_mtu(mtu_bytes):
    configure_loopback(_SET_MTU, "i", mtu_bytes)


def run_in_namespace(test):
    """In a forked child, which spares it the import of the kernels."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_run, args=(test, theirs))
    child.start()
    theirs.close()
    try:
        assert ours.poll(_PATIENCE_S), "the test hangs"
        outcome = ours.recv()
    finally:
        child.kill()
        child.join()
    if isinstance(outcome, NoNamespaceError):
        raise outcome
    if outcome:
        pytest.fail(outcome, pytrace=False)


def _run(test, pipe):
    try:
        enter_namespace()
    except NoNamespaceError as error:
        pipe.send(error)
        return
    try:
        test()
    except (Exception, pytest.fail.Exception):  # noqa: BLE001 - the parent fails with it
        pipe.send(traceback.format_exc())
    else:
        pipe.send(None)
