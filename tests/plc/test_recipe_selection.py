"""The recipe that the PLC last selected stays in force."""

import pytest
from msgspec.structs import replace

from billetscan.inspection.settings import Recipe
from billetscan.plc.states import Reason
from billetscan.runtime.outbox import Outbox
from tests.plc.bench import INSPECTING, billet


def get_initial_recipe(bench, monotonic_s=0):
    """Returns the recipe that a new inspector receives."""
    bench.outbox = Outbox()
    bench.exchange(replace(INSPECTING, monotonic_s=monotonic_s))
    return bench.outbox.commands.recipe


def restart_with_recipes(bench, names, active_recipe):
    bench.config = replace(bench.config, recipes=dict.fromkeys(names, Recipe()), active_recipe=active_recipe)
    bench.restart_link()


def test_the_selection_survives_a_zero_a_silent_plc_and_restarts(bench, monkeypatch):
    bench.write(recipe=2)  # without a heartbeat
    assert get_initial_recipe(bench) is None
    bench.write(plc_heartbeat=1, recipe=2)
    bench.restart_link()
    assert get_initial_recipe(bench) == "rebar"
    bench.write(plc_heartbeat=2, recipe=0)
    assert [get_initial_recipe(bench, monotonic_s) for monotonic_s in (0, 100)] == ["rebar", "rebar"]
    monkeypatch.setattr("billetscan.runtime.outbox.COMMANDS_HOLD_S", 0)  # the inspector loads its models
    assert get_initial_recipe(bench) == "rebar"
    bench.write(plc_heartbeat=3, recipe=1)
    assert get_initial_recipe(bench) == "default"


@pytest.mark.parametrize(
    ("names", "active_recipe", "expected"),
    [
        (["wire", "default", "rebar"], "default", "rebar"),
        (["default", "rebar", "wire"], "wire", None),
        (["default"], "default", None),
    ],
    ids=["reordered", "active_recipe changed", "only one recipe left"],
)
def test_the_selection_after_a_configuration_change(bench, names, active_recipe, expected):
    bench.write(plc_heartbeat=1, recipe=2)
    restart_with_recipes(bench, names, active_recipe)
    assert (get_initial_recipe(bench), bench.read().status.reason) == (expected, Reason.NONE)
    assert ["'rebar'" in text for text in bench.get_event_texts("recipe")] == ([] if expected else [True])
    restart_with_recipes(bench, ["default", "rebar"], "default")
    assert get_initial_recipe(bench) == expected


def test_no_billet_is_good_after_the_selected_recipe_is_renamed(bench):
    bench.write(plc_heartbeat=1, recipe=2)
    restart_with_recipes(bench, ["default", "rebar 2"], "default")
    assert (get_initial_recipe(bench), bench.read().status.reason) == (None, Reason.UNKNOWN_RECIPE)
    bench.deliver(*billet(1))
    bench.write(plc_heartbeat=2, recipe=2)
    bench.deliver(*billet(2))
    assert [slot.verdict for slot in bench.take_all()[1]] == [0, 1]


def test_an_unknown_number_survives_a_zero_until_it_is_configured(bench):
    for heartbeat, recipe in enumerate((2, 3, 0), start=1):
        bench.write(plc_heartbeat=heartbeat, recipe=recipe)
    bench.deliver(*billet(1))
    assert (bench.read().status.reason, bench.read().verdicts[0].verdict) == (Reason.UNKNOWN_RECIPE, 0)
    restart_with_recipes(bench, ["default", "rebar", "wire"], "default")
    assert (get_initial_recipe(bench), bench.read().status.reason) == ("wire", Reason.NONE)
