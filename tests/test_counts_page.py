"""The Counts page, and a ledger's totals on the Suppliers page."""

import json

import pandas as pd
import pytest
from makers import Village, counting, districts, draft, payments, people, rides, visits
from paging import Page

from riskcore.attacks.counts.outcome import Counts

CROWD = visits(3000, 4, 2)
ALONE = pd.concat([CROWD, CROWD[:1].assign(subject="Ada Byron", zone="Clinic")])


def story(page):
    return " ".join(step["words"] for step in page.steps)


def test_the_room_sees_a_person_given_away_and_sees_that_stop():
    page = Page("counts", counting(ALONE))
    assert ("is given away" in story(page), page.steps[2]["figure"]) == (True, "1")
    assert "Clinic" not in page.open("The table").everything
    assert "the table says nothing of them" in story(page.put("review.controls.traces.counts.k", 3))
    page.put("review.controls.traces.counts", {"epsilon": 1})
    assert ("is given away" in story(page), page.steps[-1]["figure"]) == (False, "73.1 %")
    assert ["where", "Clinic"] in page.put("view.reveal", True).steps[1]["card"]


@pytest.mark.parametrize("epsilon", [None, 1])
@pytest.mark.parametrize("kind", ["traces", "trips", "points"])
def test_every_tab_draws(kind, epsilon):
    table = {"traces": lambda: Village(200, 3).live().frame(), "trips": rides, "points": people}[kind]()
    made = counting(table, kind, {"zones": districts()}, zones=kind != "points", period="day", epsilon=epsilon)
    page = Page("counts", made)
    assert page.layer("zones")
    *_, page = page.visit()
    assert 0 < page.tables[-1].iloc[0, -1] == made.outcome(Counts).release.cells.iloc[:, -1].max()


def test_the_two_maps_show_the_same_ground_when_a_far_cell_gives_someone_away():
    table = people()[["id", "x", "y"]]
    page = Page("counts", counting(pd.concat([table, table[:1].assign(id=-1, x=30_000)]), "points"), reveal=True)
    before, after = (json.loads(one.proto.json) for one in page.app.get("deck_gl_json_chart"))
    assert [any(layer["id"] == "over" for layer in one["layers"]) for one in (before, after)] == [False, True]
    assert before["initialViewState"] == after["initialViewState"]
    assert before["initialViewState"]["longitude"] > 0.1


def test_a_supplier_is_given_away_by_a_total_until_noise_is_added():
    table = payments(50, 30, seed=1).assign(buyer=lambda its: "Dr " + its["buyer"], category="Care of Ada")
    page = Page("suppliers", counting(table, "ledger"))
    assert "is given away" in story(page)
    for name in ("Subtraction", "Noise and budget", "The table"):
        shown = page.run({"totals depth": name}).everything
        assert ("Dr b" in shown, "Ada" in shown) == (False, False)
    page = Page("suppliers", counting(payments(3000, 3), "ledger", epsilon=1, cap=1, clip=5000))
    assert "adds at most 5,000" in story(page)


def test_other_data_can_be_counted_from_the_page():
    page = Page("counts", draft({"traces": CROWD, "trips": rides()}))
    next(one for one in page.app.button if one.label == "Publish the trips as counts").click()
    assert "Here is Trip" in story(page.run())
    assert page.session.review.published_as("counts") == ["trips"]
