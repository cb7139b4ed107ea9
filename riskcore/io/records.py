"""JSON, JSON Lines and GPX, each as a table and words for the parts of the file that the table leaves out."""

import json
from pathlib import PurePath
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

import pandas as pd
import shapely

from riskcore.core.errors import InputError
from riskcore.core.stats import listed
from riskcore.io import maps

GPX_OWNER = "gpx file"  # the heading of the column that says whose a track is
GPX_POINTS = ("trkpt", "rtept", "wpt")
_ABOUT_THE_FEED = {"version", "last_updated", "ttl", "links"}  # in the Mobility Data Specification, and in GBFS
_MOST_LEVELS = 4


def from_json(name: str, text: str) -> maps.Contents:
    """Read GeoJSON, a list of records wherever it lies, a record to a line, or a table as pandas writes it."""
    document = _parsed(name, text)
    if isinstance(document, list) and document and all(map(_is_a_feature, document)):
        document = {"type": "FeatureCollection", "features": document}
    if isinstance(document, dict) and document.get("type") in ("FeatureCollection", "Feature"):
        return maps.geojson(document)
    if isinstance(document, dict) and {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        return _plain(pd.DataFrame(document["data"], columns=document["columns"], dtype=object)), []
    if _is_by_column(document):
        return _plain(pd.DataFrame(document, dtype=object).reset_index(drop=True)), []
    members = _members(document)
    lists = {path: member for path, member in members.items() if _is_records(member)}
    if not lists and any(member == [] for member in members.values()):
        raise InputError(f"{name} has no rows of data: its list of records is empty. Check that it is the right file.")
    if not lists:
        raise InputError(f"{name} is sound JSON, but holds no list of records. Give one object for each row.")
    path = max(lists, key=lambda path: len(lists[path]))
    others = [other for other in members if other != path and other.partition(".")[0] not in _ABOUT_THE_FEED]
    rows = [_members(record) for record in lists[path]]
    unread = [f"the JSON {'members' if len(others) > 1 else 'member'} {listed(map(repr, others), 5)}"] if others else []
    return _plain(pd.DataFrame(rows, dtype=object)), unread


def _parsed(name: str, text: str) -> Any:
    """Return the one document in the text, or the list of those on its lines."""
    if not text.strip():
        raise InputError(f"{name} is empty. Give a file with at least one record.")
    lines_before = 0
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        documents = []
        for line in text.split("\n"):
            if line.strip():
                documents.append(json.loads(line))
            lines_before += 1
        return documents
    except json.JSONDecodeError as error:
        where = f"line {lines_before + error.lineno}, character {error.colno}"
        raise InputError(f"{name}, {where} is not valid JSON ({error.msg}). Mend it, or save the file again.") from None


def _is_a_feature(member: Any) -> bool:
    return isinstance(member, dict) and member.get("type") == "Feature"


def _is_records(member: Any) -> bool:
    return isinstance(member, list) and bool(member) and all(isinstance(record, dict) for record in member)


def _is_by_column(document: Any) -> bool:
    """Return whether each member is a column: a list of plain values, or an object of them by their rows' numbers."""

    def is_column(member: Any) -> bool:
        if isinstance(member, dict):
            return all(map(str.isdigit, member))
        return isinstance(member, list) and not _is_records(member)

    if not isinstance(document, dict) or len(document) < 2 or not all(map(is_column, document.values())):
        return False
    return len({(type(member), len(member)) for member in document.values()}) == 1


def _members(document: Any, prefix: str = "", levels: int = _MOST_LEVELS) -> dict[str, Any]:
    """Return an object's members by their paths, such as `start_location.lat`. A shape stays whole."""
    if not isinstance(document, dict):
        return {"": document}
    members: dict[str, Any] = {}
    for key, member in document.items():
        if isinstance(member, dict) and member and levels and member.keys().isdisjoint(("coordinates", "features")):
            members |= _members(member, f"{prefix}{key}.", levels - 1)
        else:
            members[f"{prefix}{key}"] = member
    return members


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the table with each cell that is a shape as WKT, and any other list or object as its JSON."""
    for name, column in frame.items():
        nested = column.map(lambda cell: isinstance(cell, dict | list))
        if nested.any():
            frame[name] = column.mask(nested, column[nested].map(_as_text))
    return frame


def _as_text(cell: Any) -> str:
    """Return a nested cell as text. The points of a route go in the order of their timestamps."""
    try:
        if cell.get("type") != "FeatureCollection":
            return str(shapely.geometry.shape(cell).wkt)
        features = sorted(cell["features"], key=lambda feature: (feature.get("properties") or {}).get("timestamp", 0))
        return str(shapely.MultiPoint([feature["geometry"]["coordinates"] for feature in features]).wkt)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, shapely.errors.ShapelyError):
        return json.dumps(cell, ensure_ascii=False)


def from_gpx(name: str, data: bytes) -> maps.Contents:
    """Read the points of its tracks, or else of its routes, or else its waypoints. A file is one person's.

    GDAL is not used, as it offers a text file to drivers that follow the paths in it.
    """
    root = _tree(name, data)
    points = {tag: list(root.iter(tag)) for tag in GPX_POINTS}
    tag = next((tag for tag in GPX_POINTS if points[tag]), None)
    if tag is None:
        raise InputError(f"{name} holds no track, route or waypoint. Check that it is the right file.")
    frame = pd.DataFrame([point.attrib | _fields(point) for point in points[tag]], dtype="str")
    frame.insert(0, GPX_OWNER, PurePath(name.removesuffix(".gz")).stem)
    unread = [f"its '{other}' points" for other in GPX_POINTS if other != tag and points[other]]
    return frame, unread


def _tree(name: str, data: bytes) -> ElementTree.Element:
    """Parse XML with its prefixes left off. Trackers use some that they never declare."""
    builder = ElementTree.TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.rpartition(":")[2], attributes)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"{name}, line {error.lineno} is not valid XML. Save the track again as GPX.") from None
    return builder.close()


def _fields(point: ElementTree.Element) -> dict[str, str]:
    """Return the text of each element inside a point, by its name."""
    inside = (element for element in point.iter() if element is not point and (element.text or "").strip())
    return {element.tag: (element.text or "").strip() for element in inside}
