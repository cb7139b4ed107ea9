"""What to try when a verdict is not a pass, and how each comes out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from riskcore.attacks.join import follow_up as join
from riskcore.attacks.join.outcome import Join
from riskcore.attacks.trips import follow_up as trips
from riskcore.attacks.trips.outcome import TripJoin
from riskcore.attacks.variants import Variant
from riskcore.core.errors import InputError
from riskcore.core.stats import listed, spoken
from riskcore.kinds import DATASETS, KINDS, Dataset, Form
from riskcore.kinds.counts.caps import with_best_caps
from riskcore.kinds.points.controls import USUAL_GROUP
from riskcore.protect.controls import DatasetControls
from riskcore.protect.sliders import Control
from riskcore.review.assessment import Result
from riskcore.review.candidate import Candidate, candidate
from riskcore.review.file import Review
from riskcore.review.sweep import with_controls
from riskcore.review.tracks import bears
from riskcore.review.workspace import Workspace


@dataclass(frozen=True)
class Remedy:
    """A value for the control of this name, where the dataset has one."""

    words: str
    control: str
    value: object


# By the attack's key. The sliders seldom help against these, so they come after its own remedies and after counts.
FIRST_REMEDIES = {"identify": [Remedy("New pseudonyms every outing", "rotate", "outing")]}
LAST_REMEDIES = [Remedy("Remove where people stay", "stays", True), Remedy("Totals only", "pseudonyms", "totals")]
# By the attack's key: the columns to withhold if no objection names one, and those to withhold in any case.
COLUMNS_IF_NONE_OBJECTED_TO: dict[str, Callable[[Any], list[str]]] = {Join.key: join.telling_columns}
COLUMNS_IN_ANY_CASE: dict[str, Callable[[Any], list[str]]] = {TripJoin.key: trips.telling_columns}
SLIDER_WORDS = {
    "radius": "Mask {text}",
    "window": "Windows of {text}",
    "bands": "Publish {text}",
    "period": "Dates: {text}",
    "k": "Suppress groups under {value}",
    "hide": "Hide cells under {value}",
    "size": "Zones of {text}",
    "span": "Count {text}",
}
MOST_TRIED = 6
FEWEST_TWINS = 5  # with fewer, a guess among them is right too often
TRIED_FIRST: tuple[Dataset, ...] = ("traces", "trips", "points")


@dataclass(frozen=True)
class Suggestion:
    """A review with one thing changed. Its `words` may go on with some `columns`, which are the user's own text."""

    words: str
    review: Review
    columns: str = ""


def suggestions(result: Result, review: Review) -> list[Suggestion]:
    """Return what to try, the likeliest first. Each changes one thing, and none lets the adversary know less."""
    finding = result.finding
    if finding.verdict == "pass":
        return []
    offers = list(_withholding(result, review))
    over_budget = any(line.interval(line.value)[1] > line.limit for line in finding.lines)
    if over_budget or (result.outcome.release.totals and finding.verdict == "fail"):
        for variant in variants(result, review):
            offers.append(Suggestion(variant.name, with_controls(review, result.dataset, variant.controls)))
    return list({offer.words: offer for offer in offers if offer.review != review}.values())


class Trials:
    """The suggestions for one review, as they are attacked. `helpful` has those that passed or lowered the risk."""

    def __init__(self, review: Review, key: str) -> None:
        self.review = review
        self.key = key
        self.done = False
        self._tried: dict[str, tuple[Suggestion, Candidate] | None] = {}

    @property
    def helpful(self) -> list[tuple[Suggestion, Candidate]]:
        """The passes, most useful first, then withholding columns, and then the others, safest first."""

        def rank(pair: tuple[Suggestion, Candidate]) -> tuple[int, float]:
            offer, tried = pair
            return (0, -tried.usefulness) if tried.verdict == "pass" else (1 if offer.columns else 2, tried.risk)

        return sorted(filter(None, list(self._tried.values())), key=rank)

    def steps(self, result: Result, workspace: Workspace) -> Iterator[None]:
        """Attack one suggestion after another. It goes on where an earlier run was stopped."""

        def judged(review: Review) -> Candidate:
            is_as_shown = review.controls.form(result.dataset) == result.outcome.form
            first = type(result.outcome) if is_as_shown else None
            return candidate(result.dataset, review, workspace, exporting=False, first=first, in_full=True)

        if self.done:
            return
        now = judged(self.review)
        for offer in suggestions(result, self.review)[:MOST_TRIED]:
            if offer.words not in self._tried:
                try:
                    tried = judged(offer.review)
                except InputError:
                    continue
                self._tried[offer.words] = (offer, tried) if _helps(now, tried) else None
                yield
        self.done = True


def _helps(now: Candidate, tried: Candidate) -> bool:
    """Return whether enough is left, and it passes, lowers the risk, or clears a column that stood in the way."""
    if not (tried.keeps_enough and tried.cost.kept):
        return False
    before, after = (
        {name for one in its.objections if one.effect != "note" for name in one.columns} for its in (now, tried)
    )
    return tried.verdict == "pass" or tried.is_safer_than(now) or after < before


