"""What to try when a verdict is not a pass. Nothing is attacked here: a click does that."""

from collections.abc import Iterator
from dataclasses import dataclass

import streamlit as st

from pages.parts import show, undo, uploads
from pages.parts.state import Session
from riskcore.attacks.join import follow_up as join
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.questions import KEYS
from riskcore.attacks.trips import follow_up as trips
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.core.settings import ZONED
from riskcore.core.stats import listed, spoken
from riskcore.core.verdict import Question
from riskcore.kinds import KINDS, Dataset
from riskcore.kinds.located import LocatedKind
from riskcore.protect.sliders import Control
from riskcore.review.answers import answered
from riskcore.review.assessment import Result
from riskcore.review.file import Review

# Tried after the sliders, or before them where they seldom help: a control's name, its value, and the words for that.
FIRST: dict[str, list[tuple[str, object, str]]] = {"identify": [("rotate", "outing", "New pseudonyms every outing")]}
LAST = [("stays", True, "Remove where people stay"), ("pseudonyms", "totals", "Totals only")]
WORDS = {"radius": "Mask {}", "window": "Windows of {}", "bands": "Publish {}", "period": "Dates: {}"}
WORDS |= {"k": "Suppress groups under {1}", "hide": "Hide cells under {1}", "size": "Zones of {}", "span": "Count {}"}


@dataclass(frozen=True)
class Try:
    label: str  # in Markdown
    review: Review


def suggestions(result: Result, review: Review) -> list[Try]:
    """The likeliest first. Each changes one thing, and none lets the adversary know less."""
    if result.finding.verdict == "pass":
        return []
    found = [*_columns(result, review)]
    over = any(line.interval(line.value)[1] > line.limit for line in result.finding.lines)
    if over or (result.outcome.release.totals and result.finding.verdict == "fail"):
        found += _controls(result, review)
    return list({one.label: one for one in found if one.review != review}.values())


def _columns(result: Result, review: Review) -> Iterator[Try]:
    """A finished file is judged by all that it holds, so only its owner can take a column out."""
    names = dict.fromkeys(name for one in result.finding.objections if one.effect != "note" for name in one.columns)
    if isinstance(result.outcome, Join) and not names:
        names = dict.fromkeys(join.telling_columns(result.outcome))
    if isinstance(result.outcome, TripJoin):
        names |= dict.fromkeys(trips.telling_columns(result.outcome))
    dataset = result.dataset
    if not names or dataset in review.finished:
        return
    inputs, has_rules = [], review.controls.of(dataset).takes_rules
    for entry in review.inputs:
        held = [name for name in names if name in entry.layout.columns and entry.slot == dataset]
        ruled = [name for name in held if has_rules and entry.layout.columns[name] == "attribute"]
        review = review.put(f"controls.{dataset}", review.controls.of(dataset).withholding(ruled))
        roles = entry.layout.columns | dict.fromkeys((name for name in held if name not in ruled), "withhold")
        inputs.append(entry.put("layout.columns", roles))
    yield Try(f"Withhold {show.code(listed(map(spoken, names), 2))}", review.replace(inputs=inputs))


def _controls(result: Result, review: Review) -> Iterator[Try]:
    controls = {one.name: one for one in KINDS[result.dataset].widgets_for(result.outcome.release.controls)}
    path, own = f"controls.{result.dataset}", review.controls.of(result.dataset)

    def choices(listing: list[tuple[str, object, str]]) -> Iterator[Try]:
        for name, value, words in listing:
            if name in controls:
                yield Try(words, review.put(f"{path}.{controls[name].setting}", value))

    if noise := controls.pop(f"epsilon_{result.dataset}", None):
        now, most = own.get(noise.setting), review.budget.epsilon
        if now is None or now > most:
            yield Try(f"Add noise at ε = {most:g}", review.put(f"{path}.{noise.setting}", most))
    yield from choices(FIRST.get(result.outcome.key, []))
    if result.outcome.key in FIRST:
        yield from _as_counts(result, review)
    ledger = review.get("controls.ledger")
    if (
        result.dataset == "ledger"
        and not result.outcome.release.totals
        and ledger.k_covers != (known := review.facts.of_suppliers)
    ):
        k = max(ledger.k, 3)
        yield Try(f"Hide each supplier among {k}", review.put("controls.ledger", ledger.replace(k=k, k_covers=known)))
        del controls["k_ledger"]
    sliders = [one for one in controls.values() if one.widget == "slider" and _bears(one, result, review)]
    for control in sorted(sliders, key=lambda one: not one.name.startswith(("k_", "hide_"))):
        if (value := _further(control, own.get(control.setting))) is not None:
            words = WORDS.get(control.name.partition("_")[0], f"{control.label}: {{}}")
            yield Try(words.format(control.text(value), value), review.put(f"{path}.{control.setting}", value))
    yield from _as_counts(result, review)
    yield from choices(LAST)


def _as_counts(result: Result, review: Review) -> Iterator[Try]:
    source, path = result.outcome.source, f"controls.{result.dataset}"
    if result.outcome.release.controls.publishes_places and not source.finished:
        yield Try("Publish counts instead", review.put(path, review.controls.of(result.dataset).as_totals()))


def _bears(control: Control, result: Result, review: Review) -> bool:
    """For a finished file, the blur's sliders say what was done. To move them would only misstate it."""
    source = result.outcome.source
    if control.setting in ("blur.radius_m", "blur.window_min", "band_ratio", "period") and source.finished:
        return False
    if control.name in ("bands", "period"):
        return not result.outcome.release.totals
    if control.setting == "blur.radius_m":
        places = review.controls.of(result.dataset).get("places")
        return places == "hexagons" or (places not in ZONED and not source.placed)
    if control.setting == "blur.window_min" and isinstance(source.kind, LocatedKind):
        return not source.kind.is_undated(source)
    return True


def _further(control: Control, now: object) -> object:
    """A quarter of the way along the slider, or to its end."""
    stops = list(control.stops)
    ahead = stops[stops.index(now) + 1 :] if now in stops else [stop for stop in stops if stop > now]
    return ahead[: max(len(stops) // 4, 1)][-1] if ahead else None


def question(session: Session, result: Result) -> bool:
    """Draw the button that answers the question on which the verdict waits, and say whether there is one."""
    first = next(iter(result.finding.objections), None)
    if first is None or first.question is None or first.effect == "note":
        return False
    confirm_button(session, result.dataset, first.question, result.title)
    return first.effect != "fail"


def confirm_button(session: Session, dataset: Dataset | None, asked: Question, key: str, label: str = "") -> None:
    """Draw a button that records an answer, about one dataset's files or about the log."""

    def confirm() -> None:
        if dataset and asked.key.partition("=")[0] in KEYS:
            session.review = session.review.confirming(dataset, asked.key)
        else:
            session.review = answered(session.review, session.workspace, [asked.key])

    click = undo.undoable(session, "confirming", confirm)
    label = label or f"I confirm that {show.plain(asked.statement)}"
    st.button(label, key=f"confirm {key} {asked.key}", on_click=click)


def buttons(session: Session, result: Result, most: int, lead: str = "") -> None:
    for number, one in enumerate(suggestions(result, session.review)[:most]):

        def change(one: Try = one) -> None:
            session.review = one.review
            uploads.set_inputs(session, one.review.inputs)

        key = f"try {result.title} {number}"
        st.button(lead + one.label, key=key, on_click=undo.undoable(session, one.label.replace("`", ""), change))
