"""Nothing is lost: kept meetings, links, undo, and what to try next."""

import base64
import gc
import json
import subprocess
import sys
import weakref
import zlib
from pathlib import Path

import pandas as pd
import pytest
from makers import Village, districts, draft, on_earth, payments, people, rides
from paging import Page, upload
from releases import LATER
from streamlit.testing.v1 import AppTest

from pages.parts import link, meetings, next_steps, undo, uploads
from pages.parts.state import Session, fresh, sample_review
from riskcore import report
from riskcore.core.errors import InputError
from riskcore.core.settings import Coarsening
from riskcore.kinds import KINDS
from riskcore.review import signing
from riskcore.review.assessment import assess
from riskcore.review.drawing import rehearsal
from riskcore.review.file import Review, to_toml
from riskcore.review.log import Entry
from riskcore.review.suggestions import suggestions

APP = Path(__file__).parent.parent / "app.py"
SAMPLE = sample_review()
ASK = "Ask for its review file, and open that."


def session_of(tables, **settings):
    made = draft(tables, **settings)
    return Session(made.review, made.workspace)


def csv(name, table):
    return [(name, table.to_csv(index=False).encode())]


def opened(page, session=None, **parameters):
    app = AppTest.from_file(APP, default_timeout=120)
    if session:
        app.session_state["session"] = session
    app.query_params.update(parameters)
    return (app.switch_page(f"pages/{page}.py") if page else app).run()


def html(app):
    assert not app.exception
    return " ".join(element.proto.body for element in app.get("html") if "<style>" not in element.proto.body)


class Server:
    def __init__(self):
        self.now = 0
        self.open = set()
        self.meetings = meetings.MeetingStore(
            self.open.__contains__, lambda one: bool(one.review.inputs), lambda: self.now
        )


def test_only_the_secret_resumes_a_meeting_and_an_open_tab_is_copied():
    server = Server()
    session = session_of({"points": people(50)})
    secret = server.meetings.keep(session, "first")
    assert server.meetings.resume("a guess", "other") is None
    assert server.meetings.resume(secret, "reloaded")[0] is session
    assert not server.meetings.holds(secret, "first")
    server.open.add("reloaded")
    copy, its_secret = server.meetings.resume(secret, "duplicate")
    assert (copy.review, copy.workspace.files, its_secret != secret) == (session.review, session.workspace.files, True)
    uploads.set_inputs(copy, [])
    assert len(session.review.inputs) == len(session.workspace.files) == 1


def test_a_meeting_leaves_memory_when_its_tab_has_been_gone_for_the_stated_time():
    server = Server()
    session = session_of({"points": people(300), "traces": Village(20, 20).live().frame(), "ledger": payments(30)})
    outcomes = [result.outcome for result in session.assessment().results]
    held = [*session.workspace.files.values(), *outcomes, *(one.source.table for one in outcomes)]
    held = list(map(weakref.ref, held))
    secret = server.meetings.keep(session, "tab")
    gc.disable()
    try:
        del session, outcomes
        for is_open, seconds in ((True, 10**6), (False, meetings.KEPT_HOURS * 3600)):
            (server.open.add if is_open else server.open.remove)("tab")
            server.now += seconds
            server.meetings.sweep()
            assert all(one() is not None for one in held)
        server.now += 1
        server.meetings.sweep()
        assert [one() for one in held] == [None] * len(held)
    finally:
        gc.enable()
    assert server.meetings.resume(secret, "tab") is None


def test_the_meetings_kept_are_bounded_and_idle_visits_push_out_no_work():
    server = Server()
    work = server.meetings.keep(session_of({"points": people(50)}), "work")
    visits = []
    for server.now in range(1, 2 * meetings.MOST_KEPT):
        visits.append(server.meetings.keep(session_of({}), "visit"))
    assert server.meetings.holds(work, "work")
    assert [secret for secret in visits if server.meetings.holds(secret, "visit")] == visits[1 - meetings.MOST_KEPT :]


CHANGES = {
    "seed": 7,
    "finished": ["ledger"],
    "releases_linked": False,
    "controls.points.blur.mask": "grid",
    "controls.points.coarsen": [Coarsening(column="age", rule="bands", size=10)],
    "controls.traces.anchor_m": 75,
    "budget.tail_share": 0.005,
    "adversary.preset": None,
    "adversary.knows": (),
    "adversary.assumed_radius_m": 0,
    "facts.of_suppliers": "buyers",
    "meetings.accept_coresidents": True,
    "decision.outcome": "rejected",
}