def on_trial(review: Review, form: Form) -> Review:
    """Return the review in which to look at a form. Until some dataset is published as counts, one is tried so."""
    if form in DATASETS or review.published_as(form):
        return review
    for dataset in TRIED_FIRST:
        if review.of(dataset) and dataset not in review.finished and form in KINDS[dataset].forms:
            return with_controls(review, dataset, review.controls.of(dataset).replace(form=form))
    return review


def _withholding(result: Result, review: Review) -> Iterator[Suggestion]:
    """Yield the review without the columns at fault. A finished file is judged by all that it holds, so not there."""
    dataset = result.dataset
    names = _columns_at_fault(result)
    if not names or dataset in review.finished:
        return
    controls = review.controls.of(dataset)
    inputs = []
    for entry in review.inputs:
        roles = entry.layout.columns
        held = [name for name in names if name in roles and entry.slot == dataset]
        by_rule = [name for name in held if controls.takes_rules and roles[name] == "attribute"]
        by_role = [name for name in held if name not in by_rule]
        controls = controls.withholding(by_rule)
        inputs.append(entry.put("layout.columns", roles | dict.fromkeys(by_role, "withhold")))
    without = with_controls(review, dataset, controls).replace(inputs=inputs)
    yield Suggestion("Withhold", without, listed(map(spoken, names), 2))


def _columns_at_fault(result: Result) -> list[str]:
    outcome = result.outcome
    objections = [objection for objection in result.finding.objections if objection.effect != "note"]
    names = [name for objection in objections for name in objection.columns]
    if not names and outcome.key in COLUMNS_IF_NONE_OBJECTED_TO:
        names += COLUMNS_IF_NONE_OBJECTED_TO[outcome.key](outcome)
    if outcome.key in COLUMNS_IN_ANY_CASE:
        names += COLUMNS_IN_ANY_CASE[outcome.key](outcome)
    return list(dict.fromkeys(names))


def variants(result: Result, review: Review) -> Iterator[Variant]:
    """Yield the dataset's controls with one of them turned up, the likeliest to help first."""
    release = result.outcome.release
    now = review.controls.of(result.dataset)
    widgets = {widget.name: widget for widget in KINDS[result.dataset].widgets_for(release.controls)}

    if noise := widgets.pop(f"epsilon_{result.dataset}", None):
        epsilon = review.budget.epsilon
        if now.counts.epsilon is None or now.counts.epsilon > epsilon:
            yield Variant(f"Add noise at ε = {epsilon:g}", _with_noise(result, now.put(noise.setting, epsilon)))

    if result.outcome.key in FIRST_REMEDIES:
        yield from _remedied(now, FIRST_REMEDIES[result.outcome.key], widgets)
        yield from _as_counts(result, now)

    places = widgets.get(f"places_{result.dataset}")
    if places and "groups" in places.stops and not (now.is_grouped or release.source.finished):
        in_groups = now.replace(places="groups", k=max(now.k, USUAL_GROUP)).put("blur.radius_m", 0)
        yield Variant(f"Groups of {in_groups.k} like neighbours", in_groups)

    covers = widgets.get("covers")  # what the threshold makes suppliers share
    known = review.facts.fingerprint
    if covers and not release.totals and now.get(covers.setting) != known:
        k = max(now.k, FEWEST_TWINS)
        yield Variant(f"Hide each supplier among {k}", now.replace(k=k).put(covers.setting, known))
        del widgets[f"k_{result.dataset}"]

    sliders = [
        widget
        for widget in widgets.values()
        if widget.widget == "slider" and bears(widget, release.source.original, now)
    ]
    thresholds_first = sorted(sliders, key=lambda slider: not slider.name.startswith(("k_", "hide_")))
    for slider in thresholds_first:
        value = _further(slider, now.get(slider.setting))
        if value is not None:
            words = SLIDER_WORDS.get(slider.name.partition("_")[0], "{label}: {text}")
            if now.is_grouped and slider.setting == "k":
                words = "Groups of {value}"
            name = words.format(label=slider.label, text=slider.text(value), value=value)
            yield Variant(name, now.put(slider.setting, value))

    yield from _as_counts(result, now)
    yield from _remedied(now, LAST_REMEDIES, widgets)


def _with_noise(result: Result, noisy: DatasetControls) -> DatasetControls:
    """Return the controls with the caps that suit their tables, unless there was noise already."""
    release = result.outcome.release
    return noisy if release.private else with_best_caps(release.source.original, noisy)


def _remedied(now: DatasetControls, remedies: Sequence[Remedy], widgets: dict[str, Control]) -> Iterator[Variant]:
    for remedy in remedies:
        if remedy.control in widgets:
            yield Variant(remedy.words, now.put(widgets[remedy.control].setting, remedy.value))


def _as_counts(result: Result, now: DatasetControls) -> Iterator[Variant]:
    if result.outcome.release.controls.publishes_places and not result.outcome.source.finished:
        yield Variant("Publish counts instead", now.as_totals())


def _further(slider: Control, value: object) -> object:
    """Return the stop a quarter of the way along from this value, or the last. There is none beyond the end."""
    stops = list(slider.stops)
    ahead = stops[stops.index(value) + 1 :] if value in stops else [stop for stop in stops if stop > value]
    stride = max(len(stops) // 4, 1)
    return ahead[:stride][-1] if ahead else None
