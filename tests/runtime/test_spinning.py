import pytest

from billetscan.plc.states import State
from tests.support import eventually

# Once the file `spin` exists, the next call of the method takes it and never returns.
SPINNER = """
import contextlib, os, sys

if sys.orig_argv[-1].endswith("inspector_main"):
    from billetscan.inspection.line import Line

    def spinning(*arguments, sound=Line.{method}):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.dirname(__file__) + "/spin")
            while True:
                pass
        return sound(*arguments)

    Line.{method} = spinning
"""
NEVER_STARVED = "from billetscan.runtime import ward\nward.BUSY_S = 1e9\n"


@pytest.mark.parametrize(("method", "told"), [("feed", "caught in a loop"), ("command", "inspector hangs")])
def test_an_inspector_with_a_thread_in_a_loop_is_replaced(box, method, told):
    (box.folder / "sitecustomize.py").write_text(NEVER_STARVED + SPINNER.format(method=method))
    box.plug_in()
    box.start(["env", f"PYTHONPATH={box.folder}"])
    first = box.shows(state=State.NORMAL)
    (box.folder / "spin").touch()
    eventually(lambda: told in box.log)
    box.shows(state=State.NORMAL, boot_count=first.boot_count + 1)
