"""How well a release answers an analyst's questions, as a score and in their words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from riskcore.attacks.areas import Groups, areas_of
from riskcore.cache import cached
from riskcore.cost import Analysis, Answer, Cost, Question
from riskcore.graph import amounts
from riskcore.inputs import values
from riskcore.inputs.roles import match_column
from riskcore.inputs.source import Source
from riskcore.protect.blur import coarsened
from riskcore.protect.ledger import detail_kept
from riskcore.protect.release import Release
from riskcore.protect.totals import is_private
from riskcore.settings import Coarsening
from riskcore.stats import Array, counted, listed, percent, share
from riskcore.tables import Ledger, Points, Traces, codes, numbers
from riskcore.usefulness.located import tallies, true_tally
from riskcore.usefulness.tally import Tally
from riskcore.zones import Hexagons, Squares

ENOUGH = 20  # rows behind a figure before its error is quoted
VANISHED = 0.01  # of a true figure: spreading a neighbour over it leaves no more
BUSIEST = 20
ROWS = {"points": "records", "traces": "visits", "trips": "trips"}


@cached
def cost(release: Release[Any], analysis: Analysis) -> Cost:
    """Usefulness is the mean score of the questions to preserve. One that the release can't answer scores 0."""
    if not release.altered:
        return release.cost.replace(usefulness=1)
    if not len(release.rows):
        return release.cost.replace(usefulness=0)
    if release.source.dataset == "ledger":
        answers, loser = list(_of_ledger(release)), _buyers_who_lose(release)
    else:
        answers, loser = list(_of_located(release, analysis)), _area_that_loses(release)
    scores = [one.score for one in answers if one.question in analysis.preserve] or [one.score for one in answers]
    return release.cost.replace(usefulness=float(np.mean(scores)), answers=answers, loses_most=loser)


def compared(
    question: Question, what: str, unit: str, true: Array, shown: Array | None, behind: Array | None = None
) -> Answer:
    """The score is 1 less the sum of the errors over the sum of the true figures. `behind` counts each one's rows."""
    if shown is None:
        return Answer(question=question, score=0, sentence=f"{what} can't be told.")
    error, size = abs(shown - true), abs(true) if behind is None else behind
    quoted = (size >= min(ENOUGH, size.max(initial=0))) & (true != 0)
    gone = quoted & (abs(shown) < VANISHED * abs(true))
    lost = share(gone.sum(), quoted.sum())
    quoted &= ~gone | (lost < 0.1)
    usual, most = np.quantile(error[quoted] / abs(true[quoted]), [0.5, 0.9]) if quoted.any() else (0, 0)
    brief = "exact" if most < 1e-9 else f"within {_rounded(most)}" if most < 0.25 else f"{_rounded(usual)} off"
    words = f"typically {brief}" if most >= 0.25 else f"{brief} for 9 {unit} in 10" if most >= 1e-9 else brief
    if lost >= 0.1:
        brief = f"{_rounded(lost)} vanish"
        words = f"missing for {_rounded(lost)} of {unit}" + (f", and otherwise {words}" if quoted.any() else "")
    elif most < 1e-9 < error.max(initial=0):
        words = f"exact for 9 {unit} in 10"
    score = max(1 - share(error.sum(), abs(true).sum()), 0)
    return Answer(question=question, score=score, brief=brief, sentence=f"{what} are {words}.")


def _rounded(error: float) -> str:
    return percent(np.ceil(error * 1000) / 1000 if error < 0.01 else np.ceil(error * 100) / 100)


def _loss(release: Release[Any], lost: float) -> str:
    """Beside exact totals, a close figure would give the hidden ones back."""
    if is_private(release) or not release.totals:
        return _rounded(lost)
    return "over half" if lost > 0.5 else "over a tenth" if lost > 0.1 else "a tenth or less"


def _area_word(true: Tally) -> str:
    zones = true.areas.zones
    return (
        f"{zones.size} square" if isinstance(zones, Squares) else "hexagon" if isinstance(zones, Hexagons) else "zone"
    )


@cached
def tallied(release: Release[Any]) -> tuple[Tally, Tally]:
    return tallies(release)


