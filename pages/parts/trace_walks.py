"""The attacks on traces, on one person and on one pair."""

from functools import partial

import numpy as np
import pandas as pd

from pages.parts import colocation_pairs, stepper
from pages.parts.state import Session
from pages.parts.stepper import Dots, Focus, Walk, WalkStep
from riskcore.attacks.colocation import evidence
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import EXPOSED, LIKELY
from riskcore.attacks.identify import follow_up
from riskcore.attacks.identify.outcome import Identify
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.stats import Array, counted, in_100
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces

MOST_EVENTS = 250
USUAL_CROWD = 200
ENDINGS = {
    EXPOSED: "So the release shows that they know each other. Drag the sliders: does blur hide it, or suppression?",
    LIKELY: "They probably know each other, but the evidence falls short of exposing them.",
}


def one_person(session: Session, result: Identify) -> None:
    """Draw the walk-through of singling out."""
    if not result.tried:
        stepper.draw(result.key, [WalkStep("There is no published trace to follow.")])
        return
    Walk(
        Focus(result.key, (session.review.inputs, result.truth.people.tobytes())),
        examples=partial(follow_up.examples, result),
        is_exposed=partial(follow_up.is_singled_out, result),
        steps=partial(_person_steps, session, result),
        another="Someone else",
    ).draw()


def one_pair(session: Session, result: Colocation) -> None:
    """Draw the walk-through of co-location. Its pair is also that of the map and of the list, which choose it."""
    if not result.after.models:
        stepper.draw(result.key, [WalkStep("No event is left to publish.")])
        return
    pair = colocation_pairs.chosen(session, result)
    if pair.empty:
        stepper.draw(result.key, [WalkStep(colocation_pairs.NOBODY_MEETS)])
        return
    choose_next = partial(colocation_pairs.choose_next, session, result, pair)
    stepper.draw(result.key, _pair_steps(session, result, pair), "Another pair", choose_next)


def _person_steps(session: Session, result: Identify, person: int) -> list[WalkStep]:
    true = result.truth.traces
    timed = true.window_names is None
    name = session.shown("Person", true.subjects.categories[person])
    true_rows, published_rows = follow_up.events_of(result, person)

    def events(traces: Traces, rows: Array) -> Dots:
        rows = _thinned(rows)
        return _diary(_local_s(traces, rows), np.full(len(rows), stepper.FITS), "Their events", timed)

    here = f"Here is {name}. Each dot is a moment at which the data says where they were."
    published = f"This is what would be published: {counted(len(published_rows), 'event')} of theirs, with no name."
    steps = [
        WalkStep(here, events(true, true_rows), f"{len(true_rows):,}", "events"),
        WalkStep(published, events(result.release.table, published_rows), card=_what_a_row_holds(result.release)),
    ]

    known = follow_up.one_person(result, person)
    most_fitting = int(known["others"].fillna(0).max()) + 1
    size = max(most_fitting, min(len(result.truth.views[0].subject_of), USUAL_CROWD))
    for turn, (event, is_published, others) in enumerate(known.itertuples(index=False)):
        knowing = f"Knowing where they were {_moment(true, event) if timed else 'once'}"
        if turn:
            knowing += " too"
        if is_published:
            steps.append(stepper.narrowed(knowing, int(others), stepper.crowd(size, int(others) + 1)))
        else:
            steps = stepper.ending(steps, f"{knowing} is no help: that moment is not in the release.")
        if others == 0:
            break
    points = result.knowledge.facts.known_points
    rate = in_100(result.known_points["singled_out"].iloc[points - 1])
    in_all = f"Knowing {counted(points, 'moment')} picks out {rate} people."
    return stepper.ending(steps, f"{name} {_fate(others)} {in_all}")


def _fate(others: float) -> str:
    if np.isnan(others):
        return "can't be found from these moments."
    if others:
        return f"is hidden among {others + 1:,.0f} traces."
    return "is picked out, with the rest of that trace. Drag the sliders: does any blur hide them?"


