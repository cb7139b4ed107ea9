"""Names, addresses and numbers are found by value: in pseudonyms, in labels, and in columns in any letter case."""

import hashlib
import uuid

import numpy as np
import pandas as pd
import pytest
from makers import Village, districts, draft, payments, people, rides
from paging import Page

import riskcore
from pages.parts import join_walk, personal
from pages.parts.state import Session
from riskcore.attacks.columns import revealing_columns
from riskcore.attacks.details import holds_a_name, is_detail
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.personal import Disclosure, of_column, of_identifiers, of_labels
from riskcore.attacks.trips.outcome import TripJoin

GIVEN = "Anna Bruno Chloé Dmitri Eva Farah Gareth Hugo Imran Julia Kofi Lars Mei Nadia Omar Pooja".split()
FAMILY = "Abara Brandt Costa Dunn Ek Fofana Gupta Hughes Ito Jalo Koch Lund Moreau Nagy Osei Pike Quist Reid".split()
NAMES = [f"{given} {family}" for family in FAMILY for given in GIVEN]
UNLISTED = [f"{first} {second}" for first in ("Abara", "Fofana", "Jalo", "Osei", "Quist") for second in FAMILY]
STATIONS = ["Harbour", "Old Town", "Peter Cooper Village", "St George Square", "1 Ave & E 16 St", "N Morris at Ash"]


def named(numbers):
    return [NAMES[number % len(NAMES)] for number in numbers]


def texts(cells):
    return pd.Series(cells, dtype="str")


def between(zones, count=3000):
    start, end = np.random.default_rng(0).choice(zones, (2, count))
    return rides(count, hours=2)[["start_time", "end_time"]].assign(start_zone=start, end_zone=end)


def plain_ledger():
    supplier = np.arange(900) % 300
    return pd.DataFrame({"supplier": [f"s{n}" for n in supplier], "buyer": [f"Office {n % 3}" for n in supplier]})


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    "text",
    ["Anna Fofana", "Fofana, Anna", "Koch Anna", "J. Hughes", "Mrs Abara", "anna.koch", "Care fees for Anna Koch"],
)
def test_a_name_is_found_in_any_case(text, case):
    assert holds_a_name(case(text))


@pytest.mark.parametrize("text", [*STATIONS, "Grant Payments", "Chelsea Green", "John Lewis plc", "MS Office"])
def test_places_firms_and_categories_are_not_names(text):
    assert not holds_a_name(text)


def test_a_finished_file_with_names_for_pseudonyms_fails(cli):
    points = riskcore.mask_points(people()[["id", "x", "y"]], 500, seed=0)
    events = Village(40, 7).live().frame()
    ledger = plain_ledger()
    runs = [
        cli(
            "join",
            points.assign(id=[f"{name}-{'ab'[n % 2] * (1 + n // 288)}" for n, name in enumerate(named(range(2000)))]),
            "--radius-m",
            500,
        ),
        cli("graph", ledger.assign(supplier=named(ledger["supplier"].str[1:].astype(int)))),
        cli(
            "colocate",
            events.assign(subject=named(events["subject"].str[1:].astype(int))),
            "--radius-m",
            50,
            "--window-min",
            15,
        ),
    ]
    for run in runs:
        assert (run.status, "holds people's names" in " ".join((run.out + run.err).split())) == (1, True)
    assert cli("graph", ledger).status == 0


@pytest.mark.parametrize("names", [UNLISTED, ["王小明", "李华", "张伟"], ["Acme Ltd", "Zenith Works", "s3"]])
def test_words_in_place_of_pseudonyms_are_asked_about(names):
    assert of_identifiers(texts(names)) == Disclosure(possible=("people's names",))


def test_ordinary_pseudonyms_meet_no_question():
    digests = [hashlib.sha256(bytes(number)).hexdigest() for number in range(5000)]
    kinds = [
        [digest[:16] for digest in digests],
        [digest[:32].upper() for digest in digests],
        [str(uuid.UUID(digest[:32])) for digest in digests],
        [f"Supplier {letter}{other}" for letter in "ABC" for other in "ABC"],
        [*(f"v{number:07}" for number in range(50)), "other"],
    ]
    assert [of_identifiers(texts(kind)) for kind in kinds] == [Disclosure()] * len(kinds)


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize("names", [NAMES, UNLISTED])
def test_a_column_of_names_fails_in_any_case(cli, names, case):
    table = people(len(names))[["x", "y"]].assign(notes=list(map(case, names)))
    run = cli("join", table, "--radius-m", 3000, "--apply", "--adversary", "address-list", "--accept", "notes")
    assert (run.status, "'notes' holds people's names" in " ".join((run.out + run.err).split())) == (1, True)


