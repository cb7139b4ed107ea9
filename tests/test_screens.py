"""Nothing slips out: what every page and tab sends to the browser, with identifiers hidden."""

import ast
import functools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from makers import Village, draft, payments, people, rides
from paging import unpacked
from streamlit.testing.v1 import AppTest

from pages.parts import personal, show
from pages.parts.addresses import PAGES
from pages.parts.state import Session
from riskcore.core.errors import InputError
from riskcore.io.file_types import FILE_TYPES
from riskcore.io.parts import File
from riskcore.io.roles import Layout

ROOT = Path(__file__).parent.parent
CANARY = re.compile(r"(?i)(?:(?<!Atlantic/)canary|\.\d{3}7391).{0,60}")  # every name and email, and every coordinate
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+(?![\w-]*:).{0,60}")
NO_PAGE = ("api", "releasing")  # only scripts and pipelines run these


def names(numbers):
    return [f"{chr(65 + n % 26)}a{chr(97 + n // 26 % 26)} Canary" for n in numbers]


def emails(numbers):
    return [f"n{n}@canary.org" for n in numbers]


def on_earth(table, prefix=""):
    """Each coordinate ends in the same four digits, which no rounded or masked one would."""
    lat, lon = (f"{prefix}{axis}" for axis in ("lat", "lon"))
    degrees = {lat: 51 + table["y"] / 111_000, lon: 4 + table["x"] / 70_000}
    return table.drop(columns=["x", "y"]).assign(
        **{name: its.map("{:.3f}7391".format) for name, its in degrees.items()}
    )


def with_extras(table):
    rows = np.arange(len(table))
    return table.assign(
        contact=emails(rows % 3),
        called=names(rows % 4),
        note=[f"canary {n}" for n in rows % 60],
        north=[f"51.{n:03}7391" for n in rows % 5],
    )


def planted():
    points = on_earth(people(400)).assign(id=names(range(400)))
    traces = on_earth(Village(20, 30).live().meet(0, 1).frame())
    traces["subject"] = names(traces["subject"].str[1:].astype(int))
    ledger = payments(60).assign(category=lambda table: emails(table.index % 3))
    ledger = ledger.assign(
        supplier=names(ledger["supplier"].str[1:].astype(int)), buyer=ledger["buyer"] + "@canary.org"
    )
    starts = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400), unit="min")
    trips = on_earth(people(400)[["x", "y"]], "start_").join(on_earth(people(400, seed=1)[["x", "y"]], "end_"))
    trips = trips.assign(start_time=starts, end_time=starts + pd.Timedelta("9min"), vehicle=names(trips.index % 40))
    tables = {"points": points, "targets": points, "traces": traces, "ledger": ledger, "trips": trips}
    return {kind: with_extras(table) for kind, table in tables.items()}


def sent(app):
    assert not app.exception
    elements = [
        element for element in (*app.main, *app.sidebar) if "<style>" not in str(getattr(element, "proto", ""))[:40]
    ]
    protos = [getattr(getattr(one, "proto", ""), "json", None) or str(getattr(one, "proto", "")) for one in elements]
    return unpacked(" ".join([*protos, *(table.value.to_csv() for table in app.dataframe), str(app.query_params)]))


def screens(session, page):
    """Each tab, with each choice on it that leads one step further in."""
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120)
    app.session_state["session"] = session
    app.switch_page(page).run()
    key = f"{Path(page).stem} tab"
    opened = {f"rows {entry.kind} 0": True for entry in session.review.inputs}

    def run(state):
        for name, value in state.items():
            app.session_state[name] = value
        return sent(app.run())

    for tab in [tab.label for tab in app.tabs] or [""]:
        yield tab, run(opened | {key: tab})
        if switches := [one for one in app.main.toggle if "internet" not in one.label]:
            for switch in switches:
                switch.set_value(True)
            yield f"{tab}, switched on", run({key: tab})
        for group in (group for group in app.get("button_group") if group.key):
            for option in group.options:
                yield f"{tab}, {option}", run({key: tab, group.key: option})


SENSITIVE = {"contact": "publish", "note": "publish", "north": "publish", "called": "publish"}
ALL = list(PAGES)
MAPPED = ["Overview", "Join", "Co-location", "Trips", "Counts"]
CASES = {  # the roles, the settings, and the pages that they bear on
    "as guessed": ({}, {}, ALL),
    "published": (SENSITIVE, {}, ALL),
    "in hexagons": ({}, {f"controls.{name}.places": "hexagons" for name in ("points", "traces", "trips")}, MAPPED),
    "points as counts": ({}, {"controls.points.form": "counts"}, ["Counts"]),
    "trips as counts": ({}, {"controls.trips.form": "counts"}, ["Counts"]),
    "totals": ({}, {"controls.ledger.pseudonyms": "totals"}, ["Suppliers", "Trade-offs", "Decision"]),
}


