import re

import msgspec
import pytest
from click.testing import CliRunner

from billetscan.cli import main
from billetscan.config.loading import load_config
from billetscan.config.schema import Config
from billetscan.errors import InputError
from billetscan.inspection.model import load_model, save_model
from billetscan.inspection.settings import Recipe, Tracking
from tests.support import SAMPLE_CONFIG

SAMPLE = SAMPLE_CONFIG.read_text()
HEAD = SAMPLE[SAMPLE.index("  - name") : SAMPLE.index("tracking:")]


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "box.yaml"
        path.write_text(text, encoding)
        return path

    return write


def edited(old, new):
    assert old in SAMPLE
    return SAMPLE.replace(old, new, 1)


def refusal(path):
    with pytest.raises(InputError) as caught:
        load_config(path)
    message = str(caught.value)
    assert message.startswith(str(path))
    assert "\n" not in message
    return message


def test_the_sample_is_the_papers_head():
    config = load_config(SAMPLE_CONFIG)
    (head,) = config.heads
    assert (head.points, head.dx_mm, head.dy_mm, head.rate_hz) == (512, 0.1, 0.7, 2600)
    assert config.recipe == Recipe()
    assert config.recipes["rebar"].min_depth_mm == 2


def test_only_the_heads_are_required_and_the_plc_is_on_loopback(write):
    config = load_config(write(f"heads:\n{HEAD}tracking:\n  # min_spacing_mm: 800\n"))
    assert (config.plc.address, config.tracking, config.recipe) == ("127.0.0.1", Tracking(), Recipe())


def test_the_plcs_keys_are_read(write, tmp_path):
    plc = "plc: {address: 10.0.0.2, clients: [10.0.0.1], rtu: {port: rs485}}\nmarks: {gun_distance_mm: 2500}"
    config = load_config(write(f"heads:\n{HEAD}{plc}"))
    assert (config.plc.clients, config.plc.rtu.port) == (["10.0.0.1"], str(tmp_path / "rs485"))
    assert config.marks.gun_distance_mm == 2500
    assert "past the last head" in refusal(
        write(f"heads:\n{HEAD.replace('offset_mm: 0', 'offset_mm: 3000')}{plc}")
    )


