"""What each kind of release can still answer, and the reports that say so."""

import numpy as np
import pandas as pd
import pytest
from makers import Village, counting, districts, draft, payments, people, rides, visits

from riskcore import report
from riskcore.core.stats import percent
from riskcore.protect import protect
from riskcore.review.assessment import assess
from riskcore.review.file import Alternative
from riskcore.usefulness import answers

TRACES = Village(60, 14, side_m=4000).live().frame()
TABLES = {"points": people(side_m=4000), "traces": TRACES, "trips": rides(), "ledger": payments()}


def cost(made):
    source = made.workspace.source(made.review, made.review.datasets[0])
    return answers.cost(protect(source, made.review.controls.of(source.dataset), 0), made.review.analysis)


def by_question(result):
    return {answer.question: answer for answer in result.answers}


@pytest.mark.parametrize(
    ("kind", "form", "harsher", "lost"),
    [
        ("points", {}, {"blur.radius_m": 1500}, set()),
        ("points", {"places": "zones"}, {"k": 3}, set()),
        ("points", {"form": "counts"}, {"counts.epsilon": 0.05}, set()),
        ("traces", {}, {"blur.window_min": 480}, set()),
        ("traces", {"rotate": "week"}, {"rotate": "day"}, set()),
        ("traces", {"form": "trips", "places": "zones"}, {"k": 3}, {"history"}),
        ("traces", {"form": "counts"}, {"counts.k": 12}, {"history", "times", "area_times", "flows"}),
        ("trips", {}, {"blur.radius_m": 1500}, set()),
        ("trips", {"places": "zones"}, {"k": 30}, set()),
        ("trips", {"form": "counts"}, {"counts.epsilon": 0.1}, {"times", "area_times", "flow_times"}),
        ("ledger", {}, {"k": 8, "treatment": "drop-edges"}, set()),
        (
            "ledger",
            {"pseudonyms": "totals"},
            {"counts": {"epsilon": 5, "cap": 1, "clip": 500}},
            {"suppliers", "network"},
        ),
    ],
)
def test_every_form_says_what_it_answers_and_loses_more_under_harsher_controls(kind, form, harsher, lost):
    zones = {} if kind == "ledger" else {"zones": districts()}
    counts = {"counts": {"zones": True, "period": "day"}} if form.get("form") == "counts" else {}
    made = draft({kind: TABLES[kind], **zones}, **{f"controls.{kind}": form | counts}, blur__radius_m=50)
    mild, harsh = cost(made), cost(made.set({f"controls.{kind}.{path}": value for path, value in harsher.items()}))
    assert {answer.question for answer in mild.answers if not answer.brief} == lost
    assert mild.usefulness == pytest.approx(np.mean([answer.score for answer in mild.answers]))
    assert 0 < harsh.usefulness < mild.usefulness <= 1
    assert "loses most" in harsh.loses_most or "loss is greatest" in harsh.loses_most


def test_the_score_and_the_loser_follow_from_what_a_threshold_hides():
    table = people(side_m=4000)
    table = table[(table["x"] > 1000) | (table["y"] > 1000) | (table["id"] % 4 == 0)]
    quiet = int(((table["x"] < 1000) & (table["y"] < 1000)).sum())
    made = counting(table, "points", {"zones": districts()}, zones=True)
    exact, hiding = cost(made), cost(made.set({"controls.points.counts.k": 60}))
    assert (exact.sentences[0], exact.loses_most) == ("Records per zone are exact.", "No area loses anything.")
    assert by_question(hiding)["areas"].score == pytest.approx(1 - quiet / len(table))
    assert (
        hiding.loses_most == "The loss is greatest in the quieter zones of West, where counts fall short by over half."
    )
    assert cost(made.set({"analysis.preserve": ["areas"]})).usefulness == by_question(hiding)["areas"].score


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        ([100] * 20, "exact"),
        ([100] * 19 + [0], "exact for 9 flows in 10"),
        ([98, 102] * 10, "within 2 % for 9 flows in 10"),
        ([60] * 20, "typically 40 % off"),
        ([0] * 15 + [50] * 5, "missing for 75 % of flows, and otherwise typically 50 % off"),
        ([0] * 20, "missing for 100 % of flows"),
    ],
)
def test_errors_are_put_in_words(shown, words):
    assert (
        answers.compared("flows", "Trips", "flows", np.full(20, 100.0), np.array(shown)).sentence
        == f"Trips are {words}."
    )