@pytest.mark.parametrize("own", [False, True])
def test_a_link_carries_every_setting_and_none_of_what_was_written_up(own):
    review = draft({"points": people(50), "ledger": payments(5)}).review if own else SAMPLE
    first = review.inputs[0]
    first = first.put("layout.columns", dict(reversed(first.layout.columns.items()))).replace(accepted=["age"])
    changes = [*CHANGES.items(), ("inputs", [first, *review.inputs[1:]])]
    changes += [
        (link.PATHS[control.name], stop)
        for kind in KINDS.values()
        for control in kind.widgets
        for stop in control.stops or (1, 0)[: 1 + (control.widget == "switch")]
    ]
    for path, value in changes:
        review = review.put(path, value)
        signed = review.put("title", "Jo's").put("decision.approver", "Jo").put("provenance.authorised_by", "Jo")
        signed = signed.put("impact.harms", "Jo could lose her job")
        again, problem = link.read(link.address(signed, SAMPLE), SAMPLE)
        unhashed = [one.replace(sha256="") if own else one for one in review.inputs]
        assert (to_toml(again), problem) == (to_toml(review.replace(inputs=unhashed)), None), path


def test_a_link_is_short_and_carries_no_approval():
    assert link.address(SAMPLE.decided("approved"), SAMPLE) == {}
    assert link.address(SAMPLE.put("controls.points.blur.radius_m", 750), SAMPLE) == {"radius_points": "750"}
    assert link.read(link.address(Review(), SAMPLE), SAMPLE) == (Review(), None)


def test_a_link_holds_no_figure_about_the_data():
    made = draft({"points": people()[["x", "y"]]}, decision={"approver": "Jo", "next_review": LATER})
    signed = signing.sign(made.review, made.workspace).approved
    other = draft({"points": people(1500, seed=1)[["x", "y"]]}, decision=signed.decision)
    other.workspace.log = made.workspace.log
    assert link.address(signed, SAMPLE) == link.address(signing.sign(other.review, other.workspace).approved, SAMPLE)
    audit = rehearsal(signed, made.workspace, 0).audit.review
    assert link.read(link.address(audit, SAMPLE), SAMPLE) == (Review(), f"An export's review has no link. {ASK}")


def test_a_link_from_before_there_was_one_budget_still_opens():
    changes = {"budget": {"strict": False}, "controls": {"traces": {"aggregates_only": True}}, "seed": 3}
    packed = base64.urlsafe_b64encode(zlib.compress(json.dumps(changes).encode())).decode().rstrip("=")
    assert link.read({"changes": packed}, SAMPLE) == (SAMPLE.put("seed", 3), None)


def test_a_damaged_or_overlong_link_gives_no_review():
    packed = link.address(draft({"points": people(50)}).review, SAMPLE)["review"]
    wide = people(5).join(people(5)[["age"] * 990].set_axis([f"{7919**n % 10**20}c" for n in range(990)], axis=1))
    too_long = link.address(draft({"points": wide}).review, SAMPLE)
    for parameters in ({"review": packed[:-30]}, {"changes": "é"}, {"review": ""}, too_long):
        review, problem = link.read(parameters, SAMPLE)
        assert not review.budget.is_looser
        assert (review, "link" in problem) == (Review(), True)


@pytest.mark.parametrize("page", ["", "join", "decision"])
def test_a_link_to_other_files_asks_for_them_and_never_shows_the_sample(page):
    own = session_of({"points": people(300)}, blur__mask="grid", adversary__knows=["sex"])
    app = opened(page, **link.address(own.review, SAMPLE))
    assert "needs points.csv" in html(app)
    assert html(app).count('class="verdict') == html(app).count('class="verdict none') == 1
    uploads.supply(app.session_state["session"], csv("renamed.csv", people(300)))
    assert html(app.run()) == html(opened(page, own))


def test_each_step_that_drops_files_can_be_undone_and_redone():
    session = session_of({"points": people(50)}, controls__points__coarsen=CHANGES["controls.points.coarsen"])
    steps = [
        (upload, "points", csv("wrong box.csv", payments(5)), False),
        (uploads.use_sample, "points"),
        (uploads.open_review, Review()),
        (uploads.replace_input, session.review.inputs[0], None),
    ]
    before = session.review, dict(session.workspace.files)
    for action, *arguments in steps:
        undo.take(session, "it", action, session, *arguments)
        after = session.review, dict(session.workspace.files)
        assert before[1].keys().isdisjoint(after[1])
        for move, state in ((undo.undo, before), (undo.redo, after), (undo.undo, before)):
            move(session)
            assert (session.review, session.workspace.files) == state


