"""Numbered badges on a map. They merge as it zooms out, and the one that stays counts the others."""

import base64
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydeck import Layer
from scipy.spatial import KDTree

from pages.parts.map_layers import BLUE, INK, WHITE
from pages.parts.map_view import Window
from riskcore.core.stats import Array

CLOSEST_ZOOM = 18
FURTHEST_ZOOM = -1
LETTER_PX = 8.5
PADDING_PX = 16
HEIGHT_PX = 25
SLACK = 0.05  # of a step of zoom, so that the view that a map opens on is not at the edge of a range


def layers(marks: pd.DataFrame, window: Window, name: str) -> list[Layer]:
    """Return a layer for each range of zoom, the closest first.

    `marks` has `p`, `number`, how many it `stands_for`, `chosen`, `tip` and `row`. An earlier one takes in a later.
    """
    ranges = list(_ranges(marks, window)) if len(marks) else []
    nearest = [None, *(zoom for zoom, _ in ranges)]
    records = marks.to_dict("records")
    return [
        _layer(_badges(records, leader), f"{name} {turn}", furthest, nearest[turn])
        for turn, (furthest, leader) in enumerate(ranges)
    ]


def _ranges(marks: pd.DataFrame, window: Window) -> Iterator[tuple[float | None, Array]]:
    """Yield the furthest zoom of each range, if it has one, and the mark whose badge each mark goes into there."""
    width_px = PADDING_PX + LETTER_PX * len(f"{marks['number'].max()} +00")
    places = window.pixels(np.array(marks["p"].tolist())) / [width_px, HEIGHT_PX]
    leader = np.arange(len(marks))
    for steps_in in range(math.ceil(CLOSEST_ZOOM - window.zoom), math.floor(FURTHEST_ZOOM - window.zoom), -1):
        merged = _merged(leader, places * 2.0 ** (steps_in - SLACK))
        if (merged != leader).any():
            yield window.zoom + steps_in + 1 - SLACK, leader
        leader = merged
    yield None, leader


def _merged(leader: Array, places: Array) -> Array:
    """Return each mark's leader, once those that overlap are joined. The `places` are in sizes of a badge."""
    shown = np.unique(leader)
    joins = np.arange(len(leader))
    for earlier, later in shown[sorted(KDTree(places[shown]).query_pairs(1, p=np.inf))]:
        if joins[earlier] == earlier and joins[later] == later:
            joins[later] = earlier
    return np.asarray(joins[leader])


def _badges(marks: list[dict[Any, Any]], leader: Array) -> list[dict[str, Any]]:
    totals = np.bincount(leader, [mark["stands_for"] for mark in marks], len(marks)).astype(int)
    return [_badge(mark, total - 1) for mark, total in zip(marks, totals, strict=True) if total]


def _badge(mark: dict[Any, Any], others: int) -> dict[str, Any]:
    properties = {
        "label": f"{mark['number']} +{others}" if others else str(mark["number"]),
        "tip": f"{mark['tip']}. {others:,} more around here" if others else mark["tip"],
        "row": mark["row"],
        "c": BLUE if mark["chosen"] else INK,
    }
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": mark["p"]}, "properties": properties}


def _layer(badges: list[dict[str, Any]], name: str, furthest: float | None, nearest: float | None) -> Layer:
    """Return the badges as one tile of the whole world, since only tiles can be shown for a range of zoom."""
    tile = "data:application/json;base64," + base64.b64encode(json.dumps(badges).encode()).decode()
    return Layer(
        "TileLayer",
        tile,
        name,
        max_zoom=0,
        min_zoom=0,
        visible_min_zoom=furthest,
        visible_max_zoom=nearest,
        pickable=True,
        point_type="'text'",
        get_text="properties.label",
        get_text_size=15,
        get_text_color=WHITE,
        text_font_family="'sans-serif'",
        text_font_weight=700,
        text_font_settings={"fontSize": 30},
        text_character_set="'0123456789 +'",
        text_background=True,
        text_background_padding=[6, 2],
        get_text_background_color="properties.c",
        get_text_border_color=WHITE,
        get_text_border_width=2,
        _sub_layer_props={"points-text": {"backgroundBorderRadius": 12}},
    )
