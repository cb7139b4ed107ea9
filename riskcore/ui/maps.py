"""Maps that need no tiles: the data's own density, a scale bar, and squares coloured by risk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pydeck
import streamlit as st

from riskcore.geo import DEGREE_M, Grid, Positions
from riskcore.stats import Array
from riskcore.ui.state import Session

SQUARES_ACROSS = 40
FEWEST_SHOWN = 5  # a square with fewer points would show where somebody is
SCALE = np.array([[255, 247, 188], [254, 178, 76], [240, 59, 32], [103, 0, 60]])
INK = [28, 36, 48]


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What stays still while the sliders move, which is also what lets the map keep its view."""

    centre: Positions
    span_m: float
    grid: Grid
    density: list[dict[str, Any]]

    def lonlat(self, positions: Positions) -> list[list[float]]:
        """Local metres are laid out around (0°, 0°), where degrees are square."""
        x, y = (
            (positions.x, positions.y) if positions.geographic else np.array(positions.offset_m(self.centre)) / DEGREE_M
        )
        return np.column_stack([x, y]).round(5).tolist()

    def corners(self, grid: Grid, cells: Array) -> list[list[float]]:
        half = np.full(len(cells), -grid.side_m / 2)
        return self.lonlat(grid.centres(cells).moved(half, half))


def backdrop(session: Session, positions: Positions) -> Backdrop:
    def build() -> Backdrop:
        centre = Positions(np.array([np.median(positions.x)]), np.array([np.median(positions.y)]), positions.geographic)
        span_m = max(2 * float(np.percentile(np.abs(positions.offset_m(centre)), 99.7)), 1000)
        grid = Grid(float(f"{span_m / SQUARES_ACROSS:.1g}"), positions.geographic)
        counts = pd.Series(grid.cells(positions)).value_counts().head(1500)
        counts = counts[counts >= min(FEWEST_SHOWN, 1 + len(positions) // 500)]
        result = Backdrop(centre, span_m, grid, [])
        shade = (25 + 95 * np.sqrt(counts / counts.max())).astype(int)
        result.density.extend(
            {"p": p, "a": a} for p, a in zip(result.corners(grid, counts.index.to_numpy()), shade, strict=True)
        )
        return result

    return session.desk.memo.get((positions, "backdrop"), build)


def squares(back: Backdrop, grid: Grid, found: pd.DataFrame) -> list[pydeck.Layer]:
    """`found` has `cell`, `value` from 0 to 1, `solid`, `ringed`, and a `tip` that holds no user's text."""
    cells = found["cell"].to_numpy(np.int64)
    colour = np.column_stack([np.interp(found["value"], np.linspace(0, 1, len(SCALE)), channel) for channel in SCALE.T])
    colour = np.column_stack([colour, np.where(found["solid"], 240, 45)]).astype(int).tolist()
    rows = [
        {"p": p, "c": c, "tip": tip} for p, c, tip in zip(back.corners(grid, cells), colour, found["tip"], strict=True)
    ]
    rings = [
        {**rows[row], "p": p} for row, p in enumerate(back.lonlat(grid.centres(cells))) if found["ringed"].iloc[row]
    ]
    return [
        pydeck.Layer(
            "GridCellLayer",
            rows,
            "risk",
            get_position="p",
            get_fill_color="c",
            cell_size=grid.side_m,
            extruded=False,
            pickable=True,
        ),
        pydeck.Layer(
            "ScatterplotLayer",
            rings,
            "rings",
            get_position="p",
            get_fill_color="c",
            get_radius=grid.side_m / 2,
            radius_min_pixels=7,
            stroked=True,
            get_line_color=INK,
            line_width_min_pixels=2.5,
            pickable=True,
        ),
    ]


class _Deck(pydeck.Deck):
    def to_json(self) -> str:
        """Without pydeck's indentation, which takes longer to write than a slider step may."""
        return json.dumps(self, default=pydeck.bindings.json_tools.default_serialize)


def draw(session: Session, back: Backdrop, layers: Sequence[pydeck.Layer], key: str, height: int = 370) -> None:
    bar_m = float(f"{back.span_m / 5:.1g}")
    ends = back.lonlat(back.centre.moved(-0.55 * back.span_m + np.array([0, bar_m]), np.full(2, -0.44 * back.span_m)))
    label = [{"p": ends[0], "t": f"{bar_m / 1000:,g} km" if bar_m >= 1000 else f"{bar_m:g} m"}]
    under = [
        pydeck.Layer(
            "GridCellLayer",
            back.density,
            "density",
            get_position="p",
            get_fill_color="[70, 90, 120, a]",
            cell_size=back.grid.side_m,
            extruded=False,
        )
    ]
    if session.outline and back.centre.geographic:
        under.append(
            pydeck.Layer(
                "GeoJsonLayer", session.outline, "outline", filled=False, get_line_color=INK, line_width_min_pixels=1
            )
        )
    over = [
        pydeck.Layer(
            "PathLayer", [{"p": ends}], "bar", get_path="p", get_color=INK, width_min_pixels=3, width_max_pixels=3
        ),
        pydeck.Layer(
            "TextLayer",
            label,
            "length",
            get_position="p",
            get_text="t",
            get_size=13,
            get_color=INK,
            get_pixel_offset=[22, -11],
            font_family="'sans-serif'",
        ),
    ]
    ((lon, lat),) = back.lonlat(back.centre)
    zoom = float(np.log2(78_271 * np.cos(np.radians(lat)) * height / back.span_m))
    tiles = (
        {"map_provider": "carto", "map_style": "light"}
        if session.view.basemap and back.centre.geographic
        else {"map_provider": None}
    )
    deck = _Deck(
        [*under, *layers, *over],
        initial_view_state=pydeck.ViewState(longitude=lon, latitude=lat, zoom=zoom),
        tooltip={"text": "{tip}"},
        **tiles,
    )
    st.pydeck_chart(deck, height=height, key=key)


def legend(what: str, low: str, high: str, rest: str) -> None:
    stops = ", ".join(f"rgb({r} {g} {b})" for r, g, b in SCALE)
    st.html(
        f'<div class="legend">{what}: {low}<i style="background: linear-gradient(to right, {stops})"></i>'
        f"{high}. {rest}</div>"
    )
