"""Published columns and labels that name people or undo the mask, judged by their values as well as their headings."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks import personal
from riskcore.attacks.details import ACCOUNTS, ADDRESSES, MOST_WORDS_IN_A_NAME, NAMES, PHONES, POSITIONS
from riskcore.attacks.personal import Disclosure
from riskcore.core import spelling
from riskcore.core.cache import cached
from riskcore.core.errors import MAX_RADIUS_M
from riskcore.core.geo import Positions
from riskcore.core.masks import MASKS
from riskcore.core.settings import Blur, Coarsening
from riskcore.core.stats import class_ids, class_sizes, generator
from riskcore.core.threads import in_turn
from riskcore.core.verdict import Objection, Question
from riskcore.core.zones import Polygons
from riskcore.io import values
from riskcore.io.parts import Part
from riskcore.io.roles import Role
from riskcore.protect.blur import coarsened
from riskcore.protect.release import Release
from riskcore.protect.source import Source

SAMPLE = 20_000
FEWEST_PAIRS = 30
PERCENTILES = (5, 25, 50, 75, 95)
COPIED = ("attribute", "sensitive", "publish", "category", "vehicle")
# An export replaces these, and a finished file hasn't.
RENAMED = ("id", "pseudonym", "subject", "household", "supplier")
ZONE_ROLES = ("zone", "start_zone", "end_zone", "cell")
# These count only where most values differ: a short list of such values is a list of categories.
VARIED_PATTERNS = {NAMES: personal.TWO_WORDS, ACCOUNTS: r"[A-Z]{0,4}-?\d{8,}"}
# For each detail that a few values may hold: the question's key, and what the reviewer confirms that no value is.
DENIALS = {
    NAMES: ("not-names", "the name of a private person or of anyone whom the data is about"),
    ADDRESSES: ("not-homes", "a private address or its position"),
    POSITIONS: ("not-homes", "a private address or its position"),
    PHONES: ("not-accounts", "anybody's phone or account number"),
    ACCOUNTS: ("not-accounts", "anybody's phone or account number"),
}
HEADINGS = {
    "a second position": r"\b(?:lat|latitude|lon|lng|longitude|eastings?|northings?|geometry|geom|wkt|geohash)\b",
    "names of exact places": r"\b(?:address|street|station|hub|venue)\b",
    "people's names": r"^name$|\b(?:surname|forename|(?:first|last|full|user|given|family|customer|owner) ?name)\b",
    "contact details": r"\b(?:e ?mail|phone|telephone|mobile)\b",
    "account numbers": r"\b(?:iban|ssn|passport|(?:account|card|vat|licence|license) ?(?:no|number|id))\b",
}


def revealing_columns(release: Release[Any]) -> Iterator[Objection]:
    """Yield a fail for each column or set of labels that gives people away, and a question for each that may."""
    source = release.source
    blur = release.blur
    if source.placed and source.raw:
        blur = blur.replace(radius_m=_usual_radius_m(source))
    elif release.usual_spread_m and not source.finished:
        blur = blur.replace(radius_m=min(release.usual_spread_m, MAX_RADIUS_M))

    def objections(column: tuple[Part, str, Role]) -> list[Objection]:
        part, name, role = column
        where = f"{part.name}: the column '{name}'"
        if role in COPIED:
            return _objections(_copied(release, part, name, role, blur), where, name, "Withhold it.", (name,))
        if role in RENAMED and source.finished:
            return _objections(_identifiers(source, part, name), where, name, "Replace them with pseudonyms.")
        if role == "buyer":
            return _objections(_buyers(source, part, name), where, name, "Rename those buyers.")
        return []

    columns = [(part, name, role) for part in source.parts for name, role in release.published_columns(part).items()]
    for to_column in in_turn(objections, columns, len(source.table)):
        yield from to_column
    for placed in release.sources:
        yield from _objections(_zones(placed), "The list of zones", "zones", "Rename those zones, or use larger ones.")


def _objections(
    disclosure: Disclosure, where: str, about: str, fix: str, columns: tuple[str, ...] = ()
) -> list[Objection]:
    """Put a disclosure into words.

    `about` goes into a question's key, and withholding `columns` would answer it too.
    """
    if disclosure.sure:
        return [Objection("fail", f"{where} holds {disclosure.sure}. {fix}", columns)]
    questions = []
    for detail in disclosure.possible:
        key, denied = DENIALS[detail]
        question = Question(f"{key}={about}", f"no value in '{about}' is {denied}")
        questions.append(replace(question.asked(f"{where} may hold {detail}."), columns=columns))
    return questions


def _copied(release: Release[Any], part: Part, name: str, role: Role, blur: Blur) -> Disclosure:
    """Judge a column that the release copies from the source, coarsened or not."""
    source = release.source
    # Among points, only attributes take rules, and only they are cloaked. Trips copy all such columns alike.
    among_trips = release.form == "trips"
    rule = release.coarsening(name) if role == "attribute" or among_trips else None
    disclosure = _by_values(source, part, name, rule)
    sure = disclosure.sure or _holds(source, part, name, rule) or _shared_place(source, part, name, rule, blur)
    if (role != "attribute" or among_trips) and blur.window_min:
        sure = sure or _finer_times(source, part, name, blur.window_min)
    return Disclosure(sure) if sure else disclosure


@cached
def _usual_radius_m(source: Source[Any]) -> float:
    """Return the median radius of the source's zones."""
    radii_m = source.placed.radii_m(source.table.zone_names) if source.placed else np.zeros(1)
    return min(float(np.nanmedian(radii_m)), MAX_RADIUS_M)


