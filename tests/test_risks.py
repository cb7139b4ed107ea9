"""A risk is never a warning: each fails, or stops a pass until the reviewer answers. Each has a control that passes."""

import numpy as np
import oracle_join
import oracle_trips
import pandas as pd
import pytest
from makers import MONDAY, counting, districts, draft, people, rides, visits

from riskcore.attacks import gate
from riskcore.attacks.cells.table import INTERNAL
from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.trips.outcome import TripJoin

HOMES = people(4000, 2000)
PLACES = HOMES[["x", "y"]]


def judged(made, kind, *confirmed, exporting=False):
    made.confirm(confirmed)
    return gate.finding(made.outcome(kind), exporting=exporting)


def asks(finding):
    """The keys of the questions that stand between a finding and a pass."""
    assert finding.verdict == "inconclusive"
    return [
        objection.question.key if objection.question else None
        for objection in finding.objections
        if objection.effect != "note"
    ]


def with_roles(made, **roles):
    first, *others = made.review.inputs
    return made.set({"inputs": [first.put("layout.columns", first.layout.columns | roles), *others]})


def test_a_finished_file_with_its_truth_column_is_no_pass_but_its_export_can_be():
    made = draft({"points": HOMES[["id", "x", "y"]]}, finished=["points"])
    finding = judged(made, Join, "mask")
    assert (finding.verdict, "truth column 'id'" in finding.reason) == ("inconclusive", True)
    assert judged(made, Join, exporting=True).verdict == "pass"


@pytest.mark.parametrize(("unread", "verdict"), [(0, "pass"), (40, "pass"), (600, "fail")])
def test_unread_rows_of_finished_points_count_as_exposed(unread, verdict):
    made = draft({"points": PLACES.assign(y=PLACES["y"].mask(PLACES.index < unread))}, finished=["points"])
    finding = judged(made, Join, "mask")
    assert (finding.verdict, finding.lines[0].value) == (verdict, pytest.approx(unread / 4000, abs=0.001))
    assert judged(made, Join, exporting=True).verdict == "pass"


def test_unread_rows_of_finished_trips_count_as_exposed():
    rows = pd.DataFrame({"start_zone": "a", "end_zone": "a", "start_time": [MONDAY] * 850 + ["soon"] * 150})
    made = draft({"trips": rows.assign(end_time=MONDAY)}, finished=["trips"])
    assert [judged(made, TripJoin, exporting=exporting).verdict for exporting in (False, True)] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("last", "verdict"), [(("big", "", 9000), "fail"), (("small", "", 100), "pass"), (("Total", "", 10_000), "pass")]
)
def test_an_unread_payment_is_exposed_by_its_amount_and_a_total_is_no_payment(last, verdict):
    rows = [*((f"s{n}", "x", 100) for n in range(100)), ("tiny", "", 1), last]
    made = draft({"ledger": pd.DataFrame(rows, columns=["supplier", "buyer", "amount"])}, finished=["ledger"])
    assert judged(made, Suppliers).verdict == verdict


@pytest.mark.parametrize(("filled", "verdict"), [(0, "inconclusive"), (100, "fail"), (4000, "fail")])
def test_a_column_that_is_empty_in_the_adversary_s_table_tested_nothing(filled, verdict):
    points = HOMES[["x", "y", "age"]]
    targets = points.assign(age=points["age"].astype(str).where(points.index < filled, "#N/A"))
    finding = judged(draft({"points": points, "targets": targets}, blur__radius_m=150), Join)
    doubted = any("targets.csv, column 'age' is empty" in objection.text for objection in finding.objections)
    assert (finding.verdict, doubted) == (verdict, filled < 4000)


def test_control_a_column_that_is_as_empty_in_the_release_passes():
    points = PLACES.assign(sex=HOMES["sex"].where(HOMES.index % 3 == 0))
    assert judged(draft({"points": points, "targets": points}), Join).verdict == "pass"


def test_values_that_the_release_never_uses_may_be_other_spellings():
    points = HOMES[["x", "y", "sex"]]
    made = draft({"points": points, "targets": points.assign(sex=points["sex"].mask(points.index < 600, "female"))})
    assert asks(judged(made, Join)) == ["values=sex"]
    assert judged(made, Join, "values=sex").verdict == "pass"


def diagnosed(diagnosis, radius_m=100, **tables):
    made = draft({"points": PLACES.assign(diagnosis=diagnosis), **tables}, blur__radius_m=radius_m)
    return with_roles(made, diagnosis="sensitive")


BY_STREET = np.where(HOMES["y"] < 500, "Positive", "Negative")


