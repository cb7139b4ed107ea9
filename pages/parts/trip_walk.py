"""One trip, and how few rows fit what a witness saw of it."""

from functools import partial

import numpy as np
import pandas as pd

from pages.parts import personal, stepper
from pages.parts.personal import UNSAID
from pages.parts.state import Session
from pages.parts.stepper import Focus, Walk, WalkStep, crowd
from riskcore.attacks.trips import follow_up
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core.clock import on_local_clock
from riskcore.core.stats import in_100, listed, spoken
from riskcore.kinds.trips.table import End, Trips

SMALLEST_CROWD = 100
NOT_ATTACKED = "This trip is now in so large a crowd that only a sample of it is attacked, and the trip is not in that."


def walk(session: Session, result: TripJoin) -> Walk[int]:
    def is_picked_out(trip: int) -> bool:
        fitting = follow_up.rows_fitting(result, trip)
        return fitting is not None and fitting.at_best == 1

    return Walk(
        Focus(result.key, (session.review.inputs, result.source.dataset, len(result.lineup.targets))),
        examples=partial(follow_up.examples, result),
        is_exposed=is_picked_out,
        steps=partial(steps, session, result),
        another="Another trip",
    )


def steps(session: Session, result: TripJoin, trip: int) -> list[WalkStep]:
    fitting = follow_up.rows_fitting(result, trip)
    if fitting is None:
        return [WalkStep(NOT_ATTACKED, crowd(stepper.MOST_DOTS, stepper.MOST_DOTS))]
    lineup = result.lineup
    name = session.shown("Trip", f"Row {lineup.targets.rows[trip]}")
    size = max(fitting.one_end, SMALLEST_CROWD)
    card = _card(session, result, lineup.targets, trip, published=False)
    story = [WalkStep(f"Here is {name}, as it really was.", crowd(size, size), card=card)]

    if lineup.own is not None:
        row = int(lineup.own[trip])
        if row < 0:
            left_out = f"{name} is left out of the release, so no witness can find it."
            return [*story, WalkStep(left_out, crowd(size, 0, example=False))]
        card = _card(session, result, lineup.records, row, published=True)
        card["times"] = f"to {lineup.window_s[row] / 60:,.0f} minutes" if lineup.window_s[row] >= 60 else "exact"
        story.append(WalkStep("This is what would be published, with nobody's name.", crowd(size, size), card=card))

    stages = _stages(result, fitting)
    for knowing, rows in stages:
        dots = crowd(size, rows, example=rows > 0)
        if rows:
            story.append(stepper.narrowed(knowing, rows - 1, dots, "only one row fits"))
        else:
            story.append(WalkStep(f"{knowing}, no row fits.", dots))
    in_all = f"In all, {in_100(result.attempts[0].pi_unique)} are picked out."
    return stepper.ending(story, f"{name} {_fate(rows)} {in_all}")


def _stages(result: TripJoin, fitting: follow_up.Fitting) -> list[tuple[str, int]]:
    """Return each thing that the witness knows, in words, with the rows that then fit."""
    best = result.attempts[0]
    stages = [(f"Knowing where and when it {best.witness.name}ed", fitting.one_end)]
    if fitting.both_ends is not None:
        stages.append(("Knowing its other end too", fitting.both_ends))
    _, by_place_and_time = stages[-1]
    if fitting.at_best < by_place_and_time:
        means = []
        if best.knows_attributes:
            means.append(f"knowing its {listed(map(spoken, result.known), 3)}")
        if best.narrowed:
            means.append("working out when and where each row could have been")
        stages.append((f"Also {' and '.join(means)}", fitting.at_best))
    return stages


def _fate(rows: int) -> str:
    if rows == 1:
        return "is picked out, and the row tells the rest. Drag the sliders, and watch it disappear into the crowd."
    return f"is hidden among {rows:,} trips." if rows else "can't be found."


def _card(session: Session, result: TripJoin, trips: Trips, row: int, *, published: bool) -> dict[str, str]:
    card = {}
    for name, end in zip(("from", "to"), trips.ends, strict=True):
        card[name] = _place(session, result, end, row, published)
        if np.isfinite(end.time[row]):
            moment = pd.to_datetime(on_local_clock(end.time[row : row + 1], trips.timezone)[0], unit="s")
            card[name] += f", {moment:%A %H:%M}"
    return card


def _place(session: Session, result: TripJoin, end: End, row: int, published: bool) -> str:
    """Return where a trip starts or ends, as the room may see it."""
    placed = result.source.placed
    if end.zones is not None and placed:
        return placed.spoken(pd.Index([end.zones[row]]))[0]
    if end.zones is not None and session.view.reveal:
        return str(end.zones[row])
    if end.positions is not None and session.view.reveal:
        return personal.coordinates(end.positions, row)
    return f"moved up to {result.lineup.reach_m:,.0f} m" if published and result.lineup.reach_m else UNSAID