def test_a_refused_file_changes_nothing_and_old_files_leave_memory():
    session = fresh()
    with pytest.raises(InputError):
        undo.take(session, "it", upload, session, "points", [("empty.csv", b"")], False)
    assert (session.review, session.done) == (SAMPLE, ())
    held = []
    for rows in range(10, 16):
        undo.take(session, "it", upload, session, "points", csv("a.csv", people(rows)), False)
        session.assessment()
        held += map(weakref.ref, session.workspace.files.values())
    assert [one() is not None for one in held] == [False] * 2 + [True] * (undo.SETS_OF_FILES + 1)


def test_a_pin_outlives_a_column_that_it_used():
    session = session_of({"points": people(300)}, controls__points__coarsen=CHANGES["controls.points.coarsen"])
    session.put("review.pinned", [session.review.controls])
    entry = session.review.inputs[0]
    uploads.replace_input(session, entry, entry.put("layout.columns", entry.layout.columns | {"age": "withhold"}))
    assert [flag["name"] for flag in Page("tradeoffs", session).sent("flags")["flags"]] == ["Now", "Pin 1"]


TABLES = {
    "points": people(600).assign(email=lambda table: table["id"].astype(str) + "@example.org"),
    "traces": on_earth(Village(30, 30).live().meet(0, 1).frame()),
    "trips": rides(1500).assign(fare=range(1500)),
    "ledger": payments(40),
}


@pytest.mark.parametrize("dataset", TABLES)
def test_following_the_first_suggestion_ends_a_fail(dataset):
    session = session_of({dataset: TABLES[dataset]})
    tried = []
    while failed := [one for one in session.assessment().results if one.finding.verdict == "fail"]:
        tried.append(suggestions(failed[0], session.review)[0])
        session.review = tried[-1].review
        assert len(tried) < 10
    assert ("Withhold `email" in next_steps.label(tried[0])) == (dataset == "points")
    assert any("Withhold `fare" in next_steps.label(one) for one in tried) == (dataset == "trips")


@pytest.mark.parametrize(("dataset", "epsilon"), [("points", None), ("points", 5), ("ledger", None)])
def test_failing_counts_are_offered_more_noise_and_never_less(dataset, epsilon):
    table = on_earth(people()) if dataset == "points" else payments(40)
    path = f"controls.{dataset}.counts.epsilon"
    form = {"controls__points__form": "counts", "controls__ledger__pseudonyms": "totals", path: epsilon}
    session = session_of({dataset: table}, **form)
    first, *others = suggestions(session.assessment().results[0], session.review)
    assert (first.words, first.review.get(path)) == ("Add noise at ε = 1", 1)
    assert {one.review.get(path) for one in others} == {epsilon}


def test_exports_of_the_sample_spend_nothing_of_a_real_files_budget():
    session = fresh()
    entry = Entry(review="", dataset="traces", totals=True, sources=["real"], epsilon=1)
    session.workspace.log.add([entry.replace(id="sample", sources=[SAMPLE.of("traces")[0].sha256]), entry])
    upload(session, "points", csv("own.csv", people(50)), False)
    assert session.workspace.log.entries() == [entry]


def test_the_impact_is_written_on_the_sign_tab_and_reaches_the_report():
    page = Page("decision", draft({"points": people(300)})).open("Sign and save")
    for name in ("purpose", "harms", "why_budget"):
        page.app.text_area(f"review.impact.{name}").input(f"My {name}")
        page.open("Sign and save")
    shown = report.render(page.session.assessment())
    assert all(f"My {name}" in shown for name in ("purpose", "harms", "why_budget"))


def test_a_request_that_still_names_the_emptied_box_adds_no_file_and_no_problem():
    page = Page("data", draft({"points": people(300)}))
    page.app.get("file_uploader")[0].upload(*csv("areas.csv", districts())[0])
    requests = []
    run = page.app._run
    page.app._run = lambda states, **options: requests.append(states) or run(states, **options)
    page.run()
    run(requests[0])
    assert ([entry.kind for entry in page.session.review.inputs], page.problem) == (["points", "zones"], "")


def test_zones_and_earlier_counts_are_given_on_the_data_page():
    page = Page("data", draft({"points": people(300)}))
    earlier = pd.DataFrame({"zone": ["A0", "B1"], "people": [3, 40]})
    for name, table, said in (("public", earlier, "2 rows."), ("areas", districts(), "16 zones, named by")):
        page.app.get("file_uploader")[0].upload(*csv(f"{name}.csv", table)[0])
        assert said in page.run().html
    assert [entry.kind for entry in page.session.review.inputs] == ["points", "earlier_counts", "zones"]