def test_private_counts_say_how_many_of_the_busiest_still_lead():
    made = counting(table := visits(6000, 60), epsilon=1, cap=3)
    result = assess(made.review, made.workspace).results[0]
    busiest = table.groupby("zone")["subject"].nunique().nlargest(20).index
    leading = result.outcome.release.cells.nlargest(20, "people")["zone"].isin(busiest).sum()
    assert f"Of the 20 busiest, {leading} still lead." in result.account.cost.sentences[0]


def test_a_chosen_column_is_compared_by_area():
    made = draft(
        {"points": people(side_m=4000), "zones": districts()}, controls__points__places="zones", analysis__column="age"
    )
    assert by_question(cost(made))["value"].sentence == "Medians of age per zone are exact."
    made.set({"controls.points.coarsen": [{"column": "age", "rule": "prefix", "size": 0}]})
    assert by_question(cost(made))["value"].sentence == "Medians of age per zone can't be told."


def test_a_ledger_says_which_buyer_loses_most():
    lone = pd.DataFrame({"supplier": "s0", "buyer": ["Parks"] * 2, "date": "2024-01-15", "amount": 500})
    result = cost(counting(pd.concat([payments(600, 3), lone]), "ledger", k=3))
    assert result.loses_most.startswith("Buyer 4, by size, loses most: over half of its total. Buyers who vanish: 1.")


@pytest.mark.parametrize(("firms", "told"), [(1, False), (8, True)])
def test_the_circulating_report_does_not_give_back_one_hidden_suppliers_total(firms, told):
    alone = pd.DataFrame({"supplier": [f"s{n}" for n in range(firms)], "buyer": [f"Park {n}" for n in range(firms)]})
    made = counting(
        pd.concat([payments(600, 3), alone.assign(date="2024-01-15", amount=900_000 / firms)]), "ledger", k=3
    )
    result = assess(made.review, made.workspace)
    kept = percent(result.results[0].account.cost.kept)
    assert (result.verdict, kept in report.render(result), kept in report.render(result, internal=True)) == (
        "pass",
        told,
        True,
    )


@pytest.mark.parametrize("internal", [False, True])
def test_both_reports_hold_the_impact_assessment(internal):
    made = counting(visits(3000, 4, 2), k=3)
    tried = Alternative(
        dataset="traces", form="Private counts", settings="noise at ε = 1", passes=True, usefulness=0.25
    )
    impact = {"purpose": "Plan <b>buses</b>", "harms": "Stalking of residents", "why_budget": "Council policy"}
    impact |= {"lawful_basis": "Public task", "retention": "Two years"}
    made.set({"impact": impact, "alternatives": [tried, tried.replace(form="Blurred rows", passes=False)]})
    page = report.render(assess(made.review, made.workspace), internal=internal)
    part = page[page.index("Impact assessment") : page.index("From source to release")]
    written = [
        "Public task",
        "Two years",
        "Stalking of residents",
        "Council policy",
        "Membership advantage: at most 10 %",
    ]
    filled = ["Passes: noise at ε = 1", "25 %", "No setting passed", "The adversary tested: Someone who knows where"]
    assert [words for words in (*written, *filled) if words not in part] == []
    assert "People per zone are exact." in page
    first_page = page.partition('<p class="first-page">')[0]
    assert all(words in first_page for words in ("What is published", "Everyone", "Plan &lt;b&gt;buses", "is lost"))
    assert "Not assessed" not in page
