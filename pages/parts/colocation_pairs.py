"""The pairs that meet: their names and places in words, the one that the page follows, and their map."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import bearings, charts, maps, stepper
from pages.parts.charts import Limit
from pages.parts.map_view import backdrop
from pages.parts.state import Session
from pages.parts.stepper import Focus
from pages.parts.widgets import row_of
from riskcore.attacks.colocation import evidence, follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CHANCE, COHORT, CORESIDENTS, EXPOSED, LIKELY, NEIGHBOURS
from riskcore.attacks.colocation.score import ratio_at
from riskcore.core.cache import cached
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, counted

NOBODY_MEETS = "No two people meet in this release."
FINDINGS = {
    EXPOSED: "Exposed",
    LIKELY: "Probably related",
    CHANCE: "Could be luck",
    CORESIDENTS: "They share a home",
    COHORT: "Same shift or crew",
    NEIGHBOURS: "Same hours only",
}
MAP_HEIGHT = stepper.HEIGHT - 25


def names(session: Session, result: Colocation, pairs: pd.DataFrame) -> list[str]:
    known = result.before.setup.names
    both = zip(known[pairs["a"]], known[pairs["b"]], strict=True)
    return [f"{session.shown('', a)} & {session.shown('', b)}" for a, b in both]


def findings(result: Colocation, pairs: pd.DataFrame) -> list[str]:
    words = pairs["status"].astype("str").map(FINDINGS)
    words = words.mask(follow_up.too_weak(result, pairs), "Too weak a tie")
    return list(words.mask(pairs["observed"] == 0, "No meeting shows"))


def described(session: Session, result: Colocation, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with each `pair` and `finding` in words. Luck alone gives a few a high PPI, so theirs is cut."""
    told = pairs.assign(pair=names(session, result, pairs), finding=findings(result, pairs))
    return told.assign(ppi=told["ppi"].astype(float).mask(told["finding"] == FINDINGS[CHANCE]))


def places(session: Session, result: Colocation, stays: pd.DataFrame) -> pd.Series:
    """Return where each of these stays is: by its district or the nearest town, until identifiers are shown."""
    grid = result.before.models[0].stays.grid
    cells = stays["cell"].to_numpy(np.int64)
    if result.source.placed and not session.view.reveal:
        return pd.Series(result.source.placed.spoken(pd.Index(stays["place"])), stays.index, str)
    if grid is None:
        return pd.Series([session.shown("Place", label) for label in stays["place"]], stays.index, str)
    around = bearings.of(session, result.source.table.positions).names(grid.centres(cells))
    if session.view.reveal:
        words = [f"{at} {name}".strip() for at, name in zip(stays["place"], around, strict=True)]
    else:
        sites = stays.get("site", pd.factorize(cells)[0] + 1)
        words = [name or f"place {site}" for name, site in zip(around, sites, strict=True)]
    return pd.Series(words, stays.index, str)


def chosen(session: Session, result: Colocation) -> pd.DataFrame:
    """Return the chosen pair's row at this setting, or no row. A pair stays chosen when a control hides it."""

    def strongest() -> list[Array] | None:
        return _events(result, result.ranking, 0) if len(result.ranking) else None

    events = Focus(result.key, session.review.inputs).get(strongest, lambda _: result.exposed_pairs > 0)
    return result.ranking.head(0) if events is None else follow_up.followed(result, events)


def choose(session: Session, result: Colocation, pairs: pd.DataFrame, row: int) -> None:
    Focus(result.key, session.review.inputs).choose(_events(result, pairs, row))


def choose_next(session: Session, result: Colocation, pair: pd.DataFrame) -> None:
    pairs = follow_up.worth_listing(result)
    if len(pairs):
        row = row_among(pairs, pair)
        choose(session, result, pairs, 0 if row is None else (row + 1) % len(pairs))


def row_among(pairs: pd.DataFrame, pair: pd.DataFrame) -> int | None:
    """Return the number of the row that holds this pair, if any does."""
    return row_of(pairs[["a", "b"]].to_numpy().tolist(), pair[["a", "b"]].iloc[0].tolist())


def _events(result: Colocation, pairs: pd.DataFrame, row: int) -> list[Array]:
    return follow_up.events_of(result, *pairs[["a", "b"]].iloc[row])


