"""What makes a map recognisable with no tiles: streets, water, zones and the names of places."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from pages.parts import uploads
from pages.parts.map_view import Window
from pages.parts.state import Session, sample_files, sample_review
from riskcore.core.errors import InputError
from riskcore.core.geo import DEGREE_M, Positions
from riskcore.core.places import NEAR_M, gazetteer
from riskcore.core.stats import Array
from riskcore.core.zones import OUTSIDE, Polygons
from riskcore.io import maps
from riskcore.io.streets import Streets, tagged
from riskcore.kinds import DATASETS, KINDS
from riskcore.kinds.located import LocatedKind
from riskcore.review.workspace import SAMPLE_REVIEW, Workspace

MOST_VERTICES = 9000  # the browser reads them again at every slider step
MOST_LABELS = 18
LETTER_PX = 7.2
LINE_PX = 22
ROW_PX = 26


@cache
def town() -> tuple[Streets, Polygons | None]:
    """Return the sample's own streets and districts."""
    streets = maps.geojson(json.loads(SAMPLE_REVIEW.with_name("synthetic_streets.geojson").read_bytes()))[0]
    return Streets("", tagged(streets)), Workspace(sample_files()).zones(sample_review())


@dataclass(frozen=True)
class Bearings:
    """What is known of the ground under one map."""

    streets: Streets | None
    districts: Polygons | None
    geographic: bool

    def places(self) -> pd.DataFrame:
        """Return named points: the street file's own, or else the gazetteer's."""
        if self.streets:
            named = self.streets.features.query("kind == 'place'").dropna(subset="name")
            if len(named):
                return _located(named, shapely.centroid(named["shape"].to_numpy()))
        return gazetteer()

    def names(self, positions: Positions) -> list[str]:
        """Return the zone that holds each position, or else the nearest place. It is blank where there is neither."""
        names = np.full(len(positions), OUTSIDE, object)
        if self.districts:
            names = np.asarray(self.districts.of(positions), object)
        outside = np.flatnonzero(names == OUTSIDE)
        names[outside] = ""
        if self.geographic and len(outside):
            names[outside] = self._nearest_places(positions[outside])
        return list(map(str, names))

    def _nearest_places(self, positions: Positions) -> list[str]:
        places = self.places()
        places = places[places["y"].between(positions.y.min() - 0.5, positions.y.max() + 0.5)]
        at = Positions(places["x"].to_numpy(), places["y"].to_numpy(), True)
        nearest = zip(*KDTree(at.xyz).query(positions.xyz), strict=True)
        return [f"near {places['name'].iloc[place]}" if away_m < NEAR_M else "" for away_m, place in nearest]

    def lines(self, window: Window) -> dict[str, list[Array]]:
        """Return the lines in view by kind, as many as the browser can take: the more important and longer first."""
        shapes = {"outline": window.back.placed(self.districts.shapes)} if self.districts else {}
        if self.streets:
            features = self.streets.features
            for kind in ("outline", "water", "main", "minor"):
                shapes[kind] = np.concatenate([shapes.get(kind, []), features["shape"][features["kind"] == kind]])
        lines = {}
        vertices_left = MOST_VERTICES
        for kind in shapes:
            lines[kind] = _longest_lines(shapes[kind], window, vertices_left)
            vertices_left -= sum(map(len, lines[kind]))
        return lines

    def labels(self, window: Window) -> pd.DataFrame:
        """Return the `name`, `x` and `y` of the places in view, the more useful first."""
        tables = []
        if self.districts and not self.districts.names.str.isdigit().all():  # codes help nobody find their way
            tables.append(_zone_labels(self.districts, window))
        elif self.geographic:
            tables.append(self.places())
        if self.streets:
            named = self.streets.features.query("kind in ('water', 'main')").dropna(subset="name")
            longest = named.iloc[np.argsort(-shapely.length(named["shape"].to_numpy()))].drop_duplicates("name")
            tables.append(_located(longest, shapely.point_on_surface(longest["shape"].to_numpy())))
        if not tables:
            return pd.DataFrame(columns=["name", "x", "y"])
        west, south, east, north = window.bounds
        in_view = pd.concat(
            table.loc[table["x"].between(west, east) & table["y"].between(south, north), ["name", "x", "y"]]
            for table in tables
        )
        if in_view.empty and self.geographic:  # the nearest place lies off the map
            middle = Positions(window.middle[:1], window.middle[1:], True)
            return pd.DataFrame({"name": self.names(middle), "x": middle.x, "y": middle.y})
        return in_view.head(500).astype({"name": "str"})


