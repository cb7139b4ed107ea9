"""Tabs, of which only the open one is computed: a slider step should not pay for what nobody is looking at."""

from collections.abc import Callable, Mapping

import streamlit as st

from pages.parts import show
from pages.parts.state import Session
from riskcore.review.workspace import AnyOutcome

Panel = Callable[[Session, AnyOutcome], None]


def draw(session: Session, key: str, bodies: Mapping[str, Callable[[Session], None]]) -> None:
    if session.in_sight.get(key) in bodies:
        st.session_state.setdefault(key, session.in_sight[key])  # after a reload, or a visit to another page
    for tab, (name, body) in zip(st.tabs(list(bodies), key=key, on_change="rerun"), bodies.items(), strict=True):
        if tab.open:
            session.in_sight[key] = name
            with tab, show.problems():
                body(session)


def of_attack(session: Session, attack: type[AnyOutcome], panels: Mapping[str, Panel[AnyOutcome]]) -> None:
    """Draw the tabs of an attack's page. They stay after a failure above them, as they hold what may mend it."""

    def given_the_outcome(panel: Panel[AnyOutcome]) -> Callable[[Session], None]:
        return lambda session: panel(session, session.outcome(attack))

    draw(session, f"{attack.key} tab", {name: given_the_outcome(panel) for name, panel in panels.items()})


def one_of(key: str, panels: Mapping[str, Panel[AnyOutcome]]) -> Panel[AnyOutcome]:
    """Return a panel that offers several, one step further in than the tabs."""

    def chosen(session: Session, outcome: AnyOutcome) -> None:
        names = list(panels)
        st.session_state.setdefault(key, names[0])
        name = st.pills("Show", names, required=True, key=key, label_visibility="collapsed")
        panels[name or names[0]](session, outcome)

    return chosen
