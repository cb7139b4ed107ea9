"""Every release of rows answers the same four questions, and each can fail one that passes the others."""

import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, Village, counting, districts, draft, payments, people, rides, visits
from paging import Page

from riskcore import report
from riskcore.attacks import gate, worst_off
from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.risk import Limits, Rate, budget_lines
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core.settings import Budget
from riskcore.core.verdict import judge
from riskcore.review.assessment import assess

KEYS = ["picked_out", "guessed", "worst_group", "inferred"]
NAMES = ["Picked out", "Guessed", "Worst off", "Learnt"]
HOMES = people(6000, 2000)[["x", "y"]]


def answered(made, attack):
    """The finding, and the four figures."""
    outcome = made.outcome(attack)
    return gate.finding(outcome), gate.risk(outcome).figures()


def patients(diagnosis, **settings):
    made = draft({"points": HOMES.assign(diagnosis=diagnosis)}, **settings)
    (entry,) = made.review.inputs
    return made.set({"inputs": [entry.put("layout.columns", entry.layout.columns | {"diagnosis": "sensitive"})]})


SCATTERED = np.random.default_rng(1).choice(["flu", "gout", "mumps"], len(HOMES))
CASES = {
    "join": (lambda: patients(SCATTERED), KEYS),
    "identify": (lambda: draft({"traces": Village(150, 14).live().frame()}), KEYS[:3]),
    "colocation": (lambda: draft({"traces": Village(60, 14).live().frame()}), []),
    "trips": (lambda: draft({"trips": rides(1000)}), KEYS),
    "suppliers": (lambda: draft({"ledger": payments(900, 4)}), KEYS[:3]),
    "counts": (lambda: counting(visits()), []),
}


@pytest.mark.parametrize("attack", CASES)
def test_the_json_the_page_and_the_report_give_the_same_answers(attack):
    make, applying = CASES[attack]
    made = make()
    assessment = assess(made.review, made.workspace)
    risk = assessment.figures()[attack]["risk"]
    assert list(risk) == KEYS
    assert [key for key in KEYS if risk[key] is not None] == applying
    page = Page(attack, made).html
    written = report.render(assessment)
    for key in applying:
        assert f"{NAMES[KEYS.index(key)]} <b>{100 * risk[key]:.1f}".removesuffix(".0") in page
        assert f"<b>{NAMES[KEYS.index(key)]}.</b>" in written


@pytest.mark.parametrize(
    ("key", "value", "verdict"),
    [
        ("picked_out", 0.09, "inconclusive"),
        ("picked_out", 0.2, "fail"),
        ("guessed", 0.2, "inconclusive"),
        ("guessed", 0.3, "fail"),
        ("worst_group", 0.36, "pass"),
        ("worst_group", 0.45, "fail"),
        ("worst_group_guessed", 0.45, "pass"),
        ("worst_group_guessed", 0.52, "fail"),
        ("inferred", 0.11, "pass"),
        ("inferred", 0.2, "fail"),
    ],
)
def test_groups_and_secrets_fail_only_when_surely_over(key, value, verdict):
    assert judge(budget_lines([Rate(key, value, 100, "Someone")], Limits.of(Budget()))).verdict == verdict


# Guessed


def test_giving_each_record_to_one_person_fails_what_counting_would_pass():
    made = draft({"points": HOMES}, blur__radius_m=37)
    finding, risk = answered(made, Join)
    assert made.outcome(Join).chosen.pi_marketer < 0.18 < 0.22 < risk["guessed"]
    assert (finding.verdict, "giving each record to one person" in finding.reason) == ("fail", True)


@pytest.mark.parametrize("mask", ["disc", "donut", "gaussian"])
@pytest.mark.parametrize("coverage", [1, 0.5])
def test_the_best_guess_is_right_as_often_as_it_believes(mask, coverage):
    made = draft({"points": HOMES}, blur__radius_m=50, blur__mask=mask, adversary__coverage=coverage)
    join = made.outcome(Join)
    guesses = join.guesses
    assert guesses.confidence.sum() / guesses.presence.sum() == pytest.approx(guesses.right.mean(), abs=0.025)
    assert guesses.right.mean() > join.chosen.pi_guess - 0.005


