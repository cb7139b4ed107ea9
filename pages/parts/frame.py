"""What every page has around it. A direct visit skips `app.py`, so each page calls this itself."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import streamlit as st

from pages.parts import background, browser, next_steps, show, sliders, undo, uploads
from pages.parts.state import Session, control, current, setting
from riskcore.attacks import ATTACKS
from riskcore.core.errors import InputError, unexpected
from riskcore.core.stats import listed
from riskcore.kinds import DATASETS, KINDS, Dataset, Form
from riskcore.protect.sliders import Control
from riskcore.review.approval import lapsed
from riskcore.review.assessment import Result
from riskcore.review.workspace import AnyOutcome

PAGES = {"Overview": "app.py", "Data": "pages/data.py"}
PAGES |= {kind.title: f"pages/{kind.key}.py" for kind in ATTACKS} | {"Decision": "pages/decision.py"}
STYLE = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("style.css", "frame.css"))
Body = Callable[[Session], object]
Panel = Callable[[Session, AnyOutcome], None]


def page(name: str, heading: str, body: Body, form: Form | None = None, sliders_of: Dataset | None = None) -> None:
    """A page about one `form` of release has that dataset's controls."""
    st.set_page_config(f"{name} · Riskcore", layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{STYLE}</style>")
    with st.container(key="unseen"):
        browser.follow(session := browser.meeting())
    session.record_search()
    dataset = form and (session.in_view(form) or next((name for name in DATASETS if name == form), None))
    with st.sidebar:
        in_hand, widgets = _sidebar(session, name, form, dataset or sliders_of)
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        st.title(f"{heading} (synthetic sample)" if uploads.uses_sample(session, dataset) else heading, anchor=False)
        undo.buttons(session)
    with st.container(key="problem"):
        if problem := session.problem:
            show.problem(problem)
    begun = session.review.controls

    def still_wanted() -> None:
        if session.review.controls is not begun:
            current()  # reading its state lets Streamlit end a run that another has overtaken

    with st.container(), background.drawing(still_wanted) as task:
        if form and not session.in_view(form):
            _nothing_in(form, dataset, session)
        elif name != "Data" and uploads.lacks_files(session, dataset):
            show.banner("none", "The settings are here, but the files are not: links and review files hold no data.")
            ask_for_missing(session)
        else:
            safely(body, session)
    sliders.drawn()
    if st.context.url is not None:
        session.look_ahead(task, form, in_hand, widgets)
    if session.problem == problem:
        session.problem = None


def _sidebar(session: Session, name: str, form: Form | None, given: Dataset | None) -> tuple[Dataset, list[Control]]:
    with st.container(gap=None, key="pages"):
        for label, path in PAGES.items():
            st.page_link(path, label=label)
    review = session.review_for(form) if form else session.review
    choices = review.published_as(form) if form else review.datasets
    dataset = given or next((name for name in choices if name == session.view.dataset), (choices or DATASETS)[0])
    if form and session.in_view(form):
        session.put("view.dataset", dataset)
    with st.container():
        if len(choices) > 1 and (form or not given):
            choose = partial(session.put, "view.dataset")
            options = {"options": choices, "format_func": "Controls for the {}".format, "label_visibility": "collapsed"}
            control(st.selectbox, "Dataset", dataset, choose, "dataset in view", **options)
    in_hand = sliders.draw(session, review.controls.of(dataset), dataset, name)
    setting(st.toggle, "Show identifiers", "view.reveal", help="A screen in a meeting is a release too.")
    if session.review.decision.approves and (parts := lapsed(session.review, session.workspace)):
        st.warning(f"The approval has lapsed: the {listed(parts)} changed.")
    return dataset, in_hand


def ask_for_missing(session: Session) -> None:
    show.text(f"This review needs {listed((entry.name for entry in uploads.missing(session)), 30)}.")
    uploads.uploader(session, "The review's files", partial(uploads.supply, session), several=True)


def what_next(session: Session, result: Result) -> None:
    """One row whatever the verdict, so that the picture below stays still."""
    dataset, form = result.dataset, result.outcome.form
    with st.container(horizontal=True, vertical_alignment="center", key="next"):
        if session.review.controls.form(dataset) != form:
            st.markdown("**Only a trial.**", width="content")
            _publish_as(session, dataset, form)
            next_steps.buttons(session, result, most=2, lead="Try: ")
            return
        if result.finding.verdict == "pass":
            st.page_link(PAGES["Decision"], label="Next: sign and export", icon=":material/arrow_forward:")
            return
        if next_steps.question(session, result):
            return
        st.markdown("Try:", width="content")
        next_steps.buttons(session, result, most=3)
        if result.finding.verdict == "fail":
            st.page_link(PAGES["Decision"], label="Search for the best", icon=":material/search:")
        else:
            st.page_link(PAGES["Data"], label="Check the files and columns", icon=":material/table:")


def _nothing_in(form: Form, dataset: Dataset | None, session: Session) -> None:
    """Offer the sample, and each dataset that could be published in this form."""
    review = session.review
    if dataset and dataset in review.datasets:
        show.banner("none", f"The {dataset} are published as {(published := review.controls.form(dataset))}.")
        title = next(kind.title for kind in ATTACKS if kind.form == published)
        st.page_link(PAGES[title], label=f"See their verdict under {title}", icon=":material/arrow_forward:")
    else:
        show.banner("none", f"This review has no {form}. Upload a file on the Data page, or try the sample.")
        if dataset:
            take = undo.undoable(session, "taking the sample", uploads.use_sample, session, dataset)
            st.button("Use the sample", on_click=take)
    for name in (name for name in review.datasets if form in KINDS[name].forms):
        _publish_as(session, name, form)


def _publish_as(session: Session, dataset: Dataset, form: Form) -> None:
    choice = "rows" if dataset == form else form
    change = undo.undoable(session, f"publishing as {choice}", session.put, f"review.controls.{dataset}.form", choice)
    st.button(f"Publish the {dataset} as {choice}", on_click=change)


def attack_page(kind: type[AnyOutcome], picture: Panel[AnyOutcome], panels: Mapping[str, Panel[AnyOutcome]]) -> None:
    """The verdict, the main picture, the cost and the notes, then tabs."""

    def top(session: Session) -> None:
        show.finding(result := session.result(kind))
        what_next(session, result)
        picture(session, session.outcome(kind))
        show.figures(result.account.cost.shown())
        show.notes(filter(None, [result.account.cost.loses_most, *result.finding.warnings]))

    def tab(panel: Panel[AnyOutcome], session: Session) -> None:
        panel(session, session.outcome(kind))

    def body(session: Session) -> None:
        safely(top, session)  # the tabs stay, as they hold the settings that mend an error
        if panels:
            tabs(session, f"{kind.key} tab", {name: partial(tab, panel) for name, panel in panels.items()})

    page(kind.title, f"{kind.title}: {kind.question.lower()}", body, kind.form)


def safely(body: Body, session: Session) -> object:
    """Bad input gets its message. Any other failure gets one that quotes no data. Either returns None."""
    try:
        return body(session)
    except InputError as error:
        show.problem(str(error))
    except Exception as error:
        logging.getLogger("riskcore").error(unexpected(error))
        show.problem(unexpected(error))
    return None


def tabs(session: Session, key: str, bodies: Mapping[str, Body]) -> None:
    """Only the open tab is computed."""
    for tab, body in zip(st.tabs(list(bodies), key=key, on_change="rerun"), bodies.values(), strict=True):
        if tab.open:
            with tab:
                safely(body, session)
