"""Suppliers: the verdict, the uniqueness table, the graph and the cost."""

import streamlit as st

from riskcore.review.assessment import run_suppliers
from riskcore.settings import LedgerControls
from riskcore.stats import percent
from riskcore.ui import charts, frame, network, show, supplier_tabs
from riskcore.ui.state import Session, current, setting


def suppliers(session: Session) -> None:
    study, result = session.desk.ledger(session.review), run_suppliers(session.review, session.desk)
    show.finding(result.finding)
    left, right = st.columns(2)
    with left:
        charts.spend_rounds(result.rounds, study.assess(LedgerControls(), 1).rounds, result.budget)
    with right:
        alone = result.sets["buyers"].to_numpy() == 1
        network.draw(study, result.graph, {"Exposed": (alone, charts.RED, "diamond")}, "graph")
    show.figures(
        {
            "spend kept": percent(result.cost["spend_kept"]),
            "spend kept exact": percent(result.cost["spend_kept_exact"]),
            "links kept": percent(result.cost["edges_kept"]),
            "links kept exact": percent(result.cost["edges_kept_exact"]),
        },
        {"spend kept exact": "Published under its supplier's one pseudonym and its own buyer."},
    )
    show.notes(result.finding.warnings)


def page(session: Session) -> None:
    frame.safely(suppliers, session)
    frame.tabs(session, "supplier tab", supplier_tabs.TABS)


def sidebar(session: Session) -> None:
    treatments = {"pool": "Pool as “other”", "drop-edges": "Drop their smallest links"}
    setting(
        st.selectbox,
        "Rare suppliers",
        "review.controls.ledger.treatment",
        options=list(treatments),
        format_func=treatments.get,
    )
    forms = {
        "supplier": "One per supplier",
        "buyer": "One per supplier and buyer",
        "row": "One per payment",
        "totals": "None: totals only",
    }
    setting(st.selectbox, "Pseudonyms", "review.controls.ledger.pseudonyms", options=list(forms), format_func=forms.get)
    setting(
        st.number_input,
        "Merge buyers, keeping the largest",
        "review.controls.ledger.keep_buyers",
        min_value=0,
        help="0 merges none.",
    )


frame.page("Suppliers", "Suppliers: which ones stand out?", page, "ledger", sidebar)
if not current().review.of("ledger"):
    supplier_tabs.calculator()