def sinkhorn_right(true, shown, radius_m):
    """How often a plain attacker is right, who scales a Gaussian mask's likelihoods until they are one to one."""
    away_m = np.hypot(*(true[side][:, None] - shown[side] for side in (0, 1)))
    chance = np.exp(-2 * (away_m / radius_m) ** 2) * (away_m <= 1.5 * radius_m) * true[2] + 1e-12
    for _ in range(100):
        chance /= chance.sum(axis=0)
        chance /= chance.sum(axis=1, keepdims=True)
    return np.mean(chance.argmax(axis=1) == np.arange(len(chance)))


def test_a_plain_attacker_does_no_better_on_masked_trips():
    trips = rides(1500, hours=1)
    made = draft({"trips": trips}, blur__mask="gaussian", blur__radius_m=250)
    outcome = made.outcome(TripJoin)
    shown = outcome.release.table.start
    window = trips["start_time"].dt.floor("15min").to_numpy()
    true = trips["start_x"].to_numpy(), trips["start_y"].to_numpy(), window[:, None] == window
    right = sinkhorn_right(true, (shown.positions.x, shown.positions.y), 250)
    assert right > outcome.tallies.verdict.ends[0].plain.pi_guess + 0.05
    assert gate.risk(outcome).figures()["guessed"] > right - 0.01


def test_a_ledger_of_twins_is_guessed_half_the_time():
    rows = [(f"s{supplier}", f"b{supplier // 2}", "2024-01-15", 500) for supplier in range(40)]
    finding, risk = answered(draft({"ledger": pd.DataFrame(rows, columns=payments().columns)}), Suppliers)
    assert (finding.verdict, risk["picked_out"], risk["guessed"]) == ("fail", 0, pytest.approx(0.5))


@pytest.mark.parametrize("k", [1, 3])
def test_a_ledger_s_guess_equals_the_oracle(k):
    ledger = payments(seed=k).assign(amount=lambda rows: rows["amount"].abs() + 1)
    made = draft({"ledger": ledger}, controls__ledger={"k": k, "period": "year", "band_ratio": 100})
    reading = made.outcome(Suppliers).reading
    rows = ledger.assign(band=np.floor(np.log10(ledger["amount"]) / 2), pooled=False)
    rows.loc[reading.loose, "pooled"] = True
    named = rows[~rows["pooled"]]
    named = named.assign(buyers=named["supplier"].map(named.groupby("supplier")["buyer"].agg(frozenset)))
    fitting = named.groupby(["buyers", "buyer", "band"])["supplier"].transform("nunique")
    rarest = fitting.groupby(named["supplier"]).transform("min")
    in_pool = rows[rows["pooled"]].groupby("buyer")["supplier"].transform("nunique")
    expected = 1 / pd.concat([rarest, in_pool]).sort_index()
    assert rows["pooled"].any() == (k > 1)
    assert reading.guessed_in("contract") == pytest.approx(np.maximum(expected, reading.exposed["contract"]))


# The worst off


def test_a_rare_value_fails_and_is_named_although_the_average_is_low():
    beds = np.where(HOMES.index % 40, 3, 5)
    finding, risk = answered(draft({"points": HOMES.assign(beds=beds)}, blur__radius_m=80), Join)
    assert risk["picked_out"] < 0.05 < 0.4 < risk["worst_group"]
    assert (finding.verdict, "whose beds is '5'" in finding.reason) == ("fail", True)


def test_a_column_that_the_adversary_does_not_know_has_groups_too():
    farms = people(150, 20_000, seed=1)[["x", "y"]].assign(kind="farm")
    homes = pd.concat([HOMES.assign(kind="flat"), farms], ignore_index=True)
    made = draft({"points": homes}, blur__radius_m=80, adversary__knows=[])
    rates = [rate for rate in made.outcome(Join).rates() if rate.key == "worst_group"]
    table = worst_off.by_value(made.outcome(Join).published_values["kind"], [np.ones(6150)], np.ones(6150))
    assert table["tried"].to_dict() == {"farm": 150, "flat": 6000}
    assert max(rate.value for rate in rates) > 0.9


