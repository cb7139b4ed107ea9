"""Maps that need no tiles: places coloured by risk, over streets and names."""

import json
import os
from collections.abc import Callable, Sequence
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pydeck
import shapely
import streamlit as st

from pages.parts import bearings
from pages.parts.map_view import Backdrop, Window, backdrop
from pages.parts.state import Session, guarded, reported
from riskcore.core.geo import DEGREE_M, Grid, Positions
from riskcore.core.stats import Array

SCALE = np.array([[255, 247, 188], [254, 178, 76], [240, 59, 32], [140, 0, 45]])
INK, WHITE, BLUE, NO_DATA = [28, 36, 48], [255, 255, 255], [0, 102, 204], [28, 36, 48, 20]
LINES = {
    "outline": ([150, 140, 175], 1),  # under the coloured places; the rest lie over them
    "minor": ([205, 208, 214], 1),
    "main": ([160, 165, 174], 2),
    "water": ([120, 180, 225], 4),
}
TOOLTIP = {"text": "{tip}", "style": {"color": "white"}}
CARTO = "https://basemaps.cartocdn.com/gl/positron-gl-style/style.json"
PIXELS = "'pixels'"  # pydeck takes a bare string for a column's name
MOST_APART = 300  # more zones are too small for gaps between them
Choose = Callable[[int], object]
Layers = list[pydeck.Layer]


def basemap() -> str:
    """The style of the street map that a user may switch on."""
    return os.environ.get("RISKCORE_BASEMAP", CARTO)


def draw(
    session: Session,
    positions: Any,
    key: str,
    grid: Grid | None = None,
    found: pd.DataFrame | None = None,
    height: int = 370,
    choose: Choose | None = None,
) -> None:
    """Where the data is or, with `found`, squares coloured by risk. A click on one gives `choose` its row.

    `found` has `cell` (on `grid`), `value` from 0 to 1, `solid`, `ringed` and `tip`. A ringed place gets a large disc,
    with its `label` on it if there is that column. Those that are `chosen` get a blue ring.
    """
    back = backdrop(positions)
    if grid is None or found is None:
        _show(session, positions, _window(key, back, height, positions[:0]), key, [], [], None)
        return
    cells, solid = found["cell"].to_numpy(np.int64), found["solid"].to_numpy(bool)
    rows = found.reindex(columns=["label", "chosen"], fill_value="").assign(row=np.arange(len(found)))
    rows["c"] = _colours(found["value"].to_numpy(float), np.where(solid, 245, 150))
    rows["tip"], rows["p"] = list(map(_text, found["tip"])), back.lonlat(grid.centres(cells)).tolist()
    ringed, chosen = rows[found["ringed"].to_numpy(bool)][::-1], rows[rows["chosen"].astype(bool)]
    size = _disc_px(len(ringed))
    disc = {"radius_units": PIXELS, "line_width_units": PIXELS, "stroked": True}
    marks = [
        _layer(
            "Scatterplot", ringed, "glow", get_fill_color=[240, 59, 32, 70], get_radius=1.7 * size, radius_units=PIXELS
        ),
        _layer(
            "Scatterplot",
            chosen,
            "chosen",
            filled=False,
            get_line_color=BLUE,
            get_radius=size + 5,
            get_line_width=4,
            **disc,
        ),
        _layer(
            "Scatterplot",
            ringed,
            _clickable(key, "rings"),
            get_fill_color="c",
            get_line_color=WHITE,
            get_line_width=2,
            get_radius=size,
            pickable=True,
            **disc,
        ),
        _words(ringed if size > 7 else [], "numbers", size + 1, WHITE, get_text="label", font_weight=700),
    ]
    squares = _squares(back, grid, cells, _clickable(key, "risk"), rows[["c", "tip", "row"]])
    window = _window(key, back, height, grid.centres(cells[solid | rows["chosen"].to_numpy(bool)]))
    _show(session, positions, window, key, [squares], marks, choose)


