"""The checked tables that the attacks take. `inputs` makes them from files, and `protect` alters them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from riskcore.geo import Positions
from riskcore.stats import Array
from riskcore.verdict import Question


@dataclass(frozen=True)
class Offsets:
    """The clock that a file's own offsets show: `ahead_s` of UTC, moving to the next at each of `changes`."""

    ahead_s: tuple[int, ...]
    changes: tuple[int, ...] = ()


Zone = str | Offsets | None  # None: times are taken as they are written


@dataclass(frozen=True, eq=False)
class Intake:
    """The account of one file's rows. A doubt stops a pass; `swapped` stops any verdict on a join.

    Some doubts have `questions`, by their text, that the reviewer may confirm in place of changing the layout. Some
    are `moot_under_noise`: they can't weaken differential privacy. `unread_cells` names cells that no attack
    sees, in rows that are used. `guessed` has, by column, what the cells decided.
    """

    name: str
    used: int
    set_aside: dict[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    swapped: bool = False
    unusable: int = 0  # of the rows set aside, those that hold data
    questions: Mapping[str, Question] = field(default_factory=dict)
    moot_under_noise: frozenset[str] = frozenset()
    unread_cells: tuple[str, ...] = ()
    guessed: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.used + sum(map(len, self.set_aside.values()))


@dataclass(frozen=True, eq=False)
class Points:
    """Records or targets. An attribute is a categorical of folded labels or, for a time, float seconds.

    `clocks` names the times that have no date. `ids` is the truth, which the adversary never sees.
    `as_written` names the dates that have no zone, where `timezone` comes from another column's offsets.
    Points in `zones` stand at the zones' centres. Under an adaptive mask, `stretch` scales each one's radius.
    """

    intake: Intake
    rows: Array
    positions: Positions
    attributes: pd.DataFrame
    clocks: frozenset[str] = frozenset()
    ids: pd.Categorical | None = None
    pseudonyms: pd.Categorical | None = None
    sensitive: pd.Categorical | None = None
    timezone: Zone = None
    as_written: frozenset[str] = frozenset()
    zones: pd.Categorical | None = None
    stretch: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Array) -> "Points":
        return replace(
            self,
            rows=self.rows[rows],
            positions=self.positions[rows],
            ids=_taken(self.ids, rows),
            pseudonyms=_taken(self.pseudonyms, rows),
            attributes=self.attributes.iloc[rows].reset_index(drop=True),
            sensitive=_taken(self.sensitive, rows),
            zones=_taken(self.zones, rows),
            stretch=_taken(self.stretch, rows),
        )

    @property
    def zone_names(self) -> pd.Index | None:
        return None if self.zones is None else self.zones.categories

    def is_time(self, attribute: str) -> bool:
        return bool(pd.api.types.is_float_dtype(self.attributes[attribute]))

    def zone_of(self, attribute: str) -> Zone:
        return None if attribute in self.as_written | self.clocks else self.timezone

    @property
    def people(self) -> Array:
        """Who each record belongs to, as far as the release shows."""
        return np.arange(len(self)) if self.pseudonyms is None else np.asarray(self.pseudonyms.codes, np.int64)


@dataclass(frozen=True, eq=False)
class Traces:
    """Events, sorted by subject and time, at `positions` or else in labelled `cells`.

    `time` is in seconds, unless the windows are labels that aren't times: then it numbers `window_names`.
    """

    intake: Intake
    rows: Array
    subjects: pd.Categorical
    time: Array
    positions: Positions | None = None
    cells: pd.Categorical | None = None
    window_names: pd.Index | None = None
    households: pd.Categorical | None = None
    timezone: Zone = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Array) -> "Traces":
        return replace(
            self,
            rows=self.rows[rows],
            subjects=self.subjects[rows],
            time=self.time[rows],
            positions=_taken(self.positions, rows),
            cells=_taken(self.cells, rows),
            households=_taken(self.households, rows),
        )

    @property
    def zone_names(self) -> pd.Index | None:
        return None if self.cells is None else self.cells.categories

    def sorted(self) -> "Traces":
        """In an order that doesn't depend on the file's, so that shuffling its rows changes no figure."""
        moment = codes(self.subjects) * (np.ptp(self.time) + 1) + self.time - self.time.min()
        order = np.argsort(moment)
        same = np.diff(moment[order]) == 0
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        place = [self.positions.x, self.positions.y] if self.positions is not None else [codes(self.cells)]
        order[tied] = order[tied][np.lexsort([column[order[tied]] for column in (*place, moment)])]
        return self.take(order)