@pytest.mark.parametrize("tables", [{}, {"targets": PLACES[::2]}], ids=["simulated", "uploaded"])
@pytest.mark.parametrize("exceptions", [0, 0.07])
def test_a_diagnosis_that_a_street_shares_is_given_away(tables, exceptions):
    diagnosis = np.where(np.random.default_rng(0).random(4000) < exceptions, "Negative", BY_STREET)
    made = diagnosed(diagnosis, **tables)
    finding = judged(made, Join, "harmless=negative")
    assert (finding.verdict, finding.lines[-1].name, "'positive'" in finding.reason) == ("fail", "Learnt", True)
    assert judged(made, Join, "harmless=Positive").verdict == "pass"


def test_the_commonest_value_alone_is_asked_about():
    made = diagnosed(np.where(HOMES.index % 30, "negative", "positive"), radius_m=200)
    assert asks(judged(made, Join)) == ["harmless=negative"]
    assert judged(made, Join, "harmless=negative").verdict == "pass"
    assert made.outcome(Join).figures()["inferred"] == 0


def test_control_a_well_mixed_or_withheld_value_passes():
    assert judged(diagnosed(HOMES["sex"]), Join).verdict == "pass"
    withheld = {"controls.points.coarsen": [{"column": "diagnosis", "rule": "prefix", "size": 0}]}
    assert judged(diagnosed(BY_STREET).set(withheld), Join).verdict == "pass"


def test_a_number_is_given_away_by_its_band():
    income = (20_000 + 10 * HOMES["y"]).round()
    assert judged(diagnosed(income), Join).verdict == "fail"
    assert judged(diagnosed(income.sample(frac=1, random_state=0).to_numpy()), Join).verdict == "pass"


@pytest.mark.parametrize("seed", range(3))
def test_inference_by_counting_equals_the_oracle(seed, monkeypatch):
    monkeypatch.setattr(Join, "best_guesses", [])
    town = people(600, 700, seed)[["x", "y", "sex"]]
    rng = np.random.default_rng(seed)
    value = pd.Series(np.select([town["x"] < 60, town["y"] < 250], ["a", "b"], "c"))
    value = value.mask(rng.random(600) < 0.06, rng.choice(["d", "e", "f"], 600)).mask(rng.random(600) < 0.1)
    town = town.assign(diagnosis=value)
    join = with_roles(draft({"points": town}, blur__radius_m=70), diagnosis="sensitive").outcome(Join)
    published = town.assign(x=join.records.positions.x, y=join.records.positions.y)
    measured = {secret.value: (secret.holders, secret.given_away) for secret in join.secrets}
    assert measured == oracle_join.given_away(published, town, ["sex"], "diagnosis", 70)
    assert 0 < measured["b"][1] < measured["b"][0]


def between_zones(start, end):
    """A thousand trips in one window."""
    rows = pd.DataFrame({"start_zone": start, "end_zone": end, "start_time": MONDAY, "end_time": MONDAY})
    return draft({"trips": rows}, finished=["trips"])


@pytest.mark.parametrize(
    ("from_the_clinic", "verdict"),
    [(["prison"] * 200, "fail"), (["prison"] * 190 + ["a"] * 10, "fail"), (["clinic"] * 200, "pass")],
    ids=["one way", "nearly one way", "round trips"],
)
def test_a_trip_s_other_end_is_given_away_where_nearly_all_candidates_share_it(from_the_clinic, verdict):
    finding = judged(between_zones(["a", "b"] * 400 + ["clinic"] * 200, [*"aabb" * 200, *from_the_clinic]), TripJoin)
    assert (finding.verdict, "learns the other end" in finding.reason) == (verdict, verdict == "fail")


@pytest.mark.parametrize("radius_m", [300, 900])
def test_the_other_end_equals_the_oracle(radius_m):
    trips = rides(300, hours=3)
    result = draft({"trips": trips}, blur__radius_m=radius_m).outcome(TripJoin)
    published = pd.DataFrame({name: cells for name, (_, cells) in result.release.files()[0].columns.items()})
    published, trips = (
        table.assign(
            **{side: pd.to_datetime(table[f"{side}_time"]).astype("M8[s]").astype(int) for side in oracle_trips.SIDES}
        )
        for table in (published, trips)
    )
    expected = [oracle_trips.other_end_given_away(published, trips, side, radius_m) for side in oracle_trips.SIDES]
    assert [witness.same_other_end for witness in result.witnesses] == pytest.approx(expected)
    assert min(expected) > 0


