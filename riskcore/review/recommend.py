"""From a search to its recommendation, and to the best of each form of release beside it."""

from dataclasses import dataclass

from riskcore.controls import describe
from riskcore.review.candidate import Candidate
from riskcore.review.file import Alternative, Review
from riskcore.review.options import COUNTED, WAYS, Way
from riskcore.review.plan import seeded_draws
from riskcore.review.search import Search
from riskcore.settings import Controls, Dataset
from riskcore.stats import listed, percent


@dataclass(frozen=True)
class Offer:
    """The best of one form of release, or else the last that was tried."""

    form: str
    found: Candidate
    passes: bool

    @property
    def settings(self) -> str:
        return describe(self.found.controls, self.found.dataset)


@dataclass(frozen=True)
class Recommendation:
    """`controls` is None if nothing was found that passes."""

    controls: Controls | None
    advice: tuple[str, ...]
    offers: tuple[Offer, ...]

    def recorded(self, review: Review, controls: Controls) -> Review:
        """The review under these controls, with the forms that were considered, for its report."""
        alternatives = [
            Alternative(
                dataset=one.found.dataset,
                form=one.form,
                settings=one.settings,
                passes=one.passes,
                usefulness=one.found.usefulness,
            )
            for one in self.offers
        ]
        return review.replace(controls=controls, alternatives=alternatives)

    def to_save(self, review: Review) -> Review:
        """A decision that was about other settings is taken back."""
        better = self.recorded(review, self.controls or review.controls)
        return better if better.controls == review.controls else better.decided("undecided")


def recommend(search: Search) -> Recommendation:
    """The most useful settings that suit every dataset, and that pass a rehearsal of their export."""
    advice = [] if search.complete else ["The search was stopped early: better settings may exist."]
    while search.fallen():
        continue
    offers = tuple(filter(None, (_offer(search, name, way) for name in search.review.datasets for way in WAYS[name])))
    if not (picks := search.best()):
        failed = next((name for name in search.review.datasets if not search.good(name)), None)
        tried = [one for one in search.candidates if one.dataset == failed and one.objections][-1:]
        advice.append(f"{(failed or 'together').capitalize()}: no setting tried passes.")
        return Recommendation(None, (*advice, *(f"At the last one: {one.objections[0].text}" for one in tried)), offers)
    controls = search.review.controls
    for one in picks:
        controls = one.onto(controls)
    search.offered.add(controls)
    return Recommendation(controls, (*advice, *(_advice(search, one) for one in picks)), offers)


def _offer(search: Search, dataset: Dataset, way: Way) -> Offer | None:
    good, tried = (
        search.good(dataset, way),
        [one for one in search.candidates if (one.dataset, one.way) == (dataset, way)],
    )
    return Offer(WAYS[dataset][way], good[0] if good else tried[-1], bool(good)) if tried else None


def _advice(search: Search, found: Candidate) -> str:
    dataset, review = found.dataset, search.review.replace(controls=found.controls)
    advice = f"{dataset.capitalize()}: publish {WAYS[dataset][found.way].lower()}. "
    advice += f"That passes with {percent(found.cost.kept)} kept"
    draws = len(seeded_draws(review, dataset))
    advice += f", and with a margin on {draws} draws of the mask." if draws > 1 and found.way not in COUNTED else "."
    chosen = found.controls.get(dataset)
    before = getattr(search.review.controls.get(dataset), "coarsen", ())
    added = [how for how in getattr(chosen, "coarsen", ()) if how not in before and found.way not in COUNTED]
    if withheld := [how.column for how in added if not how.size]:
        advice += f" Withholding {listed(withheld, 1000)} is part of that."
    if banded := [how.column for how in added if how.size]:
        advice += f" It puts {listed(banded, 1000)} in bands."
    if found.way == "rotated" and chosen.rotate != "never":
        advice += f" Everyone gets a new pseudonym each {chosen.rotate}."
    if found.way == "rotated" and chosen.remove_stays:
        advice += " The places where people stay are left out."
    return advice
