"""Co-location: two people who keep meeting, and the map of all who do."""

import streamlit as st

from riskcore.attacks.colocation import follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import EXPOSED
from riskcore.attacks.relinking import relinked
from riskcore.stats import counted, percent
from riskcore.ui import colocation_pairs, colocation_tabs, frame, panels, trace_walks
from riskcore.ui.state import Session

WATCHED_PAIRS = 50


def estimate(session: Session, result: Colocation) -> None:
    """The exact figure can't keep up with a hand, so the pairs exposed at earlier settings are scored on a sample."""
    events, watched, last = st.session_state.get("watched", (None, set(), None))
    notice, now = st.empty(), (result.release.controls, result.knowledge.meetings)
    if result.release.totals or relinked(result.release) is not None:  # joined traces differ at each setting
        return
    if events != id(result.source):
        watched = set()
    elif watched and last != now:
        exposed = f"about {follow_up.estimate(result, watched)} of the {counted(len(watched), 'known pair')} exposed"
        kept = f"{percent(result.release.share_kept)} kept"
        notice.html(f'<div class="estimate"><b>Estimate:</b> {exposed}; {kept}. Exact figures follow.</div>')
    found = result.having(EXPOSED).head(WATCHED_PAIRS - len(watched))
    st.session_state["watched"] = id(result.source), watched | set(zip(found["a"], found["b"], strict=True)), now
    notice.empty()


picture = panels.beside(trace_walks.one_pair, colocation_pairs.heatmap)
frame.attack_page(Colocation, picture, colocation_tabs.TABS, first=estimate)