def draw_zones(
    session: Session,
    positions: Positions,
    key: str,
    shapes: Array,
    found: pd.DataFrame,
    arcs: pd.DataFrame | None = None,
    height: int = 370,
    choose: Choose | None = None,
    chosen: shapely.Geometry | None = None,
) -> None:
    """Polygons coloured by risk, and flows between places, all in the coordinates of `positions`.

    `found` has a row for each shape: `value` from 0 to 1 (NaN for no data), `ringed` and `tip`. The map widens to hold
    those that are `in_view`, or else the ringed.
    `arcs` has `x0`, `y0`, `x1`, `y1`, `weight` from 0 to 1, and `tip`. A click on a shape gives `choose` its row.
    The `chosen` shape gets a blue outline.
    """

    def at(x: Any, y: Any) -> Positions:
        return Positions(np.asarray(x, float), np.asarray(y, float), positions.geographic)

    back, value = backdrop(positions), found["value"].to_numpy(float)
    ringed, chosen = found["ringed"].to_numpy(bool), np.array([chosen], object)
    in_view = shapes[found.get("in_view", found["ringed"]).to_numpy(bool)]
    corners = shapely.get_coordinates(shapely.envelope(np.append(in_view, chosen)))
    window = _window(key, back, height, at(*corners.T))
    rows = pd.DataFrame({"row": np.arange(len(found)), "tip": list(map(_text, found["tip"]))})
    colours = _colours(np.nan_to_num(value), np.full(len(value), 170))
    rows["c"] = [NO_DATA if blank else colour for blank, colour in zip(np.isnan(value), colours, strict=True)]
    polygons, owners = _polygons(window, shapes, apart=len(shapes) <= MOST_APART)
    rows = rows.iloc[owners].assign(p=polygons)
    fills = [_layer("SolidPolygon", rows, _clickable(key, "zones"), get_polygon="p", get_fill_color="c", pickable=True)]
    fills.append(_outlines(window, shapes[ringed], "over", INK, 1.5))
    marks = [_outlines(window, chosen, "chosen", BLUE, 4)]
    if arcs is not None:
        flows = pd.DataFrame({"w": 1 + 7 * arcs["weight"].to_numpy(float), "tip": list(map(_text, arcs["tip"]))})
        flows["p"], flows["q"] = (back.lonlat(at(arcs[f"x{end}"], arcs[f"y{end}"])).tolist() for end in "01")
        ends = {"get_source_position": "p", "get_target_position": "q"}
        fills.append(_layer("Line", flows, "flows", get_color=[31, 95, 139, 150], get_width="w", pickable=True, **ends))
    _show(session, positions, window, key, fills, marks, choose)


def legend(what: str, low: str, high: str, rest: str) -> None:
    stops = ", ".join(f"rgb({r} {g} {b})" for r, g, b in SCALE)
    ramp = f'<i style="background: linear-gradient(to right, {stops})"></i>'
    st.html(f'<div class="legend">{escape(what)}: {escape(low)}{ramp}{escape(high)}. {escape(rest)}</div>')


def _text(words: object) -> str:
    """deck.gl would evaluate a string that starts with @@."""
    return f" {words}" if str(words).startswith("@@") else str(words)


def _disc_px(discs: int) -> int:
    return 17 if discs <= 12 else 11 if discs <= 30 else 7


def _colours(values: Array, opacity: Array) -> list[list[int]]:
    channels = [np.interp(values, np.linspace(0, 1, len(SCALE)), channel) for channel in SCALE.T]
    return np.column_stack([*channels, opacity]).astype(int).tolist()


def _layer(kind: str, rows: Any, name: str, **options: Any) -> pydeck.Layer:
    records = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
    return pydeck.Layer(f"{kind}Layer", records, name, get_position="p", **options)


def _words(rows: Any, name: str, size: int, colour: Sequence[int], **options: Any) -> pydeck.Layer:
    font = {"font_family": "'sans-serif'", "character_set": "'auto'", "font_settings": {"fontSize": 2 * size}}
    return _layer("Text", rows, name, get_size=size, get_color=colour, **font, **options)


def _polygons(window: Window, shapes: Array, apart: bool = False) -> tuple[list[Any], Array]:
    """The rings of each part, as finely as the screen shows, and the shape that it is part of.

    Shapes `apart` have a pixel between them: with no graphics card, edges take longer to draw than the rest of a map.
    """
    half_pixel = window.pixel_m / DEGREE_M / 2
    simple = shapely.simplify(window.back.placed(shapes), half_pixel)
    if apart:
        inset = shapely.buffer(simple, -half_pixel, join_style="mitre")
        simple = np.where(shapely.area(inset) > shapely.area(simple) / 2, inset, simple)
    parts, owners = shapely.get_parts(simple, return_index=True)
    solid = shapely.area(parts) > 0
    if not solid.any():
        return [], owners[solid]
    _, corners, (ring_starts, part_starts) = shapely.to_ragged_array(parts[solid])
    listed = corners.round(6).tolist()
    rings = [listed[begin:end] for begin, end in pairwise(ring_starts.tolist())]
    return [rings[begin:end] for begin, end in pairwise(part_starts.tolist())], owners[solid]


def _outlines(window: Window, shapes: Array, name: str, colour: Sequence[int], width: float) -> pydeck.Layer:
    return _path([ring for rings in _polygons(window, shapes)[0] for ring in rings], name, colour, width)


