import functools
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.images.emulator import Emulator
from tests.images.line import commission
from tests.support import REPOSITORY


@pytest.fixture(scope="session")
def out():
    """Where images are built. With BILLETSCAN_IMAGES, those that are already there are checked."""
    return Path(os.environ.get("BILLETSCAN_IMAGES", "/var/cache/billetscan-images")).absolute()


@pytest.fixture(scope="session")
def built(out):
    @functools.cache
    def built(board):
        if "BILLETSCAN_IMAGES" not in os.environ:
            subprocess.run([REPOSITORY / "board/build-image.sh", board, out, out / "keys"], check=True)
        return out / f"billetscan-{board}.img"

    return built


@pytest.fixture(scope="session")
def flashed(built, tmp_path_factory):
    @contextmanager
    def flashed(board):
        box = Emulator(board, built(board), tmp_path_factory.mktemp(board))
        try:
            commission(box)
            box.power_on()
            yield box
        finally:
            box.pull_the_plug()
            box.disk.unlink()

    return flashed
