"""What every page has around it. A direct visit skips `app.py`, so each page calls this itself."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import streamlit as st

from riskcore.attacks import ATTACKS
from riskcore.errors import InputError, unexpected
from riskcore.review.assessment import lapsed
from riskcore.review.workspace import AnyOutcome
from riskcore.settings import DATASETS, Dataset, Form, forms_of
from riskcore.stats import listed
from riskcore.ui import show, sliders, uploads
from riskcore.ui.state import Session, control, current, guarded, setting

PAGES = {"Overview": "app.py", "Data": "pages/data.py"}
PAGES |= {kind.title: f"pages/{kind.key}.py" for kind in ATTACKS} | {"Decision": "pages/decision.py"}
STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
Body = Callable[[Session], None]
Panel = Callable[[Session, AnyOutcome], None]


def page(name: str, heading: str, body: Body, form: Form | None = None) -> None:
    """A page about one `form` of release has its dataset's controls only."""
    st.set_page_config(f"{name} · Riskcore", layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{STYLE}</style>")
    session = current()
    sliders.follow_url(session)
    dataset = form and (session.in_view(form) or next((name for name in DATASETS if name == form), None))
    with st.sidebar:
        with st.container(gap=None):
            for label, path in PAGES.items():
                st.page_link(path, label=label)
        if form and len(several := session.review.published_as(form)) > 1:
            control(st.radio, f"The {form} of", dataset, partial(session.put, "view.dataset"), "of", options=several)
        sliders.draw(session, dataset)
        setting(st.toggle, "Show identifiers", "view.reveal", help="A screen in a meeting is a release too.")
        if session.review.decision.approves and (parts := lapsed(session.review, session.workspace)):
            st.warning(f"The approval has lapsed: the {listed(parts)} changed.")
    st.title(f"{heading} (synthetic sample)" if uploads.uses_sample(session, dataset) else heading, anchor=False)
    with st.container():
        if session.problem:
            show.problem(session.problem)
            session.problem = None
        if form and not session.in_view(form):
            _nothing_in(form, dataset, session)
        else:
            safely(body, session)
    sliders.drawn()


def _nothing_in(form: Form, dataset: Dataset | None, session: Session) -> None:
    """Offer the sample, and each dataset that could be published in this form."""
    review = session.review
    if dataset and dataset in review.datasets:
        show.banner("none", f"The {dataset} are published as {review.controls.form(dataset)}.")
    else:
        show.banner("none", f"This review has no {form}. Upload a file on the Data page, or try the sample.")
        if dataset:
            st.button("Use the sample", on_click=guarded(uploads.use_sample), args=(session, dataset))
    for name in (name for name in review.datasets if form in forms_of(name)):
        choice = "rows" if name == form else form
        st.button(
            f"Publish the {name} as {choice}", on_click=session.put, args=(f"review.controls.{name}.form", choice)
        )


def attack_page(
    kind: type[AnyOutcome],
    picture: Panel[AnyOutcome],
    panels: Mapping[str, Panel[AnyOutcome]],
    first: Panel[AnyOutcome] | None = None,
) -> None:
    """The verdict, the main picture, the cost and the notes, then tabs. `first` is drawn ahead of the verdict."""

    def top(session: Session) -> None:
        if first:
            first(session, session.outcome(kind))
        show.finding(result := session.result(kind))
        picture(session, session.outcome(kind))
        show.figures(result.account.cost.shown())
        show.notes(result.finding.warnings)

    def tab(panel: Panel[AnyOutcome], session: Session) -> None:
        panel(session, session.outcome(kind))

    def body(session: Session) -> None:
        safely(top, session)  # the tabs stay, as they hold the settings that mend an error
        if panels:
            tabs(session, f"{kind.key} tab", {name: partial(tab, panel) for name, panel in panels.items()})

    page(kind.title, f"{kind.title}: {kind.question.lower()}", body, kind.form)


def safely(body: Body, session: Session) -> None:
    """Bad input gets its message. Any other failure gets one that quotes no data."""
    try:
        body(session)
    except InputError as error:
        show.problem(str(error))
    except Exception as error:
        logging.getLogger("riskcore").error(unexpected(error))
        show.problem(unexpected(error))


def tabs(session: Session, key: str, bodies: Mapping[str, Body]) -> None:
    """Only the open tab is computed."""
    for tab, body in zip(st.tabs(list(bodies), key=key, on_change="rerun"), bodies.values(), strict=True):
        if tab.open:
            with tab:
                safely(body, session)
