"""From a search to its recommendation, and to the best of each form of release beside it."""

from collections.abc import Iterator
from dataclasses import dataclass

from riskcore.core.stats import listed, percent
from riskcore.kinds import KINDS, Controls, Dataset
from riskcore.review.candidate import Candidate
from riskcore.review.file import Alternative, Review
from riskcore.review.plan import seeded_draws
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
    """The best settings, the reasons and the alternatives. `controls` is None if nothing was found that passes."""

    controls: Controls | None
    advice: tuple[str, ...]
    offers: tuple[Offer, ...]

    def offers_for(self, dataset: Dataset) -> list[Offer]:
        """Return one dataset's offers: those that pass first, and the most useful on top."""
        offers = [offer for offer in self.offers if offer.candidate.dataset == dataset]
        return sorted(offers, key=lambda offer: (not offer.passes, -offer.candidate.usefulness))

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
        return review.replace(controls=controls, alternatives=alternatives)

    def to_save(self, review: Review) -> Review:
        """Return the review under the recommended controls. A decision about other settings is taken back."""
        better = self.recorded(review, self.controls or review.controls)
        return better if better.controls == review.controls else better.decided("undecided")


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
            if not of_dataset.good():
                advice += _why_nothing_passes(of_dataset)
        return Recommendation(None, tuple(advice), offers)
    controls = search.review.controls
    for pick in picks:
        controls = pick.onto(controls)
    search.offered.add(controls)
    return Recommendation(controls, (*advice, *(_advice(search.review, pick) for pick in picks)), offers)


def _offers(search: DatasetSearch) -> Iterator[Offer]:
    for name, way in search.kind.ways.items():
        if good := search.good(name):
            yield Offer(way.label, good[0], passes=True)
        elif tried := [tried for tried in search.candidates if tried.way == name]:
            yield Offer(way.label, tried[-1], passes=False)


def _why_nothing_passes(search: DatasetSearch) -> Iterator[str]:
    yield f"{search.dataset.capitalize()}: no setting tried passes."
    if refused := [tried for tried in search.candidates if tried.objections]:
        yield f"At the last one: {refused[-1].objections[0].text}"


def _advice(review: Review, pick: Candidate) -> str:
    kind = KINDS[pick.dataset]
    draws = len(seeded_draws(review.replace(controls=pick.onto(review.controls)), pick.dataset))
    margin = f", and with a margin on {draws} draws of the mask" if draws > 1 else ""
    sentences = [
        f"{pick.dataset.capitalize()}: publish {kind.ways[pick.way].label.lower()}.",
        f"That passes with {percent(pick.cost.kept)} kept{margin}.",
    ]
    added = [rule for rule in pick.controls.in_force().rules if rule not in review.controls.of(pick.dataset).rules]
    if withheld := [rule.column for rule in added if not rule.size]:
        sentences.append(f"Withholding {listed(withheld, 1000)} is part of that.")
    if banded := [rule.column for rule in added if rule.size]:
        sentences.append(f"It puts {listed(banded, 1000)} in bands.")
    return " ".join([*sentences, *kind.advice(pick.controls)])
