"""Reasons to doubt a join's figures, and notes on how to read them."""

from collections.abc import Iterator

import numpy as np

from riskcore.attacks.join import mismatches
from riskcore.attacks.join.figures import JoinFigures
from riskcore.attacks.stray_times import stray_times
from riskcore.core.stats import listed, percent
from riskcore.core.verdict import Objection

LOW_PRECISION = 0.35
WRITTEN_DIFFERENTLY = "The attributes are probably written differently in the two tables."
SIMULATED = (
    "The targets were simulated at address points, with attributes drawn at random, "
    "so the figures are a lower bound. A pass on them proves nothing."
)


def to_the_tables(join: JoinFigures) -> Iterator[Objection]:
    """Yield what keeps the two tables from being compared. It takes no counting."""
    yield from mismatches.in_space(join.source.table, join.targets, join.release.blur.reach_m)
    if join.targets_are_uploaded:
        tables = join.release.table, join.raw.table
        for name in join.known:
            if all(table.is_time(name) for table in tables):
                timed = ((table, table.times_in(name)) for table in tables)
                yield from stray_times(f"times in '{name}'", join.release.blur.window_min, *timed)
    yield from mismatches.in_values(join.compared.records, join.compared.targets, join.attributes, len(join.known))


def to_the_attack(join: JoinFigures) -> Iterator[Objection]:
    """Yield what shows that the attack tested too little, and then the notes."""
    yield from _self_check(join)
    if join.targets_are_uploaded:
        yield from mismatches.in_clocks(join.records, join.targets, join.known, join.assumed.reach_m)
    elif join.knowledge.side_table("addresses") is not None:
        yield Objection("doubt", SIMULATED)  # such targets can fail a release, but can't pass one
    for text in _notes(join):
        yield Objection("note", text)


def _self_check(join: JoinFigures) -> Iterator[Objection]:
    """Yield a doubt if almost nobody matches. Such an attack is broken, not reassuring."""
    first_and_last = [0, len(join.known)]
    if join.present is None or not join.present.any():
        located, matched = (join.counts.candidates[:, first_and_last] > 0).mean(axis=0)
        if matched < 0.05 * located and len(join.release.rows) == len(join.source.table):
            failed = f"Only {percent(matched)} of the targets match any record, so almost nothing was tested."
            yield Objection("doubt", f"{failed} {WRITTEN_DIFFERENTLY}")
        return
    by_file = join.counts_by_file(join.attributes) if len(join.source.parts) > 1 else [join.counts]
    matches_own = np.any([counts.own for counts in by_file], axis=0)
    located, matched = matches_own[join.present][:, first_and_last].mean(axis=0)
    failed = f"The self-check failed: only {percent(matched)} of the targets in the release match their own record."
    if located < 0.5 and join.knows_the_radius:
        fix = "Check the radius, the coordinate system and that the truth column means the same in both tables."
        yield Objection("doubt", f"{failed} {fix}")
    elif matched < 0.5 * located:
        yield Objection("doubt", f"{failed} {WRITTEN_DIFFERENTLY}")


def _notes(join: JoinFigures) -> Iterator[str]:
    lacking = [name for name in join.records.attributes.columns if name not in join.raw.table.attributes]
    if lacking:
        cure = "If only the headings differ, pair them (--pair)."
        yield f"Not tested, as the targets lack them: {listed(lacking)}. {cure}"
    if join.source.table.ids is not None and join.targets.ids is not None and join.truth is None:
        yield "The two tables share no identifier, so right and wrong matches can't be told apart."
    if not join.knows_the_radius:
        yield f"What-if: the curve is for a guess of {join.assumed.radius_m:g} m. The true radius is judged too."
    precision = join.chosen.precision
    if precision is not None and precision < LOW_PRECISION:
        yield f"Only {percent(precision)} of single matches name the right person. Wrong ones hurt too."
