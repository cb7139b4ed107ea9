"""Questions that follow a co-location verdict: which threshold clears it, and what each control does to one pair."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CHANCE, EXPOSED
from riskcore.attacks.relinking import joined
from riskcore.attacks.variants import Variant, as_source_data, compared
from riskcore.core.cache import cached
from riskcore.core.errors import MAX_RADIUS_M
from riskcore.core.stats import Array

LARGEST_K = 50
LONGEST_WINDOW_MIN = 527_040
OTHERS_LISTED = 30


@cached
def suppression_sweep(result: Colocation) -> pd.DataFrame:
    """Return `k`, the share `kept` and `exposed_pairs`, from k = 1 up to the first that clears every exposed pair.

    Only the pairs that were exposed are scored again, which is much quicker than attacking each release.
    """
    exposed = result.formerly_exposed[["a", "b"]].to_numpy()
    rows = []
    for k in range(1, LARGEST_K + 1):
        release = replace(result.release, controls=result.release.controls.replace(k=k))
        left = result.before.setup.count_exposed(joined(release.table, result.trace_of), exposed)
        rows.append({"k": k, "kept": release.share_kept, "exposed_pairs": left})
        if not left:
            break
    return pd.DataFrame(rows)


def worth_listing(result: Colocation) -> pd.DataFrame:
    """Return every pair that counts toward the verdict, and then the strongest of the rest."""
    by_chance = result.ranking["status"] == CHANCE
    return result.ranking[~by_chance | (by_chance.cumsum() <= OTHERS_LISTED)]


def too_weak(result: Colocation, pairs: pd.DataFrame) -> pd.Series:
    """Return which pairs meet more often than luck explains, but have too weak a tie to count."""
    return (pairs["status"] == CHANCE) & (pairs["evidence"] >= result.before.setup.beyond_chance)


def events_of(result: Colocation, a: int, b: int) -> list[Array]:
    """Return each one's events in the source. They identify a pair, as each setting joins pseudonyms its own way."""
    return [np.flatnonzero(result.subject_of_event == subject) for subject in (a, b)]


def followed(result: Colocation, events: list[Array]) -> pd.DataFrame:
    """Return that pair's row of the table at this setting, or its plain scores if it is no longer listed."""
    a, b = sorted(np.bincount(result.subject_of_event[rows]).argmax() for rows in events)
    listed = result.table[(result.table["a"] == a) & (result.table["b"] == b)]
    return listed if len(listed) else result.after.of(np.array([[a, b]])).assign(status=CHANCE)


def stronger_controls(result: Colocation) -> list[Variant]:
    """Return the controls as they are, and with each turned up. A finished release is blurred further."""
    now = result.release.controls
    k = max(now.k, 5)
    wider = now.put("blur.radius_m", min(3 * (now.blur.radius_m or 100), MAX_RADIUS_M))
    longer = now.put("blur.window_min", min(4 * (now.blur.window_min or 15), LONGEST_WINDOW_MIN))
    blurrable = as_source_data(result.source)
    still = f", still with k = {now.k}" if now.k > 1 else ""
    return [
        Variant("As set now", now),
        Variant(f"A wider mask ({wider.blur.radius_m:g} m){still}", wider, blurrable),
        Variant(f"A longer window ({longer.blur.window_min} min){still}", longer, blurrable),
        Variant(f"Suppression (k = {k})", now.replace(k=k)),
        Variant("The longer window, and suppression", longer.replace(k=k), blurrable),
    ]


@cached
def pair_under_controls(result: Colocation, a: int, b: int) -> pd.DataFrame:
    """Return one pair's score under each of the `stronger_controls`."""
    events = events_of(result, a, b)

    def figures(variant: Variant, outcome: Colocation) -> dict[str, object]:
        pair = followed(outcome, events)
        score = outcome.after.of(pair[["a", "b"]].to_numpy()).iloc[0].drop(["a", "b", "level"])
        exposed = bool(pair["status"].iloc[0] == EXPOSED)
        return {"control": variant.name, **score, "exposed": exposed, "kept": outcome.release.cost.kept}

    return compared(result, stronger_controls(result), figures).astype({"observed": int})
