"""Maps that need no tiles: the data's own density, a scale bar, and squares coloured by risk."""

import json
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pydeck
import shapely
import streamlit as st
from cachetools import cached

from riskcore.geo import DEGREE_M, Grid, Positions
from riskcore.stats import Array
from riskcore.ui.state import Session

SQUARES_ACROSS = 40
FEWEST_SHOWN = 5  # a square with fewer points would show where somebody is
SCALE = np.array([[255, 247, 188], [254, 178, 76], [240, 59, 32], [103, 0, 60]])
INK = [28, 36, 48]
STREET_MAP = {"map_provider": "carto", "map_style": "light"}


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What stays still while the sliders move, which is also what lets the map keep its view."""

    centre: Positions
    span_m: float
    grid: Grid
    density: pd.Series

    def lonlat(self, positions: Positions) -> list[list[float]]:
        """Local metres are laid out around (0°, 0°), where degrees are square."""
        x, y = (
            (positions.x, positions.y) if positions.geographic else np.array(positions.offset_m(self.centre)) / DEGREE_M
        )
        return np.column_stack([x, y]).round(5).tolist()

    def corners(self, grid: Grid, cells: Array) -> list[list[float]]:
        half = np.full(len(cells), -grid.side_m / 2)
        return self.lonlat(grid.centres(cells).moved(half, half))


@cached(WeakKeyDictionary(), key=lambda positions: positions)
def backdrop(positions: Positions) -> Backdrop:
    centre = Positions(np.array([np.median(positions.x)]), np.array([np.median(positions.y)]), positions.geographic)
    span_m = max(2 * float(np.percentile(np.abs(positions.offset_m(centre)), 99.7)), 1000)
    grid = Grid(float(f"{span_m / SQUARES_ACROSS:.1g}"), positions.geographic)
    counts = pd.Series(grid.cells(positions)).value_counts().head(1500)
    return Backdrop(centre, span_m, grid, counts[counts >= min(FEWEST_SHOWN, 1 + len(positions) // 500)])


def _layer(kind: str, rows: Any, name: str, **options: Any) -> pydeck.Layer:
    return pydeck.Layer(f"{kind}Layer", rows, name, get_position="p", **options)


def _squares(back: Backdrop, grid: Grid, cells: Array, name: str, **columns: list[Any]) -> pydeck.Layer:
    rows = pd.DataFrame({"p": back.corners(grid, cells), **columns}).to_dict("records")
    return _layer(
        "GridCell", rows, name, get_fill_color="c", cell_size=grid.side_m, extruded=False, pickable="tip" in columns
    )


def _text(words: object) -> str:
    """deck.gl would evaluate a string that starts with @@."""
    return f" {words}" if str(words).startswith("@@") else str(words)


def _colours(values: Array, opacity: Array) -> list[list[int]]:
    channels = [np.interp(values, np.linspace(0, 1, len(SCALE)), channel) for channel in SCALE.T]
    return np.column_stack([*channels, opacity]).astype(int).tolist()


def _risk(back: Backdrop, grid: Grid, found: pd.DataFrame) -> list[pydeck.Layer]:
    cells, tips = found["cell"].to_numpy(np.int64), found["tip"].tolist()
    colours = _colours(found["value"].to_numpy(float), np.where(found["solid"], 240, 45))
    rings = pd.DataFrame({"p": back.lonlat(grid.centres(cells)), "c": colours, "tip": tips})[
        found["ringed"].to_numpy(bool)
    ]
    style = {"get_fill_color": "c", "get_radius": grid.side_m / 2, "radius_min_pixels": 7, "pickable": True}
    style |= {"stroked": True, "get_line_color": INK, "line_width_min_pixels": 2.5}
    squares = _squares(back, grid, cells, "risk", c=colours, tip=tips)
    return [squares, _layer("Scatterplot", rings.to_dict("records"), "rings", **style)]


def _scale_bar(back: Backdrop) -> list[pydeck.Layer]:
    bar_m = float(f"{back.span_m / 5:.1g}")
    ends = back.lonlat(back.centre.moved(-0.55 * back.span_m + np.array([0, bar_m]), np.full(2, -0.44 * back.span_m)))
    label = [{"p": ends[0], "t": f"{bar_m / 1000:,g} km" if bar_m >= 1000 else f"{bar_m:g} m"}]
    font = {"get_size": 13, "get_color": INK, "font_family": "'sans-serif'"}
    return [
        pydeck.Layer(
            "PathLayer", [{"p": ends}], "bar", get_path="p", get_color=INK, width_min_pixels=3, width_max_pixels=3
        ),
        _layer("Text", label, "length", get_text="t", get_pixel_offset=[22, -11], **font),
    ]


class _Deck(pydeck.Deck):
    def to_json(self) -> str:
        """Without pydeck's indentation, which takes longer to write than a slider step may."""
        return json.dumps(self, default=pydeck.bindings.json_tools.default_serialize)


