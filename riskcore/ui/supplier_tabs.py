"""The depth below the supplier chart."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from riskcore.attacks.suppliers import follow_up, partial
from riskcore.attacks.suppliers.outcome import SPELLINGS, SUPPLIERS, UNKNOWN, Suppliers, rounds_listing
from riskcore.attacks.suppliers.zipf import fit_zipf, zipf_model
from riskcore.controls import FINGERPRINTS
from riskcore.stats import counted, listed, percent
from riskcore.ui import charts, network, panels, show, stepper, supplier_walk, uploads
from riskcore.ui.frame import Panel
from riskcore.ui.state import Session, control, number, setting

LISTED = 1000
DEGREES = {"degree": "Buyers", "measured": "Suppliers", "suppliers": "Model", "measured_unique": "Unique"}
DEGREES |= {"unique": "Model unique", "twins": "Twins by number", "twins_same_buyers": "Twins by buyers"}
TWINS = {"twins": "Others with as many buyers.", "twins_same_buyers": "Others with the very same buyers."}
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
MARKERS = {"fail": (charts.RED, "x"), "inconclusive": (charts.AMBER, "triangle-up"), "pass": (charts.GREEN, "circle")}


def adversary(session: Session, result: Suppliers) -> None:
    """What the adversary knows and, under a strict budget, the published columns that it leaves unattacked."""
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
    table = result.by_supplier()
    ranks = np.unique(np.geomspace(1, max(len(table), 1), 300).astype(int))[: len(table)]
    traces = [
        charts.line("All spend", ranks, table["spend_so_far"].iloc[ranks - 1], charts.GREY),
        charts.line("Exposed spend", ranks, table["exposed_so_far"].iloc[ranks - 1]),
    ]
    x, limit = charts.axis("Suppliers, largest first", type="log"), (result.knowledge.budget.spend_share, "Budget")
    charts.draw("cumulative", traces, x=x, y=charts.share_axis(), limit=limit, height=260)


def who_is_exposed(session: Session, result: Suppliers) -> None:
    table, (left, right) = result.by_supplier(), st.columns(2)
    with left:
        network.draw(session, result, {"Exposed": (result.falls(result.gated), charts.RED, "diamond")}, "graph")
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


def model(session: Session, result: Suppliers) -> None:
    if fit := fit_zipf(result.whole):
        quality = "poor: the numbers of buyers depart from it more than chance allows" if fit.poor else "good"
        show.text(
            "The Zipf model predicts how many buyers suppliers have. "
            f"The best exponent for this ledger is {fit.alpha:.2f}. The fit is {quality} "
            f"({percent(fit.distance)} of suppliers misplaced). Undefended, {fit.measured_unique:,} suppliers are "
            f"unique on their buyers, where the model expects {fit.model.expected_unique:,.0f}."
        )
        show.table(fit.table.query("measured > 0 or suppliers >= 0.5"), DEGREES, TWINS, height=250)
    calculator()


def calculator() -> None:
    st.markdown("**Calculator**")
    with st.container(horizontal=True):
        suppliers, buyers = st.number_input("Suppliers", 1, value=400), st.number_input("Buyers", 1, 100_000, 12)
        alpha = st.number_input("Exponent", 0.1, 20.0, 2.8, 0.1, help="The higher, the fewer broad suppliers.")
    found = zipf_model(suppliers, buyers, alpha)
    figures = [
        ("links", f"{found.edges:,.0f}", ""),
        ("buyers at which twins run out", f"{found.critical_degree:,.1f}", ""),
        ("unique on their buyers, at most", f"{found.expected_unique:,.0f}", ""),
    ]
    for least in (3, 2):
        count, edges = found.in_range(least)
        figures.append((f"have {least} buyers or more", f"{count:,.0f} ({percent(edges / found.edges)} of links)", ""))
    show.figures(figures)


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
        if result.chosen.pseudonyms != "supplier":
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
    found = follow_up.extended(result, session.view.extension)
    left, right = st.columns(2)
    with left:
        show.table(found.rounds, CLAIMS)
        upto = st.select_slider("Show round", range(len(found.rounds) + 1), len(found.rounds))
    claimed = (found.supplier_round > 0) & (found.supplier_round <= upto)
    marks = {"Named": (claimed, charts.RED, "diamond")}
    if found.rounds["correct"].notna().all():
        marks = {"Named rightly": (claimed & found.supplier_right, charts.RED, "diamond")}
        marks["Named wrongly"] = claimed & ~found.supplier_right, charts.AMBER, "x"
    with right:
        network.draw(session, result, marks, "extension", (found.buyer_round >= 0) & (found.buyer_round <= upto))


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
    left, right = st.columns([3, 2])
    with left:
        now = controls.index(result.chosen) if result.chosen in controls else None
        rows = table.assign(verdict=table["verdict"].map(show.MARKS))
        panels.pick("defences", rows, DEFENCES, now, lambda row: session.put("review.controls.ledger", controls[row]))
    traces = []
    for verdict, marker in MARKERS.items():
        these = table[table["verdict"] == verdict]
        about = {"hovertext": these["defence"].tolist(), "hoverinfo": "text"}
        at = these["spend_kept_exact"], these["exposed_to_adversary"]
        traces.append(charts.dots(verdict.capitalize(), *at, *marker, 12, **about))
    x, y = (charts.axis(title, tickformat=".0%") for title in ("Spend kept exact", "Spend exposed"))
    with right:
        charts.draw("trade-off", traces, x=x, y=y, limit=(result.knowledge.budget.spend_share, "Budget"), height=380)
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
    "A model of the ledger": model,
}
TABS: dict[str, Panel[Suppliers]] = {
    "Who is exposed": who_is_exposed,
    "What would help": defences,
    "Adversary": adversary,
    "For specialists": panels.OneOf("suppliers depth", DEPTH),
}
