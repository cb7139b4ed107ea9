"""Show the evidence: where and when a pair met, where on the map it arises, and how it fares on known pairs."""

import numpy as np
import pandas as pd
from scipy import sparse

from riskcore.attacks.colocation.habits import LAGGED, RARE_VISITORS, RAREST_VISITORS, Model
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CHANCE, EXPOSED, Scored
from riskcore.attacks.colocation.score import encounters
from riskcore.core.cache import cached
from riskcore.core.geo import Grid, Positions
from riskcore.core.stats import Array, counted, share
from riskcore.kinds.traces.table import Traces
from riskcore.protect.source import Source

MAPPED_PAIRS = 50
TOPS = (100, 1000)
CHUNK = 4_000_000


def stays_table(scored: Scored, stay: Array, window: Array | None = None) -> pd.DataFrame:
    """Stays as `when`, `cell` (its key on the attack's grid) and `place` (a label, or the cell's centre).

    `when` is the start of each stay, or else of its `window`.
    """
    stays, traces = scored.models[0].stays, scored.traces
    cell, window = stays.cell_keys[stays.cell[stay]], stays.first[stay] if window is None else window
    if stays.clock.numbers is None:
        when = pd.to_datetime(stays.clock.local_s(window), unit="s").strftime("%a %Y-%m-%d %H:%M")
    else:
        when = pd.Series(traces.window_names, stays.clock.numbers).groupby(level=0).first()[window]
    if stays.grid is None:
        place = [] if traces.cells is None else list(traces.cells.categories[cell])
    else:
        centre, digits = stays.grid.centres(cell), 4 if stays.grid.geographic else 0
        first, second = (centre.y, centre.x) if centre.geographic else (centre.x, centre.y)
        place = [f"{one:.{digits}f}, {two:.{digits}f}" for one, two in zip(first, second, strict=True)]
    return pd.DataFrame({"when": np.asarray(when), "cell": cell, "place": place})


def meetings_of(result: Colocation, pair: pd.DataFrame) -> pd.DataFrame:
    """Each meeting of one pair (a row of the table), from when both were there. Touching cells are one `site`.

    As in the score, company kept through one outing is one meeting, and the pair's weaker direction counts.
    """
    if not result.after.models:
        return pd.DataFrame(columns=["when", "cell", "place", "site", "window"], dtype=int)
    stays, directions = result.after.models[0].stays, []
    for one_way in (pair, pair.rename(columns={"a": "b", "b": "a"})):
        met = encounters(result.after.models, one_way)
        directions.append(met[~(stays.follows[met["stay"]] & (met["stay"].diff() == 1))])
    met = min(directions, key=lambda met: abs(len(met) - pair["observed"].iloc[0] - 0.1))
    stay = met["stay"].to_numpy()
    window = np.maximum(stays.first[stay], stays.first[met["other"]])
    cells, cell = np.unique(stays.cell[stay], return_inverse=True)
    site = sparse.csgraph.connected_components(stays.touching[cells][:, cells])[1][cell]
    return stays_table(result.after, stay, window).assign(site=pd.factorize(site)[0] + 1, window=window)


def expected_in_words(pair: pd.Series) -> str:
    return np.format_float_positional(pair["expected"], 2, fractional=bool(pair["expected"] > 10), trim="-")


def odds_in_words(pair: pd.Series) -> str:
    return f"1 in {10 ** pair['evidence']:,.0f}" if pair["evidence"] < 9 else "less than 1 in a billion"


def explain(pair: pd.Series, meetings: pd.DataFrame) -> str:
    """How often, where, and how often chance would."""
    sites, visitors = meetings["site"].nunique(), (0, RARE_VISITORS, RAREST_VISITORS)[pair["level"] % 3]
    where = f"at {'one place' if sites == 1 else f'{sites} places'}"
    if visitors:
        where += f" that at most {visitors} people frequent at that hour"
    did = "One followed the other" if pair["level"] // 3 == LAGGED else "They were near each other"
    odds, spare = odds_in_words(pair), len(meetings) - pair["observed"]
    routine = f" The list also has {spare:,} that a shared routine explains." if spare > 0 else ""
    luck = f"the odds of so many by luck are {odds}" if pair["observed"] > 1 else "one encounter is no pattern"
    among = ", which does happen among this many pairs" if pair["status"] == CHANCE and pair["observed"] > 1 else ""
    return (
        f"{did} {counted(pair['observed'], 'time')}, {where}. Their own habits would give "
        f"{expected_in_words(pair)}, and {luck}{among}.{routine}"
    )