@cached
def _cells(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> pd.Series:
    """Return the column as it is published, for the rows in use."""
    cells = part.cells[name].loc[part.table.rows]
    return spelling.text(pd.Series(coarsened(pd.Series(values.labels(cells)), rule)) if rule else cells)


@cached
def _identifiers(source: Source[Any], part: Part, name: str) -> Disclosure:
    return personal.of_identifiers(spelling.text(part.cells[name]))


@cached
def _buyers(source: Source[Any], part: Part, name: str) -> Disclosure:
    return personal.of_labels(spelling.text(part.cells[name]) if source.finished else _cells(source, part, name, None))


@cached
def _zones(source: Source[Any]) -> Disclosure:
    """Judge the names of the zones, whether they come from the data or from the polygons."""
    names = [source.table.zone_names]
    if isinstance(source.placed, Polygons):
        names.append(source.placed.parents)
    if source.finished:  # rows set aside too
        names += [part.cells[name] for part in source.parts for role in ZONE_ROLES for name in part.layout.all(role)]
    labels = [spelling.text(pd.Series(column)) for column in names if column is not None]
    return personal.of_labels(pd.concat(labels, ignore_index=True)) if labels else Disclosure()


@cached
def _by_values(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> Disclosure:
    """Judge a column's texts. One that is the same in every row is about the publisher, and not about the rows."""
    whole = source.finished and rule is None  # rows set aside too
    cells = spelling.text(part.cells[name]) if whole else _cells(source, part, name, rule)
    if (cells == cells.iloc[0]).all():
        return Disclosure()
    disclosure = personal.of_column(cells)
    texts = pd.Series(cells.unique(), dtype="str")
    if not disclosure.sure and not disclosure.possible and _is_varied(texts, part) and _may_be_names(texts):
        return Disclosure(possible=(NAMES,))
    return disclosure


def _is_varied(texts: pd.Series, part: Part) -> bool:
    """Return whether there are about as many different texts as people."""
    return bool(len(texts) > max(part.table.contributors.max() / 2, 10))


def _may_be_names(texts: pd.Series) -> bool:
    return bool((personal.are_words(texts) & (texts.str.count(" ") < MOST_WORDS_IN_A_NAME)).mean() > 0.5)


@cached
def _holds(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> str | None:
    """Say what a column gives away by its heading, or by how its values go with people and positions."""
    cells = _cells(source, part, name, rule)
    table = part.table
    texts = pd.Series(cells[cells != ""].unique(), dtype="str")
    if len(texts) < 2:
        return None
    heading = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    named = [what for what, form in HEADINGS.items() if re.search(form, heading)]
    if named and rule is None and len(texts) >= min(10, len(cells) / 2):
        return named[0]
    owner = table.contributors
    if _is_varied(texts, part):
        for what, form in VARIED_PATTERNS.items():
            if texts.str.fullmatch(form).mean() > 0.5:
                return what
        value = class_ids(cells.to_numpy())
        one_to_one = (class_sizes(owner, value) == 1) & (class_sizes(value, owner) == 1) & (class_sizes(owner) > 1)
        if one_to_one.mean() > 0.5:
            return "a second identifier, which undoes the pseudonyms"
    return "a second position" if any(_is_coordinate(texts, positions) for positions in table.coordinates) else None


@cached
def _minutes_of_day(source: Source[Any], part: Part, name: str) -> pd.Series:
    row, texts = spelling.distinct(_cells(source, part, name, None).head(SAMPLE))
    clock = texts.str.extract(r"\d[/.-]\d+[ T](\d\d?):(\d\d)").astype(float)
    return (60 * clock[0] + clock[1]).take(row)


@cached
def _finer_times(source: Source[Any], part: Part, name: str, window_min: int) -> str | None:
    """Say if a column holds times that are finer than the window.

    Only attributes and a trace's own time are cloaked, so any other moment is published as it is.
    """
    offsets = _minutes_of_day(source, part, name) % math.gcd(window_min, 1440)
    return "exact times, which undo the cloak" if offsets.notna().mean() > 0.5 and offsets.nunique() > 2 else None


def _is_coordinate(texts: pd.Series, positions: Positions) -> bool:
    """Return whether the texts are numbers that lie where the file's coordinates do, and about as widely.

    Small ones must be finely written.
    """
    numbers = pd.to_numeric(texts.head(SAMPLE), errors="coerce").to_numpy(float, na_value=np.nan)
    if len(numbers) < 10 or np.isnan(numbers).mean() > 0.1:
        return False
    spread = np.nanpercentile(numbers, PERCENTILES)
    fine = np.mean(np.round(numbers, 2 if positions.geographic else 0) != numbers) > 0.5
    for axis in (np.percentile(positions.x, PERCENTILES), np.percentile(positions.y, PERCENTILES)):
        width = np.ptp(axis)
        off = abs(spread - axis).max()
        far_from_zero = abs(axis).min() > 5 * width
        if (fine or (far_from_zero and not positions.geographic)) and off < (width if far_from_zero else width / 5):
            return True
    return False


@cached
def _distances(source: Source[Any], part: Part, name: str, rule: Coarsening | None) -> list[list[float]]:
    """Return, for each place of a row, the median distance between two people's rows that share a value, and any."""
    cells = _cells(source, part, name, rule)
    table = part.table
    rng = generator(0)
    rows = rng.permutation(np.flatnonzero(cells != ""))
    value = pd.factorize(cells)[0]
    owner = table.contributors
    rows = rows[np.argsort(value[rows], kind="stable")]
    pairs = np.flatnonzero((np.diff(value[rows]) == 0) & (np.diff(owner[rows]) != 0))
    if len(pairs) < max(FEWEST_PAIRS, len(rows) / 10):
        return []
    pairs = rng.permutation(pairs)[:SAMPLE]
    sample = rows[pairs]
    same_value = rows[pairs + 1]
    any_value = rng.choice(rows, len(pairs))
    return [
        [float(np.median(positions[sample].distance_m(positions[other]))) for other in (same_value, any_value)]
        for positions in table.coordinates
    ]


def _shared_place(source: Source[Any], part: Part, name: str, rule: Coarsening | None, blur: Blur) -> str | None:
    """Say if a column's values stand for places.

    Rows that share a value and one true place can be averaged back to it, as a station's can.
    """
    distances_m = _distances(source, part, name, rule) if part.table.coordinates else []
    if not distances_m:
        return None
    noise_m = MASKS[blur.mask].scatter * blur.radius_m if source.finished else 0
    alike_m, anywhere_m = np.sqrt(np.maximum(np.square(distances_m) - noise_m**2, 0)).T
    undoes = ((alike_m < blur.radius_m / 2) & (alike_m < anywhere_m / 3) & (anywhere_m > noise_m / 2)).any()
    return "values whose rows share one true place, which undoes the mask" if undoes else None
