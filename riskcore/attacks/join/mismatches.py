"""Whether two tables can be compared at all. A join between tables that can't would read as no risk."""

from collections.abc import Iterator, Sequence

import numpy as np

from riskcore.attacks.join.candidates import Matcher, encode
from riskcore.attacks.questions import values_question
from riskcore.core import spelling
from riskcore.core.clock import DAY_S
from riskcore.core.geo import Positions
from riskcore.core.stats import Array, percent
from riskcore.core.verdict import Objection
from riskcore.core.zones import OUTSIDE
from riskcore.kinds.points.table import Points

HOURS_OFF = (*range(-14, 0), *range(1, 15), 5.5, -5.5, 9.5, -9.5)
CLOCK_SAMPLE = 400


def in_space(records: Points, targets: Points, reach_m: float) -> Iterator[Objection]:
    """Yield an objection if the two tables do not cover the same area or zones."""

    def box(positions: Positions) -> Array:
        return np.percentile(positions[:: 1 + len(positions) // 2000].xyz, [0.5, 99.5], axis=0)

    def overlaps(positions: Positions) -> bool:
        low, high = np.stack([box(records.positions), box(positions)], axis=1)
        return bool((low.max(axis=0) <= high.min(axis=0) + max(2 * reach_m, 1000)).all())

    tables = f"{records.intake.name} and {targets.intake.name}"
    swapped = [table.intake for table in (records, targets) if table.intake.swapped]
    if swapped:
        yield Objection("broken", swapped[0].doubts[0])
    elif records.zones is not None and targets.zones is not None:
        shared = targets.zones.categories[spelling.locate(targets.zones.categories, records.zones.categories) >= 0]
        if not len(shared.drop(OUTSIDE, errors="ignore")):
            yield Objection("broken", f"{tables} have no zone in common. Check which column names the zones.")
    elif not overlaps(targets.positions):
        there = targets.positions
        cause = "one has the wrong coordinate system, or covers another area"
        if overlaps(Positions(there.y, there.x, there.geographic)):
            cause = f"{'latitude and longitude' if there.geographic else 'x and y'} are swapped in one of them"
        yield Objection("broken", f"{tables} don't overlap in space, so nothing was tested. Most likely {cause}.")


def in_values(records: Points, targets: Points, attributes: Sequence[str], known: int) -> Iterator[Objection]:
    """Yield what keeps each attribute's values from matching. Only the first `known` of them can stop a pass."""
    for step, name in enumerate(attributes):
        of_records, of_targets = (column[column >= 0] for column in encode(records, targets, name))
        fix = "Give both the same time zone." if records.is_time(name) else "Write it the same way in both."
        varies = len(of_records) > 0 and np.ptp(of_records) > 0
        if step < known and varies and len(of_targets) / len(targets) < len(of_records) / len(records) / 2:
            empty = f"{targets.intake.name}, column '{name}' is empty in {percent(1 - len(of_targets) / len(targets))}"
            yield Objection("doubt", f"{empty} of the rows, so the attack hardly tested it. Fill it in, or remove it.")
        elif not len(of_records) or not len(of_targets) or (not varies and (of_targets == of_records[0]).all()):
            yield Objection("note", f"'{name}' is constant or empty, so it adds nothing to the curve.")
        elif step < known and not np.isin(of_targets, of_records).any():
            yield Objection("broken", f"The two tables have no value of '{name}' in common. {fix}")
        elif (
            step < known
            and len(of_targets) > 20
            and not records.is_time(name)
            and _may_be_misspelt(of_records, of_targets)
        ):
            matched = np.isin(of_targets, of_records).mean()
            unused = f"{percent(1 - matched)} of the targets have a value of '{name}' that the release never uses."
            yield values_question(name).asked(f"{unused} Another spelling would hide their matches.")
        if 0 < len(of_records) < len(records) or 0 < len(of_targets) < len(targets):
            yield Objection("note", f"'{name}' is missing in some rows. A missing value matches anything.")


def _may_be_misspelt(of_records: Array, of_targets: Array) -> bool:
    """Return whether too many targets have values that no record has.

    Among a few common values, a tenth is too many. Among many rare ones, strangers bring their own, so most of both
    tables must go unmatched.
    """
    matched = np.isin(of_targets, of_records).mean()
    if 20 * len(np.unique(of_records)) <= len(of_records):
        return bool(matched < 0.9)
    return bool(matched < 0.5 and np.isin(of_records, of_targets).mean() < 0.5)


def in_clocks(records: Points, targets: Points, known: Sequence[str], reach_m: float) -> Iterator[Objection]:
    """Yield an objection if the two tables seem to be in different time zones.

    Times in two zones still share values, but far more targets match once one table is shifted.
    """
    times = [name for name in known if records.is_time(name) and targets.is_time(name)]
    if not times:
        return
    sample = targets.take(np.arange(0, len(targets), 1 + len(targets) // CLOCK_SAMPLE))
    as_given = np.count_nonzero(Matcher(records, sample, known, reach_m).count(None).candidates[:, -1])
    far_more = as_given + 4 * np.sqrt(as_given + 1)
    if far_more >= len(sample):
        return
    matcher = Matcher(records, sample, [name for name in known if name not in times], reach_m)
    target, record = matcher.listed(np.arange(len(sample)), matcher.steps - 1)[["target", "record"]].to_numpy().T
    gaps_s = np.array(
        [records.attributes[name].to_numpy()[record] - sample.attributes[name].to_numpy()[target] for name in times]
    )
    whole = ~(gaps_s % 1800 > 0).any(axis=0)  # a missing time matches any
    target = target[whole]
    gaps_s = gaps_s[:, whole]
    on_a_clock = np.isin(times, list(records.clocks))[:, None]

    def matched(hours: float) -> int:
        off = np.where(on_a_clock, (gaps_s - 3600 * hours) % DAY_S, abs(gaps_s - 3600 * hours))
        return len(np.unique(target[~(off > 0).any(axis=0)]))

    when_shifted = list(map(matched, HOURS_OFF))
    if max(when_shifted) > far_more:
        hours = HOURS_OFF[int(np.argmax(when_shifted))]
        cause = (
            f"Far more targets match with their '{times[0]}' moved by {hours:+g} h, so the tables are in two time zones"
        )
        yield Objection("broken", f"{cause}. Write the zone in both files, or convert one.")
