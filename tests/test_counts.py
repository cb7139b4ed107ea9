"""Exact counts and totals, the attacks on them, and their command."""

import numpy as np
import oracle_counts as oracle
import pandas as pd
import pytest
from makers import MONDAY, counting, districts, payments, people, rides, visits

from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.io.parts import File
from riskcore.io.roles import Layout
from riskcore.review.assessment import assess

VISITS = visits()
CROWD = visits(3000, 4, 2)


def daily(table):
    return table.assign(period=table["timestamp"].dt.strftime("%Y-%m-%d"))


def finding(made):
    return assess(made.review, made.workspace).results[0].finding


def cells_where(attack, marked):
    return set(map(tuple, attack.totals.cells.keys[marked].astype(str).to_numpy()))


def with_visitors(table, *subjects, zone="Clinic", day=0):
    added = pd.DataFrame({"subject": subjects, "zone": zone, "timestamp": MONDAY + pd.Timedelta(days=day, hours=9)})
    return pd.concat([table, added], ignore_index=True)


def earlier(counts):
    return {
        "earlier_counts": pd.DataFrame([(*cell, n) for cell, n in counts.items()], columns=["zone", "period", "people"])
    }


@pytest.mark.parametrize("k", [1, 4])
def test_a_person_counts_once_in_a_cell(k):
    cells = counting(VISITS, period="day", k=k).outcome(Counts).release.cells
    assert {(zone, day): n for zone, day, n in cells.to_numpy()} == oracle.people_per_cell(daily(VISITS), k)


def test_flows_are_counted_between_zones_and_stated_days():
    table = rides(hours=30)
    made = counting(table, "trips", {"zones": districts(2)}, zones=True, period="day", last_day=MONDAY.date())
    table = table[table["start_time"].dt.day == 1]
    ends = [
        table[f"{end}_x"].gt(2000).map({False: "A", True: "B"}) + table[f"{end}_y"].gt(2000).astype(int).astype(str)
        for end in ("start", "end")
    ]
    cells = made.outcome(Counts).release.cells
    assert {(a, b): n for a, b, _, n in cells.to_numpy()} == table.groupby(ends).size().to_dict()
    assert set(cells["period"]) == {"2024-01-01"}


