"""Published columns that name people or undo the mask, judged by their values as well as their headings."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from riskcore.cache import cached
from riskcore.errors import MAX_RADIUS_M
from riskcore.geo import Positions
from riskcore.inputs import values
from riskcore.inputs.roles import Role
from riskcore.inputs.source import Part, Source
from riskcore.masks import MASKS
from riskcore.protect.blur import coarsened
from riskcore.protect.release import Release
from riskcore.settings import Blur, Coarsening
from riskcore.stats import Array, class_ids, class_sizes, generator
from riskcore.tables import Trips, codes
from riskcore.turns import in_turn
from riskcore.verdict import Objection

SAMPLE = 20_000
FEWEST_PAIRS = 30
PERCENTILES = (5, 25, 50, 75, 95)
COPIED = ("attribute", "sensitive", "publish", "category", "vehicle")
RENAMED = (
    "id",
    "pseudonym",
    "subject",
    "household",
    "supplier",
)  # an export replaces these, and a finished file hasn't
# What a value looks like, and the share of a column's cells that is too many. One email address exposes somebody.
PATTERNS = {
    "email addresses": (r"[\w.+-]+@[\w-]+\.[A-Za-z]{2,}", 0),
    "account numbers": (
        r"^[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7} ?[A-Z\d]{0,3}$|^\d{4}([ -]\d{4}){3}$|^\d{3}-\d\d-\d{4}$",
        0.05,
    ),
    "phone numbers": (r"^\+\d[\d ()-]{8,}$|^\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$|^0\d{2,4} \d{3,4} ?\d{3,4}$", 0.05),
    "street addresses": (r"(?i)\d+\w?,? .*\b(?:street|st|road|rd|avenue|ave|lane|drive|way|close|blvd|rue)\b", 0.2),
    "a second position": (r"(?i)POINT ?Z? ?\(|-?\d{1,3}\.\d{3,}[,; ] ?-?\d{1,3}\.\d{3,}", 0.05),
}
# These count only where most values differ: a short list of such values is a list of categories.
VARIED_PATTERNS = {
    "people's names": r"^[A-Z][a-zà-ÿ]+,?(?: [A-Z]\.?)? [A-Z][A-Za-zà-ÿ'-]+$",
    "account numbers": r"^[A-Z]{0,4}-?\d{8,}$",
}
HEADINGS = {
    "a second position": r"\b(?:lat|latitude|lon|lng|longitude|eastings?|northings?|geometry|geom|wkt|geohash)\b",
    "names of exact places": r"\b(?:address|street|station|hub|venue)\b",
    "people's names": r"^name$|\b(?:surname|forename|(?:first|last|full|user|given|family|customer|owner) ?name)\b",
    "contact details": r"\b(?:e ?mail|phone|telephone|mobile)\b",
    "account numbers": r"\b(?:iban|ssn|passport|(?:account|card|vat|licence|license) ?(?:no|number|id))\b",
}


def revealing_columns(release: Release[Any]) -> Iterator[Objection]:
    source, blur = release.source, release.blur
    if source.placed and source.raw:
        blur = blur.replace(radius_m=_usual_radius_m(source))

    def held_by(column: tuple[Part, str, Role]) -> str | None:
        part, name, role = column
        if role not in COPIED:
            return _identifier_holds(source, part, name) if role in RENAMED and source.finished else None
        rule = release.coarsening(name) if role == "attribute" or release.form == "trips" else None
        holds = _holds(source, part, name, rule) or _shared_place(source, part, name, rule, blur)
        if (role != "attribute" or release.form == "trips") and blur.window_min and source.dataset != "ledger":
            return holds or _finer_times(source, part, name, blur.window_min)
        return holds

    columns = [(part, name, role) for part in source.parts for name, role in release.published_columns(part).items()]
    for (part, name, _), holds in zip(columns, in_turn(held_by, columns, len(source.table)), strict=True):
        if holds:
            yield Objection("fail", f"{part.name}: the column '{name}' holds {holds}. Withhold it.", (name,))


@cached
def _usual_radius_m(source: Source[Any]) -> float:
    radii_m = source.placed.radii_m(source.table.zone_names) if source.placed else np.zeros(1)
    return min(float(np.nanmedian(radii_m)), MAX_RADIUS_M)


@cached
def _cells(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> pd.Series:
    """The column as it is published, for the rows in use."""
    cells = part.cells[name].loc[part.table.rows]
    return values.text(pd.Series(coarsened(pd.Series(values.labels(cells)), rule)) if rule else cells)


def _matched(cells: pd.Series) -> str | None:
    counts = cells[cells != ""].value_counts()
    texts = counts.index.to_series()
    fits = (
        what for what, (form, most) in PATTERNS.items() if counts[texts.str.count(form) > 0].sum() > most * counts.sum()
    )
    return next(fits, None)


@cached
def _identifier_holds(source: Source[Any], part: Part, name: str) -> str | None:
    return _matched(values.text(part.cells[name]))


@cached
def _holds(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> str | None:
    cells, table = _cells(source, part, name, rule), part.table
    texts = pd.Series(cells[cells != ""].unique(), dtype="str")
    everything = values.text(part.cells[name]) if source.finished and rule is None else cells  # rows set aside too
    if (everything != everything.iloc[0]).any() and (what := _matched(everything)):
        return what
    if len(texts) < 2:
        return None
    heading = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    named = [what for what, form in HEADINGS.items() if re.search(form, heading)]
    if named and rule is None and len(texts) >= min(10, len(cells) / 2):
        return named[0]
    owner = _owners(table)
    if len(texts) > max(owner.max() / 2, 10):
        if what := next((what for what, form in VARIED_PATTERNS.items() if texts.str.match(form).mean() > 0.5), None):
            return what
        value = class_ids(cells.to_numpy())
        own = (class_sizes(owner, value) == 1) & (class_sizes(value, owner) == 1) & (class_sizes(owner) > 1)
        if own.mean() > 0.5:
            return "a second identifier, which undoes the pseudonyms"
    return "a second position" if any(_is_coordinate(texts, its) for its in _positions(table)) else None


@cached
def _minutes_of_day(source: Source[Any], part: Part, name: str) -> pd.Series:
    row, texts = values.distinct(_cells(source, part, name, None).head(SAMPLE))
    clock = texts.str.extract(r"\d[/.-]\d+[ T](\d\d?):(\d\d)").astype(float)
    return (60 * clock[0] + clock[1]).take(row)


@cached
def _finer_times(source: Source[Any], part: Part, name: str, window_min: int) -> str | None:
    """Only attributes and a trace's own time are cloaked, so any other moment is published as it is."""
    offsets = _minutes_of_day(source, part, name) % math.gcd(window_min, 1440)
    return "exact times, which undo the cloak" if offsets.notna().mean() > 0.5 and offsets.nunique() > 2 else None


