"""Which column stands for a person or a firm, by its values, and that every verdict says so."""

import numpy as np
import pandas as pd
import pytest
from makers import MONDAY, Village, on_earth, payments, people, read, rides, visits
from paging import Page

from pages.parts import undo, uploads
from pages.parts.state import fresh
from riskcore import InputError

PLACES = on_earth(people(3000))[["lat", "lon"]]
WHO = np.random.default_rng(0).integers(100, size=3000)
EVENTS = PLACES.assign(timestamp=MONDAY + pd.to_timedelta(PLACES.index * 3671, unit="s"))


def asked(table):
    return [question.key for question in table.intake.questions.values()]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("location_token", [f"t{n}" for n in WHO]),
        ("count_ref", [f"t{n}" for n in WHO]),
        ("handle", ["".join(chr(97 + (n * 7919 // 26**place) % 26) for place in range(6)) for n in WHO]),
        ("code", [f"{100_000 + n:,}" for n in WHO]),
    ],
)
def test_codes_are_asked_about_whatever_their_heading(heading, cells):
    assert asked(read(PLACES.assign(**{heading: cells}), "points")) == [f"not-a-person={heading}"]


def test_small_numbers_are_asked_about_only_if_each_keeps_to_a_spot():
    at_home = PLACES.loc[WHO].assign(seen=EVENTS["timestamp"].to_numpy(), col3=WHO)
    assert (asked(read(at_home, "points")), asked(read(PLACES.assign(col3=WHO), "points"))) == (
        ["not-a-person=col3"],
        [],
    )


def test_a_vehicles_other_name_is_no_person():
    assert read(rides(3000).assign(bike_id=WHO, label=[f"B{n}" for n in WHO]), "trips").intake.doubts == ()


@pytest.mark.parametrize("spelt", ["0000200001", "200,001", "2.00001E+05", "200001.0", "'200001", "200 001"])
def test_an_identifier_is_one_however_a_spreadsheet_writes_it(spelt):
    ledger = read(pd.DataFrame({"supplier": ["200001", spelt, "200010"], "buyer": list("ABA")}), "ledger")
    assert (list(ledger.owners), ledger.intake.doubts) == ([0, 0, 1], ())


@pytest.mark.parametrize("placeholder", ["0", "-1", "99999", "REDACTED", "Unknown", "name withheld", "N/A", "?"])
def test_a_placeholder_is_nobody(placeholder):
    subjects = pd.Series(1000 + WHO).astype(str).mask(PLACES.index % 10 == 0, placeholder)
    for kind, heading in (("traces", "subject"), ("points", "person_id")):
        table = read(EVENTS.assign(**{heading: subjects}), kind)
        assert (len(table), len(np.unique(table.owners)), table.intake.unusable) == (2700, 100, 300)


def test_person_0_is_somebody_among_others_like_them_or_at_one_place():
    assert len(read(EVENTS.assign(subject=WHO), "traces")) == 3000
    busy = EVENTS.assign(subject=np.where(PLACES.index < 900, 0, WHO + 1))
    busy.loc[:899, ["lat", "lon"]] = 51.5, 0.5
    assert len(read(busy, "traces")) == 3000


def test_withheld_suppliers_are_a_pool_and_not_one_firm(cli):
    firms = [(f"s{n}", f"b{n % 8}", 1000) for n in range(320)]
    withheld = [("REDACTED", f"b{n % 8}", 1000) for n in range(80)]
    table = pd.DataFrame(firms + withheld, columns=["supplier", "buyer", "amount"])
    assert "--confirm pool" in cli("graph", table, "--apply").out
    assert cli("graph", table, "--apply", "--confirm", "pool", "--json").json["verdict"] == "pass"


def test_numbers_that_each_site_gives_afresh_go_with_their_site():
    site = np.where(WHO < 30, "North", "South")
    traces = read(EVENTS.assign(subject=np.where(WHO < 30, WHO, WHO - 30) + 1, site=site), "traces")
    assert (len(traces.subjects.categories), traces.intake.owner) == (100, ("subject", "site"))
    everywhere = read(EVENTS.assign(subject=WHO + 1, site=np.where(PLACES.index % 2, "North", "South")), "traces")
    assert (len(everywhere.subjects.categories), everywhere.intake.owner) == (100, ("subject",))


def test_a_vendor_number_that_names_other_firms_at_other_buyers_goes_with_its_buyer():
    rows = [(500 + n, f"Firm {buyer}{n}", buyer) for buyer in "ABC" for n in range(20)] * 2
    ledger = read(pd.DataFrame(rows, columns=["vendor_number", "vendor_name", "buyer"]), "ledger")
    assert (len(ledger.suppliers.categories), ledger.intake.owner) == (60, ("vendor_number", "buyer"))


def test_an_identifier_in_two_places_at_once_is_asked_about():
    north = on_earth(Village(40, 14).live().frame()).assign(operator="A")
    both = pd.concat([north, north.assign(operator="B", lat=north["lat"] + 2)])
    assert "only unique within" in read(both, "traces").intake.doubts[0]
    settled = read(both, "traces", within="operator")
    assert (len(settled.subjects.categories), settled.intake.doubts) == (80, ())


def test_rows_that_repeat_an_identifier_are_one():
    trips = rides(300)
    trips = trips.assign(trip_id=[f"t{n}" for n in trips.index], start_time=trips["start_time"].dt.floor("min"))
    assert len(read(pd.concat([trips, trips[:90]]), "trips")) == 300
    assert len(read(pd.concat([people(300), people(300)[:90]]), "points")) == 300
    assert len(read(pd.concat([EVENTS.assign(subject=WHO)] * 2), "traces")) == 3000


def test_a_row_number_is_never_certified_as_a_person(cli, tmp_path):
    flags = "--zones", "h3:6", "--epsilon", 1, "--save", tmp_path / "r.toml", "--json"
    counted = cli("counts", EVENTS.assign(id=EVENTS.index), *flags).json
    assert (counted["verdict"], counted["protects"], counted["who_is_one"]) == (
        "pass",
        "record",
        "Nothing says whose they are.",
    )
    name, *_ = cli("export", tmp_path / "r.toml", "--out", tmp_path / "out", "--json").json["files"]
    assert list(pd.read_csv(tmp_path / "out" / name)) == ["zone", "period", "records"]
    assert "of 100 records" in cli("join", people(), "--radius-m", 300, "--apply").out


def test_the_verdict_the_guarantee_and_the_report_name_the_column(cli, tmp_path):
    table = visits(3000).rename(columns={"subject": "card"})
    out = cli("counts", table, "--epsilon", 1, "--save", tmp_path / "r.toml").out
    assert "one person, as 'card' names them, is in the data" in out
    assert "Read: 9,000 events of 3,000 people in 12 zones, January 2024. Each 'card' is one person." in out
    cli("export", tmp_path / "r.toml", "--out", tmp_path / "out")
    assert "Each &#39;card&#39; is one person." in (tmp_path / "out" / "report.html").read_text()
    assert "Each 'supplier' is one firm." in cli("graph", payments()).out


DATED = PLACES.assign(
    birth_date=pd.Timestamp("1940-01-01") + pd.to_timedelta(PLACES.index * 7, unit="D"),
    visit_date=MONDAY + pd.to_timedelta(WHO % 50, unit="D"),
)


def test_counts_ask_which_date_gives_the_periods_and_name_it(cli):
    flags = "--zones", "h3:4", "--period", "month", "--epsilon", 1
    assert "has dates in 'visit_date', 'birth_date'. Say which" in cli("counts", DATED, *flags).out
    assert cli("counts", DATED.drop(columns="visit_date"), *flags).status == 3
    told = cli("counts", DATED, *flags, "--time", "visit_date", "--json").json
    assert (told["verdict"], told["cells"], "those of 'visit_date'" in str(told["warnings"])) == ("pass", 2, True)


@pytest.mark.parametrize("period", ["month", "day"])
@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%b %Y"])
def test_records_dated_by_month_are_counted_by_month(cli, form, period):
    table = PLACES.assign(Month=(MONDAY + pd.to_timedelta(WHO % 90, unit="D")).strftime(form))
    assert cli("counts", table, "--zones", "h3:4", "--period", period, "--epsilon", 1, "--json").json["cells"] == 3


def test_a_broker_knows_birth_dates_which_can_be_cut_to_their_year(cli, tmp_path):
    table = DATED.drop(columns="visit_date")
    flags = "--aux", table, "--adversary", "broker", "--radius-m", 1500, "--apply", "--json"
    exact = cli("join", table, *flags).json
    assert (exact["known_attributes"], exact["verdict"]) == (["birth_date"], "fail")
    assert cli("join", table, *flags, "--coarsen", "birth_date=year", "--save", tmp_path / "r.toml").status == 0
    name, *_ = cli("export", tmp_path / "r.toml", "--out", tmp_path / "out", "--json").json["files"]
    assert set(pd.read_csv(tmp_path / "out" / name)["birth_date"]) == set(table["birth_date"].dt.year)


def test_a_mark_for_a_hidden_count_is_no_count():
    public = read(pd.DataFrame({"zone": list("ABC"), "people": ["400", "<10", "1-4"]}), "earlier_counts").frame
    assert list(public["value"]) == [400]


def test_cred_and_deb_mark_the_two_sides():
    table = pd.DataFrame({"supplier": list("aab"), "buyer": "B", "amount": [9, 4, 2], "side": ["DEB", "CRED", "DEB"]})
    assert read(table, "ledger").amount.sum() == 7


def csv(name, table):
    return name, table.to_csv(index=False).encode()


def dropped(*files):
    session = fresh()
    for file in files:
        uploads.drop(session, [file])
    return session


def test_each_dropped_file_finds_its_place():
    stations = pd.DataFrame({"id": [f"Z{n}" for n in range(12)], "lat": 51 + np.arange(12) / 100, "lon": 1.0})
    session = dropped(
        csv("stations.csv", stations),
        csv("taps.csv", visits()),
        csv("homes.csv", people()),
        csv("broker.csv", people().drop(columns="sex")),
        csv("more homes.csv", people(seed=1)),
        ("spend.jsonl", payments().to_json(orient="records", lines=True).encode()),
        csv("rides.csv", rides()),
    )
    kinds = {entry.name: entry.kind for entry in session.review.inputs}
    assert kinds == {
        "stations.csv": "zones",
        "taps.csv": "traces",
        "homes.csv": "points",
        "more homes.csv": "points",
        "broker.csv": "targets",
        "spend.jsonl": "ledger",
        "rides.csv": "trips",
    }


def test_a_corrected_table_keeps_its_pairing_and_an_empty_file_changes_nothing():
    broker = people().rename(columns={"age": "years"})
    session = dropped(csv("homes.csv", people()), csv("broker.csv", broker))
    (entry,) = session.review.of("targets")
    uploads.replace_input(session, entry, entry.replace(paired={"age": "years"}))
    uploads.drop(session, [csv("broker.csv", broker[:900])])
    assert session.review.of("targets")[0].paired == {"age": "years"}
    before = session.review
    with pytest.raises(InputError, match="no rows of data"):
        undo.take(session, "it", uploads.drop, session, [csv("homes.csv", people()[:0])])
    assert (session.review, session.done) == (before, ())


def test_the_data_page_reads_a_file_back_and_its_buttons_answer_the_questions():
    page = Page("data", dropped(csv("visits.csv", EVENTS.assign(token=[f"t{n}" for n in WHO]))))
    assert "3,000 records" in page.html
    assert "Nothing says whose they are." in page.html
    page.click("It is the person")
    assert "3,000 events of 100 people" in page.html
    assert 'class="question"' not in page.html


def test_a_file_that_reads_in_two_ways_offers_both():
    page = Page(
        "data", dropped(csv("events.csv", EVENTS[:50].assign(subject=WHO[:50] % 5, timestamp="03/04/2021 10:00")))
    )
    assert "3 April 2021" in page.click("Day first").html
