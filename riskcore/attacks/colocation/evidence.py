"""Show the evidence: where and when a pair met, where on the map it arises, and how it fares on known pairs."""

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.colocation.baselines import simpler_rankings
from riskcore.attacks.colocation.figures import ColocationFigures
from riskcore.attacks.colocation.habits import LAGGED, RARE_VISITORS, RAREST_VISITORS, TIERS
from riskcore.attacks.colocation.pairs import CHANCE, EXPOSED, Scored
from riskcore.attacks.colocation.score import encounters
from riskcore.core.cache import cached
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, counted, share
from riskcore.kinds.traces.table import Traces
from riskcore.protect.source import Source

PLACE_M = 1000  # meetings that are further apart are not at one place
MAPPED_PAIRS = 50
TOPS = (100, 1000)


def stays_table(scored: Scored, stay: Array, window: Array | None = None) -> pd.DataFrame:
    """Return stays as `when`, `cell` (its key on the attack's grid) and `place` (a label, or the cell's centre).

    `when` is the start of each stay, or else of its `window`.
    """
    stays = scored.models[0].stays
    traces = scored.traces
    cell = stays.cell_keys[stays.cell[stay]]
    window = stays.first[stay] if window is None else window
    if stays.clock.numbers is None:
        when = pd.to_datetime(stays.clock.local_s(window), unit="s").strftime("%a %Y-%m-%d %H:%M")
    else:
        when = pd.Series(traces.window_names, stays.clock.numbers).groupby(level=0).first()[window]
    if stays.grid is None:
        place = [] if traces.cells is None else list(traces.cells.categories[cell])
    else:
        centre = stays.grid.centres(cell)
        digits = 4 if stays.grid.geographic else 0
        first, second = (centre.y, centre.x) if centre.geographic else (centre.x, centre.y)
        place = [", ".join(f"{value:.{digits}f}" for value in point) for point in zip(first, second, strict=True)]
    return pd.DataFrame({"when": np.asarray(when), "cell": cell, "place": place})


def meetings_of(result: ColocationFigures, pair: pd.DataFrame) -> pd.DataFrame:
    """Return each meeting of one pair (a row of the table), from when both were there. Touching cells are one `site`.

    `away_m` is how far each lies from its site's middle.
    As in the score, company kept through one outing is one meeting, and the pair's weaker direction counts.
    """
    if not result.after.models:
        return pd.DataFrame(columns=["when", "cell", "place", "site", "window", "away_m"], dtype=int)
    stays = result.after.models[0].stays
    directions = []
    for one_way in (pair, pair.rename(columns={"a": "b", "b": "a"})):
        met = encounters(result.after.models, one_way)
        directions.append(met[~(stays.follows[met["stay"]] & (met["stay"].diff() == 1))])
    # The direction whose count is nearest the score's, and the longer of two that are as near.
    met = min(directions, key=lambda met: abs(len(met) - pair["observed"].iloc[0] - 0.1))
    stay = met["stay"].to_numpy()
    window = np.maximum(stays.first[stay], stays.first[met["other"]])
    cells, cell = np.unique(stays.cell[stay], return_inverse=True)
    site = sparse.csgraph.connected_components(stays.touching[cells][:, cells])[1][cell]
    site = pd.factorize(site)[0]
    table = stays_table(result.after, stay, window).assign(site=site + 1, window=window, away_m=0.0)
    if stays.grid and len(table):
        centres = stays.grid.centres(table["cell"].to_numpy())
        table["away_m"] = centres.distance_m(centres.means(site)[site])
    return table


def expected_in_words(pair: pd.Series) -> str:
    """Return a pair's expected meetings, to two figures where they are few."""
    return np.format_float_positional(pair["expected"], 2, fractional=bool(pair["expected"] > 10), trim="-")


def odds_in_words(pair: pd.Series) -> str:
    """Return the odds of a pair's meetings by luck."""
    if pair["evidence"] < np.log10(2):
        return "better than even"
    return f"1 in {10 ** pair['evidence']:,.0f}" if pair["evidence"] < 9 else "less than 1 in a billion"


