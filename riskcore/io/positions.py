"""Two columns, or one of WKT or pairs, to positions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyproj

from riskcore.core import spelling
from riskcore.core.errors import InputError
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, counted
from riskcore.core.verdict import Choice
from riskcore.io import values
from riskcore.io.guesses import Ambiguous, Mark
from riskcore.io.reading import Reading
from riskcore.io.roles import heading_key

_AXIS = r"[-+−–]?\d+(?:[.,]\d+)?(?:E[-+]?\d+)?(?: ?°(?: ?[\d.]+['\"\u2032\u2033]+)*)? ?[NSEW]?"
_PAIR = rf"^[(\[]? *({_AXIS})[ ,;|/]+({_AXIS}) *[)\]]?$"
POLAR = (-56, 72)  # hardly anyone lives beyond these latitudes
_SHAPE = r"(?:SRID=\d+;)?(?:MULTI)?(?:POINT|LINESTRING|POLYGON)[ ZM]*\([-+\d.,E() ]*"
DEGREES = "EPSG:4326"
IN_DEGREES = "are these degrees or metres?"


class _Coordinates(NamedTuple):
    """Each row's numbers as the file has them, their coordinate system if it is known, and words for their columns."""

    east: Array
    north: Array
    crs: str | None
    names: str


def read_positions(reading: Reading) -> Positions:
    """Return each row's position, in degrees or else in local metres. Rows that have none are set aside."""
    return _checked(reading, _coordinates(reading))


def _checked(reading: Reading, coordinates: _Coordinates) -> Positions:
    x, y, crs, names = coordinates
    reading.drop(~np.isfinite(x + y), f"no usable position in {names}")
    if crs is not None and crs.lower() != "local":
        return _on_earth(reading, coordinates)
    reading.drop(np.maximum(abs(x), abs(y)) > 1e8, f"{names} are too large to be metres")
    if crs is None and reading.keep.any():
        _check_not_degrees(reading, names, x[reading.keep], y[reading.keep])
    return Positions(x, y, False)


def _coordinates(reading: Reading) -> _Coordinates:
    """Return the numbers in the first columns that give a position: lat and lon, x and y, or one of pairs."""
    if reading.has("lat", "lon"):
        lon = reading.column("lon")
        lat = reading.column("lat")
        names = f"'{lat.name}' and '{lon.name}'"
        return _Coordinates(values.coordinates(lon), values.coordinates(lat), DEGREES, names)
    if reading.has("x", "y"):
        east = reading.column("x")
        north = reading.column("y")
        crs = reading.layout.crs
        grouped = str(crs).upper() != DEGREES  # degrees have no thousands
        x, y = (values.coordinates(axis, _decimal_mark(reading, axis) if grouped else None) for axis in (east, north))
        return _Coordinates(x, y, crs, f"'{east.name}' and '{north.name}'")
    if reading.has("position"):
        return _one_cell(reading, reading.column("position"))
    raise reading.missing("the position (lat and lon, x and y, or both in one cell)")


def read_route(reading: Reading, column: pd.Series) -> tuple[Positions, Positions]:
    """Return the first point and the last of each row's line or points, given as WKT."""
    import shapely  # most files don't need it

    row, texts = spelling.distinct(column)
    texts = texts.str.upper()
    wkt = texts.where(texts.str.fullmatch(_SHAPE)).str.replace(r"^SRID=\d+;", "", regex=True)
    with np.errstate(over="ignore"):
        shapes = shapely.from_wkt(wkt.to_numpy(object, na_value=None), on_invalid="ignore")
    size = shapely.get_num_coordinates(shapes)
    points = np.vstack([shapely.get_coordinates(shapes), [np.nan, np.nan]])
    first, last = (points[np.where(size > 1, at, -1)][row] for at in (size.cumsum() - size, size.cumsum() - 1))
    if rows := int((size > 2)[row].sum()):
        reading.not_attacked(column, f"the points between the two ends are not read, in {counted(rows, 'row')}")
    crs = _crs_in_cells(reading, column, texts) or reading.layout.crs or _guessed_crs(reading, column, first)
    names = f"the ends of '{column.name}'"
    start, end = (_checked(reading, _Coordinates(at[:, 0], at[:, 1], crs, names)) for at in (first, last))
    return start, end


