"""Co-location. Its adversary knows the release and its parameters, and names nobody.

`figures` has what the adversary finds. `objections`, `lines` and `wording` put that into words.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from riskcore.attacks.colocation import lines, objections, wording
from riskcore.attacks.colocation.figures import ColocationFigures
from riskcore.attacks.outcome import Chart, Listing, Measures
from riskcore.core.verdict import Objection


class Colocation(ColocationFigures):
    """Find the pairs of people who meet more often than their own habits explain."""

    key = "colocation"
    title = "Co-location"
    question = "Who meets whom?"
    form = "traces"
    tests = ("Inference",)

    def questions(self) -> Iterator[Objection]:
        return objections.to_routines(self)

    def deciding_measures(self) -> Measures:
        """Yield enough for the verdict.

        A pair's evidence is never above the published file's, so if that is quiet, `before` is not needed.
        """
        if self.after.is_quiet:
            yield from objections.to_the_lag(self)
            yield lines.NOBODY_EXPOSED
            yield from objections.to_each_file(self)
        else:
            yield from self.measures(with_notes=False)

    def measures(self, with_notes: bool = True) -> Measures:
        yield from objections.to_the_lag(self)
        for text in objections.doubts(self):
            yield Objection("doubt", text)
        yield from objections.to_coresidents(self)
        if with_notes:
            for text in objections.notes(self):
                yield Objection("note", text)
        yield from lines.budget_lines(self)
        yield from objections.to_each_file(self)

    @property
    def adversary(self) -> str:
        return wording.adversary(self)

    def named(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return wording.named(self, pairs)

    def file_by_file(self) -> Listing:
        return wording.file_by_file(self)

    def chart(self) -> Chart:
        return wording.chart(self)

    def listings(self) -> list[Listing]:
        return wording.listings(self)

    def figures(self, top: int = wording.LISTED_PAIRS) -> dict[str, Any]:
        return wording.as_json(self, top)