@functools.cache
def session_for(case):
    made = draft(planted())
    (roles, settings, _) = CASES[case]
    inputs = []
    for entry in made.review.inputs:
        own = {"targets": {}, "points": roles and roles | {"called": "sensitive"}}.get(entry.kind, roles)
        inputs.append(entry.put("layout.columns", entry.layout.columns | own))
    made.set({"inputs": inputs, **settings})
    return Session(made.review, made.workspace)


@pytest.mark.parametrize(("case", "page"), [(case, page) for case in CASES for page in CASES[case][2]])
def test_no_page_shows_a_name_an_email_a_position_or_a_flag(case, page):
    for where, screen in screens(session_for(case), PAGES[page]):
        assert 'class=\\"problem' not in screen, where
        assert "Not assessed" not in screen, where
        assert (CANARY.findall(screen)[:3], FLAG.findall(screen)) == ([], []), where


def test_the_canaries_are_seen_once_identifiers_are_shown():
    made = draft(planted())
    session = Session(made.review, made.workspace)
    session.put("view.reveal", True)
    screen = next(screens(session, "pages/data.py"))[1]
    assert ("Aaa Canary" in screen, "n0@canary.org" in screen, "51.0007391" in screen) == (True, True, True)


@pytest.mark.parametrize("kind", FILE_TYPES)
def test_no_reader_quotes_a_cell_whatever_role_its_column_is_given(kind):
    tables = planted()
    table = tables.get(kind.removeprefix("true_"), tables["points"]).head(40)
    table = table.assign(contact=table["contact"].where(table.index % 2 == 0, table["called"]))
    said = []
    for header in (True, False):
        try:
            file = File.open("file.csv", table.to_csv(index=False, header=header).encode())
            guessed = file.entry(kind).layout.columns
        except InputError as error:
            said.append(str(error))
            continue
        for column, role in ((column, role) for column in ("contact", "north") for role in FILE_TYPES[kind].roles):
            roles = {name: "withhold" if its == role else its for name, its in guessed.items()} | {column: role}
            try:
                intake = file.intake(kind, Layout(columns=roles))
                said += [*intake.notes, *intake.doubts, *intake.set_aside]
            except InputError as error:
                said.append(str(error))
    assert len(said) > 1
    assert CANARY.findall(" ".join(said)) == []


def messages(node):
    """Yield each string that is no docstring. One that is formatted comes whole, with a word for each value."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "value" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from messages(child)


def test_every_flag_in_a_message_is_one_that_a_page_leaves_out():
    left = []
    found = 0
    for path in (ROOT / "riskcore").rglob("*.py"):
        if "cli" not in path.relative_to(ROOT).parts and path.stem not in NO_PAGE:
            texts = [text for text in messages(ast.parse(path.read_text(encoding="utf-8"))) if " " in text]
            found += sum(bool(FLAG.search(text)) for text in texts)
            left += [text for text in texts if FLAG.search(show.worded(text)) and not text.startswith("--")]
    assert (left, found > 10) == ([], True)
    assert (
        show.worded("Pair them (--pair), or add them (--aux, or on the Data page).")
        == "Pair them, or add them (on the Data page)."
    )


def test_a_column_of_emails_given_as_the_zone_is_not_quoted_as_an_area():
    trips = rides(2000, hours=12).iloc[:, :2]
    trips = trips.assign(start_zone=emails(trips.index < 110), end_zone="n9@canary.org")
    trips.loc[:109, ["start_time", "end_time"]] += pd.to_timedelta(np.arange(110), "D").to_numpy()[:, None]
    for k in (1, 5):
        made = draft({"trips": trips}, controls__trips__k=k)
        shown = " ".join(screen for _, screen in screens(Session(made.review, made.workspace), "pages/trips.py"))
        assert (CANARY.findall(shown), "trips in (hidden)." in shown or k > 1) == ([], True)


def test_cells_are_outlined():
    assert [personal.outline(text) for text in ("3/12/2024", "José@a.org", "王小明")] == [
        "0/00/0000",
        "abc@abc.abc",
        "abc",
    ]


def test_small_numbers_are_not_rounded_up():
    def page():
        import pandas as pd

        from pages.parts import show

        show.table(pd.DataFrame({"small": [0.005, 0.3]}), {"small": "Small"})

    assert (
        re.search(r'"format": "(.*?)"', AppTest.from_function(page).run().dataframe[0].proto.columns)[1] % 0.005
        == "0.005"
    )
