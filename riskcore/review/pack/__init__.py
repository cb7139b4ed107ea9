"""What goes out with the data: a README, a data package's descriptor, and the zones' geometry.

All of it is published. It is made from the settings and from what the data shows, and of the source it tells only
errors that are rounded far up. A private release tells not even those.
"""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence

import jinja2
import shapely

from riskcore.attacks.details import is_detail
from riskcore.review import approval
from riskcore.review.file import Review
from riskcore.review.pack.about import About
from riskcore.review.pack.resources import DataFile, resource

README = "README.md"
DESCRIPTOR = "datapackage.json"
ZONES = "zones.geojson"
DECIMALS = 6
UNTITLED = "A protected release"


def papers(review: Review, datasets: Sequence[tuple[About, Sequence[DataFile]]]) -> dict[str, bytes]:
    """Return the files that go out with these datasets' own."""
    title = _fit_to_publish(review.title) if review.title != Review().title else ""
    described = [(about, [resource(file, about) for file in files]) for about, files in datasets]
    resources = [entry for _, entries in described for entry in entries]
    zones = {name: shape for about, _ in datasets for name, shape in about.zones.items()}
    maps = {ZONES: _geojson(zones)} if zones else {}
    descriptor = {"name": "release", "title": title or UNTITLED, "resources": [*resources, *map(_map_resource, maps)]}
    readme = _template().render(
        title=title or UNTITLED,
        purpose=_fit_to_publish(review.impact.purpose),
        recipient=approval.audience(review) if review.budget.is_looser else "",
        datasets=described,
    )
    texts = {README: readme, DESCRIPTOR: json.dumps(descriptor, indent=2, ensure_ascii=False), **maps}
    return {name: text.encode() for name, text in texts.items()}


def _fit_to_publish(words: str) -> str:
    """Return the reviewer's own words, or nothing if they hold a personal detail."""
    return "" if is_detail(words) else words


def _geojson(zones: Mapping[str, shapely.Geometry]) -> str:
    features = []
    for name in sorted(zones):
        shape = shapely.transform(shapely.orient_polygons(zones[name]), lambda corners: corners.round(DECIMALS))
        geometry = json.loads(shapely.to_geojson(shape))
        features.append({"type": "Feature", "properties": {"zone": name}, "geometry": geometry})
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def _map_resource(name: str) -> dict[str, str]:
    return {"name": name.removesuffix(".geojson"), "type": "json", "path": name, "format": "geojson"}


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["text"] = _as_text
    return templates.get_template("readme.txt")


def _as_text(words: object) -> str:
    """Return users' words on one line, with nothing in them that Markdown would act on."""
    return "".join(f"\\{sign}" if sign in "\\`*[]<>|&#" else sign for sign in " ".join(str(words).split()))


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Return the files as one zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
