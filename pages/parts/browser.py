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
from pages.parts.meetings import KEPT_HOURS, Meetings, repeat
from pages.parts.state import Session, current, fresh, guarded, reported, sample
from riskcore.cli.app import stop_address_lookups
from riskcore.kinds import DATASETS

SCRIPT = Path(__file__).with_name("browser.js").read_text(encoding="utf-8")
SWEEP_S = 5
GONE = (
    "This tab's meeting is no longer in memory: the app was restarted, or the tab was away for too long "
    f"(at most {KEPT_HOURS} hours). Its settings were read from the address."
)


@st.cache_resource(show_spinner=False)
def meetings() -> Meetings:
    """Return the server's one store of meetings, and start the thread that expires them."""
    stop_address_lookups()  # `streamlit run` goes past the command, which does this before the server starts
    runtime, usual = Runtime.instance(), sample()[0]
    kept = Meetings(
        runtime.is_active_session,
        lambda session: session.review.replace(controls=usual.controls) != usual or bool(session.done),
    )

    def release_closed_tabs() -> None:
        runtime._session_mgr.num_sessions()  # Streamlit lets go of closed tabs only when it next counts them

    threading.Thread(target=repeat, args=([release_closed_tabs, kept.sweep], SWEEP_S), daemon=True).start()
    return kept


def _component(key: str, data: dict[str, Any], **options: Any) -> Any:
    return st.components.v2.component("riskcore_browser", js=SCRIPT)(key=key, data=data, height=0, **options)


def _connection() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def meeting() -> Session:
    """This tab's session. A new connection first asks the tab for its secret, which ends the run."""
    state = st.session_state
    if "secret" in state and not meetings().holds(state["secret"], _connection()):
        state.clear()
    if st.context.url is None:  # no browser, as under a test
        if "session" not in state:
            state["session"] = _opened(fresh(), new=True)
        return current()
    if "secret" not in state:
        held = _component("greeting", {"ask": _connection()}, on_answer_change=lambda: None).get("answer") or {}
        if held.get("to") != _connection():
            st.stop()
        found = meetings().resume(str(held.get("secret")), _connection())
        session = _opened(found[0] if found else fresh(), new=not found)
        if held.get("secret") and not found and uploads.missing(session):
            session.problem = GONE
        state.update(session=session, secret=found[1] if found else meetings().keep(session, _connection()))
    return current()


def _opened(session: Session, *, new: bool) -> Session:
    """An address that is not the meeting's own is a link to follow."""
    asked = st.query_params.to_dict()
    if asked.get("of") in DATASETS:
        session.put("view.dataset", asked["of"])
    asked.pop("of", None)
    if not link.is_link(asked) or asked == _address(session):
        return session
    review, session.problem = link.read(asked, sample()[0])
    if review.files and [entry.name for entry in review.files] == [entry.name for entry in session.review.files]:
        review = link.on_the_files_of(session.review, review)
    if new:
        uploads.open_review(session, review)
    else:
        undo.take(session, "following the link", uploads.open_review, session, review)
    return session


def _address(session: Session) -> dict[str, str]:
    """A log with nothing in it holds nobody back, so the link need not name it."""
    review, log = session.review, session.workspace.log
    if review.log.id in log.ids() and not any(entry.tells for entry in log.entries()):
        review = review.put("log.id", "")
    return link.address(review, sample()[0])


def follow(session: Session) -> None:
    """The tab is given its secret, and the address follows the settings."""
    if "secret" in st.session_state:
        _component("secret keeper", {"secret": st.session_state["secret"]})
    review, chosen = session.review, session.view.dataset
    several = chosen and chosen in review.published_as(review.controls.form(chosen))[1:]
    wanted = ({"of": str(chosen)} if several else {}) | _address(session)
    if st.query_params.to_dict() != wanted:
        st.query_params.from_dict(wanted)


def end_meeting() -> None:
    """A button's callback. The next run finds no meeting under the secret, and starts afresh."""
    meetings().forget(st.session_state.get("secret", ""))
    st.query_params.clear()


def save_unasked(name: str) -> None:
    """Have the `save_button` of this file save it when it is next drawn."""
    st.session_state.setdefault("saving", {})[name] = secrets.token_hex(8)


def save_button(label: str, name: str, make: Callable[[], str], before: Callable[[], None] | None = None) -> None:
    """Streamlit's own button fetches its file while the page is still taking in what was typed. This one waits."""
    key, pending = f"save {name}", st.session_state.setdefault("saving", {})

    def clicked() -> None:
        if before:
            before()
        save_unasked(name)

    def saved() -> None:
        if (reported(f"{key} file") or {}).get("saved") == pending.get(name):
            pending.pop(name, None)

    with st.container(width="content", gap=None):
        st.button(label, key=key, on_click=guarded(clicked))
        if name in pending:
            file = {"id": pending[name], "name": name, "text": make()}
            _component(f"{key} file", {"file": file}, on_saved_change=saved)
