"""Two columns, or one of WKT or pairs, to positions."""

import numpy as np
import pandas as pd
import pyproj

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, counted
from riskcore.io import values
from riskcore.io.guesses import Ambiguous, Mark
from riskcore.io.reading import Reading
from riskcore.io.roles import heading_key

_AXIS = r"[-+−–]?\d+(?:[.,]\d+)?(?:E[-+]?\d+)?(?: ?°(?: ?[\d.]+['\"\u2032\u2033]+)*)? ?[NSEW]?"
_PAIR = rf"^[(\[]? *({_AXIS})[ ,;|/]+({_AXIS}) *[)\]]?$"
POLAR = (-56, 72)  # hardly anyone lives beyond these latitudes
_SHAPE = r"(?:SRID=\d+;)?(?:MULTI)?(?:POINT|LINESTRING|POLYGON)[ ZM]*\([-+\d.,E() ]*"


def read_positions(reading: Reading) -> Positions:
    crs, name = reading.layout.crs, reading.sheet.name
    degrees = reading.has("lat", "lon")
    if degrees or reading.has("x", "y"):
        east, north = reading.column("lon" if degrees else "x"), reading.column("lat" if degrees else "y")
        crs = "EPSG:4326" if degrees else crs
        grouped = str(crs).upper() != "EPSG:4326"  # degrees have no thousands
        x, y = (values.coordinates(axis, _decimal_mark(reading, axis) if grouped else None) for axis in (east, north))
        names = f"'{north.name}' and '{east.name}'" if degrees else f"'{east.name}' and '{north.name}'"
    elif reading.has("position"):
        x, y, crs = _one_cell(reading, column := reading.column("position"))
        names = f"the two numbers of '{column.name}'"
    else:
        raise reading.missing("the position (lat and lon, x and y, or both in one cell)")
    reading.drop(~np.isfinite(x + y), f"no usable position in {names}")
    if crs is None or crs.lower() == "local":
        reading.drop(np.maximum(abs(x), abs(y)) > 1e8, f"{names} are too large to be metres")
        if crs is None and reading.keep.any():
            _check_not_degrees(reading, names, x[reading.keep], y[reading.keep])
        return Positions(x, y, False)
    reading.drop((x == 0) & (y == 0), f"{names} are (0, 0), which stands for unknown")
    try:
        pyproj.network.set_network_enabled(False)  # PROJ would fetch grids for the area that the data covers
        x, y = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    except pyproj.exceptions.ProjError:
        raise InputError(f"{name}: '{crs}' is not a coordinate system. Give one like EPSG:27700.") from None
    if reading.keep.any() and ((abs(y) > 90) & (abs(y) <= 180) & (abs(x) <= 90))[reading.keep].mean() > 0.5:
        x, y, reading.swapped = y, x, True
        reading.doubts.append(f"{name}: latitude and longitude look swapped. Swap {names} and try again.")
    reading.drop(~((abs(y) <= 90) & (abs(x) <= 360)), f"{names} are not a place on Earth; check the coordinate system")
    if reading.layout.crs is None and reading.keep.any():
        _check_not_polar(reading, names, x[reading.keep], y[reading.keep])
    return Positions(np.where(np.isfinite(x) & (x > 180), x - 360, x), y, True)


def _check_not_polar(reading: Reading, names: str, lon: Array, lat: Array) -> None:
    """Ask about data near a pole. Longitudes that are read as latitudes put it there, where degrees are short."""
    south, north = POLAR
    if np.median(abs(lon)) <= 90 and not south <= np.median(lat) <= north:
        reading.doubts.append(
            f"{reading.sheet.name}: {names} put the data near a pole, so latitude and longitude may be swapped. "
            "Swap them or, if they are right, set the coordinate system (--crs EPSG:4326)."
        )


def _decimal_mark(reading: Reading, column: pd.Series) -> Mark | None:
    """Return the decimal mark of a column of metres, which settles `530,123` and `530.123`."""
    guesses = reading.guesses(column)
    if guesses.stated.decimal or pd.api.types.is_numeric_dtype(column):
        return guesses.stated.decimal
    cells = spelling.text(column[np.isnan(values.typed_numbers(column))])
    has_comma, has_point = (cells.str.contains(mark, regex=False) for mark in ",.")
    if not has_comma.any():
        if has_point.any():
            guesses.made["decimal"] = "."
        return None
    either = cells.str.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}")
    points = (has_point & cells.str.contains(r"^[^.]*\.\d*$")) | cells.str.contains(r",\d{3},\d{3}$")
    commas = cells.str.contains(r"^[^,]*,\d*$|\.\d{3}\.\d{3}$")
    if not either.any() and points.any() and commas.any():
        return None  # each cell reads in only one way
    if not (points | commas)[~either].any():
        reading.doubt(column, "the commas may mark decimals or thousands. Write the numbers without commas.")
        return None
    question = "is the decimal mark a comma or a point?"
    comma = guesses.vote("decimal", cells.index[commas & ~either], cells.index[points & ~either], question)
    decimal: Mark = "," if comma else "."
    guesses.made["decimal"] = decimal
    return decimal


