"""The supplier graph as a picture. Suppliers with the same buyers are one dot, so thousands stay readable."""

import networkx as nx
import numpy as np
import pandas as pd
import streamlit as st
from scipy import sparse

from pages.parts import charts, panels
from pages.parts.state import Session
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.cache import cached
from riskcore.core.stats import Array, class_ids, counted, first_of_each
from riskcore.kinds.ledger.graph import Graph
from riskcore.kinds.ledger.release import untreated
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect.source import Source

MOST_DOTS, MOST_LINES, MOST_LABELS = 700, 250, 12


@cached
def buyer_layout(ledger: Source[Ledger]) -> pd.DataFrame:
    """Buyers on a ring, next to those they share suppliers with. It is the source's, so no slider moves them."""
    source = untreated(ledger, False).whole
    shared = sparse.triu(source.matrix.T @ source.matrix, 1).astype(float)
    shared.data /= shared.data.max(initial=1)
    springs = np.array(list(nx.spring_layout(nx.from_scipy_sparse_array(shared), seed=0, iterations=30).values()))
    angle = 2 * np.pi * np.argsort(np.argsort(np.arctan2(*springs.T))) / source.buyers
    return pd.DataFrame({"x": np.cos(angle), "y": np.sin(angle)}, source.buyer_names)


def buyer_labels(session: Session, result: Suppliers, names: pd.Index) -> list[str]:
    """Buyers can be people too, so they go by their rank in spend until identifiers are shown."""
    if panels.may_quote(session, "ledger"):
        return list(map(str, names))
    whole = result.whole
    spend = pd.Series(np.bincount(whole.buyer, whole.worth, whole.buyers), whole.buyer_names)
    ranks = spend.rank(method="first", ascending=False).reindex(names)
    return ["The merged buyers" if np.isnan(rank) else f"Buyer {rank:.0f}" for rank in ranks]


def draw(session: Session, result: Suppliers) -> None:
    graph, exposed = result.graph, result.falls(result.gated)
    at = buyer_layout(result.source).reindex(graph.buyer_names, fill_value=0).to_numpy()
    group = class_ids(graph.buyer_set, exposed)
    members, spend = np.bincount(group), np.bincount(group, graph.spend)
    groups = np.argsort(-spend, kind="stable")[:MOST_DOTS]
    nodes = first_of_each(group)[groups]
    links, degree = graph.matrix[nodes], graph.degree[nodes, None]
    scatter = np.sin(links @ (np.arange(2 * graph.buyers).reshape(-1, 2) ** 2 + 1.0))  # the same for the same buyers
    x, y = ((links @ at) / degree * np.where(degree == 1, 1.17, 0.88) + 0.07 * scatter * (degree > 1)).round(3).T
    size = ((5 if len(members) < 200 else 3) + 22 * np.sqrt(spend[groups] / (spend.max(initial=0) or 1))).round(1)
    counts = zip(members[groups], degree[:, 0], strict=True)
    tips = np.where(
        graph.real[nodes], [f"{counted(n, 'supplier')} of {counted(d, 'buyer')}" for n, d in counts], "The pool"
    )

    dot, buyer = (ends[:MOST_LINES] for ends in links.nonzero())
    lines = np.stack([np.column_stack([x, y])[dot], at[buyer].round(3), np.full((len(dot), 2), np.nan)], axis=1)
    traces = [
        charts.line(
            "", *lines.reshape(-1, 2).T, line={"color": "#dfe3e8", "width": 1}, hoverinfo="skip", showlegend=False
        )
    ]
    kinds = {"Others": (graph.real & ~exposed, charts.GREY, "circle"), "Exposed": (exposed, charts.RED, "diamond")}
    kinds["Pooled"] = ~graph.real, charts.PURPLE, "hexagon"
    for name, (marked, colour, symbol) in kinds.items():
        rows = marked[nodes]
        hover = {"hovertext": tips[rows].tolist(), "hoverinfo": "text"}
        traces.append(charts.dots(name, x[rows], y[rows], colour, symbol, size[rows].tolist(), **hover))
    names, hidden = buyer_labels(session, result, graph.buyer_names), {"visible": False, "range": [-1.45, 1.45]}
    hover = {"hovertext": list(map(charts.plain, names)), "hoverinfo": "text"}
    traces.append(charts.dots("Buyers", at[:, 0], at[:, 1], charts.BLUE, "square", **hover))
    charts.draw("graph", traces, x=hidden, y=hidden, height=370, layout={"annotations": _labels(graph, names, at)})
    shown = f" These are the {MOST_DOTS} largest of {len(members):,}." if len(members) > MOST_DOTS else ""
    st.caption(f"A mark is the suppliers who have the same buyers, and its size is their spend.{shown}")


def _labels(graph: Graph, names: list[str], at: Array) -> list[charts.Spec]:
    """For the largest buyer in each sector of the ring."""
    sector = np.floor(np.arctan2(*at.T) / (2 * np.pi) * MOST_LABELS + 1e-9) % MOST_LABELS
    largest = pd.Series(np.bincount(graph.buyer, minlength=graph.buyers)).groupby(sector).idxmax()
    style = {"font": {"size": 12, "color": charts.INK}, "yanchor": "top", "yshift": -6, "opacity": 0.85}
    return [
        charts.label(at[buyer, 0], at[buyer, 1], "") | style | {"text": charts.wrapped(names[buyer], 16, 3)}
        for buyer in (largest if graph.buyers > MOST_LABELS else range(graph.buyers))
    ]
