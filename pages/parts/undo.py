"""Take back a step that changed the files or many settings at once."""

import gc
from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.parts import show
from pages.parts.state import Session, Step, guarded

STEPS = 20
SETS_OF_FILES = 3  # files stay in memory for as long as a step can bring them back


def take(session: Session, name: str, action: Callable[..., object], *args: Any) -> None:
    """An action that fails changes nothing."""
    before = _now(session, name)
    try:
        action(*args)
    except Exception:
        _return_to(session, before)
        raise
    if _now(session, name) == before:
        return
    held = _files_held(session)
    steps = (*session.done, before)[-STEPS:]
    while len({frozenset(step.files) for step in steps}) > SETS_OF_FILES:
        steps = steps[1:]
    session.done, session.undone = steps, ()
    if held - _files_held(session):
        gc.collect()


def undoable(session: Session, name: str, action: Callable[..., object], *args: Any) -> Callable[[], None]:
    """A button's callback."""
    return guarded(lambda: take(session, name, action, *args))


def undo(session: Session) -> None:
    if session.done:
        step, session.done = session.done[-1], session.done[:-1]
        session.undone += (_now(session, step.name),)
        _return_to(session, step)


def redo(session: Session) -> None:
    if session.undone:
        step, session.undone = session.undone[-1], session.undone[:-1]
        session.done += (_now(session, step.name),)
        _return_to(session, step)


def buttons(session: Session) -> None:
    for word, steps, action in (("Undo", session.done, undo), ("Redo", session.undone, redo)):
        if steps:
            icon, tip = f":material/{word.lower()}:", f"{word}: {show.code(steps[-1].name)}"
            st.button(word, key=word, help=tip, icon=icon, type="tertiary", on_click=action, args=(session,))


def _now(session: Session, name: str) -> Step:
    return Step(name, session.review, dict(session.workspace.files), session.outline)


def _return_to(session: Session, step: Step) -> None:
    session.workspace.files |= step.files
    session.workspace.keep(step.review)
    session.review, session.outline = step.review, step.outline


def _files_held(session: Session) -> set[tuple[str, str]]:
    return {key for step in (*session.done, *session.undone) for key in step.files}