def _located(table: pd.DataFrame, points: Array) -> pd.DataFrame:
    return table.assign(x=shapely.get_x(points), y=shapely.get_y(points))


def _longest_lines(shapes: Array, window: Window, most_vertices: int) -> list[Array]:
    """Return the corners of the shapes' lines and edges that are in view, as finely as the screen shows."""
    pixel = window.pixel_m / DEGREE_M
    parts = shapely.get_parts(shapes[shapely.intersects(shapely.box(*window.bounds), shapely.envelope(shapes))])
    pieces = np.concatenate([shapely.get_rings(parts), parts[shapely.get_dimensions(parts) == 1]])
    merged = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(list(pieces))))
    lines = shapely.simplify(merged[np.argsort(-shapely.length(merged))], pixel / 2, preserve_topology=False)
    visible = shapely.length(lines) > 3 * pixel
    fitting = np.cumsum(shapely.get_num_coordinates(lines)) < most_vertices
    return [shapely.get_coordinates(line).round(5) for line in lines[visible & fitting]]


def _zone_labels(districts: Polygons, window: Window) -> pd.DataFrame:
    """Return the zones' labels, those nearest to the middle of the data first."""
    points = shapely.point_on_surface(window.back.placed(districts.shapes))
    labels = _located(pd.DataFrame({"name": districts.names}), points)
    away = window.pixels(labels[["x", "y"]].to_numpy()) - window.pixels(window.back.at(np.zeros(2)))
    return labels.iloc[np.argsort(np.hypot(*away.T))]


def apart(labels: pd.DataFrame, window: Window, discs: Array, disc_px: float) -> pd.DataFrame:
    """Return as many labels as fit side by side. One that a disc would cover is moved `down`, and comes first."""
    x, y = window.pixels(labels[["x", "y"]].to_numpy(float)).T
    disc_x, disc_y = window.pixels(discs).T
    width = LETTER_PX * labels["name"].map(len).to_numpy() + 10
    clearance = disc_px + LINE_PX / 3

    def covered(y: Array) -> Array:
        """Return, for each label at these heights and each disc, whether they overlap."""
        across = abs(x[:, None] - disc_x) < (width[:, None] + disc_px) / 2
        return np.asarray(across & (abs(y[:, None] - disc_y) < clearance))

    down = np.where(covered(y), y[:, None] - disc_y + clearance + 6, 0).max(axis=1, initial=0)
    y = y - down
    moved_first = np.argsort(down == 0, kind="stable")
    kept: list[int] = []
    for row in moved_first[~covered(y)[moved_first].any(axis=1)]:
        overlaps = (abs(x[kept] - x[row]) < (width[kept] + width[row]) / 2) & (abs(y[kept] - y[row]) < ROW_PX)
        if not overlaps.any():
            kept.append(row)
        if len(kept) == MOST_LABELS:
            break
    return labels.assign(down=down.round()).iloc[kept]


def of(session: Session, positions: Positions) -> Bearings:
    """Return the bearings for a map of these positions. The invented town is never drawn under a user's own data."""
    located = [entry for entry in session.review.of(*DATASETS) if isinstance(KINDS[entry.slot], LocatedKind)]
    streets: Streets | None = None
    zones: Polygons | None = None
    if positions.geographic and located and all(map(uploads.is_sample, located)):
        streets, zones = town()
    if positions.geographic and session.outline:
        streets = session.outline
    with suppress(InputError):  # the Data page says what is wrong with the zones
        zones = session.workspace.zones(session.review) or zones
    if zones and zones.geographic != positions.geographic:
        zones = None
    return Bearings(streets, zones, positions.geographic)
