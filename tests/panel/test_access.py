"""Who may change what."""

import shutil
import socket
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from billetscan.cli import main
from billetscan.panel.api import history, models, plc, session
from billetscan_tools.faults.box import Box
from tests.conftest import give_up
from tests.panel.plant import PASSWORD, Api
from tests.support import eventually

MARK = {"head": "top"}
CHANGES = [
    (route.method, "/".join("1" if part.startswith("{") else part for part in route.path.split("/")))
    for module in (history, models, plc, session)
    for route in module.routes
    if route.method != "GET" and route.path != "/api/session"
]


@pytest.fixture
def api(plant):
    return Api(plant.config.panel)


def test_no_change_is_made_without_a_token(api):
    assert len(CHANGES) > 10
    assert {api.raw(*change, {})[0] for change in CHANGES} == {401}
    assert api.raw("PUT", "/api/test-mark", MARK, Authorization="Bearer guessed")[0] == 401


def test_the_command_sets_and_removes_the_password_and_ends_sessions(plant, api):
    def command(*options, typed=None):
        return CliRunner().invoke(main, ["password", str(plant.folder / "box.yaml"), *options], input=typed)

    api.unlock()
    assert command("--remove").exit_code == 0
    assert api.raw("POST", "/api/session", {"password": ""})[0] == 403
    assert api.raw("PUT", "/api/test-mark", MARK)[0] == 403
    assert "8 to 200 characters" in command(typed="short\nshort\n").output
    assert command(typed=f"{PASSWORD}\n{PASSWORD}\n").exit_code == 0
    assert api.raw("PUT", "/api/test-mark", MARK)[0] == 401
    stored = plant.folder / "password.json"
    assert (PASSWORD in stored.read_text(), stored.stat().st_mode & 0o777) == (False, 0o600)
    api.unlock()("DELETE", "session")
    assert api.raw("PUT", "/api/test-mark", MARK)[0] == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "other.example", "Origin": "http://other.example"}, 421),
        ({"Host": "box7.mill:80", "Origin": "http://box7.mill:80"}, 200),
    ],
)
def test_another_site_cannot_even_try_the_password(api, headers, status):
    assert api.raw("POST", "/api/session", {"password": PASSWORD}, **headers)[0] == status


def test_a_rebound_name_cannot_read(api):
    assert {api.raw("GET", path, Host="other.example")[0] for path in ("/", "/api/billets", "/metrics")} == {
        421
    }


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("billets?verdict=fine", "verdict"),
        ("billets?since=1.2.2027", "since"),
        ("billets?count=5000", "count"),
        ("billets?peice=H1", "peice"),
        ("billets.csv?until=9999-12-31", "9999"),
        ("billets?since=2027-02-02&until=2027-02-01", "first day"),
        ("trends?hours=0", "hours"),
    ],
)
def test_a_bad_query_is_named(api, path, named):
    status, text = api.raw("GET", f"/api/{path}")
    assert (status, named in text) == (400, True)


def test_a_head_request_for_the_table_gets_no_body(api):
    with (
        socket.create_connection((api.panel.address, api.panel.port)) as client,
        client.makefile("rb") as reply,
    ):
        client.sendall(b"HEAD /api/billets.csv HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        headers, _, body = reply.read().partition(b"\r\n\r\n")
    assert (b"text/csv" in headers, body) == (True, b"")


def test_a_body_is_never_unpacked(api):
    status, text = api.raw("POST", "/api/session", {}, **{"Content-Encoding": "gzip"})
    assert (status, "password" in text) == (400, True)


def test_a_refused_change_is_not_journalled(api):
    api.unlock()
    assert "no head" in api.raw("PUT", "/api/test-mark", {"head": "left"})[1]
    assert "length_mm" in api.raw("PUT", "/api/test-mark", MARK | {"length_mm": 0})[1]
    assert "configured model already" in api.raw("POST", "/api/rollback", {"recipe": "default"})[1]
    assert "not among the recordings" in api.raw("POST", "/api/models", {"recordings": ["absent"]})[1]
    assert api.raw("PUT", "/api/test-mark", {"head": "x" * 70_000})[0] == 413
    assert next(each["text"] for each in api.get("events") if each["kind"] == "panel").startswith("unlocked")


def test_the_longest_body_is_refused_before_it_reaches_the_link(plant, api):
    link = plant.pid("link")
    status, text = api.unlock().raw("PUT", "/api/test-mark", {"head": "x" * 65_500})
    assert (status, "$.head" in text, plant.pid("link")) == (400, True, link)


def test_guessing_is_throttled_and_journalled(api):
    statuses = [api.raw("POST", "/api/session", {"password": guess})[0] for guess in [*"abcdef", PASSWORD]]
    assert statuses == [401] * 5 + [429] * 2
    assert sum("wrong password" in each["text"] for each in api.get("events")) == 5


def test_the_box_runs_while_the_port_is_taken_and_then_serves_https(tmp_path):
    if not shutil.which("openssl"):
        give_up("OpenSSL is missing: sudo apt-get install openssl")
    pem = tmp_path / "panel.pem"
    words = "req -x509 -newkey ed25519 -noenc -subj /CN=box -addext subjectAltName=IP:127.0.0.1 -keyout -"
    pem.write_bytes(subprocess.run(["openssl", *words.split()], capture_output=True, check=True).stdout)
    with ExitStack() as stack:
        box = Box(tmp_path, stack)
        panel = replace(box.config.panel, certificate=pem.name)
        with socket.create_server((panel.address, panel.port)):
            box.start(panel=panel)
            eventually(lambda: "will keep trying" in box.log and "serving Modbus" in box.log)
        eventually(lambda: f"serving {panel.url}" in box.log)
        with urllib.request.urlopen(panel.url, context=ssl.create_default_context(cafile=pem)) as response:
            assert "default-src 'self'" in response.headers["Content-Security-Policy"]
