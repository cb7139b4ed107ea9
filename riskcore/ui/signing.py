"""Sign the review, save it, and export the release."""

from collections.abc import Callable
from typing import get_args

import streamlit as st

from riskcore import report
from riskcore.review import export as exporting
from riskcore.review.assessment import lapsed
from riskcore.review.file import Conclusion, to_toml
from riskcore.review.writing import Format
from riskcore.stats import listed
from riskcore.ui import show
from riskcore.ui.state import Session, control, setting

FORMATS: dict[Format, str] = {"csv": "CSV", "geoparquet": "GeoParquet", "gpkg": "GeoPackage"}


def _download(label: str, name: str, data: bytes | str | Callable[[], str]) -> None:
    st.download_button(label, data, name, on_click="ignore")


def sign(session: Session) -> None:
    def decide(outcome: Conclusion) -> None:
        session.review = session.review.decided(outcome)

    decision, parts = session.review.decision, lapsed(session.review, session.workspace)
    void = decision.approves and (bool(parts) or not decision.signed)
    if void:
        why = f"The {listed(parts)} changed after it was signed." if parts else "It was never signed."
        show.text(f"The approval does not stand. {why} Choose an outcome to sign for what is on screen now.")
    with st.container(horizontal=True):
        setting(st.text_input, "Title", "review.title")
        control(
            st.selectbox, "Outcome", None if void else decision.outcome, decide, "outcome", options=get_args(Conclusion)
        )
        setting(st.text_input, "Approver", "review.decision.approver")
        setting(st.date_input, "Next review", "review.decision.next_review")
    with st.container(horizontal=True):
        setting(st.text_area, "Conditions", "review.decision.conditions")
        setting(st.text_area, "Accepted risks", "review.decision.accepted_risks")
    setting(
        st.checkbox, "Gate every line of the budget", "review.budget.strict", help="Otherwise the later ones only warn."
    )
    # Each is made when it is clicked, so that it holds what was typed a moment before.
    with st.container(horizontal=True):
        _download("Save the review", "review.toml", lambda: to_toml(session.review))
        _download("Download the report", "report.html", lambda: report.render(session.assessment()))
        _download(
            "Download the internal report",
            "report_internal.html",
            lambda: report.render(session.assessment(), internal=True),
        )
    st.caption(
        "The report is safe to circulate. The internal one names the worst records, pairs and suppliers. "
        "Keep the review beside its files, so that it can be checked again."
    )


def export(session: Session) -> None:
    show.notes(exporting.notes(session.review))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form = st.selectbox("Format", list(FORMATS), format_func=FORMATS.__getitem__, width=200)
        current = session.export is not None and session.export[:2] == (session.review, form)
        if st.button("Export the release", type="primary", disabled=not session.review.datasets) and not current:
            with st.spinner("Writing the release, and auditing it"):
                session.export = session.review, form, exporting.export(session.review, session.workspace, form)
            session.exports, current = session.exports + 1, True
    if session.export is None or not current:
        return
    done = session.export[2]
    if session.exports > 1:
        show.problem(f"This is export number {session.exports} of this meeting. Publish only one of each dataset.")
    st.markdown("**The audit of the exported files**")
    show.overall(done.assessment)
    findings = [result.finding for result in done.assessment.results]
    show.notes(dict.fromkeys(text for found in findings for text in (found.reason, *found.warnings)))
    with st.container(horizontal=True):
        for name, data in done.files.items():
            _download(f"Download {show.code(name)}", name, data)
        _download("Its report", "release_report.html", lambda: report.render(done.assessment))
        _download("Its review file", "release_review.toml", to_toml(done.assessment.review))
    st.caption("To check it again against the same adversary, keep the source files and any table of targets at hand.")