def heatmap(session: Session, result: Colocation) -> None:
    """Draw the strongest tie at each place: with no protection, if there is source data, and as it is now."""
    positions = evidence.mapped_on(result.source)
    if positions is None:
        _places_as_bars(session, result)
        return
    before = None if result.source.original.table.positions is None else result.unprotected
    columns = st.columns(2 if before else 1)
    with columns[-1]:
        _titled("As published" if before else "As it stands", result)
        _map(session, result, positions, "heatmap", result)
    if before:
        with columns[0]:
            _titled("Unprotected", before)
            _map(session, before, positions, "heatmap before", result)
    ppi = result.knowledge.budget.ppi
    exposed = f"exposed pairs, over {ppi:g} ({ratio_at(ppi):.1f} times chance)"
    marks = f"Outlined: {exposed}." if result.source.placed else f"Numbered: {exposed}, + more around there."
    maps.legend("Strength of the tie (PPI)", "0", "1", f"{marks} Pale places could be luck.")


def _titled(title: str, result: Colocation) -> None:
    st.html(f'<p class="over-a-map"><b>{title}:</b> {counted(result.exposed_pairs, "pair")} exposed</p>')


def _map(session: Session, result: Colocation, positions: Positions, key: str, listed: Colocation) -> None:
    """Draw one map. If its pairs are those `listed` on the page, the chosen one is blue and a click chooses another."""
    follows = result is listed
    grid = _grid_to_show(session, result, positions)
    pair = next(chosen(session, result)[["a", "b"]].itertuples(index=False, name=None), None) if follows else None
    heat = described(session, result, cached(evidence.heat)(result, grid, pair))
    rows = heat.assign(value=heat["ppi"].fillna(0), solid=heat["ppi"].notna())
    rows["tip"] = list(map(_tip, heat.itertuples()))
    click = partial(choose, session, result, heat) if follows else None
    if placed := result.source.placed:
        shapes = placed.outlines(result.source.table.cells.categories[heat["cell"]])
        theirs = next(iter(shapes[heat["chosen"].to_numpy(bool)]), None)
        rows["ringed"] = heat["marked"] > np.where(heat["exposed"], 0, 1)
        rows["tip"] += [f". Also here: {counted(n - 1, 'other exposed pair')}" if n > 1 else "" for n in heat["marked"]]
        maps.zones(session, positions, key, maps.Shading(shapes, rows), height=MAP_HEIGHT, choose=click, chosen=theirs)
        return
    assert grid
    rows = rows.assign(number=_numbers(result, listed, heat), stands_for=heat["marked"])
    maps.squares(session, positions, key, grid, rows, height=MAP_HEIGHT, choose=click)


def _numbers(result: Colocation, listed: Colocation, heat: pd.DataFrame) -> Array:
    """Return each pair's number in the page's list. Marked pairs that are not in it are numbered on from its end."""
    rank = heat["rank"].to_numpy()
    if result is listed:
        return rank + 1
    in_list = _by_name(listed, follow_up.worth_listing(listed))
    row = in_list.get_indexer(_by_name(result, heat))
    further = np.unique(rank[(row < 0) & (heat["marked"] > 0)])
    return np.where(row < 0, len(in_list) + np.searchsorted(further, rank), row) + 1


def _by_name(result: Colocation, pairs: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([result.before.setup.names[pairs[one]] for one in "ab"])


def _tip(row: Any) -> str:
    return f"{row.pair}: {row.finding.lower()}, met {counted(row.observed, 'time')}"


def _grid_to_show(session: Session, result: Colocation, positions: Positions) -> Grid | None:
    """Return the attack's own squares or, if those could show a house while identifiers are hidden, coarser ones."""
    attacked = result.before.models[0].stays.grid
    coarse = backdrop(positions).grid
    return attacked if attacked is None or session.view.reveal or attacked.side_m >= coarse.side_m else coarse


def _places_as_bars(session: Session, result: Colocation) -> None:
    heat = described(session, result, evidence.heat(result).head(10))
    labels = [session.shown("Place", name) for name in result.source.table.cells.categories[heat["cell"]]]
    ppi = result.knowledge.budget.ppi
    measure = charts.axis("Strongest tie (PPI)", range=[0, 1])
    charts.rows("cells", labels, heat["ppi"].fillna(0), heat["finding"], measure, Limit(ppi, f"Threshold {ppi:g}"))
    st.caption("These places are labels, so there is no map.")
