"""Parts of a page that fill in while the background works, and then stop asking."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from pages.parts import show
from pages.parts.state import current

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
PAGES_DRAWN = "pages drawn"


def has_a_browser() -> bool:
    return st.context.url is not None


def page_is_drawn() -> None:
    """Count a whole page, and note what it was drawn for."""
    st.session_state[PAGES_DRAWN] = st.session_state.get(PAGES_DRAWN, 0) + 1
    st.session_state["drawn for"] = _in_hand()


def _in_hand() -> tuple[object, ...]:
    session = current()
    return session.review, session.view, st.session_state.get("last_move")


def filling(key: str, draw: Callable[[], bool], every_ms: int = 600) -> None:
    """Draw something, and draw it again for as long as it returns that more is to come.

    It is alone in a container. Streamlit drops what it has not yet sent of a fragment that is about to run again,
    and a browser that is then sent the element after the gap goes blank for good.
    """
    with st.container(key=f"filling-{key}"):
        _fragment(key, draw, every_ms)


@st.fragment
def _fragment(key: str, draw: Callable[[], bool], every_ms: int) -> None:
    if not current().is_drawing and st.session_state.get("drawn for") != _in_hand():
        st.rerun()  # a change came with this part's request, and the rest of the page has missed it
    more = False
    with show.problems():
        more = draw()
    turn = st.session_state[f"{key} turn"] = st.session_state.get(f"{key} turn", 0) + 1
    with st.container(key=f"asking {key}"):
        asking = st.components.v2.component("riskcore_live", js=SCRIPT)
        data = {"more": more, "every_ms": every_ms, "turn": turn}
        asking(key=f"{key} asking", data=data, height=0, on_again_change=lambda: None)
