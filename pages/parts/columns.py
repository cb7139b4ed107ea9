"""What the reviewer says of a file's columns: which are accepted for publication, and which the adversary has."""

from collections.abc import Collection, Sequence
from functools import partial

import streamlit as st

from pages.parts import show, uploads
from pages.parts.state import Session
from pages.parts.widgets import control
from riskcore.io.parts import Input
from riskcore.io.roles import match_column
from riskcore.review import editing


def accept(session: Session, entry: Input, among: Collection[str], names: Sequence[str]) -> None:
    """Accept just these for publication, of the columns that there was a choice `among`."""
    uploads.replace_input(session, entry, editing.accepting(entry, names, among))


def accepted(session: Session, entry: Input, among: Sequence[str], label: str, key: str) -> None:
    """Draw the choice of which of these columns are accepted."""
    now = [name for name in entry.accepted if name in among]
    control(st.multiselect, label, now, partial(accept, session, entry, among), key, options=among)


def accepted_attributes(session: Session, entry: Input) -> None:
    label = "Accepted for publication, even if the adversary doesn't know them"
    accepted(session, entry, entry.layout.all("attribute"), label, f"accepted {entry.key}")


def paired(session: Session, targets: Input) -> None:
    """Draw, for each attribute that the adversary's table seems to lack, the choice of its column there."""

    def pair(name: str, their_name: str | None) -> None:
        pairs = {ours: theirs for ours, theirs in (targets.paired | {name: their_name}).items() if theirs}
        uploads.replace_input(session, targets, targets.replace(paired=pairs))

    their_names = targets.layout.all("attribute")
    names = dict.fromkeys(name for entry in session.review.of("points") for name in entry.layout.all("attribute"))
    options = {"options": their_names, "index": None, "width": 260}
    with st.container(horizontal=True):
        for name in names:
            if not match_column(name, their_names):
                label = f"{show.code(name)} in the adversary's table"
                control(st.selectbox, label, targets.paired.get(name), partial(pair, name), f"pair {name}", **options)
