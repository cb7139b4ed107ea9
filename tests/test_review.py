"""The review file, the gate, the report, the recommendation and the export."""

import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
from makers import Village, draft, make_review, payments, people

from riskcore.cli.output import plain
from riskcore.core.settings import Blur, Coarsening
from riskcore.core.verdict import Line
from riskcore.kinds import Controls
from riskcore.kinds.kind import Way
from riskcore.kinds.ledger.controls import LedgerControls
from riskcore.kinds.points import PointKind
from riskcore.kinds.points.controls import PointControls
from riskcore.kinds.traces import TraceKind
from riskcore.kinds.traces.controls import TraceControls
from riskcore.protect.cost import Cost
from riskcore.review.candidate import Candidate, candidate, frontier
from riskcore.review.drawing import rehearsal
from riskcore.review.file import from_toml
from riskcore.review.recommend import recommend
from riskcore.review.saved import opened
from riskcore.review.search import Search
from riskcore.review.sweep import Sweep
from riskcore.review.workspace import Workspace

VERSION_1 = Path(__file__).parent / "fixtures" / "version_1"
HOSTILE = "<img src=x>"
SAFE = Controls(
    points=PointControls(
        blur=Blur(radius_m=500, window_min=60), coarsen=(Coarsening(column="age", rule="bands", size=30),)
    ),
    traces=TraceControls(blur=Blur(radius_m=500, window_min=60), k=10),
    ledger=LedgerControls(k=3, k_covers="contract", period="year"),
)


def residents():
    table = people(1500, 2500)
    return table.assign(
        id="name" + table["id"].astype(str), lat=53 + table.pop("y") / 111_000, lon=table.pop("x") / 67_000
    )


@pytest.fixture
def everything():
    return {
        "points": residents(),
        "targets": residents().head(900),
        "traces": Village(200).live().meet(0, 1).frame(),
        "ledger": payments(),
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 4", "Upgrade Riskcore"),
        ("format_version = 1", "", "no format_version"),
        ("radius_m", "radius", "'controls.points.blur.radius' is not a known key"),
        ("seed = 7", "seed = -7", "'seed'"),
        ("seed = 7", "seed = ", "not valid TOML.*line 3"),
        ('"ledger.csv"', '"gone.csv"', "needs the file gone.csv"),
        ('amount = "amount"', 'amount = "lat"', "cannot be a 'lat'"),
        ('amount = "amount"', 'sum = "amount"', "no column 'sum'"),
    ],
)
def test_a_bad_review_is_bad_input(cli, tmp_path, old, new, message):
    path = shutil.copytree(VERSION_1, tmp_path / "copy") / "review.toml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    run = cli("check", path)
    assert run.status == 2
    assert re.search(message, run.err)


def test_the_gate_is_the_worst_verdict_and_alters_nothing(cli, tmp_path, everything):
    path = make_review(tmp_path, everything, controls=SAFE.replace(ledger=LedgerControls()))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    run = cli("check", path, "--json")
    assert [run.json[attack]["verdict"] for attack in ("join", "colocation", "suppliers")] == ["pass", "pass", "fail"]
    assert run.status == 1
    assert (
        cli("check", path, "--report", tmp_path / "ledger.csv").status
        == cli("check", path, "--report", path).status
        == 2
    )
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_gate_notices_changed_files_and_unclassified_columns(cli, tmp_path):
    path = make_review(tmp_path, {"ledger": payments()}, controls=SAFE)
    run = cli("check", path, "--json")
    assert (run.status, run.json["join"]) == (0, {"verdict": "not assessed"})
    payments().head(-1).to_csv(tmp_path / "ledger.csv", index=False)
    assert (cli("check", path).status, "has changed" in cli("check", path).out) == (3, True)
    payments().assign(iban="x").to_csv(tmp_path / "ledger.csv", index=False)
    assert (cli("check", path).status, "never classified: iban" in cli("check", path).out) == (1, True)