def test_local_metres_are_counted_in_squares_that_say_where_they_are():
    table = people().assign(x=lambda its: its["x"] - 1100)
    made = counting(table, "points")
    cells = made.outcome(Counts).release.cells.set_index("zone")["records"]
    assert cells["x -1100 to 0, y 1100 to 2200"] == ((table["x"] < 0) & (table["y"] // 1100 == 1)).sum()
    middle = made.outcome(Counts).release.zones.centres(pd.Index(["x -1100 to 0, y 1100 to 2200"]))
    assert (finding(made).verdict, middle.x[0], middle.y[0]) == ("pass", -550, 1650)


def test_a_cell_of_two_fails_however_often_they_come_and_a_crowd_passes():
    assert finding(counting(CROWD)).verdict == "pass"
    table = with_visitors(CROWD, *["p1", "p2"] * 10)
    found = finding(counting(table))
    assert (found.verdict, found.reason) == ("fail", "Of 5 cells, 1 holds fewer than 3 people. That gives them away.")
    assert finding(counting(table, k=3)).verdict == "pass"


def test_a_flow_that_one_commuter_dominates_fails():
    def made(own_trips, **counts):
        riders = [f"p{n}" for n in range(2000)] + ["p0"] * own_trips + ["p1", "p2"]
        ends = {"start_zone": "A", "end_zone": ["B"] * 2000 + ["C"] * (own_trips + 2)}
        return counting(
            pd.DataFrame({"subject": riders, "start_time": MONDAY, "end_time": MONDAY + pd.Timedelta(hours=1), **ends}),
            "trips",
            **counts,
        )

    assert "two people made nearly all the trips" in finding(made(11)).reason
    assert [finding(one).verdict for one in (made(11), made(10), made(11, k=3))] == ["fail", "pass", "pass"]


def test_small_and_dominated_totals_equal_the_oracle():
    table = payments(50, 30, seed=1)
    attack = counting(table, "ledger").outcome(Suppliers).table
    small, dominated = oracle.small_and_dominated(table, ["buyer"], "supplier", "amount")
    assert small
    assert dominated
    assert (cells_where(attack, attack.small), cells_where(attack, attack.dominated)) == (small, dominated)
    assert [finding(counting(table, "ledger", k=k)).verdict for k in (1, 3)] == ["fail", "pass"]


@pytest.mark.parametrize("seed", range(4))
def test_the_cells_that_public_totals_give_back_equal_the_oracle(seed):
    table = visits(90, 9, seed=seed)
    attack = counting(table, period="day", k=4).set({"facts.totals_public": True}).outcome(Counts).table
    expected = oracle.recovered(daily(table), 4)
    assert 0 < len(expected) < (~attack.totals.shown).sum()
    assert cells_where(attack, attack.subtracted.recovered) == expected


def test_a_hidden_cell_fails_once_the_totals_are_public():
    made = counting(with_visitors(CROWD, "p1"), period="day", k=3)
    assert finding(made).verdict == "pass"
    found = finding(made.set({"facts.totals_public": True}))
    assert (found.verdict, "recovers 1 hidden cell" in found.reason) == ("fail", True)


@pytest.mark.parametrize(("newcomers", "verdict"), [(0, "pass"), (1, "fail"), (2, "fail"), (3, "pass")])
def test_an_earlier_table_gives_away_one_or_two_newcomers(newcomers, verdict):
    table = with_visitors(CROWD, *(f"new{n}" for n in range(newcomers)), zone="Z1") if newcomers else CROWD
    made = counting(table, side_tables=earlier(oracle.people_per_cell(daily(CROWD))), period="day", k=3)
    assert (finding(made).verdict, made.outcome(Counts).table.subtracted.small) == (verdict, verdict == "fail")


def test_an_earlier_weekly_table_gives_back_a_hidden_day():
    table = with_visitors(with_visitors(CROWD, *(f"a{n}" for n in range(9))), "b", day=1)
    table = with_visitors(table, *"cde", day=7)
    public = earlier({("Clinic", "2024-01-01"): 10, ("Clinic", "2024-01-08"): 3})
    made = counting(table, side_tables=public, period="day", k=3)
    attack = made.outcome(Counts).table
    assert (finding(made).verdict, cells_where(attack, attack.subtracted.recovered)) == (
        "fail",
        {("Clinic", "2024-01-02")},
    )
    assert finding(counting(table, side_tables=earlier({("Elsewhere", "all"): 10}), k=3)).verdict == "inconclusive"


@pytest.mark.parametrize("k", [1, 4])
def test_membership_equals_the_oracle(k):
    table = daily(visits(60, 20, 3))
    attack = counting(table.drop(columns="period"), period="day", k=k).outcome(Counts).table
    found = attack.membership
    cells = attack.totals.cells
    changed = 0
    target = found.contributions.target
    cell = found.contributions.cell
    for number, who in enumerate(found.targets):
        row = np.flatnonzero(cells.who == who)
        subject = sorted(set(table["subject"]))[who]
        expected = oracle.views(table, subject, k)
        own = target == number
        keys = list(map(tuple, cells.keys.iloc[cell[own]].to_numpy()))
        assert len(keys) == len(row)
        assert [
            {key: None if np.isnan(n) else n for key, n in zip(keys, view[own], strict=True)} for view in found.views
        ] == expected
        changed += expected[0] != expected[1]
    assert found.knowing_everyone_else == changed / 60
    by_choosing = oracle.advantage(found.rankings, found.splits)
    by_ratio = np.mean(found.likelihood_ratios[0] > 0) - np.mean(found.likelihood_ratios[1] > 0)
    assert found.with_a_reference == pytest.approx(max(by_choosing, by_ratio))
    assert by_choosing > 0


def test_long_traces_give_membership_away_though_no_cell_is_small():
    table = visits(200, 4, 300, 60)
    found = finding(counting(table, period="day", k=3))
    assert (found.verdict, found.lines[0].name, found.lines[0].value > 0.3) == ("fail", "Membership advantage", True)
    assert counting(CROWD, period="day", k=3).outcome(Counts).advantages[0] < 0.03


def test_membership_equals_what_a_plain_attack_gets_against_people_really_held_out():
    table = daily(visits(4500, 150, 6, each=30))
    number = table["subject"].str[1:].astype(int)
    table = table[table.index % 30 < 30 // (1 + number // 3 % 20)].drop_duplicates().assign(group=number % 3)
    result = counting(table[table["group"] == 0].iloc[:, :3], period="day", k=3).outcome(Counts)
    keys = ["zone", "period"]
    known = table[table["group"] == 2]
    tried = table[table["group"] < 2].merge(result.release.cells.astype(dict.fromkeys(keys, str)), "left", keys)
    expected = tried["zone"].map(known["zone"].value_counts()).fillna(0) / 6
    clue = np.log((tried["people"].fillna(expected.clip(upper=2)) + 0.5) / (expected + 0.5))
    scores = clue.groupby([tried["group"], tried["subject"]]).sum()
    plain = max((scores[0] >= cut).mean() - (scores[1] >= cut).mean() for cut in scores.quantile([0.5, 0.7, 0.9]))
    assert result.advantages[0] == pytest.approx(plain, abs=2 * (2 * 0.25 / 1500) ** 0.5)  # two standard errors


def test_membership_is_no_lower_than_someone_gets_who_knows_how_busy_each_place_is():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.03, 0.07, 400)
    counted, held_out = rng.random((2, 2000, len(chance))) < chance
    who, zone = np.nonzero(counted)
    table = pd.DataFrame({"subject": [f"p{n}" for n in who], "zone": [f"z{n}" for n in zone], "timestamp": MONDAY})
    excess = (counted.sum(axis=0) - 2000 * chance) / (2000 * chance * (1 - chance))
    scores = [(group - chance) @ excess for group in (counted, held_out)]
    cut = np.mean(scores)
    plain = np.mean(scores[0] > cut) - np.mean(scores[1] > cut)
    assert counting(table, k=3).outcome(Counts).advantages[0] == pytest.approx(plain, abs=0.03)


@pytest.mark.parametrize("zones", [1, 2])
def test_a_few_large_counts_pass_though_they_differ_by_one_without_each_person(zones):
    made = counting(visits(2000, zones, 1, each=1))
    assert (finding(made).verdict, made.outcome(Counts).advantages[1]) == ("pass", 1)


def test_files_that_are_not_linked_could_count_a_person_twice():
    made = counting(CROWD)
    made.add(File.open("more.csv", CROWD[:900].to_csv(index=False).encode()), "traces", {}, Layout())
    assert finding(made).verdict == "pass"
    assert finding(made.set({"releases_linked": False})).verdict == "inconclusive"


def test_two_files_of_records_that_name_nobody_protect_a_record():
    made = counting(people(300).drop(columns="id"), "points", {"zones": districts(2)}, zones=True, epsilon=1)
    made.add(
        File.open("more.csv", people(300, seed=1).drop(columns="id").to_csv(index=False).encode()),
        "points",
        {},
        Layout(),
    )
    assert made.outcome(Counts).unit == "record"


def test_the_command_gives_its_figures_and_status(cli):
    table = with_visitors(CROWD, "p1")
    run = cli("counts", table, "--json")
    found = {key: run.json[key] for key in ("verdict", "what_if", "cells", "kept", "small_cells", "epsilon", "delta")}
    assert (run.status, found) == (
        1,
        {"verdict": "fail", "what_if": True, "cells": 5, "kept": 1, "small_cells": 1, "epsilon": None, "delta": None},
    )
    run = cli("counts", table, "--min-subjects", 3, "--json")
    count = sum(oracle.people_per_cell(table.assign(period=0)).values())
    assert (run.status, run.json["cells"], run.json["kept"]) == (0, 4, pytest.approx(1 - 1 / count))
    run = cli("counts", table, "--epsilon", 1, "--cap", 2, "--json")
    assert (run.status, run.json["epsilon"], run.json["noise_scale"]) == (0, 1, 2)
    assert 0 < run.json["delta"] <= 1e-6
    assert run.json["membership_advantage"] < run.json["advantage_knowing_everyone_else"] < run.json["advantage_bound"]
    assert cli("counts", table, "--epsilon", 2).status == 1


def test_the_command_saves_flows_and_totals_that_export(cli, tmp_path):
    run = cli("counts", rides(), "--zones", districts(2), "--min-subjects", 5, "--save", tmp_path / "trips.toml")
    assert (run.status, cli("export", tmp_path / "trips.toml", "--out", tmp_path / "a").status) == (0, 0)
    flows = pd.read_csv(tmp_path / "a/trips_counts.csv")
    assert (list(flows), flows["trips"].sum()) == (["start_zone", "end_zone", "period", "trips"], 3000)
    run = cli(
        "counts", payments(3000, 3), "--epsilon", 1, "--cap", 1, "--clip", 5000, "--save", tmp_path / "b.toml", "--json"
    )
    assert (run.status, run.json["protects"], run.json["noise_scale"]) == (0, "supplier", 5000)
    assert cli("export", tmp_path / "b.toml", "--out", tmp_path / "b").status == 0
    assert sorted(pd.read_csv(tmp_path / "b/ledger_totals.csv")["buyer"]) == ["b0", "b1", "b2"]


def test_the_command_asks_which_mark_an_earlier_table_uses(cli, tmp_path):
    count = CROWD[CROWD["zone"] == "Z0"]["subject"].nunique()
    path = tmp_path / "earlier.csv"
    path.write_text(f"Area;Count\nz0;{count - 1:,}\n".replace(",", "."))
    assert cli("counts", CROWD, "--earlier", path).status == 2
    assert cli("counts", CROWD, "--earlier", path, "--decimal", ",", "--json").json["given_away_by_subtraction"] == 1


@pytest.mark.parametrize(
    ("table", "flags", "words"),
    [
        (VISITS, ["--cap", 3], "Give --epsilon too"),
        (VISITS, ["--epsilon", 1, "--delta", 0], "public list"),
        (VISITS, ["--first-day", "2030-01-01"], "Check those dates"),
        (VISITS, ["--zones", "h3:8"], "zones of its own"),
        (rides(50), [], "Say where to count them"),
        (payments(20), ["--period", "day"], "by buyer and category"),
        (earlier({("A", "all"): 5})["earlier_counts"], [], "Give the source"),
    ],
)
def test_the_command_refuses_what_it_cannot_count(cli, table, flags, words):
    run = cli("counts", table, *flags)
    assert (run.status, words in " ".join(run.err.split())) == (2, True), run.err


def test_what_a_verdict_takes_for_granted_is_said_with_its_adversary():
    hiding, whole = (counting(table, k=3).outcome(Counts) for table in (with_visitors(CROWD, "p1"), CROWD))
    assert ["totals are taken to stay unpublished" in one.adversary for one in (hiding, whole)] == [True, False]
    flows = counting(rides(), "trips", {"zones": districts(2)}, zones=True, epsilon=1).outcome(Counts)
    assert "one trip is protected, and not a person" in flows.adversary