def _owners(table: Any) -> Array:
    named = getattr(table, "subjects", getattr(table, "suppliers", None))
    if named is not None:
        return codes(named)
    return np.arange(len(table)) if table.people is None else table.people


def _positions(table: Any) -> list[Positions]:
    """Each of the places that a row has."""
    found = [getattr(one, "positions", None) for one in (table.ends if isinstance(table, Trips) else [table])]
    return [positions for positions in found if positions is not None]


def _is_coordinate(texts: pd.Series, positions: Positions) -> bool:
    """Numbers that lie where the file's own coordinates do, and about as widely. Small ones must be finely written."""
    numbers = pd.to_numeric(texts.head(SAMPLE), errors="coerce").to_numpy(float, na_value=np.nan)
    if len(numbers) < 10 or np.isnan(numbers).mean() > 0.1:
        return False
    spread = np.nanpercentile(numbers, PERCENTILES)
    fine = np.mean(np.round(numbers, 2 if positions.geographic else 0) != numbers) > 0.5
    for axis in (np.percentile(positions.x, PERCENTILES), np.percentile(positions.y, PERCENTILES)):
        width, off = np.ptp(axis), abs(spread - axis).max()
        far_from_zero = abs(axis).min() > 5 * width
        if (fine or (far_from_zero and not positions.geographic)) and off < (width if far_from_zero else width / 5):
            return True
    return False


@cached
def _distances(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> list[list[float]]:
    """For each place of a row: the median distance between two people's rows that share a value, and between any."""
    cells, table, rng = _cells(source, part, name, rule), part.table, generator(0)
    rows = rng.permutation(np.flatnonzero(cells != ""))
    value, owner = pd.factorize(cells)[0], _owners(table)
    rows = rows[np.argsort(value[rows], kind="stable")]
    pairs = np.flatnonzero((np.diff(value[rows]) == 0) & (np.diff(owner[rows]) != 0))
    if len(pairs) < max(FEWEST_PAIRS, len(rows) / 10):
        return []
    pairs = rng.permutation(pairs)[:SAMPLE]
    one, others = rows[pairs], (rows[pairs + 1], rng.choice(rows, len(pairs)))
    return [[float(np.median(at[one].distance_m(at[other]))) for other in others] for at in _positions(table)]


def _shared_place(source: Source[Any], part: Part, name: str, rule: Coarsening | None, blur: Blur) -> str | None:
    """Rows that share a value and one true place can be averaged back to it, as a station's can."""
    if not _positions(part.table) or not (found := _distances(source, part, name, rule)):
        return None
    noise_m = MASKS[blur.mask].scatter * blur.radius_m if source.finished else 0
    alike_m, anywhere_m = np.sqrt(np.maximum(np.square(found) - noise_m**2, 0)).T
    undoes = ((alike_m < blur.radius_m / 2) & (alike_m < anywhere_m / 3) & (anywhere_m > noise_m / 2)).any()
    return "values whose rows share one true place, which undoes the mask" if undoes else None
