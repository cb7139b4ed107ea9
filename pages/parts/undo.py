"""Every change to the review is a step, and Undo takes back the last one and nothing else."""

import gc
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from pages.parts import show
from pages.parts.state import Session, UndoStep
from riskcore.core.errors import InputError, unexpected
from riskcore.core.stats import spoken
from riskcore.review import editing
from riskcore.review.file import Review

MOST_STEPS = 50
SETS_OF_FILES = 3  # files stay in memory for as long as a step can bring them back


def take(session: Session, name: str, action: Callable[..., object], *args: object, gesture: str = "") -> None:
    """Do an action as a step that can be undone. One that fails changes nothing. With no name, it is given one."""
    before = _now(session, name)
    done = session.done
    try:
        action(*args)
    except Exception:
        if session.done is done:
            _return_to(session, replace(before, result=session.review))
        raise
    if session.done is not done or _is_as_at(session, before):  # the action took steps of its own, or none
        return
    held = _files_held(session)
    if gesture and done and done[-1].gesture == gesture:
        before, done = done[-1], done[:-1]
    name = name or f"changing {spoken(editing.changed_setting(before.review, session.review) or 'the review')}"
    steps = (*done, replace(before, name=name, result=session.review, gesture=gesture))[-MOST_STEPS:]
    while len({frozenset(step.files) for step in steps}) > SETS_OF_FILES:
        steps = steps[1:]
    session.done = steps
    session.undone = ()
    if held - _files_held(session):
        gc.collect()


def undoable(session: Session, name: str, action: Callable[..., object], *args: object) -> Callable[..., None]:
    """Return a widget's callback that takes such a step. Its failure is shown on the next page."""

    def callback(*more: object) -> None:
        try:
            take(session, name, action, *args, *more)
        except InputError as error:
            session.problem = str(error)
        except Exception as error:
            session.problem = unexpected(error)

    return callback


def undo(session: Session) -> None:
    if session.done:
        *earlier, step = session.done
        session.done = tuple(earlier)
        session.undone += (_reversing(session, step),)


def redo(session: Session) -> None:
    if session.undone:
        *later, step = session.undone
        session.undone = tuple(later)
        session.done += (_reversing(session, step),)


def buttons(session: Session) -> None:
    """Draw Undo with the name of its step, and Redo."""
    style: dict[str, Any] = {"type": "tertiary", "args": (session,)}
    if session.done:
        name = show.plain(session.done[-1].name)
        st.button(f"Undo {name}", "Undo", f"Undo {name}", undo, icon=":material/undo:", **style)
    if session.undone:
        name = show.plain(session.undone[-1].name)
        st.button("Redo", "Redo", f"Redo {name}", redo, icon=":material/redo:", **style)


def _reversing(session: Session, step: UndoStep) -> UndoStep:
    """Take a step back, and return the one that would bring it again."""
    now = _now(session, step.name)
    _return_to(session, step)
    return replace(now, result=session.review)


def _now(session: Session, name: str) -> UndoStep:
    return UndoStep(name, session.review, session.review, dict(session.workspace.files), session.outline)


def _is_as_at(session: Session, step: UndoStep) -> bool:
    """Return whether nothing has changed that a user would call a change. Saving a review gives it a log."""
    review = session.review.put("log.id", step.review.log.id)
    return (review, session.workspace.files, session.outline) == (step.review, step.files, step.outline)


def _return_to(session: Session, step: UndoStep) -> None:
    review: Review = editing.taken_back(session.review, step.review, step.result)
    session.workspace.files |= step.files
    session.workspace.keep(review)
    session.review = review
    session.outline = step.outline


def _files_held(session: Session) -> set[tuple[str, str]]:
    return {key for step in (*session.done, *session.undone) for key in step.files}
