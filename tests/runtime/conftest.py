from contextlib import ExitStack, closing

import pytest
from click.testing import CliRunner

from billetscan.cli import main
from billetscan_tools.faults.box import Box
from billetscan_tools.simulator.plc import SimulatedPlc
from tests.support import eventually


class WatchedBox(Box):
    def __init__(self, folder, stack):
        super().__init__(folder, stack)
        self.plc = stack.enter_context(closing(SimulatedPlc(self.config.plc)))

    def shows(self, **wanted):
        """Waits for these status registers, acknowledging nothing."""

        def probe():
            assert self.process.poll() is None, self.log
            status = self.plc.read().status
            return all(getattr(status, name) == value for name, value in wanted.items()) and status

        return eventually(probe)

    def command(self, name, *options):
        return CliRunner().invoke(main, [name, str(self.folder / "box.yaml"), *options])


@pytest.fixture
def box(tmp_path):
    with ExitStack() as stack:
        yield WatchedBox(tmp_path, stack)
    assert "Traceback" not in (tmp_path / "log").read_text()
