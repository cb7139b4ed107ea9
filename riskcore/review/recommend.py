"""From a search to its recommendation, and to the best of each form of release beside it."""

from collections.abc import Iterator
from dataclasses import dataclass

from riskcore.core.stats import listed, percent
from riskcore.kinds import KINDS, Controls
from riskcore.protect.cost import QUESTIONS
from riskcore.review.candidate import Candidate
from riskcore.review.file import Alternative, Review
from riskcore.review.plan import as_searched, seeded_draws
from riskcore.review.search import DatasetSearch, Search


@dataclass(frozen=True)
class Offer:
    """The best of one form of release, or else the last that was tried."""

    form: str
    candidate: Candidate
    passes: bool

    @property
    def settings(self) -> str:
        return self.candidate.settings


@dataclass(frozen=True)
class Recommendation:
    """The best settings, the reasons and the alternatives. `controls` is None if nothing useful passes."""

    controls: Controls | None
    advice: tuple[str, ...]
    offers: tuple[Offer, ...]

    def recorded(self, review: Review, controls: Controls) -> Review:
        """Return the review under these controls, with the forms that were considered, for its report."""
        alternatives = [
            Alternative(
                dataset=offer.candidate.dataset,
                form=offer.form,
                settings=offer.settings,
                passes=offer.passes,
                usefulness=offer.candidate.usefulness,
            )
            for offer in self.offers
        ]
        searched = {alternative.dataset for alternative in alternatives}
        others = [alternative for alternative in review.alternatives if alternative.dataset not in searched]
        return review.replace(
            controls=controls, alternatives=sorted([*others, *alternatives], key=lambda one: one.dataset)
        )

    def to_save(self, review: Review) -> Review:
        """Return the review under the recommended controls. A decision about other settings is taken back."""
        better = as_searched(review, self.recorded(review, self.controls or review.controls))
        return better if better.digests == review.digests else better.decided("undecided")


def recommend(search: Search) -> Recommendation:
    """Return the most useful settings of each dataset that pass a rehearsal of their export."""
    advice = [] if search.complete else ["The search was stopped early: better settings may exist."]
    searches = search.searches.values()
    for of_dataset in searches:
        while of_dataset.fallen():
            continue
    offers = tuple(offer for of_dataset in searches for offer in _offers(of_dataset))
    picks = search.best()
    if not picks:
        for of_dataset in searches:
            if not of_dataset.best():
                advice += _why_nothing_passes(of_dataset)
        return Recommendation(None, tuple(advice), offers)
    controls = search.review.controls
    for pick in picks:
        controls = pick.onto(controls)
    return Recommendation(controls, (*advice, *(_advice(search.review, pick) for pick in picks)), offers)


def _offers(search: DatasetSearch) -> Iterator[Offer]:
    for name, way in search.kind.ways.items():
        if good := search.good(name):
            yield Offer(way.label, good[0], passes=True)
        elif tried := [tried for tried in search.candidates if tried.way == name]:
            yield Offer(way.label, tried[-1], passes=False)


def _why_nothing_passes(search: DatasetSearch) -> Iterator[str]:
    """Yield that nothing useful passes, why, and the ways on."""
    passes = search.good()
    name = search.dataset.capitalize()
    if passes:
        yield f"{name}: nothing useful passes. What passes has over half the error of an even spread."
    else:
        yield f"{name}: nothing useful passes, as no setting tried is within the budget."
        if refused := [tried for tried in search.candidates if tried.objections]:
            yield f"At the last one: {refused[-1].objections[0].text}"
    answered = dict.fromkeys(answer.question for tried in passes for answer in tried.cost.answers if answer.useful)
    if answered:
        questions = listed(QUESTIONS[question] for question in answered)
        yield f"Ask another question. A release that passes can still give {questions}."
    else:
        yield "Ask a coarser question, about larger areas (--area), or gather data on more people."
    yield "Or give it to one named recipient, under a looser budget that you sign for (--recipient)."


def _advice(review: Review, pick: Candidate) -> str:
    kind = KINDS[pick.dataset]
    draws = len(seeded_draws(review.replace(controls=pick.onto(review.controls)), pick.dataset))
    margin = f", and with a margin on {draws} draws of the mask" if draws > 1 else ""
    sentences = [
        f"{pick.dataset.capitalize()}: publish {kind.ways[pick.way].label.lower()}.",
        f"That passes with {percent(pick.cost.kept)} kept{margin}.",
    ]
    added = [rule for rule in pick.controls.in_force().rules if rule not in review.controls.of(pick.dataset).rules]
    withheld = [rule.column for rule in added if not rule.size]
    if pick.dataset in review.finished and pick.controls.publishes_places:
        withheld += [name for entry in review.of(pick.dataset) for name in entry.layout.all("withhold")]
    if withheld:
        sentences.append(f"Withholding {listed(withheld, 1000)} is part of that.")
    if banded := [rule.column for rule in added if rule.size]:
        sentences.append(f"It puts {listed(banded, 1000)} in bands.")
    return " ".join([*sentences, *kind.advice(pick.controls)])
