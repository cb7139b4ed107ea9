"""Co-location against known truth: synthetic towns, and Gowalla's declared friendships."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from benchmarks.common import setting, show, source_data, town
from riskcore.attacks.colocation import evidence
from riskcore.attacks.colocation.follow_up import suppression_sweep
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.review.draft import Draft

SEEDS = range(10)
SECRETS = ("weekly", "irregular", "colleagues", "group")

Held = dict[str, list[bool]]  # whether each claim held, for each seed
Seen = dict[str, list[float]]  # each figure, for each seed


def _source(*frames: pd.DataFrame, seed: int) -> Draft:
    return source_data({"traces": frames}).set({"seed": seed})


def _attacked(data: Draft, *values: int, **named: int) -> Colocation:
    return data.set(setting(*values, **named)).outcome(Colocation)


def _labelled(result: Colocation, truth: pd.DataFrame) -> pd.DataFrame:
    """Return every listed pair, with the kind of relationship that was planted, if any."""
    kinds = {frozenset((a, b)): kind for a, b, kind in truth.to_numpy()}
    pairs = result.named(result.table)
    return pairs.assign(
        kind=[kinds.get(frozenset(pair), "none") for pair in zip(pairs["subject_a"], pairs["subject_b"], strict=True)]
    )


def _no_relationships(shared: Path, seed: int, held: Held, seen: Seen) -> None:
    data = _source(town(shared, "rota", seed)[0], seed=seed)
    for radius_m in (50, 200, 600):
        result = _attacked(data, radius_m)
        held[f"No relationships, with rota, {radius_m} m: passes"].append(result.judged().verdict == "pass")
        seen[f"null_lambda at {radius_m} m"].append(result.null_lambdas[0] or 0)


def _secret_pairs(shared: Path, seed: int, held: Held, seen: Seen) -> None:
    traces, truth = town(shared, ",".join([*SECRETS, "rota", "drop"]), seed)
    data = _source(traces, seed=seed)
    pairs = _labelled(_attacked(data), truth)
    unrelated = pairs.query("kind == 'none' and status != 'cohort'")["evidence"].max()
    for kind in SECRETS:
        clear = pairs[(pairs["kind"] == kind) & pairs["exposed"] & (pairs["evidence"] > unrelated)]
        held[f"{kind}: every pair exposed, above every unrelated pair"].append(
            len(clear) == (truth["kind"] == kind).sum()
        )
    lagged = _labelled(_attacked(data, lag_min=60), truth).query("exposed")["kind"]
    held["drop: exposed with a lag of 60 min, and no unrelated pair"].append(set(lagged) == {*SECRETS, "drop"})
    alarms = (_labelled(_attacked(data, k=k), truth).query("exposed and kind == 'none'") for k in range(2, 21))
    held["Suppression, every k from 2 to 20: no false alarm"].append(not any(map(len, alarms)))
    clearing = suppression_sweep(_attacked(data)).iloc[-1]
    seen["Smallest k that clears the secret pairs"].append(clearing["k"])
    seen["Share of events kept at that k"].append(clearing["kept"])

    changes = [
        traces.assign(x=traces["x"] + 123_456, y=traces["y"] - 217),
        traces.assign(timestamp=traces["timestamp"] + pd.Timedelta(minutes=7)),
        pd.concat([traces, traces]).sample(frac=1, random_state=seed),
    ]
    renamed = (
        traces.assign(subject=traces["subject"].str[::-1]),
        truth.assign(**{column: truth[column].str[::-1] for column in ("subject_a", "subject_b")}),
    )
    kinds = (
        sorted(_labelled(_attacked(_source(changed, seed=seed)), planted).query("exposed")["kind"])
        for changed, planted in [*((changed, truth) for changed in changes), renamed]
    )
    held["Moved, delayed, doubled and shuffled, renamed: the same pairs"].append(
        all(exposed == sorted(pairs.query("exposed")["kind"]) for exposed in kinds)
    )


def _households(shared: Path, seed: int, held: Held, seen: Seen) -> None:
    traces, truth = town(shared, "households", seed)
    result = _attacked(_source(traces, seed=seed))
    held["households alone: inconclusive"].append(result.judged().verdict == "inconclusive")
    marked = _labelled(result, truth).query("status == 'co-residents'")["kind"]
    seen["Households marked as co-residents, of 50"].append((marked == "households").sum())
    seen["Other pairs marked as co-residents"].append((marked != "households").sum())
    traces, truth = town(shared, "households,weekly", seed)
    exposed = _labelled(_attacked(_source(traces, seed=seed)), truth).query("exposed")["kind"]
    held["households and weekly: only the weekly pair is exposed"].append(list(exposed) == ["weekly"])


def _split_pair(shared: Path, seed: int, held: Held, seen: Seen) -> None:
    traces, truth = town(shared, "irregular", seed)
    subject_a, subject_b = truth.iloc[0, :2]
    first = ((traces["subject"].str[-1].astype(int) % 2 == 0) | (traces["subject"] == subject_a)) & (
        traces["subject"] != subject_b
    )
    held["A pair split over two releases: each passes, the union fails"].append(
        _attacked(_source(traces[first], traces[~first], seed=seed)).figures()["emergent_risk"]
    )


def towns(shared: Path) -> None:
    held: Held = defaultdict(list)
    seen: Seen = defaultdict(list)
    for seed in SEEDS:
        for case in (_no_relationships, _secret_pairs, _households, _split_pair):
            case(shared, seed, held, seen)
    show({"Case": case, "Runs": f"{sum(runs)} of {len(runs)}"} for case, runs in held.items())
    show({"Figure": name, "Lowest": float(min(values)), "Highest": float(max(values))} for name, values in seen.items())


def gowalla(shared: Path) -> None:
    folder = shared / "data/checkins"
    files = {"traces": [folder / "gowalla_nyc_checkins.csv.gz"], "known_pairs": [folder / "gowalla_nyc_friends.csv.gz"]}

    def check(data: Draft, *values: int) -> pd.DataFrame:
        result = _attacked(data, *values)
        table = evidence.check_known(result, result.known_pairs)
        return table.drop(columns=["related_found", "unrelated_accused"]).assign(
            exposed_pairs=result.exposed_pairs, kept=result.release.cost.kept
        )

    audited, masked = (
        source_data(files, timezone="America/New_York").set({"finished": names}) for names in (["traces"], [])
    )
    show(pd.concat([check(data).assign(applied=not data.review.finished) for data in (audited, masked)]))
    settings = (
        [(radius_m, 15, 1) for radius_m in (50, 200, 600, 2000)]
        + [(200, window_min, 1) for window_min in (60, 240, 1440)]
        + [(200, 15, k) for k in (2, 3, 5, 10)]
    )
    show(
        pd.concat(
            [check(masked, *case).head(1).assign(ranking="{} m, {} min, k = {}".format(*case)) for case in settings]
        )
    )
