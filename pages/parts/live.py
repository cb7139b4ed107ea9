"""Parts of a page that fill in while the background works, and then stop asking."""

from collections.abc import Callable

import streamlit as st

from pages.parts import show

# It holds back while a slider's move is on its way, and in a tab that nobody sees.
SCRIPT = """export default function ({ data, setTriggerValue }) {
  let timer;
  const ask = () => {
    if (document.body.dataset.stale || document.hidden) timer = setTimeout(ask, data.every_ms);
    else setTriggerValue("again", Date.now());
  };
  if (data.more) timer = setTimeout(ask, data.every_ms);
  return () => clearTimeout(timer);
}"""


def has_a_browser() -> bool:
    return st.context.url is not None


@st.fragment
def filling(key: str, draw: Callable[[], bool], every_ms: int = 600) -> None:
    """Draw something, and draw it again for as long as it returns that more is to come."""
    more = False
    with show.problems():
        more = draw()
    turn = st.session_state[f"{key} turn"] = st.session_state.get(f"{key} turn", 0) + 1
    with st.container(key=f"asking {key}"):
        asking = st.components.v2.component("riskcore_live", js=SCRIPT)
        data = {"more": more, "every_ms": every_ms, "turn": turn}
        asking(key=f"{key} asking", data=data, height=0, on_again_change=lambda: None)