def test_every_suggestion_can_be_run_and_the_first_withholds_what_takes_the_join_over_its_budget():
    session = session_of({"points": people()[["x", "y", "sex", "age"]]})
    found = suggestions(session.assessment().results[0], session.review)
    verdicts = {next_steps.label(one): assess(one.review, session.workspace).verdict for one in found}
    assert next(iter(verdicts.items())) == ("Withhold `age `", "pass")
    assert "Publish counts instead" in verdicts


def test_no_suggestion_misstates_how_a_finished_file_was_masked():
    session = session_of({"points": TABLES["points"].drop(columns="email")}, finished=["points"])
    found = suggestions(session.assessment().results[0], session.review)
    assert {one.review.controls.points.blur for one in found} == {session.review.controls.points.blur}


def test_a_click_tries_a_suggestion_and_undo_takes_it_back():
    app = opened("join", session := session_of({"points": TABLES["points"]}))
    assert "holds email addresses" in html(app)
    assert "holds email addresses" not in html(app.button("try Withhold").click().run())
    assert "holds email addresses" in html(app.button("Undo").click().run())
    assert session.review.controls.points.coarsen == ()


def test_each_slider_changes_its_page_and_the_address():
    times = [f"{minute // 60}:{minute % 60:02}" for minute in range(0, 1200, 2)]
    tables = TABLES | {"points": people(600, 1500).drop(columns="age").assign(time=times)}
    moves = {"blur.radius_m": 750, "blur.window_min": 120, "band_ratio": 1, "period": "none"}
    for name, dataset in {"join": "points", "colocation": "traces", "trips": "trips", "suppliers": "ledger"}.items():
        page = Page(name, draft({dataset: tables[dataset]}))
        for control in KINDS[dataset].widgets_for(page.session.review.controls.of(dataset)):
            if control.widget == "slider":
                before = page.html
                assert page.put(f"review.{link.PATHS[control.name]}", moves.get(control.setting, 3)).html != before
                assert control.name in page.app.query_params


def test_users_keep_their_own_files_and_a_changed_row_is_noticed():
    def give(page, alone):
        buyers = ["shared"] * (2000 - alone) + [f"own {n}" for n in range(alone)]
        upload(
            page.session,
            "ledger",
            csv("a.csv", pd.DataFrame({"supplier": range(2000), "buyer": buyers, "amount": 100})),
            False,
        )

    pages = [Page("suppliers", fresh()) for _ in range(2)]
    for counts in ((2, 3), (4, 3)):
        for page, alone in zip(pages, counts, strict=True):
            give(page, alone)
        assert all(
            f"of spend ({alone} suppliers)" in page.run().html for page, alone in zip(pages, counts, strict=True)
        )


def test_bad_input_gets_a_message_and_no_verdict():
    session = fresh()
    upload(session, "points", csv("points.csv", people(50).drop(columns="x")), False)
    for page in ("data", ""):
        assert "no column for the position" in (shown := html(opened(page, session)))
        assert 'class="verdict pass' not in shown
    assert "valid integer" in html(opened("data", k_points="oops"))


def test_the_installed_app_has_its_pages_samples_and_theme(tmp_path):
    pip = sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", tmp_path, APP.parent
    subprocess.run([*pip, "--no-build-isolation"], check=True)
    with_loops = [path for path in tmp_path.glob("riskcore/**/*.py") if "\n@kernel" in path.read_text(encoding="utf-8")]
    assert with_loops and all(any(path.parent.glob(f"__pycache__/{path.stem}.*.nbc")) for path in with_loops)
    wanted = [
        APP,
        *APP.parent.glob("pages/*.py"),
        *APP.parent.glob("sample_data/*.*"),
        *APP.parent.glob(".streamlit/*"),
    ]
    assert all((tmp_path / "riskcore/_app" / path.relative_to(APP.parent)).is_file() for path in wanted)
    script = """from riskcore.review.workspace import APP_FOLDER
from streamlit.testing.v1 import AppTest
app = AppTest.from_file(APP_FOLDER / "app.py", default_timeout=120).switch_page("pages/suppliers.py").run()
print(APP_FOLDER, any("verdict fail" in element.proto.body for element in app.get("html")))"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.strip() == f"{tmp_path / 'riskcore/_app'} True"
