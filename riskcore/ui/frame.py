"""What every page has around it. A direct visit skips `app.py`, so each page calls this itself."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import streamlit as st

from riskcore.errors import InputError, unexpected
from riskcore.review.file import DATASETS, Dataset
from riskcore.ui import inputs, show, sliders
from riskcore.ui.state import Session, current, guarded, setting

PAGES = {
    "Overview": "app.py",
    "Data": "pages/data.py",
    "Join": "pages/join.py",
    "Co-location": "pages/colocation.py",
    "Suppliers": "pages/suppliers.py",
    "Decision": "pages/decision.py",
}
STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
Body = Callable[[Session], None]


def page(name: str, heading: str, body: Body, dataset: Dataset | None = None, sidebar: Body | None = None) -> None:
    """A page about one `dataset` has its sliders only, and offers the sample if the review has no such data."""
    st.set_page_config(f"{name} · Riskcore", layout="wide", initial_sidebar_state=270)
    st.html(f"<style>{STYLE}</style>")
    session = current()
    sliders.follow_url(session)
    with st.sidebar:
        with st.container(gap=None):
            for label, path in PAGES.items():
                st.page_link(path, label=label)
        sliders.draw(session, [dataset] if dataset else session.review.datasets or DATASETS)
        if sidebar:
            sidebar(session)
        setting(st.toggle, "Show identifiers", "view.reveal", help="A screen in a meeting is a release too.")
    st.title(heading + " (synthetic sample)" * inputs.uses_sample(session, dataset), anchor=False)
    with st.container():
        if session.problem:
            show.problem(session.problem)
            session.problem = None
        if dataset and dataset not in session.review.datasets:
            show.banner("none", f"This review has no {dataset}. Upload a file on the Data page, or try the sample.")
            st.button("Use the sample", on_click=guarded(inputs.use_sample), args=(session, dataset))
        else:
            safely(body, session)
    sliders.drawn()


def safely(body: Body, session: Session) -> None:
    """Bad input gets its message. Any other failure gets one that quotes no data."""
    try:
        body(session)
    except InputError as error:
        show.problem(str(error))
    except Exception as error:
        logging.getLogger("riskcore").error(unexpected(error))
        show.problem(unexpected(error))


def tabs(session: Session, key: str, bodies: Mapping[str, Body]) -> None:
    """Only the open tab is computed."""
    for tab, body in zip(st.tabs(list(bodies), key=key, on_change="rerun"), bodies.values(), strict=True):
        if tab.open:
            with tab:
                safely(body, session)


def mask_shape(session: Session) -> None:
    shapes = {"disc": "Disc", "donut": "Donut", "gaussian": "Gaussian", "grid": "Snap to grid"}
    setting(st.selectbox, "Mask shape", "review.controls.blur.mask", options=list(shapes), format_func=shapes.get)
