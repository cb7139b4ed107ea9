"""Between a session and its browser tab: finding it again after a reload, its address, and files to save."""

import secrets
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from pages.parts import link, undo, uploads
from pages.parts.meetings import KEPT_HOURS, MeetingStore, repeat
from pages.parts.state import Session, current, fresh, sample_review
from pages.parts.widgets import guarded, on_report
from riskcore.cli.app import stop_address_lookups
from riskcore.kinds import DATASETS

SCRIPT = Path(__file__).with_name("browser.js").read_text(encoding="utf-8")
SWEEP_S = 5
GONE = (
    "This tab's meeting is no longer in memory: the app was restarted, or the tab was away for too long "
    f"(at most {KEPT_HOURS} hours). Its settings were read from the address."
)


@st.cache_resource(show_spinner=False)
def meetings() -> MeetingStore:
    """Return the server's one store of meetings, and start the thread that expires them."""
    stop_address_lookups()  # `streamlit run` goes past the command, which does this before the server starts
    runtime = Runtime.instance()
    sample = sample_review()

    def holds_work(session: Session) -> bool:
        return session.review.replace(controls=sample.controls) != sample or bool(session.done)

    store = MeetingStore(runtime.is_active_session, holds_work)

    def release_closed_tabs() -> None:
        runtime._session_mgr.num_sessions()  # Streamlit lets go of closed tabs only when it next counts them

    threading.Thread(target=repeat, args=([release_closed_tabs, store.sweep], SWEEP_S), daemon=True).start()
    return store


def _component(key: str, data: dict[str, Any], **options: Any) -> Any:
    return st.components.v2.component("riskcore_browser", js=SCRIPT)(key=key, data=data, height=0, **options)


def _connection() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def meeting() -> Session:
    """Return this tab's session. A new connection first asks the tab for its secret, which ends the run."""
    state = st.session_state
    if "secret" in state and not meetings().holds(state["secret"], _connection()):
        state.clear()
    if st.context.url is None:  # no browser, as under a test
        if "session" not in state:
            state["session"] = _opened(fresh(), new=True)
        return current()
    if "secret" not in state:
        session, secret = _greeted()
        state.update(session=session, secret=secret)
    return current()


def _greeted() -> tuple[Session, str]:
    """Return the meeting whose secret the tab holds, or else a new one, with the secret that it is now under."""
    answer = _component("greeting", {"ask": _connection()}, on_answer_change=lambda: None).get("answer") or {}
    if answer.get("to") != _connection():
        st.stop()
    if resumed := meetings().resume(str(answer.get("secret")), _connection()):
        session, secret = resumed
        return _opened(session, new=False), secret
    session = _opened(fresh(), new=True)
    if answer.get("secret") and uploads.missing(session):
        session.problem = GONE
    return session, meetings().keep(session, _connection())


def _opened(session: Session, *, new: bool) -> Session:
    """Return the session, having followed the address if that is a link and not the meeting's own."""
    asked = st.query_params.to_dict()
    if asked.get("of") in DATASETS:
        session.put("view.dataset", asked["of"])
    asked.pop("of", None)
    if not link.is_link(asked) or asked == _address(session):
        return session
    review, session.problem = link.read(asked, sample_review())
    if review.files and [entry.name for entry in review.files] == [entry.name for entry in session.review.files]:
        review = link.on_the_files_of(session.review, review)
    if new:
        uploads.open_review(session, review)
    else:
        undo.take(session, "following the link", uploads.open_review, session, review)
    return session


def _address(session: Session) -> dict[str, str]:
    """Return the page's parameters. A log with nothing in it holds nobody back, so the link need not name it."""
    review = session.review
    log = session.workspace.log
    if review.log.id in log.ids() and not any(entry.tells for entry in log.entries()):
        review = review.put("log.id", "")
    return link.address(review, sample_review())


def follow(session: Session) -> None:
    """Give the tab its secret, and make the address follow the settings."""
    if "secret" in st.session_state:
        _component("secret keeper", {"secret": st.session_state["secret"]})
    review = session.review
    dataset = session.view.dataset
    wanted = _address(session)
    if dataset and dataset in review.published_as(review.controls.form(dataset))[1:]:  # a page opens on the first
        wanted = {"of": dataset} | wanted
    if st.query_params.to_dict() != wanted:
        st.query_params.from_dict(wanted)


def end_meeting() -> None:
    """Forget this tab's meeting. The next run finds none under the secret, and starts afresh."""
    meetings().forget(st.session_state.get("secret", ""))
    st.query_params.clear()


def save_unasked(name: str) -> None:
    """Have the `save_button` of this file save it when it is next drawn."""
    st.session_state.setdefault("saving", {})[name] = secrets.token_hex(8)


def save_button(label: str, name: str, make: Callable[[], str], before: Callable[[], None] | None = None) -> None:
    """Draw a button that saves a file. Streamlit's own fetches it while the page is still taking in what was typed."""
    key = f"save {name}"
    pending = st.session_state.setdefault("saving", {})

    def clicked() -> None:
        if before:
            before()
        save_unasked(name)

    def saved(report: Any) -> None:
        if (report or {}).get("saved") == pending.get(name):
            pending.pop(name, None)

    with st.container(width="content", gap=None):
        st.button(label, key=key, on_click=guarded(clicked))
        if name in pending:
            file = {"id": pending[name], "name": name, "text": make()}
            _component(f"{key} file", {"file": file}, on_saved_change=on_report(f"{key} file", saved))
