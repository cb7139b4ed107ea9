"""What the release is for. Usefulness is measured on that, and the search serves it."""

import streamlit as st

from pages.parts.state import Session
from pages.parts.widgets import number, setting
from riskcore.core.stats import spoken
from riskcore.protect.cost import QUESTIONS
from riskcore.review.sweep import Sweep
from riskcore.usefulness.columns import other_columns


def draw(session: Session, sweep: Sweep) -> None:
    analysis = session.review.analysis
    now = sweep.judge(sweep.controls, in_full=True)
    asked = [answer.question for answer in now.cost.answers] if now else []
    questions = list(dict.fromkeys([*(asked or QUESTIONS), *analysis.preserve]))
    source = sweep.source
    columns = other_columns(source) if sweep.controls.takes_rules else []
    quiet = {"label_visibility": "collapsed"}
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="purpose"):
        setting(st.text_input, "What it is for", "review.impact.purpose", placeholder="What is it for?", **quiet)
        choices = {"options": questions, "format_func": QUESTIONS.get, "placeholder": "Questions that matter, in order"}
        setting(st.multiselect, "Questions that matter", "review.analysis.preserve", **choices, **quiet)
        if columns:
            names = list(dict.fromkeys([*columns, *analysis.columns]))
            choices = {"options": names, "format_func": spoken, "placeholder": "Columns that matter"}
            setting(st.multiselect, "Columns that matter", "review.analysis.columns", **choices, **quiet)
        if source.table.places:
            with st.popover("More", width="content"):
                _in_detail(session, columns)


def _in_detail(session: Session, columns: list[str]) -> None:
    unset = {"value": None, "placeholder": "to suit the data"}
    number("Analysts count in squares of (m)", "review.analysis.area_m", 50.0, None, 250.0, **unset)
    if columns:
        names = list(dict.fromkeys([*columns, *filter(None, [session.review.analysis.column])]))
        setting(st.selectbox, "They also want the", "review.analysis.statistic", options=["median", "total"])
        setting(st.selectbox, "of this column, by area", "review.analysis.column", options=names, index=None)
