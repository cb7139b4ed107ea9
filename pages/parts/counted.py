"""What a release of counts is made of: its days, the columns that split it, and the tables beside it."""

import datetime

import streamlit as st

from pages.parts import undo
from pages.parts.state import Session
from pages.parts.widgets import control, setting
from riskcore.attacks.counts.outcome import Counts
from riskcore.core.stats import spoken
from riskcore.kinds.counts.caps import with_best_caps
from riskcore.kinds.counts.controls import FURTHER
from riskcore.kinds.counts.variants import split_by
from riskcore.usefulness.columns import other_columns

DAYS = {"min_value": datetime.date(1900, 1, 1), "max_value": datetime.date(2200, 1, 1), "format": "YYYY-MM-DD"}
BESIDE = {"where": "Where, over all the time", "when": "When in the week", "flows": "Flows between areas"}


def draw(session: Session) -> None:
    dataset = session.in_view(Counts.form)
    if dataset is None or not session.review.of(dataset):
        return
    review = session.review_for(Counts.form)
    source = session.workspace.source(review, dataset)
    controls = review.controls.of(dataset)
    counting = controls.counts
    path = f"review.controls.{dataset}.counts"
    has_journeys = source.kind.journeys(source) is not None

    def split(names: list[str]) -> None:
        session.put(path, split_by(source, counting, names))

    def add(names: list[str]) -> None:
        session.put(f"{path}.more", [FURTHER[name] for name in names])

    with st.container(horizontal=True, vertical_alignment="bottom"):
        setting(st.date_input, "First day counted", f"{path}.first_day", value=None, **DAYS)
        setting(st.date_input, "Last day counted", f"{path}.last_day", value=None, **DAYS)
        if columns := list(dict.fromkeys([*other_columns(source), *counting.by])):
            control(st.multiselect, "Split by", counting.by, split, "split by", options=columns, format_func=spoken)
        offered = ["where", *["when"] * bool(source.table.times), *["flows"] * has_journeys]
        present = [table.replace(resolution=None, cap=None) for table in counting.more]
        beside = [name for name in offered if FURTHER[name] in present]
        control(st.multiselect, "Further tables", beside, add, "further", options=offered, format_func=BESIDE.get)
    with st.container(horizontal=True, vertical_alignment="center"):
        if has_journeys:
            setting(st.checkbox, "Count flows between areas", f"{path}.flows")
        if controls.is_noisy and source.table.intake.owner:

            def fit() -> None:
                session.put(path, with_best_caps(source, controls).counts)

            st.button("Choose the cap that suits the table", on_click=undo.undoable(session, "choosing the cap", fit))
    st.caption("Under noise, small cells can be published only if your zones and these days list them all.")