def _squares(back: Backdrop, grid: Grid, cells: Array, name: str, rows: pd.DataFrame) -> pydeck.Layer:
    half = np.full(len(cells), -grid.side_m / 2)
    rows = rows.assign(p=back.lonlat(grid.centres(cells).moved(half, half)).tolist())
    style = {"get_fill_color": "c", "cell_size": grid.side_m, "extruded": False, "pickable": "tip" in rows}
    return _layer("GridCell", rows, name, **style)


def _clickable(key: str, name: str) -> str:
    """A layer takes a new name after each click. Streamlit would otherwise keep its own selection, and dim the rest."""
    return f"{name} {st.session_state.get(f'{key} clicks', 0)}"


def _window(key: str, back: Backdrop, height: int, focus: Positions) -> Window:
    window = st.session_state.get(f"{key} window")
    if window is None or window.back is not back:
        window = Window(back, back.box, height)
    window = st.session_state[f"{key} window"] = window.holding(focus)
    return window


def _lines(window: Window, around: bearings.Bearings) -> Layers:
    lines = around.lines(window)
    return [_path([line.tolist() for line in lines.get(kind, ())], kind, *style) for kind, style in LINES.items()]


def _names(labels: pd.DataFrame) -> pydeck.Layer:
    rows = [
        {"p": [round(x, 5), round(y, 5)], "t": _text(name), "o": [0, down]} for name, x, y, down in labels.to_numpy()
    ]
    paper = {"background": True, "get_background_color": [*WHITE, 170], "background_padding": [2, 0]}
    return _words(rows, "names", 13, INK, get_text="t", get_pixel_offset="o", **paper)


def _scale_bar(window: Window) -> Layers:
    bar_m = float(f"{60 * window.pixel_m:.1g}")
    start = window.box.mean(axis=0) - np.array([0.41, 0.48]) * window.height * window.pixel_m
    left, middle, right = window.back.at(start + np.outer([0, 0.5, 1], [bar_m, 0])).tolist()
    length = [{"p": middle, "t": f"{bar_m / 1000:,g} km" if bar_m >= 1000 else f"{bar_m:g} m"}]
    return [
        _path([[left, right]], "bar", INK, 3),
        _words(length, "length", 13, INK, get_text="t", get_pixel_offset=[0, -11]),
    ]


def _path(lines: list[Any], name: str, colour: Sequence[int], width: float) -> pydeck.Layer:
    style = {"get_color": colour, "get_width": width, "width_units": PIXELS}
    return _layer("Path", [{"p": line} for line in lines], name, get_path="p", **style)


class _Deck(pydeck.Deck):
    def to_json(self) -> str:
        """Without pydeck's indentation, which takes longer to write than a slider step may."""
        return json.dumps(self, default=pydeck.bindings.json_tools.default_serialize, separators=(",", ":"))


def _show(
    session: Session,
    positions: Positions,
    window: Window,
    key: str,
    fills: Layers,
    marks: Layers,
    choose: Choose | None,
) -> None:
    back, around = window.back, bearings.of(session, positions)
    if st.session_state.get(f"{key} ground", [None])[0] != (window, around):
        st.session_state[f"{key} ground"] = (window, around), _lines(window, around), around.labels(window)
    _, lines, labels = st.session_state[f"{key} ground"]
    discs = np.reshape([row["p"] for layer in marks if layer.id == "glow" for row in layer.data], (-1, 2))
    names = [_names(bearings.apart(labels, window, discs, _disc_px(len(discs)))), *_scale_bar(window)]
    if not fills or not any(layer.data for layer in lines):
        shades = [[70, 110, 160, int(20 + 70 * np.sqrt(share))] for share in back.density / back.density.max()]
        fills = [
            _squares(back, back.grid, back.density.index.to_numpy(), "density", pd.DataFrame({"c": shades})),
            *fills,
        ]
    online = session.view.basemap and positions.geographic
    tiles = {"map_provider": "carto", "map_style": basemap()} if online else {"map_provider": None}
    view = pydeck.ViewState(longitude=window.middle[0], latitude=window.middle[1], zoom=window.zoom)
    layers = [layer for layer in (lines[0], *fills, *lines[1:], *names, *marks) if layer.data]
    deck = _Deck(layers, initial_view_state=view, tooltip=TOOLTIP, **tiles)

    def clicked() -> None:
        for one, *_ in reported(key)["selection"]["objects"].values():
            st.session_state[f"{key} clicks"] = st.session_state.get(f"{key} clicks", 0) + 1
            if choose and "row" in one:
                choose(one["row"])

    st.pydeck_chart(deck, height=window.height, key=key, on_select=guarded(clicked) if choose else "ignore")
