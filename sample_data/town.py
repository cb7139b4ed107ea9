"""The sample town's geography: districts, a river and streets, all invented from a fixed seed."""

import json
from pathlib import Path

import numpy as np
import shapely
import shapely.affinity
from scipy.interpolate import CubicSpline

from riskcore.core.geo import Positions
from riskcore.core.stats import Array

SEED = 2026
CENTRE = Positions(np.array([-1.549]), np.array([53.800]), True)
SUBURBS = np.random.default_rng(SEED).normal(0, 3200, (40, 2))  # metres from the centre
EDGE_M = 12_500
RINGS = {0: 1, 2100: 5, 4700: 8, 8300: 10}  # distance from the centre in metres: districts
DISTRICTS = (
    "Old Market",
    "Tanners Quay", "Abbeygate", "Millbrook", "Corn Hill", "Foundry",
    "Ashcombe", "Larkfield", "Highmoor", "Wrenham", "Elmstead", "Fullers End", "Saltley Green", "Brackwell",
    "Oxlease", "Thornwick", "Crow Edge", "Birchover Park", "Heron Vale", "Westerby", "Stonecroft", "Fernleigh",
    "Dunmarsh", "Kestrel Heath",
)  # fmt: skip
BOROUGHS = ("Eastmere", "Northwold", "Westhaven", "Southam Vale")


def around(count: int, radius_m: float | Array, first: float = 0.0) -> Array:
    """Points at even bearings, anticlockwise from east."""
    bearing = first + np.arange(count) * 2 * np.pi / count
    return np.column_stack([radius_m * np.cos(bearing), radius_m * np.sin(bearing)])


def curve(through: Array, points: int) -> shapely.LineString:
    return shapely.LineString(CubicSpline(np.linspace(0, 1, len(through)), through)(np.linspace(0, 1, points)))


def districts(rng: np.random.Generator) -> list[tuple[dict[str, str], shapely.Geometry]]:
    rings = [around(count, radius_m * rng.uniform(0.88, 1.12, count), 0.3) for radius_m, count in RINGS.items()]
    middles = np.concatenate(rings)
    town = shapely.Polygon(around(28, EDGE_M * rng.uniform(0.97, 1.06, 28)))
    cells = shapely.voronoi_polygons(shapely.MultiPoint(middles), extend_to=town, ordered=True).geoms
    quarters = np.round(np.arctan2(middles[:, 1], middles[:, 0]) / (np.pi / 2)).astype(int) % 4
    return [
        ({"name": name, "borough": BOROUGHS[quarter]}, cell.intersection(town))
        for name, quarter, cell in zip(DISTRICTS, quarters, cells, strict=True)
    ]


def side_streets(rng: np.random.Generator, middle: Array, radius_m: float) -> shapely.Geometry:
    """A grid of streets at some angle, in a rough disc."""
    lines = [[(at, -radius_m), (at, radius_m)] for at in np.arange(-radius_m + 150, radius_m, 330)]
    grid = shapely.MultiLineString(lines + [[(y, x) for x, y in line] for line in lines])
    turned = shapely.affinity.rotate(grid, rng.uniform(0, 90), origin=(0, 0))
    built_up = shapely.Polygon(around(9, radius_m * rng.uniform(0.75, 1.05, 9)))
    parts = [line.intersection(built_up) for line in turned.geoms]
    return shapely.affinity.translate(shapely.GeometryCollection(parts), *middle)


def ways(rng: np.random.Generator) -> list[tuple[dict[str, str], shapely.Geometry]]:
    """Tagged as OpenStreetMap would tag them."""
    east = np.linspace(-EDGE_M - 1000, EDGE_M + 1000, 15)
    river = curve(np.column_stack([east, -0.25 * east - 900 + rng.normal(0, 650, len(east))]), 110)
    roads = []
    for end in around(8, EDGE_M + 1000, 0.15):
        share = np.linspace(0, 1, 6)[:, None]
        roads.append(curve(share * end + share**0.5 * rng.normal(0, 420, (6, 2)), 16))
    for radius_m in (1500, 5600):
        ring = around(10, radius_m * rng.uniform(0.92, 1.08, 10))
        roads.append(curve(np.vstack([ring, ring[:1]]), 36))
    streets, taken = [], river.buffer(130)
    for middle, radius_m in [(np.zeros(2), 2300), *((suburb, 900) for suburb in SUBURBS)]:
        grid = side_streets(rng, middle, radius_m)
        streets += [part for line in grid.geoms for part in shapely.get_parts(line.difference(taken))]
        taken = taken.union(grid.convex_hull)
    return [
        ({"waterway": "river", "name": "River Wend"}, river),
        ({"highway": "primary"}, shapely.MultiLineString(roads)),
        ({"highway": "residential"}, shapely.MultiLineString([line for line in streets if line.length > 200])),
    ]


def in_degrees(metres: Array) -> Array:
    placed = CENTRE.moved(metres[:, 0], metres[:, 1])
    return np.column_stack([placed.x, placed.y]).round(4)


def write(folder: Path) -> None:
    for name, make, stream in (("districts", districts, 10), ("streets", ways, 11)):
        features = [
            {"type": "Feature", "properties": tags, "geometry": shapely.transform(shape, in_degrees).__geo_interface__}
            for tags, shape in make(np.random.default_rng([SEED, stream]))
        ]
        text = json.dumps({"type": "FeatureCollection", "features": features}, separators=(",", ":"))
        (folder / f"synthetic_{name}.geojson").write_text(text + "\n", newline="\n")
