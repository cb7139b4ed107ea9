"""The Export tab, and the log of earlier exports below it."""

from functools import partial

import streamlit as st

from pages.parts import browser, next_steps, show, signing, uploads
from pages.parts.state import Exported, Session
from pages.parts.widgets import setting
from riskcore import report
from riskcore.core.stats import listed
from riskcore.review import after_export, answers, approval, pack, publishing
from riskcore.review.file import to_toml
from riskcore.review.log import Entry
from riskcore.review.writing import Format

FORMATS: dict[Format, str] = {"csv": "CSV", "geoparquet": "GeoParquet", "gpkg": "GeoPackage"}


def draw(session: Session) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        setting(st.selectbox, "Format", "view.export_format", options=FORMATS, format_func=FORMATS.get, width=200)
        idle = not session.review.datasets or _on_offer(session) is not None
        clicked = st.button("Export the release", type="primary", disabled=idle)
    if clicked:
        _export(session)
    if exported := _on_offer(session):
        _downloads(session, _in_chosen_format(session, exported))
    _log(session)


def _on_offer(session: Session) -> Exported | None:
    """Return the last export, if it may still be handed out."""
    exported = session.export
    return exported if exported and after_export.still_stands(exported.publication, session.review) else None


def _export(session: Session) -> None:
    file_format = session.view.export_format
    with st.spinner("Writing the release, and auditing it"), session.exporting:
        if _on_offer(session):  # a double click runs this twice at once
            return
        last_before = session.workspace.log.entries()[-1:]
        publication = publishing.publish(session.review, session.workspace, file_format)
        session.review = approval.amended(session.review, session.review.put("log.id", publication.review.log.id))
        if publication.export:
            session.export = Exported(file_format, publication)
            after_export.keep_for_later_attacks(session.review, session.workspace, publication.export.files)
        last = session.workspace.log.entries()[-1:]
        if last != last_before and last[0].tells:
            browser.save_unasked(signing.REVIEW_FILE)
    if not publication.export:
        show.banner(publication.assessment.verdict, "Nothing was exported.", style="overall")
        objections = publication.assessment.every_objection
        show.notes(dict.fromkeys(objection.text for objection in objections if objection.effect != "note"))


def _in_chosen_format(session: Session, exported: Exported) -> publishing.Publication:
    file_format = session.view.export_format
    if file_format != exported.file_format:
        with st.spinner("Writing the same release in that format"), session.exporting:
            exported = Exported(file_format, publishing.in_format(exported.publication, session.workspace, file_format))
            session.export = exported
    return exported.publication


def _downloads(session: Session, publication: publishing.Publication) -> None:
    assert publication.export is not None
    audit = after_export.written_up(publication.assessment, session.review, session.workspace)
    st.markdown("**The audit of the exported files**")
    show.overall(audit)
    files = publication.export.files | publication.export.papers
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button("Download the release", pack.zipped(files), "release.zip", type="primary", on_click="ignore")
        show.text(f"It holds only what may be published: {listed(files, 8)}.")
    if session.view.export_format == "gpkg" and any(name.endswith(".csv") for name in files):
        st.caption("A table with no positions can't be a GeoPackage, so it is written as CSV.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("For your own records:", width="content")
        browser.save_button("Its report", "release_report.html", lambda: report.render(audit))
        browser.save_button("Its review file", "release_review.toml", lambda: to_toml(audit.review))
    said = [text for result in audit.results for text in (result.finding.reason, *result.finding.warnings)]
    show.notes(dict.fromkeys([*said, *publication.notes]))
    needed = (entry.name for entry in (*audit.review.files, *audit.review.sources))
    private = dict.fromkeys(name for name in needed if name not in publication.files)
    show.text(f"To check this release again, its review file also needs {listed(private, 30)}. Keep them to yourself.")


def _log(session: Session) -> None:
    log = session.workspace.log
    if answers.log_is_missing(session.review, log):
        st.markdown("**The review's log is missing**")
        take_logs = partial(uploads.take_logs, session)
        uploads.uploader(session, "Its log, or its latest copy", take_logs, types=uploads.SAVED)
        next_steps.confirm_button(session, None, answers.log_lost(session.review.log.id), "log")
    entries = [entry for entry in log.entries() if entry.tells]
    if not entries:
        return
    st.markdown("**Earlier exports**")
    with st.container(horizontal=True, vertical_alignment="center"):
        show.text("The review holds this log, and is saved again after each export. Keep only its latest copy.")
        signing.save_review(session)
    st.caption("Each export counts against the next, unless it was of other people or was destroyed unpublished.")
    for entry in reversed(entries):
        _entry(session, entry)
    take = partial(after_export.take_earlier_files, session.workspace)
    uploads.uploader(session, "An earlier source or table, if a verdict asks for one", take)


def _entry(session: Session, entry: Entry) -> None:
    days = " to ".join(dict.fromkeys(str(moment.date()) for moment in entry.period or ()))
    facts = [f"the {entry.dataset}", days, f"ε = {entry.epsilon:g}" if entry.epsilon else "", listed(entry.paths, 2)]
    with st.container(horizontal=True, vertical_alignment="center"):
        show.text(f"{entry.date}: {', '.join(filter(None, facts))}")
        questions = dict(zip(("Other people", "Destroyed unpublished"), answers.about_entry(entry), strict=True))
        if given := [label for label, question in questions.items() if question.key in session.review.log.confirmed]:
            st.caption(f"Not counted: {given[0].lower()}.")
            return
        for label, question in questions.items():
            next_steps.confirm_button(session, None, question, entry.dataset, label)
