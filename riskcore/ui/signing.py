"""Sign the review, save it, and export the release."""

from collections import Counter
from functools import partial
from typing import get_args

import streamlit as st

from riskcore import report
from riskcore.review import export as exporting
from riskcore.review import log
from riskcore.review.assessment import lapsed
from riskcore.review.file import Conclusion, to_toml
from riskcore.review.signing import decided
from riskcore.review.writing import Format
from riskcore.settings import DATASETS
from riskcore.stats import listed
from riskcore.ui import panels, show
from riskcore.ui.browser import save_button
from riskcore.ui.state import Session, control, number, setting

FORMATS: dict[Format, str] = {"csv": "CSV", "geoparquet": "GeoParquet", "gpkg": "GeoPackage"}
IMPACT = {"purpose": "Why publish it", "harms": "Who could be harmed, and how", "why_budget": "Why this budget"}


def _take_what_is_typed(session: Session) -> None:
    """A click can overtake the callback of the box that it took the cursor from."""
    for path, text in st.session_state.to_dict().items():
        if isinstance(text, str) and path.startswith(("review.title", "review.decision.", "review.impact.")):
            session.put(path, text)


def _save_log(session: Session) -> None:
    if held := session.workspace.log.data():
        tip = "It counts the privacy loss that exports have spent. Keep it beside the review, and open both together."
        st.download_button("Save the log of exports", held, log.NAME, help=tip, on_click="ignore")


def sign(session: Session) -> None:
    def decide(outcome: Conclusion) -> None:
        session.review = decided(session.review, session.workspace, outcome)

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
        for name, label in IMPACT.items():
            setting(st.text_area, label, f"review.impact.{name}", placeholder="For the report's impact assessment")
    with st.container(horizontal=True):
        setting(st.text_area, "Conditions", "review.decision.conditions")
        setting(st.text_area, "Accepted risks", "review.decision.accepted_risks")
    with st.expander("What the approval covers"), st.container(horizontal=True):
        number("Later, rows per day may differ by this factor", "review.tolerances.rows", 1.0, None, 0.1)
        panels.share(session, "Rows that may lie elsewhere", "review.tolerances.area")
    save = partial(save_button, before=partial(_take_what_is_typed, session))
    with st.container(horizontal=True):
        save("Save the review", "review.toml", lambda: to_toml(session.review))
        save("Download the report", "report.html", lambda: report.render(session.assessment()))
        internal = partial(report.render, internal=True)
        save("Download the internal report", "report_internal.html", lambda: internal(session.assessment()))
        _save_log(session)
    st.caption(
        "The report is safe to circulate. The internal one names the worst records, pairs and suppliers. "
        "Keep the review beside its files, so that it can be checked again."
    )


def export(session: Session) -> None:
    show.notes(exporting.notes(session.review))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        setting(st.selectbox, "Format", "view.export_format", options=FORMATS, format_func=FORMATS.get, width=200)
        wanted = session.review, (form := session.view.export_format)
        current = session.export is not None and session.export[:2] == wanted
        if st.button("Export the release", type="primary", disabled=not session.review.datasets) and not current:
            with st.spinner("Writing the release, and auditing it"), session.exporting:
                if not session.export or session.export[:2] != wanted:  # a double click runs this twice at once
                    session.export = *wanted, exporting.export(wanted[0], session.workspace, form)
                    session.exported += tuple(wanted[0].of(*wanted[0].datasets))
    if session.export is None or session.export[:2] != wanted:
        return
    done = session.export[2]
    times = Counter(entry.sha256 for entry in session.exported)
    if again := [entry.name for entry in session.review.of(*DATASETS) if times[entry.sha256] > 1]:
        show.problem(f"This meeting has exported {listed(again)} before. Publish only one export of each.")
    st.markdown("**The audit of the exported files**")
    show.overall(done.assessment)
    findings = [result.finding for result in done.assessment.results]
    show.notes(dict.fromkeys(text for found in findings for text in (found.reason, *found.warnings)))
    audit = done.assessment.review
    with st.container(horizontal=True):
        for name, data in done.files.items():
            st.download_button(f"Download {show.code(name)}", data, name, on_click="ignore")
        save_button("Its report", "release_report.html", lambda: report.render(done.assessment))
        save_button("Its review file", "release_review.toml", lambda: to_toml(audit))
        _save_log(session)
    private = dict.fromkeys(entry.name for entry in (*audit.files, *audit.sources) if entry.name not in done.files)
    show.text(f"To check this release again, its review file also needs {listed(private, 30)}. Keep them to yourself.")
