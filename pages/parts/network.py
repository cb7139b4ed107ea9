"""The supplier graph as a picture. Suppliers with the same buyers are one dot, so thousands stay readable."""

import networkx as nx
import numpy as np
import pandas as pd
import streamlit as st
from scipy import sparse

from pages.parts import charts, uploads
from pages.parts.state import Session
from riskcore.attacks.suppliers import follow_up
from riskcore.attacks.suppliers.outcome import Suppliers
from riskcore.core.cache import cached
from riskcore.core.stats import Array, counted
from riskcore.kinds.ledger.graph import Graph
from riskcore.kinds.ledger.release import untreated
from riskcore.kinds.ledger.table import Ledger
from riskcore.protect.source import Source

MOST_DOTS = 700
APART = 1.13  # so that suppliers who are not exposed are not drawn under those of the same buyers who are
MOST_LINES = 250
MOST_LABELS = 12


@cached
def buyer_layout(ledger: Source[Ledger]) -> pd.DataFrame:
    """Return each buyer's place on a ring, next to those it shares suppliers with. No slider moves them."""
    source = untreated(ledger, False).whole
    shared = sparse.triu(source.matrix.T @ source.matrix, 1).astype(float)
    shared.data /= shared.data.max(initial=1)
    springs = np.array(list(nx.spring_layout(nx.from_scipy_sparse_array(shared), seed=0, iterations=30).values()))
    angle = 2 * np.pi * np.argsort(np.argsort(np.arctan2(*springs.T))) / source.buyers
    return pd.DataFrame({"x": np.cos(angle), "y": np.sin(angle)}, source.buyer_names)


def names_buyers(session: Session, result: Suppliers) -> bool:
    return session.view.buyer_names or uploads.may_quote(session, result.source.dataset)


def buyer_labels(session: Session, result: Suppliers, names: pd.Index) -> list[str]:
    """Return buyers as the room may see them. They can be people too, so by rank until identifiers are shown."""
    if names_buyers(session, result):
        return list(map(str, names))
    ranks = follow_up.buyer_ranks(result).reindex(names)
    return ["The merged buyers" if np.isnan(rank) else f"Buyer {rank:.0f}" for rank in ranks]


def draw(session: Session, result: Suppliers) -> None:
    graph = result.graph
    buyers_at = buyer_layout(result.source).reindex(graph.buyer_names, fill_value=0).to_numpy()
    groups = follow_up.twins(result)
    drawn = groups.head(MOST_DOTS)
    nodes = drawn["node"].to_numpy()
    groups_at = _places(graph, nodes, buyers_at) * np.where(drawn["exposed"], 1, APART)[:, None]
    names = buyer_labels(session, result, graph.buyer_names)
    hover = {"hovertext": list(map(charts.plain, names)), "hoverinfo": "text"}
    traces = [
        _links(graph, nodes, groups_at, buyers_at),
        *_marks(graph, drawn, groups_at),
        charts.dots("Buyers", buyers_at[:, 0], buyers_at[:, 1], charts.BLUE, "square") | hover,
    ]
    hidden = {"visible": False, "range": [-1.5, 1.5]}
    layout = {"annotations": _labels(graph, names, buyers_at)}
    charts.draw("graph", traces, x=hidden, y=hidden, height=375, layout=layout)
    cut = f" The {MOST_DOTS} largest of {len(groups):,}." if len(groups) > MOST_DOTS else ""
    st.caption(f"A mark: suppliers of the same buyers, sized by spend.{cut}")


def _places(graph: Graph, nodes: Array, buyers_at: Array) -> Array:
    """Return where each group is drawn: outside the ring by its one buyer, or else scattered about their middle."""
    links = graph.matrix[nodes]
    degree = graph.degree[nodes, None]
    middle = (links @ buyers_at) / degree
    scatter = np.sin(links @ (np.arange(2 * graph.buyers).reshape(-1, 2) ** 2 + 1.0))  # the same for the same buyers
    return np.where(degree == 1, 1.17 * middle, 0.88 * middle + 0.07 * scatter).round(3)


def _links(graph: Graph, nodes: Array, groups_at: Array, buyers_at: Array) -> charts.Spec:
    group, buyer = (ends[:MOST_LINES] for ends in graph.matrix[nodes].nonzero())
    gaps = np.full((len(group), 2), np.nan)
    x, y = np.stack([groups_at[group], buyers_at[buyer].round(3), gaps], axis=1).reshape(-1, 2).T
    return charts.line("", x, y, line={"color": "#dfe3e8", "width": 1}, hoverinfo="skip", showlegend=False)


def _marks(graph: Graph, groups: pd.DataFrame, at: Array) -> list[charts.Spec]:
    nodes = groups["node"].to_numpy()
    spend = groups["spend"].to_numpy()
    exposed = groups["exposed"].to_numpy(bool)
    real = graph.real[nodes]
    smallest = 5 if len(groups) < 200 else 3
    size = (smallest + 22 * np.sqrt(spend / (spend.max(initial=0) or 1))).round(1)
    counts = zip(groups["members"], graph.degree[nodes], strict=True)
    words = [f"{counted(suppliers, 'supplier')} of {counted(buyers, 'buyer')}" for suppliers, buyers in counts]
    tips = np.where(real, words, "The pool")

    def marks(name: str, rows: Array, colour: str, symbol: str) -> charts.Spec:
        hover = {"hovertext": tips[rows].tolist(), "hoverinfo": "text"}
        return charts.dots(name, at[rows, 0], at[rows, 1], colour, symbol, size[rows].tolist()) | hover

    return [
        marks("Exposed", exposed, charts.RED, "diamond"),
        marks("Not exposed", real & ~exposed, "#7d8896", "circle"),
        marks("Pooled", ~real, charts.PURPLE, "hexagon"),
    ]


def _labels(graph: Graph, names: list[str], at: Array) -> list[charts.Spec]:
    """Return a label for each buyer or, if they are many, for the largest in each sector of the ring."""
    sector = np.floor(np.arctan2(*at.T) / (2 * np.pi) * MOST_LABELS + 1e-9) % MOST_LABELS
    largest = pd.Series(np.bincount(graph.buyer, minlength=graph.buyers)).groupby(sector).idxmax()
    style = {"font": {"size": 12, "color": charts.INK}, "yanchor": "top", "yshift": -6, "opacity": 0.85}
    return [
        charts.label(at[buyer, 0], at[buyer, 1], "") | style | {"text": charts.wrapped(names[buyer], 16, 3)}
        for buyer in (largest if graph.buyers > MOST_LABELS else range(graph.buyers))
    ]