def draw(
    session: Session,
    positions: Any,
    key: str,
    grid: Grid | None = None,
    found: pd.DataFrame | None = None,
    height: int = 370,
) -> None:
    """`found` has `cell` (on `grid`), `value` from 0 to 1, `solid`, `ringed`, and a `tip` that holds no user's text."""
    back = backdrop(positions)
    _show(session, positions, key, _risk(back, grid, found) if grid and found is not None else [], height)


def draw_zones(
    session: Session,
    positions: Positions,
    key: str,
    shapes: Array,
    found: pd.DataFrame,
    arcs: pd.DataFrame | None = None,
    height: int = 370,
) -> None:
    """Polygons coloured by risk, and flows between places, all in the coordinates of `positions`.

    `found` has a row for each shape: `value` from 0 to 1 (NaN for no data), `ringed` and `tip`.
    `arcs` has `x0`, `y0`, `x1`, `y1`, `weight` from 0 to 1, and `tip`.
    """
    back, value = backdrop(positions), found["value"].to_numpy(float)

    def placed(x: Array, y: Array) -> list[list[float]]:
        return back.lonlat(Positions(np.asarray(x, float), np.asarray(y, float), positions.geographic))

    colours, ringed = _colours(np.nan_to_num(value), np.where(np.isnan(value), 0, 190)), found["ringed"].to_numpy(bool)
    slack = back.span_m / 1500 / (DEGREE_M if positions.geographic else 1)
    parts, owners = shapely.get_parts(shapely.simplify(shapes, slack), return_index=True)
    rows = [
        {
            "p": [placed(*shapely.get_coordinates(ring).T) for ring in shapely.get_rings(part)],
            "c": colours[owner],
            "w": 3 if ringed[owner] else 0.5,
            "tip": _text(found["tip"].iloc[owner]),
        }
        for part, owner in zip(parts, owners, strict=True)
    ]
    style = {"get_line_color": INK, "get_line_width": "w", "line_width_units": "'pixels'", "pickable": True}
    layers = [pydeck.Layer("PolygonLayer", rows, "zones", get_polygon="p", get_fill_color="c", **style)]
    if arcs is not None:
        ends = {"a": placed(arcs["x0"], arcs["y0"]), "b": placed(arcs["x1"], arcs["y1"])}
        flows = pd.DataFrame(ends | {"w": 1 + 7 * arcs["weight"].to_numpy(), "tip": list(map(_text, arcs["tip"]))})
        style = {"get_source_position": "a", "get_target_position": "b", "get_width": "w", "pickable": True}
        layers.append(pydeck.Layer("LineLayer", flows.to_dict("records"), "flows", get_color=[31, 95, 139], **style))
    _show(session, positions, key, layers, height)


def _show(session: Session, positions: Positions, key: str, findings: list[pydeck.Layer], height: int) -> None:
    back = backdrop(positions)
    shades = [[70, 90, 120, int(25 + 95 * np.sqrt(share))] for share in back.density / back.density.max()]
    layers = [_squares(back, back.grid, back.density.index.to_numpy(), "density", c=shades)]
    if session.outline and positions.geographic:
        style = {"filled": False, "get_line_color": INK, "line_width_min_pixels": 1}
        layers.append(pydeck.Layer("GeoJsonLayer", session.outline, "outline", **style))
    ((lon, lat),) = back.lonlat(back.centre)
    zoom = float(np.log2(78_271 * np.cos(np.radians(lat)) * height / back.span_m))
    tiles = STREET_MAP if session.view.basemap and positions.geographic else {"map_provider": None}
    view = pydeck.ViewState(longitude=lon, latitude=lat, zoom=zoom)
    deck = _Deck(layers + findings + _scale_bar(back), initial_view_state=view, tooltip={"text": "{tip}"}, **tiles)
    st.pydeck_chart(deck, height=height, key=key)


def legend(what: str, low: str, high: str, rest: str) -> None:
    stops = ", ".join(f"rgb({r} {g} {b})" for r, g, b in SCALE)
    st.html(
        f'<div class="legend">{what}: {low}<i style="background: linear-gradient(to right, {stops})"></i>'
        f"{high}. {rest}</div>"
    )
