"""The buttons that lead on from a verdict: what to try, what to confirm, and where to go."""

import streamlit as st

from pages.parts import show, undo, uploads
from pages.parts.addresses import PAGES
from pages.parts.state import Session
from riskcore.core.verdict import Objection, Question
from riskcore.kinds import Dataset, Form
from riskcore.review import editing
from riskcore.review.assessment import Result
from riskcore.review.suggestions import Suggestion, suggestions


def draw(session: Session, result: Result) -> None:
    """Draw the row under an attack's verdict. It is one row whatever the verdict, so that the picture stays still."""
    verdict = result.finding.verdict
    with st.container(horizontal=True, vertical_alignment="center", key="next"):
        if session.review.controls.form(result.dataset) != result.outcome.form:
            st.markdown("**Only a trial.**", width="content")
            publish_as(session, result.dataset, result.outcome.form)
            buttons(session, result, most=2, lead="Try: ")
            return
        if verdict == "pass":
            st.page_link(PAGES["Decision"], label="Next: sign and export", icon=":material/arrow_forward:")
            return
        first = next(iter(result.finding.objections), None)
        if first and (first.question or first.choices) and first.effect != "note":
            answers(session, result.dataset, first, result.title)
            if first.effect != "fail":  # the verdict only waits on that answer
                return
        st.markdown("Try:", width="content")
        buttons(session, result, most=3)
        if verdict == "fail":
            st.page_link(PAGES["Decision"], label="Search for the best", icon=":material/search:")
        else:
            st.page_link(PAGES["Data"], label="Check the files and columns", icon=":material/table:")


def buttons(session: Session, result: Result, most: int, lead: str = "") -> None:
    """Draw a button for each of the likeliest suggestions."""
    for number, suggestion in enumerate(suggestions(result, session.review)[:most]):
        words = label(suggestion)
        take = undo.undoable(session, words.replace("`", ""), _take, session, suggestion)
        st.button(lead + words, key=f"try {result.title} {number}", on_click=take)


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
