"""Ask whose the rows are, where the values leave that open."""

import re

import numpy as np
import pandas as pd

from riskcore.core import spelling
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, class_ids, generator
from riskcore.core.table import Place, codes
from riskcore.core.verdict import Choice, Question
from riskcore.io import clues, owners, times, values
from riskcore.io.reading import Reading
from riskcore.io.roles import Role, heading_words

FEWEST_PEOPLE = 20
FEWEST_REPEATS = 5
MOST_SMALL_NUMBERS = 200  # ages and years have no more values than this
SAME_SPOT_M = 50
SAMPLE = 20_000
FASTEST_M_S = 140  # 500 km/h
FAR_M = 5000
RECURS_NOW = "it numbered the rows of the file that was reviewed, but here it recurs. Review this file afresh."
# What a heading ends with, if it says that the column is something else.
PLACE = (
    r"(?:station|hub|stop|zone|area|tract|district|venue|location|post ?code|postal|zip|\bh3|geohash|"
    r"address|street|building|block|city|town|ward|county|neighbou?rhood)(?: ?(?:id|no|number|code|name))?$"
)
_MEASURE = (
    r"\byear|price|amount|fare|income|salary|duration|distance|seconds|minutes|"
    r"\b(?:tips?|tolls?|cost|total|count|score|weight|height|length|speed|secs?|mins?|ms|km|miles|met(?:re|er)s)\b"
)


def ask_who_is_one(reading: Reading, named: pd.Categorical | None, place: Place, role: Role, flag: str) -> None:
    """Doubt each column that may say whose a row is, unless one that recurs already does.

    `named` has whose they are so far. The right column would take the `role`, by the `flag`.
    """
    if named is None:
        so_far = "no column is marked as the person"
    elif owners.differs_on_every_row(named[reading.keep]):
        so_far = f"'{reading.owner}' differs on every row"
    else:
        if reading.numbers_rows:
            reading.doubt(reading.sheet.cells[reading.owner], RECURS_NOW)
        return
    place = place[reading.keep]
    for name, given in reading.layout.columns.items():
        column = reading.sheet.cells[name]
        if given not in ("attribute", "publish", "withhold") or not recurs_like_a_person(column[reading.keep], place):
            continue
        if not _names_the_vehicle(reading, column):
            reading.ask(
                f"{reading.where(column)} recurs as a person's identifier would, and {so_far}. "
                f"One person could then count as a crowd. If it is the person, say so ({flag}).",
                Choice.of_role("It is the person", name, role),
                question=Question(f"not-a-person={name}", f"'{name}' does not say whose a row is"),
            )


def _names_the_vehicle(reading: Reading, column: pd.Series) -> bool:
    """Return whether the column has one value for nearly each vehicle, and so is its other name."""
    if not reading.has("vehicle"):
        return False
    vehicle, value = (codes(spelling.owners(cells)) for cells in (reading.column("vehicle"), column))
    pairs = class_ids(vehicle[value >= 0], value[value >= 0]).max() + 1
    return bool(pairs < 1.1 * min(vehicle.max() + 1, value.max() + 1))


def recurs_like_a_person(column: pd.Series, place: Place) -> bool:
    """Return whether values recur, and either look like codes or keep to one spot each.

    Values can't tell a home's rows from a station's, or a number from a price. Only there does the heading decide.
    """
    heading = " ".join(heading_words(str(column.name)))
    says_person = bool(re.search(owners.PERSON, heading))
    if not says_person and (re.search(PLACE, heading) or _is_a_time_or_quantity(column, heading)):
        return False
    named = spelling.owners(column)
    people = len(named.categories)
    if people < 2 or named.notna().sum() - people < FEWEST_REPEATS:
        return False
    if says_person and people >= 5:
        return True
    if people < FEWEST_PEOPLE:
        return False
    return _are_codes(pd.Series(named.categories, dtype="str"), heading) or _keep_to_a_spot(codes(named), place)


