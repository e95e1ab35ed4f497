import pytest

from billetscan_tools.simulator.rig import free_port


@pytest.fixture
def config_text():
    return (
        "heads: [{name: top, type: serial, port: port, baud: unlimited, points: 512, dx_mm: 0.1,\n"
        "         dy_mm: 0.7, rate_hz: 2600, height_step_mm: 0.005, encoder_step_mm: 0.01}]\n"
        f"plc: {{port: {free_port()}}}\n"
        f"panel: {{port: {free_port()}}}\n"
        "state_dir: state\n"
    )


@pytest.fixture
def config(tmp_path, config_text):
    path = tmp_path / "box" / "billetscan.yaml"
    path.parent.mkdir()
    path.write_text(config_text)
    return path
