"""Questions that follow the verdict on singling out: how one person is found, and what each control would do."""

import numpy as np
import pandas as pd

from riskcore.attacks.gate import finding
from riskcore.attacks.identify.known_points import drawn
from riskcore.attacks.identify.outcome import Identify
from riskcore.attacks.identify.truth import View
from riskcore.core.cache import cached
from riskcore.core.stats import Array
from riskcore.kinds.traces.controls import ROTATIONS, TraceControls

CANDIDATES = 30


@cached
def _known_events(result: Identify) -> Array:
    return drawn(result.truth)


def one_person(result: Identify, person: int) -> pd.DataFrame:
    """After each known point: its `event` in the true traces, if it was `published`, and how many `others` fit.

    `others` is NaN while no trace of the person's own fits any point.
    """
    (true, published), truth = result.truth.events, result.truth
    known = _known_events(result)[np.flatnonzero(truth.people == person)[0], : result.knowledge.facts.known_points]
    known = known[known >= 0]
    point, pseudonym = published.fitting(true.xyz[known], true.slot[known]).weight.nonzero()
    others = np.fmin.reduce([_others(view, person, point, pseudonym, len(known)) for view in truth.views])
    own = np.isin(np.arange(len(known)), point[truth.views[0].owner[pseudonym] == person])
    return pd.DataFrame({"event": known, "published": own, "others": others})


def _others(view: View, person: int, point: Array, pseudonym: Array, points: int) -> list[float]:
    """Other people's traces that fit every point which the most telling of the person's own fits."""
    traces, trace = np.unique(view.subject_of[pseudonym], return_inverse=True)
    fits, own = np.zeros((len(traces), points), bool), view.owner[traces] == person
    fits[trace, point] = True
    return [
        min((fits[~own, :upto][:, its].all(axis=1).sum() for its in fits[own, :upto] if its.any()), default=np.nan)
        for upto in range(1, points + 1)
    ]


def examples(result: Identify) -> list[int]:
    """The people to walk through: first those who are singled out, and of those, the ones who hold out longest."""

    def merit(person: int) -> tuple[bool, int, float]:
        others = one_person(result, person)["others"]
        return others.iloc[-1] == 0, (others > 0).sum(), others.fillna(0).iloc[0]

    return sorted(result.truth.people[:CANDIDATES].tolist(), key=merit, reverse=True)


def each_control(result: Identify) -> tuple[pd.DataFrame, list[TraceControls]]:
    """The attack again under each control that is aimed at it, and the controls of each row."""
    now = result.release.controls.put("rotate", "never")
    cases = {f"New pseudonyms: {label.lower()}": now.put("rotate", name) for name, label in ROTATIONS.items()}
    cases["Places where people stay removed"] = no_stays = now.put("remove_stays", True)
    cases["The same, and new pseudonyms every outing"] = no_stays.put("rotate", "outing")
    rows = []
    for name, controls in cases.items():
        one = result.under(controls)
        alone = one.known_points.set_index("points")["singled_out"].get(result.knowledge.facts.known_points)
        rows.append(
            one.figures()
            | {"name": name, "alone": alone, "kept": one.release.cost.kept, "verdict": finding(one).verdict}
        )
    return pd.DataFrame(rows), list(cases.values())
