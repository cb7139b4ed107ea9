"""The depth below the supplier chart."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import network, panels, show, stepper, supplier_walk, uploads
from pages.parts.frame import Panel
from pages.parts.state import Session, control, number, setting
from riskcore.attacks.suppliers import follow_up, partial
from riskcore.attacks.suppliers.outcome import SPELLINGS, SUPPLIERS, UNKNOWN, Suppliers, rounds_listing
from riskcore.core.stats import counted, listed
from riskcore.kinds.ledger.controls import FINGERPRINTS

LISTED = 1000
PINNED = {
    "buyers_named": "Buyers named, at random",
    "supplier_share": "Suppliers picked out %",
    "spend_share": "Spend picked out %",
}
CLAIMS = {"round": "Round", "buyers_claimed": "Buyers", "claimed": "Suppliers", "correct": "Right"}
CLAIMS |= {"precision": "Precision %", "spend_share": "Spend %"}
DEFENCES = {"defence": "Defence", "verdict": "Verdict", "exposed_to_adversary": "Spend exposed %"}
DEFENCES |= {"spend_kept_exact": "Spend kept exact %", "rows_kept": "Rows kept %"}
EVERY_ADVERSARY = {"defence": "Defence", "exposed": "By buyers %", "exposed_fully": "+ rhythm, total %"}
EVERY_ADVERSARY |= {"exposed_by_contract": "+ contract %", "exposed_by_two": "By 2 buyers %"}
EVERY_ADVERSARY |= {"edges_kept_exact": "Links exact %", "buyers_lost": "Buyers lost"}
EVERY_ADVERSARY |= {"k_holds": "Threshold confirmed", "false_edges": "False links"}


def adversary(session: Session, result: Suppliers) -> None:
    """What the adversary knows, and the published columns that it leaves unattacked."""
    part = result.source.parts[0]
    entry, published = part.entry, result.release.published_columns(part)
    unknown = [
        name for name, role in published.items() if role in UNKNOWN["buyers"] and name not in result.columns(part)
    ]

    def accept(names: list[str]) -> None:
        others = [name for name in entry.accepted if name not in unknown]
        uploads.replace_input(session, entry, entry.replace(accepted=others + names))

    with st.container(horizontal=True):
        choices = {"options": list(FINGERPRINTS), "format_func": FINGERPRINTS.get, "width": 280}
        setting(st.selectbox, "Of a supplier, the adversary knows", "review.facts.of_suppliers", **choices)
        if unknown:
            label, now = "Accepted for publication, though not attacked", [c for c in unknown if c in entry.accepted]
            control(st.multiselect, label, now, accept, "accepted by the supplier attack", options=unknown)
        panels.share(session, "Budget: spend exposed", "review.budget.spend_share", width=200)
    press_release(session, result)


def uniqueness(session: Session, result: Suppliers) -> None:
    show.listing(rounds_listing(result.rounds))
    if st.toggle("Add an adversary who can't name the buyers") and (rounds := follow_up.structural_rounds(result)):
        show.listing(rounds_listing(rounds))


def who_is_exposed(session: Session, result: Suppliers) -> None:
    table, (left, right) = result.by_supplier(), st.columns(2)
    with left:
        network.draw(session, result)
    with right:
        top = table.head(10)
        show.text(
            f"Of the {len(top)} largest suppliers, {top['exposed'].sum()} are exposed. Click one to follow it above."
        )
        if len(table) > LISTED and not st.toggle(f"List all {len(table):,}, not the {LISTED:,} largest"):
            table = table.head(LISTED)
        names, followed = table["name"].tolist(), supplier_walk.followed(session, result)
        rows = table.assign(name=[session.shown("Supplier", name) for name in names])

        def follow(row: int) -> None:
            stepper.follow(result.key, session.review.inputs, names[row])

        chosen = names.index(followed) if followed in names else None
        panels.pick("supplier list", rows, SUPPLIERS | {"falls": "Picked out by"}, chosen, follow, height=350)


def spellings(session: Session, result: Suppliers) -> None:
    table = result.spellings()
    if table.empty:
        show.text("No two supplier names differ only in punctuation or a legal ending.")
        return
    show.text(
        "These names differ only in punctuation or a legal ending. The ledger is attacked with them apart and merged. "
        "“Merge spellings of one firm” publishes one pseudonym for each firm, and “Show identifiers” reveals the names."
    )
    shown = {name: [session.shown("Supplier", cell) for cell in table[name]] for name in ("firm", "name")}
    show.table(table.assign(**shown), SPELLINGS)


def press_release(session: Session, result: Suppliers) -> None:
    graph, question = result.graph, "A press release says that they supply these buyers. How many suppliers fit?"
    if result.release.totals:
        show.text("Totals name no supplier, so there is none for a press release to pick out.")
        return
    # A widget forgets its value once its tab is closed.
    buyers = [name for name in st.session_state.get("buyers asked", []) if name in graph.buyer_names]
    remember = functools.partial(st.session_state.__setitem__, "buyers asked")
    labels = dict(zip(graph.buyer_names, network.buyer_labels(session, result, graph.buyer_names), strict=True))
    choices = {"options": list(labels), "format_func": labels.get}
    if control(st.multiselect, question, buyers, remember, f"buyers chosen {session.view.reveal}", **choices):
        fits = result.reading.seen.names[partial.supplying(graph, buyers)]
        names = listed((session.shown("Supplier", name) for name in fits), 5) or "none"
        more = " Others may be in the pool." if graph.pool >= 0 else ""
        if result.release.controls.pseudonyms != "supplier":
            more += " No pseudonym links a supplier's buyers, so naming a second one leads nowhere."
        show.text(f"{counted(len(fits), 'supplier')} would fit: {names}.{more}")


def partial_knowledge(session: Session, result: Suppliers) -> None:
    if result.release.totals:
        show.text("Totals name no supplier, so there is none to pick out.")
        return
    show.text("How many suppliers are picked out by someone who knows only a few of their buyers.")
    show.table(follow_up.pinned(result), PINNED)
    show.text("An adversary could also set up a supplier of its own, and look for it in the release.")
    planted = follow_up.planted(result)
    buyers = tuple(network.buyer_labels(session, result, pd.Index(planted.buyers)))
    show.text(replace(planted, buyers=buyers).in_words())


def seed_and_extend(session: Session, result: Suppliers) -> None:
    show.text("An adversary who can name only a few buyers matches outward from them, with links that are public.")
    seeds, coverage, wrong, margin = st.columns(4)
    most = max(result.whole.buyers, session.view.extension.seeds, 2)
    simulated = {"min_value": 0.0, "format": "percent", "disabled": bool(session.review.of("public_graph"))}
    setting(seeds.slider, "Buyers known at the start", "view.extension.seeds", min_value=1, max_value=most)
    setting(coverage.slider, "Links that are public", "view.extension.coverage", max_value=1.0, **simulated)
    setting(wrong.slider, "Public links that are wrong", "view.extension.wrong_edges", max_value=0.5, **simulated)
    setting(
        margin.slider, "Margin over the runner-up", "view.extension.margin", min_value=0.0, max_value=2.0, step=0.05
    )
    show.table(follow_up.extended(result, session.view.extension), CLAIMS)


def _compared(session: Session, result: Suppliers) -> pd.DataFrame:
    with st.spinner("Attacking each defence"):
        return follow_up.compare_defences(result, session.view.epsilon)


def defences(session: Session, result: Suppliers) -> None:
    table, options = _compared(session, result).dropna(subset="verdict"), follow_up.defences(result)
    table.loc[[options[name].pseudonyms == "totals" for name in table["defence"]], "exposed_to_adversary"] = np.nan
    table = table.assign(fails=table["verdict"] != "pass")
    table = table.sort_values(["fails", "spend_kept_exact"], ascending=[True, False], kind="stable")
    controls = [options[name] for name in table["defence"]]
    show.text(
        "Each defence is attacked again. Those that pass come first, and the cheapest on top. Click one to use it."
    )
    now = controls.index(result.release.controls) if result.release.controls in controls else None
    rows = table.assign(verdict=table["verdict"].map(show.MARKS))
    panels.pick("defences", rows, DEFENCES, now, lambda row: session.put("review.controls.ledger", controls[row]))
    st.caption(
        "k is the suppression threshold: how many suppliers must look alike. The rest are pooled, or lose links. "
        "Totals are judged by whether one gives a supplier away."
    )


def every_adversary(session: Session, result: Suppliers) -> None:
    tip = "Randomised response flips links at random. The lower this is, the more are flipped."
    number("Randomised response: privacy loss (ε)", "view.epsilon", 0.0, 20.0, 0.5, width=280, help=tip)
    table = _compared(session, result).astype({"buyers_lost": "Int64", "false_edges": "Int64"})
    show.table(table, EVERY_ADVERSARY, height="content")
    st.caption(
        "k counts only what “Rare by” names. An adversary who knows that still narrows a supplier to k, or places it "
        "in the pool. Randomised response is attacked by buyers alone. Node-level differential privacy is not assessed."
    )


DEPTH = {
    "Every figure": uniqueness,
    "Spellings": spellings,
    "A few buyers known": partial_knowledge,
    "Buyers under pseudonyms": seed_and_extend,
    "Defences in full": every_adversary,
}
TABS: dict[str, Panel[Suppliers]] = {
    "Who is exposed": who_is_exposed,
    "What would help": defences,
    "Adversary": adversary,
    "For specialists": panels.OneOf("suppliers depth", DEPTH),
}