def test_long_rides_fail_although_every_area_and_hour_passes():
    trips = rides(6000, side_m=4000, hours=2)
    minutes = np.where(trips.index % 40, 5, 60 + 17 * (trips.index // 40))
    trips["end_time"] = trips["start_time"] + pd.to_timedelta(minutes, unit="min")
    trips[["end_x", "end_y"]] = trips[["start_x", "start_y"]].to_numpy()[::-1]
    made = draft({"trips": trips, "zones": districts(2)}, controls__trips__places="zones")
    groups = made.outcome(TripJoin).tallies.groups[1].pooled()
    shares = groups[0] / groups["weight"]
    assert shares[shares.index.str.startswith("whose duration")].max() > 0.8
    assert gate.finding(made.outcome(TripJoin)).verdict == "fail"


@pytest.mark.parametrize("seed", range(5))
def test_a_column_s_groups_equal_the_oracle(seed):
    rng = np.random.default_rng(seed)
    miles = pd.Series(rng.lognormal(0, 1, 3000).round(seed % 3)).mask(rng.random(3000) < 0.05)
    hits = (rng.random(3000) < 0.3).astype(float)
    column = miles.map("{:g}".format, na_action="ignore").astype("category")
    groups = worst_off.pooled("miles", worst_off.by_value(column, [hits], np.ones(3000)))
    assert groups.index.str.endswith("or more").any()
    for name, (tried, _, successes) in groups.iterrows():
        words = name.removeprefix("whose miles is ").split()
        members = miles.groupby(miles).transform("size") < 100
        if words[-1] in ("less", "more"):
            members = miles <= float(words[0]) if words[-1] == "less" else miles >= float(words[0])
        elif name.startswith("whose"):
            members = miles.isna() if words == ["blank"] else miles == float(words[0].strip("'"))
        assert (tried, successes) == (members.sum(), hits[members].sum()), name


def test_no_group_is_named_after_a_personal_detail():
    column = pd.Series(["anna.koch@example.org", "staff"] * 200, dtype="category")
    groups = worst_off.pooled("contact", worst_off.by_value(column, [np.ones(400)], np.ones(400)))
    assert groups.index.tolist() == ["with one of the values of contact", "whose contact is 'staff'"]


# Learnt


def test_control_a_value_that_is_scattered_at_random_passes():
    finding, risk = answered(patients(SCATTERED), Join)
    assert (finding.verdict, risk["inferred"]) == ("pass", 0)


def test_a_fail_names_the_value_and_what_the_neighbours_would_tell():
    finding, risk = answered(patients(np.where(HOMES["y"] < 300, "ague", SCATTERED)), Join)
    assert (finding.verdict, risk["inferred"] > 0.2) == ("fail", True)
    assert "'ague'" in finding.reason
    assert "Were they left out" in finding.reason


# More knowledge


def by_two_habits():
    """Suppliers of one buyer. Ten are paid in each month, and no two in the same two months."""
    months = [(first, second) for first in range(1, 12) for second in range(first + 1, 12)]
    rows = [(f"s{pair}", "b", f"2024-{month:02}-15", 500) for pair in months for month in pair]
    return pd.DataFrame(rows, columns=payments().columns)


def test_two_known_payments_pick_out_what_one_does_not():
    made = draft({"ledger": by_two_habits()})
    finding, risk = answered(made, Suppliers)
    assert (finding.verdict, risk["picked_out"]) == ("pass", 0)
    assert made.outcome(Suppliers).chart().values[-3:] == pytest.approx([1, 1, 1])
    finding, risk = answered(made.set({"facts.of_suppliers": "2-contracts"}), Suppliers)
    assert (finding.verdict, risk["picked_out"]) == ("fail", pytest.approx(1))
    assert all(tab.html for tab in Page("suppliers", made).visit())


@pytest.mark.parametrize("seed", range(3))
def test_known_payments_equal_the_oracle(seed):
    ledger = payments(400, 2, seed=seed)
    reading = draft({"ledger": ledger}, controls__ledger__period="quarter").outcome(Suppliers).reading
    graph = reading.seen.graph
    holds = pd.Series(reading.contracts).groupby(graph.node).agg(set)
    for node, own in holds.items():
        twins = [other for other in holds.index if graph.buyer_set[other] == graph.buyer_set[node]]
        holders = [{other for other in twins if contract in holds[other]} for contract in own]
        holders.sort(key=lambda group: (len(group), round(graph.spend[sorted(group)].sum(), 2)))
        left = set(twins)
        for known in range(1, 6):
            left = min((left & group for group in holders), key=len)
            if known in (2, 3, 5):
                assert reading.set_sizes(f"{known}-contracts")[node] == len(left)


def commuters(habitual, riders=300, zones=60):
    """Each leaves one of three zones every morning for a week: for one place, or for any."""
    rng = np.random.default_rng(0)
    rider, day = np.divmod(np.arange(7 * riders), 7)
    end = rng.integers(zones, size=riders)[rider] if habitual else rng.integers(zones, size=len(rider))
    left = MONDAY + pd.to_timedelta(1440 * day + rng.integers(480, 600, len(rider)), unit="min")
    ends = {"start_zone": [f"A{number % 3}" for number in rider], "end_zone": [f"B{number}" for number in end]}
    return pd.DataFrame({"subject": rider, "start_time": left, "end_time": left + pd.Timedelta(minutes=9), **ends})


def test_several_sightings_give_a_commuter_s_destination_away():
    trips = commuters(habitual=True)
    made = draft({"trips": trips})
    steps = made.outcome(TripJoin).figures()["sightings"]
    rows = trips.assign(window=trips["start_time"].dt.floor("15min"))
    destinations = rows.groupby(["start_zone", "window"])["end_zone"].agg(set)
    for step in steps:
        seen = rows.groupby("subject").head(step["days"])
        left = seen.join(destinations.rename("fitting"), on=["start_zone", "window"]).groupby("subject")["fitting"]
        assert step["learnt"] == pytest.approx(left.agg(lambda sets: len(set.intersection(*sets)) == 1).mean())
    assert [step["days"] for step in steps] == [2, 3, 4, 5]
    assert "A rider's destination" in Page("trips", made).app.get("plotly_chart")[0].proto.spec
    assert not any(rate.unit == "riders" for rate in made.outcome(TripJoin).rates())
    gated = [rate.value for rate in made.set({"facts.sightings": 4}).outcome(TripJoin).rates() if rate.unit == "riders"]
    assert gated == [step["learnt"] for step in steps[:3]]
    assert gated[-1] > 0.5


def test_control_sightings_tell_nothing_of_a_rider_with_no_habit():
    steps = draft({"trips": commuters(habitual=False)}).outcome(TripJoin).figures()["sightings"]
    assert max(step["learnt"] for step in steps) < 3 / 60  # one destination in 60 is right by chance


def test_sightings_work_under_a_mask():
    rng = np.random.default_rng(0)
    trips = commuters(habitual=True)
    places = rng.uniform(0, 20_000, (63, 2))
    for side, first in (("start", 0), ("end", 3)):
        trips[[f"{side}_x", f"{side}_y"]] = places[first + trips.pop(f"{side}_zone").str[1:].astype(int)]
    steps = draft({"trips": trips}, blur__radius_m=100).outcome(TripJoin).figures()["sightings"]
    assert steps[0]["learnt"] < 0.5 < steps[-1]["learnt"]


def test_membership_fails_as_soon_as_its_estimate_is_over_the_budget():
    made = counting(visits(), k=10)
    advantage = made.outcome(Counts).advantages[0]
    assert advantage > 0.002
    verdicts = [
        answered(made.set({"budget.membership": advantage + gap}), Counts)[0].verdict for gap in (-0.001, 0.001)
    ]
    assert verdicts == ["fail", "pass"]


def test_the_other_end_is_learnt_among_the_narrowest_rows_that_agree():
    """Wider rows, and those of another kind, go all over. Neither hides where the others go."""
    kinds = {"fine": ("prison", 15, "taxi"), "wide": (None, 60, "taxi"), "other": (None, 15, "bike")}
    rows = [
        ("clinic", end or f"B{number % 10}", MONDAY, MONDAY, window_min, vehicle)
        for end, window_min, vehicle in kinds.values()
        for number in range(200)
    ]
    trips = pd.DataFrame(rows, columns=["start_zone", "end_zone", "start_time", "end_time", "window_min", "kind"])
    start = draft({"trips": trips}, finished=["trips"]).outcome(TripJoin).tallies.verdict.ends[0]
    assert start.plain.other_end_given_away.value == 0
    assert max(attempt.other_end_given_away.value for attempt in start.attempts) == pytest.approx(1 / 3, abs=0.01)
