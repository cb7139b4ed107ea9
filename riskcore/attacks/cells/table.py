"""The attacks that counts and a ledger's totals both face, and the budget of a table under noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from riskcore.attacks.cells import differencing
from riskcore.attacks.cells.membership import Membership
from riskcore.attacks.cells.stack import Stack
from riskcore.attacks.outcome import Knowledge, Listing, Measures
from riskcore.attacks.questions import differences_question
from riskcore.core.cache import cached_property
from riskcore.core.settings import Span
from riskcore.core.stats import Array, counted, percent
from riskcore.core.verdict import Line, Objection
from riskcore.core.zones import Zones
from riskcore.io.parts import Part
from riskcore.kinds.counts.reader import LABELS
from riskcore.protect.cells import FEWEST_IN_CELL, PLURALS
from riskcore.protect.noise import Mechanism
from riskcore.protect.totals import CellTable

INTERNAL = "A point about the source is left to the internal report."
NOISE = {
    "unit": "Protects one",
    "epsilon": "ε",
    "delta": "δ",
    "noise": "Noise",
    "scale": "Its scale",
    "margin": "19 figures in 20",
    "cells": "Cells published",
    "bound": "Most advantage %",
}


@dataclass(frozen=True, eq=False)
class TableAttack:
    """Attacks on a table, by someone who knows what one contributor put in, and holds whatever is public already."""

    totals: CellTable
    knowledge: Knowledge
    zones: Zones | None = None
    span: Span | None = None
    owner: str = ""  # the column that stands for a contributor, in words
    beside: tuple[tuple[CellTable, Span | None], ...] = ()  # the other tables of its release

    @cached_property
    def small(self) -> Array:
        """The published cells of too few contributors. Noise leaves none."""
        return self._exact & (self.totals.cells.contributors < FEWEST_IN_CELL)

    @cached_property
    def dominated(self) -> Array:
        """The other published cells that two contributors make up nearly all of."""
        return self._exact & self.totals.cells.dominated & ~self.small

    @property
    def telling(self) -> Array:
        """The cells that give someone away, in any of these ways."""
        return np.asarray(self.small | self.dominated | self.subtracted.recovered | self.subtracted.beside)

    @property
    def _exact(self) -> Array:
        return self.totals.shown & (self.totals.mechanism is None)

    @cached_property
    def earlier(self) -> dict[Part, list[differencing.Sums]]:
        """Each public table of the same kind, lined up with this one."""
        sides = {"buyer", "category"} if "buyer" in self.totals.cells.keys else {"zone", "start_zone", "end_zone"}
        lined_up = {}
        for part in self.knowledge.side_tables:
            if part.entry.kind == "earlier_counts":
                _intake, table = part.table
                if set(LABELS).intersection(table.columns) <= sides:
                    lined_up[part] = list(differencing.compared(self.totals, table, self.zones, self.span))
        return lined_up

    def differences(self, totals_public: bool) -> differencing.Differences:
        """Return what subtraction gives away, with or without the table's own totals. Noise leaves it nothing."""
        public = [sums for of_table in self.earlier.values() for sums in of_table]
        for other, span in self.beside:
            if other.cells.measure == self.totals.cells.measure and other.mechanism is None and len(other.table):
                sibling = differencing.as_public(other, span)
                public += differencing.compared(self.totals, sibling, self.zones, self.span)
        if totals_public:
            public += differencing.margins(self.totals.cells)
        return differencing.differences(self.totals, [] if self.totals.mechanism else public)

    @cached_property
    def subtracted(self) -> differencing.Differences:
        """What subtraction gives away, from what the review says is public."""
        return self.differences(self.knowledge.facts.totals_public)

    @cached_property
    def membership(self) -> Membership:
        return Membership(Stack.of([self.totals, *(other for other, _ in self.beside)]), self.knowledge.seed)

    @property
    def limits(self) -> list[str]:
        """What the verdict takes for granted, in sentences. Under noise, none rests on the source's rows."""
        unit = self.totals.cells.unit
        totals_public = self.knowledge.facts.totals_public
        sentences = []
        if unit in ("trip", "record"):
            sentences.append(f"Nothing says whose each {unit} is, so one {unit} is protected, and not a person.")
        if self.totals.mechanism:
            if self.earlier or totals_public:
                sentences.append("ε covers this table alone, and not the exact figures that are public beside it.")
        elif not totals_public and not self.totals.shown.all():
            sentences.append("The table's own totals are taken to stay unpublished.")
        return sentences

    def by_subtraction(self, source: Sequence[Part], others: Sequence["TableAttack"] = ()) -> Measures:
        """Yield what follows from the tables that are public already, and from the release's `others`.

        `source` has the files behind them.
        """
        differences = max((attack.subtracted for attack in (self, *others)), key=lambda found: found.count)
        for part in self.earlier:
            if not any((sums.group >= 0).any() for attack in (self, *others) for sums in attack.earlier.get(part, ())):
                text = f"{part.name} shares no cell with this table, so nothing was subtracted."
                yield Objection("doubt", f"{text} Check its names and periods. If it is of other data, remove it.")
        harms = []
        if differences.recovered.any():
            harms.append(f"recovers {counted(int(differences.recovered.sum()), 'hidden cell')}")
        if differences.small:
            harms.append(f"leaves just one {self.totals.cells.unit} or two in {counted(differences.small, 'place')}")
        result = f"{' and '.join(harms)}. Noise stops that." if harms else "gives nobody away."
        public = "the other tables, or what is already public," if others else "what is already public"
        yield Line("Given away by subtraction", differences.count, 0, f"Subtracting from {public} {result}")
        if differences.unexplained:
            differ = f"Public figures differ from {counted(differences.unexplained, 'total')}"
            why = f"{differ}, and the source can't say whose payments make up each difference."
            yield differences_question([*source, *self.earlier]).asked(why)

    def under_noise(self, mechanism: Mechanism) -> Measures:
        """Yield the measures of a table under noise. Nothing in them that circulates is a figure about the source."""
        budget = self.knowledge.budget
        unit = self.totals.cells.unit
        tables = [self.totals, *(other for other, _ in self.beside)]
        if any(map(_too_exact, tables)):
            yield Objection("fail", "The file holds far more exact counts than its noise would leave. Export it again.")
        if unit in ("person", "supplier"):  # whatever the share, or the note itself would tell of it
            capped = percent(self.totals.share_capped)
            text = f"The cap leaves out {capped} of what was put in. Where figures run low, compare their shares."
            yield Objection("note", text, discreet="A cap makes figures run low. Compare their shares.")
        yield self._epsilon_line(mechanism)
        sentence = f"The chance that ε does not hold, δ, is {mechanism.delta:.2g}. The budget is {budget.delta:g}."
        yield Line("Chance of failure δ", mechanism.delta, budget.delta, sentence)
        if not all(table.shown.any() for table in tables):
            larger = "withhold the categories" if unit == "supplier" else "take larger zones or longer periods"
            text = f"No figure stands out from the noise. Lower the cap or the threshold, or {larger}."
            yield Objection("broken", text, by_chance=True)

    def _epsilon_line(self, mechanism: Mechanism) -> Line:
        limit = self.knowledge.budget.epsilon
        unit = self.totals.cells.unit
        most = percent(mechanism.most_advantage)
        named = f", as {self.owner} names them," if self.owner else ""
        bound = f"nobody can tell whether one {unit}{named} is in the data with an advantage over {most}"
        over = f", but the budget is ε = {limit:g}" if mechanism.epsilon > limit else ""
        sentence = f"With noise at ε = {mechanism.epsilon:g}, {bound}{over}."
        gain = percent(self.membership.knowing_everyone_else)
        measured = f"Someone who knows all other {PLURALS[unit]} gains {gain}."
        return Line("Privacy loss ε", mechanism.epsilon, limit, f"{sentence} {measured}", discreet=sentence)

    def listings(self) -> Iterator[Listing]:
        """Yield the parameters of the noise, if there is any."""
        mechanism = self.totals.mechanism
        if mechanism is None:
            return
        row = {
            "unit": self.totals.cells.unit,
            "epsilon": f"{mechanism.epsilon:g}",
            "delta": f"{mechanism.delta:.2g}",
            "noise": mechanism.name,
            "scale": f"{mechanism.scale:,.4g}",
            "margin": f"± {mechanism.margin:,}",
            "cells": "Every one on a public list" if mechanism.threshold is None else f"Over {mechanism.threshold:,}",
            "bound": mechanism.most_advantage,
        }
        yield Listing("Differential privacy", pd.DataFrame([row]), NOISE)

    def own_figures(self) -> dict[str, Any]:
        """Return those of its figures in which the tables of one release differ."""
        mechanism = self.totals.mechanism
        return {
            "cells": len(self.totals.table),
            "hidden_cells": int(np.count_nonzero(~self.totals.shown)),
            "small_cells": int(self.small.sum()),
            "dominated_cells": int(self.dominated.sum()),
            "given_away_by_subtraction": self.subtracted.count,
            "cap": self.totals.bound.cells if mechanism else None,
            "noise_scale": mechanism.scale if mechanism else None,
            "noise_margin": mechanism.margin if mechanism else None,
            "noise_threshold": mechanism.threshold if mechanism else None,
        }

    def figures(self) -> dict[str, Any]:
        """Return its part of the JSON."""
        mechanism = self.totals.mechanism
        return self.own_figures() | {
            "protects": self.totals.cells.unit,
            "epsilon": mechanism.epsilon if mechanism else None,
            "delta": mechanism.delta if mechanism else None,
            "noise": mechanism.name.lower() if mechanism else None,
            "advantage_bound": mechanism.most_advantage if mechanism else None,
            "advantage_knowing_everyone_else": self.membership.knowing_everyone_else,
        }


def _too_exact(totals: CellTable) -> bool:
    """Return whether so many figures are the true ones that the noise must have gone missing.

    Even above a threshold, Laplace noise lands on any one value less often than 1 − exp(−1 / scale). Gaussian noise
    falls off faster, and is allowed twice that.
    """
    mechanism = totals.mechanism
    assert mechanism is not None
    exact = int((totals.found[totals.shown] == totals.cells.values[totals.shown]).sum())
    chance = -math.expm1(-(2 if mechanism.gaussian else 1) / mechanism.scale)
    return bool(special.bdtrc(exact - 1, totals.shown.sum(), chance) < 1e-9)