def explain(pair: pd.Series, meetings: pd.DataFrame) -> str:
    """Return sentences on how often a pair met, where, and how often chance would."""
    sites = meetings["site"].nunique()
    visitors = (0, RARE_VISITORS, RAREST_VISITORS)[pair["level"] % TIERS]
    where = "at one place" if sites == 1 else f"at {sites} places"
    if (across_m := 2 * meetings["away_m"].max()) > PLACE_M:
        where = f"in {counted(sites, 'area')}, up to {across_m / 1000:,.0f} km across"
    if visitors:
        where += f" that at most {visitors} people frequent at that hour"
    did = "One followed the other" if pair["level"] // TIERS == LAGGED else "They were near each other"
    odds = odds_in_words(pair)
    by_routine = len(meetings) - pair["observed"]
    routine = f" The list also has {by_routine:,} that a shared routine explains." if by_routine > 0 else ""
    luck = f"the odds of so many by luck are {odds}" if pair["observed"] > 1 else "one encounter is no pattern"
    among = ", which does happen among this many pairs" if pair["status"] == CHANCE and pair["observed"] > 1 else ""
    return (
        f"{did} {counted(pair['observed'], 'time')}, {where}. Their own habits would give "
        f"{expected_in_words(pair)}, and {luck}{among}.{routine}"
    )


def heat(result: ColocationFigures, grid: Grid | None = None, chosen: tuple[int, int] | None = None) -> pd.DataFrame:
    """Return, for each `cell` where a leading pair met, the pair with the strongest evidence there, and its `rank`.

    `marked` counts the pairs that meet there more than anywhere else, and are exposed or `chosen`. The cell is then
    the chosen one's, or else the strongest's. `grid` is coarser than the attack's own.
    """
    pairs = result.ranking.head(max(MAPPED_PAIRS, min(result.exposed_pairs, 2000)))
    if not len(pairs):
        return pairs.assign(cell=0, rank=0, exposed=False, chosen=False, marked=0)
    met = encounters(result.after.models, pairs)
    stays = result.after.models[0].stays
    cell = stays.cell_keys[stays.cell[met["stay"]]]
    met["cell"] = grid.cells(stays.grid.centres(cell)) if grid and stays.grid else cell
    met = met.value_counts(["pair", "cell"]).reset_index()
    met["exposed"] = (pairs["status"] == EXPOSED).to_numpy()[met["pair"]]
    is_chosen = (pairs[["a", "b"]].to_numpy() == (chosen or (-1, -1))).all(axis=1)[met["pair"]]
    met["main"] = ~met["pair"].duplicated() & (met["exposed"] | is_chosen)
    met["chosen"] = met["main"] & is_chosen
    met["marked"] = met.groupby("cell")["main"].transform("sum")
    met = met.sort_values(["chosen", "main", "exposed", "pair"], ascending=[False, False, False, True])
    met = met.drop_duplicates("cell").rename(columns={"pair": "rank"})
    columns = {name: met[name].to_numpy() for name in ("cell", "rank", "exposed", "chosen", "marked")}
    return pairs.iloc[met["rank"]].assign(**columns)


@cached
def mapped_on(source: Source[Traces]) -> Positions | None:
    """Return the positions that a map opens on: the events' own, or their zones' centres. Bare labels have none."""
    events = source.original.table
    if events.positions is not None or source.placed is None or events.cells is None:
        return events.positions
    centres = source.placed.centres(events.cells.categories)
    return centres[np.isfinite(centres.x)]


def check_known(result: ColocationFigures, known: pd.DataFrame) -> pd.DataFrame:
    """Return the share of known related pairs among the leading pairs, for this attack and for simpler rankings.

    Known pairs are rarely the whole truth, so each precision is a floor.
    """
    size = len(result.before.setup.names)
    related, unrelated = (_keys(known[known["related"] == answer], size) for answer in (True, False))
    rankings = {"Riskcore": _keys(result.ranking.head(max(TOPS)), size)}
    if result.after.models:
        rankings |= simpler_rankings(result.after.models[0], max(TOPS))
    exposed = _keys(result.having(EXPOSED), size)
    rows = []
    for name, keys in rankings.items():
        among = exposed if name == "Riskcore" else keys[: len(exposed)]
        tops = {f"top_{n}": share(np.isin(keys[:n], related).sum(), len(keys[:n])) for n in TOPS}
        related_found, unrelated_accused = (int(np.isin(among, truth).sum()) for truth in (related, unrelated))
        rows.append(
            {
                "ranking": name,
                **tops,
                "exposed": related_found / len(among) if len(among) else None,
                "related_found": related_found,
                "unrelated_accused": unrelated_accused,
            }
        )
    return pd.DataFrame(rows)


def _keys(pairs: pd.DataFrame, size: int) -> Array:
    return np.asarray(pairs["a"].to_numpy(np.int64) * size + pairs["b"].to_numpy(np.int64))
