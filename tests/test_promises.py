"""What has been released keeps working. `fixtures/interface.json` was printed by `interface.py` at ea396c5."""

import json
from pathlib import Path

import interface
import pytest
from streamlit.testing.v1 import AppTest

import riskcore

ROOT = Path(__file__).parent.parent
RELEASED = json.loads((ROOT / "tests" / "fixtures" / "interface.json").read_text(encoding="utf-8"))
URL = {
    "radius": "750",
    "window": "60",
    "k_points": "2",
    "k_traces": "3",
    "bands": "2",
    "period": "year",
    "k_ledger": "4",
}
# Each of these is in CHANGELOG.md.
GONE = {"strict", "--strict", "--aggregates-only", "counts --apply", ".controls.traces.aggregates_only"}
GONE |= {".controls.blur", ".controls.blur.mask", ".controls.blur.radius_m", ".controls.blur.window_min"}
STATUS_NOW = {"join on a narrow adversary": 3, "colocate on totals": 2, "graph passes": 1, "check": 1, "export": 1}
STATUS_NOW |= {"counts fail": 1}


def released(part):
    return {name.removeprefix(f"{part}: "): value for name, value in RELEASED.items() if name.startswith(f"{part}: ")}


@pytest.mark.parametrize("name", released("functions"))
def test_functions_keep_their_parameters_and_new_ones_are_optional(name):
    then = [parameter for parameter in released("functions")[name] if parameter[0] not in GONE]
    now = interface.functions()[name]
    positional = [parameter for parameter in then if parameter[1] == "POSITIONAL_OR_KEYWORD"]
    assert now[: len(positional)] == positional
    assert all(parameter in now for parameter in then)
    assert all(default is not None for *_, default in (new for new in now if new not in then))


@pytest.mark.parametrize("command", released("flags"))
def test_commands_keep_their_flags_and_new_ones_are_optional(command):
    then = {
        flag: default for flag, default in released("flags")[command].items() if not {flag, f"{command} {flag}"} & GONE
    }
    now = interface.flags()[command]
    assert then.keys() <= now.keys()
    assert {flag: now[flag] for flag in then if then[flag] not in ("required", now[flag])} == {}
    assert "required" not in [now[flag] for flag in now.keys() - then.keys()]


@pytest.mark.parametrize("case", released("runs"))
def test_commands_keep_their_exit_statuses_and_json_keys(cli, tmp_path, case):
    *_, run = (cli(*words, "--json") for words in interface.cases(tmp_path)[case])
    then, now = released("runs")[case], interface.printed(run.status, run.out)
    assert now["status"] == STATUS_NOW.get(case, then["status"]), run.err
    assert set(then["keys"]) - set(now["keys"]) <= GONE or now["status"] == 2


def test_bad_input_is_still_a_value_error():
    assert issubclass(riskcore.InputError, ValueError)


def test_pages_keep_their_addresses():
    assert {path.stem for path in (ROOT / "pages").glob("*.py")} >= {
        "counts",
        "data",
        "identify",
        "join",
        "trips",
        "colocation",
        "suppliers",
        "decision",
    }


def test_url_parameters_set_the_controls_and_stay_in_the_address():
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120).switch_page("pages/suppliers.py")
    app.query_params.update(URL)
    now = app.run().session_state["session"].review.controls
    assert {(controls.blur.radius_m, controls.blur.window_min) for controls in (now.points, now.traces, now.trips)} == {
        (750, 60)
    }
    assert (now.points.k, now.traces.k) == (2, 3)
    assert (now.ledger.band_ratio, now.ledger.period, now.ledger.k) == (2, "year", 4)
    present = {"radius": "radius_trips", "window": "window_points"}
    assert {name: "".join(app.query_params[present.get(name, name)]) for name in URL} == URL
