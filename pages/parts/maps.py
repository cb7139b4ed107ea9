"""Maps that need no tiles: places coloured by risk, over streets and names."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import pydeck
import shapely
import streamlit as st

from pages.parts import badges, bearings, map_layers
from pages.parts.map_view import Window, backdrop
from pages.parts.state import Session
from pages.parts.widgets import on_report
from riskcore.core.geo import Grid, Positions
from riskcore.core.settings import Budget
from riskcore.core.stats import Array, percent

HEIGHT = 370
MANY_MARKS = 15
TOOLTIP = {"text": "{tip}", "style": {"color": "white"}}
CARTO = "https://basemaps.cartocdn.com/gl/positron-gl-style/style.json"
ONLY_NAMES = "These zones are only names, so there is no map. Add their polygons on the Data page."
Choose = Callable[[int], object]  # is given the row that was clicked


@dataclass(frozen=True, eq=False)
class Shading:
    """Polygons coloured by a value, and flows between places, all in the data's coordinates.

    `rows` has one for each shape: `value` from 0 to 1 (NaN for no data), `ringed` and `tip`. The map widens to hold
    those that are `in_view`, or else the ringed. `arcs` has `x0`, `y0`, `x1`, `y1`, `weight` from 0 to 1, and `tip`.
    """

    shapes: Array = field(default_factory=lambda: np.zeros(0, object))
    rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["value", "ringed", "tip"]))
    arcs: pd.DataFrame | None = None


@dataclass(frozen=True)
class _Ground:
    """The lines and names under a map, which stay while the sliders move."""

    window: Window
    around: bearings.Bearings
    lines: list[pydeck.Layer]
    labels: pd.DataFrame


def basemap() -> str:
    """Return the style of the street map that a user may switch on."""
    return os.environ.get("RISKCORE_BASEMAP", CARTO)


def where_the_data_is(session: Session, positions: Positions, key: str, *, height: int) -> None:
    _draw(session, positions, _window(key, positions, height, positions[:0]), key)


def squares(
    session: Session,
    positions: Positions,
    key: str,
    grid: Grid,
    rows: pd.DataFrame,
    *,
    height: int,
    choose: Choose | None,
) -> None:
    """Draw squares coloured by risk. Those that are `solid` merge as the map zooms out, and show the highest.

    `rows` has `cell` (on `grid`), `value` from 0 to 1 and `tip`, the weightiest first. One that `stands_for` any
    gets a badge with its `number`, which is blue if it is `chosen`. Maps whose keys begin with one word share a view.
    """
    back = backdrop(positions)
    cells = rows["cell"].to_numpy(np.int64)
    solid = rows["solid"].to_numpy(bool)
    marks = rows[["number", "stands_for", "chosen", "value"]].assign(row=np.arange(len(rows)))
    marks["c"] = map_layers.colours(rows["value"].to_numpy(float), np.where(solid, 255, 150))
    marks["tip"] = list(map(map_layers.text, rows["tip"]))
    marks["p"] = back.lonlat(grid.centres(cells)).tolist()
    ringed = marks[marks["stands_for"] > 0]
    fill = map_layers.squares(back, grid, cells, _clickable(key, "risk"), marks[["c", "tip", "row"]])
    merged = map_layers.merging(marks.loc[solid, ["p", "value"]])
    window = _window_on(key.split()[0], positions, height, grid.centres(cells[ringed["row"]]))
    numbered = badges.layers(ringed, window, _clickable(key, "badges"))
    _draw(session, positions, window, key, [fill, merged], numbered, ringed["p"].tolist(), choose)


def zones(
    session: Session,
    positions: Positions,
    key: str,
    shading: Shading,
    *,
    height: int = HEIGHT,
    choose: Choose | None = None,
    chosen: shapely.Geometry | None = None,
) -> None:
    """Draw shaded zones over the ground that `positions` cover. The `chosen` shape gets a blue outline."""
    rows = shading.rows
    shapes = shading.shapes
    outlined = np.array([chosen], object)
    in_view = shapes[rows.get("in_view", rows["ringed"]).to_numpy(bool)]
    x, y = shapely.get_coordinates(shapely.envelope(np.append(in_view, outlined))).T
    window = _window(key, positions, height, Positions(x, y, positions.geographic))
    fills = [
        map_layers.zones(window, shapes, rows["value"].to_numpy(float), rows["tip"], _clickable(key, "zones")),
        map_layers.outlines(window, shapes[rows["ringed"].to_numpy(bool)], "over", map_layers.INK, 1.5),
    ]
    if shading.arcs is not None:
        fills.append(map_layers.flows(window.back, shading.arcs))
    marks = [map_layers.outlines(window, outlined, "chosen", map_layers.BLUE, 4)]
    _draw(session, positions, window, key, fills, marks, choose=choose)


def before_and_after(
    session: Session, positions: Positions, key: str, before: Shading, after: Shading, *, height: int = HEIGHT
) -> None:
    """Draw the source and the release side by side."""
    left, right = st.columns(2)
    with left:
        st.markdown("**In the source**")
        zones(session, positions, f"{key} before", before, height=height)
    with right:
        st.markdown("**As published**")
        zones(session, positions, f"{key} after", after, height=height)


def risk_by_area(
    session: Session,
    positions: Positions,
    key: str,
    areas: pd.DataFrame,
    budget: Budget,
    choose: Choose,
    chosen: shapely.Geometry | None,
) -> None:
    """Draw the share picked out in each area. `areas` has `shape`, `pi_unique`, its interval's `low` end, and `tip`."""
    limit = budget.pi_unique_area
    rows = pd.DataFrame({"value": areas["pi_unique"], "ringed": areas["low"] > limit, "tip": areas["tip"]})
    zones(session, positions, key, Shading(areas["shape"].to_numpy(), rows), height=480, choose=choose, chosen=chosen)
    legend("Picked out", "0", "100 %", f"Outlined: over the budget of {percent(limit)} for an area. Click one.")