def _pair_steps(session: Session, result: Colocation, pair: pd.DataFrame) -> list[WalkStep]:
    score = pair.iloc[0]
    meetings = evidence.meetings_of(result, pair)
    stays = result.after.models[0].stays
    timed = stays.clock.numbers is None
    of_a, of_b = (np.flatnonzero(stays.subject == subject) for subject in (score["a"], score["b"]))
    windows = [_thinned(meetings["window"].to_numpy()), stays.first[_thinned(of_a)], stays.first[_thinned(of_b)]]

    def dots(legend: str, *tones: int) -> Dots:
        every = np.concatenate(windows)
        seconds = stays.clock.local_s(every) if timed else every
        return _diary(seconds, np.repeat(tones, list(map(len, windows))), legend, timed)

    apart = dots("Their visits", stepper.HIDDEN, stepper.FITS, stepper.SECOND)
    together = dots("Red: together", stepper.EXAMPLE, stepper.RULED_OUT, stepper.RULED_OUT)

    (names,) = colocation_pairs.names(session, result, pair)
    here = f"Here are two people, {names}. Each mark is a visit that one of them made somewhere."
    visits = {"blue dots": counted(len(of_a), "visit"), "orange squares": counted(len(of_b), "visit")}
    published = "This is what would be published. Nothing in it says that they know each other."

    observed = f"{score['observed']:,}"
    near = f"They are near each other {counted(score['observed'], 'time')}."
    for place in colocation_pairs.places(session, result, meetings).mode().head(1):
        near += f" Where, most often? {place[:1].upper()}{place[1:]}."

    expected = evidence.expected_in_words(score)
    habits = f"Their own habits would bring them together {expected} times."
    if score["observed"] > 1:
        habits += f" The odds of so many by luck are {evidence.odds_in_words(score)}."

    (finding,) = colocation_pairs.findings(result, pair)
    ending = ENDINGS.get(score["status"], f"At this setting they are not exposed: {finding.lower()}.")
    return [
        WalkStep(here, apart, card=visits),
        WalkStep(published, apart, card=_what_a_row_holds(result.release)),
        WalkStep(near, together, observed, "meetings"),
        WalkStep(habits, together, expected, "by chance"),
        WalkStep(ending, together, observed, f"meetings, where chance gives {expected}"),
    ]


def _diary(seconds: Array, tone: Array, legend: str, timed: bool) -> Dots:
    """Return events with days across and hours down. Unless `timed`, the seconds only put them in order."""
    if timed:
        day, time_of_day = np.divmod(seconds / DAY_S, 1)
        caption = f"{legend}. Days across, hours down"
    else:
        day = seconds
        time_of_day = np.linspace(0, 1, len(seconds))
        caption = f"{legend}. In time order"
    days = np.ptp(day) if len(day) else 0
    across = 2 * (day - day.min(initial=np.inf)) / max(days, 1) - 1
    return Dots(across, 1 - 2 * time_of_day, tone, "box", caption)


def _thinned(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // MOST_EVENTS]


def _local_s(traces: Traces, rows: Array) -> Array:
    return traces.time[rows] if traces.window_names is not None else on_local_clock(traces.time[rows], traces.timezone)


def _moment(traces: Traces, event: int) -> str:
    moment = pd.Timestamp(_local_s(traces, np.array([event]))[0], unit="s")
    return f"one {moment:%A at %H:%M}"


def _what_a_row_holds(release: TraceRelease) -> dict[str, str]:
    blur = release.blur
    rotate = release.controls.rotate
    table = release.source.table
    card = {"who": "a pseudonym" if rotate == "never" else f"a new pseudonym every {rotate}"}
    if table.positions is None:
        card["where"] = "its zone" if release.source.placed else "a label"
    else:
        card["where"] = f"moved up to {blur.reach_m:,g} m" if blur.radius_m else "exact"
    if table.window_names is None:
        card["when"] = f"to {blur.window_min:,} minutes" if blur.window_min else "exact"
    else:
        card["when"] = "a label"
    return card
