"""The entry point, and every attack's verdict on one screen."""

from typing import Any

import streamlit as st

from pages.parts import frame, show
from pages.parts.addresses import PAGES
from pages.parts.state import Session
from riskcore.attacks import ATTACKS
from riskcore.attacks.outcome import Outcome
from riskcore.core.stats import percent
from riskcore.kinds import Dataset
from riskcore.review.assessment import assess


def screen(session: Session) -> None:
    whole = st.container(key="overall")  # filled last, so that the first attack's verdict need not wait for the others
    with st.container(key="attacks"):
        for attack in ATTACKS:
            for dataset in session.review.published_as(attack.form):
                with show.problems():
                    row(session, attack, dataset)
    with whole, show.problems():
        show.overall(session.assessment(verdict_only=True))
    if not session.review.datasets:
        st.page_link(PAGES["Data"], label="Upload a file, or take the sample", icon=":material/upload:")


def row(session: Session, attack: type[Outcome[Any]], dataset: Dataset) -> None:
    """Draw one attack on one dataset: its name, its verdict, and its figure against the budget."""
    name, words, figure = st.columns([3, 10, 4], vertical_alignment="center")
    name.page_link(PAGES[attack.title], label=f"**{attack.title}**", icon=":material/chevron_right:")
    name.caption(attack.question)
    with words:
        result = assess(session.review, session.workspace, dataset=dataset, first=attack, verdict_only=True).results[0]
        if dataset == session.view.dataset:  # its figure stands beside the sliders', which know all four answers
            result = result.at_its_worst(session.risk(result))
        kept = f"{percent(result.account.cost.kept)} of the {dataset} kept."
        show.banner(result.finding.verdict, result.finding.reason, kept, style="row")
    with figure:
        show.gauge(result.finding)
        if result.finding.verdict != "pass" and st.button("See the trade-offs", key=f"trade {result.key}"):
            session.put("view.dataset", dataset)
            st.switch_page(PAGES["Trade-offs"])


frame.page("Overview", "Is it safe to publish?", screen)
