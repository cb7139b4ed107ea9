"""Singling out: one trace found, and how many people each attack picks out."""

import streamlit as st

from pages.parts import charts, frame, next_steps, show, tabs, trace_walks
from pages.parts.state import Session
from pages.parts.widgets import number, share
from riskcore.attacks.identify.outcome import Identify


def screen(session: Session) -> None:
    with show.problems():
        result = session.result(Identify)
        outcome = session.outcome(Identify)
        show.finding(result)
        next_steps.draw(session, result)
        with st.container(), show.problems():
            if session.view.walking:
                trace_walks.one_person(session, outcome)
            else:
                charts.before_and_now(outcome)
        show.risk(session.risk(result))
        show.cost(result)
    tabs.of_attack(session, Identify, {"Adversary": adversary, "For specialists": each_attack})


def adversary(session: Session, outcome: Identify) -> None:
    with st.container(horizontal=True):
        number("Places and times that the adversary knows", "review.facts.known_points", 1, 5, 1)
        share("Budget: singled out", "review.budget.singled_out")
        share("Budget: guessed right", "review.budget.pi_guess", help="Shared with the join.")


def each_attack(session: Session, outcome: Identify) -> None:
    show.listing(outcome.listings()[0])
    st.caption(
        "Moments: the adversary knows where a person was that many times, and only their trace fits. "
        "Home and work: the same from two addresses, among the people who have both. "
        "Relinked: where pseudonyms change, how often the adversary finds the same person's next one."
    )


frame.attack_page(Identify, screen)
