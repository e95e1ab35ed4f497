import re
import shlex
import subprocess
import sys

import pytest

from billetscan_tools.simulator.rig import free_port
from tests.support import BILLETSCAN, PATIENCE_S

TOOLS_EXTRA = ["hmmlearn", "jinja2", "matplotlib", "scipy", "sklearn", "threadpoolctl", "tqdm"]


def test_the_demo_paints_beside_the_truth_without_the_tools_extra():
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({TOOLS_EXTRA}))\n"
        "from billetscan.cli import main; main()"
    )
    port = free_port()
    options = ["--billets", "1", "--modbus-port", "0", "--panel-port", str(port), "--length-mm", "3000"]
    demo = subprocess.run(
        [sys.executable, "-c", program, "demo", *options], capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert demo.returncode == 0, demo.stderr
    assert "Billet 1: DEFECTIVE" in demo.stdout
    assert f"The panel: http://127.0.0.1:{port}/" in demo.stdout
    rows = re.findall(r"(\d+) to (\d+) .* (\d+) to (\d+) .* (\d+) ms = (\d+) mm", demo.stdout)
    assert len(rows) >= 2
    for true_start, true_end, start, end, delay_ms, delay_mm in (map(int, row) for row in rows):
        assert start - 10 <= true_end
        assert end + 10 >= true_start
        assert abs(delay_mm - 1.82 * delay_ms) < 2


def test_the_printed_mbpoll_line_reads_the_demo_and_an_endless_demo_stops_when_told(mbpoll):
    command = [BILLETSCAN, "demo", "--billets", "0", "--modbus-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            line = next(line for line in demo.stdout if "mbpoll" in line)
            arguments = shlex.split(line.partition("mbpoll")[2])
            read = subprocess.run(
                [mbpoll, "-o", "10", *arguments], capture_output=True, text=True, check=True
            )
        finally:
            demo.terminate()
        assert "Lost profiles" in demo.stdout.read()
    assert demo.returncode == 0
    assert re.search(r"\[0\]:\s+4660\n\[1\]:\s+22136\n", read.stdout)


@pytest.mark.gige
def test_four_gige_heads_need_no_privilege_and_paint_their_own_corners():
    unprivileged = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    options = ["--head", "gige", "--heads", "4", "--billets", "1", "--length-mm", "2000"]
    demo = subprocess.run(
        [*unprivileged, BILLETSCAN, "demo", *options], capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert demo.returncode == 0, demo.stderr
    assert "Billet 1: DEFECTIVE" in demo.stdout
    assert len(set(re.findall(r"^  (\d) .* ms = ", demo.stdout, re.MULTILINE))) >= 3
