"""Reading people out of counts. The adversary knows a person's own trace, and what a like population does."""

from collections.abc import Iterator
from typing import Any, Self

import pandas as pd

from riskcore.attacks.cells.table import INTERNAL, TableAttack
from riskcore.attacks.counts import secrets
from riskcore.attacks.outcome import Chart, Listing, Measures, Outcome
from riskcore.attacks.risk import Rate
from riskcore.core.cache import cached_property
from riskcore.core.clock import Offsets
from riskcore.core.secrets import named_harmless
from riskcore.core.stats import counted, listed, percent
from riskcore.core.verdict import NOTHING_LEFT, USEFUL_SHARE, Choice, Line, Objection
from riskcore.io.clues import holds_births
from riskcore.io.parts import Part
from riskcore.kinds.counts.release import CountRelease
from riskcore.kinds.counts.table import Tiles
from riskcore.protect.cells import FEWEST_IN_CELL, PLURALS, Unit

ADVERSARIES = ("Knows their trace", "Knows everyone else too")
CELLS = {
    "cells": "Published",
    "hidden_cells": "Hidden",
    "small_cells": "Small",
    "dominated_cells": "Dominated",
    "given_away_by_subtraction": "Given away by subtraction",
}


class Counts(Outcome[CountRelease]):
    """The verdict and the figures all come from the release's cells, whether its source is in memory or in pieces."""

    key = "counts"
    title = "Counts"
    question = "Is this person in them?"
    form = "counts"
    tests = ("Singling out", "Inference")

    @cached_property
    def tables(self) -> list[TableAttack]:
        """The attacks on each table, by someone who also holds the others."""
        release = self.release
        owner = self.source.table.intake.owner_in_words
        published = [(totals, table.span) for totals, table in zip(release.every_table, release.tables, strict=True)]
        return [
            TableAttack(
                totals, self.knowledge, table.zones, table.span, owner, beside=(*published[:n], *published[n + 1 :])
            )
            for n, (totals, table) in enumerate(zip(release.every_table, release.tables, strict=True))
        ]

    @property
    def table(self) -> TableAttack:
        return self.tables[0]

    def rates(self) -> Iterator[Rate]:
        """Yield what exact counts of people give away of a sensitive column. Flows and noise are not held to that."""
        for totals, table in zip(self.release.every_table, self.release.tables, strict=True):
            if totals.mechanism is None and "start_zone" not in totals.cells.keys:
                yield from secrets.rates(totals, table.sensitive_headings, named_harmless(self.confirmed))

    @property
    def unit(self) -> Unit:
        """What one contributor is."""
        return self.release.summed.cells.unit

    @property
    def advantages(self) -> tuple[float, float]:
        """One for each of the `ADVERSARIES`."""
        return self.table.membership.with_a_reference, self.table.membership.knowing_everyone_else

    def columns(self, part: Part) -> set[str]:
        return set(self.release.published_columns(part))

    def measures(self) -> Measures:
        discreet = INTERNAL if self.release.private else ""
        yield from (Objection("note", text, discreet=discreet) for text in self._notes())
        if len(self.source.parts) > 1 and not self.source.linked and self.unit == "person":
            text = "Equal identifiers in two files are not taken for one person, who could so count as several."
            yield Objection("doubt", f"{text} Change that on the Data page, or count one file at a time.")
        yield from self._about_the_dates()
        kept = self.release.cost.kept
        if kept < USEFUL_SHARE:
            text = f"Only {percent(kept)} of the data is in the published cells. Try larger zones or longer periods."
            yield Objection("note", text, discreet=discreet)
        if mechanism := self.release.summed.mechanism:
            yield from self.table.under_noise(mechanism)
            return
        # The simplest cause of a fail is the one to show. Otherwise the headline is membership.
        if not all(totals.shown.any() for totals in self.release.every_table):
            yield Objection("broken", NOTHING_LEFT)
        of_cells = [self._cells_line(), *self.table.by_subtraction(self.source.parts, self.tables[1:])]
        yield from (measure for measure in of_cells if isinstance(measure, Line) and measure.value)
        yield self._membership_line()
        yield from of_cells
        yield from self.four_questions()

    def _about_the_dates(self) -> Iterator[Objection]:
        """Name the column that the periods come from. Ask which it is if there are several, or if it is of births."""
        counting = self.release.counting
        if all(table.period == "all" for table in counting.tables) and not counting.first_day and not counting.last_day:
            return
        for part in self.source.parts:
            dates = part.table.date_columns
            if not dates:
                continue
            if part.layout.dated_by or (len(dates) == 1 and not holds_births(part.cells[dates[0]])):
                yield Objection("note", f"{part.name}: the periods are those of '{dates[0]}'.")
                continue
            text = f"{part.name} has dates in {listed(map(repr, dates))}. Say which to count by (--time COL)."
            choices = tuple(Choice(f"Count by {name}", "dated_by", name, file=part.entry.name) for name in dates)
            yield Objection("doubt", text, choices=choices)

    def _cells_line(self) -> Line:
        small = sum(int(table.small.sum()) for table in self.tables)
        dominated = sum(int(table.dominated.sum()) for table in self.tables)
        few = f"fewer than {FEWEST_IN_CELL} {PLURALS[self.unit]}"
        harms = []
        if small:
            harms.append(f"{small:,} {'holds' if small == 1 else 'hold'} {few}")
        if dominated:
            harms.append(f"in {dominated:,}, two people made nearly all the trips")
        sentence = f"No cell holds {few}."
        if harms:
            cells = sum(len(table.totals.table) for table in self.tables)
            sentence = f"Of {counted(cells, 'cell')}, {' and '.join(harms)}. That gives them away."
        return Line("Cells that give someone away", small + dominated, 0, sentence)

    def _membership_line(self) -> Line:
        membership = self.table.membership
        advantage = membership.with_a_reference
        knows = f"a {self.unit} tells whether it is"
        if self.unit == "person":
            knows = "a person's trace tells whether they are"
        sentence = f"Someone who knows {knows} counted with an advantage of {percent(advantage)}."
        limit = self.knowledge.budget.membership
        return Line("Membership advantage", advantage, limit, sentence)

    def _notes(self) -> Iterator[str]:
        release = self.release
        if len(self.source.parts) > 1:
            yield f"The {len(self.source.parts)} files are counted together, as one table."
        if isinstance(release.zones, Tiles):
            yield f"The positions are in local metres, so {release.zones.label} stand in for the hexagons."
        if release.span == "month" != release.counting.period:
            yield "The data gives only months, so those are the periods."
        elif release.span != release.counting.period:
            instead = "there is one period" if release.span else "its windows are the periods"
            yield f"The data has no dates, so {instead}."
        times = self.source.table.times
        if (
            release.private
            and any(table.span != "all" for table in release.tables)
            and times
            and isinstance(times.timezone, Offsets)
        ):
            yield "Under noise no clock is read off the data, so periods follow UTC. Set a time zone (--timezone)."

    @property
    def unprotected(self) -> Self:
        """The same cells, exact and with none hidden."""
        bare = self.release.counting.replace(k=1, epsilon=None)
        return self.under(self.release.controls.put("counts", bare))

    @property
    def adversary(self) -> str:
        public = ", and the totals that are public" if self.table.earlier or self.knowledge.facts.totals_public else ""
        who = f"Someone who knows where and when one {self.unit} was, and a population of the same kind{public}."
        if self.release.private:
            who = f"Anyone, even someone who knows all other {PLURALS[self.unit]} in the data."
        return " ".join([who, *self.table.limits])

    def chart(self) -> Chart:
        mechanism = self.release.summed.mechanism
        limit = mechanism.most_advantage if mechanism else self.knowledge.budget.membership
        return Chart("Membership advantage", ADVERSARIES, self.advantages, limit)

    def listings(self) -> list[Listing]:
        cells = Listing("Cells", pd.DataFrame(self._of_each_table), CELLS, private=self.release.private)
        advantages = pd.DataFrame({"knows": ADVERSARIES, "advantage": self.advantages})
        headings = {"knows": "The adversary", "advantage": "Advantage %"}
        noise = [listing for table in self.tables for listing in table.listings()]
        return [*noise, cells, Listing("Membership", advantages, headings, private=True)]

    @property
    def _of_each_table(self) -> list[dict[str, Any]]:
        return [table.own_figures() for table in self.tables]

    def figures(self) -> dict[str, Any]:
        each = self._of_each_table
        return self.table.figures() | {
            **{key: sum(table[key] for table in each) for key in CELLS},
            "tables": each,
            "membership_advantage": self.advantages[0],
            "budget": self.knowledge.budget.membership,
            "capped": self.release.summed.share_capped,
        }
