"""Both ends against Aravis's own: its fake camera, and its command-line client."""

import ctypes
import subprocess
from contextlib import closing

import numpy as np
import pytest

from billetscan.heads.conveyor import Conveyor
from billetscan.heads.gige.aravis import LIBRARY
from billetscan.heads.gige.head import GigeHead
from billetscan.heads.head import HeadError
from billetscan_tools.simulator.belt import Belt
from billetscan_tools.simulator.billet import PAPERS_HEAD
from billetscan_tools.simulator.gige.head import SimulatedGigeHead, gige_config
from tests.support import PATIENCE_S, eventually

pytestmark = pytest.mark.gige

FILL = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 2, *[ctypes.c_uint32] * 3)


def start_fake_camera(counts):
    """Returns the callback, which must outlive the camera."""
    library = ctypes.CDLL(LIBRARY)
    for name in ("arv_gv_fake_camera_new", "arv_gv_fake_camera_get_fake_camera", "arv_buffer_get_data"):
        getattr(library, name).restype = ctypes.c_void_p

    @FILL
    def fill(buffer, *_):
        ctypes.memmove(
            library.arv_buffer_get_data(ctypes.c_void_p(buffer), None), counts.ctypes, counts.nbytes
        )

    server = ctypes.c_void_p(library.arv_gv_fake_camera_new(b"127.0.0.1", b"fake"))
    camera = ctypes.c_void_p(library.arv_gv_fake_camera_get_fake_camera(server))
    library.arv_fake_camera_set_fill_pattern(camera, fill, None)
    return fill


def fake_config(**keys):
    features = [{"PixelFormat": "Mono16", "Width": "512", "AcquisitionFrameRate": "50"}]
    speed = {"position": "fixed", "line_speed_mm_s": 1820}
    return gige_config(
        PAPERS_HEAD, "127.0.0.1", chunks="none", timeout_s=10, features=features, **speed, **keys
    )


def test_the_receiver_reads_the_fake_camera_of_aravis():
    counts = np.random.default_rng(0).integers(0, 2**16, (32, 512)).astype("<u2")
    counts[::3, ::5] = 0
    _callback = start_fake_camera(counts)
    with closing(GigeHead(fake_config(height_step_mm=0.002), Conveyor())) as head:
        for _ in range(5):
            batch = eventually(head.read)
            np.testing.assert_allclose(batch.height_mm, np.where(counts, counts * 0.002, np.nan), rtol=1e-6)
            np.testing.assert_allclose(np.diff(batch.position_mm), 0.7, atol=1e-3)


def test_a_camera_that_states_no_scale_is_not_given_one():
    _callback = start_fake_camera(np.ones((32, 512), "<u2"))
    with (
        closing(GigeHead(fake_config(), Conveyor())) as head,
        pytest.raises(HeadError, match="height_step_mm"),
    ):
        eventually(head.read)


def test_arv_tool_reads_and_sets_the_features_of_the_simulated_head():
    def tool(*words):
        command = ["arv-tool-0.8", "--address", "127.0.0.2", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE_S).stdout

    with closing(SimulatedGigeHead(gige_config(PAPERS_HEAD, "127.0.0.2"), Belt(1820))):
        tool("control", "Height=16", "PixelFormat=Coord3D_C12p")
        shown = tool(
            "control", "PayloadSize", "Scan3dCoordinateSelector=CoordinateC", "Scan3dCoordinateScale"
        )
        assert f"PayloadSize = {16 * 512 * 12 // 8}" in shown
        assert "Scan3dCoordinateScale = 0.005" in shown
        assert "SimulatedHead" in tool("values")