def _is_a_time_or_quantity(column: pd.Series, heading: str) -> bool:
    quantity = rf"{times.DATED}|{times.CLOCK.removeprefix('(?i)')}|\d{{4}}-\d\d|\W?[-+<>\d.,]*[.,]\d*[1-9]\d*|\d+-\d+"
    if values.mostly(column, r"\d{1,3}(?:,\d{3})+"):
        return bool(re.search(_MEASURE, heading))
    if values.mostly(column, quantity) or clues.counts_time(column) or clues.holds_positions(column):
        return True
    return bool(re.search(_MEASURE, heading)) and values.mostly(column, r"\W?-?[\d.,]{1,9}|\d+:[\d:]+")


def _are_codes(texts: pd.Series, heading: str) -> bool:
    """Return whether distinct texts are serial numbers, tokens or names, and not a list of categories."""
    plain = spelling.unpadded(texts)
    whole = plain[plain.str.fullmatch(r"[0-9]{1,30}")]
    if len(whole) >= len(texts) / 2:
        return bool(re.search(r"\b(?:id|no|number)$", heading)) or _numbered_in_turn(whole.astype(float))
    single = texts.str.fullmatch(r"\S+")
    if (single & texts.str.contains(r"[\d@]")).mean() > 0.5:
        return True
    of_one_length = texts.str.len().value_counts(normalize=True).iloc[0] > 0.9
    return bool((single.all() and of_one_length and texts.str.len().median() > 4) or len(texts) > MOST_SMALL_NUMBERS)


def _numbered_in_turn(numbers: pd.Series) -> bool:
    """Return whether distinct whole numbers are many or long, and evenly spread. A measure's thin out at the top."""
    low, middle, high = np.percentile(numbers, [2, 50, 98])
    many_or_long = len(numbers) > MOST_SMALL_NUMBERS or middle >= 10_000
    return bool(many_or_long and (middle >= 1e7 or middle - low >= (high - low) / 4))


def _keep_to_a_spot(value: Array, place: Place) -> bool:
    """Return whether two rows that share a value are at one spot far more often than any two are."""
    rng = generator(0)
    rows = rng.permutation(np.flatnonzero(value >= 0))[:SAMPLE]
    rows = rows[np.argsort(value[rows], kind="stable")]
    pairs = np.flatnonzero(np.diff(value[rows]) == 0)
    if len(pairs) < FEWEST_PEOPLE:
        return False

    def together(others: Array) -> float:
        if isinstance(place, Positions):
            return float(np.mean(place[rows[pairs]].distance_m(place[others]) < SAME_SPOT_M))
        return float(np.mean(codes(place)[rows[pairs]] == codes(place)[others]))

    return together(rows[pairs + 1]) > 4 * together(rng.choice(rows, len(pairs))) + 0.15


def ask_about_namesakes(reading: Reading, named: pd.Categorical, positions: Positions, seconds: Array) -> None:
    """Doubt identifiers that are often in two places at once, if one other column tells those places apart."""
    if reading.within or reading.guesses(reading.sheet.cells[reading.owner]).stated.within is not None:
        return
    owner = codes(named)
    sampled = owner % (1 + len(owner) // (5 * SAMPLE)) == 0
    rows = np.flatnonzero(reading.keep & sampled)

    def impossible(who: Array) -> float:
        order = np.lexsort((seconds[rows], who))
        steps = np.flatnonzero(np.diff(who[order]) == 0)
        before, after = rows[order[steps]], rows[order[steps + 1]]
        reach_m = np.maximum(FASTEST_M_S * (seconds[after] - seconds[before]), FAR_M)
        return float(np.sum(positions[before].distance_m(positions[after]) > reach_m) / max(len(steps), 100))

    as_they_stand = impossible(owner[rows])
    if as_they_stand < 0.05:
        return
    for column in reading.unused():
        group = codes(spelling.identifiers(column.iloc[rows]))
        if group.max() < 50 and impossible(class_ids(owner[rows], group)) < as_they_stand / 10:
            reading.doubt(
                reading.sheet.cells[reading.owner],
                f"an identifier is often in two places at once, but not within one '{column.name}'. "
                f"Say whether it is only unique within that column (--within COL, or --within '' if it is not).",
                Choice("The two together are one person", "within", str(column.name)),
                Choice("The identifier alone is", "within", ""),
            )
            return
