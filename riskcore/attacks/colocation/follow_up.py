"""Questions that follow a co-location verdict: which threshold clears it, and what each control does to one pair."""

from dataclasses import replace

import numpy as np
import pandas as pd

from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import CHANCE, EXPOSED
from riskcore.attacks.outcome import attack
from riskcore.attacks.relinking import joined
from riskcore.core.cache import cached
from riskcore.core.errors import MAX_RADIUS_M
from riskcore.core.stats import Array
from riskcore.protect import protect

LARGEST_K = 50


@cached
def suppression_sweep(result: Colocation) -> pd.DataFrame:
    """From k = 1 up to the first that clears every exposed pair: `k`, the share `kept`, and `exposed_pairs`."""
    exposed, rows = result.formerly_exposed[["a", "b"]].to_numpy(), []
    for k in range(1, LARGEST_K + 1):
        release = replace(result.release, controls=result.release.controls.put("k", k))
        left = result.before.setup.count_exposed(joined(release.table, result.trace_of), exposed)
        rows.append({"k": k, "kept": release.share_kept, "exposed_pairs": left})
        if not left:
            break
    return pd.DataFrame(rows)


def events_of(result: Colocation, a: int, b: int) -> list[Array]:
    """Each setting joins rotating pseudonyms in its own way, so a pair is followed by its events in the source."""
    return [np.flatnonzero(result.subject_of_event == who) for who in (a, b)]


def followed(result: Colocation, events: list[Array]) -> pd.DataFrame:
    """That pair's row of the table at this setting, or its plain scores if it is no longer listed."""
    a, b = sorted(np.bincount(result.subject_of_event[rows]).argmax() for rows in events)
    listed = result.table[(result.table["a"] == a) & (result.table["b"] == b)]
    return listed if len(listed) else result.after.of(np.array([[a, b]])).assign(status=CHANCE)


@cached
def pair_under_controls(result: Colocation, a: int, b: int) -> pd.DataFrame:
    """One pair's score as each control is turned up. A finished release is blurred further, like source data."""
    now, source = result.release.controls, result.source
    k = max(now.k, 5)
    wider = now.put("blur.radius_m", min(3 * now.blur.radius_m, MAX_RADIUS_M))
    longer = now.put("blur.window_min", min(4 * (now.blur.window_min or 15), 527_040))
    blurrable = replace(source, finished=False) if source.finished else source
    still = f", still with k = {now.k}" if now.k > 1 else ""
    cases = {
        "As set now": (source, now),
        f"Mask × 3 ({wider.blur.radius_m:g} m){still}": (blurrable, wider),
        f"Cloak × 4 ({longer.blur.window_min} min){still}": (blurrable, longer),
        f"Suppression (k = {k})": (source, now.put("k", k)),
        "Cloak × 4 and suppression": (blurrable, longer.put("k", k)),
    }
    rows, events = [], events_of(result, a, b)
    for name, (its_source, controls) in cases.items():
        one = attack(protect(its_source, controls, result.release.seed), Colocation, result.knowledge)
        pair = followed(one, events)
        score = one.after.of(pair[["a", "b"]].to_numpy()).iloc[0].drop(["a", "b", "level"])
        exposed = bool(pair["status"].iloc[0] == EXPOSED)
        rows.append({"control": name, **score, "exposed": exposed, "kept": one.release.cost.kept})
    return pd.DataFrame(rows).astype({"observed": int})
