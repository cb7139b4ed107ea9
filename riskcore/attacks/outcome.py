"""What every attack gives, so that the overview, the report, the JSON and the search need not know which it was."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import pandas as pd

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
        """The one side table of a kind, or None."""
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
        """A curve counts plainly, and over all targets. This is the verdict's figure, where that is notably higher."""
        best = max((line.value for line in finding.lines if line.name == self.measure), default=0)
        drawn = max(self.values[: self.judged]) if self.judged else best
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
        def text(heading: str, cell: Any) -> str:
            if pd.isna(cell):
                return "–"
            if heading.endswith(" %"):
                return percent(cell)
            return f"{cell:,.{0 if cell > 100 else 2}f}" if isinstance(cell, float) else str(cell)

        rows = self.rows.reindex(columns=list(self.headings))
        columns = {h.removesuffix(" %"): [text(h, cell) for cell in rows[name]] for name, h in self.headings.items()}
        return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False)
class Outcome(ABC, Generic[R]):
    """One attack on one release. Each figure is computed when it is first asked for."""

    release: R
    knowledge: Knowledge

    key: ClassVar[str]  # in the JSON, and the page's address
    title: ClassVar[str]
    question: ClassVar[str]
    form: ClassVar[Form]  # of the releases that it attacks
    tests: ClassVar[tuple[str, ...]]  # of singling out, linkability and inference

    @property
    @abstractmethod
    def adversary(self) -> str:
        """Who attacks, and with what knowledge, in a sentence."""

    @abstractmethod
    def measures(self) -> Measures:
        """Its objections and budget lines, with the headline as the first line."""

    def deciding_measures(self) -> Measures:
        """Enough of them for the same verdict and reason."""
        return self.measures()

    def questions(self) -> Iterator[Objection]:
        """What the reviewer must still confirm, beside its measures, before the release passes."""
        return iter(())

    @property
    def shown_radius_m(self) -> float | None:
        """The radius that a finished file's mask is seen to have, or None if nothing shows it."""
        return None

    @abstractmethod
    def chart(self) -> Chart | None: ...

    @abstractmethod
    def figures(self) -> dict[str, Any]:
        """For the JSON."""

    def listings(self) -> list[Listing]:
        """For the report and the command line."""
        return []

    def columns(self, part: Part) -> set[str]:
        """The published columns that this adversary uses."""
        published = self.release.published_columns(part)
        return {name for name, role in published.items() if role not in ("attribute", "sensitive", "publish")}

    @property
    def marginal(self) -> bool:
        """Whether a pass is too close to recommend, for a reason that no budget line shows."""
        return False

    @property
    def what_if(self) -> bool:
        return self.release.altered

    @property
    def source(self) -> Source[Any]:
        return self.release.source

    @property
    def unprotected(self) -> Self | None:
        """The same attack on the source data, where there is any."""
        return None if self.source.finished else self.under(self.source.kind.unprotected(self.release.controls))

    def under(self, controls: DatasetControls) -> Self:
        return attack(protect(self.source, controls, self.release.seed), type(self), self.knowledge)

    def is_under(self, controls: DatasetControls) -> bool:
        return protect(self.source, controls, self.release.seed) is self.release

    @property
    def confirmed(self) -> set[str]:
        """The keys of the questions that are answered for every file."""
        return set.intersection(*(set(part.entry.confirmed) for part in self.source.parts))

    def judged(self, *objections: Objection, verdict_only: bool = False, unread: float = 0) -> Finding:
        """Return the verdict on these objections and its own measures, less the questions that are answered.

        The share of the data that is `unread` counts as exposed. Questions come last, as no answer would mend a fail.
        """

        def measures() -> Measures:
            yield from (one for one in objections if not one.question)
            for measure in self.deciding_measures() if verdict_only else self.measures():
                yield with_unread(measure, unread) if isinstance(measure, Line) else measure
            yield from (one for one in objections if one.question)

        summed = self.release.totals and (len(self.release.rows) or self.release.private)
        kept = None if summed else self.release.cost.kept
        return judge(map(self._unless_confirmed, measures()), kept=kept)

    def _unless_confirmed(self, measure: Line | Objection) -> Line | Objection:
        if isinstance(measure, Objection) and measure.question and measure.question.key in self.confirmed:
            return replace(measure.question.answered(), discreet=measure.discreet)
        return measure


@cached
def attack(release: Release[Any], kind: type[Outcome[Any]], knowledge: Knowledge) -> Any:
    return kind(release, knowledge)


def cached_by_settings(function: F) -> F:
    """As `cached`, for a small result about an outcome. It is kept when the outcome's large arrays are not."""

    @cached
    def by_recipe(
        source: Source[Any],
        controls: DatasetControls,
        seed: int,
        kind: type[Outcome[Any]],
        knows: Knowledge,
        *more: Hashable,
    ) -> Any:
        return function(attack(protect(source, controls, seed), kind, knows), *more)

    @cached
    @wraps(function)
    def wrapper(outcome: Outcome[Any], *more: Hashable) -> Any:
        release, source = outcome.release, outcome.source.original
        if release.reproducible and outcome.under(release.controls) is outcome:
            return by_recipe(source, release.controls, release.seed, type(outcome), outcome.knowledge, *more)
        return function(outcome, *more)

    return cast(F, wrapper)