def _of_located(release: Release[Any], analysis: Analysis) -> Iterator[Answer]:
    source, (true, shown) = release.source.raw or release.source, tallied(release)
    rows = "People" if release.form == "counts" and source.dataset != "trips" else ROWS[source.dataset].capitalize()
    area = _area_word(true)
    areas = compared("areas", f"{rows} per {area}", f"{area.split()[-1]}s", true.by_area, shown.by_area)
    yield areas.replace(sentence=areas.sentence + _still_busiest(true.by_area, shown.by_area))
    if true.by_quarter_hour is not None:
        yield compared("times", f"{rows} by time of day", "quarter hours", true.by_quarter_hour, shown.by_quarter_hour)
    if true.by_day is not None and np.count_nonzero(true.by_day) > 2:
        before, after = (true.by_day, None) if shown.by_day is None else true.by_day.align(shown.by_day, fill_value=0)
        yield compared(
            "days", f"{rows} per day", "days", before.to_numpy(), None if after is None else after.to_numpy()
        )
    if true.flows is not None:
        cells = (true.flows if shown.flows is None else true.flows + abs(shown.flows)).nonzero()
        after = None if shown.flows is None else shown.flows.tocsr()[cells]
        yield compared("flows", f"Trips between {area}s", "flows", true.flows[cells], after)
    if isinstance(source.table, Traces):
        kept = release.cost.figures.get("history_kept", 1) * release.cost.kept if release.form == "traces" else 0
        told = (
            f"{percent(kept)} of each person's history stays together." if kept else "Nobody can be followed over time."
        )
        yield Answer(question="history", score=kept, brief=percent(kept) if kept else "", sentence=told)
        return
    yield from _columns(release, source)
    yield from _chosen_column(release, source, analysis, true, shown)


def _still_busiest(true: Array, shown: Array) -> str:
    """A cap or a threshold can spoil the figures, and leave their order."""
    if np.count_nonzero(true) < 2 * BUSIEST or np.allclose(true, shown):
        return ""
    before, after = (np.argsort(-sizes[:-1], kind="stable")[:BUSIEST] for sizes in (true, shown))
    return f" Of the {BUSIEST} busiest, {np.isin(before, after[shown[after] > 0]).sum()} still lead."


@cached
def _labels(source: Source[Any], name: str, rule: Coarsening | None) -> pd.Series:
    if rule:
        return pd.Series(coarsened(_labels(source, name, None), rule))
    if name in source.table.attributes and source.table.attributes[name].dtype == "category":
        return source.table.attributes[name]
    cells = (part.cells.get(name, pd.Series(index=part.cells.index)).loc[part.table.rows] for part in source.parts)
    return pd.Series(values.labels(pd.concat(cells, ignore_index=True)))


@cached
def _entropy(source: Source[Any], name: str, rule: Coarsening | None) -> float:
    return float(entr(np.bincount(codes(_labels(source, name, rule).array) + 1) / len(source.table)).sum())


def other_columns(source: Source[Any]) -> list[str]:
    """Those that could be published, beside the place and the time."""
    table, layout = source.table, source.parts[0].layout
    timed = list(filter(table.is_time, table.attributes.columns)) if isinstance(table, Points) else []
    names = [name for role in ("attribute", "vehicle", "sensitive", "publish") for name in layout.all(role)]
    return [name for name in names if name not in timed]


def _published(release: Release[Any], source: Source[Any]) -> list[str]:
    shown = () if release.form == "counts" else release.published_columns(source.parts[0])
    return [name for name in other_columns(source) if name in shown]


def _columns(release: Release[Any], source: Source[Any]) -> Iterator[Answer]:
    """Each counts alike, by the share of its entropy that is left."""
    names = [name for name in other_columns(source) if _entropy(source, name, None)]
    if not names:
        return
    kept = [name for name in _published(release, source) if name in names]
    left = sum(_entropy(source, name, release.coarsening(name)) / _entropy(source, name, None) for name in kept)
    sentence = f"{len(kept)} of the {counted(len(names), 'other column')} are published"
    if coarse := list(filter(release.coarsening, kept)):
        sentence += f", with {listed(coarse, 4)} made coarser"
    score = left / len(names) * release.cost.kept
    yield Answer(question="columns", score=score, brief=f"{len(kept)} of {len(names)}", sentence=f"{sentence}.")


def _chosen_column(
    release: Release[Any], source: Source[Any], analysis: Analysis, true: Tally, shown: Tally
) -> Iterator[Answer]:
    if not (name := match_column(analysis.column or "", other_columns(source))):
        return

    def per_area(cells: Array, area: Array) -> Array:
        found = pd.Series(cells).groupby(area).agg("sum" if analysis.statistic == "total" else "median")
        return np.asarray(found.reindex(range(len(true.areas))).fillna(0))

    area, before, after = _area_word(true), per_area(numbers(_labels(source, name, None)), true.area), None
    if name in _published(release, source):
        after = per_area(numbers(_labels(source, name, release.coarsening(name)))[release.rows], shown.area)
    weight = 1 if analysis.statistic == "total" else true.by_area  # a quiet area's median counts for less
    what, unit = f"{analysis.statistic.capitalize()}s of {name} per {area}", f"{area.split()[-1]}s"
    yield compared("value", what, unit, before * weight, None if after is None else after * weight, true.by_area)