def _guessed_crs(reading: Reading, column: pd.Series, points: Array) -> str | None:
    """Take points for degrees if they can be, and otherwise for local metres."""
    reach = abs(points).max(axis=1)
    rows = column.index
    in_degrees = reading.guesses(column).vote("degrees", rows[reach <= 180], rows[reach > 180], IN_DEGREES)
    return DEGREES if in_degrees else None


def _on_earth(reading: Reading, coordinates: _Coordinates) -> Positions:
    """Return the coordinates as longitudes and latitudes. If most fit only the other way round, they are swapped."""
    x, y, crs, names = coordinates
    file = reading.sheet.name
    reading.drop((x == 0) & (y == 0), f"{names} are (0, 0), which stands for unknown")
    try:
        pyproj.network.set_network_enabled(False)  # PROJ would fetch grids for the area that the data covers
        lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    except pyproj.exceptions.ProjError:
        raise InputError(f"{file}: '{crs}' is not a coordinate system. Give one like EPSG:27700.") from None
    fits_only_swapped = (abs(lat) > 90) & (abs(lat) <= 180) & (abs(lon) <= 90)
    if reading.keep.any() and fits_only_swapped[reading.keep].mean() > 0.5:
        lon, lat = lat, lon
        reading.swapped = True
        reading.ask(f"{file}: latitude and longitude look swapped. Swap {names} and try again.", *_swapping(reading))
    in_range = (abs(lat) <= 90) & (abs(lon) <= 360)
    reading.drop(~in_range, f"{names} are not a place on Earth; check the coordinate system")
    if reading.layout.crs is None and reading.keep.any():
        _check_not_polar(reading, names, lon[reading.keep], lat[reading.keep])
    return Positions(np.where(np.isfinite(lon) & (lon > 180), lon - 360, lon), lat, True)


def _check_not_polar(reading: Reading, names: str, lon: Array, lat: Array) -> None:
    """Ask about data near a pole. Longitudes that are read as latitudes put it there, where degrees are short."""
    south, north = POLAR
    if np.median(abs(lon)) <= 90 and not south <= np.median(lat) <= north:
        reading.ask(
            f"{reading.sheet.name}: {names} put the data near a pole, so latitude and longitude may be swapped. "
            "Swap them or, if they are right, set the coordinate system (--crs EPSG:4326).",
            *_swapping(reading),
            Choice("They are right", "crs", DEGREES),
        )


def _swapping(reading: Reading) -> list[Choice]:
    """Return the choice that gives the latitudes the longitudes' role, which then take theirs."""
    lat = reading.layout.one("lat")
    return [Choice.of_role("Swap them", lat, f"{reading.side}lon")] if lat else []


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


def _wkt_points(reading: Reading, column: pd.Series, wkt: pd.Series, row: Array) -> tuple[Array, Array]:
    """Return the x and y of each distinct text that is one point, and doubt a column that holds more than that."""
    import shapely  # most files don't need it

    wkt = wkt.str.replace(r"^SRID=\d+;", "", regex=True)
    with np.errstate(over="ignore"):
        shapes = shapely.from_wkt(wkt.to_numpy(object, na_value=None), on_invalid="ignore")
    size = shapely.get_num_coordinates(shapes)
    holds_more = (size > 1) | (abs(shapely.get_z(shapes)) > 0)
    if rows := int(holds_more[row].sum()):
        unread = f"lines, areas, further points and heights are not read, and are in {counted(rows, 'row')}"
        reading.doubt(column, f"{unread}. Give one flat point to a row.")
    x, y = np.full((2, len(wkt)), np.nan)
    x[size == 1], y[size == 1] = shapely.get_coordinates(shapes[size == 1]).T
    return x, y


def _crs_in_cells(reading: Reading, column: pd.Series, texts: pd.Series) -> str | None:
    """Return the one coordinate system that the cells state with `SRID=`, if any does."""
    stated = set(texts[texts.str.startswith("SRID=")].str.extract(r"^SRID=([1-9]\d*)")[0].dropna())
    if len(stated) > 1:
        raise InputError(f"{reading.where(column)} mixes coordinate systems. Convert the points to one.")
    return f"EPSG:{stated.pop()}" if stated else None


