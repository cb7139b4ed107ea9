"""A sheet of shapes, or a table of stations, to zones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyproj
import shapely

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, counted
from riskcore.core.zones import OUTSIDE, Polygons
from riskcore.io import clues, maps, values
from riskcore.io.file_types import file_type
from riskcore.io.positions import read_positions
from riskcore.io.reading import Reading
from riskcore.io.roles import (
    PLACE_ROLES,
    Given,
    Layout,
    Role,
    choose_by_heading,
    choose_first_free,
    heading_key,
    named_columns,
    role_of_each,
)
from riskcore.io.roles import guess_roles as guess_place
from riskcore.io.sheets import Sheet

ROLES = ("zone", "parent", *PLACE_ROLES, "withhold")
HEADINGS: dict[Role, list[str]] = {
    "zone": [
        *"zone zonename name neighbourhood neighborhood district ward area tract label".split(),
        *"zoneid stationname stopname".split(),
    ],
    "parent": "parent borough boroname region county municipality".split(),
}
WIDEST_ACROSS = 90  # degrees. A wider shape with an edge of over 180 may as well go the long way round
STATION_REACH_M = 250
OVERLAP = 0.01  # of the smaller zone's area. Less is a sliver along a shared border


def holds_areas(sheet: Sheet) -> bool:
    return sheet.shapes is not None or bool(_in_wkt(sheet.cells))


def _in_wkt(cells: pd.DataFrame) -> list[str]:
    return [name for name in cells.columns if values.mostly(cells[name], r"(?is)(?:MULTI)?POLYGON.*")]


def guess_roles(file: str, cells: pd.DataFrame, named: Given) -> dict[str, Role]:
    """Return a role for every column. With no usual heading, the name is the column that tells most shapes apart."""
    chosen = named_columns(file, cells.columns, named)
    if shapes := _in_wkt(cells):
        chosen.setdefault("position", shapes[0])
    else:
        placing = guess_place(file, cells, (*PLACE_ROLES, "withhold"), {})
        for name, role in placing.items():
            if role != "withhold" and spelling.text(cells[name]).ne("").mean() > 0.5:
                choose_first_free(chosen, role, [name])
    first_with_key = {heading_key(name): name for name in cells.columns[::-1]}
    choose_by_heading(chosen, first_with_key.values(), HEADINGS)
    free = [name for name in cells.columns if name not in chosen.values() and spelling.text(cells[name]).ne("").any()]
    if "zone" not in chosen and free:
        chosen["zone"] = max(free, key=lambda name: _worth_as_name(cells[name]))
    return role_of_each(cells.columns, chosen)


def _worth_as_name(column: pd.Series) -> int:
    """Return how many shapes the column tells apart. Text counts double, so that it goes before numbers."""
    distinct = int(spelling.text(column).nunique())
    return 2 * distinct if values.mostly(column, r".*[^\d.].*") else distinct


def read_zones(sheet: Sheet, layout: Layout) -> Polygons:
    """Read polygons. Shapes that share a name are one zone, as a reader of the release could not tell them apart."""
    reading = Reading(replace(sheet, unread=()), layout, ROLES)
    if sheet.shapes is None and _has_points(reading):
        return _stations(reading)
    drawn, geographic = _shapes(reading)
    if geographic:
        drawn = _cut_at_the_antimeridian(reading, drawn)
    shapes = shapely.make_valid(drawn, method="structure", keep_collapsed=False)
    reading.drop(~(shapely.area(shapes) > 0), "the shape is not an area")
    if mended := int((~shapely.is_valid(drawn) & reading.keep).sum()):
        reading.notes.append(f"{sheet.name}: mended {counted(mended, 'shape')} with crossing or broken edges.")
    table = _named(reading).assign(shape=shapes)[reading.keep]
    zones = table.groupby("name", observed=True).agg({"shape": shapely.union_all, "parent": "first"})
    if joined := len(table) - len(zones):
        reading.notes.append(f"{sheet.name}: joined {counted(joined, 'shape')} to others of the same name.")
    shapes = zones["shape"].to_numpy(object)
    if overlaps := _overlaps(shapes):
        reading.notes.append(f"{sheet.name}: {counted(overlaps, 'pair')} of zones overlap. The smaller one counts.")
    parents = pd.Index(zones["parent"]) if reading.has("parent") else None
    intake, _ = reading.finish()
    return Polygons(intake, pd.Index(zones.index, dtype="str"), shapes, parents, geographic)


def _has_points(reading: Reading) -> bool:
    in_one_cell = reading.has("position") and clues.holds_positions(reading.column("position"))
    return in_one_cell or reading.has("lat", "lon") or reading.has("x", "y")


def _stations(reading: Reading) -> Polygons:
    """Read a table of stations."""
    positions = read_positions(reading)
    table = _named(reading)
    reading.drop(table["name"].where(reading.keep).duplicated(), "the station is listed already", unread=False)
    intake, _ = reading.finish()
    table = table[reading.keep]
    positions = positions[reading.keep]
    parents = pd.Index(table["parent"]) if reading.has("parent") else None
    return Polygons(
        intake, pd.Index(table["name"], dtype="str"), ground_of(positions), parents, positions.geographic, positions
    )


def ground_of(positions: Positions) -> Array:
    """Return the ground that is near each station, and nearer than to any other."""
    origin = positions[:1]
    spots, spot = np.unique(np.column_stack(positions.offset_m(origin)), axis=0, return_inverse=True)
    near = shapely.buffer(shapely.points(spots), STATION_REACH_M, quad_segs=4)
    if len(spots) > 1:
        ground = shapely.box(*shapely.total_bounds(near))
        nearest = shapely.voronoi_polygons(shapely.multipoints(spots), extend_to=ground, ordered=True)
        near = shapely.intersection(near, shapely.make_valid(shapely.get_parts(nearest)))

    def on_the_ground(metres: Array) -> Array:
        moved = origin.moved(*metres.T)
        return np.column_stack([moved.x, moved.y])

    return np.asarray(shapely.transform(near, on_the_ground)[spot])


def _shapes(reading: Reading) -> tuple[Array, bool]:
    """Return the shapes, and whether they are in degrees. A stated coordinate system overrules the file's."""
    import geopandas

    name = reading.sheet.name
    crs = reading.layout.crs
    shapes = reading.sheet.shapes
    if shapes is None and reading.has("position"):
        shapes = geopandas.GeoSeries.from_wkt(spelling.text(reading.column("position")), on_invalid="ignore")
        crs = crs or _guessed_crs(reading, shapes.total_bounds)
    if shapes is None:
        raise InputError(
            f"{name} holds no areas or stations. Give polygons as GeoJSON, GeoPackage or a zipped shapefile."
        )
    try:
        if crs:
            shapes = shapes.set_crs(None if crs.lower() == "local" else crs, allow_override=True)
    except pyproj.exceptions.CRSError:
        raise InputError(f"{name}: '{crs}' is not a coordinate system. Give one like EPSG:27700.") from None
    if not maps.on_earth(shapes):
        return shapely.force_2d(shapes.to_numpy()), False
    shapes = maps.in_degrees(shapes)
    if not (abs(shapes.total_bounds) <= [180.1, 90, 180.1, 90]).all():
        raise InputError(f"{name}: its shapes are not on Earth as they are read. Give their coordinate system.")
    return shapely.force_2d(shapes.to_numpy()), True


