import os
import re
import socket
import subprocess
import sys
from http.client import HTTPConnection

from billetscan.appliance.notice import showing
from billetscan_tools.simulator.rig import free_port
from tests.commands import billetscan
from tests.support import PATIENCE_S, eventually

SERVE = """
import pathlib, sys
from billetscan.appliance.service import serve
serve(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), ("127.0.0.1", int(sys.argv[3])))
"""


def test_a_bad_config_is_shown_until_it_is_mended_and_systemd_hears_of_both(config, config_text, tmp_path):
    def page():
        browser = HTTPConnection("127.0.0.1", port)
        browser.request("GET", "/")
        with browser.getresponse() as response:
            return response.status, response.headers.get_content_type(), response.read().decode()

    def heard(start):
        return eventually(lambda: (message := systemd.recv(4096).decode()).startswith(start) and message)

    port, refusal = free_port(), tmp_path / "refusal"
    config.write_text(config_text.replace("points", "pionts"))
    command = [sys.executable, "-c", SERVE, config, refusal, str(port)]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0billetscan-test-{port}")
        systemd.settimeout(PATIENCE_S)
        with subprocess.Popen(
            command, env=os.environ | {"NOTIFY_SOCKET": f"@billetscan-test-{port}"}
        ) as service:
            try:
                assert "STATUS=Not inspecting" in heard("READY=1")
                status, kind, text = eventually(page)
                assert (status, kind) == (503, "text/plain")
                assert "pionts is not a known key" in text
                assert heard("WATCHDOG=1")

                config.write_text(config_text)
                heard("READY=1\nSTATUS=Serving Modbus")
                eventually(lambda: not refusal.exists())
                assert heard("WATCHDOG=1")
                assert "answers on 127.0.0.1" in billetscan("doctor", config).stdout
                eventually(lambda: "ok       panel" in billetscan("doctor", config).stdout)
                config.write_text(re.sub(r"panel: .*", f"panel: {{port: {free_port()}}}", config_text))
                assert "nothing listens at" in billetscan("doctor", config).stdout
            finally:
                service.terminate()


def test_the_notice_waits_for_no_name_server(monkeypatch):
    monkeypatch.delattr(socket, "gethostbyaddr")
    with showing("why", ("127.0.0.1", port := free_port())):
        socket.create_connection(("127.0.0.1", port)).close()