def heat(result: Colocation, grid: Grid | None = None) -> pd.DataFrame:
    """For each `cell` where a leading pair met, the pair with the strongest evidence there, by its `rank` from 0.

    A cell is `main` if an exposed pair meets there more than anywhere else, and then it is that pair's.
    `grid` is coarser than the attack's own.
    """
    pairs = result.ranking.head(max(MAPPED_PAIRS, min(result.exposed_pairs, 2000)))
    if not len(pairs):
        return pairs.assign(cell=0, rank=0, exposed=False, main=False)
    met, stays = encounters(result.after.models, pairs), result.after.models[0].stays
    cell = stays.cell_keys[stays.cell[met["stay"]]]
    met["cell"] = grid.cells(stays.grid.centres(cell)) if grid and stays.grid else cell
    met["exposed"] = (pairs["status"] == EXPOSED).to_numpy()[met["pair"]]
    main = met[met["exposed"]].value_counts(["pair", "cell"]).reset_index().drop_duplicates("pair")
    met["main"] = pd.MultiIndex.from_frame(met[["pair", "cell"]]).isin(pd.MultiIndex.from_frame(main[["pair", "cell"]]))
    met = met.sort_values(["main", "exposed", "pair"], ascending=[False, False, True]).drop_duplicates("cell")
    columns = {"cell": met["cell"], "rank": met["pair"], "exposed": met["exposed"], "main": met["main"]}
    return pairs.iloc[met["pair"]].assign(**{name: column.to_numpy() for name, column in columns.items()})


@cached
def mapped_on(source: Source[Traces]) -> Positions | None:
    """The positions that a map opens on: the events' own, or their zones' centres. Bare labels have none."""
    events = (source.original).table
    if events.positions is not None or source.placed is None or events.cells is None:
        return events.positions
    centres = source.placed.centres(events.cells.categories)
    return centres[np.isfinite(centres.x)]


def check_known(result: Colocation, known: pd.DataFrame) -> pd.DataFrame:
    """The share of known related pairs among the leading pairs, for this attack and for simpler rankings.

    Known pairs are rarely the whole truth, so each precision is a floor.
    """
    size = len(result.before.setup.names)
    related, unrelated = (_keys(known[known["related"] == answer], size) for answer in (True, False))
    rankings = {"Riskcore": _keys(result.ranking.head(max(TOPS)), size)}
    if result.after.models:
        rankings |= _baselines(result.after.models[0])
    exposed = _keys(result.having(EXPOSED), size)
    rows = []
    for name, keys in rankings.items():
        among = exposed if name == "Riskcore" else keys[: len(exposed)]
        tops = {f"top_{n}": share(np.isin(keys[:n], related).sum(), len(keys[:n])) for n in TOPS}
        found, false = (int(np.isin(among, truth).sum()) for truth in (related, unrelated))
        rows.append(
            {
                "ranking": name,
                **tops,
                "exposed": found / len(among) if len(among) else None,
                "related_found": found,
                "unrelated_accused": false,
            }
        )
    return pd.DataFrame(rows)


def _keys(pairs: pd.DataFrame, size: int) -> Array:
    return np.asarray(pairs["a"].to_numpy(np.int64) * size + pairs["b"].to_numpy(np.int64))


def _baselines(model: Model) -> dict[str, Array]:
    """The leading pairs by the count of encounters, raw and weighted down by the place's entropy H of visitors."""
    stays, around = model.stays, model.around
    visits = sparse.csr_array((np.ones(len(stays)), (stays.cell, stays.subject))).tocoo()
    part = visits.data / np.bincount(visits.row, visits.data)[visits.row]
    entropy = np.bincount(visits.row, -part * np.log(part))[stays.cell]
    weights = {
        "Raw count": np.ones(len(stays)),
        "Weighted by 1/(1 + H)": 1 / (1 + entropy),
        "Weighted by exp(−H)": np.exp(-entropy),
    }
    since, sizes = model.since, around.high - around.low
    chunk = (np.cumsum(np.bincount(stays.subject, sizes)) // CHUNK)[stays.subject]
    leaders: dict[str, list[pd.Series]] = {name: [] for name in weights}
    for rows in np.split(np.arange(len(stays)), np.flatnonzero(np.diff(chunk)) + 1):
        stay = np.repeat(rows, sizes[rows])
        near = np.arange(len(stay)) + np.repeat(around.high[rows] - np.cumsum(sizes[rows]), sizes[rows])
        met = (around.last[near] >= since[stay]) & (around.subject[near] > stays.subject[stay])
        stay, other = np.divmod(pd.unique(stay[met] * stays.subjects + around.subject[near[met]]), stays.subjects)
        pair, keys = pd.factorize(stays.subject[stay].astype(np.int64) * stays.subjects + other)
        for name, weight in weights.items():
            leaders[name].append(pd.Series(np.bincount(pair, weight[stay]), keys, float).nlargest(max(TOPS)))
    return {name: pd.concat(parts).nlargest(max(TOPS)).index.to_numpy() for name, parts in leaders.items()}
