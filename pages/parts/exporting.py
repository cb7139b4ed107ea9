"""The Export tab, and the log of earlier exports below it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from pages.parts import browser, next_steps, show, signing, uploads
from pages.parts.state import Exported, Session, setting
from riskcore import report
from riskcore.core.errors import InputError
from riskcore.core.stats import listed
from riskcore.io.parts import File
from riskcore.review import answers, approval, earlier, publishing
from riskcore.review.assessment import Assessment
from riskcore.review.file import Review, to_toml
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


def _bearing(review: Review) -> object:
    """Return all that an export's pass rests on. Signing changes none of it, and nor does anything that is typed."""
    recipes = [earlier.recipe(review, name) for name in review.datasets]
    tables = [(entry.sha256, entry.accepted) for entry in review.inputs]
    return recipes, tables, review.budget, review.adversary, review.facts, review.meetings


def _on_offer(session: Session) -> Exported | None:
    """Return the last export, unless the review is now of something else, or was rejected, or calls it destroyed."""
    review, exported = session.review, session.export
    if exported is None or _bearing(exported.publication.review) != _bearing(review):
        return None
    destroyed = answers.about_entry(exported.publication.entries[0])[1].key in review.log.confirmed
    return None if destroyed or review.decision.outcome == "rejected" else exported


def _export(session: Session) -> None:
    form = session.view.export_format
    with st.spinner("Writing the release, and auditing it"), session.exporting:
        if _on_offer(session):  # a double click runs this twice at once
            return
        before = session.workspace.log.entries()[-1:]
        done = publishing.publish(session.review, session.workspace, form)
        session.review = approval.amended(session.review, session.review.put("log.id", done.review.log.id))
        if done.export:
            session.export = Exported(form, done)
            _keep_for_later_attacks(session, done.export.files)
        if session.workspace.log.entries()[-1:] != before and session.workspace.log.entries()[-1].tells:
            browser.save_unasked(signing.REVIEW_FILE)
    if not done.export:
        show.banner(done.assessment.verdict, "Nothing was exported.", style="overall")
        show.notes(dict.fromkeys(one.text for one in done.assessment.every_objection if one.effect != "note"))


def _keep_for_later_attacks(session: Session, written: dict[str, bytes]) -> None:
    """A later export in this meeting is attacked together with this one's sources, and less its tables."""
    review, workspace = session.review, session.workspace
    files = [workspace.file(entry) for entry in review.of(*review.datasets)]
    files += [File.open(name, data) for name, data in written.items() if "_release" not in name]
    workspace.archive.files |= {file.sha256: file for file in files}


def _in_chosen_format(session: Session, exported: Exported) -> publishing.Publication:
    if (form := session.view.export_format) != exported.form:
        with st.spinner("Writing the same release in that format"), session.exporting:
            exported = Exported(form, publishing.in_format(exported.publication, session.workspace, form))
            session.export = exported
    return exported.publication


def _downloads(session: Session, done: publishing.Publication) -> None:
    assert done.export is not None
    audit = _written_up(session, done.assessment)
    st.markdown("**The audit of the exported files**")
    show.overall(audit)
    with st.container(horizontal=True):
        for name, data in done.export.files.items():
            st.download_button(f"Download {show.code(name)}", data, name, type="primary", on_click="ignore")
        browser.save_button("Its report", "release_report.html", lambda: report.render(audit))
        browser.save_button("Its review file", "release_review.toml", lambda: to_toml(audit.review))
    findings = [result.finding for result in audit.results]
    show.notes(dict.fromkeys([*(text for found in findings for text in (found.reason, *found.warnings)), *done.notes]))
    needed = (entry.name for entry in (*audit.review.files, *audit.review.sources))
    private = dict.fromkeys(name for name in needed if name not in done.files)
    show.text(f"To check this release again, its review file also needs {listed(private, 30)}. Keep them to yourself.")


def _written_up(session: Session, audit: Assessment) -> Assessment:
    """Return the audit with what has been written or signed since the export."""
    now = session.review
    review = audit.review.replace(title=now.title, impact=now.impact, provenance=now.provenance)
    if approval.stands(now, session.workspace):
        review = review.put("origin.decision", now.decision)
    return replace(audit, review=review)


def _log(session: Session) -> None:
    log = session.workspace.log
    if answers.log_is_missing(session.review, log):
        st.markdown("**The review's log is missing**")
        uploads.uploader(
            session, "Its log, or its latest copy", partial(uploads.take_logs, session), types=uploads.SAVED
        )
        next_steps.confirm_button(session, None, answers.log_lost(session.review.log.id), "log")
    if not (entries := [entry for entry in log.entries() if entry.tells]):
        return
    st.markdown("**Earlier exports**")
    with st.container(horizontal=True, vertical_alignment="center"):
        show.text("The review holds this log, and is saved again after each export. Keep only its latest copy.")
        signing.save_review(session)
    st.caption("Each export counts against the next, unless it was of other people or was destroyed unpublished.")
    for entry in reversed(entries):
        _entry(session, entry)
    take = partial(_take_earlier_files, session)
    uploads.uploader(session, "An earlier source or table, if a verdict asks for one", take, several=True)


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


def _take_earlier_files(session: Session, files: Sequence[tuple[str, bytes]]) -> None:
    entries = session.workspace.log.entries()
    wanted = {sha256 for entry in entries for sha256 in (*entry.sources, *entry.files)}
    headings = [column for entry in entries for layout in entry.layouts for column in layout.columns]
    for name, data in files:
        file = File.open(name, data, headings)
        if file.sha256 not in wanted:
            raise InputError(f"{name} is in no export of the log, or has changed since. Supply it as it was.")
        session.workspace.archive.files[file.sha256] = file
