"""What every attack gives, so that the overview, the report, the JSON and the search need not know which it was."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import pandas as pd

from riskcore.attacks.risk import Limits, Rate, budget_lines
from riskcore.attacks.unread import with_unread
from riskcore.core.cache import F, cached
from riskcore.core.errors import InputError
from riskcore.core.settings import Adversary, Budget, Facts, Meetings
from riskcore.core.stats import percent
from riskcore.core.verdict import Finding, Line, Objection, judge
from riskcore.io.file_types import FileKind
from riskcore.io.parts import Part
from riskcore.kinds import Form
from riskcore.protect import protect
from riskcore.protect.controls import DatasetControls
from riskcore.protect.release import Release
from riskcore.protect.source import Source

R = TypeVar("R", bound=Release[Any])
Measures = Iterator[Line | Objection]


@dataclass(frozen=True)
class Knowledge:
    """What the adversaries know, and what they may get. `origin` is the source of an exported release, if at hand."""

    seed: int
    budget: Budget
    adversary: Adversary
    facts: Facts
    meetings: Meetings
    side_tables: tuple[Part, ...] = ()
    origin: Source[Any] | None = None
    exported: bool = False  # Riskcore's own export made the release
    thinned: bool = False  # that export removed rows
    promised_k: int = 1  # the threshold that it applied

    def side_table(self, kind: FileKind) -> Any:
        """Return the one side table of a kind, or None."""
        tables = [part.table for part in self.side_tables if part.entry.kind == kind]
        if len(tables) > 1:
            raise InputError(f"A review takes one file of the kind '{kind}'. Put the rows in one file.")
        return next(iter(tables), None)


@dataclass(frozen=True)
class Chart:
    """An attack's main picture. `behind` counts the pairs or suppliers behind each value, where they may be few."""

    measure: str
    labels: Sequence[str]
    values: Sequence[float]
    limit: float
    shares: bool = True
    behind: Sequence[int] | None = None
    judged: int | None = None  # of a curve's steps, how many the verdict's adversary knows

    def topped_by(self, finding: Finding) -> float | None:
        """Return the verdict's figure, if it is notably above the curve's, which is a plain count of all targets."""
        if not self.judged:
            return None
        best = max((line.value for line in finding.lines if line.name == self.measure), default=0)
        drawn = max(self.values[: self.judged])
        return best if best > drawn + 0.005 or best > self.limit >= drawn else None

    def text(self, value: float) -> str:
        return percent(value) if self.shares else f"{value:.1f}"


@dataclass(frozen=True, eq=False)
class Listing:
    """Some columns of a table under headings. One that ends in % marks a share. A `private` one singles people out."""

    title: str
    rows: pd.DataFrame
    headings: Mapping[str, str]
    private: bool = False

    def texts(self) -> pd.DataFrame:
        """Return the table as it is printed."""
        rows = self.rows.reindex(columns=list(self.headings))
        columns = {
            heading.removesuffix(" %"): [_cell_text(cell, heading.endswith(" %")) for cell in rows[name]]
            for name, heading in self.headings.items()
        }
        return pd.DataFrame(columns)


def _cell_text(cell: Any, is_share: bool) -> str:
    if pd.isna(cell):
        return "–"
    if is_share:
        return percent(cell)
    if isinstance(cell, float):
        return f"{cell:,.0f}" if cell > 100 else f"{cell:,.2f}"
    return str(cell)