def _cut_at_the_antimeridian(reading: Reading, shapes: Array) -> Array:
    """Return the shapes with each that crosses 180° in two parts. Left whole, it would be the rest of the world."""
    parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    step = abs(np.diff(corners[:, 0]))
    crosses = (np.diff(ring) == 0) & (step > 180) & (step < 360)  # an edge of 360 is that of a band round the world
    shapes = shapes.copy()
    for number in np.unique(shape_of_part[part_of_ring[ring[1:][crosses]]]):
        whole = shapely.transform(shapes[number], lambda at: at + np.outer(at[:, 0] < 0, [360, 0]))
        west, _, east, _ = whole.bounds
        if east - west > WIDEST_ACROSS:
            raise InputError(
                f"{reading.sheet.name}, row {reading.sheet.cells.index[number]}: an edge spans over 180° of longitude, "
                "so it could go either way round the Earth. Cut the shape in two."
            )
        whole = shapely.make_valid(whole, method="structure", keep_collapsed=False)
        near, far = shapely.intersection(whole, [shapely.box(0, -90, 180, 90), shapely.box(180, -90, 360, 90)])
        shapes[number] = shapely.union(near, shapely.transform(far, lambda at: at - [360, 0]))
    return shapes


def _guessed_crs(reading: Reading, bounds: Array) -> str | None:
    """Take WKT for degrees if it can be, and otherwise for local metres."""
    guesses = reading.guesses(reading.column("position"))
    degrees = guesses.stated.degrees
    if degrees is None:
        degrees = bool(abs(bounds).max() <= 180)
        guesses.made["degrees"] = degrees
    return "EPSG:4326" if degrees else None


def _named(reading: Reading) -> pd.DataFrame:
    """Return each shape's name and parent. One with no name goes by its row, and a name in two parents says which."""
    rows = reading.sheet.cells.index.to_series()

    def spelt(role: Role) -> pd.Series:
        labels = spelling.identifiers(reading.column(role)) if reading.has(role) else None
        return pd.Series(labels, rows.index).astype("str")

    name = spelt("zone")
    parent = spelt("parent").fillna("")
    name = name.mask(name.isna() | (spelling.fold(name.fillna("")) == OUTSIDE.lower()), "Zone " + rows.astype("str"))
    name = name.mask(parent.groupby(name).transform("nunique") > 1, name + " (" + parent + ")")
    return pd.DataFrame({"name": spelling.identifiers(name), "parent": parent})


def _overlaps(shapes: Array) -> int:
    """Return how many pairs of shapes overlap by more than a sliver."""
    pairs = shapely.STRtree(shapes).query(shapes, "intersects")
    first, second = shapes[pairs[:, pairs[0] < pairs[1]]]
    shared = shapely.area(shapely.intersection(first, second))
    return int(np.count_nonzero(shared > OVERLAP * np.minimum(shapely.area(first), shapely.area(second))))


ZONES_FILE = file_type(
    "zones",
    "Zones",
    "Named polygons such as districts, or a table of stations. They name the areas at risk, and can replace the mask.",
    ROLES,
    read_zones,
    guess=guess_roles,
)
