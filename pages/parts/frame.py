"""What every page has around it. A direct visit skips `app.py`, so each page calls this itself."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from pages.parts import browser, live, next_steps, show, sliders, steps, undo, uploads
from pages.parts.addresses import PAGES, title_for
from pages.parts.state import Session, current
from pages.parts.widgets import control, setting
from riskcore.attacks.outcome import Outcome
from riskcore.core import threads
from riskcore.core.cache import Task
from riskcore.core.errors import InputError
from riskcore.core.stats import listed
from riskcore.kinds import DATASETS, KINDS, Dataset, Form
from riskcore.protect.sliders import Control
from riskcore.review.approval import lapsed
from riskcore.review.tracks import tracks_of

STYLE = "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("style.css", "frame.css"))
Screen = Callable[[Session], None]


def attack_page(attack: type[Outcome[Any]], screen: Screen) -> None:
    """Draw the page of an attack."""
    page(attack.title, f"{attack.title}: {attack.question.lower()}", screen, attack)


def page(name: str, heading: str, screen: Screen, attack: type[Outcome[Any]] | None = None) -> None:
    """Draw the sidebar, the heading and the screen. The page of an attack has the controls of its dataset."""
    form = attack.form if attack else None
    st.set_page_config(f"{name} · Riskcore", layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{STYLE}</style>")
    with st.container(key="unseen"):
        session = browser.meeting()
        browser.follow(session)
    session.record_searches()
    session.set_drawing(True)
    dataset = _dataset_of(session, form) if form else None
    with st.sidebar:
        dataset_in_hand, its_sliders = _sidebar(session, name, form, dataset)
    with st.container(horizontal=True, vertical_alignment="center", key="heading"):
        st.title(f"{heading} (synthetic sample)" if uploads.uses_sample(session, dataset) else heading, anchor=False)
        undo.buttons(session)
        if form and session.in_view(form):
            setting(st.toggle, "Walk-through", "view.walking", help="Follow the attack on one example, step by step.")
    problem = session.problem
    with st.container(key="problem"):
        if problem:
            show.problem(problem)
    controls_at_start = session.review.controls

    def end_if_overtaken() -> None:
        if session.review.controls is not controls_at_start:
            current()  # reading its state lets Streamlit end a run that another has overtaken

    with st.container(), threads.foreground(end_if_overtaken) as task:
        if form and not session.in_view(form):
            _nothing_in(session, form, dataset)
        elif name != "Data" and uploads.lacks_files(session, dataset):
            show.banner("none", "The settings are here, but the files are not: links and review files hold no data.")
            uploads.ask_for_missing(session)
        else:
            with show.problems():
                screen(session)
    with st.container(key="unseen last"):
        _carry_on(session, task, attack, dataset_in_hand, its_sliders)
        sliders.drawn()
    session.set_drawing(False)
    live.page_is_drawn()
    if session.problem == problem:
        session.problem = None


def _carry_on(
    session: Session, task: Task, attack: type[Outcome[Any]] | None, dataset: Dataset, its_sliders: list[Control]
) -> None:
    """Leave the background at work on the page's errands and on the tracks, if there is any data to work on."""
    form = attack.form if attack else None
    review = session.review_for(form)
    first = attack if form and session.in_view(form) else None
    with suppress(InputError):  # the page has said what is wrong
        if live.has_a_browser() and review.of(dataset):
            sweep = session.sweeps.as_on_a_page(review, session.workspace, dataset, first)
            tracks = tracks_of(sweep)
            session.look_ahead(task, form, sweep, its_sliders)
            sliders.fill_in(session, sweep, tracks)
            return
    session.page = task
    sliders.clear_tracks()


def _dataset_of(session: Session, form: Form) -> Dataset | None:
    """Return the dataset that a form's page shows or, with none published so, the one whose own form it is."""
    if dataset := session.in_view(form):
        return dataset
    return form if form in DATASETS else None


def _sidebar(session: Session, name: str, form: Form | None, given: Dataset | None) -> tuple[Dataset, list[Control]]:
    """Draw the pages and the controls, and return the dataset whose they are, with its sliders."""
    steps.draw(session, name)
    review = session.review_for(form)
    choices = review.published_as(form) if form else review.datasets
    if given:
        dataset = given
    elif session.view.dataset in choices:
        dataset = session.view.dataset
    else:
        dataset = (choices or DATASETS)[0]
    if dataset in choices:
        session.put("view.dataset", dataset)
    with st.container():
        if len(choices) > 1 and (form or not given):
            choose = partial(session.put, "view.dataset")
            options = {"options": choices, "format_func": "Controls for the {}".format, "label_visibility": "collapsed"}
            control(st.selectbox, "Dataset", dataset, choose, "dataset in view", **options)
    its_sliders = sliders.draw(session, review.controls.of(dataset), dataset, name)
    setting(st.toggle, "Show identifiers", "view.reveal", help="A screen in a meeting is a release too.")
    changed = lapsed(session.review, session.workspace) if session.review.decision.approves else ()
    if changed:
        st.warning(f"The approval has lapsed: the {listed(changed)} changed.")
    return dataset, its_sliders


def _nothing_in(session: Session, form: Form, dataset: Dataset | None) -> None:
    """Offer the sample, and each dataset that could be published in this form."""
    review = session.review
    if dataset and dataset in review.datasets:
        published = review.controls.form(dataset)
        title = title_for(published)
        show.banner("none", f"The {dataset} are published as {published}.")
        st.page_link(PAGES[title], label=f"See their verdict under {title}", icon=":material/arrow_forward:")
    else:
        show.banner("none", f"This review has no {form}. Upload a file on the Data page, or try the sample.")
        if dataset:
            take = undo.undoable(session, "taking the sample", uploads.use_sample, session, dataset)
            st.button("Use the sample", on_click=take)
    for name in review.datasets:
        if form in KINDS[name].forms:
            next_steps.publish_as(session, name, form)