@pytest.mark.parametrize("form", ["rows", "counts"])
def test_trips_whose_ends_are_outside_the_zones_were_probably_misread(form):
    def made(trips):
        chosen = {"places": "zones", "k": 10, "form": form, "counts": {"zones": True, "k": 10}}
        return draft({"trips": trips, "zones": districts(2)}, controls__trips=chosen)

    kind = TripJoin if form == "rows" else Counts
    trips = rides(8000)
    finding = judged(made(trips.assign(end_x=-trips["end_x"])), kind)
    assert (asks(finding), "100 % of the trips' ends" in finding.reason) == (["outside"], True)
    assert judged(made(trips.assign(end_x=trips["end_x"] - 1500)), kind).verdict == "pass"


def ledger(*rows, twins=20):
    """These payments, after those of some suppliers whom nothing tells apart."""
    alike = [(f"s{n}", "x", 100) for n in range(twins)]
    return pd.DataFrame([*alike, *rows], columns=["supplier", "buyer", "amount"])


@pytest.mark.parametrize(("amount", "verdict"), [(5000, "fail"), (10, "pass")])
def test_a_share_of_spend_keeps_its_weights_when_the_amounts_are_withheld(amount, verdict):
    table = ledger(("odd", "y", amount))
    by_role = with_roles(draft({"ledger": table}), amount="withhold")
    for made in (by_role, draft({"ledger": table}, controls__ledger__band_ratio=0)):
        assert made.outcome(Suppliers).rounds[1].spend_share == pytest.approx(amount / (2000 + amount))
        assert judged(made, Suppliers).verdict == verdict


@pytest.mark.parametrize("change", [lambda t: t.drop(columns="amount"), lambda t: t.assign(amount=0)])
def test_with_no_spend_to_weigh_them_suppliers_who_stand_out_are_asked_about(change):
    made = draft({"ledger": change(ledger(("odd", "y", 100)))})
    assert asks(judged(made, Suppliers)) == ["unweighed"]
    assert judged(made, Suppliers, "unweighed").verdict == "pass"
    assert judged(draft({"ledger": change(ledger())}), Suppliers).verdict == "pass"


def test_a_pool_that_came_with_the_file_is_asked_about_if_it_is_large():
    made = draft({"ledger": ledger(("Other", "y", 900))})
    assert asks(judged(made, Suppliers)) == ["pool"]
    assert judged(made, Suppliers, "pool").verdict == "pass"
    assert judged(draft({"ledger": ledger(("Other", "y", 90))}), Suppliers).verdict == "pass"


def test_a_supplier_that_is_all_of_a_buyer_s_pool_is_exposed():
    def pooled(*rows):
        table = ledger(*rows).assign(category=lambda t: np.where(t["buyer"] == "x", 0, t.index))
        return judged(draft({"ledger": table}, controls__ledger__k=2, budget__pi_guess=0.5), Suppliers)

    finding = pooled(("a", "y", 500), ("a", "y", 500), ("b", "z", 10))
    assert (finding.verdict, "behind 'other'" in finding.reason) == ("fail", True)
    assert pooled(("a", "y", 500), ("a", "y", 500), ("b", "z", 10), ("b", "y", 10)).verdict == "pass"


@pytest.mark.parametrize(("days", "verdict"), [(range(1, 21), "fail"), ([1] * 20, "pass")])
def test_a_finished_ledger_is_matched_by_the_day_if_it_has_days(days, verdict):
    table = ledger().assign(date=[f"2024-01-{day:02}" for day in days])
    assert judged(draft({"ledger": table}, finished=["ledger"]), Suppliers).verdict == verdict


def test_a_total_that_differs_from_a_public_one_is_asked_about_for_those_files_alone():
    def made(public_total):
        public = pd.DataFrame({"buyer": ["x"], "total": [public_total]})
        return counting(ledger(), "ledger", {"earlier_counts": public})

    (key,) = asks(judged(made(2345), Suppliers))
    assert judged(made(2345), Suppliers, key).verdict == judged(made(2000), Suppliers).verdict == "pass"
    assert judged(made(2346), Suppliers, key).verdict == "inconclusive"


def test_no_sentence_that_circulates_with_private_counts_depends_on_one_row():
    def circulating(table):
        outcome = counting(table, epsilon=1, cap=1, period="week").outcome(Counts)
        finding = gate.finding(outcome)
        sentences = [
            objection.discreet or objection.text for objection in finding.objections if objection.discreet != INTERNAL
        ]
        return finding.verdict, finding.discreet_reason, outcome.adversary, sentences, finding.warnings

    table = visits(3000, 3).astype({"timestamp": str})
    *plain, warned = circulating(table)
    for row in (
        ("new", "Z0", "2024-01-02 12:00:00+05:00"),
        ("new", "Z0", "never"),
        ("P1", "z0", "2024-01-02 12:00:00"),
    ):
        *changed, warnings = circulating(pd.concat([table, pd.DataFrame([row], columns=table.columns)]))
        assert changed == plain
        assert warnings != warned or "+05:00" in row[2]