def _one_cell(reading: Reading, column: pd.Series) -> _Coordinates:
    """Read a column of WKT or pairs. With no coordinate system stated, numbers that can be degrees are degrees."""
    row, texts = spelling.distinct(column)
    texts = texts.str.upper()
    is_shape = texts.str.fullmatch(_SHAPE)
    x, y = _wkt_points(reading, column, texts.where(is_shape), row)
    crs_in_cells = _crs_in_cells(reading, column, texts)
    crs = reading.layout.crs
    no_pair = texts.str.len() > 100
    if crs_in_cells is None and crs is None:
        no_pair |= texts.str.fullmatch(r"-?\d+,\d+")  # one number or two: nothing says which
    pairs = texts.mask(no_pair)[~is_shape].str.extract(_PAIR).astype("str")
    first = values.coordinates(pairs[0])
    second = values.coordinates(pairs[1])
    x[~is_shape] = first
    y[~is_shape] = second
    lacks_crs = np.isfinite(x + y) & ~texts.str.match(r"SRID=[1-9]").to_numpy()
    in_range = pd.Series((abs(x) <= 180) & (abs(y) <= 180), texts.index)
    if crs is None:
        in_degrees = reading.guesses(column).vote_on_texts(
            "degrees", lacks_crs & in_range, lacks_crs & ~in_range, IN_DEGREES
        )
        crs = DEGREES if in_degrees else None
    else:
        in_degrees = in_range.sum() > np.isfinite(x + y).sum() / 2 and crs.lower() != "local"
    if crs_in_cells and lacks_crs.any() and crs_in_cells != str(crs).upper():
        raise Ambiguous(
            f"{reading.where(column)}: only some of the points say that they are in {crs_in_cells}.",
            f"If all are, set the coordinate system (--crs {crs_in_cells}).",
            (Choice("All of them are", "crs", crs_in_cells),),
        )
    if np.isfinite(first + second).any() and _north_first(reading, column, pairs, first, second, in_degrees):
        x[~is_shape] = second
        y[~is_shape] = first
    return _Coordinates(x[row], y[row], crs_in_cells or crs, f"the two numbers of '{column.name}'")


def _north_first(
    reading: Reading, column: pd.Series, pairs: pd.DataFrame, first: Array, second: Array, in_degrees: bool
) -> bool:
    """Return whether the pairs have the latitude first: as stated, or by the heading, or by the numbers."""
    heading = heading_key(str(column.name)).replace("lng", "lon")
    guesses = reading.guesses(column)
    if guesses.stated.lat_first is not None:
        return guesses.stated.lat_first
    if not in_degrees:
        return False
    if "lat" in heading and "lon" in heading:
        return heading.index("lat") < heading.index("lon")
    first_is_lat = bool(pairs[0].str.contains("[NS]$").any() or np.nanmedian(abs(second)) > 90)
    second_is_lat = bool(pairs[1].str.contains("[NS]$").any() or np.nanmedian(abs(first)) > 90)
    if first_is_lat != second_is_lat:
        guesses.made["lat_first"] = first_is_lat
        return first_is_lat
    lat_first = not values.mostly(column, r"\[.*")  # as people write a pair, and as GeoJSON does
    order = "latitude" if lat_first else "longitude"
    doubt = f"read {order} first, but could be either. Confirm the order (--lat-first or --lon-first)."
    reading.doubt(
        column, doubt, Choice("Latitude first", "lat_first", True), Choice("Longitude first", "lat_first", False)
    )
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
        (Choice("They are degrees", "crs", DEGREES), Choice("They are metres", "crs", "local")),
    )
    if finer_than(2) and np.subtract(*np.percentile(y, [75, 25])) < 10:
        raise question
    on_earth = (np.maximum(abs(x), abs(y)) <= 180) & (np.minimum(abs(x), abs(y)) <= 90)
    if finer_than(0) and on_earth.mean() > 0.9:
        reading.ask(str(question), *question.choices)
