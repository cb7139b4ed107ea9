"""The attacks on traces, on one person and on one pair."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pages.parts import colocation_pairs, stepper
from pages.parts.state import Session
from pages.parts.stepper import Dots, Step
from riskcore.attacks.colocation import evidence
from riskcore.attacks.colocation.outcome import Colocation
from riskcore.attacks.colocation.pairs import EXPOSED, LIKELY
from riskcore.attacks.identify import follow_up
from riskcore.attacks.identify.outcome import Identify
from riskcore.core.clock import DAY_S, on_local_clock
from riskcore.core.stats import Array, counted, in_100
from riskcore.core.table import codes
from riskcore.kinds.traces.release import TraceRelease
from riskcore.kinds.traces.table import Traces

MOST_EVENTS = 250
ENDINGS = {
    EXPOSED: "So the release shows that they know each other. Drag the sliders: does blur hide it, or suppression?",
    LIKELY: "They probably know each other, but the evidence falls short of exposing them.",
}


def diary(seconds: Array, tone: Array, legend: str, timed: bool) -> Dots:
    """Days across and hours down. Unless `timed`, the seconds only put the events in order."""
    day, hour = np.divmod(seconds / DAY_S, 1) if timed else (seconds, np.linspace(0, 1, len(seconds)))
    across = 2 * (day - day.min(initial=np.inf)) / max(np.ptp(day) if len(day) else 0, 1) - 1
    return Dots(
        across, 1 - 2 * hour, tone, "box", f"{legend}. {'Days across, hours down' if timed else 'In time order'}"
    )


def thinned(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // MOST_EVENTS]


def blurring(release: TraceRelease) -> dict[str, str]:
    """What a row of the release holds."""
    blur, rotate, table = release.blur, release.controls.rotate, release.source.table
    where = f"moved up to {blur.reach_m:,g} m" if blur.radius_m else "exact"
    when = f"to {blur.window_min:,} minutes" if blur.window_min else "exact"
    return {
        "who": "a pseudonym" if rotate == "never" else f"a new pseudonym every {rotate}",
        "where": where if table.positions is not None else "its zone" if release.source.placed else "a label",
        "when": when if table.window_names is None else "a label",
    }


def _local(traces: Traces, rows: Array) -> Array:
    return traces.time[rows] if traces.window_names is not None else on_local_clock(traces.time[rows], traces.timezone)


def person_steps(session: Session, result: Identify, person: int) -> list[Step]:
    true, view, published = result.truth.traces, result.truth.views[0], result.release.table
    name, timed = session.shown("Person", true.subjects.categories[person]), true.window_names is None
    rows, theirs = np.flatnonzero(codes(true.subjects) == person), view.owner[codes(published.subjects)] == person
    theirs, known = np.flatnonzero(theirs), follow_up.one_person(result, person)

    def events(traces: Traces, rows: Array) -> Dots:
        return diary(_local(traces, thinned(rows)), np.full(len(thinned(rows)), stepper.FITS), "Their events", timed)

    steps = [
        Step(
            f"Here is {name}. Each dot is a moment at which the data says where they were.",
            events(true, rows),
            f"{len(rows):,}",
            "events",
        ),
        Step(
            f"This is what would be published: {counted(len(theirs), 'event')} of theirs, with no name.",
            events(published, theirs),
            card=blurring(result.release),
        ),
    ]
    size = max(int(known["others"].fillna(0).max()) + 1, min(len(view.subject_of), 200))
    for turn, (event, is_published, others) in enumerate(known.itertuples(index=False)):
        when = f"one {pd.Timestamp(_local(true, np.array([event]))[0], unit='s'):%A at %H:%M}" if timed else "once"
        knowing = f"Knowing where they were {when}{' too' if turn else ''}"
        if is_published:
            steps.append(stepper.narrowed(knowing, int(others), stepper.crowd(size, int(others) + 1)))
        else:
            steps.append(replace(steps[-1], words=f"{knowing} is no help: that moment is not in the release."))
        if others == 0:
            break
    ending = "can't be found from these moments." if np.isnan(others) else f"is hidden among {others + 1:,.0f} traces."
    if others == 0:
        ending = "is picked out, with the rest of that trace. Drag the sliders: does any blur hide them?"
    points = result.knowledge.facts.known_points
    rate = in_100(result.known_points["singled_out"].iloc[points - 1])
    words = f"{name} {ending} Knowing {counted(points, 'moment')} picks out {rate} people."
    return [*steps, replace(steps[-1], words=words)]


def one_person(session: Session, result: Identify) -> None:
    if not result.tried:
        stepper.draw(result.key, [Step("There is no published trace to follow.")])
        return

    def another() -> None:
        stepper.follow(result.key, scope, stepper.after(follow_up.examples(result), person))

    def singled_out(person: int) -> bool:
        return bool(follow_up.one_person(result, person)["others"].iloc[-1] == 0)

    scope = session.review.inputs, result.truth.people.tobytes()
    person = stepper.followed(result.key, scope, lambda: follow_up.examples(result)[0], singled_out)
    stepper.draw(result.key, person_steps(session, result, person), ("Someone else", another))


def pair_steps(session: Session, result: Colocation, pair: pd.DataFrame) -> list[Step]:
    score, met, stays = pair.iloc[0], evidence.meetings_of(result, pair), result.after.models[0].stays
    timed, names = stays.clock.numbers is None, colocation_pairs.names(session, result, pair)[0]
    own = [thinned(np.flatnonzero(stays.subject == who)) for who in (score["a"], score["b"])]
    marks = thinned(met["window"].to_numpy())
    windows = np.concatenate([marks, *(stays.first[rows] for rows in own)])

    def dots(legend: str, *tones: int) -> Dots:
        tone = np.repeat(tones, [len(marks), *map(len, own)])
        return diary(stays.clock.local_s(windows) if timed else windows, tone, legend, timed)

    apart = dots("Their visits", stepper.HIDDEN, stepper.FITS, stepper.SECOND)
    together = dots("Red: together", stepper.EXAMPLE, stepper.RULED_OUT, stepper.RULED_OUT)
    times, expected = f"{score['observed']:,}", evidence.expected_in_words(score)
    visits = np.bincount(stays.subject, minlength=stays.subjects)[[score["a"], score["b"]]]
    where = colocation_pairs.places(session, result, met).mode()
    luck = f" The odds of so many by luck are {evidence.odds_in_words(score)}." if score["observed"] > 1 else ""
    finding = colocation_pairs.findings(result, pair)[0].lower()
    return [
        Step(
            f"Here are two people, {names}. Each mark is a visit that one of them made somewhere.",
            apart,
            card={"blue dots": counted(visits[0], "visit"), "orange squares": counted(visits[1], "visit")},
        ),
        Step(
            "This is what would be published. Nothing in it says that they know each other.",
            apart,
            card=blurring(result.release),
        ),
        Step(
            f"They are near each other {counted(score['observed'], 'time')}."
            + (f" Where, most often? {where[0][:1].upper()}{where[0][1:]}." if len(where) else ""),
            together,
            times,
            "meetings",
        ),
        Step(f"Their own habits would bring them together {expected} times.{luck}", together, expected, "by chance"),
        Step(
            ENDINGS.get(score["status"], f"At this setting they are not exposed: {finding}."),
            together,
            times,
            f"meetings, where chance gives {expected}",
        ),
    ]


def one_pair(session: Session, result: Colocation) -> None:
    if not result.after.models:
        stepper.draw(result.key, [Step("No event is left to publish.")])
    elif not len(pair := colocation_pairs.chosen(session, result)):
        stepper.draw(result.key, [Step("No two people meet in this release.")])
    else:
        another = "Another pair", lambda: colocation_pairs.choose_next(session, result, pair)
        stepper.draw(result.key, pair_steps(session, result, pair), another)
