"""Counts that are split, folded, or published as several tables, and the noise that they share."""

import numpy as np
import pandas as pd
import pytest
from makers import counting, on_earth, people, visits

from riskcore.attacks.counts.outcome import Counts
from riskcore.kinds.counts.caps import with_best_caps
from riskcore.protect.noise import Bound, epsilon_of, mechanisms
from riskcore.review.assessment import assess

WHEN = {"by_place": False, "period": "day-of-week"}


def verdict(made):
    return assess(made.review, made.workspace).verdict


def patients(clustered):
    table = people(6000).drop(columns=["id", "age", "sex"])
    ill = table["x"] < 900 if clustered else np.random.default_rng(1).random(len(table)) < 0.3
    return on_earth(table.assign(result=np.where(ill, "positive", "negative")))


def test_each_table_equals_a_plain_count():
    table = visits(600, days=14)
    where, when = counting(table, more=[WHEN]).outcome(Counts).release.every_table
    assert where.table.set_index("zone")["people"].to_dict() == table.groupby("zone")["subject"].nunique().to_dict()
    by_day = table.groupby(table["timestamp"].dt.strftime("%a"))["subject"].nunique()
    assert when.table.set_index("period")["people"].to_dict() == by_day.to_dict()


def test_exact_counts_by_a_sensitive_column_are_held_to_what_they_tell():
    clustered, scattered = (counting(patients(how), "points", by=["result"], k=10) for how in (True, False))
    (result,) = assess(clustered.review, clustered.workspace).results
    assert result.risk.answers["inferred"].is_over
    assert (verdict(clustered), verdict(scattered)) == ("fail", "pass")
    assert verdict(counting(patients(True), "points", by=["result"], epsilon=1)) == "pass"


def test_tables_that_each_pass_can_fail_together_by_subtraction():
    table = patients(False).assign(result="negative")
    table.loc[::2, "result"] = "unknown"
    table.loc[0, "result"] = "positive"
    split = {"by": ["result"], "known": ["result"], "k": 10}
    assert verdict(counting(table, "points", k=10)) == verdict(counting(table, "points", **split)) == "pass"
    assert verdict(counting(table, "points", **split, more=[{}])) == "fail"


@pytest.mark.parametrize(
    ("cap", "listed", "name"),
    [(1, True, "Laplace"), (5, True, "Laplace"), (20, True, "Gaussian"), (5, False, "Gaussian")],
)
def test_the_more_accurate_noise_is_taken(cap, listed, name):
    (noise,) = mechanisms(((Bound(cap, cap, 1), listed),), 1, 1e-6)
    assert (noise.name, noise.epsilon <= 1, noise.delta <= 1e-6) == (name, True, True)


@pytest.mark.parametrize("cap", [2, 30])
def test_error_bars_hold_for_the_noise_that_is_published(cap):
    (noise,) = mechanisms(((Bound(cap, cap, 1), True),), 1, 1e-6)
    drawn = noise.draw(np.zeros(4000))
    assert drawn.std() == pytest.approx(noise.deviation, rel=0.12)
    assert (abs(drawn) <= noise.margin).mean() > 0.93


def test_tables_share_one_budget():
    table = Bound(20, 20, 1), True
    (alone,) = mechanisms((table,), 1, 1e-6)
    shared = mechanisms((table,) * 3, 1, 1e-6)
    assert [noise.scale for noise in shared] == pytest.approx([np.sqrt(3) * alone.scale] * 3)
    assert epsilon_of(sum(20 / (2 * noise.scale**2) for noise in shared), 1e-6) <= 1


def test_the_cap_suits_the_table():
    caps = []
    for each in (2, 60):
        made = counting(visits(3000, zones=3, days=20, each=each), period="day", epsilon=1)
        caps.append(
            with_best_caps(made.workspace.source(made.review, "traces"), made.review.controls.traces).counts.cap
        )
    assert caps[0] <= 2 and caps[1] >= 20


def test_the_command_counts_flows_from_traces(cli):
    subject = np.repeat(np.arange(2000), 2)
    moments = pd.Timestamp("2026-01-05 08:00") + pd.to_timedelta(np.tile([0, 50], 2000), "min")
    table = pd.DataFrame({"subject": subject, "timestamp": moments, "lat": np.tile([51, 51.05], 2000), "lon": 0.1})
    figures = cli("counts", table, "--from-traces", "--zones", "h3:8", "--min-subjects", 5, "--json").json
    assert (figures["verdict"], figures["cells"], figures["kept"]) == ("pass", 1, 1)
