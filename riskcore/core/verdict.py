"""Budget lines and objections to a verdict. Nothing else says "pass"."""

import math
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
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
        return (value, value) if self.trials is None else wilson(min(value, 1), self.trials)

    @property
    def is_over(self) -> bool:
        """Whether the figure is surely over its budget."""
        return self.interval(self.value)[0] > self.limit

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
        return Objection("note", f"The reviewer confirms that {self.statement}.", question=self)


@dataclass(frozen=True)
class Objection:
    """`broken` means that the attack tested nothing. A `doubt` stops a pass, and a `note` stops nothing."""

    effect: Effect
    text: str
    columns: tuple[str, ...] = ()  # withholding these would answer it
    discreet: str = ""
    question: Question | None = None
    by_chance: bool = False  # it rests on one draw of noise, so a preview's says nothing of an export's


@dataclass(frozen=True)
class Finding:
    """A verdict with its reason in one plain sentence."""

    verdict: Verdict
    reason: str
    discreet_reason: str
    warnings: tuple[str, ...]
    lines: tuple[Line, ...]
    objections: tuple[Objection, ...]

    def along_with(self, more: Iterable[Objection]) -> "Finding":
        """Return the finding with further objections. The gravest gives the reason, if it worsens the verdict."""
        objections = tuple(sorted(dict.fromkeys([*self.objections, *more]), key=_gravity))
        verdict, reason, discreet = self.verdict, self.reason, self.discreet_reason
        if objections and worst([verdict, VERDICT_OF[objections[0].effect]]) != verdict:
            cause = objections[0]
            verdict, reason, discreet = VERDICT_OF[cause.effect], cause.text, cause.discreet or cause.text
        warnings = tuple(dict.fromkeys(one.text for one in objections if one.text != reason))
        return Finding(verdict, reason, discreet, warnings, self.lines, objections)


def _gravity(objection: Objection) -> int:
    return get_args(Effect).index(objection.effect)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=SEVERITY.index, default="inconclusive")


def judge(measures: Iterable[Line | Objection], *, kept: float | None = 1) -> Finding:
    """Return the verdict on these measures. The reason for a pass is the first line.

    Measures are taken until a line fails, so the costly ones should come last. `kept` is None for totals.
    """
    found: list[Objection] = []
    lines: list[Line] = []
    for measure in [Objection("broken", NOTHING_LEFT)] if kept == 0 else measures:
        if isinstance(measure, Objection):
            found.append(measure)
        elif any(one.effect == "broken" for one in found):
            break
        else:
            lines.append(measure)
            breach = _breach(measure)
            if breach and breach.effect == "fail":
                found.insert(0, breach)
                break
            found += [breach] if breach else []
    found.sort(key=_gravity)
    if found and found[0].effect != "note":
        cause = found[0]
    else:
        cause = Objection("note", lines[0].sentence, discreet=lines[0].discreet)
        if kept is not None and kept < USEFUL_SHARE:
            found.append(Objection("note", f"Only {percent(kept)} of the data is kept. Deleting data passes any test."))
    warnings = tuple(dict.fromkeys(one.text for one in found if one.text != cause.text))
    return Finding(
        VERDICT_OF[cause.effect], cause.text, cause.discreet or cause.text, warnings, tuple(lines), tuple(found)
    )


def _breach(line: Line) -> Objection | None:
    low, high = line.interval(line.value)
    if low > line.limit:
        return Objection("fail" if line.proven else "doubt", line.sentence, discreet=line.discreet)
    if high > line.limit and not line.surely:
        between = f"With {line.trials:,} tried, the true rate lies between {percent(low)} and {percent(high)}"
        return Objection("doubt", f"{line.sentence} {between}, on both sides of the budget of {percent(line.limit)}.")
    return None
