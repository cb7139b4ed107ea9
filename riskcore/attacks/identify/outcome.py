"""Singling out in traces. Its adversary knows a few true events of a person, or their home and workplace."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from riskcore.attacks.identify.figures import IdentifyFigures
from riskcore.attacks.identify.rates import rates, relinking_line
from riskcore.attacks.outcome import Chart, Listing, Measures
from riskcore.attacks.relinking import joins, lifetimes
from riskcore.attacks.risk import Limits, Rate
from riskcore.attacks.stray_times import stray_times
from riskcore.core.cache import cached_property
from riskcore.core.stats import counted
from riskcore.core.verdict import Objection

NO_MATCH = (
    "Almost nobody in the true traces fits a pseudonym, so the attack tested nothing. "
    "Check that they cover the same people and days, and check the radius, the window and the time zone."
)
TOO_CROWDED = (
    "Too many pseudonyms share the same places to compare them all, so more could be joined up than is shown. "
    "Review a shorter period, or publish trips or counts."
)
NO_TRUTH = (
    "No true traces are at hand, so what the adversary knows was read off the masked file, which tends to overstate "
    "the risk. Supply them (--aux, or on the Data page) for the exact figure."
)


class Identify(IdentifyFigures):
    """Find a known person's trace among the published ones. This class puts the figures into words."""

    key = "identify"
    title = "Singling out"
    question = "Whose trace is this?"
    form = "traces"

    def measures(self) -> Measures:
        published = self.release.table
        true = self.knowledge.side_table("true_traces")
        if true is not None and true.times and published.times:
            timed = (published, published.times), (true, true.times)
            yield from stray_times("times", self.release.blur.window_min, *timed)
        if not self.tried:
            yield Objection("broken", NO_MATCH)
            return
        yield from self.four_questions()
        if len(self.rejoined):
            yield relinking_line(self)
        joined = joins(self.release)
        if joined and not joined.thorough:
            yield Objection("doubt", TOO_CROWDED)

    def rates(self) -> Iterator[Rate]:
        return rates(self) if self.tried else iter(())

    @property
    def limits(self) -> Limits:
        return Limits.following(self.knowledge.budget.singled_out, self.knowledge.budget)

    @property
    def adversary(self) -> str:
        who = (
            f"Someone who knows where a person was at {counted(self.knowledge.facts.known_points, 'moment')}, "
            "or their home and workplace, and who joins up pseudonyms that change."
        )
        return who if not self.tried or self.truth.exact else f"{who} {NO_TRUTH}"

    @cached_property
    def attacks(self) -> pd.DataFrame:
        """Each `attack` that had something to try, with the shares `singled_out` and `guessed` of how many `tried`."""
        rows = [
            (counted(row.points, "moment"), row.singled_out, row.guessed, len(self.truth.people))
            for row in self.known_points.itertuples()
        ]
        if anchored := self.home_and_work:
            rows.append(("Home and work", anchored.singled_out, anchored.guessed, len(anchored.people)))
        if len(self.rejoined) and not self.joins_are_unscored:
            rows.append(("Relinked", self.rejoined.mean(), None, len(self.rejoined)))
        return pd.DataFrame(rows, columns=["attack", "singled_out", "guessed", "tried"])

    def chart(self) -> Chart | None:
        labels = self.attacks["attack"].tolist()
        shares = self.attacks["singled_out"].tolist()
        return Chart("Singled out", labels, shares, self.knowledge.budget.singled_out) if labels else None

    def listings(self) -> list[Listing]:
        headings = {"attack": "Attack", "singled_out": "Succeeds %", "guessed": "Best guess is right %"}
        return [Listing("Each attack", self.attacks, headings | {"tried": "Tried"})]

    def figures(self) -> dict[str, Any]:
        anchored = self.home_and_work
        published = self.release.table
        return {
            "subjects": len(self.source.table.subjects.categories),
            "pseudonyms": len(lifetimes(published)[0]) if len(published) else 0,
            "people_tried": len(self.truth.people) if self.tried else 0,
            "known_points": self.known_points.to_dict("records"),
            "home_and_work": anchored.singled_out if anchored else None,
            "home_and_work_guessed": anchored.guessed if anchored else None,
            "people_with_home_and_work": len(anchored.people) if anchored else 0,
            "relinked": float(self.rejoined.mean()) if len(self.rejoined) and not self.joins_are_unscored else None,
        }