def test_relative_paths_start_at_the_file(write, tmp_path):
    text = edited("/dev/ttyACM0", "pty").replace("/var/lib/", "").replace("model: default", "model: own.json")
    config = load_config(write(text))
    assert config.heads[0].port == str(tmp_path / "pty")
    assert config.state_dir == str(tmp_path / "billetscan")
    assert [recipe.model for recipe in config.recipes.values()] == [str(tmp_path / "own.json"), "default"]


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        ("points: 512", "points: 0512", 512),
        ("dx_mm: 0.1", "dx_mm: 5e-2", 0.05),
        ("dx_mm: 0.1", "dx_mm: .2", 0.2),
        ("dx_mm: 0.1", "dx_mm: '0.3'", 0.3),
        ("name: top", "name: no", "no"),
        ("name: top", "name: 01", "01"),
        ("name: top", "name: Süd oben", "Süd oben"),
        ("reflectance: false", "reflectance: True", True),
        ("baud: unlimited", "baud: 30_000_000", 30_000_000),
    ],
)
def test_values_mean_what_they_look_like(write, old, new, value):
    assert getattr(load_config(write(edited(old, new))).heads[0], old.split(":")[0]) == value


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(write, encoding):
    assert load_config(write(SAMPLE.replace("\n", "\r\n"), encoding)) == load_config(SAMPLE_CONFIG)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dx_mm: 0.1", "dx_mm: 100", ":10: heads[0].dx_mm is '100'; expected a number from 0.02 to 1 mm"),
        ("dx_mm: 0.1", "dx_mm: 0,1", "dx_mm is '0,1'; expected a number"),
        ("dx_mm: 0.1", "dx_mm: .nan", "dx_mm is '.nan'"),
        ("dx_mm: 0.1", "dx_mm: NaN", "dx_mm is 'NaN'"),
        ("dx_mm: 0.1", "dx_mm: true", "dx_mm is 'true'"),
        ("dx_mm: 0.1", "dx_mm:", "dx_mm is empty"),
        ("dx_mm: 0.1", "dx_mm: [0.1]", "dx_mm is a list of 1"),
        ("dx_mm: 0.1", "", "heads[0].dx_mm is missing; expected a number from 0.02 to 1 mm"),
        ("points: 512", "points: 512.5", "a whole number from 200 to 4096"),
        ("points: 512", "points: inf", "a whole number from 200 to 4096"),
        ("timeout_s: 0.5", "timeout_s: 500", "from 0.2 to 60 seconds"),
        ("baud: unlimited", "baud: fast", "100000000 bit/s, or the word unlimited"),
        ("min_depth_mm: 2.0", "min_depth_mm: 0", "recipes.rebar.min_depth_mm is '0'; expected a number from"),
        ("min_spacing_mm", "min_spacing", "min_spacing is not a known key; did you mean min_spacing_mm?"),
        ("port: 8080", "port: 5020", "panel.port is 5020, and so is plc.port"),
        ("type: serial", "type: usb", "expected the word gige or replay or serial"),
        ("plc:", "colour:", "colour is not a known key; expected one of heads, tracking"),
        ("dy_mm: 0.7", "dx_mm: 0.7", ":11: heads[0].dx_mm is already set on line 10"),
        ("rebar:", "standard:", "recipes.standard is already set"),
        ("recipe: standard", "recipe: rebars", "not among the recipes; did you mean rebar?"),
        ("127.0.0.1", "127.0.0.256", "plc.address is '127.0.0.256'; expected an IPv4 address"),
        ("127.0.0.1", "192.168.0.5", "but plc.clients is empty, so no PLC could connect"),
        (
            "plc:",
            "plc:\n  clients: [10.0.0.0/33]",
            "plc.clients[0] is '10.0.0.0/33'; expected an IPv4 address, or",
        ),
        ("plc:", "plc:\n  rtu: {baud: 9600}", "plc.rtu.port is missing; expected a path"),
        ("plc:", "marks: {gun_distance_mm: 0}\nplc:", "expected a number from 1 to 200000 mm"),
        ("/dev/ttyACM0", '"a\\0b"', "expected a path"),
        ("/var/lib/", "~/", "state_dir is '~/billetscan'; expected a path that does not begin with ~"),
        ("    points", "\tpoints", ":9: "),
        ("type: serial", "type:\xa0serial", "in '    type:\\xa0serial"),
        ("encoder_step_mm: 0.01", "encoder_step_mm: 1", "expected at most dy_mm"),
        ("baud: unlimited", "baud: 921600", "512 points at 2600 Hz need 27300000 bit/s"),
        (HEAD, HEAD * 2, "heads[1].name is 'top', which an earlier head already has"),
        (HEAD, HEAD + HEAD.replace("top", "side"), "heads[1].port is '/dev/ttyACM0'"),
        (HEAD, HEAD * 5, "heads is a list of 5; expected a list of 1 to 4"),
        (HEAD, "", "heads is empty; expected a list of 1 to 4"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_in_one_line(write, old, new, message):
    assert message in refusal(write(edited(old, new)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("just words", "the file is 'just words'; expected the keys heads"),
        ("\0\1\2", "not UTF-8 text"),
        ("heads: 'never closed\n", "unexpected end of stream"),
        ("? [a]\n: b", "a key must be a plain word"),
        (SAMPLE + "---\n" + SAMPLE, "another document"),
        ("#" * 100_000, "larger than 64 KiB"),
        ("[" * 60_000, "nested more than"),
        ("a: &a [x, x]\nb: &b [*a, *a]\nheads: [*b, *b]", "aliases are not supported"),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_what_is_no_configuration_is_refused(write, text, message):
    assert message in refusal(write(text))


def test_an_unreadable_file_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.yaml")
    assert "Is a directory" in refusal(tmp_path)


def test_a_uart_carries_a_slow_head(write):
    text = edited("baud: unlimited", "baud: 921600").replace("rate_hz: 2600", "rate_hz: 87")
    assert load_config(write(text)).heads[0].baud == 921_600
    assert "need" in refusal(write(text.replace("reflectance: false", "reflectance: true")))


def test_check_accepts_the_sample_and_warns_of_a_coarse_head(write):
    fine = CliRunner().invoke(main, ["check", str(SAMPLE_CONFIG)])
    assert (fine.exit_code, "27.3 Mbit/s" in fine.output, "warning" in fine.output) == (0, True, False)
    coarse = CliRunner().invoke(main, ["check", str(write(edited("dy_mm: 0.7", "dy_mm: 4")))])
    assert (coarse.exit_code, "warning" in coarse.output) == (0, True)


def test_check_warns_of_an_absent_certificate(write):
    path = write(edited("port: 8080", "certificate: panel.pem"))
    assert "the panel will not start" in CliRunner().invoke(main, ["check", str(path)]).output


def test_a_word_from_a_choice_may_be_in_capitals(write):
    assert load_config(write(edited("type: serial", "type: Serial"))).heads[0].type == "serial"


def test_check_refuses_a_corrupt_model(write, tmp_path):
    (tmp_path / "own.json").write_text("not a model")
    result = CliRunner().invoke(main, ["check", str(write(edited("model: default", "model: own.json")))])
    assert (result.exit_code, len(result.output.splitlines())) == (2, 1)
    assert "recipes.standard.model" in result.output


def test_the_docs_list_every_key():
    pages = "".join(page.read_text() for page in (SAMPLE_CONFIG.parents[1] / "docs").glob("*.md"))
    sections = msgspec.json.schema(Config)["$defs"].values()
    keys = {key for section in sections for key in section.get("properties", ())}
    assert keys - set(re.findall(r"^\| `(\w+)` \|", pages, re.MULTILINE)) == set()


def test_a_model_name_that_is_not_shipped_is_a_file_beside_the_configuration(write, tmp_path, monkeypatch):
    save_model(load_model("default"), tmp_path / "spring")
    (working_directory := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(working_directory)
    path = write(edited("model: default", "model: spring"))
    assert load_config(path).recipe.model == str(tmp_path / "spring")
    assert CliRunner().invoke(main, ["check", str(path)]).exit_code == 0


@pytest.mark.parametrize("port", ["tty", "by-id", "devices/../tty"])
def test_a_serial_port_has_one_user_under_any_name(write, tmp_path, port):
    (tmp_path / "by-id").symlink_to("tty")
    (tmp_path / "devices").mkdir()
    first_head = HEAD.replace("/dev/ttyACM0", "tty")
    second_head = HEAD.replace("/dev/ttyACM0", port).replace("top", "side")
    assert "heads[1].port is" in refusal(write(f"heads:\n{first_head}{second_head}"))
    assert "port of head 'top'" in refusal(write(f"heads:\n{first_head}plc: {{rtu: {{port: {port}}}}}"))


def test_a_replay_does_not_use_its_heads_port(write):
    head = HEAD.replace("type: serial", "type: replay\n    file: a.bsrec")
    assert load_config(write(f"heads:\n{head}plc: {{rtu: {{port: /dev/ttyACM0}}}}")).plc.rtu