def _one_cell(reading: Reading, column: pd.Series) -> tuple[Array, Array, str | None]:
    """East, north and their coordinate system. With none stated, numbers that can be degrees are degrees."""
    import shapely  # most files don't need it

    row, texts = spelling.distinct(column)
    texts, crs = texts.str.upper(), reading.layout.crs
    is_shape = texts.str.fullmatch(_SHAPE)
    wkt = texts.where(is_shape).str.replace(r"^SRID=\d+;", "", regex=True)
    with np.errstate(over="ignore"):
        shapes = shapely.from_wkt(wkt.to_numpy(object, na_value=None), on_invalid="ignore")
    size = shapely.get_num_coordinates(shapes)
    if more := int(((size > 1) | (abs(shapely.get_z(shapes)) > 0))[row].sum()):
        left = f"lines, areas, further points and heights are not read, and are in {counted(more, 'row')}"
        reading.doubt(column, f"{left}. Give one flat point to a row.")
    stated = set(texts[texts.str.startswith("SRID=")].str.extract(r"^SRID=([1-9]\d*)")[0].dropna())
    if len(stated) > 1:
        raise InputError(f"{reading.where(column)} mixes coordinate systems. Convert the points to one.")
    own_crs = f"EPSG:{stated.pop()}" if stated else None
    x, y = np.full((2, len(texts)), np.nan)
    x[size == 1], y[size == 1] = shapely.get_coordinates(shapes[size == 1]).T
    one_number = texts.str.fullmatch(r"-?\d+,\d+") & ((own_crs or crs) is None)  # or two: nothing says which
    pairs = texts.mask(one_number | (texts.str.len() > 100))[~is_shape].str.extract(_PAIR).astype("str")
    first, second = values.coordinates(pairs[0]), values.coordinates(pairs[1])
    x[~is_shape], y[~is_shape] = first, second
    bare = np.isfinite(x + y) & ~texts.str.match(r"SRID=[1-9]").to_numpy()
    in_range = pd.Series((abs(x) <= 180) & (abs(y) <= 180), texts.index)
    if crs is None:
        question = "are these degrees or metres?"
        in_degrees = reading.guesses(column).vote_on_texts("degrees", bare & in_range, bare & ~in_range, question)
        crs = "EPSG:4326" if in_degrees else None
    else:
        in_degrees = in_range.sum() > np.isfinite(x + y).sum() / 2 and crs.lower() != "local"
    if own_crs and bare.any() and own_crs != str(crs).upper():
        raise Ambiguous(
            f"{reading.where(column)}: only some of the points say that they are in {own_crs}.",
            f"If all are, set the coordinate system (--crs {own_crs}).",
        )
    if np.isfinite(first + second).any() and _north_first(reading, column, pairs, first, second, in_degrees):
        x[~is_shape], y[~is_shape] = second, first
    return x[row], y[row], own_crs or crs


def _north_first(
    reading: Reading, column: pd.Series, pairs: pd.DataFrame, first: Array, second: Array, in_degrees: bool
) -> bool:
    heading = heading_key(str(column.name)).replace("lng", "lon")
    guesses = reading.guesses(column)
    if guesses.stated.lat_first is not None:
        return guesses.stated.lat_first
    if not in_degrees:
        return False
    if "lat" in heading and "lon" in heading:
        return heading.index("lat") < heading.index("lon")
    north, east = (
        bool(pairs[axis].str.contains("[NS]$").any() or np.nanmedian(abs(other)) > 90)
        for axis, other in enumerate((second, first))
    )
    if north != east:
        guesses.made["lat_first"] = north
        return north
    lat_first = not values.mostly(column, r"\[.*")  # as people write a pair, and as GeoJSON does
    order = "latitude" if lat_first else "longitude"
    reading.doubt(column, f"read {order} first, but could be either. Confirm the order (--lat-first or --lon-first).")
    return lat_first


def _check_not_degrees(reading: Reading, names: str, x: Array, y: Array) -> None:
    """Ask about numbers that could be degrees. Read as metres, they would put everyone in one crowd."""
    if np.median(abs(x)) > 180 or np.median(abs(y)) > 180:
        return

    def finer_than(decimals: int) -> bool:
        return bool(np.mean(abs(np.round(x, decimals) - x) + abs(np.round(y, decimals) - y) > 1e-9) > 0.5)

    question = Ambiguous(
        f"{reading.sheet.name}: {names} look like degrees, not metres.",
        "Set the coordinate system (--crs) to EPSG:4326 if they are, and to 'local' if they are metres.",
    )
    if finer_than(2) and np.subtract(*np.percentile(y, [75, 25])) < 10:
        raise question
    on_earth = (np.maximum(abs(x), abs(y)) <= 180) & (np.minimum(abs(x), abs(y)) <= 90)
    if finer_than(0) and on_earth.mean() > 0.9:
        reading.doubts.append(str(question))
