"""The walk-throughs and the tabs of the attacks' pages say what the attacks found, and no more than they may."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from makers import Village, draft, payments, people, rides
from paging import Page

from pages.parts import stepper, trip_walk
from pages.parts.state import Session
from riskcore.attacks.colocation import evidence
from riskcore.attacks.colocation import follow_up as pairs
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.identify import follow_up as persons
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.join import follow_up as targets
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.suppliers import follow_up as suppliers
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.trips import follow_up as journeys
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.variants import Variant
from riskcore.core.stats import in_100, percent
from riskcore.report import render
from riskcore.review.assessment import assess


def figures_of(steps):
    return [int(step["figure"].replace(",", "")) for step in steps if "fit" in step["unit"]]


def lit(step):
    return int(np.isin(step["dots"][2::3], [stepper.FITS, stepper.EXAMPLE]).sum())


def test_one_person_is_narrowed_down_as_a_plain_count_would_and_then_lost_in_the_crowd():
    table = people()
    made = draft({"points": table})
    page = Page("join", made, reveal=True)
    published = made.outcome(Join).release.table
    name = re.match(r"Here is (\d+)\.", page.steps[0]["words"])[1]
    one = table.loc[int(name)]
    rows = table.loc[published.ids.astype(int)]
    near = np.hypot(published.positions.x - one["x"], published.positions.y - one["y"]) <= 300
    age = near & (rows["age"] == one["age"])
    counts = [near.sum(), age.sum(), (age & (rows["sex"] == one["sex"])).sum()]
    assert figures_of(page.steps) == [*(count - 1 for count in counts), 0]
    assert [lit(step) for step in page.steps[2:5]] == counts
    assert page.steps[0]["card"][0] == ["address", f"{one['x']:.0f}, {one['y']:.0f}"]
    assert (
        page.put("review.controls.points.blur.radius_m", 2000).steps[-1]["words"].startswith(f"{name} is hidden among")
    )


@pytest.mark.parametrize("control", [{}, {"controls__traces__k": 2}, {"controls__traces__rotate": "week"}])
def test_the_people_walked_through_add_up_to_the_share_singled_out(control):
    events = Village(60, 21, side_m=2000).live().frame()
    blur = {"blur__radius_m": 600, "blur__window_min": 120, "facts__known_points": 2}
    result = draft({"traces": events}, **blur, **control).outcome(Identify)
    alone = np.mean([persons.one_person(result, one)["others"].iloc[-1] == 0 for one in result.truth.people])
    assert 0 < alone == pytest.approx(result.known_points["singled_out"][1])
    assert alone < 1


def test_one_supplier_is_counted_among_its_twins_and_followed_into_the_pool():
    ledger = payments()
    page = Page("suppliers", draft({"ledger": ledger}), reveal=True)
    name = re.match(r"Here is (\w+),", page.steps[0]["words"])[1]
    sets = ledger.groupby("supplier")["buyer"].agg(frozenset)
    assert figures_of(page.steps)[:2] == [(sets.map(len) == len(sets[name])).sum() - 1, (sets == sets[name]).sum() - 1]
    page.put("review.controls.ledger.k", 50)
    assert page.steps[0]["words"].startswith(f"Here is {name},")
    assert "pooled" in page.steps[1]["words"]


def test_one_trip_is_counted_among_the_rows_that_fit_its_start():
    rng = np.random.default_rng(0)
    trips = pd.DataFrame(rng.uniform(0, 2000, (1000, 4)).round(), columns=["start_x", "start_y", "end_x", "end_y"])
    trips["start_time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(120, size=1000), "min")
    made = draft(
        {"trips": trips.assign(end_time=trips["start_time"] + pd.Timedelta(minutes=9))}, facts__of_trips="both-ends"
    )
    result = made.outcome(TripJoin)
    trip = journeys.examples(result)[0]
    side = result.attempts[0].witness.side
    walk = trip_walk.steps(Session(made.review, made.workspace), result, trip)
    true = result.lineup.targets.ends[side]
    shown = result.release.table.ends[side]
    fits = (shown.positions.distance_m(true.positions[[trip]]) <= 300) & (shown.time == true.time[trip] // 900 * 900)
    assert (walk[2].figure, walk[-1].figure) == (str(fits.sum() - 1), "0")
    assert walk[0].card["from"].startswith("(hidden)")


def test_a_pair_stays_chosen_when_a_control_hides_it_and_the_page_says_so():
    page = Page("colocation", draft({"traces": Village(100).live().meet(0, 1).frame()}), reveal=True)
    assert (page.steps[2]["figure"], lit(page.steps[2])) == ("12", 12)
    page.put("review.controls.traces.k", 3)
    assert "p0 & p1" in page.steps[0]["words"]
    assert "not exposed" in page.steps[-1]["words"]
    assert "p0 &amp; p1. At this setting they are off the list." in page.html


def test_a_meeting_is_listed_once_from_when_both_were_there():
    village = Village(100).live()
    start = np.arange(12) * 6 * 1440 + np.arange(12) * 45 + 420
    for minute in (0, 40, 80, 120):  # one waits for two hours, and then they go on together
        village.add(0, [12_000, 0], start + minute)
    village.add(1, [12_000, 0], start + 120).add(0, [14_000, 0], start + 135).add(1, [14_000, 0], start + 135)
    result = draft({"traces": village.frame()}, blur__radius_m=100).outcome(Colocation)
    pair = result.ranking.head(1)
    met = evidence.meetings_of(result, pair)
    first_place = pd.to_datetime(met["when"][met["site"] == 1].str[4:])
    assert list(first_place) == list(pd.Timestamp("2024-01-01") + pd.to_timedelta(start + 120, "min"))
    assert len(met) == pair["observed"].iloc[0] == 13  # one outing is broken by a visit to work


def test_each_control_keeps_the_suppression_that_is_set_and_says_so():
    result = draft({"traces": Village(100).live().meet(0, 1).frame()}, controls__traces__k=3).outcome(Colocation)
    cases = pairs.pair_under_controls(result, *result.formerly_exposed[["a", "b"]].iloc[0])
    assert cases["control"][1:3].str.endswith("still with k = 3").all()
    assert (cases["kept"] < 0.9).all()
    assert not cases["exposed"].any()


def test_every_exposed_pair_is_listed_and_luck_has_no_score():
    village = Village(200).live()
    for one in range(0, 120, 2):
        village.meet(one, one + 1, place=[12_000 + 1000 * one, 0])
    table = Page("colocation", draft({"traces": village.frame()})).tables[0]
    assert (table["finding"] == "Exposed").sum() == 60
    assert table["ppi"].isna().equals(table["finding"] == "Could be luck")
    assert table["ppi"].isna().any()


def test_who_is_exposed_lists_those_picked_out_by_their_identifiers():
    made = draft({"points": people().assign(id=lambda table: "no. " + table["id"].astype(str))})
    join = made.outcome(Join)
    listed = Page("join", made, reveal=True).open("Who is exposed").tables[1]
    members = join.by_area[0]["members"][0]
    alone = members[join.counts.candidates[members, -1] == 1]
    assert sorted(listed["name"]) == sorted(join.source.table.ids.categories[join.truth[alone]])
    assert len(listed) == round(join.by_area[0]["pi_unique"][0] * len(members)) > 0
    nameless = draft({"points": people().drop(columns="id")}).outcome(Join)
    assert targets.target_names(nameless, np.array([0])) == [f"row {nameless.targets.rows[0]} of points.csv"]


def test_bands_are_offered_for_numbers_only():
    page = Page("join", draft({"points": people()})).open("Columns")
    assert "Numbers to bands" in page.app.selectbox("coarsen how").options
    next(box for box in page.app.selectbox if box.label == "Coarsen a column").select("sex")
    assert "Numbers to bands" not in page.open("Columns").app.selectbox("coarsen how").options


def test_the_walk_is_short_and_shows_no_code_that_stands_for_a_place():
    rng = np.random.default_rng(0)
    station = rng.integers(20, size=2000)
    table = people().assign(
        x=station * 1000, y=0, station_id=7000 + station, **{f"n{n}": rng.integers(9, size=2000) for n in range(9)}
    )
    made = draft({"points": table[["id", "x", "y", "station_id", *table.columns[6:]]]}, blur__radius_m=1000)
    walk = Page("join", made).steps
    assert figures_of(walk)[-3] > figures_of(walk)[-2] == 0
    assert dict(walk[0]["card"])["station id"] == "(hidden)"
    assert dict(walk[0]["card"])["n0"].isdigit()


def test_a_long_curve_lies_on_its_side():
    rng = np.random.default_rng(0)
    table = people(300).assign(**{f"long_heading_{n}": rng.choice(["a", "b"], 300) for n in range(11)})
    chart = json.loads(Page("join", draft({"points": table})).app.get("plotly_chart")[0].proto.spec)
    assert chart["layout"]["yaxis"]["ticktext"][-1] == "+ long heading 10"
    assert len(chart["layout"]["annotations"]) == 14


def test_no_label_lies_on_the_budgets_line():
    chart = json.loads(Page("join", draft({"points": people()})).app.get("plotly_chart")[0].proto.spec)
    now = next(trace for trace in chart["data"] if trace.get("name") == "Now")
    assert now["y"][0] < 0.09 == min(label["y"] for label in chart["layout"]["annotations"])


@pytest.mark.parametrize(("saw", "shaded_from"), [("one-end", [1.5]), ("both-ends", [])])
def test_the_steps_that_a_witness_of_trips_does_not_know_are_shaded(saw, shaded_from):
    page = Page("trips", draft({"trips": rides(500)}, facts__of_trips=saw))
    shapes = json.loads(page.app.get("plotly_chart")[0].proto.spec)["layout"]["shapes"]
    assert [shape["x0"] for shape in shapes if shape["type"] == "rect"] == shaded_from


FOUND_BY_OTHER_MEANS = {
    "trips": ({"trips": rides(2000).assign(fare=range(2000))}, {"blur__window_min": 240}),
    "join": (
        {"points": pd.concat([people(1500)[["id", "x", "y"]].rename(columns={"id": "pseudonym"})] * 30)},
        {"blur__radius_m": 150},
    ),
}


@pytest.mark.parametrize("name", FOUND_BY_OTHER_MEANS)
def test_a_curve_under_the_budget_also_shows_the_figure_that_fails(name):
    tables, settings = FOUND_BY_OTHER_MEANS[name]
    page = Page(name, draft(tables, **settings))
    (result,) = (assessment := page.session.assessment()).results
    chart = result.outcome.chart()
    spec = json.loads(page.app.get("plotly_chart")[0].proto.spec)
    (best,) = next(trace["y"] for trace in spec["data"] if trace["name"] == "The verdict's figure")
    assert max(chart.values[: chart.judged]) < chart.limit < best
    assert in_100(best) in result.finding.reason
    assert f"Verdict: {percent(best)}" in [label["text"] for label in spec["layout"]["annotations"]]
    assert f"figure</th><td>–</td><td>{percent(best)}<" in (report := render(assessment))
    assert report.count("(beyond this adversary)") == len(chart.values) - chart.judged


def test_a_press_release_counts_suppliers_and_keeps_its_buyers():
    ledger = payments()
    page = Page("suppliers", draft({"ledger": ledger}, controls__ledger__pseudonyms="row"), reveal=True)
    next(box for box in page.open("Adversary").app.multiselect if "press release" in box.label).select("b0")
    page.open("Adversary").open("For specialists").open("Adversary")
    assert f"{ledger['supplier'][ledger['buyer'] == 'b0'].nunique()} suppliers would fit" in page.html


def test_defences_follow_the_sliders():
    made = draft({"ledger": payments()}, controls__ledger__band_ratio=1, facts__of_suppliers="buyers")
    made.accept(["date", "amount"])  # this adversary uses neither
    result = made.outcome(Suppliers)
    assert suppliers.defences(result)[0] == Variant("No defence", result.release.controls)
    plain = suppliers.compare_defences(result, 3).iloc[0]
    assert plain["exposed_fully"] == result.rounds[3].weight > 0.99


@pytest.mark.parametrize("name", ["join", "identify", "colocation", "suppliers"])
def test_no_name_or_exact_position_is_sent_until_identifiers_are_shown(name):
    rng = np.random.default_rng(0)
    points = people(400).assign(
        x=lambda table: table["x"] + 731_000, id=lambda table: "secret" + table["id"].astype(str)
    )
    tables = {
        "points": points.assign(carer=rng.choice(["secret@example.org", "Ann Secret"], 400)),
        "traces": Village(40)
        .live()
        .meet(0, 1, place=[731_020, 20])
        .frame()
        .replace({"subject": {"^p": "secret"}}, regex=True),
        "ledger": payments(60).replace({"supplier": {"^s": "secret"}, "buyer": {"^b": "Dr Secret "}}, regex=True),
    }

    def sent(reveal):
        page = Page(name, draft(tables, blur__radius_m=0), reveal=reveal)
        return " ".join(one.everything for one in page.visit()).lower()

    hidden = sent(False)
    shown = sent(True)
    assert not re.search(r"(?<!very )secret", hidden)
    assert re.search(r"secret ?\d", shown)
    position = re.compile(r"\b73\d{4}, ")
    assert not position.search(hidden)
    assert bool(position.search(shown)) == (name in ("join", "colocation"))


def test_a_page_leads_with_who_is_picked_out_though_an_area_failed_first():
    page = Page("trips")
    (first,) = assess(page.session.review, page.session.workspace, dataset="trips").results
    picked_out = first.risk.answers["picked_out"]
    assert first.finding.lines[-1].name == "Worst off"
    assert page.session.result(TripJoin).finding.reason == picked_out.sentence
    spec = json.loads(page.app.get("plotly_chart")[0].proto.spec)
    assert f"Verdict: {percent(picked_out.value)}" in [label["text"] for label in spec["layout"]["annotations"]]


def test_no_label_covers_the_worst_off_on_the_samples_curve():
    spec = json.loads(Page("join").app.get("plotly_chart")[0].proto.spec)
    mark = next(trace for trace in spec["data"] if trace["name"] == "Worst off")
    (step,), (worst,) = mark["x"], mark["y"]
    axis_px = 260
    centred = [label for label in spec["layout"]["annotations"] if label["x"] == step and "xanchor" not in label]
    assert len(centred) >= 2
    assert all(abs((label["y"] - worst) * axis_px + label["yshift"]) > 18 for label in centred)