def test_a_finished_release_may_not_hold_a_withheld_column(cli, tmp_path):
    twins = pd.DataFrame({"supplier": list("abcdef"), "buyer": "x", "iban": range(6)})
    assert cli("check", make_review(tmp_path, {"ledger": twins})).status == 0
    assert cli("check", make_review(tmp_path, {"ledger": twins}, finished=("ledger",))).status == 1


def test_a_finished_release_with_the_truth_in_it_is_pointed_out(cli, tmp_path):
    assert "truth column 'id'" in cli("check", make_review(tmp_path, {"points": residents()}, finished=("points",))).err


def test_an_empty_review_is_no_pass(cli, tmp_path):
    assert cli("check", make_review(tmp_path, {})).status == 3


def test_the_report_is_safe_to_circulate_unless_internal(cli, tmp_path, everything):
    everything["traces"]["subject"] = everything["traces"]["subject"].replace({"p0": HOSTILE, "p1": "secret-name"})
    everything["ledger"]["supplier"] = "firm-" + everything["ledger"]["supplier"]
    path = make_review(tmp_path, everything, title="<script>alert(1)</script>")
    cli("check", path, "--report", tmp_path / "open.html")
    cli("check", path, "--report", tmp_path / "internal.html", "--internal")
    public, internal = ((tmp_path / name).read_text(encoding="utf-8") for name in ("open.html", "internal.html"))
    assert "fewer than 5 pairs" in public
    assert hashlib.sha256((tmp_path / "points.csv").read_bytes()).hexdigest() in public
    assert not re.search(r"secret-name|firm-|name\d|53\.\d{3}|img src", public)
    assert all(text in internal for text in ("secret-name", "firm-", "&lt;img src=x&gt;"))
    assert not re.search(r"<script|<img|<link|https?:", public + internal)


@pytest.mark.parametrize("form", ["csv", "geoparquet", "gpkg"])
@pytest.mark.usefixtures("colocation_alone")
def test_an_export_audits_to_the_figures_that_it_states(cli, tmp_path, everything, form):
    done = cli(
        "export",
        make_review(tmp_path, everything, controls=SAFE),
        "--out",
        tmp_path / "out",
        "--format",
        form,
        "--json",
    ).json
    again = cli("check", tmp_path / "out" / "review.toml", "--inputs", tmp_path, "--json").json
    assert {key: done[key] for key in again if key != "warnings"} == {
        key: again[key] for key in again if key != "warnings"
    }
    assert [again[attack]["verdict"] for attack in ("join", "colocation", "suppliers")] == ["pass"] * 3
    assert (again["what_if"], again["verdict"]) == (False, "pass")
    assert again["join"]["curve"][-1]["targets_with_no_candidate"] == 0
    assert "second release" in done["warnings"][0]
    assert again["join"]["reason"] in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    if form == "gpkg":
        assert geopandas.read_file(tmp_path / "out" / "points_release.gpkg").crs.to_epsg() == 4326


@pytest.mark.usefixtures("colocation_alone")
def test_suppression_that_makes_strangers_look_related_is_inconclusive_by_every_door(cli, tmp_path):
    path = make_review(tmp_path, {"traces": Village(200).live().frame()}, controls=SAFE.put("traces.k", 2))
    found = cli("check", path, "--json").json["colocation"]
    assert (found["verdict"], found["exposed_pairs"], found["accused_by_chance"] > 0) == ("inconclusive", 0, True)
    assert (cli("export", path, "--out", tmp_path / "out").status, (tmp_path / "out").exists()) == (3, False)


