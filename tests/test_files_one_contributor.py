"""Under noise, one more contributor changes their own part of the exact table, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, counting, districts, payments, visits

from riskcore import InputError
from riskcore.attacks.counts.outcome import Counts
from riskcore.attacks.suppliers.outcome import Suppliers

VISITS = visits(60, 3)
WHEN = VISITS["timestamp"]
DAYS = (WHEN - pd.Timestamp(0)).dt.days
HEAVY = 1000  # rows of the one contributor, who so has more than all the others


def summed(table, kind="traces", side_tables=(), **counts):
    made = counting(table, kind, side_tables, epsilon=1, **counts)
    return made.outcome(Suppliers if kind == "ledger" else Counts).release.summed


def exact(totals, own_label):
    """The cells before noise, without those under the label that only the added contributor has."""
    table = totals.true_table
    others = table[~table.isin([own_label]).any(axis=1)]
    return {tuple(row[:-1]): row[-1] for row in others.to_numpy()}


def with_one_more(table, rows, **cells):
    return pd.concat([table.astype("str"), pd.DataFrame(cells, range(rows))], ignore_index=True)


@pytest.mark.parametrize("rows", [1, HEAVY])
@pytest.mark.parametrize(
    ("times", "added"),
    [
        (WHEN, "2024-01-02 12:00:00+05:00"),
        (WHEN.astype("str") + "Z", "2024-01-09 12:00:00+05:00"),
        (WHEN.astype("str") + "-06:00", "2024-01-02 12:00:00"),
        (WHEN.astype("str") + np.resize(["", "+01:00"], len(WHEN)), "2024-01-02 12:00:00+05:00"),
        (DAYS, "45000"),
        (DAYS, "1704196800"),
        (DAYS + 25_569, "19800"),
        (WHEN.dt.strftime("%Y%m%d%H"), "1704196800"),
    ],
    ids=range(8),
)
def test_one_persons_offset_or_epoch_moves_nobody_else(times, added, rows):
    table = VISITS.assign(timestamp=times, x=np.where(VISITS["zone"] == "Z0", 500, 2500), y=500).drop(columns="zone")
    with_newcomer = with_one_more(table, rows, subject="new", timestamp=added, x=500, y=2500)
    before, after = (
        summed(version, side_tables={"zones": districts(2)}, zones=True, period="hour")
        for version in (table, with_newcomer)
    )
    assert exact(after, "A1") == exact(before, "A1")
    assert {period[:7] for _, period in exact(after, "A1")} == {"2024-01"}
    assert len(after.true_table) == len(before.true_table) + 1


@pytest.mark.parametrize("rows", [1, HEAVY])
@pytest.mark.parametrize(("clock", "added"), [("815", "81500"), ("81500", "8"), ("8", "815"), ("8.15", "0.5")])
def test_one_persons_time_of_day_moves_nobody_else(clock, added, rows):
    table = VISITS.drop(columns="timestamp").assign(date=str(MONDAY.date()), clock=clock)
    with_newcomer = with_one_more(table, rows, subject="new", zone="Own", date=str(MONDAY.date()), clock=added)
    before, after = (exact(summed(version, period="hour"), "Own") for version in (table, with_newcomer))
    assert after == before
    assert {period[11:13] for _, period in after} == {"08"}


@pytest.mark.parametrize(
    ("form", "added", "rows"),
    [
        ("{:,.0f}", "12,50", 1),
        ("{:,.2f}", "12,50", HEAVY),
        ("£{:,.0f}", "12,50", 1),
        ("{:.2f}", "-5", HEAVY),
        ("-{:.2f}", "0.01", HEAVY),
    ],
)
def test_one_suppliers_decimal_mark_or_sign_changes_nobody_elses_amounts(form, added, rows):
    table = payments(60, 3)[["supplier", "buyer"]]
    amounts = np.random.default_rng(0).integers(1000, 9000, len(table))
    table = table.assign(amount=[form.format(amount) for amount in amounts])
    with_newcomer = with_one_more(table, rows, supplier="new", buyer="Own", amount=added)
    before, after = (exact(summed(version, "ledger"), "Own") for version in (table, with_newcomer))
    assert after == before
    assert sum(after.values()) == amounts.sum()


def test_many_decimal_commas_beside_thousands_bring_a_question_and_no_other_reading():
    table = pd.DataFrame({"supplier": range(30), "buyer": "P", "amount": "1,234"})
    with_newcomer = pd.concat(
        [table, pd.DataFrame({"supplier": 99, "buyer": "P", "amount": [f"{n},50" for n in range(30)]})]
    )
    with pytest.raises(InputError, match="--decimal"):
        summed(with_newcomer, "ledger")


def test_one_persons_unlisted_zones_leave_the_polygons_as_the_public_list():
    table = VISITS.assign(zone=VISITS["zone"].map({"Z0": "A0", "Z1": "A1", "Z2": "B0"}))
    with_newcomer = with_one_more(table, 5, subject="new", zone=list("VWXYZ"), timestamp=str(MONDAY))
    before, after = (
        summed(version, side_tables={"zones": districts(2)}, zones=True) for version in (table, with_newcomer)
    )
    assert list(after.listed["zone"]) == list(before.listed["zone"]) == ["A0", "A1", "B0", "B1", "Outside the zones"]
    assert exact(after, "Outside the zones") == exact(before, "Outside the zones")
    assert after.sums.sum() == before.sums.sum() + 1


def test_polygons_that_name_none_of_the_zones_are_refused_under_noise():
    with pytest.raises(InputError, match=r"None of the zones.*--zone-name"):
        summed(VISITS, side_tables={"zones": districts(2)}, zones=True)