@dataclass(frozen=True, eq=False)
class Outcome(ABC, Generic[R]):
    """One attack on one release. Each figure is computed when it is first asked for."""

    release: R
    knowledge: Knowledge

    key: ClassVar[str]  # in the JSON, and the page's address
    title: ClassVar[str]
    question: ClassVar[str]
    form: ClassVar[Form]  # of the releases that it attacks
    tests: ClassVar[tuple[str, ...]] = ()  # the regulator's tests that it answers where it has no `rates`

    @property
    @abstractmethod
    def adversary(self) -> str:
        """Who attacks, and with what knowledge, in a sentence."""

    @abstractmethod
    def measures(self) -> Measures:
        """Yield its objections and budget lines, with the headline as the first line."""

    def rates(self) -> Iterator[Rate]:
        """Yield how often its adversary succeeds in each way, the cheapest first. Totals and co-location have none."""
        return iter(())

    @property
    def limits(self) -> Limits:
        """The most that its rates may come to."""
        return Limits.of(self.knowledge.budget)

    def four_questions(self) -> Measures:
        """Yield the budget lines of its rates, for `measures` to take."""
        return budget_lines(self.rates(), self.limits)

    def deciding_measures(self) -> Measures:
        """Yield enough of the measures for the same verdict and reason."""
        return self.measures()

    def questions(self) -> Iterator[Objection]:
        """Yield what the reviewer must still confirm, beside its measures, before the release passes."""
        return iter(())

    @property
    def shown_radius_m(self) -> float | None:
        """The radius that a finished file's mask is seen to have, or None if nothing shows it."""
        return None

    @abstractmethod
    def chart(self) -> Chart | None:
        """Return its main picture, if it has one."""

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """Return its figures, for the JSON."""

    def listings(self) -> list[Listing]:
        """Return its tables, for the report and the command line."""
        return []

    def columns(self, part: Part) -> set[str]:
        """Return the published columns that this adversary uses."""
        published = self.release.published_columns(part)
        return {name for name, role in published.items() if role not in ("attribute", "sensitive", "publish")}

    @property
    def marginal(self) -> bool:
        """Whether a pass is too close to recommend, for a reason that no budget line shows."""
        return False

    @property
    def what_if(self) -> bool:
        """Whether the verdict is on data that Riskcore altered."""
        return self.release.altered or self.source.is_reworked

    @property
    def source(self) -> Source[Any]:
        return self.release.source

    @property
    def unprotected(self) -> Self | None:
        """The same attack on the source data, where there is any."""
        return None if self.source.finished else self.under(self.source.kind.unprotected(self.release.controls))

    def under(self, controls: DatasetControls) -> Self:
        """Return the same attack on the same source, under other controls."""
        return attack(protect(self.source, controls, self.release.seed), type(self), self.knowledge)

    def is_under(self, controls: DatasetControls) -> bool:
        """Return whether these controls make the very release that it attacks."""
        return protect(self.source, controls, self.release.seed) is self.release

    @property
    def confirmed(self) -> set[str]:
        """The keys of the questions that are answered for every file."""
        return set.intersection(*(set(part.entry.confirmed) for part in self.source.parts))

    def judged(
        self, *objections: Objection, verdict_only: bool = False, unread: float = 0, asking: bool = False
    ) -> Finding:
        """Return the verdict on these objections and its own measures, less the questions that are answered.

        The share of the data that is `unread` counts as exposed. Questions come last, as no answer would mend a fail.
        If it is `asking`, its own `questions` are among them, and a release that fails does not wait for those.
        """

        def measures() -> Measures:
            yield from (objection for objection in objections if not objection.question)
            for measure in self.deciding_measures() if verdict_only else self.measures():
                yield with_unread(measure, unread) if isinstance(measure, Line) else measure
            yield from (objection for objection in objections if objection.question)
            if asking:
                yield from self.questions()

        release = self.release
        has_totals = release.totals and (release.private or release.row_count > 0)
        kept = None if has_totals else release.cost.kept
        return judge(map(self._unless_confirmed, measures()), kept=kept)

    def _unless_confirmed(self, measure: Line | Objection) -> Line | Objection:
        if isinstance(measure, Objection) and measure.question and measure.question.key in self.confirmed:
            return replace(measure.question.answered(), discreet=measure.discreet)
        return measure


@cached
def attack(release: Release[Any], kind: type[Outcome[Any]], knowledge: Knowledge) -> Any:
    """Return the outcome of this kind of attack on the release."""
    return kind(release, knowledge)


def cached_by_settings(function: F) -> F:
    """Cache a small result about an outcome by the settings that made it, so that it outlives the outcome's arrays."""

    @cached
    def by_settings(
        source: Source[Any],
        controls: DatasetControls,
        seed: int,
        kind: type[Outcome[Any]],
        knowledge: Knowledge,
        *arguments: Hashable,
    ) -> Any:
        return function(attack(protect(source, controls, seed), kind, knowledge), *arguments)

    @cached
    @wraps(function)
    def wrapper(outcome: Outcome[Any], *arguments: Hashable) -> Any:
        release = outcome.release
        if outcome.under(release.controls) is not outcome:  # its settings alone would not make it again
            return function(outcome, *arguments)
        source = outcome.source.original
        return by_settings(source, release.controls, release.seed, type(outcome), outcome.knowledge, *arguments)

    return cast(F, wrapper)
