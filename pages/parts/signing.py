"""The Sign and save tab."""

import datetime
from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.parts import show, undo, uploads
from pages.parts.browser import save_button
from pages.parts.state import Session
from pages.parts.widgets import in_the_widgets, number, setting, share
from riskcore import report
from riskcore.core.errors import InputError
from riskcore.review import answers, approval, editing, signing
from riskcore.review.file import to_toml
from riskcore.review.publishing import with_log

IMPACT = {"purpose": "Why publish it", "harms": "Who could be harmed, and how", "why_budget": "Why this budget"}
TERMS = {"lawful_basis": "Lawful basis", "retention": "How long it is kept"}
REVIEW_FILE = "review.toml"


def draw(session: Session) -> None:
    review = session.review
    stands = approval.stands(review, session.workspace)
    closed = stands or review.decision.outcome == "rejected"
    with st.container(horizontal=True):
        setting(st.text_input, "Title", "review.title")
        setting(st.text_input, "Approver", "review.decision.approver", disabled=closed)
        setting(st.date_input, "Next review", "review.decision.next_review", disabled=closed)
    if review.budget.is_looser or review.budget.has_more_releases:
        _audience(session, closed)
    with st.container(horizontal=True):
        for name, label in IMPACT.items():
            setting(st.text_area, label, f"review.impact.{name}", placeholder="For the report's impact assessment")
    with st.container(horizontal=True):
        for name, label in TERMS.items():
            setting(st.text_input, label, f"review.impact.{name}")
    with st.container(horizontal=True):
        setting(st.text_area, "Conditions", "review.decision.conditions", disabled=closed)
        risks = "With these, a review that does not pass is signed too. It still exports nothing"
        setting(st.text_area, "Accepted risks", "review.decision.accepted_risks", disabled=closed, placeholder=risks)
    with st.expander("What the approval covers"):
        with st.container(horizontal=True):
            factor = "Later, rows per day may differ by this factor"
            number(factor, "review.tolerances.rows", 1.0, None, 0.1, disabled=closed)
            share("Rows that may lie elsewhere", "review.tolerances.area", disabled=closed)
        _answers(session)
    if closed:
        _decided(session)
    else:
        _undecided(session)
    _downloads(session)


def _audience(session: Session, closed: bool) -> None:
    with st.container(horizontal=True):
        if session.review.budget.is_looser:
            setting(st.text_input, "The one recipient", "review.decision.recipient", disabled=closed)
        setting(st.text_input, "The reason for this budget", "review.decision.reason", disabled=closed)


def _answers(session: Session) -> None:
    """List what the reviewer has confirmed, with the way to take it all back."""
    review = session.review
    if not review.log.confirmed and not any(entry.confirmed for entry in review.inputs):
        return
    objections = session.assessment(verdict_only=True).every_objection
    answered = [objection for objection in objections if objection.question and objection.effect == "note"]
    show.notes(dict.fromkeys(objection.text for objection in answered))
    without = editing.without_answers(review)
    take_back = undo.undoable(session, "taking back the answers", session.put, "review", without)
    st.button("Take back what was confirmed", on_click=take_back)


def _undecided(session: Session) -> None:
    changed = [entry for entry in session.review.inputs if session.workspace.file(entry).sha256 != entry.sha256]
    with st.container(horizontal=True, vertical_alignment="center"):
        if changed:
            st.button("Accept the changed files", on_click=undo.undoable(session, "accepting files", _accept, session))
        st.button("Sign the approval", type="primary", on_click=_step(session, "signing", _sign))
        st.button("Reject", on_click=_step(session, "rejecting", _reject))


def _decided(session: Session) -> None:
    decision = session.review.decision
    with st.container(horizontal=True, vertical_alignment="center"):
        if decision.approves:
            until = f", until {decision.next_review}" if decision.next_review else ""
            show.text(f"{decision.outcome.capitalize()} by {decision.approver or 'an unnamed approver'}{until}.")
        else:
            show.text("Rejected. Nothing can be exported.")
        undecided = session.review.decided("undecided")
        label = "Withdraw the signature" if decision.approves else "Withdraw the rejection"
        st.button(label, on_click=undo.undoable(session, "withdrawing the decision", session.put, "review", undecided))


def _step(session: Session, name: str, action: Callable[[Session], None]) -> Callable[[], None]:
    """Return a button's callback, which first takes in what is typed, so that a refusal loses none of it."""

    def clicked() -> None:
        take_what_is_typed(session)
        undo.undoable(session, name, action, session)()

    return clicked


def _accept(session: Session) -> None:
    review = answers.with_changed_files(session.review, session.workspace)
    uploads.set_inputs(session, review.inputs)


def _sign(session: Session) -> None:
    approved = signing.sign(session.review, session.workspace).approved
    if approved is None:
        raise InputError(signing.NOT_SIGNED)
    session.review = approved


def _reject(session: Session) -> None:
    session.review = session.review.put("decision.signed_on", datetime.date.today()).decided("rejected")


def _downloads(session: Session) -> None:
    save = partial(save_button, before=partial(take_what_is_typed, session))
    internal = partial(report.render, internal=True)
    with st.container(horizontal=True):
        save_review(session)
        save("Download the report", "report.html", lambda: report.render(session.assessment()))
        save("Download the internal report", "report_internal.html", lambda: internal(session.assessment()))
    st.caption(
        "The report is safe to circulate. The internal one names the worst records, pairs and suppliers. "
        "The review holds the log of exports: keep the latest copy beside its files."
    )


def save_review(session: Session) -> None:
    """Draw the button that saves the review, with its log inside it."""

    def before() -> None:
        take_what_is_typed(session)
        session.review = with_log(session.review, session.workspace)

    def text() -> str:
        return to_toml(session.review.put("log.carried", session.workspace.log.lines()))

    save_button("Save the review", REVIEW_FILE, text, before)


def take_what_is_typed(session: Session) -> None:
    """Take in the text of every box. A click can overtake the callback of the one that it took the cursor from."""
    for path, text in in_the_widgets().items():
        if isinstance(text, str) and path.startswith(("review.title", "review.decision.", "review.impact.")):
            session.put(path, text)
