"""Take back a step that changed the files or many settings at once."""

import gc
from collections.abc import Callable

import streamlit as st

from pages.parts import show
from pages.parts.state import Session, UndoStep
from pages.parts.widgets import guarded

MOST_STEPS = 20
SETS_OF_FILES = 3  # files stay in memory for as long as a step can bring them back


def take(session: Session, name: str, action: Callable[..., object], *args: object) -> None:
    """Do an action as a step that can be undone. One that fails changes nothing."""
    before = _now(session, name)
    try:
        action(*args)
    except Exception:
        _return_to(session, before)
        raise
    if _now(session, name) == before:
        return
    held = _files_held(session)
    steps = (*session.done, before)[-MOST_STEPS:]
    while len({frozenset(step.files) for step in steps}) > SETS_OF_FILES:
        steps = steps[1:]
    session.done = steps
    session.undone = ()
    if held - _files_held(session):
        gc.collect()


def undoable(session: Session, name: str, action: Callable[..., object], *args: object) -> Callable[[], None]:
    """Return a button's callback that takes such a step."""
    return guarded(lambda: take(session, name, action, *args))


def undo(session: Session) -> None:
    if session.done:
        step = session.done[-1]
        session.done = session.done[:-1]
        session.undone += (_now(session, step.name),)
        _return_to(session, step)


def redo(session: Session) -> None:
    if session.undone:
        step = session.undone[-1]
        session.undone = session.undone[:-1]
        session.done += (_now(session, step.name),)
        _return_to(session, step)


def buttons(session: Session) -> None:
    for word, steps, action in (("Undo", session.done, undo), ("Redo", session.undone, redo)):
        if steps:
            icon = f":material/{word.lower()}:"
            tip = f"{word}: {show.code(steps[-1].name)}"
            st.button(word, key=word, help=tip, icon=icon, type="tertiary", on_click=action, args=(session,))


def _now(session: Session, name: str) -> UndoStep:
    return UndoStep(name, session.review, dict(session.workspace.files), session.outline)


def _return_to(session: Session, step: UndoStep) -> None:
    session.workspace.files |= step.files
    session.workspace.keep(step.review)
    session.review = step.review
    session.outline = step.outline


def _files_held(session: Session) -> set[tuple[str, str]]:
    return {key for step in (*session.done, *session.undone) for key in step.files}
