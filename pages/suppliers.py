"""Suppliers: one among its twins, and how much spend each piece of knowledge exposes. Totals look like counts."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from pages.parts import (
    charts,
    columns,
    count_walk,
    frame,
    network,
    next_steps,
    show,
    supplier_walk,
    tabs,
    totals,
    uniqueness_table,
    uploads,
)
from pages.parts.charts import Limit
from pages.parts.state import Session
from pages.parts.widgets import control, number, pick, row_of, setting, share
from riskcore.attacks.counts.follow_up import shares_telling
from riskcore.attacks.suppliers import follow_up
from riskcore.attacks.suppliers.fingerprints import KNOWLEDGE, MORE_CONTRACTS
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.attacks.suppliers.partial import supplying
from riskcore.attacks.suppliers.wording import SPELLINGS, SUPPLIERS, rounds_listing
from riskcore.core.stats import counted, listed, percent
from riskcore.kinds.ledger.controls import FINGERPRINTS

MOST_LISTED = 1000
KNOWN = FINGERPRINTS | {name: KNOWLEDGE[name] for name in MORE_CONTRACTS}
DEFENCES_IN_FULL = {
    "defence": "Defence",
    "exposed": "By buyers %",
    "exposed_fully": "+ rhythm, total %",
    "exposed_by_contract": "+ contract %",
    "exposed_by_two": "By 2 buyers %",
    "edges_kept_exact": "Links exact %",
    "buyers_lost": "Buyers lost",
    "k_holds": "Threshold confirmed",
    "false_edges": "False links",
}
PINNED = {
    "buyers_named": "Buyers named, at random",
    "supplier_share": "Suppliers picked out %",
    "spend_share": "Spend picked out %",
}
CLAIMS = {
    "round": "Round",
    "buyers_claimed": "Buyers",
    "claimed": "Suppliers",
    "correct": "Right",
    "precision": "Precision %",
    "spend_share": "Spend %",
}


def screen(session: Session) -> None:
    with show.problems():
        result = session.result(Suppliers)
        outcome = session.outcome(Suppliers)
        show.finding(result)
        next_steps.draw(session, result)
        with st.container(), show.problems():
            if session.view.walking:
                walk_through(session, outcome)
            else:
                picture(session, outcome)
        show.risk(session.risk(result))
        show.cost(result)
    depth = {
        "Every figure": every_figure,
        "Spellings": spellings,
        "A few buyers known": few_buyers_known,
        "Buyers under pseudonyms": seed_and_extend,
        "Defences in full": defences_in_full,
    }
    tabs.of_attack(
        session,
        Suppliers,
        {
            "Who is exposed": who_is_exposed,
            "Adversary": adversary,
            "For specialists": tabs.one_of("suppliers depth", depth),
        },
    )


def walk_through(session: Session, outcome: Suppliers) -> None:
    if outcome.release.totals:
        count_walk.walk(session, outcome, partial(labels_of_totals, session, outcome)).draw()
    else:
        supplier_walk.walk(session, outcome).draw()


def picture(session: Session, outcome: Suppliers) -> None:
    """Draw what the verdict rests on. Exact totals are not gated on membership, but on giving a supplier away."""
    if not outcome.release.totals:
        left, right = st.columns([9, 11])
        with left:
            network.draw(session, outcome)
        with right:
            uniqueness_table.draw(outcome)
    elif outcome.release.private:
        totals.advantages(outcome)
    else:
        ways = ["Under 3 suppliers", "Two hold nearly all", "By subtraction"]
        shares = shares_telling(outcome.table)
        measure = charts.bar_share_axis("Totals that give a supplier away")
        limit = Limit(0, "Budget 0 %")
        charts.rows("totals", ways, shares, map(percent, shares), measure, limit, height=totals.CHART_HEIGHT)


def labels_of_totals(session: Session, outcome: Suppliers, column: pd.Series) -> list[str]:
    """Return the buyers or the categories of a table of totals, as the room may see them."""
    if column.name == "buyer":
        return network.buyer_labels(session, outcome, pd.Index(column.astype("str")))
    if uploads.may_quote(session, outcome.source.dataset):
        return totals.labels(session, outcome, column)
    return [session.shown("Category", name) for name in column]


# Who is exposed


def who_is_exposed(session: Session, outcome: Suppliers) -> None:
    if outcome.release.totals:
        panels = {"Subtraction": totals.subtraction, "Noise and budget": noise_and_budget, "The table": the_table}
        tabs.one_of("totals depth", panels)(session, outcome)
        return
    left, right = st.columns(2)
    with left:
        charts.before_and_now(outcome)
    with right:
        largest_suppliers(session, outcome)


def largest_suppliers(session: Session, outcome: Suppliers) -> None:
    table = outcome.by_supplier()
    top = table.head(10)
    exposed = top["exposed"].sum()
    if top.empty:
        show.text("The ledger names no supplier.")
        return
    show.text(f"Exposed: {exposed} of the {counted(len(top), 'largest supplier')}. Click one to follow it.")
    if len(table) > MOST_LISTED and not st.toggle(f"List all {len(table):,}, not the {MOST_LISTED:,} largest"):
        table = table.head(MOST_LISTED)
    names = table["name"].tolist()
    rows = table.assign(name=[session.shown("Supplier", name) for name in names])
    headings = SUPPLIERS | {"falls": "Picked out by"}
    walk = supplier_walk.walk(session, outcome)
    followed = row_of(names, walk.example())
    pick("supplier list", rows, headings, followed, lambda row: walk.follow(names[row]), height=350)


def noise_and_budget(session: Session, outcome: Suppliers) -> None:
    left, right = st.columns(2)
    with left:
        totals.noise_bound(outcome)
    with right:
        totals.explain_epsilon()
        with st.container(horizontal=True):
            totals.noise_budget()
        totals.spent(session, outcome)
    totals.noise_in_full(outcome)


def the_table(session: Session, outcome: Suppliers) -> None:
    totals.largest_cells(session, outcome, partial(labels_of_totals, session, outcome))


# Adversary


def adversary(session: Session, outcome: Suppliers) -> None:
    with st.container(horizontal=True):
        choices = {"options": list(KNOWN), "format_func": KNOWN.get, "width": 280}
        setting(st.selectbox, "Of a supplier, the adversary knows", "review.facts.of_suppliers", **choices)
        if unattacked := follow_up.unattacked_columns(outcome):
            entry = outcome.source.parts[0].entry
            label = "Accepted for publication, though not attacked"
            columns.accepted(session, entry, unattacked, label, "accepted by the supplier attack")
        share("Budget: spend exposed", "review.budget.spend_share", width=200)
        share("Budget: guessed", "review.budget.pi_guess")
    if outcome.release.totals:
        show.text("Totals name no supplier, so there is none for a press release to pick out.")
    else:
        press_release(session, outcome)


def press_release(session: Session, outcome: Suppliers) -> None:
    def remember(buyers: list[str]) -> None:
        st.session_state["buyers asked"] = buyers  # a widget forgets its value once its tab is closed

    graph = outcome.graph
    buyers = [name for name in st.session_state.get("buyers asked", []) if name in graph.buyer_names]
    by_spend = follow_up.buyer_ranks(outcome).reindex(graph.buyer_names).sort_values().index
    labels = dict(zip(by_spend, network.buyer_labels(session, outcome, by_spend), strict=True))
    if network.names_buyers(session, outcome):
        labels = dict(sorted(labels.items(), key=lambda pair: pair[1].casefold()))
    if not uploads.may_quote(session, outcome.source.dataset):
        setting(st.checkbox, "Show the buyers' names, and still hide the suppliers'", "view.buyer_names")
    question = "A press release says that they supply these buyers. How many suppliers fit?"
    key = f"buyers chosen {network.names_buyers(session, outcome)}"
    control(st.multiselect, question, buyers, remember, key, options=list(labels), format_func=labels.get)
    if not buyers:
        return
    fitting = outcome.reading.seen.names[supplying(graph, buyers)]
    names = listed((session.shown("Supplier", name) for name in fitting), 5) or "none"
    sentences = [f"{counted(len(fitting), 'supplier')} would fit: {names}."]
    if graph.pool >= 0:
        sentences.append("Others may be in the pool.")
    if outcome.release.controls.pseudonyms != "supplier":
        sentences.append("No pseudonym links a supplier's buyers, so naming a second one leads nowhere.")
    show.text(" ".join(sentences))


# For specialists


def every_figure(session: Session, outcome: Suppliers) -> None:
    show.listing(rounds_listing((*outcome.rounds, *outcome.rounds_with_more_contracts)))
    if st.toggle("Add an adversary who can't name the buyers"):
        rounds = follow_up.structural_rounds(outcome)
        if rounds:
            show.listing(rounds_listing(rounds))


def spellings(session: Session, outcome: Suppliers) -> None:
    table = outcome.spellings()
    if table.empty:
        show.text("No two supplier names differ only in punctuation or a legal ending.")
        return
    show.text(
        "These names differ only in punctuation or a legal ending. The ledger is attacked with them apart and merged. "
        "“Merge spellings of one firm” publishes one pseudonym for each firm, and “Show identifiers” reveals the names."
    )
    shown = {name: [session.shown("Supplier", cell) for cell in table[name]] for name in ("firm", "name")}
    show.table(table.assign(**shown), SPELLINGS)


def few_buyers_known(session: Session, outcome: Suppliers) -> None:
    if outcome.release.totals:
        show.text("Totals name no supplier, so there is none to pick out.")
        return
    show.text("How many suppliers are picked out by someone who knows only a few of their buyers.")
    show.table(follow_up.pinned(outcome), PINNED)
    show.text("An adversary could also set up a supplier of its own, and look for it in the release.")
    planted = follow_up.planted(outcome)
    buyers = tuple(network.buyer_labels(session, outcome, pd.Index(planted.buyers)))
    show.text(replace(planted, buyers=buyers).in_words())


def seed_and_extend(session: Session, outcome: Suppliers) -> None:
    show.text("An adversary who can name only a few buyers matches outward from them, with links that are public.")
    seeds, coverage, wrong, margin = st.columns(4)
    most = max(outcome.whole.buyers, session.view.extension.seeds, 2)
    simulated = {"min_value": 0.0, "format": "percent", "disabled": bool(session.review.of("public_graph"))}
    setting(seeds.slider, "Buyers known at the start", "view.extension.seeds", min_value=1, max_value=most)
    setting(coverage.slider, "Links that are public", "view.extension.coverage", max_value=1.0, **simulated)
    setting(wrong.slider, "Public links that are wrong", "view.extension.wrong_edges", max_value=0.5, **simulated)
    setting(
        margin.slider, "Margin over the runner-up", "view.extension.margin", min_value=0.0, max_value=2.0, step=0.05
    )
    show.table(follow_up.extended(outcome, session.view.extension), CLAIMS)


def defences_in_full(session: Session, outcome: Suppliers) -> None:
    tip = "Randomised response flips links at random. The lower this is, the more are flipped."
    number("Randomised response: privacy loss (ε)", "view.epsilon", 0.0, 20.0, 0.5, width=280, help=tip)
    with st.spinner("Attacking each defence"):
        table = follow_up.compare_defences(outcome, session.view.epsilon)
    show.table(table.astype({"buyers_lost": "Int64", "false_edges": "Int64"}), DEFENCES_IN_FULL, height="content")
    st.caption(
        "k counts only what “Rare by” names. An adversary who knows that still narrows a supplier to k, or places it "
        "in the pool. Randomised response is attacked by buyers alone. Node-level differential privacy is not assessed."
    )


frame.attack_page(Suppliers, screen)
