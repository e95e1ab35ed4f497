import subprocess
import sys

START_AND_INSPECT = """
from numba.core.event import install_recorder

with install_recorder("numba:compile") as recorder:
    import billetscan.runtime.inspector_main
    from billetscan.inspection.line import Line
    from billetscan.inspection.model import load_model
    from billetscan.inspection.settings import Recipe, Tracking
    from billetscan_tools.simulator.billet import PAPERS_HEAD, draw_billet

    line = Line([PAPERS_HEAD], load_model("default"), Recipe(), Tracking())
    for batch in draw_billet(1, length_mm=2000, flaws=3).batches(20):
        line.feed(batch)
    assert line.finish()
print(sorted({repr(event.data["dispatcher"]) for _, event in recorder.buffer}))
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_a_start_after_install_compiles_nothing():
    python("-m", "billetscan.precompile", "billetscan", "billetscan_tools")
    assert python("-c", START_AND_INSPECT) == "[]\n"


def test_the_firmware_never_imports_the_tools_and_only_the_inspector_loads_numba():
    def loaded_by(*modules):
        return python("-c", f"import sys, {', '.join(modules)}; print(*sys.modules)").split()

    light = loaded_by(
        "billetscan.runtime.supervisor", "billetscan.runtime.link_main", "billetscan.config.loading"
    )
    heavy = loaded_by("billetscan.runtime.inspector_main")
    assert ("numba" in light, "numba" in heavy) == (False, True)
    assert {"numpy", "aiohttp"}.isdisjoint(light)
    assert "billetscan_tools" not in light + heavy
