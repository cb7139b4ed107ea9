"""Every door gives one verdict, and data leaves by none of them without a pass."""

import re
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from makers import Village, districts, draft, on_earth, payments, people, rides, visits
from paging import Page
from releases import SIGN, saved
from streamlit.testing.v1 import AppTest

import riskcore
from pages.parts.state import Session
from riskcore.review.candidate import candidate
from riskcore.review.saved import opened
from riskcore.review.sweep import Sweeps

STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}
SEEDS = range(45)


def points(rng, seed, apply, extra, _):
    table = people(1200, 2000, seed)
    radius_m = rng.choice([50, 600], p=[0.2, 0.8])
    table = table.drop(columns="age") if rng.random() < 0.7 else table
    table = table if apply else riskcore.mask_points(table, radius_m, seed=seed).drop(columns="id")
    table = table.assign(contact=table.index.astype(str) + "@example.org") if extra else table
    return ["join", table, "--radius-m", radius_m, *(["--confirm", "mask"] if seed % 2 else [])], None


def traces(rng, seed, apply, extra, _):
    village = Village(60, rng.choice([3, 84, 84]), seed).live()
    table = (village.meet(0, 1, times=20) if village.days > 3 and rng.random() < 0.4 else village).frame()
    table = table.assign(note=np.arange(len(table))) if extra else table
    words = [rng.choice(["colocate", "identify"]), table, "--radius-m", 100, "--window-min", 15]
    return words, None if apply else lambda: riskcore.coloc_gate(table, radius_m=100, window_min=15)


def ledger(rng, seed, apply, extra, _):
    table = payments(200, rng.choice([2, 12]), seed=seed)
    table = table.assign(iban=np.arange(len(table))) if extra else table
    flags = ["--min-subjects", rng.choice([1, 3]), "--k-covers", "contract", "--period", "year"] if apply else []
    return ["graph", table, *flags], None if apply else lambda: riskcore.supplier_gate(table)


def trips(rng, seed, apply, extra, folder):
    table = rides(2000, seed).assign(fare=range(2000)) if extra else rides(2000, seed)
    zones = ["--zones", saved(districts(3), folder / "zones.csv"), "--min-subjects", rng.choice([1, 10])]
    return ["trips", table, "--window-min", 15, *(zones if apply else ["--radius-m", 1500])], None


def counts(rng, seed, *_):
    flags = [["--epsilon", 1], ["--epsilon", 2], ["--min-subjects", 10], ["--period", "hour"]][rng.integers(4)]
    return ["counts", visits(3000, 30, seed=seed), *flags], None


def random_case(seed, folder):
    """Return a command line and, for a finished file, the function that does the same."""
    rng = np.random.default_rng(seed)
    make = [points, traces, ledger, trips, counts][seed % 5]
    apply, extra = rng.random(2) < [0.65, 0.25]
    words, function = make(rng, seed, apply, extra, folder)
    return [*words, *(["--apply"] if apply and make is not counts else [])], function


def page_of(path, name):
    made = draft({})
    made.review, made.workspace, _ = opened(path)
    return Page(name, made)


def banner(page):
    return re.search(r'class="verdict (\w+)', page.html)[1]


def on_the_overview(path):
    app = AppTest.from_file(Path(__file__).parent.parent / "app.py", default_timeout=120)
    app.session_state["session"] = Session(*opened(path)[:2])
    return re.search(r"verdict (\w+) overall", " ".join(element.proto.body for element in app.run().get("html")))[1]


def looking_doors(cli, path, command):
    """Return the verdict of each door that writes nothing."""
    names = {"colocate": ["colocation", "identify"], "identify": ["colocation", "identify"], "graph": ["suppliers"]}
    review, workspace, _ = opened(path)
    sweep = Sweeps().as_on_a_page(review, workspace, review.datasets[0], None)
    return {
        "check": cli("check", path, "--json").json["verdict"],
        "check_review": riskcore.check_review(path).verdict,
        "overview": on_the_overview(path),
        "track": sweep.judge(sweep.controls, in_full=True).verdict,
        **{f"page {name}": banner(page_of(path, name)) for name in names.get(command, [command])},
    }


def exported_in_the_app(path):
    """Return the verdict of an export in a meeting of its own, and whether any data is offered."""
    page = page_of(path, "decision")
    page.session.workspace.log = page.session.workspace.log.without([])
    page.open("Export").click("Export the release", "Export")
    return re.findall(r'class="verdict (\w+)', page.html)[-1], bool(page.downloads)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_door_gives_one_verdict(cli, tmp_path, seed):
    words, function = random_case(seed, tmp_path)
    path = tmp_path / "review.toml"
    run = cli(*words, "--json", "--save", path)
    verdict = run.json["verdict"]
    (review, workspace, _) = opened(path)
    doors = looking_doors(cli, path, words[0])
    (dataset,) = review.datasets
    if function:
        doors["function"] = function().verdict
    if dataset not in review.finished or (dataset != "ledger" and not review.inputs[0].layout.all("withhold")):
        doors["search"] = candidate(dataset, review, workspace).verdict
        doors["export in the app"], offered = exported_in_the_app(path)
        doors["export"] = cli("export", path, "--out", tmp_path / "out", "--json").json["verdict"]
        assert (tmp_path / "out").exists() == offered == (verdict == "pass")
        if verdict == "pass":
            doors["check of the export"] = riskcore.check_review(tmp_path / "out" / "review.toml").verdict
    signing = cli("sign", path, *SIGN, "--json").json
    doors["sign"] = signing["verdict"]
    assert doors == dict.fromkeys(doors, verdict)
    assert (run.status, signing["signed"]) == (STATUS[verdict], verdict == "pass")


def test_those_cases_reach_every_verdict_and_most_kinds_pass(cli, tmp_path):
    found = ({(seed % 5, cli(*random_case(seed, tmp_path)[0]).status)} for seed in SEEDS)
    wanted = {(0, 0), (2, 0), (3, 0), (4, 0), (0, 3), *((kind, 1) for kind in range(5))}
    assert any(wanted <= so_far for so_far in accumulate(found, set.union))


@pytest.mark.parametrize(
    ("first", "then", "verdict"), [(["--epsilon", 1], ["--epsilon", 0.5], "fail"), ([], [], "inconclusive")]
)
def test_every_door_counts_the_log(cli, tmp_path, first, then, verdict):
    homes = saved(on_earth(people(3000)[["x", "y"]]), tmp_path / "homes.csv")
    words = ["counts", homes, "--zones", "h3:7", "--releases", 1] if first else ["join", homes, "--apply"]
    cli(*words, *(first or ["--radius-m", 300]), "--save", tmp_path / "first.toml")
    assert cli("export", tmp_path / "first.toml", "--out", tmp_path / "first").status == 0
    path = tmp_path / "second.toml"
    run = cli(*words, *(then or ["--radius-m", 400]), "--json", "--save", path)
    doors = looking_doors(cli, path, words[0]) | {"command": run.json["verdict"]}
    doors["search"] = candidate("points", *opened(path)[:2]).verdict
    doors["export in the app"], offered = exported_in_the_app(path)
    doors["sign"] = cli("sign", path, *SIGN, "--json").json["verdict"]
    doors["export"] = cli("export", path, "--out", tmp_path / "out", "--json").json["verdict"]
    assert (doors, offered, (tmp_path / "out").exists()) == (dict.fromkeys(doors, verdict), False, False)