def legend(what: str, low: str, high: str, rest: str) -> None:
    """Draw the scale of colours from `low` to `high`, and then the `rest` of a map's key."""
    stops = ", ".join(f"rgb({r} {g} {b})" for r, g, b in map_layers.SCALE)
    ramp = f'<i style="background: linear-gradient(to right, {stops})"></i>'
    st.html(f'<div class="legend">{escape(what)}: {escape(low)}{ramp}{escape(high)}. {escape(rest)}</div>')


def _clickable(key: str, name: str) -> str:
    """Return a layer's name, new after each click. Streamlit would otherwise keep its selection, and dim the rest."""
    return f"{name} {st.session_state.get(f'{key} clicks', 0)}"


def _window(key: str, positions: Positions, height: int, focus: Positions) -> Window:
    """Return the window that this map had, widened if need be to hold the `focus`."""
    back = backdrop(positions)
    window = st.session_state.get(f"{key} window")
    if window is None or window.back is not back:
        window = Window(back, back.box, height)
    window = window.holding(focus)
    st.session_state[f"{key} window"] = window
    return window


def _window_on(key: str, positions: Positions, height: int, marked: Positions) -> Window:
    """Return a window that holds a few marked places or, of many, the first and where most of them are."""
    back = backdrop(positions)
    window = st.session_state.get(f"{key} window")
    if (window is None or window.back is not back) and len(marked) > MANY_MARKS:
        bulk = np.percentile(marked.offset_m(back.centre), [15, 85], axis=1)
        st.session_state[f"{key} window"] = Window(back, bulk + np.array([[-2], [2]]) * back.grid.side_m, height)
    return _window(key, positions, height, marked[:1] if len(marked) > MANY_MARKS else marked)


def _ground(key: str, window: Window, around: bearings.Bearings) -> _Ground:
    ground = st.session_state.get(f"{key} ground")
    if ground is None or ground.window != window or ground.around != around:
        ground = _Ground(window, around, map_layers.lines(window, around), around.labels(window))
        st.session_state[f"{key} ground"] = ground
    return ground


class _Deck(pydeck.Deck):
    def to_json(self) -> str:
        """Return the map without pydeck's indentation, which takes longer to write than a slider step may."""
        return json.dumps(self, default=pydeck.bindings.json_tools.default_serialize, separators=(",", ":"))


def _draw(
    session: Session,
    positions: Positions,
    window: Window,
    key: str,
    fills: Sequence[pydeck.Layer] = (),
    marks: Sequence[pydeck.Layer] = (),
    discs: Sequence[Sequence[float]] = (),
    choose: Choose | None = None,
) -> None:
    """Draw the `fills`, streets and names over them, and the `marks` on top. The names keep clear of the `discs`."""
    ground = _ground(key, window, bearings.of(session, positions))
    outlines, *streets = ground.lines
    if not fills or not any(layer.data for layer in ground.lines):
        fills = [map_layers.density(window.back), *fills]
    labels = bearings.apart(ground.labels, window, np.reshape(discs, (-1, 2)), map_layers.BADGE_PX)
    layers = [outlines, *fills, *streets, map_layers.names(labels, window), *map_layers.scale_bar(window), *marks]

    online = session.view.basemap and positions.geographic
    tiles = {"map_provider": "carto", "map_style": basemap()} if online else {"map_provider": None}
    view = pydeck.ViewState(longitude=window.middle[0], latitude=window.middle[1], zoom=window.zoom)
    deck = _Deck([layer for layer in layers if layer.data], initial_view_state=view, tooltip=TOOLTIP, **tiles)

    def clicked(report: Any) -> None:
        for picked, *_ in report["selection"]["objects"].values():
            st.session_state[f"{key} clicks"] = st.session_state.get(f"{key} clicks", 0) + 1
            row = picked.get("properties", picked).get("row")
            if choose and row is not None:
                choose(row)

    st.pydeck_chart(deck, height=window.height, key=key, on_select=on_report(key, clicked) if choose else "ignore")