@pytest.mark.parametrize(
    ("cell", "detail"),
    [("ANNA KOCH", "people's names"), ("call 07700 900123", "phone numbers"), ("at 3 Mill Lane", "street addresses")],
)
def test_one_personal_cell_in_a_column_is_asked_about(cell, detail):
    assert of_column(texts(["ok", "late"] * 500 + [cell])) == Disclosure(possible=(detail,))


def test_zones_that_are_homes_fail(cli):
    run = cli("trips", between([f"{number} Larch Lane" for number in range(1, 5)]), "--window-min", 60, "--apply")
    assert (run.status, "zones holds street addresses" in " ".join(run.out.split())) == (1, True)


def test_polygons_that_are_named_after_their_owners_fail():
    made = draft({"trips": rides(500), "zones": districts().assign(name=NAMES[:16])}, controls__trips__places="zones")
    (objection,) = revealing_columns(made.outcome(TripJoin).release)
    assert (objection.effect, "holds people's names" in objection.text) == ("fail", True)


def test_a_station_with_a_persons_name_is_asked_about_and_can_be_confirmed(cli):
    flags = "--window-min", 60, "--apply", "--min-subjects", 10, "--json"
    assert cli("trips", between(STATIONS), *flags).json["verdict"] == "pass"
    trips = between([*STATIONS[1:], "Grace Adams"])
    asked = cli("trips", trips, *flags)
    assert (asked.json["verdict"], "--confirm not-names=zones" in asked.out) == ("inconclusive", True)
    assert "Grace" not in asked.json["reason"]
    assert cli("trips", trips, *flags, "--confirm", "not-homes=zones").json["verdict"] == "inconclusive"
    assert cli("trips", trips, *flags, "--confirm", "not-names=zones").json["verdict"] == "pass"


def test_one_buyer_that_is_an_email_address_fails(cli):
    ledger = payments(60)
    run = cli("graph", ledger.assign(buyer=ledger["buyer"].mask(ledger.index == 5, "ann@example.org")), "--apply")
    assert (run.status, "'buyer' holds email addresses" in " ".join((run.out + run.err).split())) == (1, True)


def test_labels_are_sure_only_when_most_are_personal():
    assert of_labels(texts(NAMES[:12])).sure == "people's names"
    assert of_labels(texts([*STATIONS, "900 W Harrison St"])) == Disclosure(possible=("street addresses",))
    assert of_labels(texts(["17031081500", "17031081401", "8a2a1072b59ffff"])) == Disclosure()


def test_a_label_that_is_a_name_is_kept_from_the_room():
    assert [is_detail(label) for label in ("ANNA KOCH", "Home Office")] == [True, False]


def patients(count=600):
    rng = np.random.default_rng(0)
    return people(count, side_m=800).assign(
        born=(pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(15_000, size=count), "D")).astype(str),
        seen=pd.Timestamp("2024-01-01 08:00") + pd.to_timedelta(rng.integers(600, size=count), "min"),
        ref=1500 + np.arange(count),
        chart=4000 + np.arange(count) % 40,
        locker=np.arange(count) // 2,
        birth_day=rng.integers(1, 29, count),
        rooms=rng.integers(1, 5, count),
    )


@pytest.mark.parametrize("reveal", [False, True])
def test_the_walk_through_hides_dates_and_peoples_own_numbers(reveal):
    made = draft({"points": patients()})
    join = made.outcome(Join)
    session = Session(made.review, made.workspace)
    session.view = session.view.replace(reveal=reveal)
    shown = {
        name: join_walk.value(session, join, name, cells.iloc[0]) for name, cells in join.targets.attributes.items()
    }
    hidden = {name for name, text in shown.items() if text == personal.UNSAID}
    assert hidden == (set() if reveal else {"born", "ref", "chart", "locker", "birth_day", "sex"})
    assert shown["seen"].startswith("2024-01-01" if reveal else "Monday")


def test_no_birth_date_or_patient_number_reaches_the_page():
    table = patients()[["x", "y", "born", "ref"]]
    steps = Page("join", draft({"points": table})).steps
    said = " ".join(f"{step['words']} {step['card']}" for step in steps)
    assert "born" in said
    assert not any(str(cell) in said for cell in (*table["born"], *table["ref"]))


def test_an_alias_is_never_taken_for_somebodys_number_or_name():
    made = draft({"points": patients()})
    session = Session(made.review, made.workspace)
    aliases = [session.shown("", number) for number in range(300)]
    assert not set("".join(aliases)) & set("0123456789AEIOUY")
    assert len(set(aliases)) > 290
    assert session.shown("Person", 7) == f"Person {aliases[7]}"