def test_an_export_gives_nothing_away(cli, tmp_path):
    source = residents().assign(zip="02139", note="=1+1", mark=np.arange(1500), x=1, y=2)
    for out in ("one", "two"):
        (home := tmp_path / f"review {out}").mkdir()
        path = make_review(home, {"points": source}, {"mark": "publish"}, controls=SAFE)
        assert cli("export", path, "--out", tmp_path / out).status == 0
    one, two = (pd.read_csv(tmp_path / out / "points_release.csv", dtype={"zip": str}) for out in ("one", "two"))
    assert set(one.columns) == {"pseudonym", "age", "sex", "zip", "note", "mark", "lat", "lon"}
    assert (set(one["zip"]), set(one["note"]), set(one["age"])) == (
        {"02139"},
        {"'=1+1"},
        {"0 to 29", "30 to 59", "60 to 89"},
    )
    assert abs(np.corrcoef([one["mark"], one.index, one["pseudonym"].str[1:].astype(int)])[0, 1:]).max() < 0.15
    one, two = (table.sort_values("mark", ignore_index=True) for table in (one, two))
    assert abs(np.corrcoef(one["lat"] - source["lat"], two["lat"] - source["lat"])[0, 1]) < 0.15
    assert 450 < (one["lat"] - source["lat"]).abs().max() * 111_280 <= 500
    assert "seed = 0\n" in (tmp_path / "one" / "review.toml").read_text()


def test_an_export_replaces_nothing_and_leaves_nothing_when_it_fails(cli, tmp_path):
    path = make_review(tmp_path, {"points": residents()}, controls=Controls(points=PointControls(k=9999)))
    assert "replaces nothing" in cli("export", path, "--out", tmp_path).err
    assert "leave nothing" in cli("export", path, "--out", tmp_path / "out").out
    assert [file for file in tmp_path.iterdir() if file.is_dir()] == []


@pytest.mark.parametrize(
    "chosen",
    [
        {"k": 5},
        {"keep_buyers": 3},
        {"pseudonyms": "buyer"},
        {"pseudonyms": "row", "k": 2},
        {"period": "quarter"},
        {"period": "none"},
    ],
    ids=str,
)
def test_an_exported_ledger_has_the_what_if_s_figures(cli, tmp_path, chosen):
    ledger = payments().assign(amount=lambda t: t["amount"].abs())
    path = make_review(tmp_path, {"ledger": ledger}, controls=Controls(ledger=LedgerControls(band_ratio=1, **chosen)))
    what_if = cli("check", path, "--json").json
    audit = plain(rehearsal(*opened(path)[:2], 5).audit.figures())
    for one, other in zip(what_if["suppliers"]["rounds"], audit["suppliers"]["rounds"], strict=True):
        assert one["spend_share"] == pytest.approx(other["spend_share"])


def test_a_ledger_s_totals_hold_no_supplier(cli, tmp_path):
    path = make_review(tmp_path, {"ledger": payments()}, controls={"ledger": {"pseudonyms": "totals"}})
    assert cli("export", path, "--out", tmp_path / "out").status == 0
    totals = pd.read_csv(tmp_path / "out" / "ledger_totals.csv")
    assert (list(totals), totals["total"].sum()) == (["buyer", "total"], pytest.approx(payments()["amount"].sum()))


def searched(path):
    review = from_toml(path.read_bytes(), path.name)
    search = Search(review, Workspace.beside(review, [path.parent]))
    while search.running:
        search.step()
    return search


