"""Budget lines and objections to a verdict. Nothing else says "pass"."""

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from riskcore.core.stats import percent, wilson

Verdict = Literal["pass", "inconclusive", "fail"]
Effect = Literal["fail", "broken", "doubt", "note"]
SEVERITY: tuple[Verdict, ...] = ("pass", "inconclusive", "fail")
EFFECT_OF: dict[Verdict, Effect] = {"pass": "note", "inconclusive": "doubt", "fail": "fail"}
VERDICT_OF: dict[Effect, Verdict] = {"note": "pass", "doubt": "inconclusive", "broken": "inconclusive", "fail": "fail"}
USEFUL_SHARE = 0.5
NOTHING_LEFT = "The controls leave nothing to publish. Lower the suppression threshold."


@dataclass(frozen=True)
class Line:
    """A figure against its budget. The sentence names no person, supplier or position."""

    name: str
    value: float
    limit: float
    sentence: str
    trials: int | None = None  # for a share of a sample, which has an interval
    surely: bool = False  # an interval that straddles the budget does not count
    proven: bool = True  # if not, a figure over the budget is a doubt and not a fail
    discreet: str = ""  # the sentence for a report that circulates, where that has to say less

    def interval(self, value: float) -> tuple[float, float]:
        """Return the 95 % interval around a value of this figure. With no `trials`, it has no width."""
        return (value, value) if self.trials is None else wilson(min(value, 1), self.trials)

    @property
    def is_over(self) -> bool:
        """Whether the figure is surely over its budget."""
        return self.interval(self.value)[0] > self.limit

    @property
    def load(self) -> float:
        """The figure as a multiple of its budget, so that all lines compare. Where none is allowed, one is twice."""
        value = self.interval(self.value)[0] if self.surely else self.value
        if self.limit:
            return value / self.limit
        return 1 + value if value else 0

    @property
    def brief(self) -> str:
        """Its figure, and then its name."""
        is_share = 0.001 <= self.limit < 1 and self.value <= 1
        number = f"{self.value:,.0f}" if self.value >= 10 else f"{self.value:.2g}"
        return f"{percent(self.value) if is_share else number} {self.name[:1].lower()}{self.name[1:]}"

    @property
    def marginal(self) -> bool:
        """Whether another draw of the mask, a twentieth and two standard errors worse, would not be within budget."""
        if self.trials is None:
            return False
        low, high = self.interval(1.05 * self.value + 2 * math.sqrt(self.value * (1 - self.value) / self.trials))
        return (low if self.surely else high) > self.limit


@dataclass(frozen=True)
class Question:
    """Something that only the reviewer can know. `--confirm` takes its `key`, and the report lists its `statement`."""

    key: str
    statement: str

    def asked(self, why: str) -> "Objection":
        """Return the doubt that stands until the reviewer confirms the statement."""
        text = f"{why} To pass, confirm that {self.statement} (--confirm {shlex.quote(self.key)})."
        return Objection("doubt", text, question=self)

    def answered(self) -> "Objection":
        """Return the note that takes the doubt's place once the reviewer has confirmed the statement."""
        return Objection("note", f"The reviewer confirms that {self.statement}.", question=self)


@dataclass(frozen=True)
class Choice:
    """An answer that changes how a `file` is read: it gives one setting of its layout a value, or a column a role."""

    words: str
    setting: str
    value: object
    column: str | None = None
    file: str = ""

    @classmethod
    def of_role(cls, words: str, column: str, role: str) -> "Choice":
        return cls(words, "columns", role, column)


@dataclass(frozen=True)
class Objection:
    """Something said against a release, or about it.

    `broken` means that the attack tested nothing. A `doubt` stops a pass, and a `note` stops nothing.
    """

    effect: Effect
    text: str
    columns: tuple[str, ...] = ()  # withholding these would answer it
    discreet: str = ""
    question: Question | None = None
    by_chance: bool = False  # it rests on one draw of noise, so a preview's says nothing of an export's
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Finding:
    """A verdict with its reason in one plain sentence."""

    verdict: Verdict
    reason: str
    discreet_reason: str
    warnings: tuple[str, ...]
    lines: tuple[Line, ...]
    objections: tuple[Objection, ...]

    def along_with(self, further: Iterable[Objection]) -> "Finding":
        """Return the finding with further objections. The gravest gives the reason, if it worsens the verdict."""
        objections = sorted(dict.fromkeys([*self.objections, *further]), key=_gravity)
        if objections and worst([self.verdict, VERDICT_OF[objections[0].effect]]) != self.verdict:
            return _finding(objections[0], self.lines, objections)
        return replace(self, warnings=_warnings(objections, self.reason), objections=tuple(objections))


def _finding(cause: Objection, lines: Sequence[Line], objections: Sequence[Objection]) -> Finding:
    """Return the finding whose verdict and reason are those of its `cause`."""
    return Finding(
        verdict=VERDICT_OF[cause.effect],
        reason=cause.text,
        discreet_reason=cause.discreet or cause.text,
        warnings=_warnings(objections, cause.text),
        lines=tuple(lines),
        objections=tuple(objections),
    )


def _warnings(objections: Iterable[Objection], reason: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(objection.text for objection in objections if objection.text != reason))


def _gravity(objection: Objection) -> int:
    """Return a key that sorts the gravest first."""
    return get_args(Effect).index(objection.effect)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of the verdicts. With none, nothing is known."""
    return max(verdicts, key=SEVERITY.index, default="inconclusive")


def judge(measures: Iterable[Line | Objection], *, kept: float | None = 1) -> Finding:
    """Return the verdict on these measures. The reason for a pass is the first line.

    Measures are taken until a line fails, so the costly ones should come last. `kept` is None for totals.
    """
    if kept == 0:
        measures = [Objection("broken", NOTHING_LEFT)]
    objections: list[Objection] = []
    lines: list[Line] = []
    for measure in measures:
        if isinstance(measure, Objection):
            objections.append(measure)
            continue
        if any(objection.effect == "broken" for objection in objections):
            break
        lines.append(measure)
        breach = _breach(measure)
        if breach and breach.effect == "fail":
            objections.insert(0, breach)
            break
        if breach:
            objections.append(breach)
    objections.sort(key=_gravity)
    if objections and objections[0].effect != "note":
        return _finding(objections[0], lines, objections)
    if kept is not None and kept < USEFUL_SHARE:
        objections.append(
            Objection("note", f"Only {percent(kept)} of the data is kept. Deleting data passes any test.")
        )
    return _finding(Objection("note", lines[0].sentence, discreet=lines[0].discreet), lines, objections)


def _breach(line: Line) -> Objection | None:
    """Return the objection to a figure that is over its budget, or may be."""
    low, high = line.interval(line.value)
    if low > line.limit:
        return Objection("fail" if line.proven else "doubt", line.sentence, discreet=line.discreet)
    if high > line.limit and not line.surely:
        between = f"With {line.trials:,} tried, the true rate lies between {percent(low)} and {percent(high)}"
        return Objection("doubt", f"{line.sentence} {between}, on both sides of the budget of {percent(line.limit)}.")
    return None
