"""The join. Its adversary holds named targets with a position and some attributes, and knows the mask.

`tables` has what is compared and `figures` what comes of it. `objections`, `rates` and `wording` put that into words.
"""

from collections.abc import Iterator
from typing import Any

from riskcore.attacks.join import gaps, objections, rates, wording
from riskcore.attacks.join.figures import JoinFigures
from riskcore.attacks.join.inference import harmless_values
from riskcore.attacks.outcome import Chart, Listing, Measures
from riskcore.attacks.questions import harmless_question
from riskcore.attacks.risk import Rate
from riskcore.core.verdict import Objection
from riskcore.io.parts import Part
from riskcore.io.roles import match_column


class Join(JoinFigures):
    """Name published records by matching them with a table of people whose addresses and attributes are known."""

    key = "join"
    title = "Join"
    question = "Who can be named?"
    form = "points"

    @property
    def what_if(self) -> bool:
        return self.release.altered or not self.knows_the_radius

    def columns(self, part: Part) -> set[str]:
        return super().columns(part) | {name for name in part.layout.all("attribute") if match_column(name, self.known)}

    def mismatches(self) -> Iterator[Objection]:
        return objections.to_the_tables(self)

    def measures(self) -> Measures:
        yield from objections.to_the_tables(self)
        yield from objections.to_the_attack(self)
        if not self.knows_the_radius:
            yield from objections.to_the_attack(self.informed)
        for value in sorted(harmless_values(self)):
            yield harmless_question(value).answered()
        yield from self.four_questions()

    def questions(self) -> Iterator[Objection]:
        return gaps.questions(self)

    def rates(self) -> Iterator[Rate]:
        yield from rates.rates(self)
        if not self.knows_the_radius:  # a wrong guess protects nobody from an adversary who knows
            yield from rates.rates(self.informed)

    @property
    def adversary(self) -> str:
        return wording.adversary(self)

    @property
    def step_names(self) -> list[str]:
        return wording.step_names(self)

    @property
    def every_attack(self) -> list[dict[str, Any]]:
        return wording.every_attack(self)

    def chart(self) -> Chart:
        return wording.chart(self)

    def listings(self) -> list[Listing]:
        return wording.listings(self)

    def figures(self) -> dict[str, Any]:
        return wording.as_json(self)