def test_the_recommendation_is_the_most_useful_that_passes(tmp_path):
    search = searched(
        make_review(tmp_path, {"points": residents().assign(age=lambda t: t["age"] // 10), "ledger": payments()})
    )
    found = recommend(search)
    review = search.review
    workspace = search.searches["points"].workspace
    for dataset in ("points", "ledger"):
        best = candidate(dataset, review.replace(controls=found.controls), workspace)
        source = workspace.source(review, dataset)
        now = review.controls.of(dataset)
        every = [
            review.put(f"controls.{dataset}", one)
            for way in source.kind.ways.keys() - {"adaptive"}
            for blurred in source.kind.blurs(source, now, way)
            for ladder in source.kind.ladders(source, blurred, way, review.budget)
            for one in ladder
        ]
        assert len(every) > sum(one.dataset == dataset for one in search.candidates)
        for other in every:
            draws = (candidate(dataset, other, workspace, seed) for seed in range(4))
            assert not all(one.safe and one.keeps_enough and one.usefulness > best.usefulness + 0.01 for one in draws)
        assert (best.safe, found.controls.points.coarsen) == (True, ())


@pytest.mark.usefixtures("colocation_alone")
def test_each_dataset_gets_the_blur_that_it_would_get_alone(monkeypatch):
    tables = {"points": people(600).drop(columns="age"), "traces": Village(150, 42).live().meet(0, 1).frame()}
    for kind in (PointKind, TraceKind):
        monkeypatch.setattr(kind, "ways", {"rows": Way("Rows")})

    def recommended(*datasets):
        made = draft({name: tables[name] for name in datasets})
        search = Search(made.review, made.workspace)
        while search.running:
            search.step()
        return recommend(search).controls

    both = recommended("points", "traces")
    assert (both.points, both.traces) == (recommended("points").points, recommended("traces").traces)
    assert both.points.blur != both.traces.blur


def test_the_search_goes_on_when_its_best_falls_in_rehearsal(monkeypatch):
    made = draft({"points": residents().drop(columns="age")})
    fallen = []
    monkeypatch.setattr(PointKind, "ways", {"rows": Way("Rows")})

    def confirmed(dataset, review, workspace):
        fallen.extend(search.candidates if not fallen else ())
        return not any(one.controls == review.controls.points for one in fallen)

    monkeypatch.setattr("riskcore.review.search.confirmed", confirmed)
    search = Search(made.review, made.workspace)
    while search.running:
        search.step()
    assert any(one.safe for one in fallen)
    assert recommend(search).controls.points not in [one.controls for one in fallen]


def test_a_sweep_judges_each_setting_when_it_is_read_and_only_once():
    made = draft({"points": people(300)})
    sweep = Sweep(made.review, made.workspace, "points")
    settings = [sweep.controls.put("blur.radius_m", radius_m) for radius_m in (100, 2000)]
    judged = sweep.over(settings)
    first = next(judged)
    assert sweep.candidates == [first]
    assert first.risk > next(judged).risk
    assert list(sweep.over(settings)) == sweep.candidates
    assert first.verdict == candidate("points", sweep.review_under(settings[0]), made.workspace).verdict == "fail"


def test_the_frontier_drops_what_is_beaten_on_both_counts():
    def one(usefulness, risk, verdict="fail"):
        return Candidate(
            "points",
            PointControls(),
            "",
            Line("", risk, 0.09, ""),
            Cost(kept=1, figures={}, usefulness=usefulness),
            verdict,
        )

    tried = [one(0.5, 0.3), one(0.9, 0.6), one(0.7, 0.2), one(0.8, 0, "inconclusive"), one(0.4, 0.05, "pass")]
    assert [found.usefulness for found in frontier(tried)] == [0.9, 0.7, 0.4]


def test_one_lucky_draw_is_not_recommended(tmp_path):
    search = searched(make_review(tmp_path, {"points": residents().assign(age=lambda t: t["age"] // 10)}))
    honest = recommend(search).controls
    failing = next(one for one in search.candidates if one.verdict == "fail")
    lucky = replace(failing, cost=failing.cost.replace(usefulness=1, kept=1), verdict="pass", marginal=False)
    search.searches["points"].sweep.tried[failing.controls] = lucky
    assert search.best() == [lucky]
    assert recommend(search).controls == honest != failing.onto(honest)


def test_when_nothing_useful_passes_the_way_out_is_named(cli, tmp_path):
    tables = {
        "points": residents().assign(phone=np.arange(1500)),
        "traces": Village(60).live().meet(0, 1, times=25).frame(),
    }
    run = cli("recommend", make_review(tmp_path, tables), "--save", tmp_path / "better.toml")
    assert (run.status, "Traces: nothing useful passes" in run.out) == (3, True)
    assert not (tmp_path / "better.toml").exists()
    run = cli("recommend", make_review(tmp_path, {"points": tables["points"]}), "--save", tmp_path / "better.toml")
    assert "Withholding phone" in run.out
    assert cli("check", tmp_path / "better.toml").status == 0


def test_a_stopped_search_says_so(tmp_path):
    review = from_toml((path := make_review(tmp_path, {"ledger": payments()})).read_bytes(), path.name)
    search = Search(review, Workspace.beside(review, [tmp_path]))
    for _ in range(3):
        search.step()
    assert search.running
    assert "stopped early" in recommend(search).advice[0]
