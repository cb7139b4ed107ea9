"""The layers of a map, as pydeck takes them. In a layer's rows, `p` is the place, `c` the colour and `t` the text."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely
from pydeck import Layer

from pages.parts.bearings import Bearings
from pages.parts.map_view import Backdrop, Window
from riskcore.core.geo import DEGREE_M, Grid, Positions
from riskcore.core.stats import Array

SCALE = np.array([[255, 247, 188], [254, 178, 76], [240, 59, 32], [140, 0, 45]])
INK = [28, 36, 48]
WHITE = [255, 255, 255]
BLUE = [0, 102, 204]
NO_DATA = [*INK, 20]
LINES = {  # the colour and the width of each kind
    "outline": ([150, 140, 175], 1),  # under the coloured places; the rest lie over them
    "minor": ([205, 208, 214], 1),
    "main": ([160, 165, 174], 2),
    "water": ([120, 180, 225], 4),
}
PIXELS = "'pixels'"  # pydeck takes a bare string for a column's name
MOST_APART = 300  # more zones are too small for gaps between them
BADGE_PX = 14
PATCH_PX = 11
WORDS_PX = 13
Ring = list[list[float]]
LayerRows: TypeAlias = pd.DataFrame | list[dict[str, Any]]


def text(words: object) -> str:
    """Return words that deck.gl will only show. It would evaluate a string that starts with @@."""
    return f" {words}" if str(words).startswith("@@") else str(words)


def colours(values: Array, opacity: Array) -> list[list[int]]:
    """Return the colours of values from 0 to 1, on the one scale that all maps share."""
    channels = [np.interp(values, np.linspace(0, 1, len(SCALE)), channel) for channel in SCALE.T]
    return np.column_stack([*channels, opacity]).astype(int).tolist()


def squares(back: Backdrop, grid: Grid, cells: Array, name: str, rows: pd.DataFrame) -> Layer:
    to_corner_m = np.full(len(cells), -grid.side_m / 2)
    rows = rows.assign(p=back.lonlat(grid.centres(cells).moved(to_corner_m, to_corner_m)).tolist())
    style = {"get_fill_color": "c", "cell_size": grid.side_m, "extruded": False, "pickable": "tip" in rows}
    return _layer("GridCell", rows, name, **style)


def density(back: Backdrop) -> Layer:
    """Return where the data is, in shades of blue."""
    shades = [[70, 110, 160, int(20 + 70 * np.sqrt(share))] for share in back.density / back.density.max()]
    return squares(back, back.grid, back.density.index.to_numpy(), "density", pd.DataFrame({"c": shades}))


def merging(rows: pd.DataFrame) -> Layer:
    """Return the highest `value` in each patch of the screen, so that places merge as the map zooms out."""
    steps = colours((np.arange(10) + 0.5) / 10, np.full(10, 215))
    scale = {"color_range": steps, "color_domain": [0, 1], "color_scale_type": "'quantize'", "aggregation": "'MAX'"}
    patches = {"cell_size_pixels": PATCH_PX, "cell_margin_pixels": 1, "gpu_aggregation": False}
    return _layer("ScreenGrid", rows, "merged", get_weight="value", **scale, **patches)


def zones(window: Window, shapes: Array, values: Array, tips: Sequence[object], name: str) -> Layer:
    """Return shapes coloured by their values. One of NaN is grey."""
    fills = colours(np.nan_to_num(values), np.full(len(values), 170))
    rows = pd.DataFrame({"row": np.arange(len(values)), "tip": list(map(text, tips))})
    rows["c"] = [NO_DATA if blank else fill for blank, fill in zip(np.isnan(values), fills, strict=True)]
    polygons, owners = _polygons(window, shapes, apart=len(shapes) <= MOST_APART)
    rows = rows.iloc[owners].assign(p=polygons)
    return _layer("SolidPolygon", rows, name, get_polygon="p", get_fill_color="c", pickable=True)


def outlines(window: Window, shapes: Array, name: str, colour: Sequence[int], width: float) -> Layer:
    polygons, _ = _polygons(window, shapes)
    return _paths([ring for rings in polygons for ring in rings], name, colour, width)


def flows(back: Backdrop, arcs: pd.DataFrame) -> Layer:
    def places(x: str, y: str) -> list[list[float]]:
        return back.lonlat(Positions(arcs[x].to_numpy(float), arcs[y].to_numpy(float), back.centre.geographic)).tolist()

    rows = pd.DataFrame({"w": 1 + 7 * arcs["weight"].to_numpy(float), "tip": list(map(text, arcs["tip"]))})
    rows["p"] = places("x0", "y0")
    rows["q"] = places("x1", "y1")
    ends = {"get_source_position": "p", "get_target_position": "q"}
    return _layer("Line", rows, "flows", get_color=[31, 95, 139, 150], get_width="w", pickable=True, **ends)


def lines(window: Window, around: Bearings) -> list[Layer]:
    """Return a layer for each kind of `LINES`, in that order."""
    by_kind = around.lines(window)
    return [_paths([line.tolist() for line in by_kind.get(kind, ())], kind, *style) for kind, style in LINES.items()]


def names(labels: pd.DataFrame, window: Window) -> Layer:
    """Return names that shrink as the map zooms out from its `window`, so that they stay apart."""
    rows = [
        {"p": [round(x, 5), round(y, 5)], "t": text(name), "o": [0, down]} for name, x, y, down in labels.to_numpy()
    ]
    paper = {"background": True, "get_background_color": [*WHITE, 170], "background_padding": [2, 0]}
    shrinking = {"size_units": "'meters'", "size_scale": window.pixel_m, "size_max_pixels": WORDS_PX}
    return _words(rows, "names", get_pixel_offset="o", **paper, **shrinking)


def scale_bar(window: Window) -> list[Layer]:
    bar_m = float(f"{60 * window.pixel_m:.1g}")
    start = window.box.mean(axis=0) - np.array([0.41, 0.48]) * window.height * window.pixel_m
    left, middle, right = window.back.at(start + np.outer([0, 0.5, 1], [bar_m, 0])).tolist()
    length = f"{bar_m / 1000:,g} km" if bar_m >= 1000 else f"{bar_m:g} m"
    return [
        _paths([[left, right]], "bar", INK, 3),
        _words([{"p": middle, "t": length}], "length", get_pixel_offset=[0, -11]),
    ]


def _layer(kind: str, rows: LayerRows, name: str, **options: Any) -> Layer:
    records = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
    return Layer(f"{kind}Layer", records, name, get_position="p", **options)


def _words(rows: LayerRows, name: str, **options: Any) -> Layer:
    font = {"font_family": "'sans-serif'", "character_set": "'auto'", "font_settings": {"fontSize": 2 * WORDS_PX}}
    return _layer("Text", rows, name, get_text="t", get_size=WORDS_PX, get_color=INK, **font, **options)


def _paths(paths: list[Ring], name: str, colour: Sequence[int], width: float) -> Layer:
    style = {"get_color": colour, "get_width": width, "width_units": PIXELS}
    return _layer("Path", [{"p": path} for path in paths], name, get_path="p", **style)


def _polygons(window: Window, shapes: Array, apart: bool = False) -> tuple[list[list[Ring]], Array]:
    """Return the rings of each part, as finely as the screen shows, and the shape that it is part of.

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
