"""Singling out in traces. Its adversary knows a few true events of a person, or their home and workplace."""

from typing import Any

import numpy as np
import pandas as pd

from riskcore.attacks.identify.home_and_work import Found, home_and_work
from riskcore.attacks.identify.known_points import known_points
from riskcore.attacks.identify.truth import Truth, truth_of
from riskcore.attacks.masking import radius_of_grid_m, radius_of_offsets_m
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome
from riskcore.attacks.relinking import joins, lifetimes, relinked
from riskcore.core.cache import cached_property
from riskcore.core.masks import MASKS
from riskcore.core.stats import Array, counted, in_100, wilson
from riskcore.core.verdict import Line, Objection
from riskcore.kinds.traces.release import TraceRelease

FEWEST_MATCHED = 0.1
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


class Identify(Outcome[TraceRelease]):
    key, title, question, form = "identify", "Singling out", "Whose trace is this?", "traces"
    tests = ("Singling out", "Linkability")

    @cached_property
    def truth(self) -> Truth:
        return truth_of(self.release, self.knowledge)

    @cached_property
    def tried(self) -> bool:
        """Whether any event is published, and the true traces have enough to do with them."""
        if not len(self.release.rows):
            return False
        owned = self.truth.views[0].owner[lifetimes(self.release.table)[0]] >= 0
        return bool(max(owned.mean(), self.truth.present.mean()) >= FEWEST_MATCHED)

    @cached_property
    def shown_radius_m(self) -> float | None:
        """A grid shows its own size. A random mask shows only against the true traces."""
        blur = self.release.blur
        if not MASKS[blur.mask].scatter:
            return radius_of_grid_m(self.source.table.positions)
        if self.knowledge.side_table("true_traces") is None or not self.tried:
            return None
        return radius_of_offsets_m(self.truth.offsets_m(still_m=blur.radius_m / 5), blur)

    @cached_property
    def known_points(self) -> pd.DataFrame:
        """`points`, the shares `singled_out` and `guessed`, and the interval of the first from `low` to `high`."""
        if not self.tried:
            return pd.DataFrame(columns=["points", "singled_out", "guessed", "low", "high"])
        found = known_points(self.truth)
        low, high = zip(*(wilson(share, len(self.truth.people)) for share in found["singled_out"]), strict=True)
        return found.assign(low=low, high=high)

    @cached_property
    def home_and_work(self) -> Found | None:
        return home_and_work(self.truth) if self.tried else None

    @cached_property
    def rejoined(self) -> Array:
        """For each time that a person's pseudonym changes, whether relinking puts the right one next."""
        if not self.tried or (trace_of := relinked(self.release)) is None:
            return np.zeros(0, bool)
        pseudonym, begin, end = lifetimes(self.release.table)

        def following(group: Array) -> Array:
            order, after = np.lexsort((end, begin, group)), np.full(len(group), -1)
            same = (np.diff(group[order]) == 0) & (group[order][1:] >= 0)
            after[order[:-1][same]] = order[1:][same]
            return after

        true, found = following(self.truth.views[0].owner[pseudonym]), following(trace_of[pseudonym])
        return np.asarray(found >= 0 if self._unscored else (found == true)[true >= 0])

    @property
    def _unscored(self) -> bool:
        """Whether the pseudonyms rotated before Riskcore saw them, with nothing to say which joins are right."""
        return self.truth.key is not None and self.release.controls.rotate == "never"

    def measures(self) -> Measures:
        budget = self.knowledge.budget
        if not self.tried:
            yield Objection("broken", NO_MATCH)
            return
        points, people = self.knowledge.facts.known_points, len(self.truth.people)
        known = self.known_points.iloc[points - 1]
        who = f"Someone who knows where a person was at {counted(points, 'moment')}"
        yield from self._lines("Known points", who, Found(people, known["singled_out"], known["guessed"]))
        if found := self.home_and_work:
            yield from self._lines("Home and work", "Someone who knows a person's home and workplace", found)
        if changes := len(self.rejoined):
            share, unscored = float(self.rejoined.mean()), self._unscored
            sentence = (
                f"Changing pseudonyms does not hold: {in_100(share)} are rightly joined to the person's next one."
            )
            if unscored:
                sentence = (
                    f"The pseudonyms seem to change over time, and {in_100(share)} can be joined to a later one. "
                    "Supply the true traces (--aux, or on the Data page) to see how many rightly."
                )
            yield Line("Relinked", share, budget.singled_out, sentence, changes, proven=not unscored)
        if (joined := joins(self.release)) and not joined.thorough:
            yield Objection("doubt", TOO_CROWDED)

    def _lines(self, name: str, who: str, found: Found) -> Measures:
        budget = self.knowledge.budget
        sentence = f"{who} picks out the trace of {in_100(found.singled_out)} people."
        yield Line(name, found.singled_out, budget.singled_out, sentence, found.people)
        if found.singled_out <= budget.singled_out:
            sentence = f"{who} and takes the likeliest trace is right for {in_100(found.guessed)} people."
            limit = max(budget.pi_guess, budget.singled_out)
            yield Line(f"{name}, by guessing", found.guessed, limit, sentence, found.people)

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
        if found := self.home_and_work:
            rows.append(("Home and work", found.singled_out, found.guessed, found.people))
        if len(self.rejoined) and not self._unscored:
            rows.append(("Relinked", self.rejoined.mean(), None, len(self.rejoined)))
        return pd.DataFrame(rows, columns=["attack", "singled_out", "guessed", "tried"])

    def chart(self) -> Chart | None:
        labels, shares = self.attacks["attack"].tolist(), self.attacks["singled_out"].tolist()
        return Chart("Singled out", labels, shares, self.knowledge.budget.singled_out) if labels else None

    def listings(self) -> list[Listing]:
        headings = {"attack": "Attack", "singled_out": "Succeeds %", "guessed": "Best guess is right %"}
        return [Listing("Each attack", self.attacks, headings | {"tried": "Tried"})]

    def figures(self) -> dict[str, Any]:
        found, published = self.home_and_work, self.release.table
        return {
            "subjects": len(self.source.table.subjects.categories),
            "pseudonyms": len(lifetimes(published)[0]) if len(published) else 0,
            "people_tried": len(self.truth.people) if self.tried else 0,
            "known_points": self.known_points.to_dict("records"),
            "home_and_work": found and found.singled_out,
            "home_and_work_guessed": found and found.guessed,
            "people_with_home_and_work": found.people if found else 0,
            "relinked": float(self.rejoined.mean()) if len(self.rejoined) and not self._unscored else None,
        }
