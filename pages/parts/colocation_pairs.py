"""The pairs that meet: the map, the list, and the one pair that both of them and the walk-through are about."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pages.parts import bearings, charts, maps, panels, show, stepper
from pages.parts.map_view import backdrop
from pages.parts.state import Session
from riskcore.attacks.colocation import evidence, follow_up
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CHANCE, COHORT, CORESIDENTS, EXPOSED, LIKELY, NEIGHBOURS
from riskcore.attacks.colocation.score import ratio_at
from riskcore.core.clock import zone_name
from riskcore.core.stats import counted

OTHERS_LISTED = 30
FINDINGS = {
    EXPOSED: "Exposed",
    LIKELY: "Probably related",
    CHANCE: "Could be luck",
    CORESIDENTS: "They share a home",
    COHORT: "Same shift or crew",
    NEIGHBOURS: "Same hours only",
}
SCORES = {"observed": "Met", "expected": "By chance", "ppi": "Tie (PPI)"}
TIPS = {
    "expected": "How often their own habits would bring them together.",
    "ppi": "The strength of the tie, from 0 to 1. It means nothing where the meetings could be luck.",
}


def names(session: Session, result: Colocation, pairs: pd.DataFrame) -> list[str]:
    known = result.before.setup.names
    return [
        f"{session.shown('', a)} & {session.shown('', b)}"
        for a, b in zip(known[pairs["a"]], known[pairs["b"]], strict=True)
    ]


def findings(result: Colocation, pairs: pd.DataFrame) -> list[str]:
    weak = (pairs["status"] == CHANCE) & (pairs["evidence"] >= result.before.setup.beyond_chance)
    return list(
        pairs["status"]
        .astype("str")
        .map(FINDINGS)
        .mask(weak, "Too weak a tie")
        .mask(pairs["observed"] == 0, "No meeting shows")
    )


def described(session: Session, result: Colocation, pairs: pd.DataFrame) -> pd.DataFrame:
    """Luck alone gives a few pairs a high PPI, so theirs is left out."""
    told = pairs.assign(pair=names(session, result, pairs), finding=findings(result, pairs))
    return told.assign(ppi=told["ppi"].astype(float).mask(told["finding"] == FINDINGS[CHANCE]))


def places(session: Session, result: Colocation, stays: pd.DataFrame) -> pd.Series:
    """Where each row of a table of stays is: by its district or the nearest town, until identifiers are shown."""
    grid, cells = result.before.models[0].stays.grid, stays["cell"].to_numpy(np.int64)
    if result.source.placed and not session.view.reveal:
        return pd.Series(result.source.placed.spoken(pd.Index(stays["place"])), stays.index, str)
    if grid is None:
        return pd.Series([session.shown("Place", label) for label in stays["place"]], stays.index, str)
    around = bearings.of(session, result.source.table.positions).names(grid.centres(cells))
    if session.view.reveal:
        return pd.Series(
            [f"{at} {name}".strip() for at, name in zip(stays["place"], around, strict=True)], stays.index, str
        )
    sites = stays.get("site", pd.factorize(cells)[0] + 1)
    return pd.Series([name or f"place {site}" for name, site in zip(around, sites, strict=True)], stays.index, str)


def listed(result: Colocation) -> pd.DataFrame:
    """Every pair that counts toward the verdict, then the strongest of the rest."""
    rest = result.ranking["status"] == CHANCE
    return result.ranking[~rest | (rest.cumsum() <= OTHERS_LISTED)]


def chosen(session: Session, result: Colocation) -> pd.DataFrame:
    """Its row at this setting, or none. A pair stays chosen when a control hides it."""

    def strongest() -> Any:
        return follow_up.events_of(result, *result.ranking[["a", "b"]].iloc[0]) if len(result.ranking) else None

    events = stepper.followed(result.key, session.review.inputs, strongest, lambda _: result.exposed_pairs > 0)
    return result.ranking.head(0) if events is None else follow_up.followed(result, events)


def choose(session: Session, result: Colocation, pairs: pd.DataFrame, row: int) -> None:
    stepper.follow(result.key, session.review.inputs, follow_up.events_of(result, *pairs[["a", "b"]].iloc[row]))


def choose_next(session: Session, result: Colocation, pair: pd.DataFrame) -> None:
    if len(pairs := listed(result)):
        row = _row_of(pairs, pair)
        choose(session, result, pairs, 0 if row is None else (row + 1) % len(pairs))


def _row_of(pairs: pd.DataFrame, pair: pd.DataFrame) -> int | None:
    return next(
        iter(pairs[["a", "b"]].reset_index(drop=True).reset_index().merge(pair[["a", "b"]])["index"].tolist()), None
    )


def heatmap(session: Session, result: Colocation) -> None:
    if (positions := evidence.mapped_on(result.source)) is None:
        _places_as_bars(session, result)
        return
    own, coarse = result.before.models[0].stays.grid, backdrop(positions).grid
    grid = own if own is None or session.view.reveal or own.side_m >= coarse.side_m else coarse
    heat, pair = described(session, result, evidence.heat(result, grid)), chosen(session, result)
    met = evidence.meetings_of(result, pair)["cell"].to_numpy(np.int64) if len(pair) else np.zeros(0, np.int64)
    usual = pd.Series(grid.cells(own.centres(met)) if grid and own else met).mode().head(1)
    tips = [f"{row.pair}: {row.finding.lower()}, met {counted(row.observed, 'time')}" for row in heat.itertuples()]
    found = heat.assign(value=heat["ppi"].fillna(0), solid=heat["ppi"].notna(), ringed=heat["main"], tip=tips)
    click, height, mark = partial(choose, session, result, heat), stepper.HEIGHT - 55, "Disc"
    if placed := result.source.placed:
        names, mark = result.source.table.cells.categories, "Outlined"
        shapes, theirs = placed.outlines(names[heat["cell"]]), next(iter(placed.outlines(names[usual])), None)
        maps.draw_zones(session, positions, "heatmap", shapes, found, None, height, click, theirs)
    else:
        found = found.assign(label=(heat["rank"] + 1).astype(str), chosen=heat["cell"].isin(usual))
        maps.draw(session, positions, "heatmap", grid, found, height, click)
    ppi = result.knowledge.budget.ppi
    exposed = f"{mark}: an exposed pair, over {ppi:g} ({ratio_at(ppi):.1f} times chance). Click one."
    rest = f"{exposed if result.exposed_pairs else 'No pair is exposed.'} Pale: could be luck."
    maps.legend("Strength of the tie (PPI)", "0", "1", rest)


def _places_as_bars(session: Session, result: Colocation) -> None:
    heat = described(session, result, evidence.heat(result).head(10))
    labels = [session.shown("Place", name) for name in result.source.table.cells.categories[heat["cell"]]]
    limit = result.knowledge.budget.ppi
    charts.rows(
        "cells",
        labels,
        heat["ppi"].fillna(0),
        heat["finding"],
        charts.axis("Strongest tie (PPI)", range=[0, 1]),
        (limit, f"Threshold {limit:g}"),
    )
    st.caption("These places are labels, so there is no map.")


def pairs_and_meetings(session: Session, result: Colocation) -> None:
    pairs, pair = listed(result), chosen(session, result)
    if not len(pair):
        show.text("No two people meet in this release.")
        return
    left, right = st.columns([3, 2])
    with left:
        rows = described(session, result, pairs).assign(number=np.arange(len(pairs)) + 1)
        headings = {"number": "No.", "pair": "Pair", "finding": "Finding", **SCORES}
        panels.pick(
            "pairs",
            rows,
            headings,
            _row_of(pairs, pair),
            lambda row: choose(session, result, pairs, row),
            tips=TIPS,
            height=380,
        )
    with right:
        met, name = evidence.meetings_of(result, pair), names(session, result, pair)[0]
        hidden = "" if _row_of(pairs, pair) is not None else "At this setting they are off the list. "
        told = evidence.explain(pair.iloc[0], met) if len(met) else "None of their meetings is published."
        show.text(f"{name}. {hidden}{told}")
        if len(met):
            headings = {"when": f"When ({zone_name(result.source.table.timezone)})", "place": "Where"}
            show.table(met.assign(place=places(session, result, met)), headings, height=270)
