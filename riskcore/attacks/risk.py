"""The four questions that every release of rows must answer, and their budget lines.

An attack yields a `Rate` for each way in which its adversary can try. Everything else is decided here: which rate
answers a question, what its budget is, when it fails, and how it is put into words.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from riskcore.core.settings import Budget
from riskcore.core.stats import in_100, percent
from riskcore.core.verdict import Line, Objection, Question, Verdict, judge

Key = Literal["picked_out", "guessed", "worst_group", "worst_group_guessed", "inferred"]


class Asked(NamedTuple):
    """A question under its plain `name`, with the one of the regulator's three tests that it answers."""

    name: str
    question: str
    test: str


QUESTIONS: dict[Key, Asked] = {
    "picked_out": Asked("Picked out", "For how many is just one candidate left?", "Singling out"),
    "guessed": Asked("Guessed", "How often is the best guess right?", "Linkability"),
    "worst_group": Asked("Worst off", "How many are picked out in the worst area, hour or group?", "Singling out"),
    "inferred": Asked("Learnt", "For how many do the candidates give something private away?", "Inference"),
}
NAMES: dict[Key, str] = {key: asked.name for key, asked in QUESTIONS.items()}
NAMES["worst_group_guessed"] = "Worst off, by guessing"
OF_EVERYONE: tuple[Key, ...] = (
    "picked_out",
    "guessed",
)  # the others fail only when surely over, and are never in doubt


@dataclass(frozen=True)
class Rate:
    """How often one adversary succeeds in one way.

    `trials` is how many were tried. A ledger's shares are a census, and have none. A rate that is not `proven` rests on
    an estimate, so it can stop a pass but not fail one.
    """

    key: Key
    value: float
    trials: int | None
    who: str  # the subject of a sentence: "Someone who saw a trip start"
    unit: str = "people"
    about: str = ""  # what follows the amount: "in Brooklyn"
    secret: str = ""  # what is learnt: "the other end of"
    aside: str = ""  # what ends the sentence: ", with spellings merged"
    remark: str = ""  # a further sentence
    proven: bool = True
    surely: bool = False  # it fails only when surely over, although it is of everyone
    answers: bool = True  # if not, it can fail, but is too rough to stand as the question's answer
    unless: Question | None = None  # over the budget, it asks this and does not fail
    quotes_words: bool = False  # it quotes a cell of several words, which could be a name that no list knows
    discreet: str = ""  # the sentence for a report that circulates, where that has to say less

    @property
    def sentence(self) -> str:
        amount = f"{in_100(self.value)} {self.unit}"
        if self.trials is None:
            amount = f"{percent(self.value)} of {self.unit}"
        verb = "picks out"
        if self.key in ("guessed", "worst_group_guessed"):
            verb = "guesses right for"
        elif self.key == "inferred":
            verb = f"learns {self.secret}"
        claim = " ".join(filter(None, [self.who, verb, amount, self.about]))
        return f"{claim}{self.aside}. {self.remark}".strip()

    def unquoted(self) -> "Rate":
        """Return the rate in words that quote no such cell."""
        if not self.quotes_words:
            return self
        if self.key == "inferred":
            return replace(self, secret="one sensitive value of", remark="")
        return replace(self, about="who share one value of a column")


@dataclass(frozen=True)
class Limits:
    """The most that each question may come to."""

    picked_out: float
    guessed: float
    worst_group: float

    @classmethod
    def of(cls, budget: Budget) -> "Limits":
        return cls(budget.pi_unique, budget.pi_guess, budget.pi_unique_area)

    @classmethod
    def following(cls, picked_out: float, budget: Budget) -> "Limits":
        """Return the limits of an attack that has one budget to set. Raising it past the others raises them too."""
        return cls(picked_out, max(budget.pi_guess, picked_out), max(budget.pi_unique_area, picked_out))

    def line(self, rate: Rate) -> Line:
        """Return the rate against its budget."""
        limit = {
            "picked_out": self.picked_out,
            "guessed": self.guessed,
            "worst_group": self.worst_group,
            "worst_group_guessed": min(max(2 * self.guessed, self.worst_group), 1),
            "inferred": self.picked_out,
        }[rate.key]
        sentence = rate.sentence
        if rate.key in ("guessed", "worst_group_guessed"):
            sentence += f" Such guessing has a budget of {percent(limit)}."
        surely = rate.surely or rate.key not in OF_EVERYONE
        return Line(NAMES[rate.key], rate.value, limit, sentence, rate.trials, surely, rate.proven, rate.discreet)


def budget_lines(rates: Iterable[Rate], limits: Limits) -> Iterator[Line | Objection]:
    """Yield each question's highest rate as a line, and any other rate that is over its budget or near it.

    A rate that fails is yielded at once. So an attack gives its cheapest rates first, and a release that has already
    failed waits for no costlier attack.
    """
    lines: dict[str, list[Line]] = {name: [] for name in NAMES.values()}
    for rate in rates:
        line = limits.line(rate)
        if line.is_over and rate.unless:
            yield rate.unless.asked(rate.sentence)
            continue
        if line.is_over and line.proven:
            yield line
        if rate.answers or line.marginal:
            lines[line.name].append(line)
    for of_one_question in lines.values():
        ranked = sorted(of_one_question, key=lambda line: -line.value)
        yield from ranked[:1]
        yield from (line for line in ranked[1:] if line.marginal)


@dataclass(frozen=True)
class Row:
    """One question with the `line` that answers it, and any that stands `beside` that."""

    asked: Asked
    line: Line
    beside: Line | None

    @property
    def lines(self) -> list[Line]:
        return [self.line, self.beside] if self.beside else [self.line]

    @property
    def verdict(self) -> Verdict:
        return judge(self.lines).verdict


@dataclass(frozen=True)
class Risk:
    """The answer to each question that applies: the line of its highest rate."""

    answers: dict[Key, Line]

    @classmethod
    def of(cls, rates: Iterable[Rate], limits: Limits) -> "Risk":
        """Return the answers that these rates give. One is proven if any rate proves that it is over its budget."""
        highest: dict[Key, Line] = {}
        proven_over = set()
        for rate in rates:
            line = limits.line(rate)
            if line.proven and line.is_over:
                proven_over.add(rate.key)
            counts = rate.answers or line.is_over
            if counts and (rate.key not in highest or line.value > highest[rate.key].value):
                highest[rate.key] = line
        highest |= {key: replace(highest[key], proven=True) for key in proven_over}
        return cls({key: highest[key] for key in NAMES if key in highest})

    def rows(self) -> Iterator[Row]:
        """Yield each question that applies with its answer. The worst group's guessing is part of its answer."""
        for key, asked in QUESTIONS.items():
            if key in self.answers:
                beside = self.answers.get("worst_group_guessed") if key == "worst_group" else None
                yield Row(asked, self.answers[key], beside)

    def figures(self) -> dict[str, float | None]:
        """Return the four figures for the JSON, with None for a question that does not apply."""
        return {key: self.answers[key].value if key in self.answers else None for key in QUESTIONS}
