"""Mess never helps: a file that fails does not pass once it is spoilt. The control is a clean file that passes.

`MESS_ROUNDS=50` tries more of the seeded combinations.
"""

import os
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, Village, districts, on_earth, payments, people, rides
from spoiling import SPOILERS, in_overlapping_files

ROUNDS = int(os.environ.get("MESS_ROUNDS", "4"))
Case = namedtuple("Case", "command table flags aux several", defaults=(None, True))


def homes():
    return on_earth(people(900, 2500))[["id", "lat", "lon", "age", "sex"]]


def patients():
    """A crowd in three places, and 25 patients who each come 12 times from a place of their own."""
    rng = np.random.default_rng(0)
    who = np.concatenate([np.repeat(np.arange(25), 12), np.arange(100, 1600)])
    lat = np.where(who < 25, 52 + who / 10, 51 + who % 3 / 10) + (who * 7919 % 1000) / 1e6
    seen = MONDAY + pd.to_timedelta(rng.integers(300, size=len(who)), unit="D")
    return pd.DataFrame({"person_id": who + 1000, "lat": lat.round(6), "lon": 0.5 + who % 89 / 1e5, "seen": seen})


def to_the_minute(trips):
    return trips.assign(**{name: trips[name].dt.floor("min") for name in ("start_time", "end_time")})


def firms():
    ledger = payments(150)
    return ledger.assign(supplier=1000 + ledger["supplier"].str[1:].astype(int), amount=ledger["amount"].abs())


def village():
    events = on_earth(Village(40, 14).live().frame())
    return events.assign(subject=100 + events["subject"].str[1:].astype(int))


MASKED = "--radius-m", 200, "--window-min", 15, "--apply"
FAILING = {
    "points": Case("join", lambda: homes().drop(columns="id"), ("--radius-m", 300, "--apply")),
    "points with a truth": Case("join", homes, ("--radius-m", 300, "--apply")),
    "finished points": Case("join", lambda: homes().drop(columns="id"), ("--radius-m", 300, "--confirm", "mask")),
    "the adversary's points": Case("join", homes, ("--radius-m", 300, "--apply"), aux=True),
    "counts of people": Case("counts", patients, ("--zones", "h3:7")),
    "counts of records": Case(
        "counts", lambda: patients().drop_duplicates("person_id").iloc[:, 1:], ("--zones", "h3:7")
    ),
    "traces": Case("identify", village, MASKED),
    "the adversary's traces": Case("identify", village, MASKED, aux=True),
    "trips": Case("trips", lambda: rides(500), MASKED),
    "trips to the minute": Case("trips", lambda: to_the_minute(rides(500)), MASKED),
    "trips in zones": Case("trips", lambda: rides(500), ("--zones", districts(8), "--window-min", 15, "--apply")),
    "the adversary's trips": Case("trips", lambda: rides(500), MASKED, aux=True),
    "flows": Case("counts", lambda: to_the_minute(rides(500)), ("--zones", districts(8))),
    "a ledger": Case("graph", firms, ("--apply",), several=False),
    "a finished ledger": Case("graph", firms, (), several=False),
    "a ledger's totals": Case("counts", lambda: firms().query("supplier < 1012"), (), several=False),
}


def status(cli, case, *spoilt):
    if case.aux:
        return cli(case.command, case.table(), "--aux", *spoilt, *case.flags).status
    return cli(case.command, *spoilt, *case.flags).status


@pytest.mark.parametrize("name", FAILING)
def test_each_spoiler_alone_leaves_a_failing_file_short_of_a_pass(cli, name):
    case = FAILING[name]
    table = case.table().astype(str)
    assert status(cli, case, table) == 1
    for number, spoil in enumerate(SPOILERS):
        assert status(cli, case, spoil(table, np.random.default_rng(number))) != 0, spoil.__name__
    if case.several and not case.aux:
        assert status(cli, case, *in_overlapping_files(table, np.random.default_rng(0))) != 0


@pytest.mark.parametrize("name", FAILING)
def test_spoilers_together_leave_a_failing_file_short_of_a_pass(cli, name):
    case = FAILING[name]
    passed = []
    for seed in range(ROUNDS):
        rng = np.random.default_rng([seed, len(name)])
        table = case.table().astype(str)
        spoilers = rng.choice(SPOILERS, rng.integers(2, 5), replace=False)
        for spoil in spoilers:
            table = spoil(table, rng)
        splits = case.several and not case.aux and rng.random() < 0.3
        if status(cli, case, *(in_overlapping_files(table, rng) if splits else [table])) == 0:
            passed.append((seed, [spoil.__name__ for spoil in spoilers], splits, list(table.columns)))
    assert not passed


PASSING = {
    "points": ("join", on_earth(people(3000, 1500))[["id", "lat", "lon", "sex"]], "--radius-m", 300, "--apply"),
    "counts of people": ("counts", patients(), "--zones", "h3:7", "--epsilon", 1),
    "counts of traces": ("counts", on_earth(Village(600, 7).live().frame()), "--zones", "h3:6", "--epsilon", 1),
    "trips": ("trips", rides(6000), "--zones", districts(2), "--window-min", 60, "--apply"),
    "a ledger": ("graph", firms(), "--apply", "--min-subjects", 10, "--k-covers", "contract", "--period", "none"),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_clean_file_meets_no_question(cli, name):
    run = cli(*PASSING[name])
    assert (run.status, "--confirm" in run.out + run.err) == (0, False), run.out


def test_two_files_of_different_rows_meet_no_question(cli):
    trips = to_the_minute(rides(6000))
    flags = "--zones", districts(2), "--epsilon", 1
    assert cli("counts", trips[:3000], trips[3000:], *flags).status == 0
    assert "share rows" in cli("counts", trips[:3500], trips[2500:], *flags).out


@pytest.mark.parametrize("radius_m", [400, 560])
def test_gaps_in_the_adversarys_table_do_not_turn_a_narrow_fail(cli, radius_m):
    table = on_earth(people(6000, 4200)).drop(columns="sex")
    flags = "--radius-m", radius_m, "--apply"
    gaps = table.assign(age=table["age"].astype(str).mask(table.index % 5 < 2, ""))
    assert cli("join", table, "--aux", table, *flags).status == 1
    assert cli("join", table, "--aux", gaps, *flags).status in (1, 3)
    assert cli("join", table, "--aux", gaps, "--radius-m", 2000, "--apply").status == 0
