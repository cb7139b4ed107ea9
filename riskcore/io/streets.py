"""Streets, water and place names from a local file, to draw under the data."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from shapely.geometry import shape

from riskcore.core import errors
from riskcore.core.errors import InputError
from riskcore.core.zones import Polygons
from riskcore.io import maps
from riskcore.io.files import read_outline

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

MAX_BYTES = 100 * 2**20
# The tags of OpenStreetMap, and of the Protomaps, OpenMapTiles and Shortbread tiles that are made from it.
TAGS = ("highway", "waterway", "natural", "place", "kind_detail", "class", "kind")
VALUES = {
    "water": "river canal coastline water lake ocean",
    "main": "motorway trunk primary secondary highway major_road",
    "minor": "tertiary residential unclassified living_street pedestrian minor minor_road",
    "place": "city town borough suburb village quarter neighbourhood locality macrohood hamlet",
}
KIND_OF = {value: kind for kind, values in VALUES.items() for value in values.split()}
OSM_LAYERS = {
    "lines": {"columns": ["name", "highway", "waterway"], "where": "highway IS NOT NULL OR waterway IS NOT NULL"},
    "points": {"columns": ["name", "place"], "where": "place IS NOT NULL"},
    "multipolygons": {"columns": ["name", "natural"], "where": "natural = 'water'"},
}
TILE_LAYERS = "roads transportation streets water waterway water_lines water_polygons places place place_labels".split()


@dataclass(frozen=True, eq=False)
class Streets:
    """A backdrop of `features`.

    Each has a `kind` (water, main, minor, place or outline), a `name` and a `shape` in degrees.
    """

    name: str
    features: pd.DataFrame


def read_streets(name: str, data: bytes) -> Streets:
    """Read an OpenStreetMap extract or PMTiles. Any other map file is an outline."""
    if not name.lower().endswith((".pbf", ".pmtiles")):
        return _outline(name, data)
    errors.check_limit(
        len(data), MAX_BYTES, f"bytes in {name}", "Use an extract of just the area that the data covers."
    )
    try:
        with warnings.catch_warnings(action="ignore"):  # an extract cuts through areas, and has no name in memory
            layers = [tagged(layer) for layer in _layers(data)]
    except Exception as error:
        raise InputError(f"{name} is not an OpenStreetMap extract or a PMTiles file, or it is damaged.") from error
    if not sum(map(len, layers)):
        raise InputError(f"{name} holds no streets, water or place names. Use a map made from OpenStreetMap.")
    return Streets(name, pd.concat(layers, ignore_index=True))


def _outline(name: str, data: bytes) -> Streets:
    """Read every shape of a GeoJSON, GeoPackage or zipped shapefile."""
    shapes = [shape(feature["geometry"]) for feature in read_outline(name, data)["features"] if feature["geometry"]]
    if not shapes:
        raise InputError(f"{name} holds no shapes to draw, or it is damaged.")
    return Streets(name, pd.DataFrame({"kind": "outline", "name": None, "shape": shapes}))


def as_outline(name: str, zones: Polygons) -> Streets:
    """Return zones as nothing but lines to draw."""
    return Streets(name, pd.DataFrame({"kind": "outline", "name": None, "shape": zones.shapes}))


def _layers(data: bytes) -> list["GeoDataFrame"]:
    """Return the layers that may hold streets, water or place names."""
    import pyogrio

    driver = maps.driver_of(data)
    if driver == "PMTiles":
        names = [name for name, _ in pyogrio.list_layers(data) if name in TILE_LAYERS]
        return [pyogrio.read_dataframe(data, name, on_invalid="ignore") for name in names]
    if driver == "OSM":
        return [pyogrio.read_dataframe(data, name, on_invalid="ignore", **query) for name, query in OSM_LAYERS.items()]
    raise ValueError("another format")


def tagged(layer: "GeoDataFrame") -> pd.DataFrame:
    """Return the features of a layer that help people to find their way."""
    kinds = layer.reindex(columns=TAGS).astype(object).map(KIND_OF.get).astype(object)
    features = pd.DataFrame({"kind": kinds.bfill(axis=1).iloc[:, 0], "name": layer.get("name")})
    features["shape"] = np.asarray(maps.in_degrees(layer.geometry))
    return features.dropna(subset=["kind", "shape"])
