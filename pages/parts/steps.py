"""The way through a meeting, in the sidebar: data, risks, trade-offs, decision."""

import streamlit as st

from pages.parts import uploads
from pages.parts.addresses import PAGES
from pages.parts.state import Session
from riskcore.attacks import ATTACKS
from riskcore.review import approval

DONE = ":material/check_circle:"
TO_DO = ":material/radio_button_unchecked:"


def draw(session: Session, page: str) -> None:
    """Draw each step and whether it is done. Under the risks are the attacks that apply, and the one in view."""
    review = session.review
    files = [entry.key for entry in review.inputs]
    titles = [attack.title for attack in ATTACKS]
    has_data = bool(review.datasets) and not uploads.lacks_files(session, None)
    is_decided = has_data and approval.stands(review, session.workspace)
    if has_data and page in ("Overview", *titles):
        session.in_sight["risks"] = files
    with st.container(gap=None, key="pages"):
        _step("Data", "1. Data", has_data)
        _step("Overview", "2. Risks: Overview", session.in_sight.get("risks") == files)
        with st.container(gap=None, key="attack pages"):
            for attack in ATTACKS:
                if review.published_as(attack.form) or attack.title == page:
                    st.page_link(PAGES[attack.title], label=attack.title)
        _step("Trade-offs", "3. Trade-offs", is_decided or (has_data and _is_known_to_pass(session)))
        _step("Decision", "4. Decision", is_decided)


def _step(page: str, label: str, done: bool) -> None:
    st.page_link(PAGES[page], label=label.replace(".", "\\."), icon=DONE if done else TO_DO)


def _is_known_to_pass(session: Session) -> bool:
    """Return whether a sweep has found each dataset's present setting to pass."""
    review = session.review
    sweeps = (session.sweeps.of_exports(review, session.workspace, name) for name in review.datasets)
    return all((tried := sweep.tried.get(sweep.controls)) and tried.verdict == "pass" for sweep in sweeps)
