"""The tracks, the Trade-offs page, what there is to try, and Undo."""

import re
from dataclasses import replace

import pytest
from makers import draft, payments, people, rides
from paging import Page

from pages.parts import undo
from pages.parts.state import Session
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.uniqueness import uniqueness
from riskcore.core import threads
from riskcore.review.assessment import assess
from riskcore.review.sweep import Sweeps, with_controls
from riskcore.review.tracks import Plane, best_buy, coarse_first, tracks_of


def homes(**settings):
    return draft({"points": people(1500)[["x", "y", "sex"]]}, blur__radius_m=25, **settings)


def sweep_of(made, dataset="points"):
    return Sweeps().as_on_a_page(made.review, made.workspace, dataset, None)


@pytest.mark.parametrize("finished", [[], ["points"]])
def test_every_mark_is_the_verdict_of_the_page_at_that_stop(finished):
    made = homes(finished=finished)
    sweep = sweep_of(made)
    tracks = tracks_of(sweep)
    assert [track.slider.label for track in tracks] == ["Mask radius", "Suppression threshold"][len(finished) :]
    assert not any(mark for track in tracks for mark in track.marks)
    list(sweep.over(coarse_first(tracks)))
    for track in tracks:
        afresh = made.workspace.afresh(made.workspace.files)
        reviews = (with_controls(made.review, "points", controls) for controls in track.settings)
        assert [mark.verdict for mark in track.marks] == [
            assess(one, afresh, dataset="points").verdict for one in reviews
        ]


def test_the_turn_is_found_at_a_few_stops():
    sweep = sweep_of(homes())
    radius, _ = tracks_of(sweep)
    list(radius.to_the_turn())
    known = [mark and mark.verdict == "pass" for mark in radius.marks]
    assert known[known.index(True) - 1] is False
    assert len(sweep.tried) <= 8


def test_marks_outlive_a_move_and_not_a_change_of_the_adversary():
    made = homes()
    sweeps = Sweeps()

    def tried():
        return sweeps.of_exports(made.review, made.workspace, "points")

    tried().judge(tried().controls)
    made.set({"controls.points.k": 3, "title": "Another"})
    assert len(tried().tried) == 1
    made.set({"budget.pi_unique": 0.01})
    assert tried().tried == {}


def test_the_best_buy_is_the_most_useful_pass_of_any_one_slider():
    sweep = sweep_of(homes())
    tracks = tracks_of(sweep)
    passes = [one for one in sweep.over(coarse_first(tracks)) if one.verdict == "pass" and one.keeps_enough]
    track, bought = best_buy(tracks)
    assert (track.slider.label, bought.usefulness) == ("Mask radius", max(one.usefulness for one in passes))


def test_the_grid_holds_the_present_setting():
    made = draft({"trips": rides(200)}, blur__radius_m=333, blur__window_min=45)
    across, down, _ = tracks_of(sweep_of(made, "trips"))
    plane = Plane(across, down)
    assert made.review.controls.trips in plane.coarse_first()
    assert len(set(plane.coarse_first())) == 42


def test_the_search_fills_the_page_and_what_it_shows_is_what_is_applied():
    page = Page("tradeoffs", draft({"ledger": payments(60)})).click("Pin these settings").click("Search from")
    searching = page.session.searches["ledger"]
    searching.job.thread.join()
    board = page.run().sent("points")
    flags = {flag["name"]: flag for flag in board["flags"]}
    assert [(name, flag["verdict"]) for name, flag in flags.items()] == [
        ("Now", "fail"),
        ("Pin 1", "fail"),
        ("Recommended", "pass"),
    ]
    assert {one.controls.model_dump_json(exclude_defaults=True) for one in searching.search.candidates} == {
        point["id"] for point in board["points"]
    }
    forms = board["forms"]["columns"][2:]
    assert [form["usefulness"] for form in forms] == sorted((form["usefulness"] for form in forms), reverse=True)
    (best,) = searching.search.best()
    unconfirmed = replace(best, controls=best.controls.replace(k=49), cost=best.cost.replace(usefulness=1))
    searching.search.searches["ledger"].sweep.tried[unconfirmed.controls] = unconfirmed
    assert page.run().click("Use the recommendation").sent("points")["now"] == flags["Recommended"]["id"]
    assert page.session.assessment().verdict == "pass"
    assert {one.form for one in page.session.review.alternatives} == {"Payments", "Exact totals", "Private totals"}
    assert "No search has been made" in page.put("review.budget.spend_share", 0.01).html


def test_the_best_so_far_can_be_taken(monkeypatch):
    monkeypatch.setattr(threads, "LONGEST_PAUSE_S", 10**6)
    page = Page("tradeoffs", draft({"ledger": payments(60)}))
    with threads.foreground():
        search = page.click("Search from").session.searches["ledger"].search
        monkeypatch.setattr(search, "_steps", search._all_steps())
        while not search.best():
            search.step()
        (best,) = search.best()
        assert page.run().click("Use the best so far").session.review.controls.ledger == best.controls
    page.session.drop_searches()


