"""The depth below the chart of who is singled out."""

import streamlit as st

from pages.parts import panels, show
from pages.parts.state import Session, number
from riskcore.attacks.identify import follow_up
from riskcore.attacks.identify.outcome import Identify


def each_attack(session: Session, result: Identify) -> None:
    show.listing(result.listings()[0])
    st.caption(
        "Moments: the adversary knows where a person was that many times, and only their trace fits. "
        "Home and work: the same from two addresses, among the people who have both. "
        "Relinked: where pseudonyms change, how often the adversary finds the same person's next one."
    )


def each_control(session: Session, result: Identify) -> None:
    with st.spinner("Attacking again under each control"):
        rows, controls = follow_up.each_control(result)
    show.text("Blur seldom hides a trace. These publish less of it. Click one to use it.")
    headings = {"name": "Control", "verdict": "Verdict", "alone": "Found from known moments %"}
    headings |= {"home_and_work": "From home and work %", "relinked": "Pseudonyms rejoined %", "kept": "Events kept %"}
    now = controls.index(result.release.controls) if result.release.controls in controls else None
    rows["verdict"] = rows["verdict"].map(show.MARKS)
    panels.pick("trace controls", rows, headings, now, lambda row: session.put("review.controls.traces", controls[row]))


def adversary(session: Session, result: Identify) -> None:
    with st.container(horizontal=True):
        number("Places and times that the adversary knows", "review.facts.known_points", 1, 5, 1)
        panels.share(session, "Budget: singled out", "review.budget.singled_out")
        panels.share(session, "Budget: guessed right", "review.budget.pi_guess", help="Shared with the join.")


TABS = {"Adversary": adversary, "What would help": each_control, "For specialists": each_attack}