@cached
def _regions(source: Source[Any]) -> Groups:
    true = true_tally(source)
    labels = None if isinstance(true.zones, Squares) else true.place
    found = areas_of(source.table.positions, labels, source.zones)
    return next((groups for groups in found if any(groups.names)), found[0])


def _area_that_loses(release: Release[Any]) -> str:
    """By how far the counts of its areas fall short. Of those that lose alike, the largest."""
    source, (true, shown) = release.source.raw or release.source, tallied(release)
    regions, short = _regions(source), (1 - shown.by_area / np.maximum(true.by_area, 1e-9)).clip(0)
    lost = np.bincount(regions.number, short[true.area], len(regions.names)) / np.maximum(regions.sizes, 1)
    lost[(regions.sizes < ENOUGH) | (np.array(regions.names) == "")] = 0
    if lost.max() < 0.001:
        return "No area loses anything."
    name = regions.names[int(np.lexsort((regions.sizes, lost.round(2)))[-1])]
    return f"The loss is greatest in {name}, where counts fall short by {_loss(release, lost.max())}."


def _per_buyer(ledger: Ledger, weights: Array | None) -> pd.Series:
    names = ledger.buyers.categories.astype("str")
    return pd.Series(np.bincount(codes(ledger.buyers), weights, len(names)), names)


@cached
def spend_by_buyer(release: Any) -> pd.DataFrame:
    """`before` and `after`, with an amount in a band at the band's middle. With no amounts, payments are counted."""
    priced = release.source.table.amount is not None

    def summed(ledger: Ledger) -> pd.Series:
        return _per_buyer(ledger, np.nan_to_num(amounts(ledger)) if priced else np.ones(len(ledger)))

    totals = release.summed.table if release.totals else None
    after = summed(release.table) if totals is None else totals.iloc[:, -1].groupby(totals.iloc[:, 0]).sum()
    return pd.DataFrame({"before": summed(release.source.table), "after": after.rename(str)}).fillna(0)


def _of_ledger(release: Any) -> Iterator[Answer]:
    source, chosen, spend = release.source, release.chosen, spend_by_buyer(release)
    priced = source.table.amount is not None
    after = None if priced and release.table.amount is None else spend["after"].to_numpy()
    what = f"Totals of {'spend' if priced else 'payments'} per buyer"
    yield compared("buyers", what, "buyers", spend["before"].to_numpy(), after, np.ones(len(spend)))
    exact = release.cost.figures["spend_kept_exact"]
    told = f"{percent(exact)} of spend can be followed by supplier." if exact else "No supplier can be followed."
    yield Answer(question="suppliers", score=exact, brief=percent(exact) if exact else "", sentence=told)
    grain = chosen.replace(period="none", band_ratio=0) if release.totals else chosen
    detail = detail_kept(source, grain) * release.cost.kept
    sentence = f"{percent(detail)} of the detail in single payments' dates, amounts and categories is left."
    yield Answer(question="columns", score=detail, brief=percent(detail), sentence=sentence)


def _buyers_who_lose(release: Release[Any]) -> str:
    """A buyer can be a person, so it goes by its rank, as on the screens."""
    lost, thinned = (int(release.cost.figures[name]) for name in ("buyers_lost", "buyers_thinned"))
    spend = spend_by_buyer(release).sort_values("before", ascending=False, kind="stable")
    had, left = (
        _per_buyer(its, None).reindex(spend.index, fill_value=0) for its in (release.source.table, release.table)
    )
    had, left, what = (spend["before"], spend["after"], "total") if release.totals else (had, left, "rows")
    short = (1 - left / had).where(had > 0, 0).clip(0, 1).round(6).to_numpy()
    if not short.any():
        return f"No buyer loses any of its {what}."
    worst = f"Buyer {short.argmax() + 1}, by size, loses most: {_loss(release, short.max())} of its {what}."
    return (
        f"{worst} Buyers who vanish: {lost:,}. Others who lose over a fifth: {thinned - lost:,}." if thinned else worst
    )