@pytest.mark.parametrize(("name", "tables"), [("join", {"points": people()}), ("suppliers", {"ledger": payments()})])
def test_each_offer_comes_out_as_it_says(name, tables):
    labels = [button.label for button in Page(name, draft(tables)).app.button if button.key.startswith("try ")]
    assert labels
    for label in labels:
        page = Page(name, draft(tables)).click(label)
        assert page.session.assessment().verdict == {"✓": "pass", "✗": "fail"}[re.search(": (.)", label)[1]]
        assert page.session.assessment().results[0].account.cost.kept > 0


def test_undo_takes_back_one_step_and_nothing_that_was_typed():
    made = homes()
    session = Session(made.review, made.workspace)
    undo.take(session, "", session.put, "review.budget.pi_unique", 0.05)
    for radius_m in (50, 75, 100):
        undo.take(
            session, f"radius {radius_m}", session.put, "review.controls.points.blur.radius_m", radius_m, gesture="a"
        )
    session.put("review.impact.harms", "Typed since")
    assert [step.name for step in session.done] == ["changing pi unique", "radius 100"]
    undo.undo(session)
    assert session.review == made.review.put("budget.pi_unique", 0.05).put("impact.harms", "Typed since")
    undo.redo(session)
    assert (session.review.controls.points.blur.radius_m, session.review.impact.harms) == (100, "Typed since")


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("selectbox", "review.controls.points.blur.mask", "gaussian"),
        ("text_input", "review.title", "Houses"),
        ("text_area", "review.impact.harms", "Burglary"),
    ],
)
def test_a_request_that_crosses_an_undo_does_not_take_it_back(kind, path, value):
    page = Page("decision", draft({"points": people(300)})).open("Sign and save")
    before = page.session.get(path)
    getattr(page.app, kind)(path).set_value(value)
    assert page.open("Sign and save").session.get(path) == value != before

    next(button for button in page.app.button if button.label == "Save the review").click()
    on_its_way = page.app._tree.get_widget_states()
    page.run().click("Undo").app._run(on_its_way)
    assert (page.session.get(path), len(page.session.undone)) == (before, 1)

    widget = next(widget for widget in getattr(page.app, kind) if widget.key.startswith(path))
    widget.set_value(value)
    assert page.open("Sign and save").session.get(path) == value


def test_undo_after_signing_keeps_the_decision_s_text():
    page = Page("decision", homes().set({"controls.points.blur.radius_m": 500}))
    page.app.text_input("review.decision.approver").input("The board")
    page.session.put("review.decision.next_review", "2099-01-01")
    assert page.click("Sign the approval").session.review.decision.approves
    decision = page.click("Undo signing").session.review.decision
    assert (decision.outcome, decision.approver, str(decision.next_review)) == ("undecided", "The board", "2099-01-01")


def test_the_uniqueness_table_equals_a_plain_count():
    table = payments()
    buyers = table.groupby("supplier")["buyer"].agg(frozenset)
    two = buyers[buyers.map(len) == 2]
    found = uniqueness(draft({"ledger": table}).outcome(Suppliers))
    (row,) = found.table[found.table["least"] == 2].itertuples()
    spend = table.groupby("supplier")["amount"].sum().clip(lower=0)
    assert (row.suppliers, row.twins) == (len(two), len(two) - 1)
    assert row.same_buyers == pytest.approx(sum(list(two).count(own) - 1 for own in two) / len(two))
    assert row.spend == pytest.approx(spend[two.index].sum() / spend.sum())
    assert row.model_same_buyers == pytest.approx(row.model_twins / 66)  # 12 buyers make 66 pairs


@pytest.mark.parametrize("controls", [{}, {"k": 3}, {"pseudonyms": "row", "band_ratio": 1}])
def test_the_list_of_exposed_suppliers_is_the_verdict_s(controls):
    outcome = draft({"ledger": payments()}, controls__ledger=controls).outcome(Suppliers)
    listed = outcome.by_supplier()
    assert sorted(listed["name"]) == sorted(set(payments()["supplier"]))
    assert listed["exposed"].sum() == outcome.reading.round(outcome.gated).unique_suppliers > 0


def test_a_first_day_after_the_data_leaves_the_box_that_mends_it():
    page = Page("counts", draft({"trips": rides(200)}, controls__trips={"form": "counts"}))
    page.session.put("review.controls.trips.counts.first_day", "2100-01-01")
    page.app.run()
    assert "Check those dates" in page.problem
    page.app.date_input("review.controls.trips.counts.first_day").set_value(None).run()
    assert not page.problem


def test_a_withheld_column_is_withheld_everywhere():
    made = draft({"points": people()})
    made.set({"controls.points": made.review.controls.points.withholding(["age"])})
    said = Page("join", made).html.partition("<style")[0]
    assert "address and sex" in said and " age" not in said and "constant or empty" not in said
    page = Page("data", made).run({"rows points 0": True})
    role = next(box for box in page.app.selectbox if "`age " in box.label)
    assert role.value == "withhold"
    role.select("attribute")
    assert page.run({"rows points 0": True}).session.review.controls.points.rules == ()
