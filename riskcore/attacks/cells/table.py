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
NOISE = {"unit": "Protects one", "epsilon": "ε", "delta": "δ", "scale": "Scale of the noise"}
NOISE |= {"cells": "Cells published", "bound": "Most advantage %"}


@dataclass(frozen=True, eq=False)
class TableAttack:
    totals: CellTable
    knowledge: Knowledge
    zones: Zones | None = None
    span: Span | None = None

    @cached_property
    def small(self) -> Array:
        """The published cells of too few contributors. Noise leaves none."""
        return self._exact & (self.totals.cells.contributors < FEWEST_IN_CELL)

    @cached_property
    def dominated(self) -> Array:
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
        kind = {"buyer", "category"} if "buyer" in self.totals.cells.keys else {"zone", "start_zone", "end_zone"}
        parts = [part for part in self.knowledge.side_tables if part.entry.kind == "earlier_counts"]
        return {
            part: list(differencing.compared(self.totals, part.table[1], self.zones, self.span))
            for part in parts
            if set(LABELS).intersection(part.table[1].columns) <= kind
        }

    def differences(self, totals_public: bool) -> differencing.Differences:
        public = [sums for its in self.earlier.values() for sums in its]
        public += differencing.margins(self.totals.cells) if totals_public else []
        return differencing.differences(self.totals, [] if self.totals.mechanism else public)

    @cached_property
    def subtracted(self) -> differencing.Differences:
        return self.differences(self.knowledge.facts.totals_public)

    @cached_property
    def membership(self) -> Membership:
        return Membership(self.totals, self.knowledge.seed)

    @property
    def limits(self) -> list[str]:
        """What the verdict takes for granted, in sentences. Under noise, none rests on the source's rows."""
        unit, totals_public = self.totals.cells.unit, self.knowledge.facts.totals_public
        found = []
        if unit in ("trip", "record"):
            found.append(f"Nothing says whose each {unit} is, so one {unit} is protected, and not a person.")
        if self.totals.mechanism:
            if self.earlier or totals_public:
                found.append("ε covers this table alone, and not the exact figures that are public beside it.")
        elif not totals_public and not self.totals.shown.all():
            found.append("The table's own totals are taken to stay unpublished.")
        return found

    def by_subtraction(self, source: Sequence[Part]) -> Measures:
        """Yield what follows from the tables that are public already. `source` has the files behind this one."""
        found, unit = self.subtracted, self.totals.cells.unit
        for part, sums in self.earlier.items():
            if not any((one.group >= 0).any() for one in sums):
                text = f"{part.name} shares no cell with this table, so nothing was subtracted."
                yield Objection("doubt", f"{text} Check its names and periods. If it is of other data, remove it.")
        ways = [f"recovers {counted(int(found.recovered.sum()), 'hidden cell')}"] if found.recovered.any() else []
        ways += [f"leaves just one {unit} or two in {counted(found.small, 'place')}"] if found.small else []
        sentence = f"Subtracting from what is already public {' and '.join(ways) or 'gives nobody away'}."
        yield Line("Given away by subtraction", found.count, 0, sentence + (" Noise stops that." if ways else ""))
        if found.unexplained:
            differ = f"Public figures differ from {counted(found.unexplained, 'total')}"
            why = f"{differ}, and the source can't say whose payments make up each difference."
            yield differences_question([*source, *self.earlier]).asked(why)

    def under_noise(self, mechanism: Mechanism) -> Measures:
        """Nothing here that circulates is a figure about the source."""
        budget, unit = self.knowledge.budget, self.totals.cells.unit
        if self._too_exact(mechanism):
            yield Objection("fail", "The file holds far more exact counts than its noise would leave. Export it again.")
        if unit in ("person", "supplier"):  # whatever the share, or the note itself would tell of it
            capped = percent(self.totals.share_capped)
            text = f"The cap leaves out {capped} of what was put in. Where figures run low, compare their shares."
            yield Objection("note", text, discreet="A cap makes figures run low. Compare their shares.")
        most = percent(mechanism.most_advantage)
        bound = f"nobody can tell whether one {unit} is in the data with an advantage over {most}"
        over = f", but the budget is ε = {budget.epsilon:g}" if mechanism.epsilon > budget.epsilon else ""
        sentence = f"With noise at ε = {mechanism.epsilon:g}, {bound}{over}."
        measured = (
            f" Someone who knows all other {PLURALS[unit]} gains {percent(self.membership.knowing_everyone_else)}."
        )
        yield Line("Privacy loss ε", mechanism.epsilon, budget.epsilon, sentence + measured, discreet=sentence)
        sentence = f"The chance that ε does not hold, δ, is {mechanism.delta:.2g}. The budget is {budget.delta:g}."
        yield Line("Chance of failure δ", mechanism.delta, budget.delta, sentence)
        if not self.totals.shown.any():
            larger = "withhold the categories" if unit == "supplier" else "take larger zones or longer periods"
            text = f"No figure stands out from the noise. Lower the cap or the threshold, or {larger}."
            yield Objection("broken", text, by_chance=True)

    def _too_exact(self, mechanism: Mechanism) -> bool:
        """Even above a threshold, noise lands on any one value less often than 1 − exp(−1 / scale)."""
        shown = self.totals.shown
        exact = int((self.totals.found[shown] == self.totals.cells.values[shown]).sum())
        return bool(special.bdtrc(exact - 1, shown.sum(), -math.expm1(-1 / mechanism.scale)) < 1e-9)

    def listings(self) -> Iterator[Listing]:
        if mechanism := self.totals.mechanism:
            which = "Every one on a public list" if mechanism.threshold is None else f"Over {mechanism.threshold:,}"
            row = {
                "unit": self.totals.cells.unit,
                "epsilon": f"{mechanism.epsilon:g}",
                "delta": f"{mechanism.delta:.2g}",
            }
            row |= {"scale": f"{mechanism.scale:,.4g}", "cells": which}
            yield Listing("Differential privacy", pd.DataFrame([row]).assign(bound=mechanism.most_advantage), NOISE)

    def figures(self) -> dict[str, Any]:
        mechanism = self.totals.mechanism
        return {
            "cells": len(self.totals.table),
            "hidden_cells": int(np.count_nonzero(~self.totals.shown)),
            "small_cells": int(self.small.sum()),
            "dominated_cells": int(self.dominated.sum()),
            "given_away_by_subtraction": self.subtracted.count,
            "protects": self.totals.cells.unit,
            "epsilon": mechanism and mechanism.epsilon,
            "delta": mechanism and mechanism.delta,
            "noise_scale": mechanism and mechanism.scale,
            "noise_threshold": mechanism and mechanism.threshold,
            "advantage_bound": mechanism and mechanism.most_advantage,
            "advantage_knowing_everyone_else": self.membership.knowing_everyone_else,
        }
