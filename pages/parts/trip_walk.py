"""One trip, and how few rows fit what a witness saw of it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pages.parts import panels, stepper
from pages.parts.personal import UNSAID
from pages.parts.state import Session
from pages.parts.stepper import Step
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.trips.witness import Attempt
from riskcore.core.clock import on_local_clock
from riskcore.core.stats import in_100, listed, spoken
from riskcore.kinds.trips.table import Trips

EXAMPLES = 50
SMALLEST_CROWD = 100


def examples(attempt: Attempt) -> list[int]:
    """First the trips that are picked out, and of those, the ones with most company to begin with."""
    merit = np.where(attempt.sizes == 1, 2 + attempt.witness.sizes[0], attempt.sizes > 0)
    return list(pd.Series(merit, attempt.witness.index.order).nlargest(EXAMPLES).index)


def _card(session: Session, result: TripJoin, trips: Trips, row: int, published: bool) -> dict[str, str]:
    card, placed = {}, result.source.placed
    for name, end in zip(("from", "to"), trips.ends, strict=True):
        where = f"moved up to {result.lineup.reach_m:,.0f} m" if published and result.lineup.reach_m else UNSAID
        if end.zones is not None and (placed or session.view.reveal):
            zone = pd.Index([end.zones[row]])
            where = (placed.spoken(zone) if placed else zone)[0]
        elif end.positions is not None and session.view.reveal:
            where = panels.coordinates(end.positions, row)
        moment = pd.to_datetime(
            on_local_clock(end.time[row : row + 1], trips.timezone)[0] if np.isfinite(end.time[row]) else None, unit="s"
        )
        card[name] = f"{where}, {moment:%A %H:%M}" if pd.notna(moment) else where
    return card


def steps(session: Session, result: TripJoin, trip: int) -> list[Step]:
    lineup, best = result.lineup, result.attempts[0]
    witness, name = best.witness, session.shown("Trip", f"Row {lineup.targets.rows[trip]}")
    (at,) = np.flatnonzero(witness.index.order == trip)
    own, size = -1 if lineup.own is None else int(lineup.own[trip]), max(int(witness.sizes[0][at]), SMALLEST_CROWD)
    everyone = stepper.crowd(size, size)
    walk = [
        Step(f"Here is {name}, as it really was.", everyone, card=_card(session, result, lineup.targets, trip, False))
    ]
    if own >= 0:
        card = _card(session, result, lineup.records, own, True)
        card["times"] = f"to {lineup.window_s[own] / 60:,.0f} minutes" if lineup.window_s[own] >= 60 else "exact"
        walk.append(Step("This is what would be published, with nobody's name.", everyone, card=card))
    elif lineup.own is not None:
        return [
            *walk,
            Step(f"{name} is left out of the release, so no witness can find it.", stepper.crowd(size, 0, False)),
        ]
    knowing = {f"Knowing where and when it {witness.name}ed": witness.sizes[0][at]}
    if result.both_ends:
        knowing["Knowing its other end too"] = witness.sizes[2][at]
    more = [f"knowing its {listed(map(spoken, result.known), 3)}"] if best.knows_attributes else []
    if best.sizes[at] < list(knowing.values())[-1]:
        more += ["working out when and where each row could have been"] if best.narrowed else []
        knowing[f"Also {' and '.join(more)}"] = best.sizes[at]
    for known, fitting in knowing.items():
        dots = stepper.crowd(size, fitting, fitting > 0)
        walk.append(
            stepper.narrowed(known, int(fitting) - 1, dots, "only one row fits")
            if fitting
            else Step(f"{known}, no row fits.", dots)
        )
    ending = f"is hidden among {fitting:,} trips." if fitting else "can't be found."
    if fitting == 1:
        ending = "is picked out, and the row tells the rest. Drag the sliders, and watch it disappear into the crowd."
    return [*walk, replace(walk[-1], words=f"{name} {ending} In all, {in_100(best.pi_unique)} are picked out.")]


def draw(session: Session, result: TripJoin) -> None:
    def another() -> None:
        stepper.follow(result.key, scope, stepper.after(examples(best), trip))

    best, scope = result.attempts[0], (session.review.inputs, result.source.dataset, len(result.lineup.targets))
    sizes = best.witness.index.by_target(best.sizes)
    trip = stepper.followed(result.key, scope, lambda: examples(best)[0], lambda trip: bool(sizes[trip] == 1))
    if trip not in best.witness.index.order:
        busy = "This trip is now in so large a crowd that only a sample of it is attacked, and the trip is not in that."
        walk = [Step(busy, stepper.crowd(stepper.MOST_DOTS, stepper.MOST_DOTS))]
    else:
        walk = steps(session, result, trip)
    stepper.draw(result.key, walk, ("Another trip", another))