@dataclass(frozen=True, eq=False)
class End:
    """Where and when trips start, or end. `time` is in seconds, and NaN where only the start is dated."""

    time: Array
    positions: Positions | None = None
    zones: pd.Categorical | None = None

    def take(self, rows: Array) -> "End":
        return End(self.time[rows], _taken(self.positions, rows), _taken(self.zones, rows))


@dataclass(frozen=True, eq=False)
class Trips:
    """An attribute is a categorical of folded labels, and `vehicle` names one of them.

    `window_s` is how long after its times each trip may have been, where the rows say so. `people` made the trips.
    """

    intake: Intake
    rows: Array
    start: End
    end: End
    attributes: pd.DataFrame
    window_s: Array | None = None
    people: Array | None = None
    vehicle: str | None = None
    timezone: Zone = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ends(self) -> tuple[End, End]:
        return self.start, self.end

    @property
    def positions(self) -> Positions | None:
        return self.start.positions

    @property
    def zone_names(self) -> pd.Index | None:
        return None if self.start.zones is None else self.start.zones.categories

    def take(self, rows: Array) -> "Trips":
        return replace(
            self,
            rows=self.rows[rows],
            start=self.start.take(rows),
            end=self.end.take(rows),
            attributes=self.attributes.iloc[rows].reset_index(drop=True),
            window_s=_taken(self.window_s, rows),
            people=_taken(self.people, rows),
        )

    def with_shared_zones(self) -> "Trips":
        """Both ends numbered by one list, of the zones in use."""
        if self.start.zones is None:
            return self
        both = pd.api.types.union_categoricals([end.zones for end in self.ends], sort_categories=True)
        both = both.remove_unused_categories()
        return replace(
            self, start=replace(self.start, zones=both[: len(self)]), end=replace(self.end, zones=both[len(self) :])
        )


@dataclass(frozen=True, eq=False)
class Ledger:
    """Payments. `month` and `day` count from 1970 and are NaN where unknown; `amount` is None if the file has none."""

    intake: Intake
    rows: Array
    suppliers: pd.Categorical
    buyers: pd.Categorical
    month: Array
    amount: Array | None
    amount_estimated: bool = False
    categories: pd.Categorical | None = None
    day: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)


def _taken(column: Any, rows: Array) -> Any:
    return None if column is None else column[rows]


def codes(column: pd.Categorical | None) -> Array:
    return np.zeros(0, np.int64) if column is None else np.asarray(column.codes, np.int64)


def numbers(column: pd.Series) -> Array:
    """A band stands for its middle."""
    ends = pd.Series(column.cat.categories, dtype="str").str.extract(r"^(\S+)(?: to <?(\S+))?$")
    middles = ends.apply(pd.to_numeric, errors="coerce").astype(float).mean(axis=1).to_numpy(float)
    return np.append(np.where(np.isfinite(middles), middles, np.nan), np.nan)[column.cat.codes]


def joined_intake(intakes: Sequence[Intake]) -> Intake:
    return Intake(
        " + ".join(intake.name for intake in intakes),
        sum(intake.used for intake in intakes),
        notes=tuple(note for intake in intakes for note in intake.notes),
        doubts=tuple(doubt for intake in intakes for doubt in intake.doubts),
        swapped=any(intake.swapped for intake in intakes),
        questions={doubt: question for intake in intakes for doubt, question in intake.questions.items()},
        unread_cells=tuple(text for intake in intakes for text in intake.unread_cells),
        moot_under_noise=frozenset(doubt for intake in intakes for doubt in intake.moot_under_noise),
    )
