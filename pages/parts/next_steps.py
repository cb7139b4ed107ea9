"""The buttons that lead on from a verdict: what to try, what to confirm, and where to go."""

from functools import partial

import streamlit as st

from pages.parts import live, show, undo, uploads
from pages.parts.addresses import PAGES
from pages.parts.marks import figure
from pages.parts.state import Session
from riskcore.core.stats import percent
from riskcore.core.verdict import Objection, Question, Verdict
from riskcore.kinds import Dataset, Form
from riskcore.review import editing
from riskcore.review.assessment import Result
from riskcore.review.suggestions import Suggestion, Trials

MOST_OFFERED = 2


def draw(session: Session, result: Result) -> None:
    """Draw the row under an attack's verdict. It is one row whatever the verdict, so that the picture stays still."""
    verdict = result.finding.verdict
    form = result.outcome.form
    with st.container(horizontal=True, vertical_alignment="center", key="next"):
        if session.review.controls.form(result.dataset) != form:
            st.markdown("**Only a trial.**", width="content")
            publish_as(session, result.dataset, form)
        elif verdict == "pass":
            st.page_link(PAGES["Decision"], label="Next: sign and export", icon=":material/arrow_forward:")
        first = next(iter(result.finding.objections), None)
        if first and (first.question or first.choices) and first.effect != "note":
            answers(session, result.dataset, first, result.title)
            if first.effect != "fail":  # the verdict only waits on that answer
                return
        if verdict != "pass":
            live.filling("try", partial(_offers, session, _trials(session, result), verdict))


def _trials(session: Session, result: Result) -> Trials:
    """Return the trials of this result's suggestions, which the background goes on with."""
    review = session.review_for(result.outcome.form)
    if not session.trials or (session.trials.review, session.trials.key) != (review, result.key):
        session.trials = Trials(review, result.key)
    session.errands = session.trials.steps(result, session.workspace)
    if not live.has_a_browser():
        list(session.errands)
    return session.trials


def _offers(session: Session, trials: Trials, verdict: Verdict) -> bool:
    """Draw a button for each suggestion that has been attacked and helps. Return whether more may come."""
    more = session.is_working and not trials.done
    helpful = trials.helpful[:MOST_OFFERED]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if helpful or more:
            st.markdown("Try:" if helpful else "Trying some changes…", width="content")
        for suggestion, tried in helpful:
            words = label(suggestion)
            outcome = f"{percent(tried.usefulness)} useful" if tried.verdict == "pass" else figure(tried)
            take = undo.undoable(session, words.replace("`", "").strip().lower(), _take, session, suggestion)
            st.button(f"{words}: {show.MARKS[tried.verdict][0]} {outcome}", f"try {suggestion.words}", on_click=take)
        if verdict == "fail" or helpful:
            st.page_link(PAGES["Trade-offs"], label="All trade-offs", icon=":material/balance:")
        elif not more:
            st.page_link(PAGES["Data"], label="Check the files and columns", icon=":material/table:")
    return more


def label(suggestion: Suggestion) -> str:
    """Return a suggestion in Markdown."""
    return f"{suggestion.words} {show.code(suggestion.columns)}" if suggestion.columns else suggestion.words


def _take(session: Session, suggestion: Suggestion) -> None:
    session.review = suggestion.review
    uploads.set_inputs(session, suggestion.review.inputs)


def publish_as(session: Session, dataset: Dataset, form: Form) -> None:
    """Draw the button that publishes a dataset in this form."""
    choice = "rows" if dataset == form else form

    def change() -> None:
        session.use(dataset, session.review.controls.of(dataset).replace(form=choice))

    st.button(f"Publish the {dataset} as {choice}", on_click=undo.undoable(session, f"publishing as {choice}", change))


def answers(session: Session, dataset: Dataset | None, objection: Objection, key: str) -> None:
    """Draw a button for each way to answer a doubt."""
    for number, choice in enumerate(objection.choices):
        take = undo.undoable(session, f"answering “{choice.words}”", uploads.choose, session, choice)
        st.button(show.plain(choice.words), key=f"choose {key} {number}", on_click=take)
    if objection.question:
        confirm_button(session, dataset, objection.question, key)


def confirm_button(session: Session, dataset: Dataset | None, question: Question, key: str, words: str = "") -> None:
    """Draw a button that records an answer, about one dataset's files or about the log."""

    def confirm() -> None:
        session.review = editing.with_answer(session.review, session.workspace, question, dataset)

    words = words or f"I confirm that {show.plain(question.statement)}"
    st.button(words, key=f"confirm {key} {question.key}", on_click=undo.undoable(session, "confirming", confirm))
